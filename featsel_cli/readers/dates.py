"""Parse dates and times in common written formats, as days since 1970-01-01."""

import re
from datetime import date

from featsel_cli.core.patterns import compile_lazily

DATE_ORDERS = ("dmy", "mdy", "ymd")
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTH_NUMBERS = {
    abbreviation: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for abbreviation in (name, name[:3], name[:4])
}
_DATE_REGEX = compile_lazily(
    r"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
        (\d{1,4}|[a-z]{3,9}) (?:st|nd|rd|th)? [-/.\ 年]\ ? (\d{1,4}|[a-z]{3,9}) (?:st|nd|rd|th)?
        (?: [-/.\ 月,]\ ? (\d{1,4}) [日号]? | 月 )?""",
    re.VERBOSE | re.ASCII,
)
_TIME_REGEX = compile_lazily(
    r"""(?:^|,?\ |t) (?P<chinese_meridiem>[上下]午)? (?P<hour>\d\d?) : (?P<minute>\d\d)
        (?: : (?P<second>\d\d(?:\.\d+)?) )? \ ? (?P<meridiem>[ap]m)?
        \ ? (?: z | utc | gmt )?
        (?: (?P<zone_sign>[+-]) (?P<zone_hour>\d\d?) :? (?P<zone_minute>\d\d)? )? $""",
    re.VERBOSE | re.ASCII,
)
_UNSEPARATED_DATE_REGEX = compile_lazily(r"^(\d\d)([a-z]{3})(\d{4}|\d\d)(?::|$)")
"""The format of SAS and Stata: `05may2022`."""
_YEAR_AFTER_TIME_REGEX = compile_lazily(r"^(.*) (\d\d:.*) (\d{4})$")
"""The format of `date` and Twitter: `thu may 05 17:11:02 +0000 2022`."""
_EPOCH_ORDINAL = date(1970, 1, 1).toordinal()
_MAX_DATE_LENGTH = 63
_CENTURY_PIVOT = 69
"""A two-digit year from this value on is in the 1900s, as in POSIX."""
_MIN_UNIX_SECONDS = 1e9
_MAX_UNIX_SECONDS = 2.2e9


def parse_date_by_order(cell: str) -> dict[str, float]:
    """Return the days since 1970 of `cell`, keyed by each of `DATE_ORDERS` in which it is valid.

    The result is empty if `cell` is not a date. A time without a date is a fraction of a day.
    """
    if len(cell) > _MAX_DATE_LENGTH:
        return {}
    text = " ".join(cell.lower().split())
    text = _UNSEPARATED_DATE_REGEX.sub(r"\1 \2 \3 ", text)
    text = _YEAR_AFTER_TIME_REGEX.sub(r"\1 \3 \2", text).rstrip()

    time_match = _TIME_REGEX.search(text)
    hours = _compute_utc_hours(time_match) if time_match else 0
    if hours is None:
        return {}
    if time_match and time_match.start() == 0:
        return dict.fromkeys(DATE_ORDERS, hours / 24)

    date_match = _DATE_REGEX.fullmatch(text[: time_match.start()] if time_match else text)
    if not date_match:
        return {}
    parts = [part for part in date_match.groups() if part]
    # `3.2020` and `3 2020` are numbers.
    if len(parts) == 2 and re.fullmatch(r"\d+[. ]\d+", text):
        return {}
    return {order: days + hours / 24 for order, days in _compute_days_by_order(parts).items()}


def parse_date(cell: str, order: str) -> float | None:
    """Return the days since 1970 of `cell`, or None if it is not a date in `order`.

    If `order` is not one of `DATE_ORDERS`, all valid orders must give the same value.
    """
    days_by_order = parse_date_by_order(cell)
    if order in DATE_ORDERS:
        return days_by_order.get(order)
    distinct_days = set(days_by_order.values())
    return distinct_days.pop() if len(distinct_days) == 1 else None


def is_unix_time_range(minimum: float, maximum: float) -> bool:
    """Return True if the range is within 2001 to 2039, in seconds since 1970 or a finer unit."""
    return any(
        _MIN_UNIX_SECONDS * scale <= minimum <= maximum < _MAX_UNIX_SECONDS * scale
        for scale in (1, 1e3, 1e6, 1e9)
    )


def _compute_days_by_order(parts: list[str]) -> dict[str, int]:
    """Return the days since 1970 of two or three date `parts`, for each valid order.

    If `parts` imply their order, every order has the same value. An omitted day is the first.
    """
    implied_order = _find_implied_order(parts)
    if implied_order:
        days = _compute_days(parts if len(parts) == 3 else [*parts, "1"], implied_order)
        return {} if days is None else dict.fromkeys(DATE_ORDERS, days)
    if len(parts) == 2:
        return {}
    days_by_order = {order: _compute_days(parts, order) for order in DATE_ORDERS}
    return {order: days for order, days in days_by_order.items() if days is not None}


def _find_implied_order(parts: list[str]) -> str | None:
    """Return the order that a four-digit year or a month name in `parts` implies, or None."""
    if len(parts[0]) == 4 and parts[0].isdecimal():
        return "ymd"
    name_indices = [index for index, part in enumerate(parts) if not part.isdecimal()]
    if len(parts) == 2:
        if name_indices == [0] or len(parts[1]) == 4:
            return "myd"
        return "ymd" if name_indices == [1] else None
    if name_indices:
        return "mdy" if name_indices == [0] else "dmy"
    return None


def _compute_days(parts: list[str], order: str) -> int | None:
    """Return the days since 1970 of three date `parts` in `order`, or None if they are invalid."""
    year_text, month_text, day_text = (parts[order.index(letter)] for letter in "ymd")
    if len(year_text) not in (2, 4):
        return None
    try:
        year = int(year_text)
        if len(year_text) == 2:
            year += 1900 if year >= _CENTURY_PIVOT else 2000
        month = _MONTH_NUMBERS.get(month_text) or int(month_text)
        return date(year, month, int(day_text)).toordinal() - _EPOCH_ORDINAL
    except ValueError:
        return None


def _compute_utc_hours(time_match: re.Match[str]) -> float | None:
    """Return a match of `_TIME_REGEX` as hours since midnight UTC, or None if out of range."""
    hour, minute, second = (float(time_match[name] or 0) for name in ("hour", "minute", "second"))
    if meridiem := time_match["meridiem"] or time_match["chinese_meridiem"]:
        hour %= 12
        if meridiem in ("pm", "下午"):
            hour += 12
    if hour > 24 or minute >= 60 or second >= 61:
        return None
    zone_hours = float(time_match["zone_hour"] or 0) + float(time_match["zone_minute"] or 0) / 60
    if time_match["zone_sign"] == "-":
        zone_hours = -zone_hours
    return hour + minute / 60 + second / 3600 - zone_hours
