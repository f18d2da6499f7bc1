"""The `featsel` command, and the conversion of exceptions to exit statuses."""

import io
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

import click

from featsel_cli.cli.terminal import print_message
from featsel_cli.core import registry
from featsel_cli.errors import FeatselError, UsageError
from featsel_cli.writers.output import is_closed_pipe_error

COMMANDS = (
    "count",
    "evaluate",
    "explain",
    "filter",
    "inspect",
    "predict",
    "report",
    "score",
    "train",
)


_FAILURE_STATUS = 1
_USAGE_STATUS = 2
_SIGNAL_STATUS_BASE = 128


class LazyCommandGroup(click.Group):
    """Imports each command on demand, from the module of the same name in this package."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the names of the commands, without importing them."""
        return list(COMMANDS)

    def get_command(self, ctx: click.Context | None, cmd_name: str) -> click.Command | None:
        """Import and return the command `cmd_name`, or return None if there is none."""
        # For an unknown name, all commands are loaded so that Click can suggest a similar one.
        names = [cmd_name] if cmd_name in COMMANDS else COMMANDS
        for name in names:
            self.add_command(registry.import_object(f"cli.{name}:{name}"))
        return self.commands.get(cmd_name)


@click.group(
    cls=LazyCommandGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="featsel-cli", message="featsel %(version)s")
def featsel() -> None:
    """Select the terms of a corpus, or the columns of a table, that best predict the class.

    \b
    Examples:
      featsel score corpus.tsv --method chi2 --top 5000 > vocab.tsv
      featsel score loans.csv --label repaid --method f
      featsel filter test.tsv --vocab vocab.tsv --to svmlight -o test.svm
      featsel evaluate corpus.tsv

    \b
    Shell completion (likewise with zsh_source or fish_source):
      eval "$(_FEATSEL_COMPLETE=bash_source featsel)"
    """


def run() -> NoReturn:
    """Run the command in `sys.argv`, and exit the process with its status."""
    _reopen_closed_streams()
    _configure_text_streams()
    exit_status = _invoke_command()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # Skip interpreter shutdown, which would free large tables and join unneeded worker threads.
    os._exit(exit_status)


def _reopen_closed_streams() -> None:
    """Open each closed standard stream on the null device, so that no file gets its descriptor.

    Messages to stderr are discarded. Stdin is opened write-only and stdout read-only, so that
    using them fails.
    """
    streams = [
        ("stdin", os.O_WRONLY, "r"),
        ("stdout", os.O_RDONLY, "w"),
        ("stderr", os.O_WRONLY, "w"),
    ]
    for name, flags, mode in streams:
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))


def _configure_text_streams() -> None:
    """Make stdout and stderr write UTF-8 with LF line endings, in any locale or code page."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")


def _invoke_command() -> int:
    """Run the command, print any error to stderr, and return the exit status."""
    try:
        status = featsel.main(prog_name="featsel", standalone_mode=False, windows_expand_args=False)
        return int(status or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return _SIGNAL_STATUS_BASE + signal.SIGINT
    except FeatselError as error:
        print_message(f"error: {error}")
        return _USAGE_STATUS if isinstance(error, UsageError) else _FAILURE_STATUS
    except MemoryError:
        print_message("error: out of memory; reduce --jobs or --ngrams")
    except OSError as error:
        # Other files report their errors as DataError; Click and rich write directly to stdout.
        if not is_closed_pipe_error(error):
            print_message(
                f"error: {error.filename or 'cannot write stdout'}: {error.strerror or error}"
            )
    return _FAILURE_STATUS
