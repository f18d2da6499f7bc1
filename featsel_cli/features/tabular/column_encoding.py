"""How one column of a table maps to matrix columns, and how a model file stores that."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from featsel_cli.core.arrays import FloatArray
from featsel_cli.core.strings import make_unique_name
from featsel_cli.features.tabular.column_counts import ColumnSummary

POOL_NAME = "(other)"
"""The category that stands for the pooled values of a column."""
_RECORD_KEYS = {"categories", "has_missing", "centre", "scale", "bins", "is_pooled"}


class BinIndicators(NamedTuple):
    """One matrix column for each bin of a number, so that a linear model can fit any shape."""

    edges: FloatArray
    """As in `ColumnSummary.bin_edges`."""
    names: tuple[str, ...]
    value: float
    """The entry of a cell's bin. A smaller value regularizes the bins' weights more."""
    omits_zero_bin: bool = False
    """The bin that contains 0 has no entries, which keeps sparse data sparse."""


class NumericEncoding(NamedTuple):
    """One matrix column for the number. When scaled, x becomes (x - center) / scale."""

    center: float = 0
    scale: float = 1
    has_missing_indicator: bool = False
    """Some training cell was missing, so one more matrix column marks missing cells."""
    bins: BinIndicators | None = None
    """If any, these are the last matrix columns."""

    @property
    def is_all_missing(self) -> bool:
        """True if every training cell was missing. The indicator then acts as an intercept."""
        return self.has_missing_indicator and self.center == self.scale == 0

    @property
    def bin_names(self) -> tuple[str, ...]:
        """The range of each bin that has a matrix column."""
        return self.bins.names if self.bins else ()

    @property
    def output_count(self) -> int:
        """The number of matrix columns: the number, any missing indicator, and the bins."""
        return 1 + int(self.has_missing_indicator) + len(self.bin_names)

    def format_feature_names(self, column_name: str) -> list[str]:
        """Return the names of the matrix columns, such as `age`, `age missing` and `age: ≤ 30`."""
        names = [column_name]
        if self.has_missing_indicator:
            names.append(f"{column_name} missing")
        return names + [f"{column_name}: {name}" for name in self.bin_names]

    def list_feature_keys(self) -> list[str]:
        """Return the `feature` cell of each matrix column in a model file."""
        keys = ["number", "missing"] if self.has_missing_indicator else ["number"]
        return keys + [f"bin {number}: {name}" for number, name in enumerate(self.bin_names, 1)]

    def to_record(self) -> dict[str, object]:
        """Return the JSON object that a model file stores."""
        record: dict[str, object] = {
            "categories": None,
            "has_missing": self.has_missing_indicator,
            "centre": self.center,
            "scale": self.scale,
        }
        if self.bins:
            record["bins"] = {
                "edges": self.bins.edges.tolist(),
                "names": self.bins.names,
                "value": self.bins.value,
                "omits_zero_bin": self.bins.omits_zero_bin,
            }
        return record


class CategoricalEncoding(NamedTuple):
    """One indicator for each training category."""

    categories: tuple[str, ...]
    has_missing_indicator: bool = False
    """Some training cell was missing, so the last matrix column marks missing cells."""
    is_pooled: bool = False
    """One more matrix column, after the categories, marks every other value."""

    @property
    def is_all_missing(self) -> bool:
        """True if every training cell was missing. The indicator then acts as an intercept."""
        return self.has_missing_indicator and not self.categories and not self.is_pooled

    @property
    def value_names(self) -> tuple[str, ...]:
        """The categories, followed by a name for any pool that differs from all of them."""
        if not self.is_pooled:
            return self.categories
        return *self.categories, make_unique_name(POOL_NAME, self.categories)

    @property
    def output_count(self) -> int:
        """The number of matrix columns: the categories, any pool, and any missing indicator."""
        return len(self.categories) + int(self.is_pooled) + int(self.has_missing_indicator)

    def format_feature_names(self, column_name: str) -> list[str]:
        """Return the names of the matrix columns, such as `color=red` and `color missing`."""
        names = [f"{column_name}={name}" for name in self.value_names]
        if self.has_missing_indicator:
            names.append(f"{column_name} missing")
        return names

    def list_feature_keys(self) -> list[str]:
        """Return the `feature` cell of each matrix column in a model file."""
        keys = [f"category {category}" for category in self.categories]
        if self.is_pooled:
            keys.append("other")
        if self.has_missing_indicator:
            keys.append("missing")
        return keys

    def to_record(self) -> dict[str, object]:
        """Return the JSON object that a model file stores. It has the keys of a number too."""
        record = NumericEncoding(has_missing_indicator=self.has_missing_indicator).to_record()
        record["categories"] = self.categories
        if self.is_pooled:
            record["is_pooled"] = True
        return record


class BinnedEncoding(NamedTuple):
    """One indicator for each row of `summary.counts`: the bins or categories, then "missing"."""

    summary: ColumnSummary
    inverted_value: int | None
    """The value whose indicator marks the rows with any other, which keeps the matrix sparse."""

    @property
    def output_count(self) -> int:
        """The number of matrix columns: one for each bin or category, including "missing"."""
        return len(self.summary.counts)

    def format_feature_names(self, column_name: str) -> list[str]:
        """Return the names of the matrix columns, such as `age: 20 to 30`."""
        return [f"{column_name}: {value}" for value in self.summary.format_value_names()]


ColumnEncoding = NumericEncoding | CategoricalEncoding
"""The encodings that a model stores."""


def parse_encoding(record: Mapping[str, Any]) -> ColumnEncoding:
    """Return the encoding whose `to_record` is `record`. Raise ValueError for an unknown key."""
    unknown_keys = record.keys() - _RECORD_KEYS
    if unknown_keys:
        raise ValueError(f"unknown column key {min(unknown_keys)!r}")
    has_missing_indicator = bool(record["has_missing"])
    if record["categories"] is not None:
        categories = tuple(map(str, record["categories"]))
        return CategoricalEncoding(categories, has_missing_indicator, bool(record.get("is_pooled")))
    bins = None
    if bins_record := record.get("bins"):
        bins = BinIndicators(
            edges=np.array(bins_record["edges"], float),
            names=tuple(map(str, bins_record["names"])),
            value=float(bins_record["value"]),
            omits_zero_bin=bool(bins_record["omits_zero_bin"]),
        )
        if len(bins.names) != len(bins.edges) + 1:
            raise ValueError(f"expected {len(bins.edges) + 1} bin names, got {len(bins.names)}")
    return NumericEncoding(
        float(record["centre"]), float(record["scale"]), has_missing_indicator, bins
    )
