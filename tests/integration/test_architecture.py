"""Imports run one way."""

import re
from graphlib import TopologicalSorter

import pytest

from helpers.paths import REPOSITORY_ROOT

PACKAGE_DIRECTORY = REPOSITORY_ROOT / "featsel_cli"
IMPORT_ORDER = [
    "kernels",
    "core",
    "options",
    "readers",
    "inference",
    "text",
    "scoring",
    "features",
    "selection",
    "models",
    "storage",
    "writers",
    "evaluation",
    "workflows",
    "api",
    "cli",
]


def read_package_source(package):
    return "".join(path.read_text() for path in (PACKAGE_DIRECTORY / package).rglob("*.py"))


def test_import_order_lists_every_package():
    actual = {path.parent.name for path in PACKAGE_DIRECTORY.glob("*/__init__.py")}
    assert actual == set(IMPORT_ORDER)


@pytest.mark.parametrize("package", IMPORT_ORDER)
def test_package_imports_only_earlier_packages(package):
    """A registry entry, "module:name", counts as an import."""
    pattern = r'(?:from featsel_cli\.|")(\w+)(?:[\w.]* import |\.[\w.]+:\w+")'
    imported = set(re.findall(pattern, read_package_source(package)))
    assert imported <= {"errors", *IMPORT_ORDER[: IMPORT_ORDER.index(package) + 1]}


def test_writers_import_no_format_reader():
    pattern = r"featsel_cli\.(?:inference|readers\.formats\.\w+)"
    assert re.findall(pattern, read_package_source("writers")) == []


def test_workflow_modules_have_no_import_cycle():
    """An import within a function counts too. `static_order` raises CycleError for a cycle."""
    imports_by_module = {
        path.stem: re.findall(r"from featsel_cli\.workflows\.(\w+) import", path.read_text())
        for path in (PACKAGE_DIRECTORY / "workflows").glob("*.py")
    }
    order = list(TopologicalSorter(imports_by_module).static_order())
    assert order.index("new_data") < order.index("score")
