"""Renders the report from its Jinja templates."""

import base64
import hashlib
from collections.abc import Mapping
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

from featsel_cli.errors import format_list, pluralize, require_extra
from featsel_cli.evaluation.leakage import format_leak_warning
from featsel_cli.evaluation.results import EvaluationResult
from featsel_cli.scoring.methods import METHODS
from featsel_cli.selection.ranking import Ranking
from featsel_cli.selection.strategies import STRATEGIES
from featsel_cli.workflows.report import bars, charts, formatting, tables
from featsel_cli.workflows.report.data import ReportData
from featsel_cli.workflows.settings import Settings

with require_extra("report"):
    import jinja2
    from markupsafe import Markup

_MAX_TITLE_INPUTS = 3
_PALETTE_SIZE = 7
"""page.css defines the classes `color0` to `color6`."""


class Recommendation(NamedTuple):
    """An evaluation, the selection that it recommends, and the `featsel score` command for that."""

    evaluation: EvaluationResult
    ranking: Ranking
    command: str

    def is_selected_by(self, settings: Settings) -> bool:
        """Return True if `settings` specify the recommended selection."""
        recommended = self.evaluation.recommended
        options = settings.selection_options
        # An empty method or analysis means that the selection does not depend on it.
        return (
            recommended.method in ("", options.method)
            and recommended.analysis in ("", str(settings.resolve_analyzer_options()))
            and recommended.strategy == options.strategy
            and recommended.top == str(options.top)
        )


def render_report(
    report: ReportData,
    input_names: list[str],
    command: str,
    recommendation: Recommendation | None,
    names_by_path: Mapping[str, str],
) -> str:
    """Return the HTML page for `report`. `command` reproduces the selection that it shows.

    Notes that mention a path in `names_by_path` show its name instead.
    """
    environment = _create_environment()
    environment.filters["hide_directories"] = partial(_replace_paths, names_by_path=names_by_path)
    leaks = report.leaks or (recommendation.evaluation.leaks if recommendation else [])
    script = environment.get_template("page.js").render()
    feature_counts = report.counts.feature_counts
    return environment.get_template("page.html").render(
        title=format_list(input_names, _MAX_TITLE_INPUTS),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        report=report,
        settings=report.settings,
        class_counts=report.class_counts,
        feature_count=len(feature_counts),
        feature_noun=feature_counts.feature_noun,
        row_noun=feature_counts.row_noun,
        analysis=str(feature_counts.analyzer_options or ""),
        leak_warning=format_leak_warning(leaks) if leaks else "",
        command=command,
        recommendation=recommendation,
    )


def _create_environment() -> jinja2.Environment:
    """Create the Jinja environment, with the filters and globals that the templates use."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("featsel_cli.workflows.report"),
        autoescape=True,
        finalize=_escape_plain_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    environment.filters.update(
        pluralize=pluralize,
        format_significant=formatting.format_significant,
        format_percent=formatting.format_percent,
        format_tick_label=formatting.format_tick_label,
    )
    environment.globals.update(
        bars=bars,
        charts=charts,
        tables=tables,
        zip=zip,
        METHODS=METHODS,
        STRATEGIES=STRATEGIES,
        PALETTE_SIZE=_PALETTE_SIZE,
        version=version("featsel-cli"),
    )
    return environment


def _replace_paths(text: str, names_by_path: Mapping[str, str]) -> str:
    """Return `text` with each path in `names_by_path` replaced by its name."""
    for path, name in names_by_path.items():
        text = text.replace(path, name)
    return text


def _escape_plain_text(value: object) -> object:
    """Apply `format_display_text` to a `value` that a template prints, if it is a plain string.

    Only those can come from the user's data. Markup, a subclass of str, is left unchanged.
    """
    return formatting.format_display_text(value) if type(value) is str else value
