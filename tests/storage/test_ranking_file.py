"""--vocab reads a saved ranking or a bare list, also after other programs have edited it."""

import csv
import io
from collections import Counter

import pandas as pd
import pytest

from helpers.paths import FIXTURES_DIRECTORY
from helpers.runner import FeatselRunner
from helpers.saved_rankings import parse_frame, take_lines
from helpers.serialization import format_tsv
from reference.corpus import ReferenceCorpus
from reference.tokenizer import extract_terms

# Terms that resemble missing values, formulas, quoted fields, headers, numbers or JSON.
SPECIAL_TERMS = (
    """null nan =1+1 '=x +a -b @c "quoted" " a,b a;b term column 007 {"term":1} é 篮球"""
)
DOCUMENTS = [
    ("=a", f"{SPECIAL_TERMS} shared words"),
    ("b", "shared Words and other words"),
    ("b", "null and void and more"),
]
ANALYZER_KEYWORDS = {"tokenizer": "whitespace", "ngrams": (1, 2)}
ANALYZER_ARGUMENTS = ["--tokenizer", "whitespace", "--ngrams", "1-2"]


@pytest.fixture(scope="module")
def rankings(tmp_path_factory):
    """Return the text of the ranking of DOCUMENTS, by output format."""
    featsel = FeatselRunner(tmp_path_factory.mktemp("rankings"))
    corpus = format_tsv(DOCUMENTS)
    return {
        format_name: featsel("score", *ANALYZER_ARGUMENTS, "--to", format_name, stdin=corpus).stdout
        for format_name in ("tsv", "csv", "jsonl", "terms")
    }


@pytest.fixture
def filter_documents(featsel, write_file):
    """Return a function that filters DOCUMENTS to svmlight with the text of a vocabulary."""
    path = write_file("in.tsv", format_tsv(DOCUMENTS))

    def run_filter(vocabulary, *options):
        arguments = ["filter", path, "--vocab", "-", "--to", "svmlight", *options]
        return featsel(*arguments, stdin=vocabulary)

    return run_filter


def format_svmlight(terms, documents, **analyzer_keywords):
    """Return the reference counts of `terms` in `documents`, with 1-based classes and indices."""
    classes = sorted({label for label, _ in documents})
    lines = []
    for label, text in documents:
        counts = Counter(extract_terms(text, **analyzer_keywords))
        entries = [
            f" {index}:{counts[term]}" for index, term in enumerate(terms, 1) if counts[term]
        ]
        lines.append(f"{classes.index(label) + 1}{''.join(entries)}\n")
    return "".join(lines)


def assert_has_term_counts(result, terms):
    """Assert that `result` is the svmlight matrix of `terms` in DOCUMENTS."""
    assert result.exit_status == 0, result.stderr
    assert result.stdout == format_svmlight(terms, DOCUMENTS, **ANALYZER_KEYWORDS)


def remove_header(text):
    return text.partition("\n")[2]


@pytest.mark.parametrize("format_name", ["tsv", "csv", "jsonl"])
def test_ranking_in_each_format_gives_reference_matrix(filter_documents, rankings, format_name):
    terms = rankings["terms"].splitlines()
    assert set(terms) == set(ReferenceCorpus(DOCUMENTS, **ANALYZER_KEYWORDS).df)
    assert_has_term_counts(filter_documents(rankings[format_name]), terms)


@pytest.mark.parametrize(
    ("format_name", "convert"),
    [
        pytest.param("csv", lambda text: "\ufeff" + text.replace("\n", "\r\n"), id="windows"),
        pytest.param("tsv", remove_header, id="no_tsv_header"),
        pytest.param("csv", remove_header, id="no_csv_header"),
        pytest.param("tsv", lambda text: parse_frame(text).to_csv(), id="pandas_index"),
        pytest.param(
            "tsv", lambda text: parse_frame(text).to_csv(sep="\t", index=False), id="pandas_tsv"
        ),
        pytest.param(
            "csv", lambda text: parse_frame(text, sep=",").to_csv(sep=";"), id="pandas_semicolons"
        ),
        pytest.param(
            "tsv",
            lambda text: parse_frame(text).to_json(orient="records", lines=True),
            id="pandas_jsonl",
        ),
    ],
)
def test_converted_ranking_gives_reference_matrix(filter_documents, rankings, format_name, convert):
    result = filter_documents(convert(rankings[format_name]))
    assert_has_term_counts(result, rankings["terms"].splitlines())


def test_ranking_after_head_or_sort_numbers_features_by_row(filter_documents, rankings):
    terms = rankings["terms"].splitlines()
    assert_has_term_counts(filter_documents(take_lines(rankings["tsv"], 6)), terms[:5])
    reversed_ranking = parse_frame(rankings["tsv"])[::-1].to_csv()
    assert_has_term_counts(filter_documents(reversed_ranking), terms[::-1])


def test_ranking_after_grep_keeps_analysis_and_loses_training_metadata(filter_documents, rankings):
    lines = rankings["tsv"].splitlines(keepends=True)
    [row] = [line for line in lines if line.startswith("shared words\t")]
    assert filter_documents(row, "--classes", "=a,b").stdout == "1 1:1\n2 1:1\n2\n"
    filter_documents(row).assert_error("--classes")
    result = filter_documents(row, "--classes", "=a,b", "--weight", "tfidf")
    result.assert_error("tfidf", "training")


def test_csv_ranking_escapes_formulas(rankings):
    rows = list(csv.DictReader(io.StringIO(rankings["csv"])))
    assert {"'=1+1", "''=x", "'+a", "'-b", "'@c"} <= {row["term"] for row in rows}
    cells = [cell for row in rows for cell in row.values()]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def test_version_1_ranking_gives_reference_matrix(featsel, sample_directory):
    ranking_path = FIXTURES_DIRECTORY / "news-v1.tsv"
    corpus_path = sample_directory / "news.tsv"
    terms = [line.split("\t")[0] for line in ranking_path.read_text().splitlines()[1:]]
    documents = [line.split("\t") for line in corpus_path.read_text().splitlines()[1:]]
    result = featsel("filter", corpus_path, "--vocab", ranking_path, "--to", "svmlight")
    assert result.stdout == format_svmlight(terms, documents)


def test_ranking_of_newer_version_is_rejected(filter_documents, rankings):
    result = filter_documents(rankings["tsv"].replace('"version":2', '"version":4'))
    result.assert_error("newer", "upgrade")


def test_ranking_without_rows_is_rejected(filter_documents, rankings):
    filter_documents(rankings["tsv"].partition("\n")[0]).assert_error("empty")


def test_term_blanked_by_pandas_is_rejected_with_remedy(filter_documents, rankings):
    ranking = parse_frame(rankings["tsv"], keep_default_na=True).to_csv()
    filter_documents(ranking).assert_error("keep_default_na=False")
    bare_list = pd.Series(["shared", None]).to_csv(index=False, header=False)
    filter_documents(bare_list).assert_error("line 2", "keep_default_na=False")


def test_analyzer_options_may_repeat_but_not_contradict_ranking(filter_documents, rankings):
    result = filter_documents(rankings["tsv"], *ANALYZER_ARGUMENTS)
    assert_has_term_counts(result, rankings["terms"].splitlines())
    result = filter_documents(rankings["tsv"], "--ngrams", "1")
    result.assert_error("--ngrams", "ngrams=1-2", exit_status=2)


def test_ranking_with_mixed_analyses_is_rejected(filter_documents, rankings):
    result = filter_documents(rankings["tsv"] + "x\t1\t1\tb\t1\t1\tchars\t\n")
    result.assert_error("analysis", "chars")


@pytest.mark.parametrize(
    ("term", "expected_option"),
    [("Words", "--keep-case"), ("shared words", "--ngrams 1-2"), ("a,b", "--tokenizer")],
)
def test_bare_list_with_impossible_term_suggests_option(filter_documents, term, expected_option):
    filter_documents(f"void\n{term}\n").assert_error("line 2", term, expected_option)


@pytest.mark.parametrize(
    "options",
    [
        ["--ngrams", "1-2", "--stem", "english"],
        ["--tokenizer", "chars", "--ngrams", "1-2"],
        ["--tokenizer", "whitespace", "--keep-case"],
        ["--pattern", r"\S+ ?\S"],
    ],
    ids=" ".join,
)
def test_bare_list_as_written_matches_every_term(featsel, write_file, options):
    scripts = "İstanbul ΟΔΟΣ ǅ ß ẞ ﬁn ½ ™ ㎒ ´ ¨ J̌ ᴬ 𝐀 แนะนำ हिन्दी 東京タワー 太差了 a\u200db 😀"
    documents = [("1", f"{SPECIAL_TERMS} {scripts}"), ("2", "some other words")]
    path = write_file("in.tsv", format_tsv(documents))
    bare_list = featsel("score", path, *options, "--to", "terms").stdout
    result = featsel("filter", path, "--vocab", "-", *options, "--to", "svmlight", stdin=bare_list)
    assert result.exit_status == 0, result.stderr
    actual_indices = {int(entry.split(":")[0]) for entry in result.stdout.split() if ":" in entry}
    assert actual_indices == set(range(1, bare_list.count("\n") + 1))


def test_terms_extension_forces_bare_list(featsel, write_file):
    write_file("in.tsv", format_tsv(DOCUMENTS))
    write_file("list.terms", '{"term":1}\nnull\n')
    result = featsel("filter", "in.tsv", "--vocab", "list.terms", "--tokenizer", "whitespace")
    assert result.rows[0]["text"] == 'null {"term":1}'


def test_bare_list_first_line_like_header_is_kept_and_reported(filter_documents):
    result = filter_documents("term\nvoid\n", "--classes", "=a,b")
    assert result.stdout == "1 1:2\n2\n2 2:1\n"
    result.assert_stderr_contains("first line", "'term'")


def test_bare_list_repeated_term_keeps_first_index(filter_documents):
    result = filter_documents("void\nnull\nvoid\nand\n", "--positive", "b")
    assert result.stdout.endswith("1 1:1 2:1 3:2\n")
