"""The classifier's bins, and the pooling of rare categories in rankings and models."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats.contingency import association
from sklearn.datasets import dump_svmlight_file

from featsel_cli import Model, evaluate_features, filter_features, rank_features, train_model


def generate_customers(row_count, seed):
    """Return rows whose label depends on both tails of `age`, and on `city` but not `surname`."""
    rng = np.random.default_rng(seed)
    ages = rng.integers(18, 80, row_count)
    cities = rng.integers(30, size=row_count)
    risks = 0.1 + 0.5 * (abs(ages - 49) > 18) + 0.3 * (cities < 15)
    return pd.DataFrame(
        {
            "age": ages,
            "city": [f"city{number:02}x" for number in cities],
            "surname": [f"name{number:04}x" for number in rng.zipf(1.3, row_count) % 500],
            "label": np.where(rng.random(row_count) < risks, "bad", "good"),
        }
    )


def read_weights(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False)


TRAIN = generate_customers(1500, seed=0)
TEST = generate_customers(500, seed=1)
SURNAME_COUNTS = TRAIN["surname"].value_counts()
RARE_SURNAMES = set(SURNAME_COUNTS.index[SURNAME_COUNTS <= 5])
FREQUENT_SURNAMES = sorted(SURNAME_COUNTS.index[SURNAME_COUNTS > 5])


def test_model_margin_follows_from_stored_bins_and_weights(tmp_path):
    train_model(TRAIN[["age", "label"]], top=1).save(tmp_path / "model.tsv")
    rows = read_weights(tmp_path / "model.tsv")
    record = json.loads(rows["training"][0])["model"]
    encoding = record["columns"]["age"]
    bins = encoding["bins"]
    assert list(rows["feature"]) == [
        "number",
        *(f"bin {i + 1}: {name}" for i, name in enumerate(bins["names"])),
    ]
    number_weight, *bin_weights = rows["weight:bad"]
    ages = pd.Series([18, bins["edges"][0], 50, 200, np.nan])
    bin_indices = pd.cut(ages, [-np.inf, *bins["edges"], np.inf], labels=False)
    train_bins = pd.cut(TRAIN["age"], [-np.inf, *bins["edges"], np.inf])
    cramers_v = association(pd.crosstab(train_bins, TRAIN["label"]))
    assert bins["value"] == pytest.approx(cramers_v**2, abs=5e-4)
    terms = number_weight * (ages - encoding["centre"]) / encoding["scale"]
    terms += bins["value"] * bin_indices.map(dict(enumerate(bin_weights)))
    expected = record["intercepts"][0] + terms.fillna(0)
    actual = Model.load(tmp_path / "model.tsv").predict(pd.DataFrame({"age": ages}), why=True)
    assert list(actual["margin"]) == pytest.approx(list(expected.abs()), abs=1e-6)
    assert list(actual["predicted"][:4]) == ["bad", "bad", "good", "bad"]
    assert actual["why"][0] == ["age"]


def test_model_separates_many_small_classes_by_bins():
    values = np.arange(200) + 0.5
    frame = pd.DataFrame({"x": values, "label": [f"c{value // 20:.0f}" for value in values]})
    assert list(train_model(frame, top=1).predict(frame)["predicted"]) == list(frame["label"])


def test_model_uses_bins_option(tmp_path):
    train_model(TRAIN[["age", "label"]], top=1, bins=7).save(tmp_path / "model.tsv")
    assert read_weights(tmp_path / "model.tsv")["feature"].str.startswith("bin ").sum() == 7


def test_sparse_model_learns_bins_and_predicts_dense_input_alike(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.uniform(-3, 3, (400, 3)).round(2) * (rng.random((400, 3)) < 0.7)
    labels = (abs(values[:, 1]) > 1.5).astype(int)
    dump_svmlight_file(values, labels, str(tmp_path / "a.svm"), zero_based=False)
    model = train_model(tmp_path / "a.svm", top=3)
    actual = model.predict(tmp_path / "a.svm")
    assert (actual["predicted"].astype(int) == labels).mean() > 0.99
    dense = model.predict(pd.DataFrame(values, columns=["1", "2", "3"]))
    assert list(dense["margin"]) == pytest.approx(list(actual["margin"]))


def test_evaluation_fits_bins_to_training_folds_only():
    """Bins that saw a fold's test rows would let a random column predict them."""
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(300, 40))).add_prefix("x")
    noise["label"] = rng.choice(["a", "b"], 300)
    assert evaluate_features(noise, method="ig", top=[5])["macro_f1"].max() < 0.58
    ages = TRAIN.assign(label=np.where(abs(TRAIN["age"] - 49) > 18, "bad", "good"))
    assert evaluate_features(ages, method="ig", top=[1])["macro_f1"].min() > 0.97


def test_ranking_and_model_store_no_rare_value(featsel, tmp_path):
    TRAIN.to_csv(tmp_path / "train.csv", index=False)
    ranking = featsel("score", "train.csv").stdout
    model = featsel("train", "train.csv", "--vocab", "-", stdin=ranking).stdout
    assert len(RARE_SURNAMES) > 100
    assert [name for name in RARE_SURNAMES if name in ranking + model] == []
    assert all(name in ranking for name in FREQUENT_SURNAMES)
    assert model.count("\tcategory city") == 30


def test_filter_gives_training_and_test_data_the_same_pooled_features(tmp_path):
    ranking = rank_features(TRAIN[["surname", "label"]])
    names = [*FREQUENT_SURNAMES, "(other)"]
    for frame in (TRAIN, TEST):
        filter_features(frame, ranking, output=tmp_path / "a.npz")
        assert list(np.load(tmp_path / "a.npz")["terms"]) == [f"surname={name}" for name in names]
        pooled = frame["surname"].where(frame["surname"].isin(FREQUENT_SURNAMES), "(other)")
        expected = pooled.to_numpy()[:, np.newaxis] == np.array(names)
        assert np.array_equal(sparse.load_npz(tmp_path / "a.npz").toarray(), expected)


def test_earlier_ranking_keeps_rare_features_but_its_model_pools_them(tmp_path):
    ranking = rank_features(TRAIN[["surname", "label"]])
    record = json.loads(ranking["training"][0])
    del record["value_counts"]
    (column,) = record["schema"]["features"]
    del column["is_pooled"]
    column["categories"] = sorted(SURNAME_COUNTS.index)
    ranking["training"] = json.dumps(record | {"version": 2})
    filter_features(TEST, ranking, output=tmp_path / "a.npz")
    assert sparse.load_npz(tmp_path / "a.npz").shape[1] == len(SURNAME_COUNTS)
    train_model(TRAIN, ranking).save(tmp_path / "model.tsv")
    text = (tmp_path / "model.tsv").read_text("utf-8")
    assert [name for name in RARE_SURNAMES if name in text] == []


def test_column_of_only_rare_values_is_one_feature(tmp_path):
    frame = TRAIN[:100].assign(surname=[f"name{index}x" for index in range(100)])
    ranking = rank_features(frame[["surname", "label"]], categorical="surname")
    filter_features(TEST, ranking, output=tmp_path / "a.npz")
    assert sparse.load_npz(tmp_path / "a.npz").toarray().tolist() == [[1]] * len(TEST)


def test_useless_high_cardinality_column_leaves_predictions_unchanged():
    expected = train_model(TRAIN, top="100%", ignore="surname").predict(TEST)
    actual = train_model(TRAIN, top="100%").predict(TEST)
    assert list(actual["margin"]) == pytest.approx(list(expected["margin"]), abs=0.02)


def test_filter_arff_keeps_declared_rare_values_unless_it_writes_a_matrix(featsel, tmp_path):
    header = f"@relation r\n@attribute surname {{{','.join(SURNAME_COUNTS.index)}}}\n"
    header += "@attribute label {bad,good}\n@data\n"
    rows = TRAIN[["surname", "label"]].to_csv(index=False, header=False)
    (tmp_path / "a.arff").write_text(header + rows)
    rare_cell = f"\n'{min(RARE_SURNAMES)}',"
    assert rare_cell in featsel("filter", "a.arff", "--top", 1).stdout
    matrix = featsel("filter", "a.arff", "--top", 1, "--to", "arff").stdout
    assert matrix.count("\n'(other)',") == SURNAME_COUNTS[list(RARE_SURNAMES)].sum()


def test_all_missing_categorical_column_is_encoded_alike_in_sparse_and_dense_input(tmp_path):
    header = "@relation r\n@attribute x numeric\n@attribute c {u,v}\n@attribute y {a,b}\n@data\n"
    rows = [f"{{0 {index % 2 + 1},1 ?,2 {'ab'[index % 2]}}}\n" for index in range(30)]
    (tmp_path / "train.arff").write_text(header + "".join(rows))
    (tmp_path / "sparse.arff").write_text(header + "{0 1,1 v,2 a}\n{0 2,1 ?,2 b}\n")
    (tmp_path / "dense.arff").write_text(header + "1,v,a\n2,?,b\n")
    model = train_model(tmp_path / "train.arff", top=2, label="y")
    expected = model.predict(tmp_path / "dense.arff")["margin"]
    assert list(model.predict(tmp_path / "sparse.arff")["margin"]) == list(expected)


@pytest.mark.parametrize("method", ["f", "ig"])
@pytest.mark.parametrize(("min_df", "expected"), [(4, {"dense", "sparse"}), (5, {"dense"})])
def test_min_df_excludes_zeros_and_missing_cells_under_every_method(method, min_df, expected):
    frame = pd.DataFrame(
        {
            "dense": [1.5, 2, 3, 4, 5, 6, 7, 8],
            "sparse": [1.5, 2, 0, 0, None, 0, 3, 4],
            "label": ["a", "b"] * 4,
        }
    )
    assert set(rank_features(frame, method=method, min_df=min_df)["column"]) == expected


@pytest.mark.parametrize(("values", "expected"), [((0, 1), ["0", "1"]), ((-1, 2), ["≤ 0", "≥ 1"])])
def test_explain_names_the_bins_of_a_flag_by_their_values(featsel, values, expected):
    table = "flag,label\n" + f"{values[0]},a\n{values[1]},b\n" * 20
    lines = featsel("explain", "flag", stdin=table).stdout.splitlines()
    assert [line.split("  ")[0] for line in lines if "(10)" in line] == expected
