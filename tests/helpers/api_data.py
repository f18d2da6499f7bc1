"""One corpus in the forms that the Python API accepts, and assertions on the API's results."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from helpers.documents import generate_documents

DOCUMENTS = generate_documents(4)
"""150 (label, text) pairs in 4 classes."""
LABELS = [label for label, _ in DOCUMENTS]
TEXTS = [text for _, text in DOCUMENTS]
LABEL_LISTS = [[label, "also"] if "w5" in text.split() else [label] for label, text in DOCUMENTS]
FRAME = pd.DataFrame(DOCUMENTS, columns=["label", "text"])

_vectorizer = CountVectorizer()
COUNT_MATRIX = _vectorizer.fit_transform(TEXTS)
TERMS = _vectorizer.get_feature_names_out()
"""The term of each column of COUNT_MATRIX."""


def parse_output_frame(result):
    """Return the TSV on the stdout of the successful run `result` as a DataFrame."""
    assert result.exit_status == 0, result.stderr
    return pd.read_table(io.StringIO(result.stdout), keep_default_na=False)


def assert_matrices_close(actual, expected):
    """Assert that two sparse matrices have the same shape, and equal values up to rounding."""
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual.toarray(), expected.toarray(), rtol=1e-5, atol=1e-8)


def assert_call_raises(call, error_type, fragments):
    """Assert that `call()` raises `error_type` with each of `fragments` in its message."""
    with pytest.raises(error_type) as caught:
        call()
    for fragment in fragments:
        assert fragment in str(caught.value)
