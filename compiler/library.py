"""Builds the kernel library from cached bitcode, so that Numba compiles only what has changed."""

import importlib
import re
from importlib.metadata import version
from pathlib import Path

from compiler.backend import link_library
from compiler.targets import Target, find_native_target
from featsel_cli.kernels import loader

COMPILER_DIRECTORY = Path(__file__).parent
SOURCE_DIRECTORY = COMPILER_DIRECTORY.parent
BITCODE_DIRECTORY = SOURCE_DIRECTORY / "build" / "bitcode"

_FRONTEND_PATHS = [
    COMPILER_DIRECTORY / f"{name}.py"
    for name in ("__init__", "frontend", "instructions", "internals")
]
_KERNEL_IMPORT = re.compile(r"^from featsel_cli\.kernels\.(\w+) import", re.MULTILINE)


def update_checkout_library(has_bounds_checks: bool) -> None:
    """Build the native library in the package, unless it is current, and delete stale ones."""
    path = loader.LIBRARY_DIRECTORY / loader.compute_library_name(has_bounds_checks)
    compiler_mtime = max(source.stat().st_mtime for source in COMPILER_DIRECTORY.glob("*.py"))
    if not path.exists() or path.stat().st_mtime < compiler_mtime:
        build_library(find_native_target(), has_bounds_checks, loader.LIBRARY_DIRECTORY)
    current_names = {loader.compute_library_name(is_checked) for is_checked in (False, True)}
    for library_path in loader.LIBRARY_DIRECTORY.iterdir():
        if library_path.is_file() and library_path.name not in current_names:
            library_path.unlink()


def build_library(target: Target, has_bounds_checks: bool, output_directory: Path) -> Path:
    """Write the library of all kernels for `target` to `output_directory`, and return its path."""
    module_paths = [path for path in loader.list_source_paths() if path.stem.endswith("_kernels")]
    bitcodes = [_load_or_compile_bitcode(path, has_bounds_checks) for path in module_paths]
    output_directory.mkdir(parents=True, exist_ok=True)
    library_path = output_directory / loader.compute_library_name(has_bounds_checks, target.system)
    link_library(bitcodes, target, library_path)
    return library_path


def _load_or_compile_bitcode(module_path: Path, has_bounds_checks: bool) -> bytes:
    """Return the bitcode of the kernel module at `module_path`, from the cache if it is current."""
    checksum = loader.compute_checksum([*_FRONTEND_PATHS, *sorted(_find_sources(module_path))])
    variant = "checked" if has_bounds_checks else "fast"
    cache_path = (
        BITCODE_DIRECTORY / version("numba") / f"{module_path.stem}.{variant}.{checksum}.bc"
    )
    if not cache_path.exists():
        # Numba is slow to import, and usually nothing needs compiling.
        from compiler.frontend import compile_module

        module = importlib.import_module(f"featsel_cli.kernels.{module_path.stem}")
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        partial_path = cache_path.with_suffix(".partial")
        partial_path.write_bytes(compile_module(module, has_bounds_checks))
        partial_path.replace(cache_path)
    return cache_path.read_bytes()


def _find_sources(module_path: Path) -> set[Path]:
    """Return `module_path` and the paths of the `kernels` modules that it transitively imports."""
    paths = {module_path}
    for name in _KERNEL_IMPORT.findall(module_path.read_text(encoding="utf-8")):
        paths |= _find_sources(module_path.with_stem(name))
    return paths
