"""Tells terms from columns: by a ranking's `source` and `type`, or else by a prefix of the name."""

from collections.abc import Container, Iterable, Sequence
from typing import TypeVar

import numpy as np

from featsel_cli.core.arrays import BoolArray, IntArray
from featsel_cli.core.schema import Schema

ItemT = TypeVar("ItemT")

TERM_TYPE = "term"
"""The `type` of a term in a mixed ranking."""
TERM_PREFIX = "term:"


def format_text_source(schema: Schema) -> str:
    """Return the `source` of the terms of `schema`: its text columns' names, joined by commas."""
    return ",".join(column.name for column in schema.text_columns)


def qualify_terms(terms: Iterable[str], column_names: Container[str]) -> list[str]:
    """Return `terms`, with TERM_PREFIX before each that is in `column_names` or starts with it."""
    return [
        TERM_PREFIX + term if term in column_names or term.startswith(TERM_PREFIX) else term
        for term in terms
    ]


def expand_term_mask(
    is_term: BoolArray | Sequence[bool], output_counts: IntArray | Sequence[int]
) -> BoolArray:
    """Return the mask of the matrix columns that are terms, given each table column's width."""
    mask = np.array(is_term, bool)
    repeats = np.ones(len(mask), np.int64)
    repeats[~mask] = output_counts
    return np.repeat(mask, repeats)


def interleave_items(
    is_term: Iterable[bool], term_items: Iterable[ItemT], column_items: Iterable[ItemT]
) -> list[ItemT]:
    """Return the next of `term_items` where `is_term`, and the next of `column_items` elsewhere."""
    terms = iter(term_items)
    columns = iter(column_items)
    return [next(terms if flag else columns) for flag in is_term]
