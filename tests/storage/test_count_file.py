"""Count files: the documented format, older versions and damaged files."""

import json

import pyarrow as pa
import pytest

from helpers.count_files import (
    DOCUMENTS,
    STATISTIC_NAMES,
    VERSION_1_PATH,
    build_count_file,
    compute_checksum,
    serialize_batch,
)
from helpers.runner import Result
from helpers.scores import approx_printed
from helpers.serialization import format_tsv
from reference.corpus import ReferenceCorpus


def test_count_file_matches_documented_format(featsel, write_file, tmp_path):
    documents = DOCUMENTS[100:250]
    corpus = ReferenceCorpus(documents)
    featsel("count", write_file("in.tsv", format_tsv(documents)), "-o", "out.counts")
    batch = pa.ipc.open_file(tmp_path / "out.counts").get_batch(0)
    metadata_json = batch.schema.metadata[b"featsel"]
    assert batch.schema.metadata[b"crc32"].decode() == compute_checksum(metadata_json, batch)

    metadata = json.loads(metadata_json)
    expected_metadata = {
        "version": 1,
        "analysis": "words",
        "documents": 150,
        "classes": ["c0", "c1"],
        "class_sizes": [100, 50],
    }
    assert {key: metadata[key] for key in expected_metadata} == expected_metadata
    assert {"Unicode", "rjieba", "icu4py"} <= metadata["versions"].keys()

    assert batch["term"].to_pylist() == sorted(corpus.df)
    for row in batch.to_pylist():
        counts_by_class = corpus.count_occurrences(row["term"])
        assert row["class"] == [
            index for index, counts in enumerate(counts_by_class) if any(counts)
        ]
        for power, name in enumerate(STATISTIC_NAMES):
            expected = [
                sum(count**power for count in counts_by_class[class_index] if count)
                for class_index in row["class"]
            ]
            assert row[f"class_{name}"] == expected
            assert row[name] == sum(expected)


def test_count_file_through_pipe_and_gzip_matches_reference(featsel, write_file):
    with featsel.start("count", write_file("in.tsv", format_tsv(DOCUMENTS))) as process:
        count_file_bytes, _ = process.communicate()
    featsel("count", "-o", "piped.counts.gz", stdin=count_file_bytes)
    expected = ReferenceCorpus([(label.lower(), text) for label, text in DOCUMENTS])
    assert featsel("score", "piped.counts.gz").scores == approx_printed(expected.compute_scores())


def test_count_file_version_1_gives_stored_ranking(featsel, sample_directory):
    stored_rows = Result(0, VERSION_1_PATH.with_suffix(".tsv").read_text(), "").rows
    # The stored ranking has outdated p-values, so those come from the corpus.
    corpus_rows = featsel("score", sample_directory / "news.tsv", "--top", "10").rows_by_name
    expected = [row | {"p_value": corpus_rows[row["term"]]["p_value"]} for row in stored_rows]
    assert featsel("score", VERSION_1_PATH, "--top", "10").rows == expected


def make_df_unsigned(content):
    """Return the count file `content` with another type for `df`, which keeps its checksum."""
    batch = pa.ipc.open_file(content).get_batch(0)
    return serialize_batch(batch.set_column(1, "df", batch["df"].view(pa.uint8())))


@pytest.mark.parametrize(
    ("edit", "expected_fragments"),
    [
        pytest.param(lambda content: content[:-100], ["truncated"], id="truncated"),
        pytest.param(
            lambda content: content.replace(b"patients", b"patented"),
            ["checksum"],
            id="changed_term",
        ),
        pytest.param(
            lambda content: content.replace(b'"documents": 120', b'"documents": 121'),
            ["checksum"],
            id="changed_metadata",
        ),
        pytest.param(make_df_unsigned, ["wrong type", "'df'", "uint8"], id="changed_type"),
        pytest.param(
            lambda _: build_count_file(version=2), ["version 2", "upgrade"], id="newer_version"
        ),
        pytest.param(lambda _: b"", ["not a count file"], id="empty"),
        pytest.param(
            lambda _: serialize_batch(pa.record_batch({"a": [1]})),
            ["not a count file"],
            id="other_arrow_file",
        ),
    ],
)
def test_invalid_count_file_after_valid_one_is_rejected(
    featsel, write_file, edit, expected_fragments
):
    path = write_file("bad.counts", edit(VERSION_1_PATH.read_bytes()))
    featsel("score", VERSION_1_PATH, path).assert_error(path, *expected_fragments)


def test_count_rejects_table(featsel, sample_directory):
    result = featsel("count", sample_directory / "loans.csv", "--label", "repaid")
    result.assert_error("table", "--text")


def test_filter_rejects_count_file(featsel):
    result = featsel("filter", VERSION_1_PATH, "--top", "5")
    result.assert_error(VERSION_1_PATH.name, "only counts", "corpus")
