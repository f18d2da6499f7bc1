"""Compiles the kernels whenever a wheel is built, and tags the wheel for their platform."""

import sys
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class KernelBuildHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Compile the kernels, and add their library and the platform tag to `build_data`."""
        # Hatchling loads this file by its path, with no package to import from.
        sys.path.insert(0, self.root)
        from compiler import library, targets

        target = targets.find_wheel_target()
        # The library uses no Python ABI, so one wheel serves every version and free-threading.
        build_data.update(pure_python=False, tag=f"py3-none-{target.platform_tag}")
        if version == "editable":
            library.update_checkout_library(has_bounds_checks=False)
            return
        output_directory = library.SOURCE_DIRECTORY / "build" / target.platform_tag
        path = library.build_library(target, False, output_directory)
        build_data["force_include"][str(path)] = f"featsel_cli/libraries/{path.name}"
