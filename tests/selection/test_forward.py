"""Forward selection, against a ridge regression that is refitted for every candidate."""

import numpy as np
import pytest

from featsel_cli.selection import forward, ridge
from helpers.greedy_selection import (
    encode_one_hot,
    generate_term_counts,
    select_columns,
    select_terms,
)
from helpers.serialization import format_tsv


def center_rows(matrix, row_weights):
    """Return `matrix` centered and scaled so that its sums of squares are the weighted ones."""
    return (matrix - np.average(matrix, 0, row_weights)) * np.sqrt(row_weights)[:, None]


def fit_ridge(features, label_indicator, penalties, row_weights):
    """Return the fraction of the loss that ridge regression removes, and its coefficients.

    The fractions have shape (n_classes,), and the coefficients (n_features, n_classes).
    """
    targets = center_rows(label_indicator, row_weights)
    design = np.vstack([center_rows(features, row_weights), np.diag(np.sqrt(penalties))])
    padded_targets = np.vstack([targets, np.zeros((len(penalties), targets.shape[1]))])
    coefficients = np.linalg.lstsq(design, padded_targets)[0]
    losses = ((padded_targets - design @ coefficients) ** 2).sum(axis=0)
    norms = np.linalg.norm(targets, axis=0)
    return (norms - losses / norms) / norms.sum(), coefficients


def normalize_counts(counts):
    """Return sublinear counts with unit row norms, rescaled so that the nonzeros have RMS 1."""
    features = np.log(np.maximum(counts, 1)) + (counts > 0)
    features /= np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1)
    return features / np.sqrt(np.mean(features[features > 0] ** 2))


def select_by_refitting(counts, label_indicator, k):
    """Return the indices of `k` greedily selected terms, and the cumulative gain at each step."""
    features = normalize_counts(counts)
    class_sizes = label_indicator.sum(axis=0)
    row_weights = np.where(label_indicator, class_sizes, class_sizes.max()).min(axis=1) ** -0.5
    row_weights /= row_weights.mean()
    sums_of_squares = (center_rows(features, row_weights) ** 2).sum(axis=0)
    penalties = forward.TERM_RIDGE_PENALTY + forward.TERM_SHRINKAGE * sums_of_squares
    typical_values = row_weights @ features**2 / np.maximum(row_weights @ features, 1e-9)
    effective_class_count = class_sizes.sum() ** 2 / (class_sizes**2).sum()
    is_multilabel = label_indicator.sum() > len(label_indicator)

    def fit_subset(subset):
        return fit_ridge(features[:, subset], label_indicator, penalties[subset], row_weights)

    def compute_damped_gain(index):
        class_gains, coefficients = fit_subset([*selected, index])
        damping = max(effective_class_count - 2 - len(selected) / forward.DAMPED_STEPS_PER_CLASS, 0)
        changes = 0 if is_multilabel else damping * typical_values[index] * np.abs(coefficients[-1])
        return ((class_gains - previous_gains) / (1 + changes / 3)).sum()

    selected = []
    cumulative_gains = []
    previous_gains = 0
    for _ in range(k):
        candidates = [index for index in range(counts.shape[1]) if index not in selected]
        selected.append(max(candidates, key=compute_damped_gain))
        previous_gains, _ = fit_subset(selected)
        cumulative_gains.append(previous_gains.sum())
    return selected, cumulative_gains


@pytest.mark.parametrize("is_multilabel", [False, True], ids=["multiclass", "multilabel"])
@pytest.mark.parametrize("class_count", [2, 20])
@pytest.mark.parametrize("block_size", [1, 128])
def test_forward_terms_match_refitting_every_candidate(
    monkeypatch, is_multilabel, class_count, block_size
):
    monkeypatch.setattr(forward, "CANDIDATE_BLOCK_SIZE", block_size)
    counts, label_indicator = generate_term_counts(30, class_count, is_multilabel)
    expected_indices, expected_gains = select_by_refitting(counts, label_indicator, 20)
    actual = select_terms("forward", counts, label_indicator, 20)
    assert actual.pool_indices.tolist() == expected_indices
    assert actual.gains.cumsum() == pytest.approx(expected_gains)


@pytest.mark.parametrize("is_table", [False, True], ids=["terms", "columns"])
def test_forward_many_classes_prefers_features_that_divide_classes_into_groups(is_table):
    # Five bits of the class index, with 5% noise, compete with an exact indicator of each class.
    class_indices = np.repeat(np.arange(32), 40)
    label_indicator = encode_one_hot(class_indices).astype(int)
    is_flipped = np.random.default_rng(0).random((len(class_indices), 5)) < 0.05
    bits = ((class_indices[:, None] >> np.arange(5)) & 1) ^ is_flipped
    features = np.hstack([label_indicator, bits])
    if is_table:
        actual = select_columns("forward", features.T, class_indices)
    else:
        actual = select_terms("forward", features, label_indicator, 5)
    assert sorted(actual.pool_indices[:5]) == list(range(32, 37))


def test_forward_terms_beyond_step_limit_are_ranked_by_remaining_gain(monkeypatch):
    counts, label_indicator = generate_term_counts(class_count=2)
    expected = select_terms("forward", counts, label_indicator, 11)
    monkeypatch.setattr(forward, "MIN_STEP_LIMIT", 10)
    actual = select_terms("forward", counts, label_indicator, 30)
    assert actual.pool_indices[:11].tolist() == expected.pool_indices.tolist()
    assert sorted(actual.pool_indices) == list(range(30))
    assert actual.gains == pytest.approx([*expected.gains[:10], *np.zeros(20)])


def test_forward_terms_step_limit_grows_with_class_count(monkeypatch):
    monkeypatch.setattr(forward, "MIN_STEP_LIMIT", 10)
    counts = np.random.default_rng(0).poisson(0.5, (120, 50))
    actual = select_terms("forward", counts, np.repeat(np.eye(12, dtype=int), 10, axis=0), 50)
    assert np.count_nonzero(actual.gains) == (12 - 2) * forward.DAMPED_STEPS_PER_CLASS


def test_forward_terms_smaller_k_gives_prefix_at_any_batch_size():
    counts, label_indicator = generate_term_counts(term_count=400)
    expected = select_terms("forward", counts, label_indicator, 10**9)
    assert sorted(expected.pool_indices) == list(range(400))
    for k, batch_size in [(0, 300), (1, 300), (50, 7), (200, 100)]:
        actual = select_terms("forward", counts, label_indicator, k, batch_size)
        assert actual.pool_indices.tolist() == expected.pool_indices[:k].tolist()
        assert actual.gains.tolist() == expected.gains[:k].tolist()


def test_forward_terms_small_class_precedes_duplicate_terms():
    label_indicator = np.repeat(np.eye(3, dtype=int), [200, 200, 30], axis=0)
    counts = label_indicator[:, [0, 0, 0, 1, 1, 2]]
    assert set(select_terms("forward", counts, label_indicator, 3).pool_indices) == {0, 3, 5}


def test_forward_terms_beyond_max_targets_cover_every_class(monkeypatch):
    monkeypatch.setattr(ridge, "MAX_TARGETS", 16)
    label_indicator = np.repeat(np.eye(40, dtype=int), 10, axis=0)
    noise = np.random.default_rng(2).random((400, 40)) < 0.03
    actual = select_terms("forward", np.hstack([noise, label_indicator]), label_indicator, 40)
    assert sorted(actual.pool_indices) == list(range(40, 80))


def test_forward_terms_without_batches_raise_value_error():
    with pytest.raises(ValueError, match="no documents"):
        forward.select_by_regression([], np.array([1, 1]), 1)


def test_forward_columns_weak_column_precedes_identifiers_and_near_copy():
    rng = np.random.default_rng(4)
    strong, weak = rng.integers(0, 3, (2, 600))
    class_indices = (strong + 0.4 * weak + rng.normal(0, 0.7, 600) > 1.4).astype(int)
    near_copy = np.where(np.arange(600) < 20, 0, strong)
    columns = [np.arange(600), rng.integers(0, 60, 600), near_copy, strong, weak]
    actual = select_columns("forward", columns, class_indices)
    assert actual.pool_indices[0] in (2, 3)
    assert actual.pool_indices[1] == 4
    expected_gains, _ = fit_ridge(
        features=np.hstack([encode_one_hot(columns[index]) for index in actual.pool_indices[:2]]),
        label_indicator=encode_one_hot(class_indices),
        penalties=np.full(6, forward.COLUMN_RIDGE_PENALTY),
        row_weights=np.ones(600),
    )
    assert actual.gains[:2].sum() == pytest.approx(expected_gains.sum())


def test_forward_strategy_skips_redundant_term(featsel, write_file):
    texts = {"a": "hong kong", "b": "paris", "c": "the"}
    documents = [(label, f"the {texts[label]}") for label in "a" * 40 + "b" * 15 + "c" * 45]
    path = write_file("cities.tsv", format_tsv(documents))
    assert featsel("score", path, "-k", 2).names == ["hong", "kong"]
    actual = featsel("score", path, "-k", 2, "--strategy", "forward").names
    assert len({"hong", "kong"} & set(actual)) == 1
