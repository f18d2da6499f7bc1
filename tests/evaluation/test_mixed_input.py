"""The evaluation of input whose terms and columns compete in one selection."""

import numpy as np
import pandas as pd
import pytest

from featsel_cli import evaluate_features, rank_features
from helpers.evaluation_data import parse_recommended_arguments

ROW_COUNT = 300
ROLES = {"text": "review", "table": True}


def generate_reviews():
    """Return rows whose label depends on a word order and on `price`, which is also a term."""
    rng = np.random.default_rng(0)
    is_reversed, is_expensive = rng.integers(2, size=(2, ROW_COUNT))
    reviews = [
        f"price {'good not' if flag else 'not good'} w{rng.integers(9)} u{index}"
        for index, flag in enumerate(is_reversed)
    ]
    columns = {
        "review": reviews,
        "price": (is_expensive * 10 + rng.random(ROW_COUNT)).round(3),
        "noise": rng.random(ROW_COUNT).round(3),
        "label": np.where(is_reversed & is_expensive, "a", "b"),
    }
    return pd.DataFrame(columns)


def test_search_recommends_command_that_selects_bigram_and_column(featsel, tmp_path):
    generate_reviews().to_csv(tmp_path / "a.csv", index=False)
    result = featsel(
        *("evaluate", "a.csv", "--text", "review", "--table", "--strategy", "forward"),
        *("--top", "1,3", "--folds", 2, "--predictions", "p.tsv", "--keep", "price"),
    )
    rows = featsel(*parse_recommended_arguments(result)).rows
    assert ("price", "numeric") in [(row["feature"], row["type"]) for row in rows]
    assert {"good not", "not good"} & {row["feature"] for row in rows}
    predictions = pd.read_csv(tmp_path / "p.tsv", sep="\t")
    assert len(predictions) == ROW_COUNT
    assert (predictions["label"] == predictions["predicted"]).mean() > 0.95


@pytest.mark.parametrize("has_metadata", [True, False])
def test_vocab_tells_column_from_term_of_same_name(has_metadata):
    reviews = generate_reviews()
    ranking = rank_features(reviews, ngrams="1-2", **ROLES)
    ranking["training"] = ranking["training"].iloc[0] if has_metadata else ""
    is_price = ranking["feature"] == "price"
    is_bigram = ranking["feature"] == "good not"
    is_term = ranking["type"] == "term"
    with_column = evaluate_features(reviews, ranking[is_bigram | (is_price & ~is_term)], folds=2)
    with_term = evaluate_features(reviews, ranking[is_bigram | (is_price & is_term)], folds=2)
    assert with_column.loc[1, ["features", "accuracy"]].tolist() == [2, 1]
    assert with_term.loc[1, "accuracy"] < 0.9
    assert f"{len(ranking)} features" in with_term.attrs["summary"]


def test_list_of_terms_and_columns_is_evaluated(write_file, tmp_path):
    write_file("list.txt", "price\nterm:price\ngood not\n")
    results = evaluate_features(
        generate_reviews(), tmp_path / "list.txt", ngrams="1-2", folds=2, **ROLES
    )
    assert results.loc[1, ["features", "accuracy"]].tolist() == [3, 1]


def test_leaks_are_named_with_their_type():
    reviews = generate_reviews()
    reviews["refund"] = (reviews["label"] == "a") * 2.5
    reviews["review"] += np.where(reviews["label"] == "a", " refund", "")
    with pytest.warns(UserWarning, match="term 'refund'.*column 'refund'"):
        evaluate_features(reviews, method="ig", top=2, ngrams=1, folds=2, **ROLES)
