"""One ranking of the terms of a text column and the other columns."""

import json
import random

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from featsel_cli import DataError, UsageError, evaluate_features, rank_features
from featsel_cli.scoring.methods import METHODS
from featsel_cli.selection.strategies import STRATEGIES
from helpers.mixed_data import MIXED, MIXED_ARGUMENTS, generate_tickets, list_columns, list_features

TICKETS = generate_tickets()


def rank_separately(frame, **options):
    """Return the score and p-value by (source, feature), from a text and a table ranking."""
    terms = rank_features(frame, text="text", **options)
    columns = rank_features(frame, table=True, ignore="text", **options)
    rows = [(("text", row.term), (row.score, row.p_value)) for row in terms.itertuples()]
    rows += [((row.column,) * 2, (row.score, row.p_value)) for row in columns.itertuples()]
    return sorted(rows)


def rank_together(frame, **options):
    """Return what `rank_separately` does, from one mixed ranking."""
    ranking = rank_features(frame, **MIXED, **options)
    statistics = zip(ranking["score"], ranking["p_value"], strict=True)
    return sorted(zip(list_features(ranking), statistics, strict=True))


@pytest.mark.parametrize(
    ("method", "strategy"), [*((method, "rank") for method in METHODS), ("chi2", "per-class")]
)
def test_mixed_scores_equal_separate_scores(method, strategy):
    options = {"method": method, "strategy": strategy}
    assert rank_together(TICKETS, **options) == rank_separately(TICKETS, **options)


def test_mixed_multilabel_scores_equal_separate_scores():
    labels = [
        [label, "vip"] if len(text) % 2 else [label]
        for label, text in TICKETS[["label", "text"]].values
    ]
    frame = TICKETS.assign(label=labels)
    assert rank_together(frame) == rank_separately(frame)


def test_mixed_ranking_file_has_feature_source_and_type(featsel, write_file):
    frame = TICKETS.assign(subject="hello")
    write_file("a.csv", frame.to_csv(index=False))
    rows = featsel("score", "a.csv", "--text", "subject,text", "--table", "--top", 4).rows
    assert list(rows[0])[:4] == ["feature", "source", "type", "score"]
    actual = {(row["source"], row["type"]) for row in rows if row["feature"] == "price"}
    assert actual == {("subject,text", "term"), ("price", "numeric")}
    assert json.loads(rows[0]["training"])["version"] == 3


@pytest.mark.parametrize("method", ["chi2", "g2"])
def test_mixed_chi_squared_order_discounts_degrees_of_freedom(method):
    labels = ["a"] * 1000 + ["b"] * 1000
    texts = ["weak"] * 340 + [""] * 660 + ["weak"] * 280 + [""] * 720
    regions = random.Random(3).choices("abcdefghijklmnopqrst", k=2000)
    frame = pd.DataFrame({"text": texts, "region": regions, "label": labels})
    ranking = rank_features(frame, method=method, **MIXED)
    term_score, column_score = ranking["score"]
    assert ranking["feature"].tolist() == ["weak", "region"]
    assert term_score < column_score
    assert scipy.stats.chi2.sf(term_score, 1) < scipy.stats.chi2.sf(column_score, 19)


@pytest.mark.parametrize("method", ["ig", "chi2"])
@pytest.mark.parametrize("strategy", sorted(STRATEGIES.keys() - {"per-class"}))
def test_mixed_top_is_a_prefix_of_a_longer_selection(strategy, method):
    options = {"strategy": strategy, "method": method, **MIXED}
    short, long = (list_features(rank_features(TICKETS, top=top, **options)) for top in (4, 500))
    assert short == long[:4]
    assert {"text", "price"} <= {source for source, _ in short}


def test_forward_skips_a_term_that_a_column_explains():
    terms = rank_features(TICKETS, text="text", strategy="forward", top=3)
    ranking = rank_features(TICKETS, strategy="forward", top=5, text="text", numeric="price")
    assert "gold" in terms["term"].tolist()
    assert ("price", "price") in list_features(ranking)[:2]
    assert ("text", "gold") not in list_features(ranking)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_mixed_input_without_columns_or_terms_ranks_the_other_kind(strategy):
    options = {"strategy": strategy, "top": 3}
    expected = rank_features(TICKETS, text="text", **options)["term"].tolist()
    actual = rank_features(TICKETS[["text", "label"]], **options, **MIXED)["feature"].tolist()
    assert actual == expected
    expected = rank_features(TICKETS.drop(columns="text"), **options)["column"].tolist()
    actual = rank_features(TICKETS.assign(text=""), **options, **MIXED)["feature"].tolist()
    assert actual == expected


@pytest.mark.parametrize("options", [{"min_df": 100}, {"max_df": "40%"}, {"stopwords": "en"}])
def test_term_filter_leaves_columns(options):
    frame = TICKETS.rename(columns={"channel": "the"})
    ranking = rank_features(frame, **MIXED, **options)
    terms = ranking["feature"][ranking["type"] == "term"].tolist()
    assert terms == rank_features(frame, text="text", **options)["term"].tolist()
    assert set(list_columns(ranking)) == {"price", "cents", "the", "rating"}


@pytest.mark.parametrize(
    ("options", "dropped"), [({"max_missing": "50%"}, "rating"), ({"max_corr": 0.8}, "cents")]
)
def test_column_filter_leaves_terms(options, dropped):
    expected = list_features(rank_features(TICKETS, **MIXED))
    expected.remove((dropped, dropped))
    assert list_features(rank_features(TICKETS, **MIXED, **options)) == expected


def test_typed_columns_are_the_only_columns():
    ranking = rank_features(TICKETS, text="text", numeric="price", categorical="rating")
    assert list_columns(ranking) == ["price", "rating"]
    assert "columns not scored: id, cents, channel" in ranking.attrs["summary"]


@pytest.mark.parametrize("column", ["text", "label"])
def test_typed_column_with_another_role_is_rejected(column):
    with pytest.raises(DataError, match=f"column '{column}' is the text or the label"):
        rank_features(TICKETS, text="text", categorical=column)


def test_corpus_summary_suggests_options_only_for_usable_columns():
    assert '`text="text", table=True`' in rank_features(TICKETS).attrs["summary"]
    assert "table" not in rank_features(TICKETS[["id", "text", "label"]]).attrs["summary"]


@pytest.mark.parametrize("options", [MIXED, {"text": "text", "numeric": "price"}])
def test_mixed_shards_with_reordered_columns_equal_one_file(tmp_path, options):
    paths = [tmp_path / name for name in ("all.csv", "a.csv", "b.csv")]
    for path, frame in zip(paths, [TICKETS, TICKETS[:100], TICKETS.iloc[100:, ::-1]], strict=True):
        frame.to_csv(path, index=False)
    expected = rank_features(paths[0], **options).drop(columns="training")
    pd.testing.assert_frame_equal(rank_features(paths[1:], **options)[expected.columns], expected)


def test_count_files_refuse_mixed_input(featsel, write_file):
    write_file("a.csv", TICKETS.to_csv(index=False))
    assert "--table" not in featsel("count", "a.csv", "-o", "a.counts").stderr
    for arguments in (["count", "a.csv"], ["score", "a.counts"], ["score", "a.counts", "a.csv"]):
        featsel(*arguments, *MIXED_ARGUMENTS).assert_error("count files hold only terms")


def test_cluster_refuses_mixed_input():
    with pytest.raises(UsageError, match="counts only terms"):
        rank_features(TICKETS, cluster="local", **MIXED)


def test_evaluation_of_mixed_input_beats_either_part():
    # Some folds lack the rare class in training.
    frame = TICKETS.assign(text=TICKETS["text"].str.replace(" gold", ""))
    frame.loc[0, "label"] = "a rare queue"
    options = {"top": 4, "ngrams": 1, "strategy": ["rank", "round-robin", "forward"]}
    mixed = evaluate_features(frame, **MIXED, **options)["accuracy"]
    text = evaluate_features(frame, text="text", **options)["accuracy"]
    assert np.min(mixed) > 0.95
    assert np.max(text) < 0.65
