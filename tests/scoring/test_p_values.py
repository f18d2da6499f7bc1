"""P-values against SciPy's tests, and their validity and power by seeded simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from featsel_cli import ScoreFunction, rank_features
from featsel_cli.scoring.contingency import ContingencyTable
from featsel_cli.scoring.pvalues import compute_p_values
from helpers.documents import generate_documents
from helpers.scores import approx_printed
from helpers.serialization import format_csv, format_tsv
from reference.corpus import ReferenceCorpus
from reference.formulas import METHOD_NAMES, compute_chi2
from reference.p_values import compute_p_value, is_dense, run_g_test

DOCUMENT_METHODS = [name for name in METHOD_NAMES if name not in ("tf", "log-odds", "keyness")]


def make_zipf_sizes(class_count):
    return np.maximum(1500 / np.arange(1, class_count + 1) ** 1.1, 1).astype(int).tolist()


CLASS_SIZES = {
    "2 skewed": [3000, 5],
    "2 equal": [200, 200],
    "3 with a singleton": [700, 300, 1],
    "3 tiny": [2, 2, 2],
    "20 skewed": make_zipf_sizes(20),
    "100 skewed": make_zipf_sizes(100),
    "50 equal": [40] * 50,
    "1000 skewed": make_zipf_sizes(1000),
    "1000 of 2 rows": [2] * 1000,
    "1000 of 3 rows": [3] * 1000,
}


def make_labels(class_sizes):
    return np.repeat(np.arange(len(class_sizes)), class_sizes)


def make_matrix(row_sets, row_count):
    """Return a presence matrix with one column for each set of rows."""
    indptr = np.cumsum([0] + [len(rows) for rows in row_sets])
    arrays = np.ones(indptr[-1]), np.concatenate(row_sets), indptr
    return sparse.csc_array(arrays, (row_count, len(row_sets)))


def make_column_csv(counts):
    """Return CSV text whose column `x` has the contingency table `counts`, (values, classes)."""
    rows = []
    for (value_index, class_index), count in np.ndenumerate(counts):
        rows += [(f"v{value_index}", f"c{class_index}")] * count
    return format_csv([("x", "label"), *rows])


def assert_valid(p_values):
    """Assert that P(p <= alpha) <= alpha, up to the sampling error of the simulation."""
    for alpha in (0.001, 0.01, 0.05):
        max_count = stats.binom.isf(1e-4, len(p_values), alpha)
        assert np.sum(np.asarray(p_values) <= alpha) <= max_count, alpha


def run_fisher_test(is_present, is_in_class):
    """Return SciPy's two-sided p-value for the independence of two boolean arrays."""
    table = [
        [np.sum(row_mask & column_mask) for column_mask in (is_in_class, ~is_in_class)]
        for row_mask in (is_present, ~is_present)
    ]
    return stats.fisher_exact(table).pvalue


def test_sparse_2x2_p_value_matches_scipy_fisher_test():
    rng = np.random.default_rng(0)
    scales = 10 ** rng.uniform(0.5, [[[2], [2]], [[3], [7]]], (2, 2, 600))
    counts = np.floor(rng.random((2, 2, 600)) * scales) + np.eye(2)[..., None]
    tables = [table.astype(int).tolist() for table in counts.T if not is_dense(table)]
    assert len(tables) > 300
    expected = [stats.fisher_exact(table).pvalue for table in tables]
    actual = compute_p_values(ContingencyTable(np.array(tables, float).T.copy()))
    assert actual == pytest.approx(expected, rel=1e-7, abs=1e-300)


@pytest.mark.parametrize(
    ("value_count", "class_count", "low", "high"),
    [(2, 2, 0, 9), (3, 4, 0, 5), (8, 4, 0, 4), (20, 3, 0, 2), (11, 3, 5, 20), (8, 4, 5, 20)],
)
def test_column_p_value_matches_reference(featsel, value_count, class_count, low, high):
    counts = np.random.default_rng(value_count).integers(low, high, (value_count, class_count))
    counts[:, 0] += 1
    counts[0, -1] += 8
    counts[-1, 0] += 4
    row = featsel("score", "--categorical", "x", stdin=make_column_csv(counts)).rows[0]
    assert float(row["p_value"]) == approx_printed(compute_p_value(counts.tolist()))
    assert float(row["p_value"]) < 1


def test_term_p_value_matches_reference(featsel):
    documents = generate_documents(1)
    corpus = ReferenceCorpus(documents)
    expected = {term: compute_p_value(corpus.build_contingency_table(term)) for term in corpus.df}
    actual = featsel("score", stdin=format_tsv(documents)).parse_numbers("p_value")
    assert actual == approx_printed(expected)


def test_chi2_uses_pearson_test_from_expected_count_of_five(featsel):
    def compute_chi2_p_value(counts):
        result = featsel("score", "--table", "-m", "chi2", stdin=make_column_csv(np.array(counts)))
        return result.parse_numbers("p_value")["x"]

    dense_counts = [[8, 2], [22, 28]]
    sparse_counts = [[8, 2], [22, 27]]
    pearson_p_value = stats.chi2.sf(compute_chi2(dense_counts), 1)
    fisher_p_value = stats.fisher_exact(sparse_counts).pvalue
    assert compute_chi2_p_value(dense_counts) == approx_printed(pearson_p_value)
    assert compute_chi2_p_value(sparse_counts) == approx_printed(fisher_p_value)


@pytest.mark.parametrize("method", DOCUMENT_METHODS)
def test_rare_term_of_rare_class_gets_fisher_p_value(method):
    documents = [("fraud", "chargeback")] * 5 + [("ok", "order")] * 2000
    actual = rank_features(documents, method=method).set_index("term")["p_value"]["chargeback"]
    assert actual == pytest.approx(stats.fisher_exact([[5, 0], [0, 2000]]).pvalue, rel=1e-9, abs=0)


@pytest.mark.parametrize("class_sizes", CLASS_SIZES.values(), ids=CLASS_SIZES)
@pytest.mark.parametrize(
    ("method", "combine"),
    [("ig", None), ("chi2", None), ("su", "mean"), ("f", None), ("bns", "max")],
)
def test_term_p_values_are_valid_under_shuffled_labels(class_sizes, method, combine):
    rng = np.random.default_rng(1)
    labels = make_labels(class_sizes)
    row_count = len(labels)
    frequencies = {1, 2, 5, 10, 30, row_count // 4, row_count // 2 - 1}
    for df in sorted(frequencies.intersection(range(1, row_count))):
        term_count = 2000 if df <= 30 else 200
        row_sets = [rng.choice(row_count, df, replace=False) for _ in range(term_count)]
        assert_valid(ScoreFunction(method, combine)(make_matrix(row_sets, row_count), labels)[1])


@pytest.mark.parametrize("class_count", [2, 20, 100, 1000])
@pytest.mark.parametrize("combine", ["joint", "max", "multilabel"])
@pytest.mark.parametrize("method", ["ig", "chi2"])
def test_planted_term_p_value_is_near_exact_one_vs_rest(class_count, combine, method):
    rng = np.random.default_rng(2)
    labels = make_labels([*make_zipf_sizes(class_count)[:-1], 6])
    row_count = len(labels)
    row_sets = []
    expected = []
    for target in rng.choice(np.flatnonzero(np.bincount(labels) >= 4), 40):
        rows = np.flatnonzero(labels == target)
        planted = rng.choice(rows, rng.integers(3, min(len(rows), 12)), replace=False)
        row_sets.append(np.union1d(planted, rng.choice(row_count, rng.integers(3))))
        expected.append(run_fisher_test(np.isin(range(row_count), row_sets[-1]), labels == target))
    y = labels
    if combine == "multilabel":
        y = [[label, -1] if row % 2 else [label] for row, label in enumerate(labels.tolist())]
        combine = None
    actual = ScoreFunction(method, combine)(make_matrix(row_sets, row_count), y)[1]
    is_significant = np.array(expected) < 1e-6
    assert is_significant.sum() >= 10
    assert np.all((actual <= 10 * class_count * np.array(expected))[is_significant])


def test_term_absent_from_one_of_many_classes_is_significant():
    labels = make_labels([400, *[5] * 600])
    rows = np.random.default_rng(3).choice(np.flatnonzero(labels), 300, replace=False)
    expected = run_fisher_test(np.isin(range(len(labels)), rows), labels == 0)
    actual = ScoreFunction()(make_matrix([rows], len(labels)), labels)[1][0]
    assert actual == pytest.approx(2 * 601 * expected, rel=1e-7, abs=0)


@pytest.mark.parametrize(
    "distribution", ["2 skewed", "3 with a singleton", "20 skewed", "100 skewed"]
)
@pytest.mark.parametrize("combine", ["joint", "max"])
def test_column_p_values_are_valid_and_find_planted_value(distribution, combine):
    rng = np.random.default_rng(4)
    labels = make_labels([*CLASS_SIZES[distribution], 6])
    columns = {f"number{index}": rng.normal(size=len(labels)) for index in range(60)}
    for index, value_count in enumerate([2, 5, 20] * 30 + [60] * 5):
        columns[f"category{index}"] = rng.zipf(1.5, len(labels)) % value_count
    is_planted = labels == labels[-1]
    columns["planted"] = np.where(is_planted, 4, rng.integers(4, size=len(labels)))
    frame = pd.DataFrame(columns | {"label": labels})
    categorical = [name for name in columns if not name.startswith("number")]
    options = {"label": "label", "categorical": categorical, "combine": combine}
    p_values = rank_features(frame, **options).set_index("column")["p_value"]
    assert_valid(p_values.drop("planted"))
    max_p_value = 10 * (labels[-1] + 1) * run_fisher_test(is_planted, is_planted)
    assert p_values["planted"] <= max_p_value * (1 + 1e-9)


def test_multilabel_p_values_are_valid_under_shuffled_labels():
    rng = np.random.default_rng(5)
    labels = [np.unique(rng.zipf(1.4, 3) % 300).tolist() for _ in range(3000)]
    row_sets = [rng.choice(3000, df, replace=False) for df in [1, 2, 5, 30, 300] * 600]
    assert_valid(ScoreFunction()(make_matrix(row_sets, 3000), labels)[1])


def test_g_test_of_2x2_table_starts_at_expected_count_of_twenty():
    dense_counts = [[30, 10], [50, 70]]
    sparse_counts = [[30, 10], [50, 69]]
    table = ContingencyTable(np.stack([dense_counts, sparse_counts], axis=-1, dtype=float))
    expected = [run_g_test(dense_counts), stats.fisher_exact(sparse_counts).pvalue]
    assert compute_p_values(table) == approx_printed(expected)


def test_outlying_class_of_dense_table_is_significant():
    labels = make_labels([100] * 100)
    is_present = np.arange(len(labels)) % 100 < np.where(labels == 0, 80, 50)
    expected = 8 * 100 * run_fisher_test(is_present, labels == 0)
    actual = ScoreFunction()(make_matrix([np.flatnonzero(is_present)], len(labels)), labels)[1]
    assert actual == pytest.approx([expected], rel=1e-7, abs=0)
