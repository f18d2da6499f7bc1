"""The recommendation and the results that `--evaluate` adds to a report."""

import random
import re
import shlex

import pytest

from helpers.report_pages import get_column_cells, get_texts


def format_documents(label, word, numbers):
    """Return a TSV line for each of `numbers`, with `word` and a token unique to that number."""
    return "".join(f"{label}\t{word} n{number}\n" for number in numbers)


def test_results_table_matches_evaluate_output(open_report, featsel, sample_directory):
    corpus = sample_directory / "news.tsv"
    options = ["--folds", 2, "--seed", 3]
    rows = featsel("evaluate", corpus, *options).rows
    page = open_report("--evaluate", *options, stdin=corpus.read_bytes())
    cells = [cell.split(" ± ") for cell in get_column_cells(page, "evaluation-results", "macro-F1")]
    expected_means = [float(row["macro_f1"]) for row in rows]
    expected_errors = [float(row["macro_f1_sd"]) / 2**0.5 for row in rows]
    assert [float(mean) for mean, _ in cells] == pytest.approx(expected_means, abs=6e-4)
    assert [float(error) for _, error in cells] == pytest.approx(expected_errors, abs=6e-4)


def test_results_table_marks_recommended_row(open_report, sample_directory):
    page = open_report(sample_directory / "news.tsv", "--evaluate", "--folds", 2)
    selector, size, *_ = get_texts(page, "#evaluation-results .marked td")
    name = selector.removesuffix(" ◀\xa0recommended")
    assert re.match(
        rf"Keep {size} terms?, selected by {name}\.", page.inner_text("#recommendation")
    )
    row = page.locator("#evaluation-results .marked").bounding_box()
    box = page.locator("#evaluation-results .scroll").bounding_box()
    assert box["y"] < row["y"] < box["y"] + box["height"] - row["height"]


def test_report_explains_each_vocabulary_size(open_report, featsel, sample_directory):
    arguments = [sample_directory / "news.tsv", "--tokenizer", "words", "--min-df", 2]
    result = featsel("score", *arguments)
    term_count = result.summary_counts.feature_count
    page = open_report(*arguments, "--top", 5, "--evaluate", "--folds", 2)
    caption = page.inner_text("#selection")
    assert f"5 of {len(result.rows)} candidates" in caption
    assert f"candidates are those of the {term_count} terms that" in caption
    training_count = get_column_cells(page, "evaluation-results", "terms")[0]
    assert f"has {training_count}, not the {term_count} at" in page.inner_text("#feature-counts")


def test_recommendation_comes_first_and_flags_different_selection(
    open_report, featsel, sample_directory, write_file
):
    corpus = write_file("news.tsv", (sample_directory / "news.tsv").read_bytes())
    expected_command = featsel("evaluate", corpus, "--folds", 2).stderr.splitlines()[-1].split()
    page = open_report(corpus, "--top", 7, "--evaluate", "--folds", 2)
    assert page.locator("#recommendation pre").bounding_box()["y"] < 400
    actual_command = shlex.split(page.inner_text("#recommendation pre"))
    assert featsel(*actual_command[1:]).rows == featsel(*expected_command[1:]).rows
    expected_terms = featsel(*expected_command[1:]).names
    assert get_column_cells(page, "recommended-ranking", "term") == expected_terms
    assert ", ".join(expected_terms[:3]) in page.inner_text("#recommendation")
    assert "not the selection shown" in page.inner_text("#recommendation")
    page = open_report(*actual_command[2:], "--evaluate", "--folds", 2)
    assert "not the selection shown" not in page.inner_text("#recommendation")


def test_evaluation_with_test_file_shows_class_metrics_and_duplicates(open_report, write_file):
    train_lines = [
        "label\ttext\n",
        format_documents("cat", "purr", range(30)),
        format_documents("dog", "bark", range(30, 60)),
        format_documents("dog", "bark", range(30, 33)),
    ]
    test_lines = [
        "label\ttext\n",
        format_documents("cat", "purr", range(60, 78)),
        format_documents("cat", "bark", range(78, 80)),
        format_documents("dog", "bark", range(80, 100)),
        format_documents("cat", "purr", range(4)),
    ]
    train_name = write_file("train.tsv", "".join(train_lines))
    test_name = write_file("test.tsv", "".join(test_lines))
    page = open_report(train_name, "--tokenizer", "words", "--evaluate", "--test", test_name)
    assert get_column_cells(page, "class-metrics", "class") == ["cat", "dog"]
    assert get_column_cells(page, "class-metrics", "recall") == ["0.900", "1.000"]
    assert get_column_cells(page, "class-metrics", "F1") == [f"{36 / 38:.3f}", f"{40 / 42:.3f}"]
    assert get_texts(page, "#confusions :is(bdi, .value)") == ["cat", "dog", "2"]
    assert "0.950" in get_column_cells(page, "evaluation-results", "ROC AUC")
    # `dog` is the larger training class, and half of the 40 new test documents: F1 is 2/3 and 0.
    expected_baseline = "dog, gives a macro-F1 of 0.333 and an accuracy of 0.500"
    assert expected_baseline in page.inner_text("#baseline")
    assert "3 duplicate documents" in page.inner_text("#recommendation")
    assert "4 of the test file's documents" in page.inner_text("#recommendation")


def test_recommendation_random_labels_reports_chance_performance(open_report):
    generator = random.Random(0)
    lines = [
        f"{generator.choice('ab')}\tw{generator.randrange(40)} v{index % 47}\n"
        for index in range(200)
    ]
    page = open_report("--evaluate", "--folds", 2, stdin="label\ttext\n" + "".join(lines))
    assert page.inner_text("#recommendation").startswith("No selection performs better than chance")


def test_report_explains_vocabulary_size_of_another_analysis(open_report):
    lines = format_documents("a", "the dog bites the man", range(40))
    lines += format_documents("b", "the man bites the dog", range(40, 80))
    page = open_report("--evaluate", "--folds", 2, stdin="label\ttext\n" + lines)
    expected = r"scored best, words,ngrams=1-2.* use words, which gives 84\."
    assert re.search(expected, page.inner_text("#other-analysis"))
    assert "under the other analysis" in page.inner_text("#feature-counts")
