"""`Model` as a server: single documents, shared threads and bounded memory."""

import pickle
import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from featsel_cli import UsageError, train_model
from featsel_cli.text import vectorizer

WORDS = [
    *["Running", "runs", "it's", "<b>tag</b>", "http://a.example/x", "3.14", "@bob", "1️⃣"],
    *["Café", "cafe\u0301", "ΟΔΟΣ", "ｆｕｌｌ", "a\xa0b", "\ud800", "\0", "\n"],
    *["质量很好", "送餐太慢", "東京に行きます", "อาหารอร่อย"],
]
ANALYZER_OPTIONS = [
    {},
    {"ngrams": "1-2", "stem": "english"},
    {"tokenizer": "chars", "ngrams": "2-3"},
    {"clean": "html,urls,numbers,accents", "keep_case": True},
    {"pattern": r"\w+ \w"},
]


def generate_texts(count, seed):
    """Return texts of up to 8 WORDS and new words, some empty and some of ASCII only."""
    rng = random.Random(seed)
    return [
        " ".join(rng.choices([*WORDS, f"é{rng.random()}"], k=rng.randrange(9)))
        for _ in range(count)
    ]


def train_random_model(is_multilabel=False, **options):
    rng = random.Random(0)
    texts = generate_texts(90, seed=0)
    labels = [
        rng.sample("abc", rng.randrange(3)) if is_multilabel else rng.choice("aabc") for _ in texts
    ]
    return train_model(list(zip(labels, texts, strict=True)), top=60, **options)


@pytest.mark.parametrize("is_multilabel", [False, True])
@pytest.mark.parametrize("analyzer_options", ANALYZER_OPTIONS, ids=str)
def test_predict_one_equals_batch_prediction(analyzer_options, is_multilabel):
    model = train_random_model(is_multilabel, **analyzer_options)
    texts = generate_texts(60, seed=1)
    for options in ({}, {"top_classes": 2, "min_probability": 0.4, "why": True}):
        # An iterator is read by the same job as a file.
        expected = model.predict(iter(texts), probability=True, **options)
        actual = pd.DataFrame([model.predict_one(text, **options) for text in texts], dtype=object)
        assert actual[expected.columns].to_dict("records") == expected.to_dict("records")
        pd.testing.assert_frame_equal(model.predict(texts, probability=True, **options), expected)


def test_model_shared_between_threads_gives_sequential_results(monkeypatch):
    model = train_random_model(ngrams="1-2", stem="english")
    texts = generate_texts(600, seed=1)
    expected = list(map(model.predict_one, texts))
    # The threads also race to create the encoder, and to replace its vocabulary.
    monkeypatch.setattr(vectorizer, "_MIN_CACHE_BYTES", 1000)
    shared_model = pickle.loads(pickle.dumps(model))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(shared_model.predict_one, texts)) == expected


def test_model_memory_is_bounded_on_unseen_words(monkeypatch):
    monkeypatch.setattr(vectorizer, "_MIN_CACHE_BYTES", 1 << 17)
    model = train_random_model()
    expected = model.predict_one("runs")
    tracemalloc.start()
    try:
        for start in range(0, 100_000, 200):
            model.predict_one(" ".join(f"word{index}" for index in range(start, start + 200)))
        retained_bytes, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    # The words alone take 900 kB.
    assert retained_bytes < 800_000
    assert model.predict_one("runs") == expected


def test_predict_summary_counts_only_its_own_call():
    model = train_random_model()
    model.predict(["unknown"])
    assert "with none" not in model.predict(["runs"]).attrs["summary"]


@pytest.mark.parametrize(
    ("document", "options", "pattern"),
    [(["a"], {}, "expected a str, got list"), ("a", {"keep": "id"}, "no option 'keep'")],
)
def test_predict_one_invalid_argument_raises(document, options, pattern):
    with pytest.raises(UsageError, match=pattern):
        train_random_model().predict_one(document, **options)
