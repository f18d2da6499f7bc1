"""Held-out rows: small classes, duplicates, groups and test files."""

import random

import numpy as np

from helpers.evaluation_data import (
    TEST_DOCUMENTS,
    TRAIN_DOCUMENTS,
    WORD_TOKENIZER,
    generate_noise_documents,
    generate_system_call_tsv,
    write_holdout_files,
)
from helpers.serialization import format_csv, format_tsv


def generate_author_csv(author_ids, seed):
    """Return 15 documents per author, who has a random class and three words that no other uses."""
    rng = random.Random(seed)
    rows = [("author", "label", "text")]
    for author_id in author_ids:
        label = random.Random(author_id).choice("ab")
        for _ in range(15):
            author_word = f"u{author_id}x{rng.randrange(3)}"
            noise_words = [f"w{rng.randrange(300)}" for _ in range(6)]
            rows.append((f"p{author_id}", label, " ".join([author_word, *noise_words])))
    return format_csv(rows)


def test_folds_classes_smaller_than_fold_count_are_reported(featsel, write_file):
    templates = [("a", "apple pie")] * 20 + [("b", "bean soup")] * 2 + [("c", "corn")]
    documents = [(label, f"{text} {index}") for index, (label, text) in enumerate(templates)]
    result = featsel("evaluate", write_file("corpus.tsv", format_tsv(documents)), "-k", 4)
    result.assert_stderr_contains("2 classes too small")
    assert all(0.8 < float(row["accuracy"]) < 1 for row in result.rows)


def test_folds_duplicate_documents_are_counted_and_do_not_leak(featsel, write_file):
    documents = generate_noise_documents(300, seed=0)
    reordered = [(label, " ".join(reversed(text.upper().split()))) for label, text in documents]
    relabeled = [("b" if label == "a" else "a", text) for label, text in documents[:7]]
    path = write_file("corpus.tsv", format_tsv(documents + reordered + documents + relabeled))
    result = featsel("evaluate", path, *WORD_TOKENIZER, "-m", "ig", "-k", 1000)
    assert max(float(row["macro_f1"]) for row in result.rows) < 0.6
    result.assert_stderr_contains(
        "607 duplicate documents (7 labeled differently", "no selection beats chance"
    )


def test_folds_equal_high_entropy_rows_are_duplicates(featsel, write_file):
    rng = np.random.default_rng(0)
    header = [*(f"x{index}" for index in range(60)), "label"]
    rows = [[*rng.normal(size=60).round(3), rng.choice(["u", "v"])] for _ in range(60)]
    path = write_file("table.csv", format_csv([header, *rows * 3]))
    result = featsel("evaluate", path, "--label", "label", "-m", "f", "-k", 1)
    result.assert_stderr_contains("120 duplicate rows")
    assert float(result.rows[0]["accuracy"]) < 0.7


def test_folds_rows_equal_by_chance_are_not_duplicates(featsel, write_file):
    rows = [("color", "label"), *[("red", "u"), ("blue", "v")] * 30]
    path = write_file("table.csv", format_csv(rows))
    result = featsel("evaluate", path, "--table", "--label", "label")
    assert "duplicate" not in result.stderr
    assert result.rows[0]["accuracy"] == "1.0"


def test_group_column_prevents_leakage_in_folds_and_test_file(featsel, write_file):
    train_path = write_file("train.csv", generate_author_csv(range(40), seed=0))
    command = ("evaluate", train_path, "-m", "ig", "-k", 120, "--ngrams", 1)
    assert float(featsel(*command).rows[0]["macro_f1"]) > 0.85

    grouped_result = featsel(*command, "--group", "author")
    assert max(float(row["macro_f1"]) for row in grouped_result.rows) < 0.65
    grouped_result.assert_stderr_contains("40 groups", "no selection beats chance")

    test_path = write_file("test.csv", generate_author_csv(range(37, 50), seed=1))
    holdout_result = featsel(*command, "--group", "author", "--test", test_path)
    holdout_result.assert_stderr_contains("tested on 150 documents", "excluding 45")


def test_holdout_unseen_class_and_unlabeled_row_are_reported(featsel, write_file):
    test_documents = [*TEST_DOCUMENTS, ("unseen", "w1 w2"), ("", "w3")]
    files = write_holdout_files(write_file, TRAIN_DOCUMENTS, test_documents)
    result = featsel("evaluate", *files, "-k", 5)
    result.assert_read(280, 4)
    result.assert_stderr_contains("only in the test data: 'unseen'", "1 row without a label")
    assert "differ only in case" not in result.stderr


def test_holdout_rows_in_training_data_are_excluded(featsel, write_file):
    train_documents = generate_noise_documents(200, seed=0)
    new_documents = generate_noise_documents(60, seed=1)

    def evaluate_on(test_documents):
        files = write_holdout_files(write_file, train_documents, test_documents)
        return featsel("evaluate", *files, "-m", "ig", "-k", 500)

    actual = evaluate_on(train_documents[:137] + new_documents)
    actual.assert_stderr_contains(
        "tested on 60 documents", "excluding 137 also in the training data"
    )
    assert actual.rows == evaluate_on(new_documents).rows


def test_holdout_equal_term_sets_with_different_counts_are_not_duplicates(featsel, write_file):
    train_path = write_file("train.tsv", generate_system_call_tsv(60, seed=0))
    test_path = write_file("test.tsv", generate_system_call_tsv(40, seed=100))
    options = (*WORD_TOKENIZER, "-m", "f", "-k", 4)
    result = featsel("evaluate", train_path, "--test", test_path, *options)
    result.assert_stderr_contains("tested on 40 documents")
    assert "duplicate" not in result.stderr
    assert "also in the training data" not in result.stderr
    assert float(result.rows[1]["macro_f1"]) == 1
