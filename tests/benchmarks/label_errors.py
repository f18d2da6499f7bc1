"""Flips 3% of Banking77's labels, and prints how many featsel and cleanlab find."""

import csv
import tempfile
from pathlib import Path

import corpora
import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from reporting import print_header, print_row
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from featsel_cli import evaluate_features

FLIPPED_FRACTION = 0.03
INVERSE_PENALTIES = (1, 10)
SEED = 0


def read_flipped_corpus():
    """Return the texts, their class numbers with some flipped, and a mask of the flipped rows."""
    with corpora.get_data_path("banking77/train.csv").open(encoding="utf-8", newline="") as file:
        texts, names = zip(*list(csv.reader(file))[1:], strict=True)
    class_names, true_labels = np.unique(names, return_inverse=True)
    rng = np.random.default_rng(SEED)
    flipped = rng.choice(len(texts), round(FLIPPED_FRACTION * len(texts)), replace=False)
    labels = true_labels.copy()
    labels[flipped] += rng.integers(1, len(class_names), len(flipped))
    labels %= len(class_names)
    return list(texts), labels, labels != true_labels


def rank_with_featsel(texts, labels):
    """Return the row indices by ascending `label_probability`, under the default options."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "predictions.tsv")
        evaluate_features(list(zip(labels.tolist(), texts, strict=True)), predictions=path)
        return np.argsort(pd.read_csv(path, sep="\t")["label_probability"], kind="stable")


def compute_probabilities(texts, labels, inverse_penalty):
    """Return the out-of-fold probabilities of five-fold logistic regression on tf-idf."""
    pipeline = make_pipeline(
        TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=inverse_penalty, max_iter=1000)
    )
    folds = StratifiedKFold(5, shuffle=True, random_state=SEED)
    return cross_val_predict(pipeline, texts, labels, cv=folds, method="predict_proba")


def main():
    texts, labels, is_flipped = read_flipped_corpus()
    featsel_order = rank_with_featsel(texts, labels)
    print_header("cleanlab", "C", "Rows flagged", "cleanlab finds", "featsel finds")
    for inverse_penalty in INVERSE_PENALTIES:
        probabilities = compute_probabilities(texts, labels, inverse_penalty)
        issues = np.flatnonzero(find_label_issues(labels, probabilities, n_jobs=1))
        order = np.argsort(get_label_quality_scores(labels, probabilities), kind="stable")
        for name, flagged in [
            ("`find_label_issues`", issues),
            ("`get_label_quality_scores`", order[: len(issues)]),
            ("`get_label_quality_scores`", order[: is_flipped.sum()]),
        ]:
            cleanlab_count = is_flipped[flagged].sum()
            featsel_count = is_flipped[featsel_order[: len(flagged)]].sum()
            suffix = "" if featsel_count >= cleanlab_count else ", **missed**"
            counts = map(str, (inverse_penalty, len(flagged), cleanlab_count))
            print_row(name, *counts, f"{featsel_count}{suffix}")


if __name__ == "__main__":
    try:
        main()
    except corpora.MissingDataError:
        print("The label error benchmark is skipped: set FEATSEL_DATA.")
