"""`suppress_library_warnings` with overlapping callers."""

import warnings

from featsel_cli.core.warning_filters import suppress_library_warnings


def emit_warning(module):
    warnings.warn_explicit(module, UserWarning, "file.py", 1, module=module)


def test_suppress_library_warnings_overlapping_blocks_restore_filters():
    """The blocks end in the order in which they started, as they may on two threads."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        expected = list(warnings.filters)
        first = suppress_library_warnings()
        second = suppress_library_warnings()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        emit_warning("sklearn.svm")
        emit_warning("application")
        second.__exit__(None, None, None)
        assert warnings.filters == expected
    assert [str(warning.message) for warning in caught] == ["application"]
