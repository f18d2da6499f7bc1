"""How -o creates or replaces regular files, symlinks and FIFOs."""

import gzip
import os
import stat

import pytest

from helpers.cli_data import CORPUS_TSV, RANKING_HEADER


def test_output_after_decoding_error_is_unchanged(featsel, write_file, tmp_path):
    output_path = tmp_path / write_file("out.tsv", "old")
    result = featsel("score", "-o", "out.tsv", stdin=CORPUS_TSV.encode() + b"ham\t\xff\n")
    result.assert_error("line 14")
    assert list(tmp_path.iterdir()) == [output_path]
    assert output_path.read_text() == "old"


def test_output_new_file_mode_follows_umask(featsel, corpus_name, tmp_path):
    assert featsel("score", corpus_name, "-o", "out.tsv", umask=0o027).exit_status == 0
    assert stat.S_IMODE((tmp_path / "out.tsv").stat().st_mode) == 0o640
    assert {path.name for path in tmp_path.iterdir()} == {corpus_name, "out.tsv"}


def test_output_symlink_replaces_target_atomically(featsel, corpus_name, write_file, tmp_path):
    target_path = tmp_path / write_file("elsewhere/target.tsv", "old")
    target_path.chmod(0o664)
    link_path = tmp_path / "link.tsv"
    link_path.symlink_to(target_path)
    with target_path.open() as previous_file:
        assert featsel("score", corpus_name, "-o", "link.tsv", umask=0o022).exit_status == 0
        assert previous_file.read() == "old"
    assert link_path.is_symlink()
    assert target_path.read_bytes().decode().startswith(RANKING_HEADER)
    assert stat.S_IMODE(target_path.stat().st_mode) == 0o664


def test_output_fifo_is_written_in_place(featsel, corpus_name, tmp_path):
    fifo_path = tmp_path / "fifo"
    os.mkfifo(fifo_path)
    with open(os.open(fifo_path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert featsel("score", corpus_name, "-o", fifo_path).exit_status == 0
        assert reader.read().decode().startswith(RANKING_HEADER)
    assert fifo_path.is_fifo()


@pytest.mark.parametrize("output_name", ["in.tsv", "link.tsv"])
def test_output_equal_to_input_is_usage_error(featsel, corpus_name, tmp_path, output_name):
    (tmp_path / "link.tsv").symlink_to(corpus_name)
    featsel("score", corpus_name, "-o", output_name).assert_error(output_name, exit_status=2)
    assert (tmp_path / corpus_name).read_bytes().decode() == CORPUS_TSV


@pytest.mark.parametrize("output_format", ["npz", "parquet"])
def test_binary_output_without_seeking_is_identical(featsel, corpus_name, tmp_path, output_format):
    arguments = ["filter", corpus_name, "--top", "3", "--to", output_format]
    for output_name in "regular", "compressed.gz", os.devnull:
        assert featsel(*arguments, "-o", output_name).exit_status == 0
    with open(tmp_path / "appended", "ab") as file:
        assert featsel(*arguments, "-o", "-", stdout=file).exit_status == 0
    expected = (tmp_path / "regular").read_bytes()
    assert gzip.decompress((tmp_path / "compressed.gz").read_bytes()) == expected
    assert (tmp_path / "appended").read_bytes() == expected
