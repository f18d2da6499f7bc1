"""`evaluate` treats labels that differ only in case as `score` does."""

import pytest

from helpers.serialization import format_tsv

LABELS = ["Spam", "spam", "ham"]
ROWS = [(LABELS[index % 3], f"cue{index % 3} shared word{index}") for index in range(90)]
ARGUMENTS = ["--method", "ig", "--top", 3, "--ngrams", 1, "--folds", 2]


@pytest.mark.parametrize(("policy", "expected_class_count"), [("exact", 3), ("merge", 2)])
def test_evaluate_spellings_option_sets_class_count(
    featsel, write_file, policy, expected_class_count
):
    path = write_file("in.tsv", format_tsv(ROWS))
    result = featsel("evaluate", path, *ARGUMENTS, "--spellings", policy)
    assert result.exit_status == 0
    assert result.summary_counts.class_count == expected_class_count


def test_evaluate_ambiguous_labels_are_rejected(featsel, write_file):
    result = featsel("evaluate", write_file("in.tsv", format_tsv(ROWS)), *ARGUMENTS)
    result.assert_error("'Spam'", "'spam'", "--spellings")


def test_evaluate_rare_class_named_like_caption_is_accepted(featsel, write_file):
    rows = [(f"class{index % 2}", f"cue{index % 2} word{index}") for index in range(60)]
    rows[20:20] = [("average", "cue2 first"), ("average", "cue2 second")]
    result = featsel("evaluate", write_file("in.tsv", format_tsv(rows)), *ARGUMENTS)
    assert result.exit_status == 0
    assert result.summary_counts.class_count == 3
