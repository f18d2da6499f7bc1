"""Validation of options whose value is one of a fixed set of names."""

from collections.abc import Collection

from featsel_cli.errors import UsageError


def validate_choice(flag: str, value: str, choices: Collection[str]) -> str:
    """Return `value` in lower case. Raise UsageError, naming `flag`, if it is not in `choices`."""
    if value.lower() not in choices:
        expected = ", ".join(repr(choice) for choice in choices)
        raise UsageError(f"{flag} must be one of {expected}; got {value!r}")
    return value.lower()
