"""Generates a target's machine code from LLVM bitcode, and links it into a shared library.

Every link names its target and uses no file of the host, so a native build is a cross build too.
The kernels import only the C library's memory functions.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import llvmlite.binding as llvm

from compiler.targets import MACOS_VERSION, Target

_TRIPLE_FORMATS = {
    "linux": "{}-unknown-linux-gnu",
    "darwin": f"{{}}-apple-macosx{MACOS_VERSION}",
    "win32": "{}-pc-windows-msvc",
}
_OBJECT_NAME = "kernels.o"
# Python itself imports this DLL, so every installation has it.
_WINDOWS_IMPORTS = "LIBRARY vcruntime140.dll\nEXPORTS\nmemcmp\nmemcpy\nmemmove\nmemset\n"


def link_library(bitcodes: list[bytes], target: Target, library_path: Path) -> None:
    """Link the modules in `bitcodes` for `target`, and write `library_path` atomically."""
    link = {"linux": _link_elf, "darwin": _link_mach_o, "win32": _link_pe}[target.system]
    with tempfile.TemporaryDirectory(dir=library_path.parent) as directory:
        Path(directory, _OBJECT_NAME).write_bytes(_generate_object_code(bitcodes, target))
        output_path = Path(directory, library_path.name)
        link(target, output_path)
        output_path.replace(library_path)


def _generate_object_code(bitcodes: list[bytes], target: Target) -> bytes:
    """Return an object file of the modules in `bitcodes`, for the baseline CPU of `target`."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    triple = _TRIPLE_FORMATS[target.system].format(target.architecture)
    machine = llvm.Target.from_triple(triple).create_target_machine(
        opt=3, reloc="pic", codemodel="default"
    )
    # Windows code that uses floats refers to `_fltused`, which the C runtime would define.
    library = llvm.parse_assembly("@_fltused = global i32 0" if target.system == "win32" else "")
    for bitcode in bitcodes:
        library.link_in(llvm.parse_bitcode(bitcode))
    # All targets are little-endian with 64-bit pointers, so the optimized IR is valid for each.
    library.triple = triple
    library.data_layout = str(machine.target_data)
    for function in library.functions:
        if function.linkage == llvm.Linkage.external and not function.is_declaration:
            function.storage_class = "dllexport"
    return bytes(machine.emit_object(library))


def _link_elf(_: Target, output_path: Path) -> None:
    """Link a Linux library, whose imports are resolved in the process that loads it."""
    flags = ["-shared", "--strip-all", "-z", "now"]
    _run_zig(output_path.parent, "ld.lld", *flags, _OBJECT_NAME, "-o", output_path.name)


def _link_mach_o(target: Target, output_path: Path) -> None:
    """Link a macOS library against Zig's stub of libSystem. Zig signs it on arm64, as required."""
    zig_target = f"{target.architecture}-macos.{MACOS_VERSION}"
    flags = ["-dynamic", "-fstrip", "-fno-compiler-rt", "-fno-ubsan-rt", "-target", zig_target]
    _run_zig(
        output_path.parent, "build-lib", *flags, _OBJECT_NAME, f"-femit-bin={output_path.name}"
    )


def _link_pe(_: Target, output_path: Path) -> None:
    """Link an x86-64 Windows DLL that has no entry point, and imports from `_WINDOWS_IMPORTS`."""
    directory = output_path.parent
    (directory / "imports.def").write_text(_WINDOWS_IMPORTS)
    _run_zig(directory, "dlltool", "-m", "i386:x86-64", "-d", "imports.def", "-l", "imports.lib")
    flags = ["-dll", "-noentry", "-nodefaultlib", "-brepro"]
    _run_zig(directory, "lld-link", *flags, _OBJECT_NAME, "imports.lib", f"-out:{output_path.name}")


def _run_zig(directory: Path, *arguments: str) -> None:
    """Run Zig in `directory`, which also holds its caches, so that it needs no home directory."""
    environment = os.environ | {"ZIG_GLOBAL_CACHE_DIR": "cache", "ZIG_LOCAL_CACHE_DIR": "cache"}
    command = [sys.executable, "-m", "ziglang", *arguments]
    subprocess.run(command, cwd=directory, env=environment, check=True)
