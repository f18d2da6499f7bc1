"""Static checks of what `make wheels` writes. FEATSEL_DIST names its output directory."""

import hashlib
import json
import os
import re
import struct
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from packaging import tags
from packaging.utils import parse_wheel_filename

from helpers.paths import REPOSITORY_ROOT

if not os.environ.get("FEATSEL_DIST"):
    pytest.skip("set FEATSEL_DIST to the output of `make wheels`", allow_module_level=True)

import lief

DIST_DIRECTORY = Path(os.environ["FEATSEL_DIST"]).resolve()
SYSTEM_BY_PLATFORM_TAG = {
    "manylinux_2_17_x86_64": "linux",
    "manylinux_2_17_aarch64": "linux",
    "macosx_11_0_x86_64": "darwin",
    "macosx_11_0_arm64": "darwin",
    "win_amd64": "win32",
}
MEMORY_FUNCTIONS = {"bzero", "memcmp", "memcpy", "memmove", "memset"}


def find_wheel(platform_tag):
    [path] = DIST_DIRECTORY.glob(f"*-{platform_tag}.whl")
    return path


def read_members(platform_tag, prefix):
    """Return the content of each of the wheel's files whose name starts with `prefix`, by name."""
    with zipfile.ZipFile(find_wheel(platform_tag)) as wheel:
        return {name: wheel.read(name) for name in wheel.namelist() if name.startswith(prefix)}


def read_library(platform_tag):
    [content] = read_members(platform_tag, "featsel_cli/libraries/").values()
    return content


def read_checkout_files(directory_name):
    """Return the content of each source file under the checkout's `directory_name`, by name."""
    return {
        path.relative_to(REPOSITORY_ROOT).as_posix(): path.read_bytes()
        for path in (REPOSITORY_ROOT / directory_name).rglob("*")
        if path.is_file() and path.parent.name not in ("__pycache__", "libraries")
    }


def list_kernel_symbols():
    """Return the set of `module_function` for each `@kernel` function in the checkout."""
    symbols = {
        f"{path.stem}_{name}"
        for path in REPOSITORY_ROOT.glob("featsel_cli/kernels/*_kernels.py")
        for name in re.findall(r"^@kernel\ndef (\w+)", path.read_text("utf-8"), re.MULTILINE)
    }
    assert "tokenization_kernels_lowercase_ascii" in symbols
    return symbols


def run_python(*arguments, cwd=None):
    """Run Python with `arguments`, assert that it succeeds, and return its stdout."""
    process = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def test_distributions_pass_twine_check():
    paths = sorted(DIST_DIRECTORY.glob("featsel_cli-*"))
    assert len(paths) == len(SYSTEM_BY_PLATFORM_TAG) + 1
    run_python("-m", "twine", "check", "--strict", *paths)


def test_sdist_has_sources_and_compiler_but_no_library():
    [path] = DIST_DIRECTORY.glob("*.tar.gz")
    with tarfile.open(path) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    actual = {name for name in names if name.startswith(("featsel_cli/", "compiler/", "build/"))}
    assert actual == {*read_checkout_files("featsel_cli"), *read_checkout_files("compiler")}


@pytest.mark.parametrize(
    ("installer_platforms", "expected"),
    [
        (["manylinux_2_28_x86_64", "manylinux_2_17_x86_64"], "manylinux_2_17_x86_64"),
        (["manylinux_2_28_aarch64", "manylinux_2_17_aarch64"], "manylinux_2_17_aarch64"),
        (list(tags.mac_platforms((11, 0), "x86_64")), "macosx_11_0_x86_64"),
        (list(tags.mac_platforms((15, 4), "x86_64")), "macosx_11_0_x86_64"),
        (list(tags.mac_platforms((11, 0), "arm64")), "macosx_11_0_arm64"),
        (list(tags.mac_platforms((26, 1), "arm64")), "macosx_11_0_arm64"),
        (["win_amd64"], "win_amd64"),
    ],
)
@pytest.mark.parametrize("python_version", [(3, 11), (3, 14)])
def test_wheel_tags_on_each_platform_match_one_wheel(installer_platforms, expected, python_version):
    supported_tags = set(tags.compatible_tags(python_version, platforms=installer_platforms))
    actual = [
        path
        for path in DIST_DIRECTORY.glob("*.whl")
        if parse_wheel_filename(path.name)[3] & supported_tags
    ]
    assert actual == [find_wheel(expected)]


@pytest.mark.parametrize("platform_tag", SYSTEM_BY_PLATFORM_TAG)
def test_wheel_metadata_declares_platform_tag(platform_tag):
    metadata = read_members(platform_tag, "featsel_cli-")
    [content] = [metadata[name] for name in metadata if name.endswith(".dist-info/WHEEL")]
    expected = {"Root-Is-Purelib: false", f"Tag: py3-none-{platform_tag}"}
    assert expected <= set(content.decode().splitlines())


@pytest.mark.parametrize(("platform_tag", "system"), SYSTEM_BY_PLATFORM_TAG.items())
def test_wheel_has_checkout_sources_and_library_that_its_loader_expects(
    platform_tag, system, tmp_path
):
    with zipfile.ZipFile(find_wheel(platform_tag)) as wheel:
        wheel.extractall(tmp_path)
    code = f"from featsel_cli.kernels.loader import *; print(compute_library_name(0, {system!r}))"
    library_name = run_python("-B", "-c", code, cwd=tmp_path).strip()
    members = read_members(platform_tag, "featsel_cli/")
    assert members.pop(f"featsel_cli/libraries/{library_name}")
    assert members == read_checkout_files("featsel_cli")


@pytest.mark.parametrize(
    ("architecture", "machine"), [("x86_64", "X86_64"), ("aarch64", "AARCH64")]
)
def test_linux_library_exports_kernels_and_imports_unversioned_memory_functions(
    architecture, machine
):
    library = lief.parse(read_library(f"manylinux_2_17_{architecture}"))
    assert library.header.machine_type.name == machine
    assert {symbol.name for symbol in library.exported_symbols} == list_kernel_symbols()
    imports = {symbol.name for symbol in library.dynamic_symbols if symbol.shndx == 0} - {""}
    assert {"memmove"} <= imports <= MEMORY_FUNCTIONS
    assert list(library.libraries) == list(library.symbols_version_requirement) == []
    # glibc 2.41 refuses to load a library that requires an executable stack.
    segment_types, flags = lief.ELF.Segment.TYPE, lief.ELF.Segment.FLAGS
    assert not library.get(segment_types.GNU_STACK).has(flags.X)


@pytest.mark.parametrize("architecture", ["x86_64", "aarch64"])
def test_linux_wheel_satisfies_auditwheel_policy_of_its_tag(architecture):
    path = find_wheel(f"manylinux_2_17_{architecture}")
    report = json.loads(run_python("-m", "auditwheel", "show", "--json", path))
    match = re.fullmatch(rf"manylinux_2_(\d+)_{architecture}", report["overall_tag"])
    assert int(match[1]) <= 17


def test_windows_library_exports_kernels_and_imports_memory_functions_from_vcruntime():
    library = lief.parse(read_library("win_amd64"))
    assert library.header.machine.name == "AMD64"
    assert library.header.has_characteristic(lief.PE.Header.CHARACTERISTICS.DLL)
    assert library.optional_header.addressof_entrypoint == 0
    assert {entry.name for entry in library.get_export().entries} == list_kernel_symbols()
    [dependency] = library.imports
    assert dependency.name == "vcruntime140.dll"
    assert {entry.name for entry in dependency.entries} <= MEMORY_FUNCTIONS


@pytest.mark.parametrize("architecture", ["x86_64", "arm64"])
def test_macos_library_exports_kernels_and_imports_memory_functions_from_libsystem(architecture):
    library = lief.parse(read_library(f"macosx_11_0_{architecture}"))
    assert library.header.cpu_type.name == architecture.upper()
    assert library.header.file_type.name == "DYLIB"
    assert library.build_version.platform.name == "MACOS"
    assert list(library.build_version.minos) == [11, 0, 0]
    # `dlsym` searches the export trie, for the name with a leading underscore.
    exports = {export.symbol.name for export in library.dyld_info.exports}
    expected_exports = {f"_{symbol}" for symbol in list_kernel_symbols()}
    assert exports - {"__mh_dylib_header", "___dso_handle"} == expected_exports
    imports = {symbol.name.lstrip("_") for symbol in library.imported_symbols}
    assert {"memmove"} <= imports <= {"dyld_stub_binder", *MEMORY_FUNCTIONS}
    dependencies = [entry.name for entry in library.libraries if entry.command.name != "ID_DYLIB"]
    assert dependencies == ["/usr/lib/libSystem.B.dylib"]


def test_macos_arm64_library_has_ad_hoc_signature_of_every_page():
    """macOS on arm64 loads only signed code. XNU's `cs_blobs.h` defines these structs."""
    content = read_library("macosx_11_0_arm64")
    library = lief.parse(content)
    signature_offset = library.code_signature.data_offset
    signed_content, signature = content[:signature_offset], content[signature_offset:]
    magic, _, _, slot_type, directory_offset = struct.unpack_from(">5I", signature)
    assert (magic, slot_type) == (0xFADE0CC0, 0)

    directory = signature[directory_offset:]
    magic, _, _, flags, hash_offset, _, _, page_count, code_limit = struct.unpack_from(
        ">9I", directory
    )
    hash_size, hash_type, _, page_size_log2 = struct.unpack_from("4B", directory, 36)
    ad_hoc_flag, sha256_type = 2, 2
    assert (magic, hash_type, code_limit) == (0xFADE0C02, sha256_type, signature_offset)
    assert flags & ad_hoc_flag
    page_size = 2**page_size_log2
    expected = b"".join(
        hashlib.sha256(signed_content[offset : offset + page_size]).digest()
        for offset in range(0, code_limit, page_size)
    )
    assert directory[hash_offset : hash_offset + page_count * hash_size] == expected
