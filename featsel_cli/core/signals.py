"""Cleanup before a signal terminates the process.

A Python handler runs only when the main thread returns to the interpreter, which a blocked read
may never do. Another thread therefore handles the signals.
"""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_cleanups: list[Callable[[], object]] = []
_cleanup_lock = threading.RLock()


@contextmanager
def register_cleanup(cleanup: Callable[[], object]) -> Iterator[None]:
    """Call `cleanup` when the block ends, or when a signal terminates the process within it."""
    _cleanups.append(cleanup)
    try:
        yield
    finally:
        with _cleanup_lock:
            _cleanups.remove(cleanup)
            cleanup()


def handle_termination_signals() -> None:
    """Make each termination signal run the cleanups, and then terminate the process silently.

    Only the command line may call this, before any other thread starts.
    """
    if sys.platform == "win32":
        _install_console_handler()
    else:
        _start_signal_thread()


def _run_cleanups() -> None:
    """Run the cleanups newest first. The caller must then terminate the process."""
    # Never released: a thread whose file a cleanup has closed must not go on to report an error.
    _cleanup_lock.acquire()
    # The slice is a copy, because other threads may still add to the list.
    for cleanup in _cleanups[::-1]:
        with suppress(Exception):
            cleanup()


if sys.platform == "win32":
    import ctypes
    import os

    _STATUS_CONTROL_C_EXIT = ctypes.c_int(0xC000013A).value

    @ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_ulong)
    def _handle_console_event(_event: int) -> None:
        """Run the cleanups, and exit with the status of an interrupted Windows program."""
        _run_cleanups()
        os._exit(_STATUS_CONTROL_C_EXIT)

    def _install_console_handler() -> None:
        """Handle Ctrl-C, Ctrl-Break and a closed console, on a thread that Windows starts."""
        ctypes.windll.kernel32.SetConsoleCtrlHandler(_handle_console_event, True)


def _start_signal_thread() -> None:
    """Block the termination signals that are not ignored, and start a thread that handles them.

    Later threads inherit the signal mask. SIGPIPE gets its default action, which is silent.
    """
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    handled_signals = {
        signal_number
        for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
        if signal.getsignal(signal_number) != signal.SIG_IGN
    }
    signal.pthread_sigmask(signal.SIG_BLOCK, handled_signals)
    for signal_number in handled_signals:
        signal.signal(signal_number, signal.SIG_DFL)
    threading.Thread(target=_terminate_on_signal, args=(handled_signals,), daemon=True).start()


def _terminate_on_signal(handled_signals: set[signal.Signals]) -> None:
    """Wait for one of `handled_signals`, run the cleanups, and terminate by it."""
    signal_number = signal.sigwait(handled_signals)
    _run_cleanups()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal_number})
    signal.raise_signal(signal_number)


@contextmanager
def ignore_sigpipe() -> Iterator[None]:
    """Ignore SIGPIPE within the block, so that writing to a closed socket raises an error.

    Outside the main thread, which alone can set handlers, this has no effect.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not (is_main_thread and hasattr(signal, "SIGPIPE")):
        yield
        return
    previous_handler = signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGPIPE, previous_handler)
