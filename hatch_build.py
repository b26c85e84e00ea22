"""Hatchling hook: bundles the JavaScript before a wheel, an sdist or an editable install is built."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        builder = runpy.run_path(str(Path(self.root, "frontend", "build.py")))
        builder["build_bundles"]()
        # Git ignores the output directories, so hatchling would leave them out.
        build_data["artifacts"] += [f"/{directory}/" for directory in builder["OUTPUT_DIRECTORIES"]]
