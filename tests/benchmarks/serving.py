"""Measures the latency and size of trained models beside scikit-learn and fastText, in Markdown."""

import shlex
import subprocess
import tempfile
import timeit
from contextlib import contextmanager
from pathlib import Path

import corpora
from classifiers import is_fasttext_installed
from reporting import format_memory_ratio, format_speedup, print_header, print_row
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from speed import configure_environment, measure_command

from featsel_cli import train_model

TERM_COUNT = 20_000
REQUEST_COUNT = 500
RUN_COUNT = 5
LARGE_TERM_COUNT = 1_400_000
LARGE_CLASS_COUNT = 5
TERMS_PER_DOCUMENT = 28
MAX_LARGE_MODEL_MEGABYTES = 500
MAX_TIME_RATIO_TO_FILTER = 1.5


def measure_latency(predict, texts):
    """Return the mean seconds of `predict(text)` over `texts`, in the fastest of several runs."""
    times = timeit.repeat(lambda: list(map(predict, texts)), number=1, repeat=RUN_COUNT)
    return min(times) / len(texts)


@contextmanager
def start_coprocess(*command):
    """Run `command`, and yield a function that sends it a line and returns its answer."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def request_line(text):
            process.stdin.write(f"{text}\n".encode())
            process.stdin.flush()
            answer = process.stdout.readline()
            assert answer, f"{command[0]} exited"
            return answer

        yield request_line


def write_fasttext_corpus(path, documents):
    """Write the (label, text) `documents` to `path` as `__label__` lines, and return `path`."""
    lines = (f"__label__{label} {' '.join(text.split())}\n" for label, text in documents)
    path.write_text("".join(lines), encoding="utf-8")
    return path


def train_fasttext(corpus_path, *options):
    """Train fastText on `corpus_path`, and return the path of the model beside it."""
    paths = ["-input", corpus_path, "-output", corpus_path.with_suffix("")]
    subprocess.run(["fasttext", "supervised", *paths, "-verbose", "0", *options], check=True)
    return corpus_path.with_suffix(".bin")


def measure_arguments(*arguments):
    """Return the Measurement of a command whose output is discarded."""
    return measure_command(f"{shlex.join(map(str, arguments))} > /dev/null")


def print_latencies(directory):
    """Print the time to predict one 20 Newsgroups message, in each way and with each peer."""
    documents = corpora.read_newsgroups("train")
    test_documents = corpora.read_newsgroups("test")
    step = len(test_documents) // REQUEST_COUNT
    texts = [" ".join(text.split()) for _, text in test_documents[::step]]
    model = train_model(documents, top=TERM_COUNT)
    model.save(directory / "news.tsv")
    pipeline = make_pipeline(
        TfidfVectorizer(max_features=TERM_COUNT, sublinear_tf=True), LinearSVC()
    )
    pipeline.fit([text for _, text in documents], [label for label, _ in documents])
    baseline_seconds = measure_latency(lambda text: pipeline.predict([text]), texts)

    def print_latency(name, predict, min_speedup=None):
        seconds = measure_latency(predict, texts)
        print_row(
            name, f"{seconds * 1e3:.2f} ms", format_speedup(baseline_seconds / seconds, min_speedup)
        )

    print_header(f"One document, {TERM_COUNT:,} terms", "Time", "Speed")
    print_row(
        "scikit-learn: `TfidfVectorizer`, `LinearSVC`", f"{baseline_seconds * 1e3:.2f} ms", ""
    )
    print_latency("`Model.predict([text])`", lambda text: model.predict([text]), min_speedup=1)
    print_latency("`Model.predict_one(text)`", model.predict_one, min_speedup=4)
    options = ["--model", directory / "news.tsv", "--lines", "--to", "jsonl", "--quiet"]
    with start_coprocess("featsel", "predict", *options) as request_line:
        print_latency("`predict --lines`, round trip", request_line, min_speedup=2)
    if is_fasttext_installed():
        model_path = train_fasttext(write_fasttext_corpus(directory / "news.ft", documents))
        with start_coprocess("fasttext", "predict", model_path, "-") as request_line:
            print_latency("`fasttext predict`, round trip", request_line)


def print_many_labels(directory):
    """Print the costs of predicting the 736 labels of Cooking Stack Exchange, beside `filter`."""
    corpus_path = directory / "cooking.ft"
    corpus_path.write_bytes(corpora.get_data_path("cooking/cooking.stackexchange.txt").read_bytes())
    ranking_path = directory / "cooking-terms.tsv"
    model_path = directory / "cooking.tsv"
    score_command = ["featsel", "score", corpus_path, "--top", "2000", "-q", "-o", ranking_path]
    subprocess.run(score_command, check=True)
    train_model(corpus_path, ranking_path).save(model_path)
    filtering = measure_arguments("featsel", "filter", corpus_path, "--vocab", ranking_path)
    prediction = measure_arguments("featsel", "predict", corpus_path, "--model", model_path)
    ratio = format_memory_ratio(prediction.seconds / filtering.seconds, MAX_TIME_RATIO_TO_FILTER)
    print_row("`predict`, 2,000 terms × 736 labels", str(prediction), f"Time of `filter`: {ratio}")
    if is_fasttext_installed():
        model_path = train_fasttext(corpus_path)
        measurement = measure_arguments("fasttext", "predict", model_path, corpus_path)
        print_row("`fasttext predict`, the same data", str(measurement), "")


def print_large_model(directory):
    """Print the costs of loading a model of LARGE_TERM_COUNT terms, and predicting 1,000 rows."""
    words = [f"word{index}" for index in range(LARGE_TERM_COUNT)]
    documents = [
        (index % LARGE_CLASS_COUNT, " ".join(words[start : start + TERMS_PER_DOCUMENT]))
        for index, start in enumerate(range(0, LARGE_TERM_COUNT, TERMS_PER_DOCUMENT))
    ]
    model_path = directory / "large.tsv"
    train_model(documents, method="frequency").save(model_path)
    test_path = write_fasttext_corpus(directory / "large-test.ft", documents[:1000])
    prediction = measure_arguments("featsel", "predict", test_path, "--model", model_path)
    ratio = format_memory_ratio(prediction.megabytes / MAX_LARGE_MODEL_MEGABYTES, 1)
    name = f"`predict`, {LARGE_TERM_COUNT:,} terms × {LARGE_CLASS_COUNT} classes"
    print_row(name, str(prediction), f"{MAX_LARGE_MODEL_MEGABYTES} MB: {ratio}")
    if is_fasttext_installed():
        corpus_path = write_fasttext_corpus(directory / "large.ft", documents)
        model_path = train_fasttext(corpus_path, "-epoch", "1")
        measurement = measure_arguments("fasttext", "predict", model_path, test_path)
        print_row("`fasttext predict`, the same data", str(measurement), "")


def main():
    configure_environment()
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        print_latencies(directory)
        print()
        print_header("Large models", "Cost", "Against")
        print_many_labels(directory)
        print_large_model(directory)


if __name__ == "__main__":
    try:
        main()
    except corpora.MissingDataError:
        print("The serving benchmarks are skipped: set FEATSEL_DATA.")
