"""Decide whether a row without conventional names is a header.

Each column votes by comparing the row's cell with the cells below it. Text above numbers is the
strongest evidence for a header, and free text above free text the strongest for data.
"""

from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise, zip_longest

from featsel_cli.core.strings import split_leading_words
from featsel_cli.inference.column_profile import ColumnProfile
from featsel_cli.readers import dates, numbers

CellRow = Sequence[str]

MAX_VOTING_COLUMNS = 200
"""The number of leading columns that are examined for a header or a totals caption."""
MIN_VOTING_ROWS = 6
"""The data rows needed to infer a header from weak evidence, such as one unseen category."""
MIN_HEADER_VOTES = 2
"""The cells that must look like names if no text is above numbers."""
NAME_VOTES_PER_VALUE_VOTE = 2
"""A row with cells that recur below it is ambiguous unless names exceed them by this factor."""
ROWS_PER_REPEATED_HEADER = 100
"""Copies of the row are repeated headers if they are rarer than one per this many rows."""
MAX_NAME_WORDS = 3
"""The largest word count of a cell that votes as a name."""
NAME_LENGTH_QUANTILE_COUNT = 10
"""A name above free text is shorter than the first of this many length quantiles of the text."""
MIN_ANSWER_COUNT = 50
"""The non-questions needed below a question to consider it a survey's column name."""
MIN_DEFAULT_NAME_COLUMNS = 4
"""The columns needed to consider `0,1,2,...` a header when it is above integers only."""
MIN_ASCENDING_NAME_COLUMNS = 8
"""This many ascending numbers are column names even if they lie within the range of the data."""


class _Vote(Enum):
    """How one cell of the candidate row relates to the column below it."""

    TEXT_ABOVE_NUMBERS = auto()
    UNSEEN_IN_CLOSED_SET = auto()
    """The cell is not among the values, and a new value is unlikely."""
    NAME_ABOVE_TEXT = auto()
    """The cell is name-like, and shorter than nearly all of the free text below it."""
    UNSEEN_CATEGORY = auto()
    """The cell is not among the repeated values, but new values are common."""
    POSSIBLE_NAME = auto()
    """The cell is short and shares no word with the column, or is a question above answers."""
    NUMBER = auto()
    SEEN_VALUE = auto()
    """The cell recurs in the column, or is a date above dates."""
    FREE_TEXT = auto()
    ABSTAIN = auto()


def transpose_rows(rows: Sequence[CellRow], column_count: int) -> list[CellRow]:
    """Return the first `column_count` columns of `rows`. A column that no row reaches is empty."""
    columns: list[CellRow] = list(zip_longest(*rows, fillvalue=""))
    return columns[:column_count] + [()] * (column_count - len(columns))


def vote_on_header(row: CellRow, body: Sequence[CellRow]) -> bool | None:
    """Return True if `row` is the header of the rows `body`, False if data, None if ambiguous."""
    cells = [cell.strip() for cell in row]
    # Concatenated files repeat their header.
    if ROWS_PER_REPEATED_HEADER * body.count(row) < len(body):
        body = [body_row for body_row in body if body_row != row]
    profiles = [ColumnProfile("", column) for column in transpose_rows(body, len(cells))]
    if body and _are_default_pandas_names(cells):
        return len(cells) >= MIN_DEFAULT_NAME_COLUMNS or any(
            profile.has_fractions or not profile.is_numeric for profile in profiles
        )

    votes = Counter(map(_compute_vote, cells[:MAX_VOTING_COLUMNS], profiles))
    data_votes = votes[_Vote.SEEN_VALUE] + votes[_Vote.NUMBER]
    name_votes = votes[_Vote.NAME_ABOVE_TEXT] + votes[_Vote.UNSEEN_IN_CLOSED_SET]
    has_enough_rows = len(body) >= MIN_VOTING_ROWS
    if votes[_Vote.TEXT_ABOVE_NUMBERS]:
        # One such cell in a row that otherwise looks like data is a typo.
        is_data = votes[_Vote.FREE_TEXT] or data_votes > len(cells) / 2
        return votes[_Vote.TEXT_ABOVE_NUMBERS] > 1 or not is_data
    if votes[_Vote.FREE_TEXT]:
        return False
    if votes[_Vote.SEEN_VALUE]:
        # A column may be named after one of its values, as `spam` is above `spam` and `ham`.
        if name_votes < max(MIN_HEADER_VOTES, data_votes) or not has_enough_rows:
            return False
        return True if name_votes > NAME_VOTES_PER_VALUE_VOTE * votes[_Vote.SEEN_VALUE] else None
    if votes[_Vote.NUMBER]:
        return votes[_Vote.UNSEEN_IN_CLOSED_SET] > 0 and _are_numeric_names(cells, profiles)
    if name_votes + votes[_Vote.UNSEEN_CATEGORY] >= MIN_HEADER_VOTES:
        return True
    if votes[_Vote.UNSEEN_IN_CLOSED_SET] and has_enough_rows and len(cells) > 1:
        return True if votes[_Vote.POSSIBLE_NAME] else None
    return False


def _are_default_pandas_names(cells: list[str]) -> bool:
    """Return True if the non-empty `cells` are 0, 1, 2, ..., as pandas names unnamed columns."""
    names = [cell for cell in cells if cell]
    return len(names) > 1 and all(name == str(index) for index, name in enumerate(names))


def _are_numeric_names(cells: list[str], profiles: list[ColumnProfile]) -> bool:
    """Return True if the cells above numeric columns look like years or wavelengths.

    They must ascend, and be many, evenly spaced, or outside the range of their columns.
    """
    header_numbers = []
    column_numbers = []
    for cell, profile in zip(cells, profiles, strict=True):
        if profile.is_numeric:
            header_numbers.append(numbers.parse_number(cell) or 0)
            column_numbers.append(profile.parsed_numbers.values())
    neighbors = list(pairwise(header_numbers))
    if not neighbors or not all(left < right for left, right in neighbors):
        return False
    if len(header_numbers) >= MIN_ASCENDING_NAME_COLUMNS:
        return True
    is_evenly_spaced = len(neighbors) > 1 and len({right - left for left, right in neighbors}) == 1
    return is_evenly_spaced or not any(
        min(values) <= number <= max(values)
        for number, values in zip(header_numbers, column_numbers, strict=True)
    )


def _compute_vote(cell: str, profile: ColumnProfile) -> _Vote:
    """Return the `_Vote` on whether `cell` is a name or a value of the column `profile`."""
    if not cell or not profile.non_empty_count:
        return _Vote.ABSTAIN
    if profile.is_numeric:
        return _Vote.TEXT_ABOVE_NUMBERS if numbers.parse_number(cell) is None else _Vote.NUMBER
    if cell.casefold() in profile.value_counts:
        return _Vote.SEEN_VALUE
    if profile.parsed_dates and dates.parse_date_by_order(cell):
        return _Vote.SEEN_VALUE
    if profile.has_closed_value_set:
        return _Vote.UNSEEN_IN_CLOSED_SET
    if profile.is_free_text:
        return _compute_free_text_vote(cell, profile)
    if profile.has_repeated_values:
        return _Vote.UNSEEN_CATEGORY
    has_digits = any(character.isdigit() for character in cell)
    if _is_name_like(cell) and not has_digits and not _has_shared_word(cell, profile):
        return _Vote.POSSIBLE_NAME
    return _Vote.ABSTAIN


def _compute_free_text_vote(cell: str, profile: ColumnProfile) -> _Vote:
    """Return the `_Vote` on whether `cell` names the free-text column `profile`, or is text too."""
    if _is_name_like(cell):
        texts = profile.representative_cells
        if len(cell) < len(texts[len(texts) // NAME_LENGTH_QUANTILE_COUNT]):
            return _Vote.NAME_ABOVE_TEXT
        if not _has_shared_word(cell, profile):
            return _Vote.POSSIBLE_NAME
    is_question_heading = (
        _is_question(cell)
        and profile.non_empty_count >= MIN_ANSWER_COUNT
        and not any(map(_is_question, profile.value_counts))
    )
    return _Vote.POSSIBLE_NAME if is_question_heading else _Vote.FREE_TEXT


def _is_name_like(cell: str) -> bool:
    """Return True if `cell` has few words and no sentence punctuation."""
    has_punctuation = cell.endswith(".") or not set(cell).isdisjoint("!?,。！？，")
    return not has_punctuation and len(split_leading_words(cell.casefold())) <= MAX_NAME_WORDS


def _is_question(cell: str) -> bool:
    """Return True if `cell` ends with an ASCII or full-width question mark."""
    return cell.endswith(("?", "？"))


def _has_shared_word(cell: str, profile: ColumnProfile) -> bool:
    """Return True if a word of `cell` also occurs in a value of `profile`."""
    words = set(split_leading_words(cell.casefold()))
    return any(not words.isdisjoint(split_leading_words(value)) for value in profile.value_counts)
