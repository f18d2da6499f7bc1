"""The choice of the analyzers, selectors and folds to evaluate."""

import csv
import io
import random

import numpy as np
import pytest

from featsel_cli.evaluation import search
from featsel_cli.evaluation.grid import ParameterGrid
from featsel_cli.options.selection import CountOrPercent
from helpers.evaluation_data import (
    WORD_TOKENIZER,
    evaluate_documents,
    generate_noise_documents,
    generate_system_call_tsv,
    parse_recommended_arguments,
)
from helpers.serialization import format_csv, format_tsv


def escape_character(word, index):
    """Return `word` with the character at `index` replaced by an HTML character reference."""
    return f"{word[:index]}&#{ord(word[index])};{word[index + 1 :]}"


def test_analyzer_search_informative_word_order_recommends_bigrams(featsel, write_file):
    bigrams = {"a": ["dog bites", "man runs"], "b": ["bites dog", "runs man"]}
    documents = [
        (label, f"{bigrams[label][index % 2]} {text}")
        for index, (label, text) in enumerate(generate_noise_documents(200, seed=0))
    ]
    path = write_file("corpus.tsv", format_tsv(documents))
    result = featsel("evaluate", path, "-k", 4, "--to", "csv")
    macro_f1_by_analysis = {
        row["analysis"]: float(row["macro_f1"])
        for row in csv.DictReader(io.StringIO(result.stdout))
        if row["strategy"] == "forward"
    }
    assert macro_f1_by_analysis["words"] < 0.65
    assert macro_f1_by_analysis["words,ngrams=1-2"] > 0.99
    ranking = featsel(*parse_recommended_arguments(result))
    assert set(ranking.names) == {*bigrams["a"], *bigrams["b"]}

    explicit_result = featsel("evaluate", path, "-k", 4, "--ngrams", 1)
    assert {row["analysis"] for row in explicit_result.rows} == {"words"}


def test_analyzer_search_html_text_recommends_cleaning(featsel, write_file):
    """Each class's word has six spellings until the character references are decoded."""
    rng = random.Random(0)
    labels = ["garden", "planet"] * 100
    words = [escape_character(label, rng.randrange(6)) for label in labels]
    documents = [
        (label, f"<p>{word} w{index} w{rng.randrange(50)}</p>")
        for index, (label, word) in enumerate(zip(labels, words, strict=True))
    ]
    path = write_file("corpus.tsv", format_tsv(documents, header=None))
    arguments = parse_recommended_arguments(featsel("evaluate", path, "-m", "ig", "-k", 2))
    assert arguments[arguments.index("--clean") + 1] == "html"
    assert set(featsel(*arguments).names) == {"garden", "planet"}


def test_search_over_cost_limit_prunes_only_default_selectors_and_folds(monkeypatch):
    """`rank` selects the redundant terms x and y, which mark one class; `forward` does not."""
    monkeypatch.setattr(search, "MAX_EXHAUSTIVE_SEARCH_COST", 0)
    monkeypatch.setattr(search, "MAX_TOTAL_COST", 0)
    class_terms = {"a": "x y", "b": "z", "c": ""}
    noise_documents = generate_noise_documents(300, seed=0)
    documents = [
        (label, f"{class_terms[label]} {text}")
        for label, (_, text) in zip("aaabcc" * 50, noise_documents, strict=True)
    ]

    def evaluate_grid(**parameters):
        grid = ParameterGrid(selection_sizes=[CountOrPercent.parse(2)], **parameters)
        return evaluate_documents(documents, grid, ngrams=1)

    default = evaluate_grid()
    assert "pruned for low scores on a sample: ig rank" in default.summary
    assert "ig rank" not in {result.selector_name for result in default.selections}
    assert (default.fold_count, default.best.macro_f1) == (2, 1)

    explicit = evaluate_grid(methods=["ig"], strategies=["rank", "forward"])
    assert (explicit.fold_count, len(explicit.selections)) == (5, 2)
    assert evaluate_grid(folds=3).fold_count == 3


@pytest.mark.parametrize("strategy", ["forward", "mrmr"])
def test_second_pass_strategy_with_min_score_uses_explicit_method(featsel, write_file, strategy):
    rng = np.random.default_rng(0)
    labels = (np.arange(3000) % 10 < 3).astype(int)
    rates = [0.25 + 0.5 * labels, 0.45 + 0.14 * labels, 0.45 + 0.14 * labels, 0.5]
    columns = [np.where(rng.random(3000) < rate, "yes", "no") for rate in rates]
    header = ("strong", "weak1", "weak2", "noise", "label")
    path = write_file("table.csv", format_csv([header, *zip(*columns, labels, strict=True)]))
    options = ["-m", "iv", "--strategy", strategy, "--min-score", 0.03, "--top", 4]
    result = featsel("evaluate", path, *options)
    assert (result.rows[1]["method"], result.rows[1]["features"]) == ("iv", "3")
    ranking = featsel(*parse_recommended_arguments(result))
    assert set(ranking.names) == {"strong", "weak1", "weak2"}


def test_empty_selection_is_omitted_by_default_and_fails_if_explicit(featsel):
    corpus = generate_system_call_tsv(60, seed=0)
    result = featsel("evaluate", *WORD_TOKENIZER, stdin=corpus)
    assert {row["strategy"] for row in result.rows} == {"all", "rank", "forward"}
    result.assert_stderr_contains("selecting no features", "round-robin")

    explicit_result = featsel(
        "evaluate", *WORD_TOKENIZER, "--strategy", "round-robin", stdin=corpus
    )
    explicit_result.assert_error("nothing is selected")
