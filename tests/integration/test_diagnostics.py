"""The `diagnose` fixture and `Result.summary_counts` agree with the executable."""

import pytest

from featsel_cli import FeatselError
from helpers.runner import Result, SummaryCounts
from helpers.serialization import format_csv, format_tsv


def assert_counts_match(actual, result):
    """Assert that the Diagnostics `actual` has the counts in the summary of `result`."""
    unit = "rows" if actual.is_table else "documents"
    assert result.summary_counts == SummaryCounts(
        row_count=actual.row_count,
        class_count=actual.class_count,
        feature_count=actual.feature_count,
        unit=unit,
    )


def test_diagnose_corpus_with_dropped_rows_matches_executable(diagnose, featsel, write_file):
    rows = [("spam", "win a prize", "web"), ("ham", "see you soon", "app")] * 10
    rows += [("Spam", "win it now", "web"), ("", "no label here", "app"), ("truncated",)]
    path = write_file("in.tsv", format_tsv(rows, header=("label", "text", "channel")))
    actual = diagnose(path, "--skip-bad-rows")
    result = featsel("score", path, "--skip-bad-rows")
    assert_counts_match(actual, result)
    assert (actual.format, actual.delimiter, actual.has_header) == ("tsv", "\t", True)
    assert (actual.label_columns, actual.text_columns) == (["label"], ["text"])
    assert actual.class_counts == {"ham": 10, "spam": 11}
    assert (actual.unlabeled_row_count, actual.skipped_row_count) == (1, 1)
    assert (actual.unscored_columns, actual.merged_labels) == (["channel"], ["Spam"])
    result.assert_stderr_contains("channel", "spam")


def test_diagnose_table_with_totals_row_matches_executable(diagnose, featsel, write_file):
    rows = [
        (f"user{index}", index % 7 + 0.5, ("red", "blue")[index % 2], "ab"[index % 2])
        for index in range(60)
    ]
    rows.append(("user60", 1.5, "Red", "a"))
    rows.append(("Total", sum(row[1] for row in rows), "", ""))
    content = format_csv([("id", "amount", "color", "label"), *rows], delimiter=";")
    path = write_file("in.csv", "Quarterly export\n" + content)
    actual = diagnose(path)
    result = featsel("score", path)
    assert_counts_match(actual, result)
    assert (actual.delimiter, actual.leading_row_count, actual.totals_row_count) == (";", 2, 1)
    assert sorted(actual.feature_columns) == sorted(result.names)
    assert actual.feature_types == {"amount": "numeric", "color": "categorical"}
    assert (actual.unscored_columns, actual.merged_categories) == (["id"], {"color": ["Red"]})


def test_diagnose_analyzer_options_match_executable(diagnose, featsel, sample_directory):
    arguments = [sample_directory / "news.tsv", "--ngrams", "1-2", "--top", 5]
    assert_counts_match(diagnose(*arguments), featsel("score", *arguments))


def test_diagnose_bad_row_raises_message_of_executable(diagnose, featsel, write_file):
    rows = [("spam", "win a prize"), ("ham", "see you soon")] * 10
    path = write_file("in.tsv", format_tsv([*rows, ("truncated",)]))
    with pytest.raises(FeatselError) as caught:
        diagnose(path)
    featsel("score", path).assert_error(caught.value, "in.tsv, line 22")


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        (
            "1,200 documents, 4 classes, 5,040 terms; note",
            SummaryCounts(1200, 4, 5040, "documents"),
        ),
        ("1 row, 1 class, 1 column", SummaryCounts(1, 1, 1, "rows")),
        ("60 rows, 2 classes; 3 columns", SummaryCounts(60, 2, None, "rows")),
    ],
)
def test_summary_counts_after_warning_are_parsed(summary, expected):
    result = Result(0, "", f"featsel: warning: 7 rows, 9 classes\nfeatsel: {summary}\n")
    assert result.summary_counts == expected
