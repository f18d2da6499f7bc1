"""Parse formatted numbers, with digit grouping, currencies and percentages, and missing values."""

import math
import re

from featsel_cli.core.patterns import compile_lazily

_SPREADSHEET_ERRORS = ["#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!"]
RESERVED_NA_VALUES = frozenset(["\\n", "<na>", *_SPREADSHEET_ERRORS])
"""The null values of MySQL, pandas and spreadsheets. They are missing even in a label column."""
DEFAULT_NA_VALUES = RESERVED_NA_VALUES | {"", "?", "n/a", "#na"}
"""Values that are missing in any feature column, in any letter case."""
NUMERIC_NA_VALUES = frozenset(
    ["na", "nan", "null", "none", "nil", "missing", "n.a.", "n.a", "..", "0000-00-00", *"-–—."]
)
"""Values that are missing in a numeric column, but may be categories in another."""
CANDIDATE_NA_VALUES = frozenset(
    ["unknown", "unk", "tbd", "none given", "无", "缺失", "未知", "不详"]
)
"""Values that may be missing numbers, but are treated so only if the user specifies it."""
BOOLEAN_VALUES = {"false": 0, "true": 1}
"""Programs convert a column between these words and numbers when they save it again."""
_MISSING_NUMBER_VALUES = (
    DEFAULT_NA_VALUES
    | NUMERIC_NA_VALUES
    | {"--", "nat", "inf", "+inf", "-inf", "infinity", "-infinity"}
)

_ASCII_TRANSLATION = str.maketrans("０１２３４５６７８９．，＋－％（）−", "0123456789.,+-%()-")
_PLAIN_NUMBER_REGEX = compile_lazily(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_CURRENCY = r"(?:[$€£¥￥₹₩₫₽₺₪฿₱₦₴]|(?:R|US|NT|HK)\$|Rp|CHF|zł|Kč|kr\.?)"
_FORMATTED_NUMBER_REGEX = compile_lazily(
    rf"""'? (?:{_CURRENCY}\s*(?=\())? (?P<bracket>\()? (?P<sign>[+-])? \s* (?:{_CURRENCY}\s*)?
        (?P<inner_sign>-)?
        (?P<digits>[0-9.,](?:[0-9.,' \xa0\u202f’]*[0-9.])?) (?P<exponent>[eE][+-]?[0-9]+)?
        \s* (?P<multipliers>[十百千]?[万萬]?[亿億]?) (?P<unit>[%元]|{_CURRENCY})?
        (?P<trailing_sign>-)? (?(bracket)\))""",
    re.VERBOSE,
)
_ACCOUNTING_ZERO_REGEX = compile_lazily(rf"\s*(?:{_CURRENCY}\s*[-–]|[-–]\s*{_CURRENCY})\s*| -   ")
_MULTIPLIER_EXPONENTS = {"十": 1, "百": 2, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8}
_DIGITS_REGEX_BY_DECIMAL_SEPARATOR = {
    decimal: compile_lazily(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{grouping}' \xa0\u202f’][0-9]{{2,3}})*"
        rf"[{grouping}' \xa0\u202f’][0-9]{{3}})(?:[{decimal}][0-9]*)?"
    )
    for decimal, grouping in [(".", ","), (",", ".")]
}
_MAX_NUMBER_LENGTH = 400
_MAX_ACCOUNTING_ZERO_LENGTH = 24


def is_missing_number(cell: str) -> bool:
    """Return True if `cell` is a missing or infinite value in a numeric column."""
    return cell.strip().lower() in _MISSING_NUMBER_VALUES


def is_accounting_zero(cell: str) -> bool:
    """Return True if `cell` is Excel's zero: a dash beside a currency, or padded for alignment."""
    return len(cell) <= _MAX_ACCOUNTING_ZERO_LENGTH and bool(_ACCOUNTING_ZERO_REGEX.fullmatch(cell))


def parse_number(cell: str, decimal_separators: str = ".,") -> float | None:
    """Return the value of `cell`, NaN if it is missing, or None if it is not a valid number.

    The first of `decimal_separators` that is valid for `cell` is used. If they are `AMBIGUOUS`,
    either separator is allowed, but a cell such as `1,234` that is valid with both gives None.
    """
    if decimal_separators[:1] == "." and _PLAIN_NUMBER_REGEX.fullmatch(cell):
        return float(cell)
    if is_accounting_zero(cell):
        return 0.0
    if is_missing_number(cell):
        return math.nan
    match = _match_formatted_number(cell)
    if not match:
        return None
    separator = _choose_decimal_separator(match["digits"], decimal_separators)
    if not separator:
        return None
    mantissa = re.sub(f"[^0-9{separator}]", "", match["digits"]).replace(",", ".")
    exponent = int(match["exponent"][1:]) if match["exponent"] else 0
    for multiplier in match["multipliers"]:
        exponent += _MULTIPLIER_EXPONENTS[multiplier]
    value = float(f"{mantissa}e{exponent}")
    if match["unit"] == "%":
        value /= 100
    is_negative = match["bracket"] or "-" in match.group("sign", "inner_sign", "trailing_sign")
    return -value if is_negative else value


def find_decimal_separators(cell: str) -> str:
    """Return the decimal separators with which `cell` is a number: ".,", ".", "," or ""."""
    match = _match_formatted_number(cell)
    return _find_valid_separators(match["digits"]) if match else ""


def _match_formatted_number(cell: str) -> re.Match[str] | None:
    """Match `cell` as a number, after converting full-width forms and removing Excel's `="..."`."""
    if len(cell) > _MAX_NUMBER_LENGTH:
        return None
    text = cell.strip().translate(_ASCII_TRANSLATION)
    if text.startswith('="') and text.endswith('"'):
        text = text[2:-1]
    return _FORMATTED_NUMBER_REGEX.fullmatch(text)


def _find_valid_separators(digits: str) -> str:
    """Return the decimal separators with which `digits` are correctly grouped."""
    if not any(map(str.isdigit, digits)):
        return ""
    return "".join(
        separator
        for separator, digits_regex in _DIGITS_REGEX_BY_DECIMAL_SEPARATOR.items()
        if digits_regex.fullmatch(digits)
    )


def _choose_decimal_separator(digits: str, decimal_separators: str) -> str | None:
    """Return the first of `decimal_separators` with which `digits` are a number, or else None.

    If `decimal_separators` is `AMBIGUOUS`, exactly one of "." and "," must be valid. Digits that
    contain neither character accept any `decimal_separators`.
    """
    valid_separators = _find_valid_separators(digits)
    if not valid_separators:
        return None
    if "." not in digits and "," not in digits:
        return valid_separators[0]
    if not decimal_separators.startswith((".", ",")):
        return valid_separators if len(valid_separators) == 1 else None
    for separator in decimal_separators:
        if separator in valid_separators:
            return separator
    return None
