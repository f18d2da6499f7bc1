"""`rank_features` gives the ranking of `featsel score`, for every supported type of `data`."""

import math
from collections import Counter

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from featsel_cli import DataError, UsageError, count_terms, rank_features
from helpers.api_data import DOCUMENTS, FRAME, LABELS, TEXTS, assert_call_raises, parse_output_frame
from helpers.scores import approx_printed, compute_api_scores
from helpers.serialization import format_tsv
from reference.corpus import ReferenceCorpus


def test_rank_features_path_matches_score_command(featsel, sample_directory):
    news_path = sample_directory / "news.tsv"
    result = featsel("score", news_path, "-m", "chi2", "-k", "5%", "--ngrams", "1-2")
    actual = rank_features(news_path, method="chi2", top="5%", ngrams=(1, 2))
    pd.testing.assert_frame_equal(actual, parse_output_frame(result), check_dtype=False, rtol=1e-5)
    assert result.stderr == f"featsel: {actual.attrs['summary']}\n"


def test_ranking_saved_by_pandas_is_valid_vocab(featsel, sample_directory, tmp_path):
    news_path = sample_directory / "news.tsv"
    ranking = rank_features(news_path, method="chi2", top="5%", ngrams=(1, 2))
    ranking.to_csv(tmp_path / "vocab.csv", index=False)
    result = featsel("filter", news_path, "--vocab", "vocab.csv", "--to", "svmlight")
    assert result.exit_status == 0, result.stderr
    assert len(result.stdout.splitlines()) == 120


@pytest.mark.parametrize("strategy", ["rank", "forward"])
def test_rank_features_paths_pairs_and_frames_give_equal_scores(tmp_path, write_file, strategy):
    shards = {"a.tsv": DOCUMENTS[:70], "b.tsv": DOCUMENTS[70:]}
    expected = compute_api_scores(DOCUMENTS, strategy=strategy, top=9)
    assert len(expected) == 9
    for data in (
        (tmp_path / write_file(name, format_tsv(shard)) for name, shard in shards.items()),
        iter(DOCUMENTS),
        np.array(DOCUMENTS),
        FRAME,
        FRAME.astype({"label": "category", "text": object}).set_axis(FRAME.index[::-1]),
    ):
        assert compute_api_scores(data, strategy=strategy, top=9) == approx_printed(expected)


@pytest.mark.parametrize("strategy", ["rank", "forward"])
@pytest.mark.filterwarnings("error")
def test_rank_features_arrow_streams_give_equal_scores(strategy):
    table = pa.table({"label": LABELS, "text": TEXTS})
    expected = compute_api_scores(DOCUMENTS, strategy=strategy, top=9)
    for data in (
        table,
        table.to_batches()[0],
        table.to_reader(max_chunksize=7),
        pl.DataFrame(table),
        duckdb.connect().from_arrow(table),
        duckdb.connect().register("rows", table).execute("from rows"),
    ):
        assert compute_api_scores(data, strategy=strategy, top=9) == approx_printed(expected)
    assert count_terms(table.to_reader(max_chunksize=7)).classes == Counter(LABELS)


def test_hugging_face_class_label_decodes_to_class_names():
    datasets = pytest.importorskip("datasets")
    class_names = sorted(set(LABELS))
    class_ids = [class_names.index(label) for label in LABELS]
    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=class_names)
    )
    dataset = datasets.Dataset.from_dict({"text": TEXTS, "label": class_ids}, features)
    expected = approx_printed(ReferenceCorpus(DOCUMENTS[50:]).compute_scores())
    for data in dataset.select(range(50, 150)).shuffle(0), dataset.to_iterable_dataset().skip(50):
        assert compute_api_scores(data) == expected
        assert count_terms(data).classes == Counter(LABELS[50:])


@pytest.mark.parametrize("method", ["ig", "f"])
def test_rank_features_tabular_frame_matches_csv(tmp_path, method):
    frame = pd.DataFrame(
        {
            "length": [len(text) if index % 7 else math.nan for index, text in enumerate(TEXTS)],
            "words": pd.array([text.count(" ") if "w9" in text else None for text in TEXTS]),
            "first": pd.Categorical([text[:2] for text in TEXTS]),
            "flag": ["w4" in text for text in TEXTS],
            "kind": LABELS,
        }
    )
    frame.to_csv(tmp_path / "table.csv", index=False)
    options = {"label": "kind", "method": method, "bins": 3}
    expected = compute_api_scores(tmp_path / "table.csv", **options)
    assert compute_api_scores(frame, **options) == approx_printed(expected)


@pytest.mark.filterwarnings("error")
def test_rank_features_extreme_column_sums_sort_without_warning():
    frame = pd.DataFrame(
        {"low": [-1e308, 0, 1, 2], "high": [1e308, 0, 1, 3], "label": ["a", "b", "a", "b"]}
    )
    assert rank_features(frame, method="tf")["column"].tolist() == ["high", "low"]


@pytest.mark.parametrize(
    ("data", "error_type", "fragments"),
    [
        pytest.param([], DataError, ["empty"], id="empty_list"),
        pytest.param(pd.DataFrame(), DataError, ["empty"], id="empty_frame"),
        pytest.param("missing.tsv", DataError, ["missing.tsv"], id="missing_file"),
        pytest.param(None, UsageError, ["`data`", "NoneType"], id="none"),
        pytest.param({"a": "b"}, UsageError, ["`data`", "dict"], id="dict"),
        pytest.param([("a", None)], DataError, ["str", "None"], id="none_text"),
        pytest.param([("a", "b", "c")], DataError, ["pair"], id="triple"),
        pytest.param([{"label": "a", "text": "b"}], DataError, ["pair"], id="record"),
    ],
)
def test_rank_features_invalid_data_raises(data, error_type, fragments):
    assert_call_raises(lambda: rank_features(data), error_type, fragments)


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [("method", "nope", "chi2"), ("topp", 3, "topp"), ("min_df", 0.1, "%")],
)
def test_rank_features_invalid_option_raises_usage_error(name, value, expected):
    with pytest.raises(UsageError, match=expected):
        rank_features(DOCUMENTS, **{name: value})
