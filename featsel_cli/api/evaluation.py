"""`featsel evaluate` as a Python function."""

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from featsel_cli.api.data import Data, Vocab, create_job, parse_vocab
from featsel_cli.api.keywords import validate_keywords
from featsel_cli.api.messages import translate_errors, translate_message
from featsel_cli.errors import emit_warning
from featsel_cli.evaluation.results import EvaluationResult, serialize_results
from featsel_cli.options.keywords import EvaluateKeywords, FilePath
from featsel_cli.options.parsing import parse_path
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers.inputs import InputPath
from featsel_cli.workflows.grid_options import extract_parameter_grid, validate_vocab_options
from featsel_cli.workflows.settings import Settings
from featsel_cli.writers.output import check_output_is_not_input

if TYPE_CHECKING:
    import pandas as pd


@translate_errors
def evaluate_features(
    data: Data,
    vocab: Vocab = None,
    *,
    test: "Data | None" = None,
    predictions: FilePath | None = None,
    **options: Unpack[EvaluateKeywords],
) -> "pd.DataFrame":
    """Cross-validate selections with a classifier, or score them on `test`, as `featsel evaluate`.

    `method`, `strategy` and `top` each take one value or a list. Returns the command's rows.
    `attrs["recommended"]` holds the options for the smallest selection close to the best.
    `vocab`, a ranking file, a DataFrame or a list of names, is evaluated instead of those. Each
    row's out-of-fold prediction is written to the file `predictions`. Possible label leakage
    issues a warning.
    """
    import pandas as pd

    from featsel_cli.evaluation.leakage import format_leak_warning
    from featsel_cli.storage.ranking_file import read_ranking
    from featsel_cli.workflows.evaluate import evaluate_selections

    explicit_options = validate_keywords("evaluate_features", options)
    grid, other_options = extract_parameter_grid(explicit_options)
    settings = Settings.from_options(**other_options)
    job = create_job(data, settings, needs_second_pass=vocab is not None)
    test_job = None if test is None else create_job(test, settings)
    inputs = [*job.inputs, *(test_job.inputs if test_job else ())]
    if vocab is not None:
        validate_vocab_options(explicit_options)
        vocab_source = parse_vocab(vocab)
        if isinstance(vocab_source, str):
            inputs.append(InputPath(vocab_source))
            vocab_source = read_ranking(inputs[-1])
        grid = replace(grid, vocab=vocab_source)
    predictions_path = None if predictions is None else parse_path("predictions", predictions)
    check_output_is_not_input(predictions_path, [path.path for path in inputs], "--predictions")
    evaluation = evaluate_selections(job, grid, test_job, predictions_path=predictions_path)
    if evaluation.leaks:
        emit_warning(format_leak_warning(evaluation.leaks))

    frame = pd.DataFrame(serialize_results(evaluation)).astype({"roc_auc": float})
    frame.attrs = {
        "summary": translate_message(evaluation.summary),
        "recommended": _build_recommended_options(evaluation, settings.read_options),
        "beats_chance": evaluation.beats_chance,
        "majority_baseline": {
            "class": evaluation.majority_baseline.class_name,
            "macro_f1": evaluation.majority_baseline.macro_f1,
            "accuracy": evaluation.majority_baseline.accuracy,
        },
        "leaks": [
            {
                "name": leak.name,
                "type": leak.feature_noun,
                "class": leak.class_name,
                "accuracy": leak.accuracy,
            }
            for leak in evaluation.leaks
        ],
        "classes": [
            {
                "name": metrics.name,
                "rows": metrics.rows,
                "precision": metrics.precision,
                "recall": metrics.recall,
                "f1": metrics.f1,
            }
            for metrics in evaluation.class_metrics
        ],
        "confusions": [
            {"actual": confusion.actual, "predicted": confusion.predicted, "rows": confusion.rows}
            for confusion in evaluation.confusions
        ],
    }
    return frame


def _build_recommended_options(
    evaluation: EvaluationResult, read_options: ReadOptions
) -> dict[str, object] | None:
    """Return the additional options with which `rank_features` makes the recommended selection.

    Return None if it is the user's own.
    """
    if evaluation.is_vocab:
        return None
    recommended = evaluation.recommended
    options: dict[str, object] = {
        **evaluation.analyzer_options_by_spec.get(recommended.analysis, {}),
        "method": recommended.method or "ig",
        "strategy": recommended.strategy,
        "top": int(recommended.top) if recommended.top.isdecimal() else recommended.top,
    }
    if read_options.group is not None:
        # The group column was not a feature in the evaluation, so `rank_features` must ignore it.
        options["ignore"] = [*read_options.ignore, read_options.group]
    return options
