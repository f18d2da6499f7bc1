"""Generates labeled files, and runs `train` and `predict` on them in this process."""

import random
from typing import NamedTuple

import numpy as np
import pandas as pd

from featsel_cli.models.metrics import ClassificationCounts
from featsel_cli.models.predictor import PredictionOptions, Predictor
from featsel_cli.readers.inputs import InputPath
from featsel_cli.storage.model_file import read_model
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.predict import PredictionStream
from featsel_cli.workflows.settings import Settings
from featsel_cli.workflows.train import save_model, train_classifier


class Predictions(NamedTuple):
    """The results of `predict`."""

    frame: pd.DataFrame
    counts: ClassificationCounts
    summary: str


def create_job(path, **options):
    return Job([InputPath(str(path))], Settings.from_options(**options))


def train_from_file(path, vocab=None, format_name="tsv", **options):
    """Train on `path`, save `model.{format_name}` in the working directory, and read it back."""
    model_path = f"model.{format_name}"
    save_model(train_classifier(create_job(path, **options), vocab).model, model_path, format_name)
    return read_model(InputPath(model_path))


def create_predictor(model, **options):
    return Predictor(model, PredictionOptions(**options))


def predict_file(path, model, why=False, **options):
    """Return the Predictions of `model` for the rows in `path`."""
    stream = PredictionStream(create_job(path, **options), create_predictor(model, why=why))
    frame = pd.DataFrame(
        [row for batch in stream.iter_record_batches() for row in batch.to_pylist()]
    )
    return Predictions(frame, stream.classification_counts, stream.format_summary())


def generate_text(labels, rng):
    """Return up to three terms for each of `labels`, which are letters a to d, and noise terms."""
    label_terms = [
        f"{label}{rng.randrange(8)}" for label in labels for _ in range(rng.randrange(4))
    ]
    noise_terms = [f"{rng.choice('abcd')}{rng.randrange(12)}" for _ in range(8)]
    return " ".join(label_terms + noise_terms)


def write_corpus(path, row_count, seed, classes="abc"):
    """Write a CSV corpus with imbalanced `classes` to `path`, and return it as a DataFrame."""
    rng = random.Random(seed)
    labels = rng.choices(classes, weights=range(1, len(classes) + 1), k=row_count)
    texts = [generate_text([label], rng) for label in labels]
    frame = pd.DataFrame({"label": labels, "text": texts})
    frame.to_csv(path, index=False)
    return frame


def write_table(path, row_count, seed):
    """Write a CSV table with three classes to `path`, and return it as a DataFrame.

    `color` is categorical, `color` and `age` have missing values, and `time` has a large mean.
    """
    rng = np.random.default_rng(seed)
    class_indices = rng.choice(3, row_count, p=[0.6, 0.3, 0.1])
    color_indices = (class_indices + rng.poisson(0.7, row_count)) % 4
    is_age_missing = rng.random(row_count) < 0.1 + 0.2 * class_indices
    frame = pd.DataFrame(
        {
            "color": np.array(["red", "green", "blue", None])[color_indices],
            "age": np.where(is_age_missing, np.nan, rng.normal(40 + 5 * class_indices, 9)),
            "time": 1.7e9 + rng.normal(class_indices, 1).round(3),
            "label": np.array(["low", "mid", "top"])[class_indices],
        }
    )
    frame.to_csv(path, index=False)
    return frame
