"""Probabilities, top classes, abstention and thresholds, in Python and through the command."""

import json
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from featsel_cli import DataError, Model, UsageError, rank_features, train_model
from featsel_cli.core.arrow import from_strings
from featsel_cli.features.text.sample_counts import count_sample_terms
from featsel_cli.options.analysis import AnalyzerOptions
from helpers.classification import generate_text, write_corpus, write_table
from helpers.paths import FIXTURES_DIRECTORY

pytestmark = pytest.mark.usefixtures("in_tmp_path")

SPAM_RATES = {"prize": 0.7, "offer": 0.3, "lunch": 0.03}


@pytest.fixture(scope="module")
def spam_model():
    """Return a model of one-term documents, of which 16% are spam."""
    rng = random.Random(0)
    terms = rng.choices(list(SPAM_RATES), weights=[1, 2, 7], k=6000)
    pairs = [("spam" if rng.random() < SPAM_RATES[term] else "ham", term) for term in terms]
    return train_model(pairs, top=3)


@pytest.fixture(scope="module")
def multilabel_model():
    rng = random.Random(0)
    label_sets = [rng.sample("abcd", rng.randint(1, 2)) for _ in range(400)]
    return train_model([(labels, generate_text(labels, rng)) for labels in label_sets], top=30)


def generate_texts(count):
    rng = random.Random(1)
    return [generate_text(rng.sample("abcd", 2), rng) for _ in range(count)]


def test_predict_proba_imbalanced_classes_gives_true_rates_and_priors(spam_model):
    actual = spam_model.predict_proba([*SPAM_RATES, "unknown"])
    assert actual[:, 1] == pytest.approx([0.7, 0.3, 0.03, 0.151], abs=0.06)
    assert actual.sum(axis=1) == pytest.approx(1)


def generate_noise_pairs(count):
    rng = random.Random(0)
    words = [f"w{index}" for index in range(3000)]
    return [(rng.choice("ab"), " ".join(rng.sample(words, 20))) for _ in range(count)]


@pytest.mark.parametrize("source", ["top", "ranking", "term list", "mixed"])
def test_predict_proba_terms_selected_by_chance_give_low_confidence(source):
    frame = pd.DataFrame(generate_noise_pairs(900), columns=["label", "text"])
    options = {"text": "text"}
    if source == "mixed":
        frame["size"] = np.arange(len(frame)) % 7
        options["table"] = True
    if source in ("top", "mixed"):
        model = train_model(frame[:600], top=200, **options)
    else:
        ranking = rank_features(frame[:600], top=200, method="chi2", **options)
        model = train_model(frame[:600], ranking if source == "ranking" else list(ranking["term"]))
    # Calibrating on the selected terms gives more than 0.8.
    assert model.predict_proba(frame[600:]).max(axis=1).mean() < 0.57


def test_predict_proba_uninformative_vocab_ignores_informative_unlisted_terms():
    rng = random.Random(1)
    pairs = [
        (label, f"{text} {label}{rng.randrange(60)}") for label, text in generate_noise_pairs(600)
    ]
    vocab = [f"w{index}" for index in range(120)]
    assert train_model(pairs, vocab).predict_proba(vocab).max(axis=1).mean() < 0.6


def test_train_vocab_with_piped_input_gives_same_model_as_top(featsel):
    text = "".join(f"{label}\t{text}\n" for label, text in generate_noise_pairs(300))
    Path("train.tsv").write_text(f"label\ttext\n{text}")
    featsel("score", "train.tsv", "--top", "50", "-o", "vocab.tsv")
    expected = featsel("train", "train.tsv", "--top", "50", "--jobs", "1").stdout
    actual = featsel("train", "--vocab", "vocab.tsv", stdin=Path("train.tsv").read_text()).stdout
    assert actual == expected


def test_count_sample_terms_several_batches_matches_count_vectorizer():
    texts = [text for _, text in generate_noise_pairs(30)]
    batches = [
        SimpleNamespace(get_text_columns=lambda part=texts[start : start + 7]: [from_strings(part)])
        for start in range(0, len(texts), 7)
    ]
    row_indices = np.array([29, 0, 7, 6, 14])
    selected_terms = ["zzz", texts[7].split()[0]]
    counts, selected_indices = count_sample_terms(
        lambda function: map(function, batches), AnalyzerOptions(), selected_terms, row_indices
    )
    sample = [texts[index] for index in row_indices]
    vectorizer = CountVectorizer().fit(sample + selected_terms)
    assert counts.toarray().tolist() == vectorizer.transform(sample).toarray().tolist()
    assert vectorizer.get_feature_names_out()[selected_indices].tolist() == selected_terms


@pytest.mark.parametrize("class_sizes", [(1, 2), (1, 40), (2, 1, 1), (30, 30, 1)], ids=str)
def test_predict_proba_tiny_classes_gives_distributions(class_sizes):
    pairs = [(f"c{i}", f"key{i}") for i, size in enumerate(class_sizes) for _ in range(size)]
    model = train_model(pairs, top=5, label_form="one")
    actual = model.predict_proba([f"key{index}" for index in range(len(class_sizes))])
    assert actual.sum(axis=1) == pytest.approx(1)
    assert ((actual > 0) & (actual < 1)).all()
    assert actual.argmax(axis=0).tolist() == list(range(len(class_sizes)))


def test_predict_proba_table_gives_priors_only_without_known_cell():
    frame = pd.DataFrame({"size": [0, 1, 2] * 40, "color": ["red", "blue", "blue"] * 40})
    model = train_model(frame.assign(label=["a", "b", "b"] * 40), top=2, table=True)
    actual = model.predict_proba(pd.DataFrame({"size": [np.nan, 1], "color": ["new", "new"]}))
    assert actual[0] == pytest.approx([1 / 3, 2 / 3])
    assert actual[1] != pytest.approx([1 / 3, 2 / 3])


def test_predict_one_without_cells_gives_prior_despite_missing_indicators():
    frame = write_table("train.csv", row_count=300, seed=0)
    actual = train_model(frame, top=3).predict_one({})
    assert actual.probability == pytest.approx((frame["label"] == actual.predicted).mean(), 1e-5)


def test_predict_probability_keeps_default_prediction(spam_model):
    actual = spam_model.predict(list(SPAM_RATES), probability=True)
    assert actual["predicted"].tolist() == ["spam", "spam", "ham"]
    assert actual["probability"].tolist() == pytest.approx([0.7, 0.3, 0.97], abs=0.06)
    pd.testing.assert_frame_equal(actual.iloc[:, :2], spam_model.predict(list(SPAM_RATES)))


def test_predict_top_classes_predicts_most_probable_class(spam_model):
    actual = spam_model.predict(list(SPAM_RATES), top_classes=5)
    assert actual["predicted"].tolist() == ["spam", "ham", "ham"]
    assert actual["classes"].tolist() == [["spam", "ham"], ["ham", "spam"], ["ham", "spam"]]
    expected = -np.sort(-spam_model.predict_proba(list(SPAM_RATES)))
    np.testing.assert_allclose(actual["probabilities"].tolist(), expected, atol=1e-6)
    assert "1 changed by `top_classes`" in actual.attrs["summary"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"threshold": 0.5}, ["spam", "ham", "ham"]),
        ({"threshold": 0}, ["spam", "spam", "spam"]),
        ({"threshold": 0.9, "positive": "HAM"}, ["spam", "spam", "ham"]),
    ],
)
def test_predict_threshold_decides_positive_class(spam_model, options, expected):
    actual = spam_model.predict(list(SPAM_RATES), top_classes=1, **options)
    assert actual["predicted"].tolist() == expected
    assert actual["classes"].tolist() == [[name] for name in expected]


def test_predict_multilabel_threshold_and_min_probability_filter_labels(multilabel_model):
    texts = generate_texts(60)
    probabilities = pd.DataFrame(multilabel_model.predict_proba(texts), columns=list("abcd"))
    likely_labels = [row.index[row >= 0.8].tolist() for _, row in probabilities.iterrows()]
    assert [] in likely_labels
    assert multilabel_model.predict(texts, threshold=0.8)["predicted"].tolist() == likely_labels
    default_labels = multilabel_model.predict(texts)["predicted"]
    actual = multilabel_model.predict(texts, min_probability=0.8, probability=True)
    for index, row in actual.iterrows():
        expected = [label for label in default_labels[index] if label in likely_labels[index]]
        assert row["predicted"] == expected
        assert row["probability"] == pytest.approx(list(probabilities.loc[index, expected]), 1e-5)


@pytest.mark.parametrize("write_input", [write_corpus, write_table])
def test_predict_command_min_probability_reports_coverage_and_accuracy(featsel, write_input):
    write_input("train.csv", row_count=300, seed=0)
    labels = write_input("test.csv", row_count=100, seed=1)["label"]
    model = train_model("train.csv", top=10)
    model.save("model.tsv")
    options = ["--model", "model.tsv", "--probability", "--min-probability", 0.7, "--to", "jsonl"]
    result = featsel("predict", "test.csv", *options)
    actual = pd.DataFrame(map(json.loads, result.stdout.splitlines()))
    class_indices = model.decision_function("test.csv").argmax(axis=1)
    expected = model.predict_proba("test.csv")[np.arange(100), class_indices]
    np.testing.assert_allclose(actual["probability"], expected, atol=1e-6)
    is_answered = expected >= 0.7
    assert 0 < is_answered.mean() < 1
    assert actual["predicted"].notna().tolist() == is_answered.tolist()
    accuracy = (actual["predicted"] == labels)[is_answered].mean()
    result.assert_stderr_contains(f"coverage {is_answered.mean():.3f}", f"accuracy {accuracy:.3f}")


def test_predict_min_probability_keeps_integer_classes():
    model = train_model([(0, "bad"), (1, "good")] * 20, top=2)
    actual = model.predict(["good", "other"], min_probability=0.6)
    assert repr(actual["predicted"].tolist()) == "[1, None]"
    assert actual.attrs["coverage"] == 0.5


@pytest.mark.parametrize(
    ("options", "pattern"),
    [
        ({"min_probability": 80}, "`min_probability` must be between 0 and 1, got 80"),
        ({"threshold": float("nan")}, "`threshold` must be between"),
        ({"top_classes": 0}, "`top_classes` must be at least 1"),
        ({"positive": "spam"}, "`positive` applies only with `threshold`"),
        ({"positive": "eggs", "threshold": 0.5}, "'ham', 'spam'; got 'eggs'"),
    ],
)
def test_predict_invalid_probability_option_raises(spam_model, options, pattern):
    with pytest.raises(UsageError, match=pattern):
        spam_model.predict(["prize"], **options)


def test_predict_threshold_with_three_classes_raises():
    model = train_model([("a", "x"), ("b", "y"), ("c", "z")] * 5, top=3)
    with pytest.raises(UsageError, match=r"3 mutually exclusive classes.*min_probability"):
        model.predict(["x"], threshold=0.5)


def test_version_1_model_has_scores_but_no_probabilities(featsel):
    path = FIXTURES_DIRECTORY / "news-v1.model.tsv"
    model = Model.load(path)
    assert model.decision_function(["the match"]).shape == (1, 4)
    assert model.predict_one("the match").probability is None
    with pytest.raises(DataError, match="train again"):
        model.predict_proba(["the match"])
    result = featsel("predict", "--model", path, "--top-classes", 2, stdin="the match\n")
    result.assert_error("news-v1.model.tsv", "train again")
