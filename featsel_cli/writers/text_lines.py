"""The formats with the labels and the text of a document on each line: label-text and fastText."""

import re

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.arrays import IntArray
from featsel_cli.errors import DataError, UsageError, format_list
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.formats import FASTTEXT_LABEL_PREFIX
from featsel_cli.writers import cells
from featsel_cli.writers.base import LineWriter, WriteOptions

_TOKEN_SEPARATORS = re.compile(r"[ \t-\r\0]")
_FASTTEXT_END_OF_LINE = "</s>"


class LabelTextWriter(LineWriter):
    """Writes each row's labels, or `?` if it has none, then a space and the filtered text."""

    def __init__(self, options: WriteOptions) -> None:
        """Raise UsageError if columns are selected, and DataError if two classes share a token."""
        super().__init__(options)
        text_filter = self.encoder.create_text_filter(self._escape_token)
        if text_filter is None:
            raise UsageError(
                f"{self.format_name} output holds only text, but the input is a table; pass "
                "`--to csv` or `--to arff`"
            )
        columns = options.output_schema.columns
        column_names = [column.name for column in columns if column.feature_index is not None]
        if column_names:
            raise UsageError(
                f"{self.format_name} output holds only text, but the selection has columns too "
                f"({format_list(column_names)}); pass `--to csv` or `--to vw`"
            )
        self._filter_texts = text_filter
        self._class_names_by_token: dict[str, str] = {}
        # Registering the known classes reports a collision before any row is written.
        for class_name in self.label_mapper.class_names:
            self._register_label(class_name)

    def encode_batch(self, batch: Batch) -> memoryview:
        """Return a line for each row of `batch`: its labels, then its filtered text columns.

        Raise DataError if two classes map to one label token.
        """
        labels = batch.labels
        tokens = arrow.from_strings([self._register_label(value) for value in labels.raw_values])
        lines = self._join_labels(arrow.take(tokens, labels.codes), labels.offsets)
        for texts in self._filter_texts(batch):
            lines = pc.ascii_trim(cells.concat_elementwise(lines, " ", texts), " ")
        return cells.format_delimited_lines([lines])

    def _join_labels(self, tokens: arrow.StringArray, offsets: IntArray) -> arrow.StringArray:
        """Return each row's label `tokens` joined by the label separator, or `?` if it has none.

        `offsets` delimit the rows in `tokens`.
        """
        separator = self.options.label_separator or ","
        return cells.fill_empty(arrow.join_segments(tokens, offsets, separator), "?")

    def _escape_token(self, token: str) -> str:
        """Return `token` unchanged. A subclass overrides this to escape the tokens of the text."""
        return token

    def _register_label(self, label: str) -> str:
        """Return the class name of `label` with whitespace as `_`, and record it as used.

        Raise DataError if another class has already produced the same token.
        """
        class_name = self.label_mapper.get_canonical_name(label)
        token = _TOKEN_SEPARATORS.sub("_", class_name)
        registered_name = self._class_names_by_token.setdefault(token, class_name)
        if registered_name != class_name:
            raise DataError(
                f"{self.format_name} labels cannot contain spaces, so {registered_name!r} and "
                f"{class_name!r} would both be written as {token!r}; rename one of them"
            )
        return token


class FastTextWriter(LabelTextWriter):
    """Writes each label with the prefix `__label__`, then the filtered text."""

    def _join_labels(self, tokens: arrow.StringArray, offsets: IntArray) -> arrow.StringArray:
        """Return each row's `tokens`, which `offsets` delimit, as `__label__a __label__b`."""
        prefixed_tokens = cells.concat_elementwise(FASTTEXT_LABEL_PREFIX, tokens)
        return arrow.join_segments(prefixed_tokens, offsets, " ")

    def _escape_token(self, token: str) -> str:
        """Return `token` with whitespace as `_`, after a backslash if it is a label or `</s>`."""
        is_reserved = token.startswith(FASTTEXT_LABEL_PREFIX) or token == _FASTTEXT_END_OF_LINE
        escaped = _TOKEN_SEPARATORS.sub("_", token)
        return "\\" + escaped if is_reserved else escaped
