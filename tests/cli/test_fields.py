"""--fields, and rankings with optional columns as vocabularies."""

import json

import pytest

from featsel_cli import UsageError, rank_features
from helpers.documents import generate_documents
from helpers.serialization import format_tsv

DOCUMENTS = generate_documents(0)


@pytest.fixture(autouse=True)
def corpus_file(write_file):
    write_file("a.tsv", format_tsv(DOCUMENTS))


def test_fields_select_and_order_columns_in_each_format(featsel):
    expected = [[row["df"], row["term"]] for row in featsel("score", "a.tsv").rows]
    arguments = ("score", "a.tsv", "--fields", "df,term", "--to")
    for format_name, delimiter in ("tsv", "\t"), ("csv", ","):
        lines = featsel(*arguments, format_name).stdout.splitlines()
        assert [line.split(delimiter) for line in lines] == [["df", "term"], *expected]
    records = [json.loads(line) for line in featsel(*arguments, "jsonl").stdout.splitlines()]
    assert records == [{"df": int(df), "term": term} for df, term in expected]


def test_fields_keyword_selects_frame_columns():
    expected = rank_features(DOCUMENTS)[["score", "term", "training"]]
    actual = rank_features(DOCUMENTS, fields=["score", "term", "training"])
    assert actual.equals(expected)
    assert actual.attrs["summary"] == expected.attrs["summary"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("term,rank", "no column 'rank'; `fields` accepts term, score, p_value, .*, training$"),
        ("psi", "no column 'psi' without `drift`"),
        ("term,term", "lists 'term' more than once"),
        ([], "no column ''"),
    ],
)
def test_fields_invalid_name_is_a_usage_error(fields, message):
    with pytest.raises(UsageError, match=message):
        rank_features(DOCUMENTS, fields=fields)


def test_fields_with_a_bare_list_is_a_usage_error(featsel):
    result = featsel("score", "a.tsv", "--fields", "score", "--to", "terms")
    result.assert_error("--fields does not apply", exit_status=2)


def test_vocab_with_stability_and_psi_gives_the_same_output(featsel, write_file):
    arguments = ("score", "a.tsv", "--top", 9, "--ngrams", "1-2")
    filter_arguments = ("filter", "a.tsv", "--to", "svmlight", "--vocab", "-")
    expected = featsel(*filter_arguments, stdin=featsel(*arguments).stdout).stdout
    assert expected
    arguments += ("--resamples", 2, "--drift", "a.tsv")
    ranking = featsel(*arguments).stdout
    without_header = ranking.partition("\n")[2]
    reduced = featsel(*arguments, "--fields", "psi,term,analysis,training").stdout
    for vocabulary in ranking, without_header, reduced:
        assert featsel(*filter_arguments, stdin=vocabulary).stdout == expected
