"""Sampling of inputs that exceed the memory limits of an evaluation."""

import pytest

from featsel_cli.api.data import create_job
from featsel_cli.evaluation import evaluator, sampling
from featsel_cli.evaluation.grid import ParameterGrid
from featsel_cli.options.selection import CountOrPercent
from featsel_cli.workflows.evaluate import evaluate_selections
from featsel_cli.workflows.settings import Settings
from helpers.evaluation_data import DOCUMENTS, evaluate_documents, generate_noise_documents


def create_grid(size, folds=None):
    return ParameterGrid(methods=["ig"], selection_sizes=[CountOrPercent.parse(size)], folds=folds)


def count_held_out_rows(evaluation):
    return sum(metrics.rows for metrics in evaluation.class_metrics)


@pytest.mark.parametrize(
    ("limit_name", "limit"), [("MAX_SAMPLE_ROWS", 1000), ("MAX_SAMPLE_BYTES", 35_000)]
)
def test_sample_of_sorted_corpus_has_all_classes_and_is_reproducible(
    monkeypatch, limit_name, limit
):
    monkeypatch.setattr(sampling, limit_name, limit)
    job = create_job(sorted(DOCUMENTS * 100), Settings())
    grid = create_grid(10, folds=2)
    evaluation = evaluate_selections(job, grid)
    row_count = count_held_out_rows(evaluation)
    assert 500 < row_count <= 1200
    assert evaluation.summary.startswith(f"{row_count:,} documents, 4 classes")
    assert "random sample of the 42,000" in evaluation.summary
    assert evaluate_selections(job, grid) == evaluation


def test_sample_over_nnz_limit_is_reduced(monkeypatch):
    monkeypatch.setattr(evaluator, "MAX_SAMPLE_NNZ", 2000)
    evaluation = evaluate_documents(generate_noise_documents(300, seed=0), create_grid(5))
    assert "sampled to fit" in evaluation.summary
    assert 50 <= count_held_out_rows(evaluation) <= 101


def test_min_df_on_sample_is_scaled(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_SAMPLE_ROWS", 1000)
    documents = [
        ("ab"[index % 2], f"{'xy'[index % 2]} rare{index % 200} only{index}")
        for index in range(10_000)
    ]
    evaluation = evaluate_documents(documents, create_grid("100%"), ngrams=1, min_df=2000)
    assert evaluation.best.features == 2
