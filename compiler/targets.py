"""The platforms that the kernels are compiled for."""

import os
from typing import NamedTuple

from packaging.tags import platform_tags

PLATFORM_VARIABLE = "FEATSEL_PLATFORM"
"""The environment variable that names the platform tag of a cross-built wheel."""


class Target(NamedTuple):
    """A wheel's platform tag, with its `sys.platform` and LLVM's name for its architecture."""

    platform_tag: str
    system: str
    architecture: str


# The Linux libraries use no versioned symbol, so the glibc version of their tags is arbitrary.
TARGETS = {
    target.platform_tag: target
    for target in (
        Target("manylinux_2_17_x86_64", "linux", "x86_64"),
        Target("manylinux_2_17_aarch64", "linux", "aarch64"),
        Target("macosx_11_0_x86_64", "darwin", "x86_64"),
        Target("macosx_11_0_arm64", "darwin", "aarch64"),
        Target("win_amd64", "win32", "x86_64"),
    )
}
MACOS_VERSION = "11.0"
"""The minimum version of the macOS libraries, which must agree with their tags."""


def find_native_target() -> Target:
    """Return the target whose wheel this interpreter can install."""
    return _find_target(list(platform_tags()))


def find_wheel_target() -> Target:
    """Return the target that `PLATFORM_VARIABLE` names, or the native one if it is not set."""
    platform_tag = os.environ.get(PLATFORM_VARIABLE)
    return _find_target([platform_tag]) if platform_tag else find_native_target()


def _find_target(candidate_tags: list[str]) -> Target:
    """Return the target of the first of `candidate_tags` that has one, or exit with an error."""
    for platform_tag in candidate_tags:
        if platform_tag in TARGETS:
            return TARGETS[platform_tag]
    raise SystemExit(
        f"cannot compile featsel for platform {candidate_tags[0]}; "
        f"the supported platforms are {', '.join(TARGETS)}"
    )
