"""Durations give equal features in every unit and text format."""

import pytest

from featsel_cli import DataError, filter_features, rank_features, train_model
from helpers.scores import approx_printed, compute_api_scores
from helpers.value_data import (
    DURATION_FORMATTERS,
    LABELS,
    compute_predictions,
    make_durations,
    write_csv,
    write_parquet,
)
from reference.columns import compute_column_score

DURATIONS = make_durations()


@pytest.fixture
def typed_path(tmp_path):
    """Return the path of a Parquet file that has DURATIONS, in microseconds, as `wait`."""
    return write_parquet(tmp_path / "typed.parquet", wait=DURATIONS, label=LABELS)


def assert_equal_features(first_path, second_path):
    """Assert that both files have DURATIONS, as shards and as each other's training data."""
    seconds = DURATIONS.dt.total_seconds().tolist()
    expected = {"wait": approx_printed(compute_column_score(seconds * 2, LABELS * 2, "f"))}
    for path, other_path in [(first_path, second_path), (second_path, first_path)]:
        assert compute_api_scores([path, other_path], method="f") == expected
        model = train_model(path, top=1)
        assert compute_predictions(model, other_path) == compute_predictions(model, path)


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_durations_in_any_unit_give_equal_features(tmp_path, typed_path, unit):
    path = write_parquet(tmp_path / "other.parquet", wait=DURATIONS.dt.as_unit(unit), label=LABELS)
    assert_equal_features(typed_path, path)


@pytest.mark.parametrize("format_name", DURATION_FORMATTERS)
def test_durations_in_any_text_format_give_equal_features(tmp_path, typed_path, format_name):
    cells = map(DURATION_FORMATTERS[format_name], DURATIONS)
    assert_equal_features(typed_path, write_csv(tmp_path / "other.csv", wait=cells, label=LABELS))


def test_durations_mixed_with_plain_numbers_are_rejected(tmp_path, typed_path):
    plain_path = write_csv(tmp_path / "plain.csv", wait=DURATIONS.dt.total_seconds(), label=LABELS)
    for first_path, second_path in [(typed_path, plain_path), (plain_path, typed_path)]:
        with pytest.raises(DataError, match=rf"{second_path.name}.*wait"):
            rank_features([first_path, second_path])
        model = train_model(first_path, top=1)
        with pytest.raises(DataError, match=rf"{second_path.name}.*wait"):
            model.predict(second_path)


def test_durations_with_invalid_cell_require_numeric_option(tmp_path):
    path = write_csv(tmp_path / "a.csv", wait=["soon", *map(str, DURATIONS[1:])], label=LABELS)
    with pytest.raises(DataError, match=r"""line 2: .*'soon'.*duration.*numeric="wait\""""):
        rank_features(path)
    assert rank_features(path, numeric="wait")["missing"].tolist() == [1]


@pytest.mark.parametrize("output_name", ["out.csv", "out.jsonl", "out.parquet"])
def test_filter_durations_keep_their_unit(tmp_path, typed_path, output_name):
    output_path = tmp_path / output_name
    filter_features(typed_path, top=1, output=output_path)
    model = train_model(typed_path, top=1)
    assert compute_predictions(model, output_path) == compute_predictions(model, typed_path)
