"""Lazy imports for registries.

A registry names its code in strings, so that `--help` can list its entries without importing NumPy.
"""

from importlib import import_module
from typing import Any


def import_object(object_path: str) -> Any:
    """Import and return `object_path`, which is `module:name` relative to `featsel_cli`."""
    module_name, object_name = object_path.split(":")
    return getattr(import_module(f"featsel_cli.{module_name}"), object_name)
