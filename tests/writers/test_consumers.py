"""LIBLINEAR, Weka, fastText, Vowpal Wabbit and scikit-learn read the output of `filter`."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import sparse

from helpers.dependencies import require_dependency, require_module, require_programs
from helpers.documents import generate_documents
from helpers.paths import DOCS_DIRECTORY
from helpers.runner import TIMEOUT_SECONDS
from helpers.serialization import format_csv, format_tsv
from reference.corpus import ReferenceCorpus

WEKA_JAR = Path("/usr/share/java/weka.jar")
SPECIAL_TOKENS = r"""class class a:b a%3Ab c|d 12 12 012 #12 ? it's "q" back\slash %c {e,f} @data
    __label__x </s> x_y x y 篮球""".replace("\n", " ")
DOCUMENTS = [
    ("it's, {a} 100%", SPECIAL_TOKENS),
    ("?", "x y"),
    ("two words", "class 12"),
    ("__label__z", "other"),
    ("?", ""),
]
LABELS = [label for label, _ in DOCUMENTS]
CLASSES = sorted(set(LABELS))
TERM_COUNTS = ReferenceCorpus(DOCUMENTS, tokenizer="whitespace", ngrams=(1, 2)).term_counts


@pytest.fixture
def run_program(tmp_path):
    """Return a function that runs a command in `tmp_path`, asserts success and returns stdout."""

    def run_command(*command, **options):
        process = subprocess.run(
            command,
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_SECONDS,
            **options,
        )
        assert process.returncode == 0, process.stderr
        return process.stdout

    return run_command


@pytest.fixture
def filter_special_tokens(featsel, write_file):
    """Return a function that filters DOCUMENTS and an unlabeled row, and returns the terms."""

    def filter_to_file(output_path):
        options = "--tokenizer", "whitespace", "--ngrams", "1-2", "--spellings", "exact"
        ranking = featsel("score", *options, "--to", "jsonl", stdin=format_tsv(DOCUMENTS)).stdout
        input_path = write_file("in.tsv", format_tsv([*DOCUMENTS, ("", "other")]))
        result = featsel("filter", input_path, "--vocab", "-", "-o", output_path, stdin=ranking)
        assert result.exit_status == 0, result.stderr
        return [json.loads(line)["term"] for line in ranking.splitlines()]

    return filter_to_file


@pytest.fixture
def read_with_weka(run_program, tmp_path):
    """Return a function from an ARFF path to Weka's attribute names and one dict per row."""
    require_dependency("Weka", WEKA_JAR.exists() and shutil.which("java"))

    def read_arff(path):
        java_command = "java", "-Dfile.encoding=UTF-8", "-cp", WEKA_JAR
        run_program(*java_command, "weka.core.converters.XRFFSaver", "-i", path, "-o", "out.xrff")
        root = ElementTree.parse(tmp_path / "out.xrff")
        names = [attribute.get("name") for attribute in root.iter("attribute")]
        rows = [
            {
                names[int(value.get("index", position)) - 1]: value.text
                for position, value in enumerate(instance, 1)
            }
            for instance in root.iter("instance")
        ]
        return names, rows

    return read_arff


def parse_accuracy(liblinear_output):
    return float(re.search(r"Accuracy = ([\d.]+)%", liblinear_output)[1])


def test_liblinear_r8_accuracy_exceeds_96_percent(featsel, run_program, data_directory):
    require_programs("liblinear-train", "liblinear-predict")
    train_path = data_directory / "r8" / "r8-train-all-terms.txt"
    test_path = data_directory / "r8" / "r8-test-all-terms.txt"
    featsel("score", train_path, "--top", "1000", "-o", "vocab.tsv")
    for input_path, output_path in ((train_path, "train.svm"), (test_path, "test.svm")):
        featsel(
            "filter", input_path, "--vocab", "vocab.tsv", "--weight", "tfidf", "-o", output_path
        )
    run_program("liblinear-train", "-q", "train.svm", "model")
    output = run_program("liblinear-predict", "test.svm", "model", "predicted")
    assert "/2189)" in output
    assert parse_accuracy(output) > 96


def test_liblinear_reads_special_empty_and_unlabeled_rows(
    filter_special_tokens, run_program, tmp_path
):
    require_programs("liblinear-train", "liblinear-predict")
    terms = filter_special_tokens("out.svm")
    run_program("liblinear-train", "-q", "-B", "1", "-c", "100", "out.svm", "model")
    assert f"nr_feature {len(terms)}\n" in (tmp_path / "model").read_text()
    assert "/6)" in run_program("liblinear-predict", "out.svm", "model", "predicted")
    class_numbers = (tmp_path / "predicted").read_text().split()
    assert [CLASSES[int(number) - 1] for number in class_numbers[:3]] == LABELS[:3]


def test_documented_makefile_builds_predictions(
    featsel, write_file, run_program, sample_directory, tmp_path
):
    require_programs("make", "liblinear-train", "liblinear-predict")
    recipes = (DOCS_DIRECTORY / "recipes.md").read_text()
    write_file("Makefile", re.search(r"```make\n(.*?)```", recipes, re.DOTALL)[1])
    header, *lines = (sample_directory / "news.tsv").read_text().splitlines(keepends=True)
    write_file("shards/0.tsv", "".join([header, *lines[:50]]))
    write_file("shards/1.tsv", "".join([header, *lines[50:100]]))
    write_file("test.tsv", "".join([header, *lines[100:]]))
    env = {"PATH": f"{featsel.executable.parent}{os.pathsep}{os.environ['PATH']}"}
    assert parse_accuracy(run_program("make", "-j", env=env)) >= 60
    assert len((tmp_path / "predictions.txt").read_text().split()) == 20
    run_program("make", "--question", env=env)


def test_weka_reads_sparse_term_counts(read_with_weka, filter_special_tokens):
    terms = filter_special_tokens("out.arff")
    names, rows = read_with_weka("out.arff")
    assert names == [*terms, "class_"]
    # Weka omits the first class from a sparse row.
    assert [row.pop("class_", CLASSES[0]) for row in rows] == [*LABELS, None]
    actual = [{term: int(count) for term, count in row.items()} for row in rows]
    assert actual == [*TERM_COUNTS, {"other": 1}]


def test_weka_reads_dense_table(read_with_weka, featsel, write_file):
    header = ("label", "it's", "a, b")
    rows = [("x y", "1.5", "{50%}"), ("z", "", "back\\slash, 'q'"), ("z", "3", "")]
    input_path = write_file("in.csv", format_csv([header, *rows]))
    ranking_path = write_file("vocab.terms", "a, b\nit's\n")
    options = "--table", "--label", "label", "--classes", "x y,z"
    featsel("filter", input_path, "--vocab", ranking_path, *options, "-o", "out.arff")
    names, actual = read_with_weka("out.arff")
    assert names == list(header[::-1])
    expected = [
        {name: cell or None for name, cell in zip(header, row, strict=True)} for row in rows
    ]
    assert actual == expected


def test_arff_irregular_syntax_parses_as_in_weka(read_with_weka, featsel, write_file):
    text = r"""@RELATION r % a remark
        @attribute	date integer [0,10]
        @attribute 'it\'s' string % another
        @attribute class{a b, "c d"}
        @data
        1,'x y',a % and one more
        2	"C:\dir \101\/"	b
        ? z 'c d',
        3, '5\% it\'s', a, {1}
        {1 w, 2 b}
    """
    path = write_file("in.arff", text)
    result = featsel("filter", path, "--table", "--top", "2", "--to", "jsonl")
    _, expected = read_with_weka(path)
    actual = [json.loads(line) for line in result.stdout.splitlines()]
    for name in ("it's", "class"):
        assert [row[name] for row in actual] == [row[name] for row in expected]
    assert [row["date"] for row in actual] == [1, 2, None, 3, 0]


def test_fasttext_dictionary_matches_labels_and_terms(filter_special_tokens, run_program):
    require_programs("fasttext")
    filter_special_tokens("out.ft")
    options = "-input", "out.ft", "-output", "model", "-thread", "1", "-dim", "2"
    run_program("fasttext", "supervised", *options)
    counts_by_type = {"label": {}, "word": {}}
    for line in run_program("fasttext", "dump", "model.bin", "dict").splitlines()[1:]:
        token, count, entry_type = line.split()
        counts_by_type[entry_type][token] = int(count)
    expected_labels = Counter(f"__label__{label.replace(' ', '_')}" for label in LABELS)
    assert counts_by_type["label"] == expected_labels
    word_counts = counts_by_type["word"]
    assert word_counts.pop("</s>") == 6
    tokens = [term.replace(" ", "_") for counts in TERM_COUNTS for term in counts.elements()]
    actual = {word.lstrip("\\"): count for word, count in word_counts.items()}
    assert actual == Counter([*tokens, "other"])


def test_vowpal_wabbit_hashes_each_term_distinctly(filter_special_tokens, tmp_path):
    vowpalwabbit = require_module("vowpalwabbit")
    terms = filter_special_tokens("out.vw")
    model = vowpalwabbit.Workspace(oaa=len(CLASSES), noconstant=True, bit_precision=22, quiet=True)
    *lines, unlabeled_line = (tmp_path / "out.vw").read_text(encoding="utf-8").splitlines()
    hashes = {}
    for line, label, counts in zip(lines, LABELS, TERM_COUNTS, strict=True):
        example = model.parse(line)
        assert example.get_multiclass_label() == CLASSES.index(label) + 1
        row_terms = sorted(counts, key=terms.index)
        for term, (term_hash, value) in zip(row_terms, example.iter_features(), strict=True):
            assert term_hash == hashes.setdefault(term, term_hash)
            assert value == counts[term]
        model.learn(example)
        model.finish_example(example)
    assert len(set(hashes.values())) == len(terms)
    assert hashes["12"] > 1000, "a term of only digits was used as an index instead of hashed"
    assert model.predict(unlabeled_line) == CLASSES.index("__label__z") + 1


@pytest.mark.parametrize("weighting", ["count", "binary", "tfidf"])
def test_term_matrix_matches_scikit_learn_vectorizer(featsel, write_file, tmp_path, weighting):
    require_module("sklearn")
    from sklearn.datasets import load_svmlight_file
    from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

    train_documents = generate_documents(1)
    test_documents = [*generate_documents(2), ("c1", "Unseen!")]
    ranking = featsel("score", "--ngrams", "1-2", "--top", "80", stdin=format_tsv(train_documents))
    vectorizer_class = TfidfVectorizer if weighting == "tfidf" else CountVectorizer
    vectorizer = vectorizer_class(
        vocabulary=ranking.names, ngram_range=(1, 2), binary=weighting == "binary"
    )
    vectorizer.fit(text for _, text in train_documents)
    expected = vectorizer.transform(text for _, text in test_documents)
    options = "--vocab", write_file("vocab.tsv", ranking.stdout), "--weight", weighting
    for output_path in ("out.npz", "out.svm"):
        featsel("filter", *options, "-o", output_path, stdin=format_tsv(test_documents))
    svmlight_matrix, labels = load_svmlight_file(
        tmp_path / "out.svm", n_features=80, zero_based=False
    )
    assert labels.tolist() == [int(label[1]) + 1 for label, _ in test_documents]
    for actual in (sparse.load_npz(tmp_path / "out.npz"), svmlight_matrix):
        np.testing.assert_allclose(actual.toarray(), expected.toarray(), rtol=1e-12)
