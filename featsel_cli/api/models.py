"""`featsel train` and `featsel predict` as Python functions."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from featsel_cli.api.data import (
    Data,
    Vocab,
    create_job,
    create_job_with_vocab,
    is_column,
    peek_first,
    to_python_list,
)
from featsel_cli.api.keywords import validate_keywords
from featsel_cli.api.labels import decode_class_values, encode_class_values, read_class_values
from featsel_cli.api.messages import translate_errors, translate_message
from featsel_cli.api.predictions import Prediction, build_prediction_frame
from featsel_cli.api.rankings import ranking_to_frame, save_ranking
from featsel_cli.core import arrow
from featsel_cli.core.arrays import FloatArray
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.errors import ParseError, UsageError, pluralize
from featsel_cli.features.encoding import FeatureEncoder
from featsel_cli.features.text.encoder import TextEncoder
from featsel_cli.models.model import TrainedModel
from featsel_cli.models.predictor import DecisionCounts, PredictionOptions, Predictor
from featsel_cli.options.keywords import (
    FilePath,
    ModelInputKeywords,
    PredictKeywords,
    PredictOneKeywords,
    TrainKeywords,
)
from featsel_cli.options.parsing import describe_value, parse_options, parse_path
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.formats.in_memory import build_label_column, create_in_memory_reader
from featsel_cli.readers.inputs import InputPath
from featsel_cli.storage import model_file
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.predict import (
    EncodedDataset,
    PredictedBatch,
    PredictionStream,
    format_prediction_summary,
)
from featsel_cli.workflows.settings import Settings, resolve_options
from featsel_cli.writers.formats import MODEL_FORMATS

if TYPE_CHECKING:
    import pandas as pd

    from featsel_cli.readers.records import RecordParser

_PREDICTION_OPTIONS = resolve_options(PredictOneKeywords)
_MAX_DIRECT_TEXTS = 1000
"""More texts than this are read in blocks, on several threads."""


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A classifier trained by `train_model` or `featsel train`. Threads may share one."""

    _model: TrainedModel
    _class_values: list[Any]
    summary: str = ""
    """What was read and inferred in training. It is empty for a loaded model."""

    @property
    def classes(self) -> list[Any]:
        """The label values of the training data, in the order of the weight columns."""
        return list(self._class_values)

    @property
    def weights(self) -> "pd.DataFrame":
        """The model file's table: a row per feature, and a weight column per class."""
        ranking = model_file.serialize_model(self._model)
        return ranking_to_frame(ranking)[list(ranking.columns)]

    @staticmethod
    @translate_errors
    def load(path: FilePath) -> "Model":
        """Read a model file written by `save` or by `featsel train`."""
        model = model_file.read_model(InputPath(parse_path("path", path)))
        metadata = model.training_metadata.model_metadata
        return Model(model, decode_class_values(metadata, model.classes))

    @translate_errors
    def save(self, path: FilePath) -> None:
        """Write the file that `featsel predict --model` reads, atomically."""
        metadata = encode_class_values(self._class_values, self._model.classes)
        save_ranking(model_file.serialize_model(self._model, metadata), path, MODEL_FORMATS)

    @translate_errors
    def predict(self, data: Data, **options: Unpack[PredictKeywords]) -> "pd.DataFrame":
        """Return a row of predictions for each row of `data`, as `featsel predict` does.

        As in scikit-learn, a collection of `str` holds texts; pass several files as `Path`s.
        `attrs` has `summary`, `accuracy` and `macro_f1` if `data` has labels, and `coverage` with
        `min_probability`.
        """
        import pandas as pd

        predictor, input_options = self._create_predictor(
            validate_keywords("Model.predict", options)
        )
        texts = self._get_short_text_list(data, input_options)
        if texts is None:
            frame = self._predict_stream(_create_input_job(data, input_options), predictor)
        else:
            frame = self._predict_texts(texts, predictor)
        if isinstance(data, pd.DataFrame | pd.Series) and len(data) == len(frame):
            frame.index = data.index
        return frame

    @translate_errors
    def predict_one(
        self, document: str | Mapping[str, object], **options: Unpack[PredictOneKeywords]
    ) -> Prediction:
        """Return the prediction for one text, or for a dict of cells if the model has columns.

        It equals a row of `predict`, and has the probability unless `probability=False`.
        """
        has_probabilities = self._model.calibration is not None
        predictor, other_options = self._create_predictor(options, has_probabilities)
        if other_options:
            raise UsageError(f"Model.predict_one() has no option {min(other_options)!r}")
        encoder = self._encoder
        if isinstance(encoder, TextEncoder) and isinstance(document, str):
            matrix = encoder.transform_texts([arrow.from_strings([document])])
            batch = None
        elif not isinstance(encoder, TextEncoder) and isinstance(document, Mapping):
            matrix, batch = self._encode_record(document)
        else:
            expected = "a str" if isinstance(encoder, TextEncoder) else "a dict of cells by column"
            raise UsageError(
                f"invalid type for `document`: expected {expected}, got {describe_value(document)}"
            )
        cells, _ = predictor.predict_row(matrix, batch, self._class_values)
        return Prediction(**cells)

    @translate_errors
    def predict_proba(self, data: Data, **options: Unpack[ModelInputKeywords]) -> FloatArray:
        """Return the (n_rows, n_classes) probabilities for `data`, in the order of `classes`.

        Each row sums to 1, unless a row may have several labels or none.
        """
        predictor = Predictor(self._model, PredictionOptions(probability=True))
        input_options = validate_keywords("Model.predict_proba", options)
        return self._map_matrices(predictor.compute_probabilities, data, input_options)

    @translate_errors
    def decision_function(self, data: Data, **options: Unpack[ModelInputKeywords]) -> FloatArray:
        """Return the scores for `data`, shape (n_rows, n_classes), in the order of `classes`."""
        return self._map_matrices(
            lambda matrix, _: self._model.linear_model.decision_function(matrix),
            data,
            validate_keywords("Model.decision_function", options),
        )

    def __reduce__(self) -> tuple[type["Model"], tuple[TrainedModel, list[Any], str]]:
        """Pickle the fields without the cached encoder, which holds locks."""
        return Model, (self._model, self._class_values, self.summary)

    def __repr__(self) -> str:
        features = pluralize(len(self._model.feature_names), "feature")
        return f"<Model: {pluralize(len(self.classes), 'class')}, {features}>"

    @cached_property
    def _encoder(self) -> FeatureEncoder:
        """The encoder of single documents. It takes far longer to create than to apply."""
        return self._model.create_encoder()

    @cached_property
    def _record_parser(self) -> "RecordParser":
        """The parser of the dicts that `predict_one` takes."""
        from featsel_cli.readers.records import RecordParser

        return RecordParser(self._model.schema, "the document")

    def _create_predictor(
        self, options: Mapping[str, object], default_probability: bool = False
    ) -> tuple[Predictor, dict[str, object]]:
        """Return a predictor with the output options among `options`, and the other options."""
        output_options = {name: options[name] for name in options if name in _PREDICTION_OPTIONS}
        other_options = {name: options[name] for name in options if name not in output_options}
        values: dict[str, Any] = {"probability": default_probability}
        values.update(parse_options(_PREDICTION_OPTIONS, output_options))
        return Predictor(self._model, PredictionOptions(**values)), other_options

    def _get_short_text_list(
        self, data: object, input_options: Mapping[str, object]
    ) -> list[str] | None:
        """Return `data` as a list if it is a few texts that need no reader, or else None."""
        if input_options or self._model.schema.is_table:
            return None
        is_sequence = isinstance(data, list | tuple) or len(getattr(data, "shape", ())) == 1
        if not (
            is_sequence and isinstance(data, Collection) and 0 < len(data) <= _MAX_DIRECT_TEXTS
        ):
            return None
        return list(data) if all(isinstance(item, str) for item in data) else None

    def _encode_texts(self, texts: list[str]) -> tuple[CsrMatrix, list[str]]:
        """Return the matrix of `texts` under a model of terms, and the summary notes on them."""
        assert isinstance(self._encoder, TextEncoder)
        encoder = self._encoder.copy_for_new_input()
        matrix = encoder.transform_texts([arrow.from_strings(texts)])
        return matrix, encoder.format_prediction_notes()

    def _encode_record(self, cells: Mapping[str, object]) -> tuple[CsrMatrix, Batch]:
        """Return the matrix and the batch of one row of `cells`, under a model with columns."""
        record = {str(name): _to_json_value(cell) for name, cell in cells.items()}
        try:
            batch = self._record_parser.build_batch([record])
            return self._encoder.transform(batch), batch
        except ParseError as error:
            from featsel_cli.readers.records import replace_remedy

            raise replace_remedy(error, "correct the value, or pass None for it") from None

    def _predict_texts(self, texts: list[str], predictor: Predictor) -> "pd.DataFrame":
        """Return the result of `predict` for `texts`, without the fixed costs of a job."""
        matrix, notes = self._encode_texts(texts)
        predictions = predictor.predict(matrix)
        batches = [PredictedBatch([], predictions)]
        frame = build_prediction_frame(batches, [], predictor, self._class_values)
        summary = format_prediction_summary(predictor, predictions.counts, notes)
        _set_attrs(frame, summary, predictor, predictions.counts)
        return frame

    def _predict_stream(self, job: Job, predictor: Predictor) -> "pd.DataFrame":
        """Return the result of `predict` for the data of `job`."""
        stream = PredictionStream(job, predictor)
        kept_names = stream.column_names[: -len(predictor.column_names)]
        frame = build_prediction_frame(list(stream), kept_names, predictor, self._class_values)
        _set_attrs(frame, stream.format_summary(), predictor, stream.decision_counts)
        counts = stream.classification_counts
        if counts.labeled_row_count:
            frame.attrs.update(accuracy=counts.accuracy, macro_f1=counts.macro_f1)
        return frame

    def _map_matrices(
        self,
        function: Callable[[CsrMatrix, Batch | None], FloatArray],
        data: object,
        input_options: Mapping[str, object],
    ) -> FloatArray:
        """Return the rows of `function(matrix, batch)` for all the encoded batches of `data`."""
        texts = self._get_short_text_list(data, input_options)
        if texts is not None:
            return function(self._encode_texts(texts)[0], None)
        encoded = EncodedDataset(_create_input_job(data, input_options), self._model)
        return np.concatenate(list(encoded.map_matrices(function)))


@translate_errors
def train_model(data: Data, vocab: Vocab = None, **options: Unpack[TrainKeywords]) -> Model:
    """Train a linear classifier on the selected terms or columns, as `featsel train` does.

    `vocab` is a ranking file or DataFrame. Without it, options such as `top=500` select features.
    """
    from featsel_cli.workflows.train import train_classifier

    train_options = validate_keywords("train_model", options)
    job, vocab_source = create_job_with_vocab(data, vocab, train_options, needs_second_pass=True)
    with ExitStack() as cleanup:
        if job.memory_input_factory:
            job = job.make_rereadable(cleanup)
        model, summary = train_classifier(job, vocab_source)
        assert model.training_metadata.schema
        class_values = read_class_values(job, model.training_metadata.schema, model.classes)
    return Model(model, class_values, translate_message(summary))


def _create_input_job(data: object, input_options: Mapping[str, object]) -> Job:
    """Return a Job that reads the `data` of a `Model` method under `input_options`."""
    return create_job(_convert_collection(data), Settings.from_options(**input_options))


def _set_attrs(
    frame: "pd.DataFrame", summary: str, predictor: Predictor, counts: DecisionCounts
) -> None:
    """Store `summary` in `frame.attrs`, and the coverage in `counts` if `predictor` may abstain."""
    frame.attrs["summary"] = translate_message(summary)
    if predictor.options.min_probability is not None:
        frame.attrs["coverage"] = counts.coverage


def _to_json_value(cell: object) -> object:
    """Return `cell` as a JSON value: NumPy's as Python's, and others such as dates as text."""
    cell = cell if isinstance(cell, np.datetime64) else to_python_list(cell)
    if isinstance(cell, dict):
        return {str(key): _to_json_value(item) for key, item in cell.items()}
    if isinstance(cell, list | tuple):
        return [_to_json_value(item) for item in cell]
    if isinstance(cell, str | int | float | None):
        return cell
    return build_label_column([cell])[0].as_py()


def _convert_collection(data: object) -> object:
    """Convert texts to (None, text) pairs, and dicts to a DataFrame; return other `data` as is."""
    if is_column(data):
        data = to_python_list(data)
    if (
        isinstance(data, str | bytes | dict)
        or not isinstance(data, Iterable)
        or create_in_memory_reader(data)
    ):
        return data
    first_item, items = peek_first(data)
    if isinstance(first_item, Mapping):
        import pandas as pd

        return pd.DataFrame(list(items))
    # A missing first text gets the same error as a later one.
    if isinstance(first_item, str | float | None):
        return ((None, text) for text in items)
    return items
