"""The optimized array functions against straightforward implementations."""

import numpy as np
import pytest

from featsel_cli.core import arrays


@pytest.fixture(params=[0, 1, 7, 8, 63, 64, 65, 1000])
def mask_length(request):
    """Return lengths on each side of a byte and of a 64-bit word."""
    return request.param


@pytest.fixture(params=[0, 0.01, 0.1, 0.6, 1])
def mask(request, mask_length):
    """Return random masks of each density."""
    return np.random.default_rng(mask_length).random(mask_length) < request.param


def test_find_nonzero_indices_any_density_matches_loop(mask):
    expected = [index for index, is_set in enumerate(mask) if is_set]
    assert arrays.find_nonzero_indices(mask).tolist() == expected


def test_count_nonzero_before_every_index_matches_prefix_sums(mask):
    indices = np.arange(len(mask) + 1)
    expected = [mask[:index].sum() for index in indices]
    assert arrays.count_nonzero_before(mask, indices).tolist() == expected


@pytest.mark.parametrize("scale", [1, 1 << 40, 0.5], ids=["small", "too large to pack", "floats"])
@pytest.mark.parametrize("row_count", [1, 2, 5])
def test_unique_columns_indices_reconstruct_matrix(row_count, scale):
    matrix = np.random.default_rng(row_count).integers(0, 3, (row_count, 300)) * scale
    unique_indices, inverse_indices = arrays.unique_columns(matrix)
    assert len(unique_indices) == len({tuple(column) for column in matrix.T})
    assert np.array_equal(matrix[:, unique_indices[inverse_indices]], matrix)
