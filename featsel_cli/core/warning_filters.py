"""Thread-safe suppression of the warnings that featsel's calls into libraries cause."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

_MODULE_PATTERN = r"(featsel_cli|numpy|scipy|sklearn)\b"

_lock = Lock()
_saved_filters = ExitStack()
_active_count = 0


@contextmanager
def suppress_library_warnings() -> Iterator[None]:
    """Ignore warnings from modules that match `_MODULE_PATTERN`, such as those on convergence.

    Filters are global, and overlapping `catch_warnings` blocks restore each other's copies. So the
    first thread to enter saves the filters, and the last one to leave restores them.
    """
    global _active_count
    with _lock:
        if _active_count == 0:
            _saved_filters.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module=_MODULE_PATTERN)
        _active_count += 1
    try:
        yield
    finally:
        with _lock:
            _active_count -= 1
            if _active_count == 0:
                _saved_filters.close()
