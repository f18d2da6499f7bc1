"""Equal values give equal features, whichever type or text format a file has for them."""

from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from featsel_cli import DataError, Model, filter_features, rank_features, train_model
from helpers.paths import FIXTURES_DIRECTORY
from helpers.scores import approx_printed, compute_api_scores
from helpers.value_data import LABELS, compute_predictions, make_durations, write_csv, write_parquet
from reference.columns import compute_column_score

EQUAL_COLUMNS = {
    "declared integers": (pa.array([1, 2]).dictionary_encode(), ["1.0", "2.0"]),
    "declared floats": (pa.array([0.5, 2.0]).dictionary_encode(), ["0.5", "2.0"]),
    "declared booleans": (pa.array([True, False]).dictionary_encode(), ["True", "False"]),
    "booleans and words": (pa.array([True, None]), ["TRUE", ""]),
    "booleans and digits": (pa.array([True, False]), ["1.0", "0.0"]),
    "float32": (pa.array([0.1, 0.7], pa.float32()), ["0.1", "0.7"]),
    "decimals": (pa.array([Decimal("1.100"), Decimal("2.000")]), ["1.1", "2"]),
    "long integers": (pa.array([2**62, 2**62 + 1]), [str(2**62), str(2**62 + 1)]),
    "timestamps": (
        pa.array([3600, 7200], pa.timestamp("s", "Asia/Tokyo")).cast(pa.timestamp("ns", "+09:00")),
        ["1970-01-01T01:00:00Z", "1970-01-01 03:00:00+01:00"],
    ),
    "dates": (pa.array([0, 40], pa.date32()), ["1970-01-01 00:00:00", "1970-02-10 00:00:00"]),
    "null and NA": (pa.array(["own", None]), ["own", "NA"]),
    "null and NULL": (pa.array(["own", None]), ["own", "NULL"]),
}


@pytest.mark.parametrize("name", EQUAL_COLUMNS)
def test_typed_and_text_cells_give_equal_features(tmp_path, name):
    typed_values, text_values = EQUAL_COLUMNS[name]

    def write_shards(stem, codes, labels):
        typed_cells = typed_values.take(codes)
        text_cells = [text_values[code] for code in codes]
        return (
            write_parquet(tmp_path / f"{stem}.parquet", x=typed_cells, label=labels),
            write_csv(tmp_path / f"{stem}.csv", x=text_cells, label=labels),
        )

    first_codes = [index % 2 if index % 5 else 0 for index in range(200)]
    typed_path, text_path = write_shards("first", first_codes, LABELS)
    # The second shard holds only one of the values, and with other labels.
    second_codes = [0] * 40
    second_labels = ["yes"] * 40
    second_typed_path, second_text_path = write_shards("second", second_codes, second_labels)
    categories = [str(code) for code in first_codes + second_codes]
    expected = {"x": approx_printed(compute_column_score(categories, LABELS + second_labels, "ig"))}
    assert compute_api_scores([typed_path, second_text_path]) == expected
    assert compute_api_scores([text_path, second_typed_path]) == expected
    for training_path in (typed_path, text_path):
        model = train_model(training_path, top=1)
        assert compute_predictions(model, text_path) == compute_predictions(model, typed_path)


@pytest.mark.parametrize(
    ("training_cells", "new_cells"),
    [
        (["2024-01-31", "2024-02-29"], ["2024-01-31 00:00:00", "2024-02-29T00:00:00.000"]),
        (["1.50", "2.25"], ["1.5", "2.250"]),
        (["12345678901", "7"], ["1.2345678901e+10", "7.0"]),
        (["30 days", "60 days"], ["30 days 00:00:00", "P60D"]),
        (["EU", "NA"], ["EU", ""]),
        (["brick", "None"], ["brick", ""]),
        (["own", ""], ["own", "NaN"]),
    ],
)
def test_predict_reformatted_category_matches_training_category(
    tmp_path, training_cells, new_cells
):
    training_path = write_csv(tmp_path / "a.csv", x=training_cells * 100, label=LABELS)
    model = train_model(training_path, top=1, categorical="x")
    original_path = write_csv(tmp_path / "b.csv", x=training_cells, other=[1, 2])
    reformatted_path = write_csv(tmp_path / "c.csv", x=new_cells, other=[1, 2])
    assert compute_predictions(model, reformatted_path) == compute_predictions(model, original_path)


@pytest.mark.parametrize(
    ("other_value", "options", "expected_missing_count"),
    [("own", {}, 100), ("TRUE", {}, 100), ("EU", {}, 0), ("own", {"spellings": "exact"}, 0)],
)
def test_na_category_is_missing_unless_among_codes_or_exact(
    tmp_path, other_value, options, expected_missing_count
):
    path = write_csv(tmp_path / "a.csv", x=[other_value, "NA"] * 100, label=LABELS)
    ranking = rank_features(path, **options)
    assert ranking["missing"].tolist() == [expected_missing_count]


@pytest.mark.parametrize("arrow_type", [pa.null(), pa.float64(), pa.timestamp("s"), pa.string()])
@pytest.mark.parametrize("new_value", ["late", "7", "2024-01-31", "1,5"])
def test_column_empty_in_training_accepts_any_value_without_effect(tmp_path, arrow_type, new_value):
    other_columns = {
        "x": [index % 2 + index % 7 / 5 for index in range(200)],
        "label": ["no"] * 30 + LABELS[30:],
    }
    empty_column = pa.nulls(200, arrow_type)
    training_path = write_parquet(tmp_path / "a.parquet", remark=empty_column, **other_columns)
    new_path = write_csv(tmp_path / "b.csv", remark=[new_value] * 200, **other_columns)
    model_path = tmp_path / "model.tsv"
    train_model(training_path, top=2).save(model_path)
    model = Model.load(model_path)
    assert compute_predictions(model, new_path) == compute_predictions(model, training_path)
    filter_features(new_path, model_path, output=tmp_path / "out.svm")
    assert len((tmp_path / "out.svm").read_text().splitlines()) == 200


def test_score_column_empty_in_first_shard_takes_later_categories(tmp_path):
    categories = ["own", "rent"] * 100
    paths = [
        write_parquet(tmp_path / "a.parquet", x=pa.nulls(200, pa.float64()), label=LABELS),
        write_parquet(tmp_path / "b.parquet", x=categories, label=LABELS),
    ]
    expected = compute_column_score(["missing"] * 200 + categories, LABELS * 2, "ig")
    assert compute_api_scores(paths) == {"x": approx_printed(expected)}


@pytest.mark.parametrize(
    ("zero_cell", "positive_format", "negative_format"),
    [
        (" $-   ", " ${:,.2f} ", " $({:,.2f})"),
        (" $ -   ", " $ {:,.2f} ", " $ ({:,.2f})"),
        (" -   ", " {:,.2f} ", " ({:,.2f})"),
        (" £-   ", " £{:,.2f} ", "-£{:,.2f} "),
        (" -   € ", " {:.2f} € ", "-{:.2f} € "),
        (" R$ -   ", " R$ {:.2f} ", "-R$ {:.2f} "),
        (" ₫- ", " ₫{:,} ", " ₫-{:,} "),
    ],
)
def test_accounting_formats_give_plain_amounts(
    tmp_path, zero_cell, positive_format, negative_format
):
    def format_amount(amount):
        if amount == 0:
            return zero_cell
        return (positive_format if amount > 0 else negative_format).format(abs(amount))

    amounts = [
        index * 97 % 3000 - 500 + index % 2 * 400 if index % 3 else 0 for index in range(200)
    ]
    cells = [format_amount(amount) for amount in amounts]
    path = write_csv(tmp_path / "a.csv", balance=cells, age=["-", *range(199)], label=LABELS)
    expected = compute_column_score(amounts, LABELS, "f")
    assert compute_api_scores(path, method="f")["balance"] == approx_printed(expected)
    model_path = tmp_path / "model.tsv"
    for options in ({}, {"numeric": "balance"}):
        train_model(path, top=2, **options).save(model_path)
        assert filter_features(path, model_path)["balance"].tolist() == amounts


def make_version_1_training_frame():
    """Return the training data of `fixtures/values-v1.model.tsv`, a version 1 model file."""
    indices = range(len(LABELS))
    term_days = [60 if index % 4 == 3 else 30 for index in indices]
    homes = ["rent" if index % 3 == 1 else "own" for index in indices]
    return pd.DataFrame(
        {
            "wait": make_durations().sample(frac=1, random_state=0, ignore_index=True),
            "term": pd.to_timedelta(term_days, "D").as_unit("ns"),
            "balance": [
                " $-   " if index % 6 == 1 else f" ${100 + index}.00 " for index in indices
            ],
            "home": ["NA" if index % 10 == 2 else homes[index] for index in indices],
            "remark": None,
            "label": LABELS,
        }
    )


def test_version_1_model_reproduces_saved_predictions():
    model = Model.load(FIXTURES_DIRECTORY / "values-v1.model.tsv")
    frame = make_version_1_training_frame()
    saved = pd.read_csv(FIXTURES_DIRECTORY / "values-v1.predicted.tsv", sep="\t")
    expected = list(zip(saved["predicted"], saved["margin"], strict=True))
    assert compute_predictions(model, frame)[: len(expected)] == expected
    assert compute_predictions(model, frame[:3].assign(remark="late")) == expected[:3]


def test_version_1_model_with_other_duration_unit_requires_numeric_option():
    model = Model.load(FIXTURES_DIRECTORY / "values-v1.model.tsv")
    frame = make_version_1_training_frame()
    with pytest.raises(DataError, match='numeric="wait"'):
        model.predict(frame.assign(wait=frame["wait"].dt.as_unit("ns")))
    assert len(model.predict(frame.assign(wait=frame["wait"] * 100), numeric="wait")) == 200
