"""Compressed input that has several streams or frames."""

import bz2
import lzma

import pyarrow as pa
import pytest

from featsel_cli import DataError, rank_features
from helpers.documents import generate_documents
from helpers.scores import approx_printed, compute_api_scores
from helpers.serialization import format_tsv
from reference.corpus import ReferenceCorpus

DOCUMENTS = generate_documents(5, class_sizes=(14, 10, 6))
EXPECTED_SCORES = ReferenceCorpus(DOCUMENTS).compute_scores()
FIRST_PART = format_tsv(DOCUMENTS[:20]).encode()
SECOND_PART = format_tsv(DOCUMENTS[20:], header=None).encode()


@pytest.mark.parametrize("codec", [bz2, lzma], ids=["bz2", "xz"])
def test_concatenated_streams_with_zero_padding_are_all_read(tmp_path, write_file, codec):
    content = codec.compress(FIRST_PART) + bytes(200_000) + codec.compress(SECOND_PART) + bytes(4)
    actual = compute_api_scores(tmp_path / write_file("in", content))
    assert actual == approx_printed(EXPECTED_SCORES)


@pytest.mark.parametrize("codec", [bz2, lzma], ids=["bz2", "xz"])
def test_second_stream_with_corrupt_header_is_rejected(tmp_path, write_file, codec):
    content = codec.compress(FIRST_PART) + b"?" + codec.compress(SECOND_PART)[1:]
    with pytest.raises(DataError, match="corrupt"):
        rank_features(tmp_path / write_file("in", content))


def test_zstd_with_leading_skippable_frame_is_read(tmp_path, write_file):
    skippable_frame = b"\x50\x2a\x4d\x18\4\0\0\0skip"
    content = skippable_frame + pa.compress(FIRST_PART + SECOND_PART, "zstd", asbytes=True)
    actual = compute_api_scores(tmp_path / write_file("in", content))
    assert actual == approx_printed(EXPECTED_SCORES)
