"""Compares `featsel train` and `predict` with fastText, as whole commands on the same data."""

import json
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import f1_score

from featsel_cli.core.parallel import count_available_cores

FEATSEL_EXECUTABLE = Path(sys.executable).with_name("featsel")
TERM_COUNT = 2000
CLASSIFIER_NAMES = [f"featsel, {TERM_COUNT:,} terms", "fastText"]
DECIMALS_BY_METRIC = {"macro-F1": 3, "train, CPU s": 2, "predict, CPU s": 2, "model, MB": 2}


class CommandResult(NamedTuple):
    """The CPU time of a command over all its threads, and its standard output."""

    cpu_seconds: float
    output_lines: list[str]


class ClassifierResult(NamedTuple):
    """The costs of training and testing one classifier, and its label for each test document."""

    train_cpu_seconds: float
    predict_cpu_seconds: float
    model_path: Path
    y_pred: list[str]


def is_fasttext_installed():
    return shutil.which("fasttext") is not None


def compare_classifiers(train_documents, test_documents):
    """Return a matrix with a row per CLASSIFIER_NAMES and a column per DECIMALS_BY_METRIC."""
    classes = sorted({label for label, _ in train_documents + test_documents})
    class_ids = {label: f"c{index}" for index, label in enumerate(classes)}
    train_rows = [(class_ids[label], text) for label, text in train_documents]
    test_rows = [(class_ids[label], text) for label, text in test_documents]
    # fastText learns from rows in file order, and a corpus may be sorted by class.
    permutation = np.random.default_rng(0).permutation(len(train_rows))
    train_rows = [train_rows[index] for index in permutation]
    y_true = [label for label, _ in test_rows]

    metrics = []
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        _write_split(directory / "train.jsonl", train_rows)
        _write_split(directory / "test.jsonl", test_rows)
        for result in (_run_featsel(directory), _run_fasttext(directory)):
            macro_f1 = f1_score(y_true, result.y_pred, average="macro")
            model_megabytes = result.model_path.stat().st_size / 1e6
            metrics.append(
                [macro_f1, result.train_cpu_seconds, result.predict_cpu_seconds, model_megabytes]
            )
    return np.array(metrics)


def _write_split(path, documents):
    """Write `documents` to the JSON Lines file `path`, and to a `.ft` file of the same stem.

    fastText splits only at spaces, so its file holds featsel's tokens. That step is not timed.
    """
    lines = [
        json.dumps({"label": label, "text": text}, ensure_ascii=False) for label, text in documents
    ]
    path.write_text("\n".join(lines), encoding="utf-8")
    options = ["-m", "frequency", "--to", "fasttext", "-o", path.with_suffix(".ft")]
    _run_command(FEATSEL_EXECUTABLE, "filter", path, *options)


def _run_featsel(directory):
    """Train and test featsel on the files in `directory`, and return its ClassifierResult."""
    model_path = directory / "model.tsv"
    options = ["--strategy", "round-robin", "--top", TERM_COUNT, "-o", model_path]
    training = _run_command(FEATSEL_EXECUTABLE, "train", directory / "train.jsonl", *options)
    prediction = _run_command(
        FEATSEL_EXECUTABLE, "predict", directory / "test.jsonl", "--model", model_path
    )
    return ClassifierResult(
        train_cpu_seconds=training.cpu_seconds,
        predict_cpu_seconds=prediction.cpu_seconds,
        model_path=model_path,
        y_pred=[line.split("\t")[0] for line in prediction.output_lines[1:]],
    )


def _run_fasttext(directory):
    """Train and test fastText on the files in `directory`, and return its ClassifierResult."""
    model_path = directory / "model.bin"
    options = ["-input", directory / "train.ft", "-output", model_path.with_suffix("")]
    # The default, five epochs at a low learning rate, underfits corpora this small.
    options += ["-epoch", 25, "-lr", 1.0, "-thread", count_available_cores()]
    training = _run_command("fasttext", "supervised", *options)
    prediction = _run_command("fasttext", "predict", model_path, directory / "test.ft")
    return ClassifierResult(
        train_cpu_seconds=training.cpu_seconds,
        predict_cpu_seconds=prediction.cpu_seconds,
        model_path=model_path,
        y_pred=[line.removeprefix("__label__") for line in prediction.output_lines],
    )


def _run_command(*arguments):
    """Run a program and return its CommandResult. Raise CalledProcessError if it fails."""
    command = [str(argument) for argument in arguments]
    start_seconds = _get_child_cpu_seconds()
    process = subprocess.run(command, check=True, capture_output=True, encoding="utf-8")
    return CommandResult(_get_child_cpu_seconds() - start_seconds, process.stdout.splitlines())


def _get_child_cpu_seconds():
    """Return the total user and system time of the child processes that have exited."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
