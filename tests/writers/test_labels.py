"""The class numbers and label tokens that `filter` writes."""

import pytest

from helpers.filter_inputs import DOCUMENTS, format_term_ranking
from helpers.serialization import format_tsv


def parse_labels(result):
    """Return the first token of each output line. The run must have succeeded."""
    assert result.exit_status == 0, result.stderr
    return [line.split()[0] for line in result.stdout.splitlines()]


def test_class_numbers_default_to_training_classes(filter_file):
    text = format_tsv([("SPORT", "a goal"), ("art", "red hat")])
    result = filter_file("in.tsv", text, "--to", "svmlight")
    assert parse_labels(result) == ["3", "1"]
    result.assert_stderr_contains("art=1, money=2, sport=3")


def test_class_numbers_follow_classes_option(filter_file):
    text = format_tsv([*DOCUMENTS, ("a, b", "red hat")])
    result = filter_file("in.tsv", text, "--to", "svmlight", "--classes", 'sport,"a, b",art,money')
    assert parse_labels(result) == ["1", "4", "3", "2"]


@pytest.mark.parametrize(
    ("classes", "labels", "expected"),
    [(["-1", "0", "10"], ["10", "-1", "+5"], ["10", "-1", "5"]), (["07", "7"], ["7"], ["2"])],
    ids=["distinct-values", "equal-values"],
)
def test_integer_labels_are_kept_only_if_distinct(filter_file, classes, labels, expected):
    text = format_tsv([(label, "a red hat") for label in labels])
    ranking = format_term_ranking(classes=classes)
    result = filter_file("in.tsv", text, "--to", "svmlight", ranking=ranking)
    assert parse_labels(result) == expected


@pytest.mark.parametrize("format_name", ["svmlight", "vw"])
@pytest.mark.parametrize(
    ("labels", "expected"),
    [([2**31 - 1, -(2**31) + 1], ["2147483647", "-2147483647"]), ([2**31, 1], ["2", "1"])],
    ids=["within-32-bits", "beyond-32-bits"],
)
def test_integer_labels_are_kept_only_within_32_bits(featsel, format_name, labels, expected):
    rows = "".join(f"{label}\tsome words {index}\n" for index, label in enumerate(labels))
    result = featsel("filter", "-k", "2", "--to", format_name, stdin=f"label\ttext\n{rows * 5}")
    assert parse_labels(result) == expected * 5


def test_class_numbers_unknown_label_is_rejected(filter_file):
    text = format_tsv([*DOCUMENTS, ("food", "red soup")])
    filter_file("in.tsv", text, "--to", "svmlight").assert_error("line 5", "food", "--classes")
    filter_file("in.tsv", text, "--to", "vw", ranking="red\n").assert_error("sport", "--classes")


def test_positive_option_binarizes_multilabel_rows(filter_file):
    text = "__label__art __label__sport goal\n__label__art red\nbank\n"
    assert parse_labels(filter_file("in.ft", text, "--to", "svmlight")) == ["1,3", "1", "0"]
    result = filter_file("in.ft", text, "--to", "svmlight", "--positive", "sport")
    assert parse_labels(result) == ["1", "-1", "0"]
    result.assert_stderr_contains("sport is 1")
    filter_file("in.ft", text, "--to", "arff").assert_error("line 1", "--positive")


def test_fasttext_colliding_label_tokens_are_rejected(filter_file):
    text = format_tsv([("a b", "red hat"), ("a_b", "red cap")])
    filter_file("in.tsv", text, "--to", "fasttext").assert_error("'a b'", "'a_b'")


@pytest.mark.parametrize(
    ("classes", "positive"),
    [(["true", "false"], "1"), (["1", "0"], "true"), (["01", "02"], "1"), (["aa", "AA"], "aa")],
)
def test_positive_marks_exactly_the_class_that_it_matches(filter_file, classes, positive):
    text = format_tsv([(label, "a red hat") for label in classes * 3])
    arguments = ["--to", "svmlight", "--positive", positive]
    result = filter_file("in.tsv", text, *arguments, ranking=format_term_ranking(classes=classes))
    assert parse_labels(result) == ["1", "-1"] * 3
