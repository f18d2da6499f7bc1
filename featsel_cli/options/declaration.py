"""The metadata that declares an option, for both the command line and the Python API."""

from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum
from typing import Any, Literal, NamedTuple, get_args


class HelpGroup(Enum):
    """The headings of `--help`, in the order in which they are printed."""

    GENERAL = "Options"
    SELECTION = "Scoring and selection"
    FILTERS = "Feature filters"
    FILE = "Input format (inferred unless given)"
    ROLES = "Labels and columns (inferred unless given)"
    ANALYZER = "Text analysis"
    COLUMN_TYPES = "Column types of a table"
    OUTPUT = "Output"
    EXECUTION = "Execution"


class Option(NamedTuple):
    """The declaration of one option: the `Annotated` metadata of a key in `options.keywords`."""

    group: HelpGroup
    help: str
    """`{choices}` in it is replaced by the list of choices."""
    metavar: str = ""
    """The value's placeholder in `--help`. The default is the choices, joined by `|`."""
    default_text: str = ""
    """The default as `--help` describes it. An option that is not given has the value None."""
    short_flag: str = ""
    flag_override: str = ""
    """The long flag, if it is not derived from `name`."""
    is_negatable: bool = False
    """`--no-NAME` sets this boolean option to False."""
    is_repeatable: bool = False
    """The flag may be given several times, which yields a tuple of values."""
    merge_repeats: Callable[[Sequence[str]], object] | None = None
    """Converts that tuple to the value that a Python caller would pass."""
    is_list: bool = False
    """The value is split at commas, and each item is validated and parsed separately."""
    is_required: bool = False
    path_mode: Literal["read", "write"] | None = None
    choices: Collection[str] = ()
    """The valid values, in lower case. Letter case is ignored."""
    aliases: Mapping[str, str] = {}
    """Alternative spellings of choices."""
    minimum: int | None = None
    parse: Callable[[Any], object] | None = None
    """Converts a value of `value_type` to its parsed form. May raise UsageError."""
    name: str = ""
    """The Python keyword. `collect_options` sets it from the annotated key."""
    value_type: object = object
    """The type that a Python caller passes. `collect_options` sets it from the annotation."""

    @property
    def flag(self) -> str:
        """The long command-line flag, such as `--min-df`."""
        return self.flag_override or format_flag(self.name)

    @property
    def negative_flag(self) -> str:
        """The flag `--no-NAME`, which sets a negatable option to False."""
        return format_flag(f"no_{self.name}")

    @property
    def is_boolean(self) -> bool:
        """True if the option's type is `bool | None`, so that its flag takes no value."""
        return self.value_type == bool | None


def format_flag(name: str) -> str:
    """Return the long flag that is derived from the keyword `name`: `min_df` gives `--min-df`."""
    return "--" + name.replace("_", "-")


def collect_options(*keyword_types: type) -> dict[str, Option]:
    """Return the options that the TypedDicts `keyword_types` declare, by name, in help order."""
    options = {}
    for keyword_type in keyword_types:
        for name, annotation in keyword_type.__annotations__.items():
            value_type, option = get_args(annotation)
            options[name] = option._replace(name=name, value_type=value_type)
    groups = list(HelpGroup)
    return dict(sorted(options.items(), key=lambda item: groups.index(item[1].group)))
