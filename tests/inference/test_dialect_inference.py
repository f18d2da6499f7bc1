"""Detection of the format, the delimiter and the quoting of text files."""

import pytest

from featsel_cli import DataError
from featsel_cli.readers.base import MAX_SAMPLE_ROW_COUNT
from helpers.inference_data import expand_template, make_labeled_csv, make_sentence
from helpers.serialization import format_csv


def test_unlabeled_sentences_are_not_split(featsel, write_file):
    arguments = ["filter", "--vocab", write_file("film.terms", "film\n"), "--to", "svmlight"]
    with_commas = "Well, it was a good movie\nBad film, and the movie was long\n"
    assert featsel(*arguments, "--no-label", stdin=with_commas).stdout == "0\n0 1:1\n"
    with_repeated_first_word = "the film was good\nthe movie was bad\nthe end\n"
    featsel(*arguments, stdin=with_repeated_first_word).assert_error("--no-label")


def test_leading_question_words_are_not_labels(diagnose, write_file):
    words = ["what", "how", "where"]
    content = "".join(f"{words[index % 3]} {make_sentence(index)}\n" for index in range(60))
    with pytest.raises(DataError, match=r"in\.txt .*--from label-text.*--no-label"):
        diagnose(write_file("in.txt", content))


def test_leading_words_common_within_lines_are_not_labels(diagnose, write_file):
    words = ["der", "die", "das"]
    content = "".join(
        f"{words[index % 3]} Tee und {words[index % 3 - 1]} w{index}\n" for index in range(60)
    )
    with pytest.raises(DataError, match=r"in\.txt .*--from label-text.*--no-label"):
        diagnose(write_file("in.txt", content))


@pytest.mark.parametrize(
    ("last_lines", "expected"),
    [('a\t"steps:\n1.\topen it"\n', 41), ('a\t"steps\nb\topen it"\n', 42)],
    ids=["one field quoted by pandas", "two rows with literal quotes"],
)
def test_tsv_quotes_are_literal_only_around_valid_rows(featsel, last_lines, expected):
    content = expand_template("{label}\tsome text here {index}") + last_lines
    featsel("score", stdin=content).assert_read(expected, 2)


@pytest.mark.parametrize("row_count", [40, MAX_SAMPLE_ROW_COUNT + 100])
@pytest.mark.parametrize(
    "last_lines",
    ['a,"tea\nb,ale\na,gin"\n', 'a,"tea\n\nb,an ""ale""\na,gin"\n'],
    ids=["no inner quotes", "doubled inner quotes"],
)
def test_csv_quotes_around_rows_are_rejected_despite_other_quotes(
    diagnose, write_file, row_count, last_lines
):
    content = make_labeled_csv(["a", "b"], row_count).replace("\n", '\nb,"tea, hot"\n', 1)
    with pytest.raises(DataError, match=f"line {row_count + 3}: .*3 rows.*--quote"):
        diagnose(write_file("in.csv", content + last_lines))


@pytest.mark.parametrize(
    ("is_label_first", "text"), [(True, "Hello\nthanks,Bob"), (False, "Hello,Ann\nthanks")]
)
def test_multiline_text_with_delimiter_on_each_line_is_one_document(
    diagnose, write_file, is_label_first, text
):
    documents = [("ab"[index % 2], make_sentence(index)) for index in range(40)]
    rows = [("label", "text"), *documents, ("a", text)]
    content = format_csv([row if is_label_first else row[::-1] for row in rows])
    actual = diagnose(write_file("in.csv", content))
    assert not actual.is_table
    assert actual.class_counts == {"a": 21, "b": 20}


def test_leading_words_are_not_labels_if_lines_end_in_classes(diagnose_content):
    content = "".join(
        f"Firm{index % 12} saw {index} sales .@{('up', 'down')[index % 2]}\n"
        for index in range(120)
    )
    with pytest.raises(DataError, match="--delimiter"):
        diagnose_content(content, name="in.txt")
    actual = diagnose_content(content, "--delimiter", "@", name="in.txt")
    assert actual.class_counts == {"up": 60, "down": 60}


@pytest.mark.parametrize("header", ["label,text\n", ""])
@pytest.mark.parametrize("line_count", [30, 90, 450])
def test_delimiter_is_detected_despite_long_quoted_documents(diagnose_content, header, line_count):
    body = '|> a ""reply""; and more\n' * line_count
    actual = diagnose_content(header + expand_template('{label},"{text}\n' + body + '"', 12))
    assert not actual.is_table
    assert actual.class_counts == {"a": 6, "b": 6}
