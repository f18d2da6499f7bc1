"""The declaration of every option, and the sets of options that commands and functions accept.

Each key of a TypedDict is a Python keyword, annotated with its type and its `Option`. The Click
options, the validation of Python arguments and the functions' signatures are derived from these.
`workflows.settings` supplies the choices and parsers that are defined in later packages.
"""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Annotated, TypeAlias, TypedDict

from featsel_cli.errors import UsageError
from featsel_cli.options.analysis import (
    CLEAN_STEPS,
    TERM_WEIGHTINGS,
    TOKENIZERS,
    WEIGHT_OF_EVIDENCE,
    parse_clean_steps,
    parse_ngrams,
)
from featsel_cli.options.declaration import HelpGroup, Option
from featsel_cli.options.dictionary import UserDictionary
from featsel_cli.options.reading import (
    ColumnReference,
    parse_comma_separated,
    parse_delimiter,
    to_tuple,
)
from featsel_cli.options.selection import COMBINE_MODES, CountOrPercent, parse_bins
from featsel_cli.options.stemmers import normalize_stemmer_name
from featsel_cli.options.stopwords import StopWordSpec

FilePath: TypeAlias = str | os.PathLike[str]
Columns: TypeAlias = ColumnReference | Iterable[ColumnReference]


def _create_columns_option(group: HelpGroup, help_text: str) -> Option:
    """Return a repeatable Option in the help `group` whose values are column names or numbers."""
    return Option(group, help_text, "COLS", is_repeatable=True, parse=to_tuple)


def _create_count_or_percent_option(flag: str, help_text: str) -> Option:
    """Return a feature filter Option whose value is `N` or `P%`, and whose errors name `flag`."""
    parse = partial(CountOrPercent.parse, flag=flag)
    return Option(HelpGroup.FILTERS, help_text, "N|P%", parse=parse)


def _create_list_option(help_text: str) -> Option:
    """Return a repeatable Option whose value is a comma-separated list."""
    return Option(HelpGroup.GENERAL, help_text, "LIST", is_repeatable=True, is_list=True)


def _parse_jobs(jobs: int) -> int:
    """Return the thread count for `jobs`: -1 is all cores, -2 all but one; 0 raises UsageError."""
    from featsel_cli.core.parallel import count_available_cores

    if jobs == 0:
        raise UsageError("--jobs must be at least 1, or -1 for all cores; got 0")
    return jobs if jobs > 0 else max(count_available_cores() + 1 + jobs, 1)


class InputKeywords(TypedDict, total=False):
    """How an input is parsed, and the roles of its columns. Each overrides an inference."""

    format: Annotated[
        str | None,
        Option(HelpGroup.FILE, "Input format: {choices}.", "FORMAT", flag_override="--from"),
    ]
    encoding: Annotated[
        str | None,
        Option(
            HelpGroup.FILE,
            "Text encoding, such as gb18030 or cp1252.",
            "NAME",
            default_text="utf-8",
        ),
    ]
    encoding_errors: Annotated[
        str | None,
        Option(
            HelpGroup.FILE,
            "Fail on bytes that cannot be decoded, or replace them.",
            choices=("strict", "replace"),
            default_text="strict",
        ),
    ]
    sheet: Annotated[
        str | int | None,
        Option(HelpGroup.FILE, "Workbook sheet, by name or by number from 1.", "NAME|N"),
    ]
    delimiter: Annotated[
        str | None,
        Option(
            HelpGroup.FILE,
            "Field delimiter: one or more characters, 'tab', or 'space' for runs of whitespace.",
            "TEXT",
            parse=parse_delimiter,
        ),
    ]
    quote: Annotated[
        str | None,
        Option(HelpGroup.FILE, "Quote character; 'none' disables quoting.", "CHAR|none"),
    ]
    skip_rows: Annotated[
        int | None,
        Option(HelpGroup.FILE, "Skip exactly N lines at the start of the input.", "N", minimum=0),
    ]
    header: Annotated[
        bool | None,
        Option(HelpGroup.FILE, "Whether the input has a header row.", is_negatable=True),
    ]
    units: Annotated[
        bool | None,
        Option(HelpGroup.FILE, "Whether a row of units follows the header.", is_negatable=True),
    ]
    totals: Annotated[
        bool | None,
        Option(HelpGroup.FILE, "Whether the last row holds column totals.", is_negatable=True),
    ]
    skip_bad_rows: Annotated[
        bool | None, Option(HelpGroup.FILE, "Skip malformed rows, and report their number.")
    ]
    label: Annotated[
        Columns | None,
        _create_columns_option(
            HelpGroup.ROLES,
            "Label column, by name or by number from 1; or one indicator column per class.",
        ),
    ]
    label_form: Annotated[
        str | None,
        Option(
            HelpGroup.ROLES,
            "Whether a label cell holds one label, a list of labels, or a 0/1 vector.",
            choices=("one", "list", "vector"),
        ),
    ]
    label_separator: Annotated[
        str | None, Option(HelpGroup.ROLES, "Separator between the labels in one cell.", "TEXT")
    ]
    spellings: Annotated[
        str | None,
        Option(
            HelpGroup.ROLES,
            "Whether to merge variants of a label or category, such as Yes and yes, or 1 and 1.0.",
            choices=("auto", "merge", "exact"),
            default_text="auto",
        ),
    ]
    missing: Annotated[
        str | float | Iterable[str | float] | None,
        Option(
            HelpGroup.ROLES,
            "Additional values to treat as missing, such as -999.",
            "VALUES",
            is_repeatable=True,
            parse=parse_comma_separated,
        ),
    ]
    text: Annotated[
        Columns | None,
        _create_columns_option(
            HelpGroup.ROLES,
            "Text columns, whose terms are the features. Add --table, or name typed columns, to "
            "score other columns too.",
        ),
    ]
    table: Annotated[
        bool | None,
        Option(
            HelpGroup.ROLES,
            "Read the input as a table, whose columns are the features. With --text, score both "
            "terms and columns.",
        ),
    ]
    ignore: Annotated[
        Columns | None, _create_columns_option(HelpGroup.ROLES, "Columns to exclude.")
    ]


class NoLabelKeywords(TypedDict, total=False):
    """For commands that can read unlabeled data."""

    no_label: Annotated[bool | None, Option(HelpGroup.ROLES, "The input has no labels.")]


class KeepKeywords(TypedDict, total=False):
    """For commands that write an output row for each input row."""

    keep: Annotated[
        Columns | None,
        _create_columns_option(
            HelpGroup.OUTPUT, "Additional input columns to copy to the output, such as an ID."
        ),
    ]


class GroupKeywords(TypedDict, total=False):
    """For grouped cross-validation."""

    group: Annotated[
        ColumnReference | None,
        Option(
            HelpGroup.GENERAL,
            "Assign rows that have the same value in this column to the same fold.",
            "COL",
        ),
    ]


class WeightKeywords(TypedDict, total=False):
    """For commands that count rows."""

    sample_weight: Annotated[
        ColumnReference | None,
        Option(HelpGroup.ROLES, "Count each row as many times as this column says.", "COL"),
    ]


class ColumnTypeKeywords(TypedDict, total=False):
    """The types and formats of a table's columns. Each overrides an inference."""

    numeric: Annotated[
        Columns | None,
        _create_columns_option(
            HelpGroup.COLUMN_TYPES, "Numeric columns. Text in them is treated as missing."
        ),
    ]
    date: Annotated[
        Columns | None,
        _create_columns_option(
            HelpGroup.COLUMN_TYPES, "Date or time columns. Text in them is treated as missing."
        ),
    ]
    categorical: Annotated[
        Columns | None,
        _create_columns_option(
            HelpGroup.COLUMN_TYPES, "Categorical columns, with any number of distinct values."
        ),
    ]
    decimal: Annotated[
        str | None,
        Option(
            HelpGroup.COLUMN_TYPES,
            "Decimal separator, for ambiguous numbers such as 1.234 and 1,234.",
            choices=(".", ","),
        ),
    ]
    date_order: Annotated[
        str | None,
        Option(
            HelpGroup.COLUMN_TYPES,
            "Order of day, month and year, for ambiguous dates such as 01/02/2024.",
            choices=("dmy", "mdy", "ymd"),
        ),
    ]


class BinsKeywords(TypedDict, total=False):
    """For commands that score a table's numeric columns."""

    bins: Annotated[
        int | str | None,
        Option(
            HelpGroup.COLUMN_TYPES,
            "Discretize numeric columns by minimum description length only (mdl), or into N "
            "equal-frequency bins.",
            "auto|mdl|N",
            default_text="auto",
            parse=parse_bins,
        ),
    ]


class AnalyzerKeywords(TypedDict, total=False):
    """How text is converted to terms."""

    tokenizer: Annotated[
        str | None,
        Option(
            HelpGroup.ANALYZER,
            "How to split text into tokens.",
            choices=TOKENIZERS,
            default_text="words",
        ),
    ]
    pattern: Annotated[
        str | None,
        Option(HelpGroup.ANALYZER, "Use each match of a regular expression as a token.", "REGEX"),
    ]
    ngrams: Annotated[
        int | str | tuple[int, int] | None,
        Option(
            HelpGroup.ANALYZER,
            "Number of tokens per term, or a range.",
            "N|M-N",
            default_text="1",
            parse=parse_ngrams,
        ),
    ]
    keep_case: Annotated[bool | None, Option(HelpGroup.ANALYZER, "Do not lowercase the text.")]
    stem: Annotated[
        str | None,
        Option(
            HelpGroup.ANALYZER,
            "Apply a Snowball stemmer, such as english.",
            "LANGUAGE",
            parse=normalize_stemmer_name,
        ),
    ]
    clean: Annotated[
        str | Iterable[str] | None,
        Option(
            HelpGroup.ANALYZER,
            f"Cleaning steps to run before tokenization: {', '.join(CLEAN_STEPS)}.",
            "LIST",
            is_repeatable=True,
            merge_repeats=",".join,
            parse=parse_clean_steps,
        ),
    ]
    dictionary: Annotated[
        FilePath | Iterable[str] | UserDictionary | None,
        Option(
            HelpGroup.ANALYZER,
            "Add the words in FILE to the Chinese segmenter's dictionary.",
            "FILE",
            path_mode="read",
        ),
    ]


class MethodKeywords(TypedDict, total=False):
    """For commands that score with a single method."""

    method: Annotated[
        str | None,
        Option(
            HelpGroup.SELECTION,
            "Scoring method: {choices}.",
            "METHOD",
            short_flag="-m",
            default_text="ig",
        ),
    ]


class CombineKeywords(TypedDict, total=False):
    """How the classes contribute to a score."""

    combine: Annotated[
        str | None,
        Option(
            HelpGroup.SELECTION,
            "Score all classes in one contingency table (joint), or take the maximum or mean of "
            "the one-vs-rest scores.",
            choices=COMBINE_MODES,
            default_text="joint",
        ),
    ]


class FeatureFilterKeywords(TypedDict, total=False):
    """The filters that drop features before a strategy selects from the rest."""

    min_df: Annotated[
        int | str | None,
        _create_count_or_percent_option("--min-df", "Drop terms that occur in fewer documents."),
    ]
    max_df: Annotated[
        int | str | None,
        _create_count_or_percent_option("--max-df", "Drop terms that occur in more documents."),
    ]
    stopwords: Annotated[
        FilePath | Iterable[str] | StopWordSpec | None,
        Option(
            HelpGroup.FILTERS,
            "Drop the stop words of a language, such as en, zh or de, or those in a file. "
            "May be repeated.",
            "LANG|FILE",
            is_repeatable=True,
            merge_repeats=StopWordSpec.from_sources,
            parse=StopWordSpec.parse,
        ),
    ]
    min_score: Annotated[
        float | None, Option(HelpGroup.FILTERS, "Drop features whose score is below X.", "X")
    ]
    max_p: Annotated[
        float | None, Option(HelpGroup.FILTERS, "Drop features whose p-value is above P.", "P")
    ]
    fdr: Annotated[
        float | None, Option(HelpGroup.FILTERS, "Limit the false discovery rate to Q.", "Q")
    ]
    fwer: Annotated[
        float | None,
        Option(HelpGroup.FILTERS, "Limit the family-wise error rate to ALPHA (Holm).", "ALPHA"),
    ]
    max_missing: Annotated[
        int | str | None,
        _create_count_or_percent_option(
            "--max-missing", "Drop columns that have more missing values."
        ),
    ]
    max_corr: Annotated[
        float | None,
        Option(
            HelpGroup.FILTERS,
            "Drop each column whose correlation with a higher-ranked, retained column exceeds R.",
            "R",
        ),
    ]


class SelectionKeywords(MethodKeywords, CombineKeywords, FeatureFilterKeywords, total=False):
    """How features are scored, filtered and selected."""

    top: Annotated[
        int | str | None,
        Option(
            HelpGroup.SELECTION,
            "Select N features, or P% of those that pass the filters.",
            "N|P%",
            short_flag="-k",
            parse=CountOrPercent.parse,
        ),
    ]
    strategy: Annotated[
        str | None,
        Option(HelpGroup.SELECTION, "Selection strategy: {choices}.", "NAME", default_text="rank"),
    ]


class ClassKeywords(TypedDict, total=False):
    """For selecting the features of one class."""

    class_name: Annotated[
        str | int | bool | None,
        Option(
            HelpGroup.SELECTION,
            "Rank the features of this class against all other classes.",
            "NAME",
            flag_override="--class",
            parse=str,
        ),
    ]


class SeedKeywords(TypedDict, total=False):
    """For commands that sample rows."""

    seed: Annotated[
        int | None,
        Option(
            HelpGroup.GENERAL,
            "Random seed for folds and samples of rows.",
            "N",
            default_text="0",
            minimum=0,
        ),
    ]


class AuditKeywords(SeedKeywords, total=False):
    """How the stability and the drift of features are measured, and the filters by them."""

    resamples: Annotated[
        int | None,
        Option(
            HelpGroup.SELECTION,
            "Measure stability: the fraction of N random half-samples that select each feature.",
            "N",
            minimum=2,
        ),
    ]
    drift: Annotated[
        FilePath | Iterable[object] | None,
        Option(
            HelpGroup.SELECTION,
            "Measure each feature's population stability index (psi) between the input and FILE, "
            "which needs no labels.",
            "FILE",
            path_mode="read",
        ),
    ]
    max_psi: Annotated[
        float | None,
        Option(HelpGroup.FILTERS, "With --drift, drop features whose psi is above X.", "X"),
    ]
    min_stability: Annotated[
        float | None,
        Option(
            HelpGroup.FILTERS,
            "With --resamples, drop selected features whose stability is below X.",
            "X",
        ),
    ]


class FieldsKeywords(TypedDict, total=False):
    """For commands that output a ranking."""

    fields: Annotated[
        str | Iterable[str] | None,
        _create_list_option(
            "Output only these columns, in this order, such as term,score."
        )._replace(group=HelpGroup.OUTPUT),
    ]


class GridKeywords(TypedDict, total=False):
    """The selections that `evaluate` compares. Each takes one value or several."""

    method: Annotated[
        str | Iterable[str] | None,
        _create_list_option("Scoring methods to compare.")._replace(short_flag="-m"),
    ]
    strategy: Annotated[
        str | Iterable[str] | None, _create_list_option("Selection strategies to compare.")
    ]
    top: Annotated[
        int | str | Iterable[int | str] | None,
        _create_list_option("Selection sizes to compare, such as 100,1000,5%.")._replace(
            short_flag="-k", default_text="a range", parse=CountOrPercent.parse
        ),
    ]


class CrossValidationKeywords(SeedKeywords, total=False):
    """How the rows are split into folds."""

    folds: Annotated[
        int | None,
        Option(
            HelpGroup.GENERAL, "Number of cross-validation folds.", "N", default_text="5", minimum=2
        ),
    ]


class OutputFormatKeywords(TypedDict, total=False):
    """For commands that have several output formats. Each command supplies its own choices."""

    to: Annotated[
        str | None,
        Option(
            HelpGroup.OUTPUT,
            "Output format: {choices}.",
            "FORMAT",
            default_text="from the extension of -o, else tsv",
        ),
    ]


class FilterOutputKeywords(OutputFormatKeywords, total=False):
    """How `filter` encodes its output file."""

    weight: Annotated[
        str | None,
        Option(
            HelpGroup.OUTPUT,
            "Term weighting, for a matrix format; or woe, to replace each column of a table by "
            "its weight of evidence.",
            choices=(*TERM_WEIGHTINGS, WEIGHT_OF_EVIDENCE),
            default_text="count",
        ),
    ]
    classes: Annotated[
        Sequence[str | int] | None,
        Option(
            HelpGroup.OUTPUT,
            "Number the classes in this order, from 1.",
            "A,B,...",
            is_repeatable=True,
            merge_repeats=parse_comma_separated,
            parse=lambda classes: tuple(str(name) for name in classes),
        ),
    ]
    positive: Annotated[
        str | int | bool | None,
        Option(HelpGroup.OUTPUT, "Label this class 1 and all others -1.", "CLASS", parse=str),
    ]


class WhyKeywords(TypedDict, total=False):
    """For explaining predictions."""

    why: Annotated[
        bool | None,
        Option(HelpGroup.OUTPUT, "Add the features that contribute most to each prediction."),
    ]


class ProbabilityKeywords(TypedDict, total=False):
    """For predicting with calibrated probabilities."""

    probability: Annotated[
        bool | None,
        Option(HelpGroup.OUTPUT, "Add the probability of the predicted class."),
    ]
    top_classes: Annotated[
        int | None,
        Option(
            HelpGroup.OUTPUT,
            "Add the K most probable classes and their probabilities, and predict the first.",
            "K",
            minimum=1,
        ),
    ]
    min_probability: Annotated[
        float | None,
        Option(HelpGroup.OUTPUT, "Leave the prediction empty if its probability is below P.", "P"),
    ]
    threshold: Annotated[
        float | None,
        Option(
            HelpGroup.OUTPUT,
            "Predict the positive one of two classes, or each of several labels, if its "
            "probability is at least P.",
            "P",
        ),
    ]
    positive: Annotated[
        str | int | bool | None,
        Option(
            HelpGroup.OUTPUT,
            "The class to which --threshold applies.",
            "CLASS",
            default_text="the second in sorted order",
            parse=str,
        ),
    ]


class LinesKeywords(TypedDict, total=False):
    """Command line only: Python has `Model.predict_one`."""

    lines: Annotated[
        bool | None,
        Option(
            HelpGroup.GENERAL,
            "Read one document per line, or one JSON object for a model of columns, and answer "
            "each line as it arrives.",
        ),
    ]


class ExamplesKeywords(TypedDict, total=False):
    """For showing a term in context."""

    examples: Annotated[
        int | None,
        Option(
            HelpGroup.OUTPUT,
            "Show a term in N documents, drawn from each class in proportion.",
            "N",
            default_text="3",
            minimum=0,
        ),
    ]


class ClusterKeywords(TypedDict, total=False):
    """For commands that can count on several machines."""

    cluster: Annotated[
        str | None,
        Option(HelpGroup.EXECUTION, "Count on a Dask cluster, such as tcp://host:8786.", "ADDRESS"),
    ]


class JobsKeywords(TypedDict, total=False):
    """For commands that use threads."""

    jobs: Annotated[
        int | None,
        Option(
            HelpGroup.EXECUTION,
            "Number of threads.",
            "N",
            short_flag="-j",
            default_text="all cores",
            minimum=1,
            parse=_parse_jobs,
        ),
    ]


class VocabKeywords(TypedDict, total=False):
    """The Python functions take `vocab` as a named parameter, which may also be a DataFrame."""

    vocab: Annotated[
        FilePath | None,
        Option(
            HelpGroup.GENERAL,
            "The selected features: a ranking or a list of names; - is stdin.",
            "FILE",
            path_mode="read",
        ),
    ]


class HoldoutKeywords(TypedDict, total=False):
    """`evaluate_features` takes `test` as a named parameter, which may be any data."""

    test: Annotated[
        FilePath | None,
        Option(
            HelpGroup.GENERAL,
            "Evaluate on this test set instead of cross-validating.",
            "FILE",
            path_mode="read",
        ),
    ]


class PredictionsKeywords(TypedDict, total=False):
    """`evaluate_features` takes `predictions` as a named parameter."""

    predictions: Annotated[
        FilePath | None,
        Option(
            HelpGroup.OUTPUT,
            "Write each input row's out-of-fold prediction to FILE, to find label errors.",
            "FILE",
            path_mode="write",
        ),
    ]


class OutputKeywords(TypedDict, total=False):
    """`filter_features` takes `output` as a named parameter, which decides its return type."""

    output: Annotated[
        FilePath | None,
        Option(
            HelpGroup.OUTPUT,
            "Write to FILE, atomically, instead of stdout.",
            "FILE",
            short_flag="-o",
            path_mode="write",
        ),
    ]


class QuietKeywords(TypedDict, total=False):
    """Command line only: the Python API prints nothing."""

    quiet: Annotated[
        bool | None,
        Option(HelpGroup.EXECUTION, "Print no summary line or progress bar.", short_flag="-q"),
    ]


class ModelFileKeywords(TypedDict, total=False):
    """Command line only: Python has `Model.load`."""

    model: Annotated[
        FilePath | None,
        Option(
            HelpGroup.GENERAL,
            "A model file written by featsel train; - is stdin.",
            "FILE",
            path_mode="read",
            is_required=True,
        ),
    ]


class CountKeywords(InputKeywords, WeightKeywords, AnalyzerKeywords, ClusterKeywords, JobsKeywords):
    """The options of `featsel count` and `count_terms`."""


class StatisticsKeywords(
    InputKeywords, WeightKeywords, AnalyzerKeywords, ColumnTypeKeywords, BinsKeywords, JobsKeywords
):
    """The options of every command that computes statistics of a corpus or a table."""


class ScoreKeywords(
    SelectionKeywords, ClassKeywords, AuditKeywords, ClusterKeywords, StatisticsKeywords
):
    """The options that decide a ranking, which `featsel score` and `featsel report` share."""


class RankKeywords(ScoreKeywords, FieldsKeywords):
    """The options of `featsel score` and `rank_features`."""


class TrainKeywords(SelectionKeywords, ClassKeywords, AuditKeywords, StatisticsKeywords):
    """The options of `featsel train` and `train_model`."""


class FilterKeywords(TrainKeywords, NoLabelKeywords, KeepKeywords, FilterOutputKeywords):
    """The options of `featsel filter` and `filter_features`."""


class EvaluateKeywords(
    GridKeywords,
    CrossValidationKeywords,
    GroupKeywords,
    KeepKeywords,
    CombineKeywords,
    FeatureFilterKeywords,
    StatisticsKeywords,
):
    """The options of `featsel evaluate` and `evaluate_features`."""


class ExplainKeywords(MethodKeywords, CombineKeywords, StatisticsKeywords):
    """The options of `featsel explain`."""


class InspectKeywords(InputKeywords, NoLabelKeywords, WeightKeywords, ColumnTypeKeywords):
    """The options of `featsel inspect`."""


class ModelInputKeywords(InputKeywords, NoLabelKeywords, ColumnTypeKeywords, JobsKeywords):
    """The options of `Model.predict_proba` and `Model.decision_function`."""


class PredictKeywords(ModelInputKeywords, KeepKeywords, WhyKeywords, ProbabilityKeywords):
    """The options of `featsel predict` and `Model.predict`."""


class PredictOneKeywords(WhyKeywords, ProbabilityKeywords):
    """The options of `Model.predict_one`."""


class ReportKeywords(ScoreKeywords, CrossValidationKeywords, total=False):
    """The options of `featsel report`."""

    evaluate: Annotated[
        bool | None,
        Option(HelpGroup.GENERAL, 'Include the results of featsel evaluate (extra "learn").'),
    ]


class SettingsKeywords(ScoreKeywords, NoLabelKeywords, KeepKeywords, GroupKeywords):
    """The options whose values `Settings` holds."""
