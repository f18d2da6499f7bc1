"""Workbook formats, sheet selection and merged cells."""

import subprocess
import zipfile

import openpyxl
import pytest

from featsel_cli import DataError, count_terms
from helpers.dependencies import require_programs
from helpers.format_data import CORPUS_SCORES, DOCUMENTS
from helpers.scores import approx_printed, compute_api_scores
from helpers.serialization import format_tsv

EXPECTED_SCORES = approx_printed(CORPUS_SCORES)
WORKBOOK_FORMATS = ["xlsx", "xls", "ods"]
HEADER = ("label", "text")
NOTE_ROWS = [("column", "meaning"), ("label", "the class"), ("text", "the message")]


def create_workbook(**rows_by_sheet):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for sheet_name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(sheet_name)
        for row in rows:
            sheet.append(row)
    return workbook


def create_merged_workbook():
    """Return the corpus from column B on, with a merged title and each class's labels merged."""
    rows = [("Messages of last March",), (), HEADER, *sorted(DOCUMENTS)]
    workbook = create_workbook(notes=NOTE_ROWS, 数据=[(None, *row) for row in rows])
    for cell_range in ("B1:C2", "B4:B28", "B29:B48", "B49:B63"):
        workbook["数据"].merge_cells(cell_range)
    return workbook


def save_workbook(workbook, path):
    workbook.save(path)
    return path


@pytest.fixture(scope="module")
def libreoffice_directory(tmp_path_factory):
    """Return a directory of the merged workbook, saved by LibreOffice in each format."""
    require_programs("soffice")
    directory = tmp_path_factory.mktemp("office")
    create_merged_workbook().save(directory / "in.xlsx")
    command = ["soffice", f"-env:UserInstallation={directory.as_uri()}/profile", "--headless"]
    for format_name in WORKBOOK_FORMATS:
        arguments = ["--convert-to", format_name, "--outdir", "out", "in.xlsx"]
        subprocess.run([*command, *arguments], cwd=directory, check=True, capture_output=True)
    return directory / "out"


@pytest.mark.parametrize("format_name", WORKBOOK_FORMATS)
def test_libreoffice_workbook_without_extension_matches_reference(
    libreoffice_directory, diagnose, format_name
):
    path = (libreoffice_directory / f"in.{format_name}").rename(libreoffice_directory / "data")
    assert compute_api_scores(path) == EXPECTED_SCORES
    diagnostics = diagnose(path)
    assert diagnostics.format == format_name
    assert not diagnostics.is_table


def test_workbook_merged_title_and_labels_match_reference(tmp_path):
    path = save_workbook(create_merged_workbook(), tmp_path / "a.xlsx")
    assert compute_api_scores(path) == EXPECTED_SCORES


def test_workbook_value_merged_across_columns_fills_each(tmp_path):
    rows = [("a", "b", "label")]
    rows += [(index % 2 * 9 + index / 50, index % 3, index % 2) for index in range(30)]
    unmerged = create_workbook(data=[*rows, (7, 7, 0)])
    merged = create_workbook(data=[*rows, (7, None, 0)])
    merged["data"].merge_cells("A32:B32")
    expected = compute_api_scores(save_workbook(unmerged, tmp_path / "unmerged.xlsx"), method="f")
    actual = compute_api_scores(save_workbook(merged, tmp_path / "merged.xlsx"), method="f")
    assert actual == expected


def test_workbook_multiple_data_sheets_require_sheet_option(tmp_path):
    workbook = create_workbook(
        notes=NOTE_ROWS, train=[HEADER, *DOCUMENTS[:9]], test=[HEADER, *DOCUMENTS]
    )
    path = save_workbook(workbook, tmp_path / "a.xlsx")
    with pytest.raises(DataError, match=r"sheet.* with one of: train \(10 rows\), test"):
        count_terms(path)
    assert count_terms(path, sheet="Train").documents == 9
    assert count_terms(path, sheet="3").documents == 60
    with pytest.raises(DataError, match=r"no sheet '4'.*notes, train, test"):
        count_terms(path, sheet="4")


def test_workbook_out_of_range_duration_is_bad_row(tmp_path):
    workbook = create_workbook(data=[(*HEADER, "took"), ("c0", "lost", 1e10), *DOCUMENTS])
    workbook["data"]["C2"].number_format = "[h]:mm:ss"
    path = save_workbook(workbook, tmp_path / "a.xlsx")
    with pytest.raises(DataError, match=r"row 2: .* out of range"):
        compute_api_scores(path)
    assert compute_api_scores(path, skip_bad_rows=True) == EXPECTED_SCORES


def test_ods_cell_repeated_past_limit_raises(tmp_path):
    path = tmp_path / "a.ods"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "content.xml",
            '<table:table table:name="a"><table:table-row table:number-rows-repeated="1000000">'
            '<table:table-cell table:number-columns-repeated="1000" office:value-type="float"/>',
        )
    with pytest.raises(DataError, match="50,000,000 cells"):
        compute_api_scores(path)


def test_tsv_with_xls_extension_is_read_as_text(tmp_path):
    path = tmp_path / "a.xls"
    path.write_text(format_tsv(DOCUMENTS, header=None))
    assert compute_api_scores(path) == EXPECTED_SCORES
