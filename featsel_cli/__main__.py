"""The entry point of the `featsel` command."""

from featsel_cli.cli import tuning
from featsel_cli.core import signals


def main() -> None:
    """Run the `featsel` command line, and exit the process with its status.

    Signal handling starts first, so that Ctrl-C is silent during imports.
    """
    signals.handle_termination_signals()
    tuning.tune_process()
    from featsel_cli.cli.main import run

    run()


if __name__ == "__main__":
    main()
