"""The parsed options of a command or a Python call, grouped by the stage that uses them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from featsel_cli.errors import UsageError
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.options.audit import AuditOptions
from featsel_cli.options.declaration import Option, collect_options, format_flag
from featsel_cli.options.dictionary import UserDictionary
from featsel_cli.options.keywords import FilePath, SettingsKeywords
from featsel_cli.options.parsing import parse_options
from featsel_cli.options.reading import ReadOptions
from featsel_cli.options.selection import BinsOption, SelectionOptions
from featsel_cli.readers.formats import INPUT_FORMATS
from featsel_cli.scoring.methods import METHOD_ALIASES, METHODS, ScoringMethod, get_method
from featsel_cli.selection.strategies import STRATEGIES, SelectionStrategy, get_strategy


def resolve_options(*keyword_types: type) -> dict[str, Option]:
    """Return the options that `keyword_types` declare, by name, with all choices and parsers."""
    options = collect_options(*keyword_types)
    return {name: _complete_option(option) for name, option in options.items()}


def extract_options(
    values: Mapping[str, object], *keyword_types: type
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the `values` that `keyword_types` declare, parsed, and the others, unparsed."""
    options = resolve_options(*keyword_types)
    declared_values = {name: value for name, value in values.items() if name in options}
    other_values = {name: value for name, value in values.items() if name not in options}
    return parse_options(options, declared_values), other_values


def _complete_option(option: Option) -> Option:
    """Return `option` with the choices or parser, if any, that `options` cannot import."""
    match option.name:
        case "format":
            return option._replace(choices=INPUT_FORMATS)
        case "method":
            return option._replace(choices=METHODS, aliases=METHOD_ALIASES)
        case "strategy":
            return option._replace(choices=STRATEGIES)
        case "dictionary":
            return option._replace(parse=_read_dictionary)
    return option


def _read_dictionary(source: FilePath | Iterable[str] | UserDictionary) -> UserDictionary:
    """Return the segmenter's user dictionary from `source`: a path, entries or a dictionary."""
    # The reader's imports would slow down `--help`.
    from featsel_cli.readers.word_lists import read_user_dictionary

    return read_user_dictionary(source)


def _resolve_class_strategy(values: Mapping[str, object]) -> str:
    """Return the strategy of --class. Raise UsageError if the parsed `values` conflict with it."""
    strategy = str(values.get("strategy", "rank"))
    if get_strategy(strategy).needs_second_pass:
        raise UsageError(
            f"`--strategy {strategy}` selects for all classes at once, so --class does not apply; "
            "remove one of them"
        )
    if "combine" in values:
        raise UsageError(
            "--class scores one class, so --combine does not apply; remove one of them"
        )
    return "per-class"


SETTINGS_OPTIONS = resolve_options(SettingsKeywords)


@dataclass(frozen=True)
class Settings:
    """The validated options for reading, analyzing and selecting."""

    read_options: ReadOptions = field(default_factory=ReadOptions)
    explicit_analyzer_options: Mapping[str, Any] = field(default_factory=dict)
    """The `AnalyzerOptions` fields that were given. A count file or ranking may supply the rest."""
    selection_options: SelectionOptions = field(default_factory=SelectionOptions)
    audit_options: AuditOptions = field(default_factory=AuditOptions)
    bins: BinsOption = None
    jobs: int | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        """Raise UsageError for invalid analyzer options, or options that exclude each other."""
        # Reject invalid combinations before any input is read.
        self.resolve_analyzer_options()
        self.method.resolve_combine(self.selection_options.combine, is_multilabel=False)
        if self.cluster and self.audit_options.resamples:
            raise UsageError(
                "--resamples needs the documents, but --cluster returns only their counts; remove "
                "one of them"
            )

    @classmethod
    def from_options(cls, **options: object) -> Self:
        """Validate and parse `options`, which are `SettingsKeywords`. None means not given."""
        # Parsing would read a DataFrame or an iterator as a list of option values.
        drift = options.pop("drift", None)
        values = parse_options(SETTINGS_OPTIONS, options)
        if "class_name" in values:
            values["strategy"] = _resolve_class_strategy(values)
        return cls(
            read_options=ReadOptions(**_select_fields(values, ReadOptions)),
            explicit_analyzer_options=_select_fields(values, AnalyzerOptions),
            selection_options=SelectionOptions(**_select_fields(values, SelectionOptions)),
            audit_options=AuditOptions(**_select_fields(values, AuditOptions), drift=drift),
            bins=values.get("bins"),
            jobs=values.get("jobs"),
            cluster=values.get("cluster"),
        )

    @property
    def method(self) -> ScoringMethod:
        return get_method(self.selection_options.method)

    @property
    def strategy(self) -> SelectionStrategy:
        return get_strategy(self.selection_options.strategy)

    @property
    def required_methods(self) -> list[ScoringMethod]:
        """The methods that the counts must support. A second-pass strategy also uses `ig`."""
        return [self.method, get_method("ig")] if self.strategy.needs_second_pass else [self.method]

    @property
    def needs_second_pass(self) -> bool:
        """Whether the strategy, --max-corr, --resamples or --drift may read the rows again."""
        return (
            self.strategy.needs_second_pass
            or self.selection_options.max_corr is not None
            or self.audit_options.has_measures
        )

    def resolve_analyzer_options(
        self, stored: AnalyzerOptions | None = None, source_name: str = ""
    ) -> AnalyzerOptions:
        """Return the explicit analyzer options, completed from `stored` or from the defaults.

        Raises UsageError if one conflicts with `stored`, the options of the file `source_name`.
        """
        if stored is None:
            return AnalyzerOptions(**self.explicit_analyzer_options)
        for name, value in self.explicit_analyzer_options.items():
            is_replaced_by_pattern = name == "tokenizer" and stored.pattern is not None
            if getattr(stored, name) != value or is_replaced_by_pattern:
                raise UsageError(
                    f"{format_flag(name)} conflicts with {source_name}, whose analysis is "
                    f"{str(stored)!r}; remove the option"
                )
        # An explicit dictionary restores the entries if the ranking has only their digest.
        return replace(stored, **self.explicit_analyzer_options)


def validate_selection_source(has_vocab: bool, options: Mapping[str, object]) -> None:
    """Raise UsageError unless exactly one of --vocab and the selection `options` is given.

    The selection is not output as a ranking, so --resamples and --drift need their filters.
    """
    audit_values = _select_fields(options, AuditOptions)
    values = _select_fields(options, SelectionOptions) | audit_values
    selection_names = [name for name, value in values.items() if value is not None]
    if not has_vocab and not selection_names:
        raise UsageError(
            "no features are selected; specify what to keep with `--vocab FILE`, or with --method "
            "and --top"
        )
    if has_vocab and (selection_names or options.get("bins")):
        name = selection_names[0] if selection_names else "bins"
        raise UsageError(
            f"{SETTINGS_OPTIONS[name].flag} does not apply with --vocab, which already selects the "
            "features; remove one of them"
        )
    AuditOptions(**audit_values).require_filters()


def _select_fields(
    values: Mapping[str, Any],
    options_type: type[ReadOptions | AnalyzerOptions | SelectionOptions | AuditOptions],
) -> dict[str, Any]:
    """Return the items of `values` that are fields of `options_type`, in field order."""
    names = [options_field.name for options_field in fields(options_type)]
    return {name: values[name] for name in names if name in values}
