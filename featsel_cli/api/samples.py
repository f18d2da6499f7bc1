"""Converts scikit-learn's `X` and `y` arguments to documents and labels."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import numpy as np
from scipy import sparse

from featsel_cli.api.data import peek_first, to_python_list
from featsel_cli.core.arrays import BoolArray, FloatArray
from featsel_cli.errors import DataError, UsageError, require_extra
from featsel_cli.options.parsing import describe_value, is_non_string_iterable

with require_extra("learn"):
    from sklearn.utils.multiclass import is_multilabel

TAB_SEPARATED_PATTERN = r"[^\t]+"
"""The --pattern that recovers the tokens from the result of `join_tokens`."""
_EXHAUSTED = object()


def parse_documents(X: object) -> tuple[Iterator[Any], bool]:
    """Return an iterator over the documents in `X`, and whether the first is a list of tokens.

    Raise UsageError unless `X` is a one-dimensional iterable other than a string.
    """
    is_one_dimensional = len(getattr(X, "shape", (0,))) == 1
    values = to_python_list(X) if is_one_dimensional else None
    if not is_non_string_iterable(values):
        raise UsageError(
            "`X` must be a sequence of texts, such as a list or one column of a DataFrame; "
            f"got {type(X).__name__}"
        )
    first_document, documents = peek_first(values)
    return documents, is_non_string_iterable(first_document)


def apply_tokenizer(
    documents: Iterable[object], tokenizer: Callable[[Any], object], keep_case: bool
) -> Iterator[object]:
    """Yield `tokenizer(document)`, lowercasing texts first unless `keep_case`, as in sklearn.

    Raise DataError for a document that is neither a str nor an iterable of tokens.
    """
    for document in documents:
        if isinstance(document, str):
            yield tokenizer(document if keep_case else document.lower())
        elif is_non_string_iterable(document):
            yield tokenizer(document)
        else:
            raise DataError(f"a text must be a str, got {describe_value(document)}")


def join_tokens(tokens: object) -> str:
    """Return one document's `tokens` joined by tabs. A tab within a token becomes a space.

    Raise DataError unless `tokens` is an iterable of str.
    """
    if is_non_string_iterable(tokens):
        token_list = list(tokens)
        # The unbound method raises TypeError for a token of any other type.
        with suppress(TypeError):
            return "\t".join([str.replace(token, "\t", " ") for token in token_list])
    raise DataError(
        f"a document's tokens must be a list of str, got {describe_value(tokens)}; "
        "tokenize all documents alike, or pass a `tokenizer` that returns such a list"
    )


def parse_targets(y: Any) -> list[Any]:
    """Return each row's label, or list of labels, in `y`. Raise DataError for an invalid shape.

    The labels of an indicator matrix are its column names, or else its column indices.
    """
    shape: tuple[int, ...] = getattr(y, "shape", (0,))
    if sparse.issparse(y) and is_multilabel(y):
        return _indicator_to_labels(y > 0, None)
    if len(shape) == 2 and shape[1] == 1:
        return list(np.ravel(y.toarray() if sparse.issparse(y) else y).tolist())
    values = np.asarray(y).tolist() if len(shape) == 2 else to_python_list(y)
    if is_non_string_iterable(values):
        rows = list(values)
        if rows and is_non_string_iterable(rows[0]) and is_multilabel(rows):
            indicator = np.asarray(rows)
            negative_value = indicator.min() if indicator.min() < indicator.max() else 0
            return _indicator_to_labels(indicator > negative_value, getattr(y, "columns", None))
        if len(shape) == 1:
            return rows
    raise DataError(
        "invalid `y`: a valid y holds a label or a list of labels per row, or is a matrix of shape "
        "(n_samples, n_classes) with only two values, such as 0 and 1"
    )


def parse_weights(sample_weight: object, row_count: int) -> FloatArray:
    """Return `sample_weight` as an array. Raise DataError unless it has `row_count` numbers."""
    with suppress(TypeError, ValueError):
        weights = np.array(sample_weight, float)
        if weights.shape == (row_count,):
            return weights
    raise DataError(
        f"`sample_weight` must hold one number for each of the {row_count:,} rows, got "
        f"{describe_value(sample_weight)}"
    )


def zip_labels(labels: list[Any], texts: Iterable[object]) -> Iterator[tuple[object, object]]:
    """Yield (label, text) pairs. Raise DataError if `labels` and `texts` differ in length."""
    for label, text in zip_longest(labels, texts, fillvalue=_EXHAUSTED):
        if label is _EXHAUSTED or text is _EXHAUSTED:
            comparison = "more" if label is _EXHAUSTED else "fewer"
            raise DataError(
                f"`X` and `y` must have the same length: `y` has {len(labels):,} labels, and `X` "
                f"has {comparison} texts"
            )
        yield label, text


def _indicator_to_labels(
    indicator: "BoolArray | sparse.sparray", class_names: Iterable[object] | None
) -> list[Any]:
    """Return each row's `class_names`, or column indices, where `indicator` is True."""
    matrix = sparse.csr_array(indicator)
    labels = matrix.indices
    if class_names is not None:
        labels = np.array([str(name) for name in class_names])[labels]
    return [row.tolist() for row in np.split(labels, matrix.indptr[1:-1])]
