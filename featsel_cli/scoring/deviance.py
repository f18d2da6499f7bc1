"""The score by which forward selection prefilters terms."""

import numpy as np

from featsel_cli.core.arrays import CsrArray, FloatArray, IntArray


def compute_class_deviance(class_df: CsrArray, class_sizes: IntArray) -> FloatArray:
    """Return each term's deviance from document frequencies proportional to `class_sizes`.

    `class_df` has shape (n_terms, n_classes). Small classes are weighted up, as they are in the
    regression of forward selection.
    """
    entries = class_df.sorted_indices().tocoo()  # A sum's rounding depends on its order.
    is_nonzero = entries.data > 0
    terms = entries.row[is_nonzero]
    classes = entries.col[is_nonzero]
    observed = entries.data[is_nonzero]
    df = np.bincount(terms, observed, class_df.shape[0])
    class_priors = class_sizes / class_sizes.sum()
    class_weights = np.maximum(class_sizes, 1) ** -0.5
    # Each (term, class) adds observed * log(observed / expected) - observed + expected. Only the
    # last part is non-zero where the term is absent, so it is summed separately.
    expected = df[terms] * class_priors[classes]
    contributions = class_weights[classes] * observed * (np.log(observed / expected) - 1)
    expected_sums = df * (class_weights @ class_priors)
    deviance: FloatArray = np.bincount(terms, contributions, len(df)) + expected_sums
    return deviance
