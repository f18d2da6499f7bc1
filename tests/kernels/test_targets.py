"""The choice of the platform that the kernels are compiled for."""

import pytest
from packaging import tags

from compiler import targets


@pytest.mark.parametrize(
    ("installer_platforms", "expected"),
    [
        (["linux_aarch64", "manylinux_2_17_aarch64"], ("linux", "aarch64")),
        (list(tags.mac_platforms((14, 5), "arm64")), ("darwin", "aarch64")),
        (list(tags.mac_platforms((14, 5), "x86_64")), ("darwin", "x86_64")),
        (["win_amd64"], ("win32", "x86_64")),
    ],
)
def test_native_target_is_one_that_interpreter_installs(monkeypatch, installer_platforms, expected):
    monkeypatch.setattr(targets, "platform_tags", lambda: iter(installer_platforms))
    target = targets.find_native_target()
    assert (target.system, target.architecture) == expected


def test_wheel_target_with_unsupported_platform_lists_supported_ones(monkeypatch):
    monkeypatch.setenv("FEATSEL_PLATFORM", "win_arm64")
    with pytest.raises(SystemExit, match=r"platform win_arm64; the supported .* win_amd64"):
        targets.find_wheel_target()
