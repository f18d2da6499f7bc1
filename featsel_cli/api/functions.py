"""`featsel count` and `featsel score` as Python functions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

from featsel_cli.api.data import Data, create_drift_job, create_job
from featsel_cli.api.keywords import reject_reading_keywords, validate_keywords
from featsel_cli.api.messages import translate_errors, translate_message
from featsel_cli.api.rankings import ranking_to_frame
from featsel_cli.errors import DataError
from featsel_cli.features.text.merge import merge_term_counts
from featsel_cli.features.text.term_counts import TermCounts
from featsel_cli.options.keywords import CountKeywords, FieldsKeywords, FilePath, RankKeywords
from featsel_cli.options.parsing import parse_path
from featsel_cli.storage import count_file
from featsel_cli.workflows.count import CountResult, count_corpus
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.score import compute_ranking
from featsel_cli.workflows.settings import Settings, extract_options
from featsel_cli.writers.output import open_output
from featsel_cli.writers.ranking import resolve_fields

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Counts:
    """A corpus's term counts by class. `+` and `sum` merge them; `len` is the number of terms."""

    _term_counts: TermCounts

    @property
    def documents(self) -> int:
        """The number of documents."""
        return self._term_counts.class_counts.n_samples

    @property
    def classes(self) -> dict[str, int]:
        """The number of documents in each class."""
        return self._term_counts.class_counts.sizes_by_name

    @property
    def analysis(self) -> str:
        """The text analysis options, in the format of a ranking's `analysis` column."""
        return str(self._term_counts.analyzer_options)

    @staticmethod
    def load(path: FilePath) -> "Counts":
        """Read a count file written by `save` or by `featsel count`."""
        return count_terms(path, format="counts")

    @translate_errors
    def save(self, path: FilePath) -> None:
        """Write a count file to `path`, atomically."""
        with open_output(parse_path("path", path)) as output:
            count_file.write_count_file(self._term_counts, output)

    def __len__(self) -> int:
        """Return the number of distinct terms."""
        return len(self._term_counts)

    @translate_errors
    def __add__(self, other: "Counts") -> "Counts":
        """Return the merged counts of both operands, which must have the same analysis."""
        if not isinstance(other, Counts):
            return NotImplemented
        return Counts(merge_term_counts([self._term_counts, other._term_counts]))

    def __radd__(self, other: int) -> "Counts":
        """Return self for `0 + self`, so that `sum` can merge Counts."""
        return self if other == 0 else NotImplemented

    def __reduce__(self) -> tuple[type["Counts"], tuple[TermCounts]]:
        """Pickle a portable copy of the counts, which does not depend on the analyzer."""
        return Counts, (self._term_counts.make_portable(),)

    def __repr__(self) -> str:
        summary = CountResult(self._term_counts, []).format_summary(self.analysis)
        return f"<Counts: {translate_message(summary)}>"


@translate_errors
def count_terms(data: Data, **options: Unpack[CountKeywords]) -> Counts:
    """Count a corpus in one pass, as `featsel count` does.

    `options` are the command's input and analysis options, with `_` for `-`: `label="topic"`,
    `ngrams="1-2"`. `--from` is `format`. Bad data raises `DataError`, a bad option `UsageError`.
    """
    settings = Settings.from_options(**validate_keywords("count_terms", options))
    return Counts(count_corpus(create_job(data, settings)).feature_counts)


@translate_errors
def rank_features(data: "Data | Counts", **options: Unpack[RankKeywords]) -> "pd.DataFrame":
    """Rank a corpus's terms or a table's columns, as `featsel score` does.

    `options` are the command's, with `_` for `-`: `method="chi2"`, `top=5000`, `min_df="1%"`.
    `--class` is `class_name`, and `drift` may be of any type that `data` may be, except `Counts`.
    Returns the ranking's columns. `attrs["summary"]` reports what was read and inferred.
    With `Counts` as `data`, options that control reading, such as `label`, raise `UsageError`.
    """
    output_options, explicit_options = extract_options(
        validate_keywords("rank_features", options), FieldsKeywords
    )
    settings = Settings.from_options(**explicit_options)
    if isinstance(data, Counts):
        reject_reading_keywords(explicit_options)
        _validate_counts(data, settings)
        job = Job([], settings, drift_job=create_drift_job(settings))
        ranking, counts = compute_ranking(job, CountResult(data._term_counts, []))
    else:
        ranking, counts = compute_ranking(create_job(data, settings))
    frame = ranking_to_frame(ranking)
    if "fields" in output_options:
        frame = frame[resolve_fields(ranking, output_options["fields"])]
    frame.attrs["summary"] = translate_message(counts.format_summary(*ranking.notes))
    return frame


def _validate_counts(counts: Counts, settings: Settings) -> None:
    """Raise DataError or UsageError unless `counts` can be ranked with `settings`."""
    if settings.strategy.needs_second_pass:
        raise DataError(
            f"`--strategy {settings.selection_options.strategy}` requires the documents, which "
            "Counts does not contain; pass the corpus instead"
        )
    if settings.audit_options.resamples:
        raise DataError(
            "--resamples requires the documents, which Counts does not contain; pass the corpus "
            "instead"
        )
    if not counts.documents:
        raise DataError("cannot rank empty counts: they contain no documents")
    settings.resolve_analyzer_options(counts._term_counts.analyzer_options, "the Counts object")
