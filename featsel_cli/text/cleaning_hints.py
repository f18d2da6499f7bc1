"""Detects the `--clean` steps that a sample of texts needs."""

import re
from collections.abc import Sequence

CLEAN_STEP_DESCRIPTIONS = {
    "email": "mail headers",
    "html": "HTML",
    "urls": "links",
    "mentions": "@names",
}

EMAIL_HEADER_PATTERN = (
    r"(?i)^\s*(?:From .*\n)?(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)*"
    r"(?:subject:|(?:from|received|return-path|message-id|content-type|mime-version):.*\n)"
)
"""A mail message starts with header fields, of which one is well known."""

_SAMPLE_SIZE = 100
_PREFIX_LENGTH = 1000
_MIN_MATCH_COUNT = 2
_STEP_PATTERNS = {
    "html": (r"</[a-zA-Z][a-zA-Z1-6]*>|<br ?/?>|<!(?i:doctype)|&(?:[a-z]{2,6}|#x?\w{2,6});", 0.05),
    "urls": (r"://\w|www\.\w", 0.1),
    "mentions": (r"@(?<![\w.]@)\w", 0.1),
}
"""For each step, a pattern and the minimum fraction of the texts that must contain it."""


def detect_clean_steps(texts: Sequence[str]) -> tuple[str, ...]:
    """Return the `--clean` steps, such as `html`, that an evenly spaced sample of `texts` needs.

    They are in `CLEAN_STEPS` order.
    """
    stride = len(texts) // (_SAMPLE_SIZE + 1) + 1
    prefixes = [text[:_PREFIX_LENGTH] for text in texts[::stride] if text]
    steps = []
    if 2 * _count_matching_texts(EMAIL_HEADER_PATTERN, prefixes) > len(prefixes):
        steps.append("email")
    for step, (pattern, min_fraction) in _STEP_PATTERNS.items():
        min_count = max(min_fraction * len(prefixes), _MIN_MATCH_COUNT)
        if _count_matching_texts(pattern, prefixes) >= min_count:
            steps.append(step)
    return tuple(steps)


def _count_matching_texts(pattern: str, texts: Sequence[str]) -> int:
    """Return how many of `texts` contain a match of `pattern`."""
    search = re.compile(pattern).search
    return sum(1 for text in texts if search(text))
