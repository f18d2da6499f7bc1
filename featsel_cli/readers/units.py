"""Split the unit from a number such as `35 years`, `70kg` or `3.5K`.

Only well-known units are recognized, because other letters may be part of a code or a file name.
"""

import re

from featsel_cli.core.patterns import compile_lazily
from featsel_cli.core.strings import normalize_name

MAGNITUDE_UNIT = "K or M"
"""The shared unit of the suffixes that scale a number. B is excluded, as it may mean bytes."""
_EXPONENT_BY_SUFFIX = {"k": "e3", "K": "e3", "M": "e6"}
_UNIT_ALIASES = """years year yrs yr, months month, weeks week, days day, hours hour hrs hr h,
    minutes minute mins min, seconds second secs sec, ms, kg kgs, g grams gram, lb lbs, oz, ml,
    km kms, cm, mm, m, miles mile mi, inches inch, ft feet foot, sqft, m2 sqm, mph, km/h kmph,
    °c, °f, 岁 歲 歳, 天, 个月 個月, 小时 小時, 分钟 分鐘, 秒, 人, 次,
    公斤, 斤, 克, 公里, 米, 厘米, 平米 平方米"""
"""Comma-separated groups of aliases. The first of each group is the canonical name."""
_UNIT_BY_ALIAS = {
    alias: aliases.split()[0] for aliases in _UNIT_ALIASES.split(",") for alias in aliases.split()
}
_NUMBER_AND_SUFFIX_REGEX = compile_lazily(r"\s*(\W?\d[\d.,]{0,30})( ?[^\d.,].{0,11}?)\s*")


def split_unit_suffix(cell: str) -> tuple[str, str]:
    """Return the numeric text of `cell` and its canonical unit, or `(cell, "")` if it has none."""
    match = _NUMBER_AND_SUFFIX_REGEX.fullmatch(cell)
    if not match:
        return cell, ""
    number_text, suffix = match.groups()
    if suffix in _EXPONENT_BY_SUFFIX:
        return number_text + _EXPONENT_BY_SUFFIX[suffix], MAGNITUDE_UNIT
    alias = re.sub("[ .]", "", normalize_name(suffix))
    # Only letter case distinguishes meters from millions, and grams from gigabytes.
    if len(alias) == 1:
        alias = suffix.strip()
    unit = _UNIT_BY_ALIAS.get(alias)
    return (number_text, unit) if unit else (cell, "")


def strip_unit_suffix(unit: str, cell: str) -> str:
    """Return the numeric text of `cell` if its unit is `unit`, and otherwise `cell`."""
    if not unit:
        return cell
    number_text, cell_unit = split_unit_suffix(cell)
    return number_text if cell_unit == unit else cell
