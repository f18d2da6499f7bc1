"""`predict`: its inputs, output columns, formats and metrics."""

import random
from functools import partial

import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from featsel_cli.errors import UsageError
from featsel_cli.workflows.predict import write_predictions
from helpers.classification import (
    create_job,
    create_predictor,
    predict_file,
    train_from_file,
    write_corpus,
)
from helpers.serialization import format_csv

pytestmark = pytest.mark.usefixtures("in_tmp_path")

SPAM_CSV = "label,text\n" + "spam,win a prize\nham,lunch at noon\n" * 20
ARFF_HEADER = (
    "@relation r\n@attribute c {n,y}\n@attribute x numeric\n@attribute class {p,q}\n@data\n"
)
ARFF_DEFAULT_VALUES = ("n", 0, "p")


def format_sparse_arff_row(row):
    """Return `row` as a sparse ARFF line, which omits each column's default value."""
    entries = [
        f"{index} {value}" for index, value in enumerate(row) if value != ARFF_DEFAULT_VALUES[index]
    ]
    return "{" + ", ".join(entries) + "}\n"


@pytest.mark.parametrize("training_path", ["sparse.arff", "dense.arff"])
def test_predict_sparse_input_matches_dense(write_file, training_path):
    rng = random.Random(0)
    rows = [
        (rng.choice("ny?"), rng.choice([0, 0, "?", 3 + index % 2]), "pq"[index % 2])
        for index in range(90)
    ]
    write_file("sparse.arff", ARFF_HEADER + "".join(format_sparse_arff_row(row) for row in rows))
    write_file("dense.arff", ARFF_HEADER + format_csv(rows))
    model = train_from_file(training_path, method="ig", top="2")
    expected = predict_file("dense.arff", model).frame
    actual = predict_file("sparse.arff", model).frame
    # Each combination of the 3 values of `c` and the 4 of `x` has its own margin.
    assert actual["margin"].nunique() == 12
    pd.testing.assert_frame_equal(actual, expected)


def test_predict_why_lists_largest_contributions_to_predicted_class():
    train = write_corpus("train.csv", row_count=300, seed=0)
    test = write_corpus("test.csv", row_count=50, seed=1)
    model = train_from_file("train.csv", top="30")
    weights = pd.read_csv("model.tsv", sep="\t", index_col="term")
    vectorizer = TfidfVectorizer(vocabulary=weights.index, sublinear_tf=True).fit(train["text"])
    features = vectorizer.transform(test["text"]).toarray()
    actual = predict_file("test.csv", model, why=True).frame
    for feature_values, row in zip(features, actual.itertuples(), strict=True):
        contributions = weights[f"weight:{row.predicted}"] * feature_values
        assert row.why == contributions[contributions > 0].nlargest(3).index.tolist()


def test_predict_runs_without_scikit_learn_but_train_does_not(featsel, write_file):
    write_file("train.csv", SPAM_CSV)
    write_file("test.csv", "id,text\n007,a prize for you\n8,\n9,noon suits me\n")
    write_file("blocked/sklearn.py", "raise ModuleNotFoundError(name='sklearn')")
    env = {"PYTHONPATH": "blocked"}
    model_tsv = featsel("train", "train.csv", "--top", "4").stdout
    options = ["--model", "-", "--keep", "id"]
    result = featsel("predict", "test.csv", *options, stdin=model_tsv, env=env)
    assert list(result.rows[0]) == ["id", "predicted", "margin"]
    assert result.names == ["007", "8", "9"]
    assert result.rows_by_name["007"]["predicted"] == "spam"
    assert result.rows_by_name["9"]["predicted"] == "ham"
    result.assert_stderr_contains("3 documents", "1 with none")
    assert "accuracy" not in result.stderr
    featsel("train", "train.csv", "--top", "4", env=env).assert_error("scikit-learn")


@pytest.mark.parametrize(
    ("format_name", "read_frame"),
    [("jsonl", partial(pd.read_json, lines=True)), ("parquet", pd.read_parquet)],
    ids=["jsonl", "parquet"],
)
def test_predict_typed_output_format_keeps_values(format_name, read_frame):
    write_corpus("train.csv", row_count=60, seed=0)
    model = train_from_file("train.csv", top="9")
    expected = predict_file("train.csv", model, why=True, keep=("label",)).frame
    write_predictions(
        create_job("train.csv", keep=("label",)),
        create_predictor(model, why=True),
        "out",
        format_name,
    )
    actual = read_frame("out")
    actual["why"] = actual["why"].map(list)
    pd.testing.assert_frame_equal(actual, expected)


def test_predict_metrics_count_unseen_class_as_error_and_skip_unlabeled_row(write_file):
    write_file("train.csv", SPAM_CSV)
    write_file("test.csv", "label,text\nSpam,win a prize\n,win it\neggs,lunch time\nham,at noon\n")
    actual = predict_file("test.csv", train_from_file("train.csv", top="6"))
    assert actual.frame["predicted"].tolist() == ["spam", "spam", "ham", "ham"]
    assert actual.counts.support == {"spam": 1, "eggs": 1, "ham": 1}
    assert actual.counts.accuracy == pytest.approx(2 / 3)
    # The F1 of spam, eggs and ham.
    assert actual.counts.macro_f1 == pytest.approx((1 + 0 + 2 / 3) / 3)
    for fragment in ("accuracy 0.667", "macro-F1 0.556", "eggs"):
        assert fragment in actual.summary


def test_predict_keep_column_named_like_output_is_usage_error():
    frame = write_corpus("train.csv", row_count=60, seed=0, classes="ab")
    frame.assign(margin=1).to_csv("test.csv", index=False)
    model = train_from_file("train.csv", top="9")
    with pytest.raises(UsageError, match=r"'margin'.*--keep"):
        predict_file("test.csv", model, keep=("margin",))


@pytest.mark.parametrize(
    ("training_type", "new_type"), [("numeric", "categorical"), ("categorical", "numeric")]
)
def test_predict_with_changed_column_type_is_rejected(featsel, write_file, training_type, new_type):
    rows = [("ab"[index % 2], index % 5 + index % 2, index % 7) for index in range(100)]
    path = write_file("rows.csv", format_csv([("label", "age", "income"), *rows]))
    featsel("train", path, f"--{training_type}", "age", "-k", "2", "-o", "model.tsv")
    result = featsel("predict", path, "--model", "model.tsv", f"--{new_type}", "age")
    result.assert_error("no weights", "age", new_type)
