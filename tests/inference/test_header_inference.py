"""Detection of headers, titles and totals rows."""

import pytest

from helpers.inference_data import expand_template, make_sentence
from helpers.serialization import format_csv


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("species,400,410", "{label},{fraction},1{fraction}"),
        ("2019,2020,group", "{fraction},{index},{label}"),
        ("0,1,2", "{fraction},1{fraction},{label}"),
        ("request,intent", "cheap{index} shoes,{label}"),
        ("name,gender", "ann{index},{label}"),
        ("genre,plot", "{label},a ghost{index} haunts"),
        (
            "What did you think of it?,Would you recommend it?",
            "it was good number{index} for me,{label}",
        ),
    ],
)
def test_header_without_conventional_name_is_detected(diagnose, write_file, header, template):
    actual = diagnose(write_file("in", f"{header}\n{expand_template(template, 60)}"))
    assert actual.has_header
    assert actual.class_counts == {"a": 30, "b": 30}


@pytest.mark.parametrize(
    ("first_row", "template"),
    [
        ("c,one more ghost haunts the house", "{label},a ghost{index} haunts"),
        ("c,3.5,12.5", "{label},{fraction},1{fraction}"),
    ],
)
def test_first_row_with_singleton_class_is_data(diagnose, write_file, first_row, template):
    actual = diagnose(write_file("in", f"{first_row}\n{expand_template(template)}"))
    assert not actual.has_header
    assert actual.class_counts == {"a": 20, "b": 20, "c": 1}


def test_header_with_name_equal_to_value_is_detected(diagnose, write_file):
    rows = [
        (make_sentence(index), "ab"[index % 2], "xy"[index % 5 == 0], ("ham", "spam")[index % 2])
        for index in range(60)
    ]
    wide = write_file("wide.csv", format_csv([("remarks", "source", "tone", "spam"), *rows]))
    assert diagnose(wide, "--label", 2).class_counts == {"a": 30, "b": 30}
    pairs = [(text, label) for text, _, _, label in rows]
    narrow = write_file("narrow.csv", format_csv([("text", "spam"), *pairs]))
    assert diagnose(narrow).class_counts == {"ham": 30, "spam": 30}


def test_header_of_small_file_matches_shard_or_ranking(featsel, write_file):
    rows = expand_template("{label},a ghost {index} haunts the house")
    large = write_file("large.csv", f"genre,plot\n{rows}")
    small = write_file("small.csv", "genre,plot\na,a ghost\nb,a man\n")
    featsel("score", large, small).assert_read(42, 2)
    filtered = featsel("filter", small, "--vocab", "-", stdin=featsel("score", large).stdout)
    assert filtered.stdout == "genre,plot\na,a ghost\nb,a\n"


@pytest.mark.parametrize(
    "content",
    [
        "Survey results\nlabel,text\n" + expand_template("{label},good{label} movie", 4),
        '"text" "label"\n' + expand_template('"{index}" "good{label} movie" "{label}"', 4),
    ],
    ids=["title row", "R write.table"],
)
def test_header_of_small_file_with_title_or_row_names_is_detected(featsel, content):
    assert featsel("score", stdin=content).scores == {"gooda": 1, "goodb": 1, "movie": 0}


@pytest.mark.parametrize(
    "content",
    [
        "pos\ttext\nneg\tbad\npos\tgood\nneg\tbad\n",
        "pos\t篮球\npos\t篮球\nneg\t天气\nneg\t篮球\n",
        "pos\t篮球\npos\t篮球\nneg\t\nneg\t篮球\n",
    ],
    ids=["conventional name as text", "Chinese", "empty document"],
)
def test_one_word_documents_have_no_header(diagnose, write_file, content):
    actual = diagnose(write_file("in", content))
    assert not actual.has_header
    assert (actual.label_columns, actual.text_columns) == (["1"], ["2"])
    assert actual.class_counts == {"pos": 2, "neg": 2}


def test_ranking_with_header_on_last_line_is_read(featsel, sample_directory):
    corpus = sample_directory / "news.tsv"
    lines = featsel("score", corpus, "-k", "5").stdout.splitlines(keepends=True)
    result = featsel("filter", corpus, "--vocab", "-", stdin="".join(reversed(lines)))
    assert result.exit_status == 0
    result.assert_stderr_contains("5 terms")


def test_totals_row_with_caption_in_last_column_is_skipped(featsel):
    content = "a,label\n1,x\n2,x\n5,y\n6,y\n14,Total\n"
    assert featsel("score", "-m", "f", stdin=content).scores == {"a": 32}


def test_evenly_spaced_years_are_header(diagnose_content):
    rows = expand_template("{index}00.5,{number},{number},{label}", 60)
    actual = diagnose_content("2019,2020,2021,region\n" + rows)
    assert actual.feature_columns == ["2019", "2020", "2021"]
