"""Statistics and predicates over one column's name and sampled cells."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from featsel_cli.core.patterns import compile_lazily
from featsel_cli.core.schema import CARDINALITY_THRESHOLD
from featsel_cli.core.strings import MAX_INSPECTED_CHARACTERS, split_leading_words
from featsel_cli.inference.column_names import ID_NAME_PATTERN, SERIAL_NAME_PATTERN, to_snake_case
from featsel_cli.readers import dates, durations, numbers, units
from featsel_cli.readers.labels import LIST_OPENING_BRACKETS, parse_list_literal
from featsel_cli.readers.validation import MIN_LONG_TEXT_WORDS

MAX_TYPO_FRACTION = 0.1
"""The largest fraction of unparsable values in a column of varied numbers, dates or durations."""
MAX_CODE_TYPO_FRACTION = 0.02
"""The same for a column of few distinct numbers, where a value such as `3+` is another code."""
MAX_NON_NUMERIC_VALUES = 3
"""A column of many distinct numbers tolerates this many distinct placeholders (`unknown`, `<5`)."""
MIN_PLACEHOLDER_COLUMN_NUMBERS = 2 * CARDINALITY_THRESHOLD + 1
"""The distinct numbers that a column needs to tolerate such placeholders at any frequency."""
MAX_SCALAR_LENGTH = 63
"""Longer cells are not parsed as formatted numbers."""
MAX_MISSING_TOKEN_LENGTH = 9
"""Longer cells are not compared with the tokens for a missing number."""
MIN_LONG_CODE_DIGITS = 16
"""Integers of this many digits are categories, because a float64 would lose their last digits."""
MIN_FREE_TEXT_WORDS = 2.5
"""The mean word count from which a column of mostly distinct values is free text."""
MAX_FREE_TEXT_DIGIT_FRACTION = 0.35
"""Short cells with a larger fraction of digits are codes, not free text."""
MIN_DIGIT_HEAVY_TEXT_WORDS = 8
"""The mean word count from which cells are free text whatever their fraction of digits."""
CATEGORY_WORD_LIMIT = 1.5
"""Repeated values with a lower mean word count are short categories, not documents."""
MAX_DISTINCT_FRACTION = 0.5
"""Values repeat if there are at most this many distinct values per non-empty cell."""
MAX_SMALL_SAMPLE_DISTINCT_VALUES = 3
"""Values also repeat if at most this many are distinct and one of them occurs twice."""
CELLS_PER_SINGLETON = 50
"""A closed value set has at most one value that occurs once per this many non-empty cells."""
MIN_CONSTANT_COLUMN_CELLS = 50
"""The non-empty cells needed to consider a single value a closed value set."""
MIN_LABEL_FILL_FRACTION = 0.5
"""The smallest fraction of non-empty cells in a label candidate."""
MIN_ROW_NUMBER_COUNT = 3
"""The consecutive unique integers needed to consider a column a row number."""
MAX_REPRESENTATIVE_CELLS = 100
"""The number of cells on which word counts are measured."""

_DIGIT_PATTERN = compile_lazily(r"\d")
_LONG_CODE_PATTERN = compile_lazily(rf"[0-9]{{{MIN_LONG_CODE_DIGITS},}}[Xx]?")


class ColumnProfile:
    """Lazily computed properties of a column's sample. None depends on the order of the cells.

    A value is a stripped cell that is neither empty nor one of `missing_tokens` (lowercase).
    """

    def __init__(
        self, name: str, cells: Sequence[str], missing_tokens: frozenset[str] = frozenset()
    ) -> None:
        self.normalized_name = to_snake_case(name)
        self.cells = cells
        self._missing_tokens = missing_tokens

    @cached_property
    def raw_value_counts(self) -> Counter[str]:
        """The row count of each value, case-sensitively."""
        counts = Counter(map(str.strip, self.cells))
        if self._missing_tokens:
            for value in list(counts):
                if value.lower() in self._missing_tokens:
                    del counts[value]
        del counts[""]
        return counts

    @cached_property
    def non_empty_count(self) -> int:
        """The number of cells that are neither blank nor a missing-value token."""
        return self.raw_value_counts.total()

    @cached_property
    def value_counts(self) -> Counter[str]:
        """The row count of each case-folded value. For speed, long texts fold only a prefix."""
        values = self.raw_value_counts.elements()
        prefix_length = MAX_INSPECTED_CHARACTERS
        if len(self.concatenated_values) > prefix_length * len(self.raw_value_counts):
            return Counter(
                value[:prefix_length].casefold() + value[prefix_length:] for value in values
            )
        if self.concatenated_values == self.concatenated_values.casefold():
            return self.raw_value_counts
        return Counter(map(str.casefold, values))

    @cached_property
    def concatenated_values(self) -> str:
        """The distinct values as one string, for fast tests on their characters."""
        return "".join(self.raw_value_counts)

    @cached_property
    def parsed_numbers(self) -> dict[str, float]:
        """A mapping from each distinct value that parses as a non-NaN number to that number."""
        values = self.raw_value_counts
        # Fast path: every value is a float literal.
        with suppress(ValueError):
            parsed = dict(zip(values, map(float, values), strict=True))
            if not math.isnan(sum(parsed.values())):
                return parsed
        parsed = {}
        for value in self._scalar_candidates:
            number = numbers.parse_number(value)
            if number is not None and not math.isnan(number):
                parsed[value] = number
        return parsed

    @cached_property
    def _scalar_candidates(self) -> list[str]:
        """The short values that have a digit or are an accounting zero."""
        return [
            value
            for value in self.raw_value_counts
            if len(value) <= MAX_SCALAR_LENGTH
            and (_DIGIT_PATTERN.search(value) or numbers.is_accounting_zero(value))
        ]

    @cached_property
    def _non_numeric_values(self) -> list[str]:
        """The values that are neither numbers nor tokens for a missing number."""
        parsed_numbers = self.parsed_numbers
        return [
            value
            for value in self.raw_value_counts
            if value not in parsed_numbers
            and (len(value) > MAX_MISSING_TOKEN_LENGTH or not numbers.is_missing_number(value))
        ]

    @property
    def _informative_value_count(self) -> int:
        """The number of distinct values other than tokens for a missing number."""
        return len(self._non_numeric_values) + len(self.parsed_numbers)

    @property
    def is_blank(self) -> bool:
        """Whether every cell is empty or missing, so that the type is unknown."""
        return not (self.parsed_numbers or self._non_numeric_values)

    @property
    def is_high_cardinality(self) -> bool:
        """Whether there are more than `CARDINALITY_THRESHOLD` distinct case-folded values."""
        return len(self.value_counts) > CARDINALITY_THRESHOLD

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the values are numbers, apart from a few typos or placeholders."""
        if not (self.parsed_numbers and self._non_numeric_values):
            return bool(self.parsed_numbers)
        if (
            len(self._non_numeric_values) <= MAX_NON_NUMERIC_VALUES
            and len(self.parsed_numbers) >= MIN_PLACEHOLDER_COLUMN_NUMBERS
        ):
            return True
        numeric_row_count = self._count_rows(self.parsed_numbers)
        invalid_row_count = self._count_rows(self._non_numeric_values)
        max_code_count = min(CARDINALITY_THRESHOLD, numeric_row_count * MAX_DISTINCT_FRACTION)
        is_varied = len(set(self.parsed_numbers.values())) > max_code_count
        max_fraction = MAX_TYPO_FRACTION if is_varied else MAX_CODE_TYPO_FRACTION
        return invalid_row_count <= max_fraction * (numeric_row_count + invalid_row_count)

    @cached_property
    def unit_suffix(self) -> str:
        """The unit that follows a number in every non-numeric value, or "".

        If the column also has plain non-zero numbers, only a magnitude (`1.2m`) is accepted.
        """
        common_unit = ""
        for value in self._non_numeric_values:
            number_text, unit = units.split_unit_suffix(value)
            common_unit = common_unit or unit
            if not unit or unit != common_unit or numbers.parse_number(number_text) is None:
                return ""
        is_certain = not any(self.parsed_numbers.values()) or common_unit == units.MAGNITUDE_UNIT
        return common_unit if is_certain and not self.is_numeric else ""

    @property
    def has_quantities_with_units(self) -> bool:
        """Whether the values are durations, or many distinct numbers with one unit.

        A few values, such as `36 months` and `60 months`, are already exact categories.
        """
        return self.has_durations or (bool(self.unit_suffix) and self.is_high_cardinality)

    @cached_property
    def has_durations(self) -> bool:
        """Whether nearly all values are durations, some in clock or ISO 8601 notation.

        False if all of them also parse as dates or times of day.
        """
        min_count = (1 - MAX_TYPO_FRACTION) * self._informative_value_count
        if not self._non_numeric_values or len(self._scalar_candidates) < min_count:
            return False
        values = [
            value
            for value in self._non_numeric_values
            if durations.parse_duration(value) is not None
        ]
        return (
            len(values) >= min_count
            and any("T" in value or ":" in value for value in values)
            and not all(map(dates.parse_date_by_order, values))
        )

    @cached_property
    def parsed_dates(self) -> list[dict[str, float]]:
        """One {date order: day number} per distinct date; [] unless nearly all values are dates."""
        max_invalid_count = MAX_TYPO_FRACTION * self._informative_value_count
        invalid_count = len(self.parsed_numbers)
        min_unparsable_count = len(self._non_numeric_values) - len(self._scalar_candidates)
        if invalid_count > max_invalid_count or min_unparsable_count > max_invalid_count:
            return []
        parsed = []
        for value in self._non_numeric_values:
            day_by_order = dates.parse_date_by_order(value)
            if day_by_order:
                parsed.append(day_by_order)
                continue
            invalid_count += 1
            if invalid_count > max_invalid_count:
                return []
        return parsed

    @cached_property
    def parsed_lists(self) -> list[list[str]]:
        """The items of each distinct value that is a list literal."""
        parsed = (
            parse_list_literal(value)
            for value in self.raw_value_counts
            if value.startswith(LIST_OPENING_BRACKETS)
        )
        return [items for items in parsed if items is not None]

    @cached_property
    def has_fractions(self) -> bool:
        """Whether the column is numeric and has a non-integer."""
        return self.is_numeric and not all(
            number.is_integer() for number in self.parsed_numbers.values()
        )

    @property
    def has_long_digit_codes(self) -> bool:
        """Whether most values have too many digits for a float64, and are not Unix timestamps."""
        half_value_count = len(self.raw_value_counts) / 2
        if len(self.concatenated_values) <= MIN_LONG_CODE_DIGITS * half_value_count:
            return False
        codes = [value for value in self.raw_value_counts if _LONG_CODE_PATTERN.fullmatch(value)]
        if len(codes) <= half_value_count:
            return False
        parsed = self.parsed_numbers.values()
        if len(parsed) <= CARDINALITY_THRESHOLD:
            return True
        return not dates.is_unix_time_range(min(parsed), max(parsed))

    @cached_property
    def representative_cells(self) -> list[str]:
        """Truncated non-empty cells at evenly spaced length quantiles, shortest first."""
        cells = sorted(self.raw_value_counts.elements(), key=len)
        step = max(math.ceil(len(cells) / MAX_REPRESENTATIVE_CELLS), 1)
        return [cell[:MAX_INSPECTED_CHARACTERS] for cell in cells[step // 2 :: step]]

    @cached_property
    def mean_word_count(self) -> float:
        """The mean number of words in `representative_cells`."""
        cells = self.representative_cells
        return sum(len(split_leading_words(cell)) for cell in cells) / max(len(cells), 1)

    @property
    def has_repeated_values(self) -> bool:
        """Whether there are few distinct values relative to the number of non-empty cells."""
        small_sample_limit = min(self.non_empty_count - 1, MAX_SMALL_SAMPLE_DISTINCT_VALUES)
        limit = max(self.non_empty_count * MAX_DISTINCT_FRACTION, small_sample_limit)
        return len(self.value_counts) <= limit

    @cached_property
    def is_free_text(self) -> bool:
        """Whether the cells are long, or distinct and of several words, and are not scalars."""
        is_short = self.mean_word_count < MIN_FREE_TEXT_WORDS or (
            self.mean_word_count < MIN_LONG_TEXT_WORDS and self.has_repeated_values
        )
        if is_short or self.is_numeric or self.has_durations:
            return False
        characters = "".join(self.representative_cells)
        digit_count = sum(map(str.isdigit, characters))
        is_code = (
            digit_count > MAX_FREE_TEXT_DIGIT_FRACTION * len(characters)
            and self.mean_word_count < MIN_DIGIT_HEAVY_TEXT_WORDS
        )
        return not (is_code or self.parsed_dates)

    @property
    def has_id_name(self) -> bool:
        """Whether the column's name suggests an identifier or serial number, as `user_id` does."""
        name = self.normalized_name
        return bool(ID_NAME_PATTERN.fullmatch(name) or SERIAL_NAME_PATTERN.fullmatch(name))

    @property
    def has_unique_integers(self) -> bool:
        """Whether every cell holds a different integer."""
        if not self.is_numeric or self.has_fractions:
            return False
        return len(set(self.parsed_numbers.values())) == self.non_empty_count == len(self.cells)

    @property
    def is_identifier(self) -> bool:
        """Whether the column has an ID name, mostly distinct strings or consecutive integers."""
        if self.has_id_name:
            return True
        if not self.is_numeric:
            return not self.has_repeated_values
        range_size = max(self.parsed_numbers.values()) - min(self.parsed_numbers.values()) + 1
        is_consecutive = self.has_unique_integers and range_size == self.non_empty_count
        return is_consecutive and range_size >= MIN_ROW_NUMBER_COUNT

    @property
    def is_short_categorical(self) -> bool:
        """Whether the values repeat and are mostly single words."""
        return self.mean_word_count < CATEGORY_WORD_LIMIT and self.has_repeated_values

    @property
    def has_closed_value_set(self) -> bool:
        """Whether so few values occur only once that an unseen value is unlikely."""
        if len(self.value_counts) <= 1 and self.non_empty_count < MIN_CONSTANT_COLUMN_CELLS:
            return False
        singleton_count = sum(count == 1 for count in self.value_counts.values())
        max_singleton_count = self.non_empty_count // CELLS_PER_SINGLETON
        return singleton_count <= max_singleton_count and not self.is_free_text

    @property
    def is_label_candidate(self) -> bool:
        """Whether the values repeat as classes do, and are not IDs, quantities or mostly empty."""
        if self.has_id_name or self.has_fractions:
            return False
        if self.non_empty_count < MIN_LABEL_FILL_FRACTION * len(self.cells):
            return False
        is_continuous = self.is_high_cardinality and (
            self.is_numeric or self.parsed_dates or self.has_durations
        )
        return self.has_repeated_values and not is_continuous

    def _count_rows(self, values: Iterable[str]) -> int:
        """Return the number of sampled cells that hold one of `values`."""
        return sum(self.raw_value_counts[value] for value in values)
