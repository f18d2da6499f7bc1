"""The output of `filter` for a table, in each format."""

import csv
import io
import json

import arff
import numpy as np
import pytest
from scipy import sparse

from helpers.filter_inputs import format_column_ranking

PEOPLE_CSV = 'id,age,town,fee,label\n007,30,Oslo,1.50,yes\n008,,"Rio, BR",2e1,no\n009,41,Oslo,0,\n'


def test_csv_cells_are_preserved(filter_file):
    ranking = format_column_ranking(fee="numeric", town="categorical")
    result = filter_file("in.csv", PEOPLE_CSV, "--keep", "id", ranking=ranking)
    expected = 'id,town,fee,label\n007,Oslo,1.50,yes\n008,"Rio, BR",2e1,no\n009,Oslo,0,\n'
    assert result.stdout == expected


def test_jsonl_numeric_features_are_numbers(filter_file):
    ranking = format_column_ranking(age="numeric", town="categorical")
    result = filter_file("in.csv", PEOPLE_CSV, "--keep", "id", "--to", "jsonl", ranking=ranking)
    actual = [json.loads(line) for line in result.stdout.splitlines()]
    assert actual[:2] == [
        {"id": "007", "age": 30, "town": "Oslo", "label": "yes"},
        {"id": "008", "age": None, "town": "Rio, BR", "label": "no"},
    ]


def test_filter_missing_training_label_is_not_inferred(filter_file):
    text = "age,fee,class\n30,1.5,yes\n41,0,no\n"
    ranking = format_column_ranking(fee="numeric", age="numeric")
    result = filter_file("in.csv", text, "--to", "svmlight", ranking=ranking)
    assert result.stdout == "0 1:1.5 2:30\n0 2:41\n"
    filter_file("in.csv", text, ranking="fee\n").assert_error("--label", "--no-label")
    actual = arff.loads(filter_file("in.csv", text, "--to", "arff", ranking=ranking).stdout)
    assert [name for name, _ in actual["attributes"]] == ["fee", "age", "class"]
    assert actual["data"] == [[1.5, 30, None], [0, 41, None]]


def test_csv_row_with_only_empty_cell_is_kept(filter_file):
    ranking = format_column_ranking(age="numeric")
    result = filter_file("in.csv", "id,age\n1,30\n2,\n", ranking=ranking)
    assert list(csv.reader(io.StringIO(result.stdout))) == [["age"], ["30"], [""]]


@pytest.mark.parametrize(
    ("format_name", "column_types", "expected_fragments"),
    [
        ("svmlight", {"age": "numeric"}, ("age", "line 3", "missing")),
        ("vw", {"age": "numeric"}, ("age", "missing")),
        ("npz", {"town": "categorical"}, ("town", "categories")),
        ("svmlight", {"id": "categorical"}, ("id", "categories")),
        ("csv", {"height": "numeric"}, ("height", "town")),
    ],
)
def test_filter_unencodable_column_fails_without_output(
    filter_file, tmp_path, format_name, column_types, expected_fragments
):
    ranking = format_column_ranking(**column_types)
    result = filter_file("in.csv", PEOPLE_CSV, "--to", format_name, "-o", "out", ranking=ranking)
    result.assert_error(*expected_fragments)
    assert not (tmp_path / "out").exists()


def test_npz_unlisted_category_after_sample_is_rejected(filter_file):
    text = "size,color,label\n" + "1,,0\n2,,1\n" * 400 + "3,red,1\n"
    options = "--label", "label", "-o", "out.npz"
    result = filter_file("in.csv", text, *options, ranking="size\ncolor\n")
    result.assert_error("color", "categories")


def test_npz_and_arff_missing_values_are_kept(filter_file, tmp_path):
    filter_file("in.csv", PEOPLE_CSV, "-o", "out.npz", ranking=format_column_ranking(age="numeric"))
    np.testing.assert_equal(sparse.load_npz(tmp_path / "out.npz").data, [30, np.nan, 41])
    ranking = format_column_ranking(town="categorical", age="numeric")
    actual = arff.loads(filter_file("in.csv", PEOPLE_CSV, "--to", "arff", ranking=ranking).stdout)
    assert actual["data"] == [["Oslo", 30, "yes"], ["Rio, BR", None, "no"], ["Oslo", 41, None]]


def test_filter_svmlight_input_uses_ranking_order(filter_file):
    text = "1 0:4 2:0.5 9:3\n-1 2:7\n"
    ranking = "9\n0\n2\n"
    assert filter_file("in.svm", text, ranking=ranking).stdout == "1 1:3 2:4 3:0.5\n-1 3:7\n"
    result = filter_file("in.svm", text, "--to", "csv", ranking=ranking)
    assert result.stdout == "label,9,0,2\n1,3,4,0.5\n-1,0,0,7\n"


def test_arff_from_sparse_input_has_sparse_rows(filter_file):
    text = "1 2:0.5 9:nan\n-1 4:7\n"
    result = filter_file("in.svm", text, "--to", "arff", "--classes", "1,-1", ranking="9\n2\n")
    assert result.stdout.endswith("@data\n{0 ?,1 0.5,2 '1'}\n{2 '-1'}\n")


def test_filter_without_ranking_selects_columns(featsel, sample_directory):
    options = "--label", "repaid", "-m", "f", "-k", "1"
    result = featsel("filter", sample_directory / "loans.csv", *options)
    assert result.stdout.splitlines()[:2] == ["amount,repaid", "5000,yes"]


def test_nominal_column_forced_numeric_is_one_matrix_feature(featsel, write_file):
    header = "@relation r\n@attribute x {2,5,9}\n@attribute label {a,b}\n@data\n"
    path = write_file("in.arff", header + "2,a\n5,b\n9,b\n" * 10)
    result = featsel("filter", path, "--numeric", "x", "--top", 1, "--to", "svmlight")
    assert result.stdout.splitlines()[:3] == ["1 1:2", "2 1:5", "2 1:9"]
