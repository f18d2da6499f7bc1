"""Every scoring method, against published values and the reference implementation."""

import math
import random

import pytest
from scipy import stats

from helpers.documents import generate_documents
from helpers.scores import approx_printed
from helpers.serialization import format_tsv
from reference.corpus import ReferenceCorpus
from reference.formulas import METHOD_NAMES, compute_expected_counts
from reference.p_values import select_benjamini_hochberg

DOCUMENTS = [*generate_documents(1), ("c0", ""), ("c3", "?!")]
CORPUS = ReferenceCorpus(DOCUMENTS)
SUPERVISED_METHODS = [name for name in METHOD_NAMES if name not in ("frequency", "tf")]
BASKETBALL_SCORES = {
    "frequency": 120,
    "DF": 120,
    "Chi2": 11.11111111,
    "ig": 0.03949107030,
    "mi": 0.2602429453,
    "mi-signed": -0.03223830510,
    "ece": 0.01750529665,
    "f": 11.64705882,
    "tf": 120,
    "g2": 10.94924961,
    "bns": 0.6840744024,
}


def format_method_options(method, combine):
    return ["-m", method, "--combine", combine] if combine else ["-m", method]


def find_common_terms(class_names=(None,)):
    """Return the terms whose expected counts all reach 5 in the tables of `class_names`.

    A name gives that class's one-vs-rest table, and None gives the joint table.
    """

    def is_common(term, class_name):
        expected_counts = compute_expected_counts(CORPUS.build_contingency_table(term, class_name))
        return min(min(row) for row in expected_counts) >= 5

    terms = [term for term in CORPUS.df if all(is_common(term, name) for name in class_names)]
    assert terms
    return terms


@pytest.mark.parametrize(("method", "expected"), BASKETBALL_SCORES.items())
def test_score_on_basketball_sample_matches_known_value(
    featsel, sample_directory, method, expected
):
    result = featsel("score", sample_directory / "basketball.tsv", "--method", method)
    row = result.rows_by_name["篮球"]
    assert float(row["score"]) == approx_printed(expected)
    assert (row["class"], row["df"], row["class_df"]) == ("体育", "120", "100")


@pytest.mark.parametrize(("method", "expected"), [("chi2", 284.2863183), ("ig", 0.0001105355861)])
def test_score_matches_manning_raghavan_schuetze_example(featsel, method, expected):
    text = "label\ttext\n" + "poultry\texport a\n" * 49 + "other\texport a\n" * 27652
    text += "poultry\tb a\n" * 141 + "other\tb a\n" * 774106
    result = featsel("score", "--text", "text", "-m", method, stdin=text)
    assert result.scores["export"] == approx_printed(expected)


def test_keyness_matches_keyness_package_example(featsel):
    """The README of that package compares 30 tokens with 33, and prints three decimals."""
    prefix = "here is an example of the text in corpus"
    documents = [("a", f"{prefix} {word}") for word in ("first", "second", "third")]
    documents += [("b", f"{text} reference") for _, text in documents]
    scores = featsel("score", "--text", "text", "-m", "keyness", stdin=format_tsv(documents)).scores
    assert [round(scores[term], 3) for term in ("reference", "is", "first")] == [3.88, 0.014, 0.005]


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_ranking_with_four_classes_matches_reference(featsel, method):
    result = featsel("score", "-m", method, stdin=format_tsv(DOCUMENTS))
    scores = result.scores
    assert scores == approx_printed(CORPUS.compute_scores(method))
    to_ranking_score = abs if method == "mi-signed" else float
    assert result.names == sorted(scores, key=lambda term: (-to_ranking_score(scores[term]), term))
    assert all(0 <= p_value <= 1 for p_value in result.parse_numbers("p_value").values())


@pytest.mark.parametrize(
    ("method", "combine"),
    [(method, "mean") for method in SUPERVISED_METHODS]
    + [(method, "max") for method in ("chi2", "ig", "mi", "mi-signed", "ece", "f")],
)
def test_combined_one_vs_rest_scores_match_reference(featsel, method, combine):
    result = featsel("score", "-m", method, "--combine", combine, stdin=format_tsv(DOCUMENTS))
    assert result.scores == approx_printed(CORPUS.compute_scores(method, combine))


def test_default_ranking_has_information_gain_df_and_top_class(featsel):
    result = featsel("score", stdin=format_tsv(DOCUMENTS))
    result.assert_read(len(DOCUMENTS), 4)
    assert result.scores == approx_printed(CORPUS.compute_scores("ig", "joint"))
    assert result.parse_numbers("df") == CORPUS.df
    for term, row in result.rows_by_name.items():
        assert (row["class"], int(row["class_df"])) in CORPUS.find_top_classes(term), term


def test_mi_with_many_equal_classes_matches_reference(featsel):
    documents = generate_documents(2, class_sizes=[6] * 60)
    result = featsel("score", "-m", "mi", stdin=format_tsv(documents))
    assert result.scores == approx_printed(ReferenceCorpus(documents).compute_scores("mi"))


@pytest.mark.parametrize(("method", "combine"), [("ig", None), ("f", "mean"), ("log-odds", None)])
def test_scores_with_many_unequal_classes_match_reference(featsel, method, combine):
    class_sizes = [4 + class_index % 9 for class_index in range(45)]
    documents = generate_documents(3, class_sizes=class_sizes, vocabulary_size=60)
    result = featsel("score", *format_method_options(method, combine), stdin=format_tsv(documents))
    expected = ReferenceCorpus(documents).compute_scores(method, combine)
    assert result.scores == approx_printed(expected)


@pytest.mark.parametrize(
    ("method", "combine"),
    [("ig", None), ("chi2", "mean"), ("f", None), ("log-odds", None), ("frequency", None)],
)
def test_multilabel_scores_match_reference(featsel, method, combine):
    rng = random.Random(3)
    documents = [
        ([label, *rng.sample(["c1", "p", "q"], rng.randint(0, 2))], text)
        for label, text in DOCUMENTS
    ]
    tsv = format_tsv([("|".join(labels), text) for labels, text in documents])
    options = format_method_options(method, combine)
    result = featsel("score", "--label-separator", "|", *options, stdin=tsv)
    result.assert_read(len(documents), 6)
    expected = ReferenceCorpus(documents).compute_scores(method, combine)
    assert result.scores == approx_printed(expected)
    assert result.parse_numbers("df") == CORPUS.df


@pytest.mark.parametrize("method", SUPERVISED_METHODS)
def test_scores_of_constant_and_separating_terms_are_not_nan(featsel, method):
    documents = [("a", "always zonly x y")] * 7 + [("b", "always y")] * 2 + [("b", "always x")] * 2
    result = featsel("score", "--text", "text", "-m", method, stdin=format_tsv(documents))
    assert not any(map(math.isnan, result.scores.values()))
    constant_row = result.rows_by_name["always"]
    # For token-based methods the term is not constant, as its fraction of the tokens varies.
    if method not in ("log-odds", "keyness"):
        assert (float(constant_row["p_value"]), constant_row["class"]) == (1, "")
        assert float(constant_row["score"]) == 0
        assert not constant_row["score"].startswith("-")
    if method == "f":
        assert (result.names[0], result.scores["zonly"]) == ("zonly", math.inf)


@pytest.mark.parametrize("method", ["log-odds", "keyness", "f"])
def test_occurrence_method_reports_class_by_occurrences(featsel, method):
    documents = [("a", "x " * (8 + row % 2) + "y") for row in range(30)] + [("a", "y")]
    documents += [("b", "x y y y y")] * 30
    result = featsel("score", "--text", "text", "-m", method, stdin=format_tsv(documents))
    row = result.rows_by_name["x"]
    assert (row["class"], row["class_df"]) == ("a", "30")
    score = ReferenceCorpus(documents).compute_score("x", method)
    if method == "f":
        expected = stats.f.sf(score, 1, 59)
    else:
        expected = stats.chi2.sf(score**2 if method == "log-odds" else score, 1)
    assert float(row["p_value"]) == pytest.approx(expected, rel=1e-5, abs=0)


@pytest.mark.parametrize("method", ["chi2", "f"])
def test_common_term_p_value_comes_from_asymptotic_test(featsel, method):
    p_values = featsel("score", "-m", method, stdin=format_tsv(DOCUMENTS)).parse_numbers("p_value")
    for term in find_common_terms():
        if method == "f":
            expected = stats.f_oneway(*CORPUS.count_occurrences(term)).pvalue
        else:
            table = CORPUS.build_contingency_table(term)
            expected = stats.chi2_contingency(table, correction=False).pvalue
        assert p_values[term] == pytest.approx(expected, rel=1e-5, abs=0), term


def test_one_vs_rest_p_values_are_bonferroni_corrected(featsel):
    result = featsel("score", "-m", "chi2", "--combine", "max", stdin=format_tsv(DOCUMENTS))
    p_values = result.parse_numbers("p_value")
    for term in find_common_terms(CORPUS.classes):
        expected = min(1, 4 * stats.chi2.sf(CORPUS.compute_score(term, "chi2", "max"), 1))
        assert p_values[term] == pytest.approx(expected, rel=1e-5, abs=0), term


@pytest.mark.parametrize(
    ("method", "combine"), [("chi2", None), ("f", None), ("ig", None), ("chi2", "max")]
)
def test_p_values_of_rare_terms_in_rare_classes_are_valid(featsel, method, combine):
    rng = random.Random(4)
    labels = ["big"] * 1500 + ["middle"] * 460 + ["small"] * 30 + ["tiny"] * 10
    noise = [(label, " ".join(f"w{rng.randrange(8000)}" for _ in range(8))) for label in labels]
    result = featsel("score", *format_method_options(method, combine), stdin=format_tsv(noise))
    p_values = result.parse_numbers("p_value")
    assert sum(p_value < 0.001 for p_value in p_values.values()) <= 0.002 * len(p_values)
    assert select_benjamini_hochberg(p_values, 0.05) == set()
