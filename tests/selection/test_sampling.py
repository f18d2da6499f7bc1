"""The bounded, class-balanced sample of the second pass."""

import random

import numpy as np
import pytest

from featsel_cli.selection.sampling import draw_balanced_sample
from helpers.greedy_selection import iter_batches

CLASS_SIZES = np.array([15_000, 5_000, 40])


def draw_row_numbers(batch_size):
    """Return a sample of at most 3,000 entries, from rows whose one feature is their number."""
    label_indicator = np.repeat(np.eye(3, dtype=int), CLASS_SIZES, axis=0)
    row_numbers = np.arange(1, len(label_indicator) + 1)[:, None]
    batches = iter_batches(row_numbers, label_indicator, batch_size)
    return draw_balanced_sample(batches, CLASS_SIZES, max_nnz=3000)


def test_sample_is_bounded_and_balanced():
    actual = draw_row_numbers(batch_size=170)
    assert len(actual.weights) == 1000
    assert actual.label_indicator.sum(axis=0) == pytest.approx([480, 480, 40], rel=0.1)
    assert actual.weights @ actual.label_indicator == pytest.approx(CLASS_SIZES, rel=0.1)


@pytest.mark.parametrize("batch_size", [999, 10**6])
def test_sample_is_independent_of_batch_size(batch_size):
    expected = draw_row_numbers(batch_size=170)
    actual = draw_row_numbers(batch_size)
    assert actual.features.data.tolist() == expected.features.data.tolist()
    assert actual.weights.tolist() == expected.weights.tolist()


@pytest.mark.parametrize("strategy", ["forward", "mrmr"])
def test_sample_limit_ignores_zeros_of_sparse_table(featsel, write_file, strategy):
    rng = random.Random(0)
    narrow_rows = []
    wide_rows = []
    for row_index in range(6000):
        label = row_index % 3
        probabilities = [0.2 if index == label else 0.02 for index in range(3)]
        entries = [f"{index + 1}:1" for index in range(3) if rng.random() < probabilities[index]]
        row = " ".join([str(label), *entries])
        narrow_rows.append(row)
        wide_rows.append(f"{row} {4 + row_index // 3}:1")
    options = ["--strategy", strategy, "--top", "2"]
    expected = featsel("score", write_file("narrow.svm", "\n".join(narrow_rows)), *options).scores
    actual = featsel("score", write_file("wide.svm", "\n".join(wide_rows)), *options).scores
    assert actual == pytest.approx(expected, rel=1e-9)
