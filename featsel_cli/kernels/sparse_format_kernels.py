"""Kernels that format a sparse matrix as lines of text."""

from typing import NamedTuple

from featsel_cli.kernels.loader import Int64Vector, UInt8Vector, kernel
from featsel_cli.kernels.string_copy_kernels import append_bytes


class PackedStrings(NamedTuple):
    """String i is `data[offsets[i] : offsets[i + 1]]`."""

    data: UInt8Vector
    offsets: Int64Vector


def append_packed_string(output: UInt8Vector, end: int, strings: PackedStrings, index: int) -> int:
    """Append string `index` of `strings` to `output` at `end`, and return the new end."""
    return append_bytes(
        output, end, strings.data, strings.offsets[index], strings.offsets[index + 1]
    )


@kernel
def sum_string_lengths(strings: PackedStrings, indices: Int64Vector) -> int:
    """Return the total byte length of the `strings` at `indices`."""
    size = 0
    for index in indices:
        size += strings.offsets[index + 1] - strings.offsets[index]
    return size


@kernel
def write_sparse_rows(
    prefixes: PackedStrings,
    names: PackedStrings,
    values: PackedStrings,
    suffixes: PackedStrings,
    indptr: Int64Vector,
    column_indices: Int64Vector,
    value_indices: Int64Vector,
    output: UInt8Vector,
) -> None:
    """Write each CSR row to `output`: its prefix, each entry's name and value, and its suffix.

    Entry i has the strings `names[column_indices[i]]` and `values[value_indices[i]]`.
    """
    end = 0
    for row in range(len(indptr) - 1):
        end = append_packed_string(output, end, prefixes, row)
        for entry in range(indptr[row], indptr[row + 1]):
            end = append_packed_string(output, end, names, column_indices[entry])
            end = append_packed_string(output, end, values, value_indices[entry])
        end = append_packed_string(output, end, suffixes, row)
