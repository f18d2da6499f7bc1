"""The scores and p-values of a table's columns."""

import math
import random

import pytest

from helpers.scores import approx_printed
from helpers.table_data import (
    CATEGORICAL_COLUMNS,
    LABELS,
    NUMERIC_COLUMNS,
    compute_expected_scores,
    format_table,
)
from reference.columns import compute_column_score
from reference.formulas import METHOD_NAMES


def insert_missing_values(values):
    return [None if index % 5 == 3 else value for index, value in enumerate(values)]


def test_f_on_loans_sample_gives_documented_ranking(featsel, diagnose, sample_directory):
    arguments = (sample_directory / "loans.csv", "--label", "repaid", "--method", "f")
    diagnostics = diagnose(*arguments)
    assert (diagnostics.is_table, diagnostics.label_columns) == (True, ["repaid"])
    result = featsel("score", *arguments)
    result.assert_read(5, 2, "rows")
    first_row, *other_rows = result.rows
    assert list(first_row) == ["column", "score", "p_value", "type", "missing", "training"]
    assert (first_row["column"], first_row["type"]) == ("amount", "numeric")
    assert first_row["missing"] == "0"
    assert float(first_row["score"]) == approx_printed(50.74816155)
    assert float(first_row["p_value"]) == pytest.approx(0.00569324, rel=1e-6)
    assert '"repaid"' in first_row["training"]
    assert {row["training"] for row in other_rows} == {""}


@pytest.mark.parametrize("method", [name for name in METHOD_NAMES if name not in ("f", "tf")])
def test_count_method_scores_match_reference(featsel, method):
    columns = CATEGORICAL_COLUMNS | NUMERIC_COLUMNS
    if method not in ("mi-signed", "log-odds", "keyness"):
        columns |= {name: insert_missing_values(columns[name]) for name in ("owner", "income")}
    result = featsel("score", "-m", method, stdin=format_table(columns))
    assert result.scores == compute_expected_scores(columns, method)
    expected_missing_counts = {name: values.count(None) for name, values in columns.items()}
    assert result.parse_numbers("missing") == expected_missing_counts
    for name, row in result.rows_by_name.items():
        assert row["type"] == ("numeric" if name in NUMERIC_COLUMNS else "categorical")


def test_f_omits_and_reports_categorical_columns(featsel):
    numeric_columns = NUMERIC_COLUMNS | {"income": insert_missing_values(NUMERIC_COLUMNS["income"])}
    result = featsel("score", "-m", "f", stdin=format_table(CATEGORICAL_COLUMNS | numeric_columns))
    assert result.scores == compute_expected_scores(numeric_columns, "f")
    result.assert_stderr_contains(*CATEGORICAL_COLUMNS)


def test_f_without_numeric_columns_fails(featsel):
    featsel("score", "-m", "f", stdin=format_table(CATEGORICAL_COLUMNS)).assert_error("numeric")


def test_f_is_numerically_stable_and_independent_of_jobs(featsel, write_file):
    rows = range(150_000)
    labels = ["abc"[row % 3] for row in rows]
    columns = {
        "constant": [0.1] * len(rows),
        "offset": [10**12 + row % 3 + row % 7 for row in rows],
        "separator": [(0.1, 0.7, 1234.3)[row % 3] for row in rows],
    }
    path = write_file("big.csv", format_table(columns, labels))
    serial = featsel("score", path, "-m", "f", "-j", 1)
    parallel = featsel("score", path, "-m", "f", "-j", 3)
    assert serial.stdout == parallel.stdout
    assert serial.names == ["separator", "offset", "constant"]
    offset_score = pytest.approx(compute_column_score(columns["offset"], labels, "f"), rel=1e-4)
    assert serial.scores == {"separator": math.inf, "offset": offset_score, "constant": 0}
    assert serial.parse_numbers("p_value")["constant"] == 1


def test_f_of_column_without_labeled_values_has_p_value_one(featsel):
    result = featsel("score", "-m", "f", "-q", stdin="label,x,y\n,1,2\na,,1\nb,,5\na,,2\nb,,7\n")
    assert (result.parse_numbers("p_value")["x"], result.stderr) == (1, "")


def test_score_is_independent_of_category_names(featsel):
    codes = {"red": 7, "green": 0, "blue": -1, "pink": 3}
    colors = CATEGORICAL_COLUMNS["color"]
    text = format_table({"color": colors, "code": [codes[color] for color in colors]})
    code_row, color_row = featsel("score", "-m", "chi2", "--categorical", "code", stdin=text).rows
    assert (code_row["column"], code_row["type"]) == ("code", "categorical")
    assert (code_row["score"], code_row["p_value"]) == (color_row["score"], color_row["p_value"])


def test_mdl_column_p_value_comes_from_deciles(featsel):
    # For ranks, equal-width and equal-frequency bins coincide.
    order = sorted(range(300), key=NUMERIC_COLUMNS["income"].__getitem__)
    ranks = [order.index(row) for row in range(300)]
    text = format_table({"rank": ranks, "owner": CATEGORICAL_COLUMNS["owner"]})
    mdl, deciles, quartiles = (
        featsel("score", "--numeric", "rank", "--bins", bins, stdin=text) for bins in ("mdl", 10, 4)
    )
    assert mdl.parse_numbers("p_value") == deciles.parse_numbers("p_value")
    assert mdl.scores["rank"] != deciles.scores["rank"]
    expected = compute_column_score([rank // 75 for rank in ranks], LABELS, "ig")
    assert quartiles.scores["rank"] == approx_printed(expected)
    assert quartiles.parse_numbers("p_value")["rank"] < 1e-6


@pytest.mark.parametrize("option", ["--max-p", "--fdr"])
def test_p_value_filter_with_default_bins_drops_noise(featsel, option):
    result = featsel("score", option, "0.01", stdin=format_table(NUMERIC_COLUMNS))
    assert result.names == ["income", "visits"]


def test_top_percentage_limits_columns(featsel):
    text = format_table(NUMERIC_COLUMNS)
    result = featsel("score", "-m", "f", "--top", "50%", "--to", "terms", stdin=text)
    assert result.stdout == "income\nvisits\n"


def test_gain_ratio_of_empty_or_constant_column_is_zero(featsel):
    columns = NUMERIC_COLUMNS | {"blank": [None] * 300, "same": ["x"] * 300}
    scores = featsel("score", "-m", "gain-ratio", stdin=format_table(columns)).scores
    assert (scores.get("blank", 0), scores["same"]) == (0, 0)


@pytest.mark.parametrize("bins", ["mdl", "3"])
def test_sparse_column_score_is_independent_of_other_columns(featsel, bins):
    rng = random.Random(1)
    labels = [rng.randrange(3) for _ in range(400)]
    columns = [
        [rng.choice([-1, 1, 2, label + 3]) * (rng.random() < density) for label in labels]
        for density in rng.choices([0.005, 0.1, 0.9], k=300)
    ]

    def score_columns(indices):
        lines = []
        for row, label in enumerate(labels):
            entries = [f"{index}:{columns[index][row]}" for index in indices if columns[index][row]]
            lines.append(" ".join([str(label), *entries]))
        return featsel("score", "--from", "svmlight", "--bins", bins, stdin="\n".join(lines)).scores

    all_scores = score_columns(range(300))
    assert len(set(all_scores.values())) > 50
    for name in list(all_scores)[::60]:
        assert score_columns([int(name)])[name] == all_scores[name]


def test_tf_of_huge_values_does_not_overflow(featsel):
    text = "huge,tiny,label\n" + "1e308,1e-300,u\n-1e308,0,v\n" * 2
    result = featsel("score", "-m", "tf", "-q", "--label", "label", stdin=text)
    assert (result.scores, result.stderr) == ({"tiny": 2e-300, "huge": 0}, "")
