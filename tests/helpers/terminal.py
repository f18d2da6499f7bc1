"""Runs the command with a pseudoterminal as its stdout or stderr."""

import contextlib
import os
import pty
import re
import termios

TERMINAL_LINES = 50
READ_SIZE = 1 << 16


def run_in_terminal(featsel, *arguments, columns=80, streams=("stdout", "stderr"), env=None):
    """Return what a successful run writes to `streams`, a terminal that is `columns` wide."""
    master_fd, slave_fd = pty.openpty()
    termios.tcsetwinsize(slave_fd, (TERMINAL_LINES, columns))
    env = {"TERM": "xterm", "COLUMNS": str(columns), "LINES": str(TERMINAL_LINES)} | (env or {})
    with featsel.start(*arguments, env=env, **dict.fromkeys(streams, slave_fd)) as process:
        os.close(slave_fd)
        output = b""
        # Linux raises EIO once the process has closed the terminal.
        with contextlib.suppress(OSError):
            while chunk := os.read(master_fd, READ_SIZE):
                output += chunk
    os.close(master_fd)
    assert process.returncode == 0, output
    return output.decode().replace("\r\n", "\n")


def strip_ansi_escapes(output):
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", output)
