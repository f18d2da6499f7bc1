"""Prints the held-out accuracy of featsel and its peers, in Markdown.

    python accuracy.py [REGEX [selectors|classifiers|tables|mixed]]

REGEX selects data sets by name, and the second argument runs only that comparison.

`selectors` makes every selection on the training split, and tests each with the same classifier.
`classifiers` compares `train` and `predict` with fastText, `tables` with optbinning, and `mixed`
with scikit-learn's ColumnTransformer.
"""

import random
import re
import sys
import warnings
from functools import cache

import classifiers
import corpora
import numpy as np
import table_models
import table_sets
from reporting import print_header, print_row
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import chi2
from sklearn.metrics import f1_score
from sklearn.svm import LinearSVC

from featsel_cli import TermSelector, evaluate_features, rank_features
from featsel_cli.options.analysis import AnalyzerOptions

SELECTION_SIZES = [50, 100, 200, 400]
"""Each is twice the previous one. `evaluate` is run for all but the last."""
SELECTOR_NAMES = ["chi2", "ig", "L1", "forward", "L1, same analysis", "evaluate"]
COMPARISONS = ["selectors", "classifiers", "tables", "mixed"]
TRAIN_PERCENT = 70
INITIAL_L1_C = 0.005
MAX_L1_C = 100


def split_train_test(documents):
    """Return a seeded (train, test) split of the distinct texts in `documents`."""
    label_by_text = {text: label for label, text in documents}
    distinct_documents = [(label, text) for text, label in label_by_text.items()]
    random.Random(0).shuffle(distinct_documents)
    train_count = len(distinct_documents) * TRAIN_PERCENT // 100
    return distinct_documents[:train_count], distinct_documents[train_count:]


CORPUS_LOADERS = {
    "R8": lambda: (corpora.read_r8("train"), corpora.read_r8("test")),
    "20 Newsgroups": lambda: (corpora.read_newsgroups("train"), corpora.read_newsgroups("test")),
    "TREC": lambda: (corpora.read_trec("train"), corpora.read_trec("test")),
    "AG News": lambda: split_train_test(corpora.read_ag_news()),
    "SMS": lambda: split_train_test(corpora.read_sms()),
    "THUCNews": lambda: (corpora.read_thucnews("dev"), corpora.read_thucnews("test")),
    "Takeaway": lambda: split_train_test(corpora.read_takeaway_reviews()),
    "Wisesight": lambda: split_train_test(corpora.read_wisesight()),
    "KNB": lambda: split_train_test(corpora.read_knb()),
    "Cooking": lambda: split_train_test(corpora.read_cooking()),
}
"""For each corpus name, a function that returns its training and test documents."""
TUNING_CORPUS_LOADERS = {
    **CORPUS_LOADERS,
    "Banking77": lambda: (corpora.read_banking77("train"), corpora.read_banking77("test")),
}
"""The corpora on which the selectors were tuned."""
BLIND_CORPUS_LOADERS = {
    "CLINC150": lambda: (corpora.read_clinc150("train"), corpora.read_clinc150("test")),
    "TweetEval": lambda: (
        corpora.read_tweet_emotions("train"),
        corpora.read_tweet_emotions("test"),
    ),
    "10kGNAD": lambda: split_train_test(corpora.read_german_news()),
    "OHSUMED": lambda: (corpora.read_ohsumed("training"), corpora.read_ohsumed("test")),
    "SmSA": lambda: (corpora.read_smsa("train"), corpora.read_smsa("valid")),
}
"""The corpora that only measure the selectors. Move one to the above if it is used in tuning."""


class VectorizedCorpus:
    """The term counts of a corpus under one analysis, so that all selectors get the same terms.

    A curve is an array with the test macro-F1 for each selection size.
    """

    def __init__(self, train_documents, test_documents, analysis_spec):
        self._train_documents = train_documents
        self._analyzer_keywords = AnalyzerOptions.from_spec(analysis_spec).to_options()
        self._y_train, train_texts = zip(*train_documents, strict=True)
        self._y_test, test_texts = zip(*test_documents, strict=True)
        vectorizer = TermSelector("frequency", **self._analyzer_keywords)
        self._train_counts = vectorizer.fit_transform(train_texts, self._y_train).tocsc()
        self._test_counts = vectorizer.transform(test_texts).tocsc()
        self._column_by_term = vectorizer.vocabulary_
        self._train_tfidf = TfidfTransformer(sublinear_tf=True).fit_transform(self._train_counts)
        self.l1_curve = self._compute_l1_curve()

    def compute_featsel_curve(self, sizes, **selection_options):
        """Return the curve over `sizes` of `rank_features` with `selection_options`."""
        ranking = rank_features(
            self._train_documents, top=max(sizes), **selection_options, **self._analyzer_keywords
        )
        return self._compute_curve([self._column_by_term[term] for term in ranking["term"]], sizes)

    def compute_chi2_curve(self):
        """Return the maximum of chi2's curves on counts and on tf-idf, which slightly favors it."""
        curves = []
        for matrix in (self._train_counts, self._train_tfidf):
            scores, _ = chi2(matrix, self._y_train)
            curves.append(self._compute_curve(np.argsort(-scores), SELECTION_SIZES))
        return np.max(curves, axis=0)

    def _compute_l1_curve(self):
        """Return the curve of an L1 SVM's largest weights, doubling C until enough are nonzero."""
        weights = np.zeros(1)
        c_value = INITIAL_L1_C
        curve = []
        for size in SELECTION_SIZES:
            while np.count_nonzero(weights) < size and c_value < MAX_L1_C:
                c_value *= 2
                model = LinearSVC(
                    penalty="l1", C=c_value, tol=1e-2, class_weight="balanced", random_state=0
                )
                model.fit(self._train_tfidf, self._y_train)
                weights = np.abs(model.coef_).sum(axis=0)
            curve.append(self._compute_macro_f1(np.argsort(-weights)[:size]))
        return np.array(curve)

    def _compute_curve(self, ranked_columns, sizes):
        """Return the macro-F1 of the first `size` of `ranked_columns`, for each of `sizes`."""
        return np.array([self._compute_macro_f1(ranked_columns[:size]) for size in sizes])

    def _compute_macro_f1(self, columns):
        """Return the test macro-F1 of a linear SVM on the tf-idf of the term indices `columns`."""
        train_counts = self._train_counts[:, columns]
        transformer = TfidfTransformer(sublinear_tf=True).fit(train_counts)
        model = LinearSVC(dual=False, tol=1e-2, class_weight="balanced")
        model.fit(transformer.transform(train_counts), self._y_train)
        y_pred = model.predict(transformer.transform(self._test_counts[:, columns]))
        return f1_score(self._y_test, y_pred, average="macro")


def find_best_selections(train_documents):
    """Return the row of `evaluate` with the highest macro-F1 for each of SELECTION_SIZES.

    The largest size reuses the row of the size before it.
    """
    evaluated_sizes = SELECTION_SIZES[:-1]
    results = evaluate_features(train_documents, top=evaluated_sizes)
    best_rows = []
    for size in evaluated_sizes:
        scores = results.loc[results["top"] == str(size), "macro_f1"]
        best_rows.append(results.loc[scores.idxmax()])
    return [*best_rows, best_rows[-1]]


def compare_selectors(train_documents, test_documents):
    """Return the macro-F1 by SELECTOR_NAMES and SELECTION_SIZES, and `evaluate`'s analyses."""

    @cache
    def vectorize_corpus(analysis_spec):
        return VectorizedCorpus(train_documents, test_documents, analysis_spec)

    selections = find_best_selections(train_documents)
    word_corpus = vectorize_corpus("words")
    chi2_curve = word_corpus.compute_chi2_curve()
    ig_curve = word_corpus.compute_featsel_curve(SELECTION_SIZES, method="ig")
    forward_curve = word_corpus.compute_featsel_curve(SELECTION_SIZES, strategy="forward")
    scores_by_size = []
    for size_index, selection in enumerate(selections):
        corpus = vectorize_corpus(selection["analysis"])
        (evaluate_score,) = corpus.compute_featsel_curve(
            [SELECTION_SIZES[size_index]],
            method=selection["method"] or "ig",
            strategy=selection["strategy"],
        )
        scores_by_size.append(
            [
                chi2_curve[size_index],
                ig_curve[size_index],
                word_corpus.l1_curve[size_index],
                forward_curve[size_index],
                corpus.l1_curve[size_index],
                evaluate_score,
            ]
        )
    analysis_specs = list(dict.fromkeys(selection["analysis"] for selection in selections))
    return np.array(scores_by_size).T, analysis_specs


def print_selector_tables(title, corpus_loaders):
    """Print each selector's macro-F1 by corpus and selection size, and the means over the corpora.

    A corpus whose files are absent is skipped.
    """
    print(f"\n{title}: each cell is {' / '.join(map(str, SELECTION_SIZES))} terms.\n")
    print_header("Data", "Analysis", *SELECTOR_NAMES)
    scores_by_corpus = []
    for corpus_name, load_corpus in corpus_loaders.items():
        try:
            train_documents, test_documents = load_corpus()
        except FileNotFoundError as error:
            print_row(corpus_name, f"skipped: {error.filename} is absent")
            continue
        scores, analysis_specs = compare_selectors(train_documents, test_documents)
        analysis_cell = " or ".join(f"`{spec}`" for spec in analysis_specs)
        cells = [" / ".join(f"{score:.3f}" for score in curve) for curve in scores]
        print_row(corpus_name, analysis_cell, *cells)
        scores_by_corpus.append(scores)
    if not scores_by_corpus:
        return
    print(f"\nMeans over the {len(scores_by_corpus)} corpora.\n")
    print_header("Selector", *map(str, SELECTION_SIZES))
    for selector_name, curve in zip(SELECTOR_NAMES, np.mean(scores_by_corpus, axis=0), strict=True):
        print_row(selector_name, *curve)


def print_classifier_row(row_name, metrics):
    """Print a cell for each column of `metrics`, of shape (n_classifiers, n_metrics)."""
    cells = [
        " / ".join(f"{value:.{decimals}f}" for value in values)
        for values, decimals in zip(metrics.T, classifiers.DECIMALS_BY_METRIC.values(), strict=True)
    ]
    print_row(row_name, *cells)


def print_classifier_table(corpus_names):
    """Print the metrics of featsel and fastText for each corpus, and their means."""
    if not classifiers.is_fasttext_installed():
        print("\nThe comparison of classifiers is skipped: install the program fasttext.")
        return
    print(f"\nEach cell is {' / '.join(classifiers.CLASSIFIER_NAMES)}.\n")
    print_header("Data", *classifiers.DECIMALS_BY_METRIC)
    metrics_by_corpus = []
    for corpus_name in corpus_names:
        metrics = classifiers.compare_classifiers(*CORPUS_LOADERS[corpus_name]())
        print_classifier_row(corpus_name, metrics)
        metrics_by_corpus.append(metrics)
    print_classifier_row("Mean", np.mean(metrics_by_corpus, axis=0))


def main(name_pattern="", comparison=""):
    warnings.simplefilter("ignore")
    if comparison and comparison not in COMPARISONS:
        sys.exit(f"Unknown comparison {comparison!r}; they are {', '.join(COMPARISONS)}.")
    # Fail before any output if FEATSEL_DATA is not set.
    corpora.get_data_path("")
    all_readers = (
        BLIND_CORPUS_LOADERS,
        TUNING_CORPUS_LOADERS,
        table_sets.TABLE_READERS,
        table_sets.MIXED_READERS,
    )
    blind_loaders, tuning_loaders, table_readers, mixed_readers = (
        {name: read for name, read in readers.items() if re.search(name_pattern, name, re.I)}
        for readers in all_readers
    )
    if not (blind_loaders or tuning_loaders or table_readers or mixed_readers):
        names = ", ".join(name for readers in all_readers for name in readers)
        sys.exit(f"No data set matches {name_pattern!r}; they are {names}.")
    comparisons = [comparison] if comparison else COMPARISONS
    if blind_loaders and "selectors" in comparisons:
        print_selector_tables("Blind corpora", blind_loaders)
    if tuning_loaders and "selectors" in comparisons:
        print_selector_tables("Tuning corpora", tuning_loaders)
    classifier_corpus_names = [name for name in tuning_loaders if name in CORPUS_LOADERS]
    if classifier_corpus_names and "classifiers" in comparisons:
        print_classifier_table(classifier_corpus_names)
    if table_readers and "tables" in comparisons:
        table_models.print_comparison("Tables: ROC AUC.", table_readers, table_models.TABLE_SCORERS)
    if mixed_readers and "mixed" in comparisons:
        title = "Text and columns: macro-F1."
        table_models.print_comparison(title, mixed_readers, table_models.MIXED_SCORERS)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except corpora.MissingDataError:
        print("The accuracy benchmark is skipped: set FEATSEL_DATA.")
