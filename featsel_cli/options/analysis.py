"""The options that control how text is converted to terms, and their stored spec."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote

from featsel_cli.core import limits
from featsel_cli.errors import UsageError
from featsel_cli.options.choices import validate_choice
from featsel_cli.options.dictionary import UserDictionary
from featsel_cli.options.stemmers import normalize_stemmer_name

TOKENIZERS = ("words", "whitespace", "chars")
CLEAN_STEPS = ("email", "html", "urls", "mentions", "numbers", "accents", "traditional")
"""The steps run in this order, regardless of the order in which they are given."""
TERM_WEIGHTINGS = ("count", "binary", "tfidf")
WEIGHT_OF_EVIDENCE = "woe"
"""The weighting of a table's columns."""
DEFAULT_TERM_WEIGHTING = "count"
_STORED_KEYS = ("tokenizer", "pattern", "ngrams", "keep-case", "stem", "clean", "dictionary")


@dataclass(frozen=True)
class AnalyzerOptions:
    """How text is converted to terms. `str()` returns the spec in a ranking's `analysis` column."""

    tokenizer: str = "words"
    pattern: str | None = None
    ngrams: tuple[int, int] = (1, 1)
    keep_case: bool = False
    stem: str | None = None
    clean: tuple[str, ...] = ()
    dictionary: UserDictionary | None = None

    def __post_init__(self) -> None:
        """Raise UsageError if a value is invalid, or conflicts with another."""
        if self.pattern is not None and self.tokenizer != "words":
            raise UsageError("--pattern and --tokenizer are mutually exclusive; pass only one")
        if self.stem and self.tokenizer == "chars":
            raise UsageError("--stem applies to words, and cannot be used with `--tokenizer chars`")
        if self.dictionary and not self.is_word_tokenizer:
            raise UsageError(
                "--dictionary requires `--tokenizer words`, the only one that segments Chinese"
            )
        min_length, max_length = self.ngrams
        if not 1 <= min_length <= max_length <= limits.MAX_NGRAM_LENGTH:
            raise UsageError(
                f"--ngrams must be N or M-N, with 1 <= M <= N <= {limits.MAX_NGRAM_LENGTH}; "
                f"got {_format_ngrams(self.ngrams)}"
            )

    @property
    def is_word_tokenizer(self) -> bool:
        """True if the built-in `words` tokenizer is used, and no `pattern` replaces it."""
        return self.tokenizer == "words" and self.pattern is None

    @property
    def ngram_separator(self) -> str:
        """The string that joins the tokens of an n-gram."""
        return "" if self.tokenizer == "chars" else " "

    def to_options(self) -> dict[str, object]:
        """Return the field values, keyed by the Python API's option names."""
        return {
            "tokenizer": self.tokenizer,
            "pattern": self.pattern,
            "ngrams": self.ngrams,
            "keep_case": self.keep_case,
            "stem": self.stem,
            "clean": self.clean,
            "dictionary": self.dictionary,
        }

    def __str__(self) -> str:
        """Return the spec that rankings and count files store, such as `words,ngrams=1-2`."""
        parts = [
            self.tokenizer if self.pattern is None else f"pattern={_escape_pattern(self.pattern)}"
        ]
        if self.ngrams != (1, 1):
            parts.append(f"ngrams={_format_ngrams(self.ngrams)}")
        if self.keep_case:
            parts.append("keep-case")
        if self.stem:
            parts.append(f"stem={self.stem}")
        if self.clean:
            parts.append(f"clean={'+'.join(self.clean)}")
        if self.dictionary:
            parts.append(f"dictionary={self.dictionary}")
        return ",".join(parts)

    @classmethod
    def from_spec(cls, spec: str, dictionary: UserDictionary | None = None) -> Self:
        """Return the options whose `str()` is `spec`. Raise UsageError if `spec` is invalid.

        A spec holds only a dictionary's digest. `dictionary` supplies the entries if it matches.
        """
        values = {}
        for part in spec.strip().split(","):
            key, _, value = part.partition("=")
            values[key] = value
        stored_dictionary = UserDictionary(values["dictionary"]) if "dictionary" in values else None
        options = cls(
            tokenizer=next((name for name in TOKENIZERS if name in values), "words"),
            pattern=unquote(values["pattern"]) if "pattern" in values else None,
            ngrams=parse_ngrams(values.get("ngrams", "1")),
            keep_case="keep-case" in values,
            stem=normalize_stemmer_name(values["stem"]) if "stem" in values else None,
            clean=parse_clean_steps(values.get("clean", "")),
            dictionary=dictionary if dictionary == stored_dictionary else stored_dictionary,
        )
        unknown_keys = values.keys() - {*TOKENIZERS, *_STORED_KEYS}
        if unknown_keys:
            raise UsageError(
                f"the analysis {spec!r} has the key {min(unknown_keys)!r}, which this version of "
                "featsel does not support"
            )
        return options


def parse_ngrams(value: str | int | tuple[int, int]) -> tuple[int, int]:
    """Return the (minimum, maximum) n-gram length in `N`, `M-N` or a pair, or raise UsageError."""
    text = f"{value[0]}-{value[1]}" if isinstance(value, tuple) else str(value)
    match = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", text.strip())
    if not match:
        raise UsageError(f"--ngrams must be N or M-N, such as 2 or 1-2; got {value!r}")
    return int(match[1]), int(match[2] or match[1])


def parse_clean_steps(steps: str | Iterable[str]) -> tuple[str, ...]:
    """Return the distinct --clean `steps` in execution order; raise UsageError for an unknown one.

    Commas, `+` or spaces separate the steps.
    """
    names = re.findall(r"[^,+\s]+", steps if isinstance(steps, str) else ",".join(steps))
    requested_steps = {validate_choice("--clean", name, CLEAN_STEPS) for name in names}
    return tuple(step for step in CLEAN_STEPS if step in requested_steps)


def _format_ngrams(ngrams: tuple[int, int]) -> str:
    """Return the (minimum, maximum) lengths `ngrams` as `M-N`, or as `N` if they are equal."""
    min_length, max_length = ngrams
    return str(max_length) if min_length == max_length else f"{min_length}-{max_length}"


def _escape_pattern(pattern: str) -> str:
    """Return `pattern` with spaces, control characters, `,`, `%` and `"` percent-encoded."""
    return re.sub(r'[\x00-\x20,%"]', lambda match: f"%{ord(match[0]):02X}", pattern)
