"""Divides feature indices among the two parts of mixed input, and merges the parts' results."""

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core.arrays import AnyArray, BoolArray, IntArray


class FeatureSplit:
    """Some feature indices of a union, divided into those of each part."""

    def __init__(self, feature_indices: IntArray, term_count: int) -> None:
        """Divide `feature_indices` at `term_count`, and renumber the columns from 0."""
        self.is_term: BoolArray = feature_indices < term_count
        self.terms = feature_indices[self.is_term]
        self.columns = feature_indices[~self.is_term] - term_count

    def merge_values(
        self, term_values: AnyArray | float, column_values: AnyArray | float
    ) -> AnyArray:
        """Return both parts' values, each an array or a constant, in the original order."""
        values = np.empty(len(self.is_term), np.result_type(term_values, column_values))
        values[self.is_term] = term_values
        values[~self.is_term] = column_values
        return values

    def merge_strings(
        self, term_strings: arrow.StringArray | str, column_strings: arrow.StringArray | str
    ) -> arrow.StringArray:
        """Return both parts' strings, each an array or a constant, in the original order."""
        parts = [
            pa.repeat(arrow.create_string_scalar(part), size) if isinstance(part, str) else part
            for part, size in ((term_strings, len(self.terms)), (column_strings, len(self.columns)))
        ]
        positions = np.split(np.arange(len(self.is_term)), [len(self.terms)])
        return arrow.take(pa.concat_arrays(parts), self.merge_values(*positions))
