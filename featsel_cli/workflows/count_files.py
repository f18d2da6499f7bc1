"""Merges the count files among a job's inputs with each other and with its corpus."""

from dataclasses import replace

from featsel_cli.errors import DataError, format_list, pluralize
from featsel_cli.features.protocols import FeatureCounts
from featsel_cli.features.text.merge import TermCountsMerger, merge_term_counts
from featsel_cli.features.text.term_counts import TermCounts
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers.dataset import Dataset
from featsel_cli.readers.stream import InputStream
from featsel_cli.storage.count_file import read_count_file
from featsel_cli.workflows.settings import Settings


class CountFileMerger:
    """Sums count files as a `Dataset` encounters them. The format holds only terms."""

    def __init__(self, settings: Settings, with_moments: bool) -> None:
        """Check files against `settings`. `with_moments` also loads their term-count moments."""
        self._settings = settings
        self._with_moments = with_moments
        self._merger = TermCountsMerger()
        self.file_names: list[str] = []

    @property
    def analyzer_options(self) -> AnalyzerOptions | None:
        """The analyzer options of the files added so far, or None if there are none."""
        return self._merger.partial_counts[0].analyzer_options if self.file_names else None

    def add_file(self, stream: InputStream) -> None:
        """Read the count file `stream`, and add its counts to the total.

        Raise DataError or UsageError if it conflicts with the settings, or if those need the
        documents.
        """
        settings = self._settings
        if settings.strategy.needs_second_pass:
            raise DataError(
                f"{stream.name} is a count file, but `--strategy "
                f"{settings.selection_options.strategy}` needs the documents; pass the corpus "
                "instead, or use `--strategy round-robin`"
            )
        if settings.audit_options.resamples:
            raise DataError(
                f"{stream.name} is a count file, but --resamples needs the documents; pass the "
                "corpus instead"
            )
        counts = read_count_file(stream, self._with_moments)
        counts = _apply_label_options(counts, settings.read_options, stream.name)
        self._merger.add_counts(counts, stream.name)
        settings.resolve_analyzer_options(counts.analyzer_options, stream.name)
        self.file_names.append(stream.name)

    def add_dataset_counts(self, counts: FeatureCounts, dataset: Dataset) -> None:
        """Add the `counts` of the rows of `dataset`. Raise DataError unless they are of terms."""
        source_name = dataset.layout.dialect.source_name
        if not isinstance(counts, TermCounts):
            raise DataError(
                f"cannot merge the term counts in {self.file_names[0]} with {source_name}, which "
                "was read as a table; score them separately"
            )
        class_counts = replace(
            counts.class_counts, inferred_columns=_collect_inferred_columns(dataset)
        )
        self._merger.add_counts(counts.replace_class_counts(class_counts), source_name)

    def finalize(self) -> TermCounts:
        """Return the sum of all counts that were added."""
        return merge_term_counts(self._merger.partial_counts)

    def format_notes(self, counts: TermCounts) -> list[str]:
        """Return summary notes on the files, and on mixed analyzer versions in their `counts`."""
        notes = [pluralize(len(self.file_names), "count file")] if self.file_names else []
        if counts.analyzer_versions != {None}:
            for name, versions in counts.collect_analyzer_versions().items():
                if len(versions) > 1:
                    notes.append(f"merged across {name} versions {format_list(versions)}")
        return notes


def _apply_label_options(counts: TermCounts, options: ReadOptions, file_name: str) -> TermCounts:
    """Return `counts` with --spellings and --label-form of `options` applied to their schema.

    Those decide whether `ClassCounts.validate_labels` accepts the labels. Raise DataError for
    `--spellings exact` if the labels in `file_name` are already merged.
    """
    class_counts = counts.class_counts
    has_merged_labels = len(class_counts.raw_label_counts) > len(class_counts.class_names)
    if options.spellings == "exact" and has_merged_labels:
        raise DataError(
            f"{file_name} was counted with label spellings merged, so `--spellings exact` cannot "
            "apply; count the corpus again with that option"
        )
    schema = class_counts.schema
    if schema is None:
        return counts
    if options.spellings and not class_counts.has_exact_labels:
        schema = replace(schema, label_variant_policy=options.spellings)
    if options.label_form:
        schema = replace(schema, label_form=options.label_form)
    return counts.replace_class_counts(replace(class_counts, schema=schema))


def _collect_inferred_columns(dataset: Dataset) -> frozenset[tuple[str, str, str]]:
    """Return (header, role, column names) for the label and text roles that were inferred.

    Shards with the same header must agree on them. The set is empty if `dataset` has no header.
    """
    layout = dataset.layout
    if not (layout.schema.field_count and layout.dialect.has_column_names):
        return frozenset()
    header = ",".join(layout.dialect.column_names)
    columns_by_role = {"label": layout.schema.label_columns, "text": layout.schema.text_columns}
    return frozenset(
        (header, role, ",".join(column.name for column in columns))
        for role, columns in columns_by_role.items()
        if columns and role in layout.assumptions.inferred_roles
    )
