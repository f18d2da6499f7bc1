"""Functions to pass as `preexec_fn`, which run in a child process before it starts the command."""

import resource
import signal

MAX_FILE_BYTES = 100


def reset_sigint():
    """Restore the default action of SIGINT, which a background job inherits as ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def reset_sigquit():
    """Restore the default action of SIGQUIT, and disable its core dump."""
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def limit_file_size():
    """Simulate a full disk: writing more than MAX_FILE_BYTES to a file fails."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, MAX_FILE_BYTES))
