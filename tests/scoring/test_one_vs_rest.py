"""Ranking rows whose score comes from a one-vs-rest table."""

import random

import numpy as np
import pandas as pd
import pytest

from featsel_cli import rank_features
from helpers.documents import generate_documents
from helpers.scores import approx_printed, compute_api_scores
from helpers.serialization import format_csv, format_tsv
from reference.corpus import ReferenceCorpus
from reference.p_values import compute_p_value, select_benjamini_hochberg

DOCUMENTS = generate_documents(1)


def add_second_labels(documents):
    rng = random.Random(3)
    return [([label, *rng.sample("pq", rng.randrange(2))], text) for label, text in documents]


def is_overrepresented(table):
    """Return True if the 2x2 `table` has a positive association."""
    return table[0][0] * table[1][1] > table[0][1] * table[1][0]


def compute_corrected_p_value(corpus, term, class_name):
    """Return the Bonferroni-corrected p-value of `term` for `class_name` against the rest."""
    p_value = compute_p_value(corpus.build_contingency_table(term, class_name))
    return min(1, len(corpus.classes) * p_value)


@pytest.mark.parametrize("method", ["ig", "bns", "iv", "mi-signed"])
@pytest.mark.parametrize(
    "documents", [DOCUMENTS, add_second_labels(DOCUMENTS)], ids=["single-label", "multilabel"]
)
def test_max_row_describes_class_of_its_score(documents, method):
    corpus = ReferenceCorpus(documents)
    unnamed_count = 0
    for row in rank_features(documents, method=method, combine="max").to_dict("records"):
        term = row["term"]
        candidates = [
            name
            for name in corpus.classes
            if corpus.compute_statistic(term, method, name) == approx_printed(row["score"])
        ]
        positive_classes = [
            name
            for name in candidates
            if is_overrepresented(corpus.build_contingency_table(term, name))
        ]
        assert row["class"] in (positive_classes or [""])
        class_name = row["class"] or candidates[0]
        assert row["p_value"] == approx_printed(compute_corrected_p_value(corpus, term, class_name))
        if positive_classes:
            assert row["class_df"] == corpus.build_contingency_table(term, class_name)[0][0]
        else:
            assert row["class_df"] == 0
            unnamed_count += 1
    assert unnamed_count > 0


@pytest.mark.parametrize("strategy", ["per-class", "round-robin"])
def test_class_strategy_row_describes_its_class(featsel, strategy):
    corpus = ReferenceCorpus(DOCUMENTS)
    rows = featsel("score", "--strategy", strategy, "-k", 12, stdin=format_tsv(DOCUMENTS)).rows
    assert len(rows) >= 12
    for row in rows:
        term = row["term"]
        class_name = row["class"]
        assert float(row["score"]) == approx_printed(
            corpus.compute_statistic(term, "ig", class_name)
        )
        assert float(row["p_value"]) == approx_printed(
            compute_corrected_p_value(corpus, term, class_name)
        )
        assert int(row["class_df"]) == corpus.build_contingency_table(term, class_name)[0][0]


@pytest.mark.parametrize("option", ["max_p", "min_score", "fdr"])
def test_per_class_filters_apply_to_printed_values(option):
    rows = rank_features(DOCUMENTS, strategy="per-class").set_index(["term", "class"])
    is_kept = rows["score"] >= 0.05 if option == "min_score" else rows["p_value"] <= 0.05
    expected = set(rows.index[is_kept])
    if option == "fdr":
        unlisted = dict.fromkeys(range(4 * len(ReferenceCorpus(DOCUMENTS).df) - len(rows)), 1)
        uncorrected = (rows["p_value"] / 4).where(rows["p_value"] < 1, 1).to_dict()
        expected = select_benjamini_hochberg(uncorrected | unlisted, 0.05)
    actual = rank_features(DOCUMENTS, strategy="per-class", **{option: 0.05})
    assert 0 < len(expected) < len(rows)
    assert set(zip(actual["term"], actual["class"], strict=True)) == expected


def test_per_class_p_value_of_column_belongs_to_its_class():
    counts = np.array([[40, 20, 30], [20, 40, 30]])
    rows = []
    for (value_index, class_index), count in np.ndenumerate(counts):
        rows += [(f"v{value_index}", f"c{class_index}")] * count
    frame = pd.DataFrame(rows, columns=["x", "label"])
    actual = rank_features(frame, table=True, strategy="per-class")["p_value"].tolist()
    p_value = 3 * compute_p_value([[40, 50], [20, 70]])
    assert actual == approx_printed([p_value, p_value, 1])


def make_loans(mislabeled_count):
    """Return 4,000 good or bad loans, with `mislabeled_count` of them in a third class."""
    rng = np.random.default_rng(0)
    is_bad = np.arange(4000) % 10 < 3
    labels = np.where(is_bad, "bad", "good").astype(object)
    home = np.where(rng.random(4000) < 0.3 + 0.2 * is_bad, "rent", "own")
    region = rng.choice(list("abcdefghijkl"), 4000)
    income = rng.normal(50 - 10 * is_bad, 10)
    labels[rng.choice(4000, mislabeled_count, replace=False)] = "unknown"
    return pd.DataFrame({"income": income, "home": home, "region": region, "label": labels})


@pytest.mark.parametrize("mislabeled_count", [1, 3, 20])
@pytest.mark.parametrize("method", ["iv", "bns"])
def test_tiny_class_does_not_decide_column_maximum(method, mislabeled_count):
    expected = compute_api_scores(make_loans(0), method=method, bins=10)
    actual = compute_api_scores(make_loans(mislabeled_count), method=method, bins=10)
    assert actual == pytest.approx(expected, rel=0.1, abs=0.01)


def test_explain_excludes_singleton_class_from_maximum(featsel):
    text = make_loans(1).to_csv(index=False)
    page = featsel("explain", "income", "-m", "iv", stdin=text).stdout
    assert "Weight of evidence for" in page
    assert "highest-scoring class" in page
    # Sentences quote a class name, while tables do not.
    assert "'unknown'" not in page


@pytest.mark.parametrize("method", ["chi2", "iv", "bns", "log-odds"])
def test_small_class_decides_term_maximum_only_with_evidence(method):
    documents = [("a", "common first")] * 300 + [("b", "common second")] * 300
    documents += [("singleton", "first typo")] + [("small", "common keyword")] * 4
    classes = rank_features(documents, method=method, combine="max").set_index("term")["class"]
    assert classes["keyword"] == "small"
    assert "singleton" not in classes.tolist()


def test_label_absent_from_one_row_does_not_decide_maximum():
    frame = make_loans(0)
    frame["label"] = [
        [label, "extra"] if row % 2 else [label] for row, label in enumerate(frame["label"])
    ]
    expected = compute_api_scores(frame, method="iv")
    frame["label"] = [
        [*labels, "all"] if row else labels for row, labels in enumerate(frame["label"])
    ]
    assert compute_api_scores(frame, method="iv") == approx_printed(expected)


def test_singleton_class_beside_tiny_class_does_not_decide_maximum(featsel):
    rows = [(f"v{row % 4}", "rare" if row < 4 else "common") for row in range(2000)]
    text = format_csv([("x", "label"), *rows, ("v0", "singleton")])
    assert featsel("score", "--table", "-m", "iv", stdin=text).scores["x"] < 0.2
