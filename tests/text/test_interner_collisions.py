"""The string interner under hash collisions, zero padding and oversized input."""

import numpy as np
import pytest

from featsel_cli.core import arrow
from featsel_cli.errors import DataError
from featsel_cli.text.string_interner import StringInterner, pad_buffer

pytestmark = pytest.mark.usefixtures("bounds_checks")


def test_interner_with_equal_hashes_assigns_distinct_ids():
    # If a string's last bytes equal the seed, its hash is 0 whatever precedes them.
    words = [f"{number % 50:{8 << number % 2}}the seed" for number in range(200)]
    interner = StringInterner()
    interner._table = interner._table._replace(head_seed=int.from_bytes(b"the seed", "little"))
    ids = interner.intern_strings(arrow.from_strings(words))
    assert not interner._table.slots[::2].any()
    assert len(set(ids)) == 50

    queries = arrow.from_strings([words[7], "unknown, but with the seed"])
    data, offsets = arrow.get_string_buffers(queries)
    token_spans = offsets.astype(np.int32).repeat(2)[1:-1]
    query_ids = interner.intern_spans(pad_buffer(data), token_spans, insert_missing=False)
    assert list(query_ids) == [ids[7], 0]
    assert interner.get_strings(ids).to_pylist() == words
    assert list(interner.intern_strings(arrow.from_strings(words[::-1]))) == list(ids[::-1])


def test_interner_with_trailing_nul_characters_assigns_distinct_ids():
    words = [prefix + "\0" * count for prefix in ("", "a", "\U0010ffff") for count in range(20)]
    interner = StringInterner()
    for _ in range(2):
        ids = interner.intern_strings(arrow.from_strings(words))
        assert interner.get_strings(ids).to_pylist() == words


def test_interner_rejects_buffer_beyond_int32_offsets():
    with pytest.raises(DataError, match="2 GiB"):
        StringInterner().intern_spans(np.empty(1 << 31, np.uint8), np.zeros(2, np.int32))
