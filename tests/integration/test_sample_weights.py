"""--sample-weight and `sample_weight`. The oracle is the same data with its rows repeated."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, entropy

from featsel_cli import (
    ColumnSelector,
    DataError,
    TermSelector,
    count_terms,
    evaluate_features,
    filter_features,
    rank_features,
    train_model,
)

TEXT_OPTIONS = {"text": "text"}
TABLE_OPTIONS = {"table": True, "ignore": "text"}
MIXED_OPTIONS = {"text": "text", "table": True}


def generate_rows(row_count=150):
    """Return rows whose `count`, from 0 to 6, depends on their label and features."""
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=row_count)
    amounts = rng.normal(classes).round(2)
    return pd.DataFrame(
        {
            "text": [" ".join(f"w{n}" for n in rng.integers(c, c + 12, 7)) for c in classes],
            "amount": np.where(rng.random(row_count) < 0.1, np.nan, amounts),
            "visits": rng.poisson(classes),
            "city": [f"city{n}" for n in rng.integers(5 * classes, 5 * classes + 25)],
            "plan": rng.choice(["basic", "plus", None], row_count),
            "label": np.array(["a", "b", "c"])[classes],
            "count": rng.integers(4, size=row_count) + 3 * (amounts > 1),
        }
    )


def repeat_rows(rows):
    return rows.loc[rows.index.repeat(rows["count"])].drop(columns="count").reset_index(drop=True)


def assert_same_frame(actual, expected):
    """Compare two results, except for the training cell, which has the columns' positions."""
    actual, expected = (
        frame.drop(columns="training", errors="ignore") for frame in (actual, expected)
    )
    pd.testing.assert_frame_equal(actual, expected, rtol=1e-9)


@pytest.mark.parametrize("roles", [TEXT_OPTIONS, TABLE_OPTIONS, MIXED_OPTIONS])
@pytest.mark.parametrize(
    "options",
    [
        {"method": "ig", "min_df": 100},
        {"method": "chi2", "combine": "max"},
        {"method": "f", "min_df": 100},
        {"strategy": "forward", "top": 3},
        {"strategy": "jmi", "top": 3},
        {"top": 2, "resamples": 4},
    ],
)
def test_ranking_with_weights_matches_repeated_rows(roles, options):
    rows = generate_rows()
    actual = rank_features(rows, sample_weight="count", **roles, **options)
    assert_same_frame(actual, rank_features(repeat_rows(rows), **roles, **options))


@pytest.mark.parametrize("roles", [TEXT_OPTIONS, TABLE_OPTIONS])
def test_multilabel_ranking_with_weights_matches_repeated_rows(roles):
    rows = generate_rows()
    rows["label"] = [[label, "x"][: index % 3] for index, label in enumerate(rows["label"])]
    actual = rank_features(rows, sample_weight="count", **roles)
    assert_same_frame(actual, rank_features(repeat_rows(rows), **roles))


@pytest.mark.parametrize("method", ["ig", "f"])
def test_sparse_table_with_weights_matches_repeated_rows(write_file, tmp_path, method):
    def write_arff(name, rows):
        header = [f"@attribute {column} numeric" for column in rows.columns[1:]]
        lines = [
            "{" + ",".join(f"{index} {cell}" for index, cell in enumerate(row) if cell) + "}"
            for row in rows.astype(object).fillna("?").itertuples(index=False)
        ]
        parts = ["@relation r", "@attribute label {a,b,c}", *header, "@data", *lines]
        return tmp_path / write_file(name, "\n".join(parts))

    rows = generate_rows()[["label", "amount", "visits", "count"]]
    options = {"method": method, "label": "label"}
    actual = rank_features(write_arff("a.arff", rows), sample_weight="count", **options)
    expected = rank_features(write_arff("b.arff", repeat_rows(rows)), **options)
    pd.testing.assert_frame_equal(actual.iloc[:, :-1], expected.iloc[:, :-1], rtol=1e-9)


@pytest.mark.parametrize("roles", [TEXT_OPTIONS, MIXED_OPTIONS])
def test_model_and_evaluation_with_weights_match_repeated_rows(roles):
    rows = generate_rows()
    repeated = repeat_rows(rows)
    actual = train_model(rows, sample_weight="count", top=5, **roles)
    expected = train_model(repeated, top=5, **roles)
    assert actual.predict_proba(repeated) == pytest.approx(expected.predict_proba(repeated))
    options = {"method": "ig", "top": 3, "ngrams": 1, **roles}
    assert_same_frame(
        evaluate_features(rows, sample_weight="count", **options),
        evaluate_features(repeated, **options),
    )


def test_filter_with_weights_selects_by_them_and_writes_each_row_once():
    rows = generate_rows()
    options = {"weight": "woe", "positive": "a", "ignore": "text"}
    actual = filter_features(rows, top=2, sample_weight="count", **options)
    ranking = rank_features(repeat_rows(rows), top=2, **TABLE_OPTIONS)
    assert_same_frame(actual, filter_features(rows, ranking, **options))
    assert len(actual) == len(rows)


@pytest.mark.parametrize("roles", [TEXT_OPTIONS, TABLE_OPTIONS])
def test_drift_data_is_weighted_only_if_it_has_the_column(roles):
    rows = generate_rows()
    for drift in rows, repeat_rows(rows):
        ranking = rank_features(rows, sample_weight="count", drift=drift, **roles)
        assert ranking["psi"].max() == 0
    unweighted = rows.drop(columns="count")
    assert rank_features(rows, sample_weight="count", drift=unweighted, **roles)["psi"].max() > 0


def test_term_counts_with_weights_match_repeated_rows():
    rows = generate_rows()
    actual = count_terms(rows, sample_weight="count", **TEXT_OPTIONS)
    expected = count_terms(repeat_rows(rows), **TEXT_OPTIONS)
    assert actual.classes == expected.classes
    assert_same_frame(rank_features(actual, method="tf"), rank_features(expected, method="tf"))


def test_transformers_with_sample_weight_match_repeated_rows():
    rows = generate_rows()
    repeated = repeat_rows(rows)
    selector = TermSelector(top=5, weight="tfidf")
    actual = selector.fit_transform(rows["text"], rows["label"], sample_weight=rows["count"])
    expected = selector.fit(repeated["text"], repeated["label"]).transform(rows["text"])
    assert actual.toarray() == pytest.approx(expected.toarray())
    columns = ["amount", "visits", "city", "plan"]
    assert_same_frame(
        ColumnSelector().fit(rows[columns], rows["label"], sample_weight=rows["count"]).ranking_,
        ColumnSelector().fit(repeated[columns], repeated["label"]).ranking_,
    )


@pytest.mark.parametrize("sample_weight", [[1, -1], [1, 0.5], [1, None], [1], ["a", "b"]])
def test_transformers_reject_invalid_sample_weight(sample_weight):
    for selector, X in (TermSelector(), ["x", "y"]), (ColumnSelector(), [[1], [2]]):
        with pytest.raises(DataError, match="sample_weight"):
            selector.fit(X, ["a", "b"], sample_weight=sample_weight)


def test_squared_counts_that_would_overflow_are_refused():
    texts = ["x " * 5000, "y"]
    with pytest.raises(DataError, match="squared"):
        TermSelector("f").fit(texts, ["a", "b"], sample_weight=[5 * 10**11, 2])


def read_ranking(result):
    return pd.read_csv(io.StringIO(result.stdout), sep="\t", index_col=0)


@pytest.mark.parametrize(
    "content",
    [
        "home,repaid,n\nown,yes,6000\nown,no,1000\nrent,yes,4000\nrent,no,4000\n",
        'home,repaid,N\nown,yes,"6,000"\nown,no,"1,000"\nrent,yes,"4,000"\nrent,no,"4,000"\n',
        "home;repaid;n\nown;yes;6000,0\nown;no;1000,0\nrent;yes;4000,0\nrent;no;4000,0\n",
        "home,repaid,n\nown,yes,6e3\nown,no,1e3\nrent,yes,4e3\nrent,no,4e3\nown,,\nx,y,0\n",
        "home,repaid,n\nown,yes,6000\nown,no,1000\nrent,yes,4000\nrent,no,4000\n,Total,15000\n",
    ],
)
def test_frequency_table_as_typed_matches_scipy(featsel, write_file, content):
    path = write_file("a.csv", content)
    result = featsel("score", path, "--label", "repaid", "--sample-weight", "n", "-m", "chi2")
    expected = chi2_contingency([[6000, 1000], [4000, 4000]], correction=False).statistic
    assert read_ranking(result)["score"].to_dict() == {"home": pytest.approx(expected)}
    assert result.stderr.startswith("featsel: 15,000 rows, 2 classes")


@pytest.mark.parametrize("method", ["ig", "chi2", "g2"])
def test_huge_weights_scale_the_counts_without_repeating_rows(method):
    rows = generate_rows()
    factor = 10**9
    scaled = rows.assign(count=rows["count"] * factor)
    options = {"method": method, "sample_weight": "count", "bins": 4, **MIXED_OPTIONS}
    actual = rank_features(scaled, **options).set_index("feature")["score"]
    expected = rank_features(rows, **options).set_index("feature")["score"]
    expected *= 1 if method == "ig" else factor
    # The correction for chance depends on the number of rows.
    names = expected.drop("city").index
    assert actual[names].to_dict() == pytest.approx(expected[names].to_dict())
    assert actual["city"] > expected["city"]


def test_mdl_with_huge_weights_separates_every_value():
    counts = np.array([[5, 1], [4, 2], [1, 7], [3, 3]] * 6) * 10**9 + np.arange(24)[:, None]
    records = [(x, label, counts[x, label]) for x in range(24) for label in (0, 1)]
    rows = pd.DataFrame(records, columns=["x", "label", "count"])
    ranking = rank_features(rows, sample_weight="count", bins="mdl", numeric="x")
    marginals = entropy(counts.sum(0), base=2) + entropy(counts.sum(1), base=2)
    assert ranking["score"][0] == pytest.approx(marginals - entropy(counts.ravel(), base=2))


@pytest.mark.parametrize("cell", ["-1", "1.5", "", "many", "inf", "1e13"])
def test_invalid_weight_error_names_line_and_value(featsel, write_file, cell):
    path = write_file("a.tsv", f"label\ttext\tn\na\tx y\t2\nb\ty z\t{cell}\na\tx\t1\n")
    result = featsel("score", path, "--sample-weight", "n")
    result.assert_error("line 3", "whole number", repr(cell))


@pytest.mark.parametrize(
    ("weight", "arguments", "status", "expected"),
    [
        (6 * 10**11, ["score", "--sample-weight", "n"], 1, "1,000,000,000,000"),
        (10**9, ["train", "-k", "1", "--sample-weight", "n"], 1, "10,000,000"),
        (1, ["score", "--sample-weight", "weight"], 1, "no column 'weight'"),
        (1, ["score", "--label", "n", "--sample-weight", "n"], 1, "cannot also be the weight"),
        (1, ["evaluate", "--sample-weight", "n", "--predictions", "p.tsv"], 2, "--predictions"),
    ],
)
def test_unusable_weights_are_refused(featsel, write_file, weight, arguments, status, expected):
    path = write_file("a.tsv", f"label\ttext\tn\na\tx y\t{weight}\nb\ty z\t{weight}\n")
    featsel(*arguments, path).assert_error(expected, exit_status=status)
