"""Files with the quirks of editors, Windows and spreadsheets give the clean file's result."""

import csv
import io
import json
import random

import openpyxl
import pytest

from helpers.documents import generate_documents
from helpers.scores import approx_printed
from helpers.serialization import convert_to_records, format_csv, format_jsonl, format_tsv
from reference.columns import compute_column_score
from reference.corpus import ReferenceCorpus

EDGE_CASE_DOCUMENTS = [
    ("c0", '"Quoted" at the start, with a comma; and a semicolon'),
    ("c1", "a 5\" nail and the café's back\\slash"),
    ("c2", "NA"),
    ("c0", "null"),
    ("c1", "None"),
    ("c2", "# not a comment"),
]
DOCUMENTS = generate_documents(10, class_sizes=(24, 18, 12)) + EDGE_CASE_DOCUMENTS
EXPECTED_SCORES = ReferenceCorpus(DOCUMENTS).compute_scores()
HEADER = ("label", "text")
ROWS = [HEADER, *DOCUMENTS]
TSV = format_tsv(DOCUMENTS)
CSV = format_csv(ROWS)
RECORDS = convert_to_records(ROWS)
BOM = "\ufeff"


def convert_to_windows(text):
    """Return `text` with a byte order mark and CRLF line terminators."""
    return BOM + text.replace("\n", "\r\n")


def replace_spaces(replacement):
    """Return `DOCUMENTS` with `replacement` for the first two spaces of each text."""
    return [(label, text.replace(" ", replacement, 2)) for label, text in DOCUMENTS]


def insert_empty_rows(rows, empty_row):
    """Return `rows` with `empty_row` once in the middle and twice at the end."""
    return [*rows[:9], empty_row, *rows[9:], empty_row, empty_row]


def make_overflowing_rows():
    """Return `ROWS` with two unnamed columns, into which some of the texts overflow."""
    rows = [(*HEADER, "", "")]
    for index, (label, text) in enumerate(DOCUMENTS):
        if index % 9 == 4 and text.count(" ") > 1:
            rows.append((label, *text.split(" ", 2)))
        else:
            rows.append((label, text, "", ""))
    return rows


def make_varying_records():
    """Return `RECORDS`, half of them with reordered keys and an extra key of varying type."""
    records = list(RECORDS)
    for index in range(1, len(records), 2):
        label, text = DOCUMENTS[index]
        metadata = {"id": index} if index % 4 == 1 else index
        records[index] = {"text": text, "meta": metadata, "label": label}
    return records


def format_records(records, **options):
    """Return the dicts in `records` as JSON Lines, passing `options` to `json.dumps`."""
    return "".join(json.dumps(record, **options) + "\n" for record in records)


def make_xlsx(rows):
    """Return the bytes of a workbook with `rows` in its first sheet, and an empty second sheet."""
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.create_sheet("Sheet2")
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def get_class_names(result):
    """Return the classes that occur in the `class` column of a ranking."""
    return {row["class"] for row in result.rows} - {""}


CORPUS_FILES = {
    "unquoted.tsv": TSV,
    "windows.tsv": convert_to_windows(TSV),
    "windows_without_header.tsv": convert_to_windows(format_tsv(DOCUMENTS, header=None)),
    "no_final_newline.tsv": TSV.removesuffix("\n"),
    "pandas.tsv": format_csv([HEADER, *replace_spaces("\n\t")], delimiter="\t"),
    "r.tsv": format_csv(ROWS, delimiter="\t", quoting=csv.QUOTE_ALL),
    "unmatched_quotes.tsv": format_tsv(
        (label, '"' + text if index % 7 == 3 else text)
        for index, (label, text) in enumerate(DOCUMENTS)
    ),
    "empty_rows.tsv": "\n" + format_tsv(insert_empty_rows(DOCUMENTS, ("", ""))) + "\n",
    "trailing_tabs.tsv": TSV.replace("\n", "\t\t\n"),
    "some_trailing_tabs.tsv": format_tsv(
        row + ("",) * (index % 3) for index, row in enumerate(DOCUMENTS)
    ),
    "other_line_breaks.tsv": format_tsv(replace_spaces("\x0b\x0c\x85\u2028")),
    "bare_cr_in_text.tsv": format_tsv(replace_spaces("\r")),
    "title.tsv": "Messages of March\n\n" + TSV,
    "comma_delimited.tsv": CSV,
    "tab_delimited.csv": TSV,
    "windows.csv": convert_to_windows(format_csv([HEADER, *replace_spaces("\n")])),
    "bom_before_quote.csv": BOM + format_csv(ROWS, quoting=csv.QUOTE_ALL),
    "cr_terminators.csv": format_csv(ROWS, lineterminator="\r"),
    "python_on_windows.csv": format_csv(ROWS, lineterminator="\r\r\n"),
    "semicolons.csv": format_csv(ROWS, delimiter=";"),
    "empty_rows_and_columns.csv": format_csv(
        (*row, "", "") for row in insert_empty_rows(ROWS, ("", ""))
    ),
    "title.csv": "Messages of March,\n,\n" + CSV,
    "padded.csv": format_csv(
        [(" LABEL ", " Text")]
        + [(" " * (index % 3) + label + " ", text) for index, (label, text) in enumerate(DOCUMENTS)]
    ),
    "pandas_index.csv": format_csv(
        [("", *HEADER)] + [(index, *row) for index, row in enumerate(DOCUMENTS)]
    ),
    "overflow_columns.csv": format_csv(make_overflowing_rows()),
    "CAPITALS.CSV": CSV,
    "windows.jsonl": convert_to_windows(format_records(RECORDS, ensure_ascii=False)),
    "blank_lines.jsonl": "\n" + format_jsonl(ROWS).replace("\n", "\n\n").rstrip(),
    "varying_keys.jsonl": format_records(make_varying_records()),
    "escapes.jsonl": format_jsonl([("Label", "Text"), *replace_spaces("\n𝄞\u2028")]),
    "title.xlsx": make_xlsx([("Messages of March",), (), *insert_empty_rows(ROWS, ())]),
    "offset.xlsx": make_xlsx(
        [()] + [(None, f" {label} ", text) for label, text in [HEADER, *replace_spaces("\n")]]
    ),
}


@pytest.mark.parametrize("name", CORPUS_FILES)
def test_corpus_file_scores_match_reference(featsel, write_file, name):
    result = featsel("score", write_file(name, CORPUS_FILES[name]))
    result.assert_read(60, 3)
    assert result.scores == approx_printed(EXPECTED_SCORES)
    assert get_class_names(result) == {"c0", "c1", "c2"}


@pytest.mark.parametrize("encoding", ["cp1252", "gb18030", "utf-16"])
def test_corpus_with_explicit_encoding_matches_reference(featsel, write_file, encoding):
    name = write_file("in.txt", TSV.replace("\n", "\r\n").encode(encoding))
    assert featsel("score", name, "--encoding", encoding).scores == approx_printed(EXPECTED_SCORES)


def generate_table_body():
    """Return 50 rows of a weight, an age that is sometimes None, and a label."""
    rng = random.Random(11)
    rows = []
    for index in range(50):
        weight = round(rng.gauss(index % 2, 1), 2)
        age = None if index % 9 == 4 else rng.randint(1, 90)
        rows.append((weight, age, "ab"[index % 2]))
    return rows


TABLE_HEADER = ("net weight", "age", "label")
TABLE_BODY = generate_table_body()
TABLE_ROWS = [TABLE_HEADER, *TABLE_BODY]
DECIMAL_COMMA_ROWS = [
    TABLE_HEADER,
    *((str(weight).replace(".", ","), age, label) for weight, age, label in TABLE_BODY),
]
TABLE_FILES = {
    "windows.csv": convert_to_windows(format_csv(TABLE_ROWS)),
    "all_quoted.csv": format_csv(TABLE_ROWS, quoting=csv.QUOTE_ALL),
    "decimal_commas.csv": format_csv(DECIMAL_COMMA_ROWS, delimiter=";"),
    "quoted_decimal_commas.csv": format_csv(DECIMAL_COMMA_ROWS),
    "decimal_commas.tsv": format_csv(DECIMAL_COMMA_ROWS, delimiter="\t"),
    "spaces.csv": format_csv(TABLE_ROWS).replace(",", " , "),
    "scientific.csv": format_csv(
        [TABLE_HEADER] + [(f"{weight:+.4E}", age, label) for weight, age, label in TABLE_BODY]
    ),
    "title_and_empty_cells.csv": "Weights 2024,,,\n,,,\n"
    + format_csv((*row, "") for row in insert_empty_rows(TABLE_ROWS, ("", "", ""))),
    "absent_keys.jsonl": format_records(
        {key: value for key, value in zip(TABLE_HEADER, row, strict=True) if value is not None}
        for row in TABLE_BODY[4:] + TABLE_BODY[:4]
    ),
    "error_cells.xlsx": make_xlsx(
        [("Weights 2024",), ()]
        + [(weight, age or "#DIV/0!", label) for weight, age, label in TABLE_ROWS]
    ),
    "numbers_as_text.xlsx": make_xlsx(
        (str(weight) if index % 3 else weight, age, label)
        for index, (weight, age, label) in enumerate(TABLE_ROWS)
    ),
}


@pytest.mark.parametrize("name", TABLE_FILES)
def test_table_file_scores_match_reference(featsel, write_file, name):
    weights, ages, labels = zip(*TABLE_BODY, strict=True)
    expected = {
        "net weight": compute_column_score(weights, labels, "f"),
        "age": compute_column_score(ages, labels, "f"),
    }
    result = featsel("score", write_file(name, TABLE_FILES[name]), "-m", "f")
    result.assert_read(50, 2, "rows")
    assert result.scores == approx_printed(expected)
    assert result.parse_numbers("missing") == {"net weight": 0, "age": ages.count(None)}


@pytest.mark.parametrize(
    ("name", "serialize"),
    [("in.csv", format_csv), ("in.jsonl", format_jsonl), ("in.xlsx", make_xlsx)],
)
def test_null_token_labels_are_classes_and_blank_labels_are_missing(
    featsel, diagnose, write_file, name, serialize
):
    token_by_label = {"c0": "NA", "c1": "null", "c2": "None"}
    rows = [(token_by_label[label], text) for label, text in DOCUMENTS]
    rows += [(None, "left out")] * 6 + [(" ", "out too")]
    write_file(name, serialize([HEADER, *rows]))
    result = featsel("score", name)
    result.assert_read(60, 3)
    assert result.scores == approx_printed(EXPECTED_SCORES)
    assert get_class_names(result) == {"NA", "null", "None"}
    assert diagnose(name).unlabeled_row_count == 7


def test_label_variants_merge_regardless_of_row_order(featsel, diagnose, write_file):
    labels = ["café", "Café", "Café", "Café", "CAFE\u0301", "tea", "Tea"] * 2
    documents = [
        (label, "green leaf" if label.lower() == "tea" else "black bean") for label in labels
    ]
    name = write_file("in.tsv", format_tsv(documents))
    result = featsel("score", name)
    result.assert_read(14, 2)
    assert {row["class"] for row in result.rows} == {"Café", "Tea"}
    assert diagnose(name).merged_labels == ["CAFE\u0301", "café", "tea"]
    assert featsel("score", stdin=format_tsv(documents[::-1])).stdout == result.stdout


def test_workbook_integers_have_no_decimal_point(featsel, write_file):
    rows = [(int(label[1]), text) for label, text in DOCUMENTS] + [(1, 2024)]
    result = featsel("score", write_file("in.xlsx", make_xlsx([HEADER, *rows])))
    assert get_class_names(result) == {"0", "1", "2"}
    assert set(result.names) == {*EXPECTED_SCORES, "2024"}


@pytest.mark.parametrize("name", ["in.tsv", "in.csv", "in.jsonl"])
def test_document_larger_than_block_is_counted(featsel, write_file, name):
    documents = [("c1", "lengthy, tale " * 400_000), *DOCUMENTS]
    content_by_name = {
        "in.tsv": format_tsv(documents),
        "in.csv": format_csv([HEADER, *documents]).replace(" tale ", " tale\n"),
        "in.jsonl": format_jsonl([HEADER, *documents]),
    }
    result = featsel("score", write_file(name, content_by_name[name]), "-m", "tf")
    result.assert_read(61, 3)
    assert result.scores == {**ReferenceCorpus(DOCUMENTS).tf, "lengthy": 400_000, "tale": 400_000}
    assert result.rows_by_name["tale"]["df"] == "1"


def test_quoted_row_like_lines_survive_block_boundaries(featsel, write_file):
    documents = [(label, f'{text}\nc9,"inner"\nc9,{text}') for label, text in DOCUMENTS]
    name = write_file("in.csv", format_csv([HEADER, *documents * 1000]))
    result = featsel("score", name, "-j", "3")
    result.assert_read(60_000, 3)
    assert result.scores == approx_printed(ReferenceCorpus(documents).compute_scores())


SHEET = "name,label,size,weight\n" + "".join(
    f"{'xy'[index % 2]},{'a' if index % 3 else 'b'},{index},{index * index / 4}\n"
    for index in range(12)
)


@pytest.mark.parametrize(
    ("content", "attribute", "expected"),
    [
        (SHEET.replace("\n", "\n,-,cm,kg\n", 1), "leading_row_count", 2),
        (SHEET + "Total,,66,126.5\n", "totals_row_count", 1),
        (SHEET + "合计,12,66,126.5\n", "totals_row_count", 1),
        (SHEET.replace(",11,", ",１１,"), "row_count", 12),
        (SHEET.replace("y,a,1,", "Y.,A.,1,"), "merged_labels", ["A."]),
    ],
    ids=["units_row", "totals_row", "chinese_totals_row", "full_width_digits", "label_variant"],
)
def test_sheet_with_manual_edit_matches_clean_sheet(
    featsel, diagnose, write_file, content, attribute, expected
):
    result = featsel("score", "--bins", "3", stdin=content)
    assert result.rows == featsel("score", "--bins", "3", stdin=SHEET).rows
    diagnostics = diagnose(write_file("in.csv", content), "--bins", "3")
    assert getattr(diagnostics, attribute) == expected


def test_json_array_matches_json_lines(featsel):
    records = [
        {"label": "ab"[index % 2], "text": f"word{index % 2} and more"} for index in range(6)
    ]
    expected = featsel("score", stdin=format_records(records)).rows
    assert featsel("score", stdin=json.dumps(records, indent=2)).rows == expected


@pytest.mark.parametrize(
    ("line_template", "title"),
    [("__label__{}\xa0{}", ""), ("{}\xa0{}", ""), ("{},{}", "Survey of March 2020,\n")],
    ids=["fasttext_no_break_space", "label_text_no_break_space", "csv_title"],
)
def test_headerless_corpus_scores_match_reference(featsel, line_template, title):
    documents = [("ab"[index % 2], f"word{index % 2} and more text") for index in range(8)]
    content = title + "".join(line_template.format(*document) + "\n" for document in documents)
    expected = ReferenceCorpus(documents).compute_scores("ig")
    assert featsel("score", stdin=content).scores == approx_printed(expected)
