"""One seeded data set gives the same ranking and predictions in every format and container."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from featsel_cli import Model, train_model
from helpers import savers
from helpers.scores import approx_printed, compute_api_scores
from reference.columns import compute_column_score
from reference.corpus import ReferenceCorpus

ROW_COUNT = 150
CLASSES = np.array(["billing", "sales", "tech"])
WORDS = [
    "alpha",
    "beta",
    "gamma",
    "délta",
    "don't",
    '"quoted"',
    "one,two",
    "x;y",
    "a|b",
    "<b>",
    "42",
]


def make_corpus(rng):
    """Return texts whose first word mostly predicts the label, so that losing it is detected."""
    class_ids = np.arange(ROW_COUNT) % 3
    keyword_ids = np.where(rng.random(ROW_COUNT) < 0.8, class_ids, rng.integers(3, size=ROW_COUNT))
    keywords = np.array(["refund", "quote", "crash"])[keyword_ids]
    texts = [" ".join([keyword, *rng.choice(WORDS, rng.integers(6, 12))]) for keyword in keywords]
    return pd.DataFrame({"label": CLASSES[class_ids], "text": texts})


def make_table(rng):
    """Return a table with label-dependent columns of every type, most with missing cells."""
    class_ids = np.arange(ROW_COUNT) % 3

    def draw_integers(scale):
        return pd.Series(scale * class_ids + rng.integers(2 * scale, size=ROW_COUNT))

    def draw_timestamps():
        epoch_seconds = draw_integers(9_000) * 600 + 16 * 10**8
        return pd.to_datetime(epoch_seconds, unit="s").dt.as_unit("us")

    features = {
        "amount": draw_integers(20_000) / 100,
        "ratio": (draw_integers(2) + 1) / 10,
        "visits": draw_integers(5),
        "home": draw_integers(1).map(dict(enumerate(["own", "rent", "with family", "other"]))),
        "insured": (draw_integers(2) > 3).astype("boolean"),
        "opened": draw_timestamps(),
        "wait": pd.to_timedelta(draw_integers(4_000), unit="m").dt.as_unit("us"),
    }
    frame = pd.DataFrame(features).mask(rng.random((ROW_COUNT, len(features))) < 0.08)
    return frame.assign(balance=draw_integers(10**8) + 3 * 10**8, label=CLASSES[class_ids])


def make_matrix(rng):
    """Return a sparse numeric table whose column names and labels are valid in svmlight."""
    class_ids = np.arange(ROW_COUNT) % 3
    values = rng.integers(1, 9, (ROW_COUNT, 4)) * (rng.random((ROW_COUNT, 4)) < 0.6) / 4
    values[:, 0] = class_ids + 1 + rng.integers(9, size=ROW_COUNT) / 4
    return pd.DataFrame(values, columns=list("1234")).assign(label=(class_ids + 1).astype(str))


class Reference(NamedTuple):
    """A data set, and the results of reading it as a DataFrame."""

    frame: pd.DataFrame
    rankings: dict[str, list[tuple[str, float]]]
    """The (name, score) pairs in rank order, by method."""
    model: Model
    predictions: list[tuple[str, float]]
    """The (label, margin) pair of each row."""


def compute_ranking(data, method):
    """Return the (name, score) pairs of the features of `data`, in rank order."""
    return list(compute_api_scores(data, method=method, jobs=1).items())


def compute_predictions(model, data):
    """Return the (label, margin) pair of each row of `data`, with labels as strings."""
    predictions = model.predict(data, jobs=1)
    return list(zip(predictions["predicted"].map(str), predictions["margin"], strict=True))


def create_reference(frame):
    model = train_model(frame, top=20)
    rankings = {method: compute_ranking(frame, method) for method in ("ig", "f")}
    predictions = compute_predictions(model, frame)
    return Reference(frame=frame, rankings=rankings, model=model, predictions=predictions)


@pytest.fixture(scope="module")
def references():
    """Return the Reference of each data set, by name."""
    rng = np.random.default_rng(0)
    frames = {"corpus": make_corpus(rng), "table": make_table(rng), "matrix": make_matrix(rng)}
    frames["table without durations"] = frames["table"].drop(columns="wait")
    return {name: create_reference(frame) for name, frame in frames.items()}


def assert_equivalent(reference, data, unlabeled_data=None, *, is_ordered=True):
    """Assert that `data` has the rankings and predictions of `reference`.

    `unlabeled_data` must have the same predictions. Row order is ignored unless `is_ordered`.
    """
    for method, ranking in reference.rankings.items():
        expected = [(name, approx_printed(score)) for name, score in ranking]
        assert compute_ranking(data, method) == expected
    order_rows = list if is_ordered else sorted
    expected = [
        (label, pytest.approx(margin, abs=2e-6))
        for label, margin in order_rows(reference.predictions)
    ]
    assert order_rows(compute_predictions(reference.model, data)) == expected
    if unlabeled_data is not None:
        assert compute_predictions(reference.model, unlabeled_data) == expected


def test_corpus_reference_matches_oracle(references):
    reference = references["corpus"]
    documents = list(zip(reference.frame["label"], reference.frame["text"], strict=True))
    expected = ReferenceCorpus(documents).compute_score("refund", "ig")
    assert dict(reference.rankings["ig"])["refund"] == approx_printed(expected)


def test_table_reference_matches_oracle(references):
    reference = references["table"]
    frame = reference.frame
    assert len(reference.rankings["ig"]) == len(frame.columns) - 1
    seconds = [None if pd.isna(wait) else wait.total_seconds() for wait in frame["wait"]]
    expected = compute_column_score(seconds, frame["label"].tolist(), "f")
    assert dict(reference.rankings["f"])["wait"] == approx_printed(expected)


SAVERS = {
    **savers.COLUMN_FORMATS,
    **savers.LINE_FORMATS,
    "arff": savers.save_arff,
    "svmlight": savers.save_svmlight,
}
DATA_FORMATS = [
    *(("corpus", name) for name in [*savers.COLUMN_FORMATS, *savers.LINE_FORMATS, "arff"]),
    *(("table", name) for name in savers.COLUMN_FORMATS),
    ("table without durations", "arff"),
]


@pytest.mark.parametrize("container", savers.CONTAINERS)
@pytest.mark.parametrize(("data_name", "format_name"), [*DATA_FORMATS, ("matrix", "svmlight")])
def test_format_in_container_matches_dataframe(
    references, tmp_path, data_name, format_name, container
):
    reference = references[data_name]
    save = SAVERS[format_name]
    labeled = savers.CONTAINERS[container](save, reference.frame, tmp_path / "a")
    unlabeled_frame = reference.frame.drop(columns="label")
    unlabeled = savers.CONTAINERS[container](save, unlabeled_frame, tmp_path / "b")
    assert_equivalent(reference, labeled, unlabeled)


@pytest.mark.parametrize(("data_name", "format_name"), DATA_FORMATS)
def test_model_trained_on_format_matches_dataframe(references, tmp_path, data_name, format_name):
    """svmlight is excluded, because a model does not center the columns of a sparse table."""
    reference = references[data_name]
    model = train_model(SAVERS[format_name](reference.frame, tmp_path / "a"), top=20)
    assert compute_predictions(model, reference.frame) == reference.predictions


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("make_frame", [make_corpus, make_table])
def test_shards_of_random_formats_match_dataframe(tmp_path, make_frame, seed):
    rng = np.random.default_rng(seed)
    reference = create_reference(make_frame(rng))
    shard_savers = [SAVERS[name] for name in rng.choice(list(savers.COLUMN_FORMATS), 3)]
    labeled = savers.save_shards(shard_savers, reference.frame, tmp_path / "a")
    unlabeled_frame = reference.frame.drop(columns="label")
    unlabeled = savers.save_shards(shard_savers, unlabeled_frame, tmp_path / "b")
    assert_equivalent(reference, labeled, unlabeled)


@pytest.mark.parametrize("archive_format", [None, "zip", "tar.gz"])
@pytest.mark.parametrize(
    ("data_name", "save"),
    [
        ("corpus", savers.save_class_directories),
        ("corpus", savers.save_partitions),
        ("corpus", savers.save_hugging_face),
        ("table", savers.save_partitions),
        ("table", savers.save_hugging_face),
    ],
)
def test_directory_layout_matches_dataframe(references, tmp_path, data_name, save, archive_format):
    data = save(references[data_name].frame, tmp_path / "data")
    if archive_format:
        data = savers.create_archive(data, archive_format)
    assert_equivalent(references[data_name], data, is_ordered=False)


@pytest.mark.parametrize("archive_format", [None, "zip", "tar.gz"])
def test_class_files_match_dataframe(tmp_path, archive_format):
    """Each text gets a unique first word, because recurring ones could be read as labels."""
    frame = make_corpus(np.random.default_rng(0))
    frame["text"] = [f"w{index} {text}" for index, text in enumerate(frame["text"])]
    data = savers.save_class_files(frame, tmp_path / "data")
    if archive_format:
        data = savers.create_archive(data, archive_format)
    assert_equivalent(create_reference(frame), data, is_ordered=False)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("data_name", ["corpus", "table"])
def test_arrow_object_matches_dataframe(references, data_name, convert):
    frame = references[data_name].frame
    assert_equivalent(references[data_name], convert(frame), convert(frame.drop(columns="label")))


@pytest.mark.parametrize("format_name", ["csv", "jsonl", "parquet recast", "xlsx"])
@pytest.mark.parametrize("data_name", ["corpus", "table"])
def test_command_reading_stdin_matches_dataframe(
    featsel, references, tmp_path, data_name, format_name
):
    reference = references[data_name]
    save = SAVERS[format_name]
    labeled = save(reference.frame, tmp_path / "a").read_bytes()
    assert featsel("score", stdin=labeled).scores == approx_printed(dict(reference.rankings["ig"]))
    reference.model.save(tmp_path / "model.tsv")
    unlabeled = save(reference.frame.drop(columns="label"), tmp_path / "b").read_bytes()
    rows = featsel("predict", "--model", "model.tsv", stdin=unlabeled).rows
    assert [row["predicted"] for row in rows] == [label for label, _ in reference.predictions]
