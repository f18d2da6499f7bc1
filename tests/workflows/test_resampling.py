"""--resamples, --seed and --min-stability in the commands."""

import numpy as np
import pandas as pd
import pytest

from featsel_cli import DataError, count_terms, rank_features
from featsel_cli.features.tabular import row_store
from featsel_cli.text.analyzer import TextAnalyzer
from helpers.documents import generate_documents
from helpers.serialization import format_tsv

DOCUMENTS = generate_documents(0)
SCORE_ARGUMENTS = ("score", "a.tsv", "--top", 15, "--resamples", 10)


@pytest.fixture(autouse=True)
def corpus_file(write_file):
    write_file("a.tsv", format_tsv(DOCUMENTS))


def test_resamples_depend_on_the_seed_but_not_on_jobs_or_stdin(featsel):
    expected = featsel(*SCORE_ARGUMENTS, "-j", 1)
    from_stdin = featsel("score", *SCORE_ARGUMENTS[2:], "-j", 3, stdin=format_tsv(DOCUMENTS))
    assert from_stdin.rows == expected.rows
    reseeded = featsel(*SCORE_ARGUMENTS, "--seed", 1)
    assert reseeded.scores == expected.scores
    assert reseeded.parse_numbers("stability") != expected.parse_numbers("stability")


def test_resamples_tokenize_each_document_once(monkeypatch):
    text_counts = []
    extract_terms = TextAnalyzer.extract_terms

    def record_texts(analyzer, texts, **options):
        text_counts.append(len(texts))
        return extract_terms(analyzer, texts, **options)

    monkeypatch.setattr(TextAnalyzer, "extract_terms", record_texts)
    rank_features(DOCUMENTS, top=5, resamples=6)
    assert sum(text_counts) == len(DOCUMENTS)


def test_min_stability_drops_rows_of_the_ranking_and_of_filter(featsel):
    stability = featsel(*SCORE_ARGUMENTS).parse_numbers("stability")
    expected = [term for term, value in stability.items() if value >= 0.8]
    assert 0 < len(expected) < len(stability)
    arguments = (*SCORE_ARGUMENTS[1:], "--min-stability", 0.8)
    assert featsel("score", *arguments).names == expected
    filtered_terms = {
        term for row in featsel("filter", *arguments).rows for term in row["text"].split()
    }
    assert filtered_terms == set(expected)


def test_resamples_without_top_use_the_default_size_and_keep_all_rows():
    ranking = rank_features(DOCUMENTS, resamples=10)
    assert len(ranking) == len(rank_features(DOCUMENTS))
    assert ranking["stability"].sum() == pytest.approx(6)
    assert "each with `top=6`" in ranking.attrs["summary"]


def test_resamples_with_a_single_class_select_nothing():
    ranking = rank_features([("a", "x"), ("a", "x"), ("b", "y")], top=2, resamples=8)
    assert list(ranking["stability"]) == [0.5, 0.5]


def test_resamples_on_quantiles_approximate_those_on_all_values(monkeypatch):
    generator = np.random.default_rng(0)
    labels = np.arange(3000) % 2
    frame = pd.DataFrame({f"x{index}": generator.normal(labels * 0.4) for index in range(8)})
    frame["label"] = labels
    actual = rank_features(frame, top=4, resamples=20)["stability"]
    monkeypatch.setattr(row_store, "MAX_DISTINCT_VALUES", len(frame))
    expected = rank_features(frame, top=4, resamples=20)["stability"]
    assert list(actual) == pytest.approx(list(expected), abs=0.11)


def test_resamples_of_svmlight_match_those_of_the_dense_table(tmp_path):
    generator = np.random.default_rng(0)
    labels = np.arange(100) % 2
    values = generator.poisson(0.5 + 0.2 * labels[:, None], (100, 6))
    lines = [
        f"{label} " + " ".join(f"{index}:{value}" for index, value in enumerate(row, 1) if value)
        for label, row in zip(labels, values, strict=True)
    ]
    (tmp_path / "a.svm").write_text("\n".join(lines))
    frame = pd.DataFrame(values, columns=list("123456")).assign(label=labels)
    for method in "ig", "f":
        expected = rank_features(frame, method=method, top=3, resamples=8)
        actual = rank_features(tmp_path / "a.svm", method=method, top=3, resamples=8)
        assert list(actual["stability"]) == list(expected["stability"])


def test_resamples_of_counts_are_refused(featsel, tmp_path):
    counts = count_terms(DOCUMENTS)
    with pytest.raises(DataError, match="`resamples` requires the documents"):
        rank_features(counts, resamples=4)
    counts.save(tmp_path / "a.counts")
    featsel("score", "a.counts", "--resamples", 4).assert_error("--resamples needs the documents")


@pytest.mark.parametrize(
    ("arguments", "fragment"),
    [
        ("score --min-stability 0.5", "add `--resamples"),
        ("score --seed 1", "add `--resamples"),
        ("score --resamples 4 --min-stability 80", "between 0 and 1"),
        ("score --resamples 4 --cluster unused", "--cluster returns only their counts"),
        ("train --top 5 --resamples 4", "add `--min-stability"),
        ("filter --vocab a.tsv --resamples 4", "--resamples does not apply with --vocab"),
    ],
)
def test_resamples_misuse_is_a_usage_error(featsel, arguments, fragment):
    featsel(*arguments.split(), "a.tsv").assert_error(fragment, exit_status=2)
