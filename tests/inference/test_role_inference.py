"""Selection of the label and text columns."""

import json

import pytest

from featsel_cli import DataError, rank_features
from helpers.inference_data import expand_template, make_jsonl_corpus
from helpers.serialization import format_csv


def make_outcome_table(header):
    """Return a table in which `class` has 3 values, `z1` has 5, `x` is continuous, and others 2."""
    names = header.split(",")
    rows = []
    for index in range(60):
        value_by_name = {"class": index % 3, "x": index / 8, "z1": index % 5}
        rows.append([value_by_name.get(name, index % 2) for name in names])
    return format_csv([names, *rows])


@pytest.mark.parametrize(
    ("header", "template", "expected"),
    [
        (
            "id,user,said,label",
            "{index},u{fraction},this film {index} was really quite good,{label}",
            ["said"],
        ),
        ("price,body,class", "{fraction},{label}van,{label}", []),
    ],
    ids=["free text without conventional name", "category with conventional name"],
)
def test_text_columns_depend_on_cells(diagnose, write_file, header, template, expected):
    actual = diagnose(write_file("in", f"{header}\n{expand_template(template)}"))
    assert actual.format == "csv"
    assert actual.text_columns == expected
    assert actual.is_table == (not expected)


@pytest.mark.parametrize(
    "make_value",
    [
        lambda index: [index * position % 11 for position in range(9)],
        lambda index: [(index - position) / 7e5 for position in range(300)],
        lambda index: [[position, index + position] for position in range(9)],
        lambda index: " ".join(f"{(index - position) / 7:.3f}" for position in range(9)),
        lambda index: [{"start": start, "type": f"a city of w{index}"} for start in range(3)],
    ],
    ids=["integers", "embedding", "spans", "space-separated", "entities"],
)
def test_numeric_arrays_and_annotations_are_not_text(tmp_path, write_file, make_value):
    plain = make_jsonl_corpus(lambda index: {"label": index % 3})
    extended = make_jsonl_corpus(lambda index: {"label": index % 3, "extra": make_value(index)})
    expected = rank_features(tmp_path / write_file("plain.jsonl", plain))
    actual = rank_features(tmp_path / write_file("extended.jsonl", extended))
    assert actual["term"].tolist() == expected["term"].tolist()


def test_json_text_field_renamed_after_sample_is_rejected(featsel):
    records = (
        {"label": index % 2, "text" if index < 10_600 else "review": "so good"}
        for index in range(10_700)
    )
    content = "".join(f"{json.dumps(record)}\n" for record in records)
    featsel("score", stdin=content).assert_error("line 10601", "review", "--text")


def test_column_y_beside_z_is_not_label(featsel):
    featsel("score", stdin="x,y,z\n1,2,a\n2,3,a\n5,2,b\n6,3,b\n").assert_error("--label", "y, z")


def test_split_column_is_not_label(diagnose, write_file):
    content = make_jsonl_corpus(
        lambda index: {"intent": index % 3, "part": ("train", "test")[index % 2]}
    )
    assert diagnose(write_file("in.jsonl", content)).label_columns == ["intent"]


@pytest.mark.parametrize("header", ["class,x,y1,y2", "y1,x,class"])
def test_class_column_without_competing_outcome_is_label(diagnose, write_file, header):
    assert diagnose(write_file("in.csv", make_outcome_table(header))).label_columns == ["class"]


@pytest.mark.parametrize(("header", "outcome"), [("class,x,z1,y1", "y1"), ("y1,class,x,z1", "z1")])
def test_class_column_with_possible_outcome_last_is_rejected(diagnose, write_file, header, outcome):
    with pytest.raises(DataError, match=f"--label .*: class, {outcome}"):
        diagnose(write_file("in.csv", make_outcome_table(header)))


@pytest.mark.parametrize("name", ["label", "class", "category"])
def test_file_with_only_label_column_is_rejected(featsel, write_file, name):
    result = featsel("score", write_file("in.csv", f"{name}\na\nb\na\n"))
    result.assert_error("in.csv", "--delimiter")


def test_class_column_beside_named_outcome_is_rejected(diagnose_content):
    rows = expand_template("{label},{number},{label}", 60)
    with pytest.raises(DataError, match=r"--label .*: survived, class"):
        diagnose_content("survived,x,class\n" + rows)
    assert diagnose_content("sex,x,class\n" + rows).label_columns == ["class"]
