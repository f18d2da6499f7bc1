"""Data sets and accessors for the tests of `evaluate`."""

import random
import shlex

import numpy as np

from featsel_cli.api.data import create_job
from featsel_cli.workflows.evaluate import evaluate_selections
from featsel_cli.workflows.settings import Settings
from helpers.documents import generate_documents
from helpers.serialization import format_tsv

DOCUMENTS = [
    (label, f"{text} only{index}")
    for index, (label, text) in enumerate(generate_documents(5, class_sizes=(200, 120, 60, 40)))
]
"""(label, text) pairs in four classes. Each text has a unique term, so none is a duplicate."""
TRAIN_COUNT = 280
TRAIN_DOCUMENTS = DOCUMENTS[:TRAIN_COUNT]
TEST_DOCUMENTS = DOCUMENTS[TRAIN_COUNT:]

WORD_TOKENIZER = ("--tokenizer", "words")
"""An explicit analyzer option, which disables the comparison of analyzers."""


def generate_noise_documents(count, seed):
    """Return `count` (label, text) pairs whose texts are independent of their labels, a or b."""
    rng = random.Random(seed)
    words = [f"w{index}" for index in range(3000)]
    return [(rng.choice("ab"), " ".join(rng.choices(words, k=20))) for _ in range(count)]


def generate_system_call_tsv(row_count, seed):
    """Return distinct documents that share one small set of terms, at rates that vary by class."""
    rng = np.random.default_rng(seed)
    calls = np.array(["open", "read", "write", "close"])
    rates_by_label = {"a": [0.4, 0.3, 0.2, 0.1], "b": [0.1, 0.2, 0.3, 0.4]}
    documents = []
    for index in range(row_count):
        label = "ab"[index % 2]
        tokens = rng.choice(calls, 900 + index + seed, p=rates_by_label[label])
        documents.append((label, " ".join(tokens)))
    return format_tsv(documents)


def write_holdout_files(write_file, train_documents, test_documents):
    """Write both lists of documents, and return the arguments that train and test on them."""
    train_path = write_file("train.tsv", format_tsv(train_documents))
    test_path = write_file("test.tsv", format_tsv(test_documents))
    return train_path, "--test", test_path


def evaluate_documents(documents, grid, **options):
    """Evaluate `grid` on `documents` in this process, and return the EvaluationResult."""
    return evaluate_selections(create_job(documents, Settings.from_options(**options)), grid)


def parse_recommended_arguments(result):
    """Return the arguments of the `featsel` command that ends the stderr of `result`."""
    program, *arguments = shlex.split(result.stderr.splitlines()[-1])
    assert program == "featsel", result.stderr
    return arguments
