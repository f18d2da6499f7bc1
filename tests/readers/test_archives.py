"""Zip and tar archives as input, and the decoding of their member names."""

import io
import struct
import tarfile
import zipfile
import zlib

import pytest

from featsel_cli import DataError, rank_features
from featsel_cli.readers.archives import Archive
from helpers.documents import generate_documents
from helpers.scores import approx_printed, compute_api_scores
from helpers.serialization import format_tsv
from reference.corpus import ReferenceCorpus

DOCUMENTS = generate_documents(5, class_sizes=(14, 10, 6))
EXPECTED_SCORES = ReferenceCorpus(DOCUMENTS).compute_scores()
CLASS_FILES = {
    f"{class_name}.txt": "".join(f"{text}\n" for label, text in DOCUMENTS if label == class_name)
    for class_name in ("c0", "c1", "c2")
}
FILES_BY_LAYOUT = {
    "single_file": {
        "data/reviews.tsv": format_tsv(DOCUMENTS),
        "readme": "Hi",
        "__MACOSX/._a": "\0\5",
    },
    "shards": {
        "part-0.tsv": format_tsv(DOCUMENTS[:9]),
        "part-1.tsv": format_tsv(DOCUMENTS[9:]),
        "_log": "{",
    },
    "class_directories": {
        f"corpus/{label}/{index}": text for index, (label, text) in enumerate(DOCUMENTS)
    },
    "class_files": CLASS_FILES | {"README.md": "# Notes", "~$c0.txt": "owner"},
}
MEMBER_NAME = "体育/一.txt"
STORED_NAME = MEMBER_NAME.encode("gbk")


def make_archive(extension, files):
    """Return the bytes of a `zip`, `tar` or `tar.CODEC` archive of `files`, a text by path."""
    buffer = io.BytesIO()
    if extension == "zip":
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, text in files.items():
                archive.writestr(path, text)
        return buffer.getvalue()
    codec = extension.partition(".")[2]
    with tarfile.open(fileobj=buffer, mode=f"w:{codec}") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"./{path}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def make_gbk_zip(unicode_path, checksum):
    """Return a zip file with one name in GBK and a Unicode Path field, as WinRAR writes them."""
    placeholder = "x" * len(STORED_NAME)
    timestamp_field = struct.pack("<HHB", 0x5455, 1, 0)
    path_data = struct.pack("<BL", 1, checksum) + unicode_path.encode()
    member = zipfile.ZipInfo(placeholder)
    member.extra = timestamp_field + struct.pack("<HH", 0x7075, len(path_data)) + path_data
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(member, "text")
    return io.BytesIO(buffer.getvalue().replace(placeholder.encode(), STORED_NAME))


@pytest.mark.parametrize("extension", ["zip", "tar", "tar.gz", "tar.bz2", "tar.xz"])
@pytest.mark.parametrize("layout", FILES_BY_LAYOUT)
def test_archive_scores_match_reference(tmp_path, write_file, extension, layout):
    name = write_file(f"a.{extension}", make_archive(extension, FILES_BY_LAYOUT[layout]))
    assert compute_api_scores(tmp_path / name) == approx_printed(EXPECTED_SCORES)


@pytest.mark.parametrize("extension", ["zip", "tar.xz"])
def test_archive_on_stdin_supports_two_passes(featsel, extension):
    archive = make_archive(extension, FILES_BY_LAYOUT["class_directories"])
    assert len(featsel("filter", "-k", "3", stdin=archive).rows) == 30


def test_archive_with_unrelated_files_requires_member_path(featsel, write_file):
    files = {
        "train.tsv": format_tsv(DOCUMENTS),
        "test.tsv": format_tsv(DOCUMENTS[:5]),
        "sample.csv": "id\n1\n",
    }
    name = write_file("a.zip", make_archive("zip", files))
    featsel("score", name).assert_error("test.tsv", "a.zip/train.tsv")
    featsel("score", "a.zip/dev.tsv").assert_error("train.tsv")
    assert featsel("score", "a.zip/train.tsv").scores == approx_printed(EXPECTED_SCORES)


def test_archive_of_input_member_is_rejected_as_output(featsel, write_file):
    name = write_file("a.zip", make_archive("zip", {"train.tsv": format_tsv(DOCUMENTS)}))
    featsel("filter", "a.zip/train.tsv", "-k", "2", "-o", name).assert_error("input", exit_status=2)


def test_tar_truncated_between_members_is_rejected(tmp_path, write_file):
    archive = make_archive("tar", FILES_BY_LAYOUT["class_directories"])
    with pytest.raises(DataError, match=r"a\.tar.*truncated"):
        rank_features(tmp_path / write_file("a.tar", archive[: 20 * 1024]))


def test_archive_member_over_record_limit_is_rejected(tmp_path, write_file):
    name = write_file("a.zip", make_archive("zip", {"a/1": "x" * (65 << 20), "b/1": "y"}))
    with pytest.raises(DataError, match=r"a\.zip/a/1.*64 MiB"):
        rank_features(tmp_path / name)


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_zip_unicode_path_overrides_stored_name(encoding):
    file = make_gbk_zip(MEMBER_NAME, checksum=zlib.crc32(STORED_NAME))
    archive = Archive(file, is_zipped=True, encoding=encoding)
    assert list(archive.members) == [MEMBER_NAME]
    assert archive.open_member(MEMBER_NAME).read() == b"text"


def test_zip_stale_unicode_path_is_ignored():
    archive = Archive(make_gbk_zip("old/name.txt", checksum=0), is_zipped=True, encoding="gbk")
    assert list(archive.members) == [MEMBER_NAME]


@pytest.mark.parametrize("root_name", ["corpus", "语料"])
def test_zip_backslashes_separate_class_directories(tmp_path, write_file, root_name):
    files = {
        f"{root_name}\\{label}\\{index}": text for index, (label, text) in enumerate(DOCUMENTS)
    }
    name = write_file("a.zip", make_archive("zip", files | {f"{root_name}\\c0\\": ""}))
    assert compute_api_scores(tmp_path / name) == approx_printed(EXPECTED_SCORES)


def test_zip_undecodable_name_keeps_backslash_byte():
    # The second byte of this character in Shift JIS is that of a backslash.
    data = make_archive("zip", {"XX.txt": "text"}).replace(b"XX", "表".encode("shift-jis"))
    for encoding, expected in ("shift-jis", "表.txt"), ("utf-8", "\\x95\\.txt"):
        archive = Archive(io.BytesIO(data), is_zipped=True, encoding=encoding)
        assert list(archive.members) == [expected]
