"""Progress reports of long tasks, which a front end may display. Without a listener they are free.

The listener is a context variable, so the work on a pool's threads reports nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

ProgressListener = Callable[[str, int, int | None], object]
"""Takes the plural name of the unit, the number completed, and the total or None if unknown."""

_listener: ContextVar[ProgressListener | None] = ContextVar("progress_listener", default=None)


@contextmanager
def use_progress_listener(listener: ProgressListener | None) -> Iterator[None]:
    """Send this thread's progress reports to `listener` within the block. None discards them."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report_progress(unit: str, completed_count: int, total_count: int | None = None) -> None:
    """Tell the listener, if any, that `completed_count` of `total_count` `unit` are done."""
    if listener := _listener.get():
        listener(unit, completed_count, total_count)


class ProgressCounter:
    """Counts the completed steps of a task. `total_count` may be set once it is known."""

    def __init__(self, unit: str, total_count: int | None) -> None:
        """Start at 0 of `total_count` `unit`, and report to the current listener."""
        self._listener = _listener.get()
        self._unit = unit
        self.completed_count = 0
        self.total_count = total_count

    def advance(self, step_count: int = 1) -> None:
        """Add `step_count` completed steps, and report the new count."""
        self.completed_count += step_count
        if self._listener:
            self._listener(self._unit, self.completed_count, self.total_count)


@contextmanager
def track_progress(unit: str, total_count: int | None = None) -> Iterator[ProgressCounter]:
    """Yield a counter of a task of `total_count` `unit`, and hide the progress of its subtasks."""
    counter = ProgressCounter(unit, total_count)
    counter.advance(0)
    with use_progress_listener(None):
        yield counter
