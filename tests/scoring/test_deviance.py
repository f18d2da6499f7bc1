"""The class-weighted Poisson deviance, which ranks the candidates of forward selection."""

import numpy as np
import pytest
from scipy import sparse, special

from featsel_cli.scoring.deviance import compute_class_deviance
from helpers.greedy_selection import generate_term_counts


def test_class_deviance_matches_definition():
    counts, label_indicator = generate_term_counts(term_count=60)
    class_df = (counts > 0).T @ label_indicator
    class_sizes = label_indicator.sum(axis=0)
    null_df = np.outer(class_df.sum(axis=1), class_sizes / class_sizes.sum())
    # kl_div(x, y) is x log(x / y) - x + y.
    expected = (special.kl_div(class_df, null_df) / np.sqrt(class_sizes)).sum(axis=1)
    actual = compute_class_deviance(sparse.csr_array(class_df), class_sizes)
    assert actual == pytest.approx(expected)


def test_class_deviance_is_independent_of_entry_order():
    counts, label_indicator = generate_term_counts(term_count=60, class_count=9)
    class_df = sparse.csr_array((counts > 0).T @ label_indicator)
    class_sizes = label_indicator.sum(axis=0)
    reversed_df = sparse.csr_array(
        (class_df.data[::-1], class_df.indices[::-1], class_df.nnz - class_df.indptr[::-1]),
        class_df.shape,
    )
    expected = compute_class_deviance(class_df, class_sizes)
    actual = compute_class_deviance(reversed_df, class_sizes)[::-1]
    assert actual.tolist() == expected.tolist()
