"""Creates the `Job` of a command from its arguments."""

import os
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from featsel_cli.cli import terminal, tuning
from featsel_cli.errors import UsageError
from featsel_cli.options.stopwords import StopWordSpec
from featsel_cli.workflows.settings import Settings
from featsel_cli.writers.output import check_output_is_not_input

if TYPE_CHECKING:
    from featsel_cli.workflows.job import Job


@contextmanager
def open_job(
    inputs: Sequence[str],
    options: Mapping[str, Any],
    output: str | None,
    *,
    quiet: bool | None,
    extra_input: str | None = None,
    vocab: str | None = None,
) -> Iterator["Job"]:
    """Yield a Job that reads `inputs`, or stdin if none, showing a progress bar unless `quiet`.

    Raise UsageError if `options` are invalid, stdin is a terminal or would be read twice, or
    `output` would overwrite an input. The command also reads `extra_input` and `vocab`.
    """
    # `--help` does not need the thread pool's imports.
    from featsel_cli.core.parallel import resolve_thread_count

    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = _print_warning
        settings = Settings.from_options(**options)
    if not inputs and sys.stdin.isatty():
        raise UsageError(
            "no input; pass an INPUT file or directory, or pipe data to stdin (-h shows examples)"
        )
    inputs = inputs or ["-"]
    stopwords = settings.selection_options.stopwords or StopWordSpec()
    drift = options.get("drift")
    other_paths = (extra_input, vocab, drift, options.get("dictionary"))
    optional_paths = (*inputs, *other_paths, *stopwords.sources)
    read_paths = [path for path in optional_paths if path]
    if read_paths.count("-") > 1:
        raise UsageError("stdin can be read only once; pass the other input as a file")
    check_output_is_not_input(output, read_paths)
    if resolve_thread_count(settings.jobs) > 1:
        tuning.warm_heap(sum(os.path.getsize(path) for path in inputs if os.path.isfile(path)))

    # These imports load NumPy and Arrow, concurrently with `warm_heap`.
    from featsel_cli.readers.inputs import InputPath
    from featsel_cli.workflows.job import Job

    with terminal.show_progress(quiet):
        drift_job = None if drift is None else Job([InputPath(drift)], settings)
        input_paths = [InputPath(path) for path in inputs]
        yield Job(input_paths, settings, drift_job=drift_job)


def _print_warning(message: Warning | str, *_arguments: object, **_keywords: object) -> None:
    """Print the warning `message` to stderr, as a replacement for `warnings.showwarning`."""
    terminal.print_message(f"warning: {message}")
