"""Skips tests whose optional dependencies are not installed."""

import importlib.util
import os
import shutil

import pytest


def require_dependency(name, is_installed):
    """Skip the test unless `is_installed`, or fail it if FEATSEL_REQUIRE_TOOLS is set."""
    if is_installed:
        return
    message = f"{name} is not installed"
    if os.environ.get("FEATSEL_REQUIRE_TOOLS"):
        pytest.fail(message)
    pytest.skip(message)


def require_programs(*names):
    """Require that each of `names` is an executable on PATH."""
    for name in names:
        require_dependency(name, shutil.which(name))


def require_module(name):
    """Require the module `name`, then import and return it."""
    require_dependency(name, importlib.util.find_spec(name))
    return importlib.import_module(name)
