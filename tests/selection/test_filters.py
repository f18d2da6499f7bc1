"""The filters on document frequency, score, p-value and missing values, also with --top."""

import math

import pytest

from helpers.column_ranking import generate_applicants_csv
from helpers.documents import generate_documents
from helpers.scores import approx_printed
from helpers.serialization import format_csv, format_tsv
from reference.corpus import ReferenceCorpus
from reference.p_values import select_benjamini_hochberg
from reference.ranking import sort_by_printed_score

DOCUMENTS = generate_documents(5, class_sizes=(90, 60, 50), vocabulary_size=60)
CORPUS_TSV = format_tsv(DOCUMENTS)
CORPUS = ReferenceCorpus(DOCUMENTS)
CHI2_SCORES = CORPUS.compute_scores("chi2")
RANKED_TERMS = sort_by_printed_score(CHI2_SCORES)
# Both limits equal the df of a term, which tests that they are inclusive.
SORTED_DF = sorted(CORPUS.df.values())
MIN_DF = SORTED_DF[len(SORTED_DF) // 3]
MAX_DF = SORTED_DF[-4]


def filter_terms_by_df(min_df=0, max_df=math.inf):
    """Return the RANKED_TERMS whose document frequency is within the inclusive limits."""
    return [term for term in RANKED_TERMS if min_df <= CORPUS.df[term] <= max_df]


def take_percent(terms, percent):
    """Return the first `percent` of `terms`, rounded up."""
    return terms[: math.ceil(len(terms) * percent / 100)]


EXPECTED_TERMS_BY_OPTIONS = {
    "": RANKED_TERMS,
    "--top 7": RANKED_TERMS[:7],
    "-k 100000": RANKED_TERMS,
    "--top 0.1%": RANKED_TERMS[:1],
    f"--min-df {MIN_DF} --max-df {MAX_DF}": filter_terms_by_df(MIN_DF, MAX_DF),
    "--min-df 3.5% --max-df 25%": filter_terms_by_df(7, 50),
    "--min-df 10 --top 33%": take_percent(filter_terms_by_df(min_df=10), 33),
    "--max-df 10 --top 4": filter_terms_by_df(max_df=10)[:4],
    "--min-score 7.77": [term for term in RANKED_TERMS if CHI2_SCORES[term] >= 7.77],
}


@pytest.mark.parametrize("options", EXPECTED_TERMS_BY_OPTIONS)
def test_term_filters_match_reference(featsel, options):
    expected = EXPECTED_TERMS_BY_OPTIONS[options]
    result = featsel("score", "-m", "chi2", *options.split(), stdin=CORPUS_TSV)
    assert result.names == expected
    assert result.scores == approx_printed({term: CHI2_SCORES[term] for term in expected})


@pytest.mark.parametrize(("option", "expected_count"), [("--top", 7), ("--min-df", 94)])
def test_percent_limit_has_no_rounding_error(featsel, option, expected_count):
    # In floating point, 0.07 * 100 is slightly more than 7.
    terms = [f"w{index}" for index in range(100)]
    documents = [("ab"[index % 2], " ".join(terms[: index + 1])) for index in range(100)]
    assert len(featsel("score", option, "7%", stdin=format_tsv(documents)).rows) == expected_count


def test_max_p_keeps_significant_terms_in_rank_order(featsel):
    p_values = featsel("score", stdin=CORPUS_TSV).parse_numbers("p_value")
    expected = [term for term, p_value in p_values.items() if p_value <= 0.01]
    assert featsel("score", "--max-p", "0.01", stdin=CORPUS_TSV).names == expected


def test_fdr_matches_benjamini_hochberg_and_precedes_top(featsel):
    p_values = featsel("score", stdin=CORPUS_TSV).parse_numbers("p_value")
    discoveries = select_benjamini_hochberg(p_values, 0.05)
    expected = [term for term in p_values if term in discoveries]
    assert featsel("score", "--fdr", "0.05", stdin=CORPUS_TSV).names == expected
    actual = featsel("score", "--fdr", "0.05", "--top", "50%", stdin=CORPUS_TSV).names
    assert actual == take_percent(expected, 50)


def test_fdr_test_count_excludes_filtered_terms(featsel):
    rows = [("a", "signal")] * 14 + [("a", "")] * 6 + [("b", "signal")] * 5 + [("b", "")] * 15
    documents = []
    for row_index, (label, text) in enumerate(rows):
        unique_terms = "".join(f" n{row_index}x{term_index}" for term_index in range(9))
        documents.append((label, text + unique_terms))
    corpus = format_tsv(documents)
    featsel("score", "--fdr", "0.05", stdin=corpus).assert_error("--fdr")
    assert featsel("score", "--fdr", "0.05", "--min-df", "2", stdin=corpus).names == ["signal"]


@pytest.mark.parametrize(
    ("option", "value"), [("--min-df", "199"), ("--min-score", "1000"), ("--max-p", "1e-200")]
)
def test_filter_removing_all_terms_fails_without_output_file(featsel, tmp_path, option, value):
    result = featsel("score", f"{option}={value}", "-o", "out.tsv", stdin=CORPUS_TSV)
    result.assert_error(option, value)
    assert list(tmp_path.iterdir()) == []


def test_max_missing_drops_and_reports_column_above_limit(featsel):
    rows = [("complete", "half", "over_half", "label")]
    for index in range(100):
        half = "" if index < 50 else index % 7
        over_half = "" if index < 51 else index % 5
        rows.append((index, half, over_half, index % 2))
    options = ["--numeric", "complete", "--max-missing", "50%"]
    result = featsel("score", *options, stdin=format_csv(rows))
    assert set(result.names) == {"complete", "half"}
    result.assert_stderr_contains("--max-missing 50%", "'over_half' (51.0%)")


def test_column_filters_apply_in_filter_and_evaluate(featsel):
    table = generate_applicants_csv()
    options = ["--max-corr", 0.6, "--max-missing", "10%"]
    filtered_rows = featsel("filter", *options, "--to", "tsv", stdin=table).rows
    assert list(filtered_rows[0]) == ["a", "b", "c", "d", "label"]
    evaluation_rows = featsel("evaluate", *options, "-m", "iv", "-k", "100%", stdin=table).rows
    assert [row["features"] for row in evaluation_rows] == ["6", "4"]


@pytest.mark.parametrize(("option", "value"), [("--max-missing", "5%"), ("--max-corr", "0.5")])
def test_column_filter_on_corpus_is_usage_error(featsel, sample_directory, option, value):
    result = featsel("score", sample_directory / "news.tsv", f"{option}={value}")
    result.assert_error(option, "table", exit_status=2)
