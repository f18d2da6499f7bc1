"""The parts of the summary line that counting and training share."""

from collections.abc import Sequence

from featsel_cli.errors import pluralize
from featsel_cli.features.class_counts import ClassCounts


def format_dataset_summary(
    class_counts: ClassCounts,
    *,
    row_noun: str,
    feature_noun: str,
    feature_count: int,
    notes: Sequence[str],
) -> str:
    """Return the counts and then `notes`, as in "120 documents, 4 classes, 504 terms; note"."""
    rows = pluralize(class_counts.n_samples, row_noun)
    classes = pluralize(len(class_counts.class_names), "class")
    features = pluralize(feature_count, feature_noun)
    return "; ".join([f"{rows}, {classes}, {features}", *notes])


def format_multilabel_notes(class_counts: ClassCounts, row_noun: str) -> list[str]:
    """Return a note that the data is multilabel, or [] if it is not."""
    if not class_counts.is_multilabel:
        return []
    return [f"multilabel data (several labels per {row_noun})"]
