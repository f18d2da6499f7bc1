"""Compares held-out probabilities with those of a cross-validated LogisticRegression, in Markdown.

python calibration.py [REGEX]    run only the data sets whose name matches
"""

import re
import sys
import warnings

import corpora
import numpy as np
import pandas as pd
from accuracy import CORPUS_LOADERS, TRAIN_PERCENT
from reporting import print_header, print_row
from scipy import sparse
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from table_sets import TABLE_READERS

from featsel_cli import train_model
from featsel_cli.api.data import create_job
from featsel_cli.workflows.predict import EncodedDataset
from featsel_cli.workflows.settings import Settings

TERM_COUNT = 2000
BIN_COUNT = 10
C_VALUES = [0.03, 0.1, 0.3, 1, 3, 10, 30, 100]


def compute_calibration_error(probabilities, y_true):
    """Return the expected calibration error of the most probable class, over equal-width bins."""
    confidences = probabilities.max(axis=1)
    bin_indices = np.minimum(confidences * BIN_COUNT, BIN_COUNT - 1).astype(int)
    errors = confidences - (probabilities.argmax(axis=1) == y_true)
    return np.abs(np.bincount(bin_indices, errors)).sum() / len(y_true)


def encode_frame(model, frame):
    """Return the matrix of `frame` that `model` multiplies by its weights."""
    feature_count = len(model.weights)
    encoded = EncodedDataset(create_job(frame, Settings()), model._model)
    return sparse.vstack(list(encoded.map_matrices(lambda rows, _: rows.to_scipy(feature_count))))


def compare_probabilities(train, test, **train_options):
    """Return the calibration error of featsel and of the baseline, then the log loss of each."""
    classes = pd.Index(sorted(set(train["label"])))
    train, test = (
        frame.assign(label=classes.get_indexer(frame["label"])) for frame in (train, test)
    )
    model = train_model(train, label="label", **train_options)
    baseline = LogisticRegressionCV(Cs=C_VALUES, cv=3, scoring="neg_log_loss", max_iter=300)
    baseline.fit(encode_frame(model, train), train["label"])
    both_probabilities = [
        model.predict_proba(test)[:, np.argsort(model.classes)],
        baseline.predict_proba(encode_frame(model, test)),
    ]
    y_true = test["label"].to_numpy()
    errors = [compute_calibration_error(values, y_true) for values in both_probabilities]
    losses = [log_loss(y_true, values, labels=baseline.classes_) for values in both_probabilities]
    return errors + losses


def compare_on_corpus(name):
    """Return `compare_probabilities` for the corpus `name`, with TERM_COUNT terms."""
    frames = (pd.DataFrame(split, columns=["label", "text"]) for split in CORPUS_LOADERS[name]())
    return compare_probabilities(*frames, text="text", top=TERM_COUNT)


def compare_on_table(name):
    """Return `compare_probabilities` for a seeded split of the table `name`, with all columns."""
    frame = TABLE_READERS[name]()
    frames = train_test_split(
        frame, train_size=TRAIN_PERCENT / 100, random_state=0, stratify=frame["label"]
    )
    return compare_probabilities(*frames, table=True, top="100%")


def main(name_pattern=""):
    warnings.simplefilter("ignore")
    corpora.get_data_path("")
    print_header("Data", "ECE", "Baseline's ECE", "Log loss", "Baseline's log loss", "Ratio")
    rows = []
    for name in (*CORPUS_LOADERS, *TABLE_READERS):
        if not re.search(name_pattern, name, re.IGNORECASE):
            continue
        try:
            metrics = compare_on_corpus(name) if name in CORPUS_LOADERS else compare_on_table(name)
        except FileNotFoundError as error:
            print_row(name, f"skipped: no {error.filename}", *[""] * 4)
            continue
        *_, loss, baseline_loss = metrics
        rows.append([*metrics, loss / baseline_loss])
        print_row(name, *rows[-1])
    if rows:
        print_row("Mean", *np.mean(rows, axis=0))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except corpora.MissingDataError:
        print("The calibration benchmark is skipped: set FEATSEL_DATA.")
