"""Directories of the repository."""

from pathlib import Path

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
DOCS_DIRECTORY = REPOSITORY_ROOT / "docs"
FIXTURES_DIRECTORY = REPOSITORY_ROOT / "tests" / "fixtures"
SAMPLE_DIRECTORY = REPOSITORY_ROOT / "sample_data"
