"""Merging count files, with each other and with corpora."""

import pytest

from helpers.count_files import DOCUMENTS, VERSION_1_PATH, build_count_file
from helpers.runner import FeatselRunner
from helpers.serialization import format_tsv
from reference.formulas import METHOD_NAMES

# The shards hold different classes, and the last has no terms.
SHARDS = [DOCUMENTS[250:-1], DOCUMENTS[:100], DOCUMENTS[100:250], DOCUMENTS[-1:]]
SHARD_COUNT_FILES = [f"{index}.counts" for index in range(len(SHARDS))]
ARFF_HEADER = "@relation r\n@attribute t string\n@attribute c {a,b}\n@data\n"


@pytest.fixture(scope="module")
def shard_featsel(tmp_path_factory):
    """Return a runner in a directory with all.tsv, and each shard as N.tsv and N.counts."""
    featsel = FeatselRunner(tmp_path_factory.mktemp("counts"))
    (featsel.cwd / "all.tsv").write_text(format_tsv(DOCUMENTS))
    for index, shard in enumerate(SHARDS):
        (featsel.cwd / f"{index}.tsv").write_text(format_tsv(shard))
        result = featsel("count", f"{index}.tsv", "-o", SHARD_COUNT_FILES[index])
        assert result.exit_status == 0, result.stderr
    return featsel


def assert_same_bytes(directory, actual_name, expected_name):
    assert (directory / actual_name).read_bytes() == (directory / expected_name).read_bytes()


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_merge_ranking_matches_single_pass(shard_featsel, method):
    expected = shard_featsel("score", "all.tsv", "-m", method)
    actual = shard_featsel("score", *SHARD_COUNT_FILES, "-m", method)
    actual.assert_read(len(DOCUMENTS), 4)
    assert actual.stdout == expected.stdout


def test_merge_of_count_files_and_corpora_matches_single_pass_bytes(shard_featsel):
    shard_featsel("count", "3.counts", "0.tsv", "2.counts", "1.tsv", "-o", "merged.counts")
    shard_featsel("count", "all.tsv", "-o", "all.counts")
    assert_same_bytes(shard_featsel.cwd, "merged.counts", "all.counts")


def test_merge_multilabel_matches_single_pass(featsel, write_file):
    lines = [
        f"__label__{label} __label__d{index % 3} {text}\n"
        for index, (label, text) in enumerate(DOCUMENTS)
    ]
    featsel("count", "-o", "a.counts", stdin="".join(lines[:200]))
    expected = featsel("score", "-m", "f", stdin="".join(lines))
    actual = featsel("score", "a.counts", write_file("b.ft", "".join(lines[200:])), "-m", "f")
    actual.assert_read(len(DOCUMENTS), 7)
    assert actual.stdout == expected.stdout


def test_merge_different_inferred_text_columns_needs_text_option(featsel, write_file):
    title_templates = {"short": "good", "long": "a lead of {} with many more words in it"}
    for name, template in title_templates.items():
        rows = [
            ("ab"[index % 2], template.format(index), f"story {index} goes on for a while")
            for index in range(30)
        ]
        path = write_file(f"{name}.tsv", format_tsv(rows, header=("label", "lead", "story")))
        featsel("count", path, "-o", f"{name}-inferred.counts")
        featsel("count", path, "--text", "story", "-o", f"{name}-explicit.counts")
    for other_path in ("long-inferred.counts", "long.tsv"):
        featsel("score", "short-inferred.counts", other_path).assert_error("lead,story", "--text")
    expected = featsel("score", "short.tsv", "long.tsv")
    expected.assert_read(60, 2)
    actual = featsel("score", "short-explicit.counts", "long-explicit.counts")
    assert actual.stdout == expected.stdout


def test_merge_different_analyses_is_rejected(shard_featsel):
    shard_featsel("count", "1.tsv", "--ngrams", "1-2", "-o", "bigrams.counts")
    result = shard_featsel("score", "0.counts", "bigrams.counts")
    result.assert_error("0.counts", "bigrams.counts", "ngrams=1-2")


def test_analyzer_option_contradicting_count_file_is_usage_error(shard_featsel):
    result = shard_featsel("score", "0.counts", "--keep-case")
    result.assert_error("--keep-case", "0.counts", exit_status=2)


def test_merge_different_unicode_versions_is_reported_and_stored(featsel, write_file):
    write_file("old.counts", build_count_file(versions={"Unicode": ["9.0.0"]}))
    merge_result = featsel("count", "old.counts", VERSION_1_PATH, "-o", "both.counts")
    score_result = featsel("score", "both.counts")
    for result in (merge_result, score_result):
        assert result.exit_status == 0, result.stderr
        result.assert_stderr_contains("Unicode", "9.0.0", "14.0.0")


@pytest.mark.parametrize(
    ("name", "content", "options", "expected_reason"),
    [
        pytest.param("in.tsv", "", [], "is empty", id="zero_bytes"),
        pytest.param("in.ft", "\n", [], "is empty", id="blank_line"),
        pytest.param("in.csv", "label,text\n", [], "is empty", id="header"),
        pytest.param("in.csv", "label,msg_body\n", [], "is empty", id="unknown_text_name"),
        pytest.param("in.csv", "stars,words\n", ["--header"], "is empty", id="unknown_names"),
        pytest.param(
            "in.csv", "label,text\n,see you there\n", [], "no row has a label", id="unlabeled"
        ),
        pytest.param("in.arff", ARFF_HEADER, [], "is empty", id="arff_header"),
    ],
)
def test_merge_with_empty_shard_is_unchanged(
    featsel, write_file, name, content, options, expected_reason
):
    result = featsel("count", write_file(name, content), *options, "-o", "empty.counts")
    result.assert_read(0, 0)
    result.assert_stderr_contains(expected_reason)
    write_file("old.counts", build_count_file(label="topic", versions={"Unicode": ["1.0"]}))
    featsel("count", "old.counts", "-o", "alone.counts")
    featsel("count", "empty.counts", "old.counts", "empty.counts", "-o", "merged.counts")
    assert_same_bytes(featsel.cwd, "merged.counts", "alone.counts")


def test_merge_of_empty_counts_keeps_analysis_and_cannot_be_scored(featsel, write_file):
    featsel("count", write_file("in.tsv", ""), "--ngrams", "2", "-o", "empty.counts")
    featsel("count", "empty.counts", "empty.counts", "-o", "both.counts").assert_read(0, 0)
    featsel("score", "both.counts").assert_error("nothing to score")
    featsel("score", "both.counts", VERSION_1_PATH).assert_error("ngrams=2", "cannot merge")


def test_merge_after_header_only_shard_is_read_as_corpus(featsel, write_file):
    header = ("label", "msg_body")
    write_file("a.tsv", format_tsv([], header))
    write_file("b.tsv", format_tsv(DOCUMENTS, header))
    assert featsel("score", "a.tsv", "b.tsv").rows == featsel("score", "b.tsv").rows
