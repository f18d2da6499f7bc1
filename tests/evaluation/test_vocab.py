"""The evaluation of a user's own selection."""

import numpy as np
import pandas as pd
import pytest

from featsel_cli import DataError, UsageError, evaluate_features, filter_features, rank_features
from helpers.evaluation_data import DOCUMENTS, TEST_DOCUMENTS, TRAIN_DOCUMENTS
from helpers.serialization import format_tsv

METRICS = ["features", "macro_f1", "accuracy", "analysis"]


def generate_table():
    """Return a table whose label, `repaid`, is the first column and cannot be inferred."""
    rng = np.random.default_rng(0)
    repaid = np.arange(200) % 2
    columns = {
        "repaid": repaid,
        "income": rng.normal(repaid),
        "leak": repaid * 5.5,
        "grade": np.where(rng.random(200) < 0.8, repaid, 2),
        "class": rng.integers(2, size=200),
    }
    return pd.DataFrame(columns)


def test_vocab_of_training_rows_scores_as_its_selector_does():
    options = {"ngrams": "1-2", "stem": "english", "method": "chi2", "top": 15}
    ranking = rank_features(TRAIN_DOCUMENTS, **options)
    expected = evaluate_features(TRAIN_DOCUMENTS, test=TEST_DOCUMENTS, **options)
    actual = evaluate_features(iter(TRAIN_DOCUMENTS), ranking, test=TEST_DOCUMENTS)
    assert actual["strategy"].tolist() == ["all", "vocab"]
    assert actual[METRICS].equals(expected[METRICS])
    assert actual.attrs["recommended"] is None
    assert "optimistic" not in actual.attrs["summary"]


def test_edited_ranking_of_columns_supplies_label_and_types():
    table = generate_table()
    options = {"label": "repaid", "categorical": "grade"}
    ranking = rank_features(table, **options)
    ranking["training"] = ranking["training"].iloc[0]
    actual = evaluate_features(table, ranking[ranking["column"].isin(["grade", "income"])])
    expected = evaluate_features(table, ignore="leak,class", method="ig", top=2, **options)
    assert actual.loc[1, METRICS].equals(expected.loc[1, METRICS])
    assert actual.loc[0, ["features", "accuracy"]].tolist() == [4, 1]
    assert actual.attrs["leaks"] == []


def test_list_of_columns_needs_no_label_option(write_file, tmp_path):
    table = generate_table().drop(columns="class").rename(columns={"repaid": "label"})
    write_file("columns.txt", "Income\ngrade\n")
    assert evaluate_features(table, tmp_path / "columns.txt")["features"].tolist() == [3, 2]


def test_list_with_unknown_column_is_an_error(write_file, tmp_path):
    write_file("columns.txt", "income\nsalary\n")
    with pytest.raises(DataError, match=r"lacks 1 column .*'salary'"):
        evaluate_features(generate_table(), tmp_path / "columns.txt", label="repaid")


def test_list_with_absent_term_is_evaluated_with_notes(featsel, write_file):
    terms = [*rank_features(DOCUMENTS, top=3)["term"], "absent"]
    path = write_file("edited.terms", "\n".join(terms))
    result = featsel("evaluate", "--vocab", path, stdin=format_tsv(DOCUMENTS))
    assert [(row["top"], row["features"]) for row in result.rows[1:]] == [("4", "3")]
    result.assert_stderr_contains("1 term of", "'absent'", "optimistic", "selection of 3 terms")
    assert "featsel score" not in result.stderr


@pytest.mark.parametrize(
    ("term", "message"),
    [("absent", "has none of the terms"), ("only7", "one of the folds"), ("Two Words", "line 1")],
)
def test_list_without_usable_term_is_an_error(write_file, tmp_path, term, message):
    write_file("edited.terms", term)
    with pytest.raises(DataError, match=message):
        evaluate_features(DOCUMENTS, tmp_path / "edited.terms")


@pytest.mark.parametrize("options", [{"top": 3}, {"method": "ig"}, {"min_df": 2}, {"ngrams": 2}])
def test_vocab_with_conflicting_option_is_an_error(options):
    with pytest.raises(UsageError, match=next(iter(options))):
        evaluate_features(DOCUMENTS, rank_features(DOCUMENTS, top=3), **options)


@pytest.mark.parametrize("keyword", ["ignore", "group"])
@pytest.mark.parametrize("is_list", [True, False])
def test_vocab_with_excluded_column_is_an_error(write_file, tmp_path, keyword, is_list):
    table = generate_table()
    write_file("columns.txt", "income\ngrade\n")
    vocab = tmp_path / "columns.txt" if is_list else rank_features(table, label="repaid")
    with pytest.raises(UsageError, match=f"column 'grade', which `{keyword}` excludes"):
        evaluate_features(table, vocab, label="repaid", **{keyword: "grade"})


def test_vocab_may_list_an_identifier_or_a_kept_column(write_file, tmp_path):
    table = generate_table().assign(id=range(200))
    write_file("columns.txt", "income\nid\n")
    options = {"label": "repaid", "keep": "income,id", "predictions": tmp_path / "a.tsv"}
    results = evaluate_features(table, tmp_path / "columns.txt", ignore="leak", **options)
    assert results["features"].tolist() == [4, 2]


def test_vocab_baseline_of_mixed_input_has_only_the_named_columns():
    table = generate_table().assign(note=[f"w{index % 7} w{index % 3}" for index in range(200)])
    options = {"label": "repaid", "text": "note", "numeric": "income"}
    results = evaluate_features(table, rank_features(table, top=2, **options), **options)
    assert results["features"].tolist() == [8, 2]


def test_vocab_may_be_a_python_list_of_names():
    table = generate_table()
    names = ["income", "grade"]
    assert evaluate_features(table, names, label="repaid")["features"].tolist() == [4, 2]
    assert set(filter_features(table, names, label="repaid")) == {*names, "repaid"}


@pytest.mark.parametrize("names", [[], ["income", 2]])
def test_vocab_list_without_string_names_is_an_error(names):
    with pytest.raises(UsageError, match="one or more names"):
        evaluate_features(generate_table(), names, label="repaid")
