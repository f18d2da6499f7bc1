"""Stability equals the result of selecting from each half-sample as a data set of its own."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from featsel_cli import DataError, rank_features
from featsel_cli.scoring.methods import METHODS
from featsel_cli.selection import stability
from featsel_cli.selection.strategies import STRATEGIES

ROW_COUNT = 160
RESAMPLE_COUNT = 3
COMMON_OPTIONS = [
    *({"method": method} for method in METHODS),
    *({"strategy": strategy} for strategy in STRATEGIES if strategy != "rank"),
    {"combine": "max"},
    {"combine": "mean", "method": "chi2"},
    {"max_p": 0.2, "top": None},
    {"fdr": 0.3, "top": None, "method": "f"},
    {"fwer": 0.5, "strategy": "round-robin"},
    {"min_score": 0.06, "top": None},
    {"class_name": "b"},
    {"top": "30%"},
]
TEXT_OPTIONS = [*COMMON_OPTIONS, {"min_df": "9%", "max_df": "40%"}, {"stopwords": ["w0", "w3"]}]
TABLE_OPTIONS = [*COMMON_OPTIONS, {"bins": 4}, {"max_missing": "20%"}, {"max_corr": 0.15}]
MIXED_OPTIONS = [
    {"table": True, "text": "text"} | options
    for options in ({}, {"method": "chi2"}, {"strategy": "forward"}, {"strategy": "cmim"})
]


def generate_labels(generator, label_kind):
    """Return class indices and label cells: with a class of one row, or with second labels."""
    class_indices = generator.choice(3, ROW_COUNT, p=[0.5, 0.3, 0.2])
    labels = ["abc"[index] for index in class_indices]
    if label_kind == "singleton":
        labels[0] = "d"
    else:
        labels = [[label, "d"] if generator.random() < 0.3 else [label] for label in labels]
    return class_indices, labels


def generate_corpus(label_kind):
    generator = np.random.default_rng(0)
    class_indices, labels = generate_labels(generator, label_kind)
    texts = [
        " ".join(f"w{word}" for word in generator.geometric(0.06, 12) + 2 * index - 1)
        for index in class_indices
    ]
    return pd.DataFrame({"label": labels, "text": texts})


def generate_table(label_kind):
    generator = np.random.default_rng(0)
    class_indices, labels = generate_labels(generator, label_kind)
    frame = pd.DataFrame({"label": labels})
    for index in range(4):
        values = generator.normal(class_indices * 0.4 * (index > 0)).round(2)
        frame[f"number{index}"] = np.where(
            generator.random(ROW_COUNT) < 0.1 * index, np.nan, values
        )
        frame[f"count{index}"] = generator.poisson(0.5 + 0.15 * index * class_indices)
        codes = generator.geometric(0.5, ROW_COUNT) + generator.binomial(class_indices, 0.2)
        frame[f"category{index}"] = [f"c{code}" if code != 3 else None for code in codes]
    return frame


def generate_mixed_table(label_kind):
    return generate_table(label_kind).assign(text=generate_corpus(label_kind)["text"])


@pytest.fixture
def drawn_masks(monkeypatch):
    """Return the list to which each drawn half-sample's row mask, then its complement, is added."""
    masks = []
    draw_half_sample = stability.draw_half_sample

    def record_half_sample(strata, generator):
        mask = draw_half_sample(strata, generator)
        masks.extend([mask, ~mask])
        return mask

    monkeypatch.setattr(stability, "draw_half_sample", record_half_sample)
    return masks


@pytest.fixture
def measured_stability(monkeypatch):
    """Return the dict that receives the positive stability of every feature, selected or not."""
    stability_by_name = {}
    measure_stability = stability.measure_stability

    def record_stability(statistics, *arguments):
        audit = measure_stability(statistics, *arguments)
        indices = np.flatnonzero(audit.stability)
        names = statistics.get_feature_names(indices).to_pylist()
        stability_by_name.update(zip(names, audit.stability[indices], strict=True))
        return audit

    monkeypatch.setattr(stability, "measure_stability", record_stability)
    return stability_by_name


def compute_expected_stability(frame, masks, options):
    counts = Counter()
    for mask in masks:
        try:
            counts.update(set(rank_features(frame[mask], **options).iloc[:, 0]))
        except DataError as error:
            assert "nothing is selected" in str(error)
    return {name: count / len(masks) for name, count in counts.items()}


CASES = [
    *((generate_corpus, options) for options in TEXT_OPTIONS),
    *((generate_table, options) for options in TABLE_OPTIONS),
    *((generate_mixed_table, options) for options in MIXED_OPTIONS),
]


@pytest.mark.parametrize(
    ("generate_frame", "options", "label_kind"),
    [*((*case, "singleton") for case in CASES), *((*case, "multilabel") for case in CASES[::4])],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_stability_matches_selection_from_each_half(
    generate_frame, options, label_kind, drawn_masks, measured_stability
):
    frame = generate_frame(label_kind)
    options = {"top": 5, "jobs": 1, "label": "label"} | options
    ranking = rank_features(frame, resamples=RESAMPLE_COUNT, **options)
    expected = compute_expected_stability(frame, drawn_masks[:RESAMPLE_COUNT], options)
    assert measured_stability == expected
    assert list(ranking["stability"]) == [expected.get(name, 0) for name in ranking.iloc[:, 0]]
    pd.testing.assert_frame_equal(
        ranking.drop(columns="stability"), rank_features(frame, **options)
    )


def test_stability_row_count_limits_scale_to_the_half():
    frame = generate_corpus("singleton")
    expected = rank_features(frame, top=9, resamples=6, min_df="10%", max_df="25%")
    actual = rank_features(frame, top=9, resamples=6, min_df=16, max_df=40)
    pd.testing.assert_frame_equal(actual, expected)


def test_draw_half_sample_splits_each_stratum_evenly():
    generator = np.random.default_rng(0)
    strata = generator.permutation(np.repeat(np.arange(4), [1, 2, 7, 30]))
    masks = np.array([stability.draw_half_sample(strata, generator) for _ in range(400)])
    assert set(masks.sum(axis=1)) == {20}
    for mask in masks:
        assert np.abs(2 * np.bincount(strata[mask], minlength=4) - np.bincount(strata)).max() <= 1
    assert masks.mean(axis=0) == pytest.approx(0.5, abs=0.1)
