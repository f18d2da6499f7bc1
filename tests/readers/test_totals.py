"""A totals row is recognized wherever the block boundaries fall."""

import pytest

from featsel_cli.readers import blocks

ROW_COUNT = 40
LINES = [
    "label,size,weight\n",
    *(f"{'ab'[index % 2]},{index}.5,{index % 7}.25\n" for index in range(ROW_COUNT)),
]
TOTALS_LINE = ",800,125\n"


@pytest.fixture(autouse=True, params=[1, 50, blocks.BLOCK_BYTES])
def block_bytes(request, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", request.param)


@pytest.mark.parametrize(
    ("extra_lines", "expected_totals_count", "expected_unlabeled_count"),
    [
        ([TOTALS_LINE], 1, 0),
        ([",1,2\n", ",801,127\n"], 1, 1),
        ([",1,2\n", TOTALS_LINE], 0, 2),
        ([TOTALS_LINE, ",1,2\n"], 0, 2),
    ],
    ids=["last_row", "includes_deferred_row", "omits_deferred_row", "not_last_row"],
)
def test_totals_row_requires_sums_of_all_preceding_rows(
    diagnose, write_file, extra_lines, expected_totals_count, expected_unlabeled_count
):
    actual = diagnose(write_file("in.csv", "".join(LINES + extra_lines)))
    assert actual.row_count == ROW_COUNT
    assert actual.totals_row_count == expected_totals_count
    assert actual.unlabeled_row_count == expected_unlabeled_count


def test_totals_row_with_missing_sentinel_is_recognized(diagnose, write_file):
    lines = [*LINES, "Total,800,-999\n"]
    actual = diagnose(write_file("in.csv", "".join(lines)), "--missing=-999")
    assert (actual.row_count, actual.totals_row_count) == (ROW_COUNT, 1)
