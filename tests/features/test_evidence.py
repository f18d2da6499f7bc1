"""`filter --weight woe`."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import arff
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from featsel_cli import DataError, UsageError, filter_features, rank_features, train_model

_RNG = np.random.default_rng(0)
_IS_BAD = _RNG.random(400) < 0.3
TRAIN = pd.DataFrame(
    {
        "home": np.where(_RNG.random(400) < 0.3 + 0.4 * _IS_BAD, "rent", "own"),
        "loans": np.where(_RNG.random(400) < 0.1, np.nan, _RNG.binomial(2, 0.3 + 0.3 * _IS_BAD)),
        "label": np.where(_IS_BAD, "bad", "good"),
    }
)
TEST = pd.DataFrame(
    {"home": ["own", "rent", "boat", None], "loans": [-5, 2, None, 9], "label": ["good"] * 4}
)
RANKING = rank_features(TRAIN, method="iv")


def compute_weights(values, is_positive):
    """Return ln(P(value | positive) / P(value | negative)) by value; missing is `none`."""
    shares = pd.crosstab(values.astype(object).fillna("none"), is_positive, normalize="columns")
    return np.log(shares[True] / shares[False])


HOME_WEIGHTS = compute_weights(TRAIN["home"], _IS_BAD)
LOAN_WEIGHTS = compute_weights(TRAIN["loans"], _IS_BAD)
EXPECTED = {
    "home": [HOME_WEIGHTS["own"], HOME_WEIGHTS["rent"], 0, 0],
    "loans": [LOAN_WEIGHTS.loc[value] for value in (0, 2, "none", 2)],
}


def read_matrix(matrix):
    return pd.DataFrame(matrix.toarray(), columns=RANKING["column"])


READERS = {
    "csv": pd.read_csv,
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "parquet": pd.read_parquet,
    "arff": lambda path: pd.DataFrame(arff.loadarff(path)[0]),
    "npz": lambda path: read_matrix(sparse.load_npz(path)),
    "svm": lambda path: read_matrix(load_svmlight_file(path)[0]),
}


def assert_expected_weights(frame):
    for name, expected in EXPECTED.items():
        assert list(frame[name]) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("extension", READERS)
def test_woe_uses_training_counts_in_every_output_format(tmp_path, extension):
    path = tmp_path / f"out.{extension}"
    filter_features(TEST, RANKING, weight="woe", output=path)
    assert_expected_weights(READERS[extension](path))


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet", "arff"])
def test_woe_replaces_columns_of_input_in_the_same_format(tmp_path, extension):
    source, target = (tmp_path / f"{name}.{extension}" for name in ("in", "out"))
    filter_features(TEST, RANKING, output=source)
    filter_features(source, RANKING, weight="woe", output=target)
    assert_expected_weights(READERS[extension](target))


def test_woe_fills_absent_json_keys(tmp_path):
    records = [row.dropna().to_dict() for _, row in TEST.iterrows()]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    filter_features(tmp_path / "in.jsonl", RANKING, weight="woe", output=tmp_path / "out.jsonl")
    assert_expected_weights(READERS["jsonl"](tmp_path / "out.jsonl"))


def test_woe_command_reads_saved_ranking_and_names_the_class(featsel, tmp_path):
    RANKING.to_csv(tmp_path / "vocab.tsv", sep="\t", index=False)
    result = featsel(
        "filter",
        "--vocab",
        "vocab.tsv",
        "--weight",
        "woe",
        "--to",
        "tsv",
        stdin=TEST.to_csv(index=False),
    )
    assert_expected_weights(pd.DataFrame(result.rows).drop(columns="label").astype(float))
    result.assert_stderr_contains("weight of evidence for 'bad'", "1 cell of a new category")


def test_woe_accepts_a_model_as_vocab(tmp_path):
    train_model(TRAIN, top=2).save(tmp_path / "model.tsv")
    assert_expected_weights(filter_features(TEST, tmp_path / "model.tsv", weight="woe"))


@pytest.mark.parametrize("method", ["iv", "f"])
def test_woe_selects_from_the_same_data_under_any_method(method):
    actual = filter_features(TRAIN, method=method, weight="woe", positive="good")["loans"]
    expected = -TRAIN["loans"].astype(object).fillna("none").map(LOAN_WEIGHTS)
    assert list(actual) == pytest.approx(list(expected))


def test_woe_smooths_an_empty_cell_by_one_row_split_by_the_class_sizes():
    frame = pd.DataFrame({"x": ["u"] * 5 + ["v"] * 15, "label": ["a"] * 8 + ["b"] * 12})
    actual = filter_features(frame, top=1, weight="woe")["x"][0]
    assert actual == pytest.approx(np.log(((5 + 8 / 20) / 8) / ((0 + 12 / 20) / 12)))


@pytest.mark.parametrize("is_multilabel", [False, True])
def test_woe_of_several_classes_is_for_the_class_of_highest_iv_or_positive(is_multilabel):
    labels = np.where(_IS_BAD, "bad", np.where(np.arange(400) % 2, "fair", "good"))
    cells = [[label, "odd"] if index % 7 else [label] for index, label in enumerate(labels)]
    frame = TRAIN[["home"]].assign(label=cells if is_multilabel else labels)
    for positive, class_name in [(None, "bad"), ("fair", "fair")]:
        actual = filter_features(frame, top=1, weight="woe", positive=positive)["home"]
        expected = frame["home"].map(compute_weights(frame["home"], labels == class_name))
        assert list(actual) == pytest.approx(list(expected))


def test_woe_gives_rare_and_unseen_values_the_weight_of_the_pool():
    names = pd.Series([f"n{index // 4}x" if index < 120 else "smith" for index in range(400)])
    ranking = rank_features(TRAIN[["label"]].assign(name=names))
    actual = filter_features(pd.DataFrame({"name": ["n0x", "new", "smith"]}), ranking, weight="woe")
    weights = compute_weights(names == "smith", _IS_BAD)
    assert list(actual["name"]) == pytest.approx([weights.loc[key] for key in (False, False, True)])


@pytest.mark.parametrize("is_predictive", [True, False])
def test_woe_pools_many_categories_only_if_they_are_noise(is_predictive):
    rng = np.random.default_rng(1)
    names = pd.Series([f"n{code}x" for code in rng.integers(25, size=1000)])
    is_bad = rng.random(1000) < 0.3 + 0.4 * is_predictive * (names < "n2")
    names[:100] = None
    frame = pd.DataFrame({"name": names, "label": np.where(is_bad, "bad", "good")})
    actual = filter_features(frame, rank_features(frame), weight="woe", positive="bad")["name"]
    values = names if is_predictive else names.mask(names.notna(), "pool")
    expected = values.fillna("none").map(compute_weights(values, is_bad))
    assert list(actual) == pytest.approx(list(expected))


def test_woe_accepts_a_boolean_as_positive_class():
    frame = TRAIN.assign(label=_IS_BAD)
    assert_expected_weights(
        filter_features(TEST, rank_features(frame), weight="woe", positive=True, no_label=True)
    )


def test_woe_refuses_to_keep_a_replaced_column():
    with pytest.raises(UsageError, match="cannot copy column 'home'"):
        filter_features(TEST, RANKING, weight="woe", keep="home")


def test_woe_encodes_the_implicit_zeros_of_svmlight_input(tmp_path):
    loans = TRAIN["loans"].fillna(0)
    dump_svmlight_file(loans.to_frame(), _IS_BAD, str(tmp_path / "in.svm"), zero_based=False)
    ranking = rank_features(tmp_path / "in.svm")
    filter_features(tmp_path / "in.svm", ranking, weight="woe", output=tmp_path / "out.npz")
    actual = sparse.load_npz(tmp_path / "out.npz").toarray()[:, 0]
    assert list(actual) == pytest.approx(list(loans.map(compute_weights(loans, _IS_BAD))))


def test_woe_of_mixed_input_counts_terms(tmp_path):
    frame = TRAIN[["home", "label"]].assign(note=np.where(_IS_BAD, "late late", ""))
    filter_features(frame, text="note", table=True, top=2, weight="woe", output=tmp_path / "a.npz")
    assert list(np.load(tmp_path / "a.npz")["terms"]) == ["late", "home"]
    expected = np.column_stack([2 * _IS_BAD, frame["home"].map(HOME_WEIGHTS)])
    assert sparse.load_npz(tmp_path / "a.npz").toarray() == pytest.approx(expected)


def test_woe_refuses_text_unknown_class_and_ranking_without_counts(tmp_path):
    with pytest.raises(UsageError, match="applies only to the columns"):
        filter_features([("a", "x y"), ("b", "y z")], top=1, weight="woe")
    with pytest.raises(UsageError, match="one of the classes 'bad', 'good'"):
        filter_features(TEST, RANKING, weight="woe", positive="fair")
    with pytest.raises(UsageError, match="fasttext output cannot hold"):
        filter_features(TEST, RANKING, weight="woe", output=tmp_path / "a.ft")
    with pytest.raises(DataError, match="training counts of column 'loans'"):
        filter_features(TEST, rank_features(TRAIN, method="f"), weight="woe")
    edited = RANKING.assign(training=RANKING["training"].str.replace('"rows":[', '"rows":[1,'))
    with pytest.raises(DataError, match="do not match"):
        filter_features(TEST, edited, weight="woe")
