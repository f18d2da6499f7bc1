"""The documents in which `featsel explain` shows a term."""

import re

import pytest

from helpers.explanations import build_sections
from helpers.serialization import format_tsv


def generate_documents(**class_df):
    """Return documents sorted by class, of which `class_df[label]` have the term `bad`."""
    documents = [(label, "fine") for label in class_df for _ in range(5)]
    documents += [(label, f"bad n{index}") for label, df in class_df.items() for index in range(df)]
    return documents


def find_examples(term, documents, **options):
    return build_sections(term, documents, **options)["Documents"].lines


@pytest.mark.parametrize(
    ("class_df", "example_count", "expected"),
    [
        ({"pos": 14, "neg": 530}, None, {"neg": 3}),
        ({"pos": 14, "neg": 530}, 40, {"neg": 39, "pos": 1}),
        ({"a": 10, "b": 60, "c": 30}, 10, {"b": 6, "c": 3, "a": 1}),
        ({"a": 17, "b": 55, "c": 28}, 4, {"b": 2, "c": 1, "a": 1}),
        ({"a": 4, "b": 4, "c": 4}, 2, {"a": 1, "b": 1}),
        ({"a": 1, "b": 2, "c": 0}, 10**30, {"b": 2, "a": 1}),
    ],
)
def test_examples_are_first_documents_of_each_class_in_proportion(
    class_df, example_count, expected
):
    actual = find_examples("bad", generate_documents(**class_df), examples=example_count)
    assert actual == [
        f"{label}: bad n{index}" for label, count in expected.items() for index in range(count)
    ]


def test_examples_multilabel_document_is_shown_once():
    documents = [(["a", "b"], "bad one"), (["a", "b"], "bad two"), (["a"], "bad three")]
    actual = find_examples("bad", [*documents, (["b"], "fine")])
    assert actual == ["a, b: bad one", "a, b: bad two", "a: bad three"]


def test_examples_across_blocks_do_not_depend_on_jobs(featsel, write_file):
    filler = "word " * 200
    documents = [("a", f"bad n{index} {filler}") for index in range(6000)]
    documents += [("b", f"bad n{index} {filler}") for index in range(3000)]
    corpus = write_file("sorted.tsv", format_tsv([("label", "text"), *documents]))
    for jobs in (1, 3):
        output = featsel("explain", "bad", corpus, "--examples", 3, "-j", jobs).stdout
        assert re.findall(r"(\w): bad n(\d+)", output) == [("a", "0"), ("a", "1"), ("b", "0")]


def test_examples_with_count_file_come_from_corpus_only(featsel, write_file):
    saved = write_file("saved.tsv", format_tsv(generate_documents(a=90, b=0)))
    featsel("count", saved, "-o", "saved.counts")
    corpus = write_file("new.tsv", format_tsv(generate_documents(a=0, b=5)))
    output = featsel("explain", "bad", "saved.counts", corpus, "--examples", 2).stdout
    assert output.endswith("Documents\n  b: bad n0\n  b: bad n1\n")
    result = featsel("explain", "bad", "saved.counts", "--examples", 2)
    result.assert_error("--examples needs the documents")


def test_examples_zero_omits_section():
    assert "Documents" not in build_sections("bad", generate_documents(a=2, b=1), examples=0)


def test_examples_for_column_fails(featsel, sample_directory):
    result = featsel("explain", "amount", sample_directory / "loans.csv", "--examples", 2)
    result.assert_error("--examples", "'amount' is a column", exit_status=2)


@pytest.mark.parametrize(
    ("term", "phrase", "filler", "options"),
    [
        ("oil", "crude OIL price", "boiler ", {}),
        ("happy", "very happy today", "happiest ", {"stem": "english"}),
        ("cafe", "le café noir", "cafeteria ", {"clean": "accents"}),
        ("sous vide", "cook sous-vide eggs", "sous chef ", {"ngrams": "1-2"}),
        ("篮球", "喜欢篮球和足球", "今天天气很好", {}),
    ],
)
@pytest.mark.parametrize("filler_count", [40, 43])
def test_snippet_long_document_is_truncated_around_term(
    term, phrase, filler, options, filler_count
):
    documents = [("a", f"{filler * filler_count}{phrase} {filler * 40}"), ("b", "tea")]
    (snippet,) = find_examples(term, documents, **options)
    assert re.fullmatch(f"a: ….{{30,}}{phrase}.{{30,}}…", snippet)
    assert len(snippet) == len("a: ……") + 160
