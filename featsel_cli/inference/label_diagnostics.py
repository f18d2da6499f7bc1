"""Detect counted classes that are probably not real: quantities, variants and captions."""

import re
from collections.abc import Mapping

from featsel_cli.core.patterns import compile_lazily
from featsel_cli.core.schema import CARDINALITY_THRESHOLD
from featsel_cli.inference.column_names import LABEL_NAMES, to_snake_case
from featsel_cli.readers import numbers
from featsel_cli.readers.variants import FALSE_VALUES, TRUE_VALUES, normalize_label

MIN_REGULAR_CLASS_ROWS = 5
"""One-row classes are reported only if every other class has at least this many rows."""
MAX_EXCESS_SINGLETON_CLASSES = 2
"""They are not reported if they outnumber the other classes by more than this."""

_CAPTION_PATTERN = compile_lazily(
    r"""(?:.+\ |sub-?)totals? | averages? | mean | avg | median | .*(?:小计|汇总|平均值?)
        | [-=_]{3,} | [^:：]+(?::\ |：).+\ .+ | \{".*""",
    re.VERBOSE,
)


def diagnose_suspect_labels(class_names: list[str]) -> str | None:
    """Return why `class_names` may not be classes, or None.

    The text, which includes the remedy, completes a sentence whose subject is "the labels".
    """
    if all(numbers.parse_number(name) is not None for name in class_names):
        values = {numbers.parse_number(name) for name in class_names}
        if sum(value % 1 > 0 for value in values if value) > CARDINALITY_THRESHOLD:
            problem = "are a measured quantity, not classes; select another column with --label"
            if any("," in name for name in class_names):
                problem += ", or pass `--label-separator ,` if they are lists"
            return problem
    normalized_names = {normalize_label(name) for name in class_names}
    if len(normalized_names) > 2 and normalized_names <= TRUE_VALUES | FALSE_VALUES:
        return "may be several spellings of yes and no; use one spelling for each"
    return None


def find_singleton_classes(class_sizes: Mapping[str, int]) -> list[str]:
    """Return the classes that have one row, if they are outliers among larger classes."""
    singletons = [name for name, size in class_sizes.items() if size == 1]
    other_sizes = [size for size in class_sizes.values() if size > 1]
    are_outliers = (
        min(other_sizes, default=0) >= MIN_REGULAR_CLASS_ROWS
        and len(singletons) <= len(other_sizes) + MAX_EXCESS_SINGLETON_CLASSES
    )
    return singletons if are_outliers else []


def is_caption_label(label: str) -> bool:
    """Return True if `label` looks like a repeated header, a rule, a subtotal or a footnote."""
    return to_snake_case(label) in LABEL_NAMES or bool(_CAPTION_PATTERN.fullmatch(label.casefold()))
