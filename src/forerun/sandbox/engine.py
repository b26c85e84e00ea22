"""Locates the Deno executable that the `deno` package installs."""

import functools
import os
from contextlib import suppress

from forerun.sandbox.errors import SandboxError


@functools.cache
def find_deno() -> str:
    """Return the path of the executable. Raises SandboxError if it is not installed."""
    with suppress(ModuleNotFoundError):
        from deno import find_deno_bin  # type: ignore[import-untyped]

        with suppress(FileNotFoundError):
            return str(find_deno_bin())
        # In a layered environment, such as `uv run --with`, it is not in this interpreter's scripts directory.
        # The package's file list has the path, but importing importlib.metadata would slow down every other start.
        from importlib import metadata

        for file in metadata.files("deno") or ():
            if file.name in ("deno", "deno.exe"):
                return os.path.realpath(file.locate())
    raise SandboxError(
        "The Deno executable is not installed. Run `pip install --force-reinstall 'deno>=2.9.10,<2.10'`. "
        "Its wheels cover glibc Linux on x86-64 and ARM64, macOS, and Windows on x86-64."
    )
