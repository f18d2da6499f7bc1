"""Times featsel's scikit-learn classes on data in memory, and prints a Markdown table."""

import timeit
import warnings

import corpora
from reporting import format_speedup, print_header, print_row
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2, mutual_info_classif
from sklearn.pipeline import make_pipeline

from featsel_cli import ScoreFunction, TermSelector

FEATSEL_RUN_COUNT = 5


def compare_functions(
    *, name, run_featsel, baseline_name, run_baseline, min_speedup, baseline_run_count=3
):
    """Print a table row with the minimum times of `run_featsel` and `run_baseline`."""
    seconds = min(timeit.repeat(run_featsel, number=1, repeat=FEATSEL_RUN_COUNT))
    baseline_seconds = min(timeit.repeat(run_baseline, number=1, repeat=baseline_run_count))
    speedup = format_speedup(baseline_seconds / seconds, min_speedup)
    print_row(name, f"{seconds:.3f} s", baseline_name, f"{baseline_seconds:.2f} s", speedup)


def compare_fit_transform(texts, labels):
    pipeline = make_pipeline(CountVectorizer(token_pattern=r"\w+"), SelectKBest(chi2, k=5000))
    compare_functions(
        name="`TermSelector.fit_transform`, 20 Newsgroups",
        run_featsel=lambda: TermSelector("chi2", 5000).fit_transform(texts, labels),
        baseline_name="`CountVectorizer`, `SelectKBest`",
        run_baseline=lambda: pipeline.fit_transform(texts, labels),
        min_speedup=5,
    )


def compare_single_document_transform(texts, labels):
    selector = TermSelector("chi2", 20_000, weight="tfidf").fit(texts, labels)
    vectorizer = TfidfVectorizer(token_pattern=r"\w+", max_features=20_000).fit(texts)
    compare_functions(
        name="`TermSelector.transform`, 1,000 documents one at a time, 20,000 terms",
        run_featsel=lambda: [selector.transform([text]) for text in texts[:1000]],
        baseline_name="`TfidfVectorizer`",
        run_baseline=lambda: [vectorizer.transform([text]) for text in texts[:1000]],
        min_speedup=1,
    )


def compare_score_functions(texts, labels):
    matrix = CountVectorizer(binary=True, min_df=5).fit_transform(texts)
    document_count, term_count = matrix.shape
    compare_functions(
        name=f'`ScoreFunction("ig")`, {document_count:,} × {term_count:,}',
        run_featsel=lambda: ScoreFunction("ig")(matrix, labels),
        baseline_name="`mutual_info_classif`",
        run_baseline=lambda: mutual_info_classif(matrix, labels),
        min_speedup=100,
        baseline_run_count=1,
    )


def main():
    warnings.simplefilter("ignore")
    documents = corpora.read_newsgroups("train")
    labels = [label for label, _ in documents]
    texts = [text for _, text in documents]
    print_header("Work", "featsel", "Against", "Which takes", "Speed")
    compare_fit_transform(texts, labels)
    compare_single_document_transform(texts, labels)
    compare_score_functions(texts, labels)


if __name__ == "__main__":
    try:
        main()
    except corpora.MissingDataError:
        print("The library benchmarks are skipped: set FEATSEL_DATA.")
