"""Finds the bundle of a worker's entry script, which halves the start of a worker. frontend/build.py writes it.

The build runs this file before forerun is installed, so it imports only the standard library.
"""

import zlib
from functools import cache
from pathlib import Path

WORKER_DIRECTORY = Path(__file__).resolve().parents[1] / "worker"
BUNDLE_DIRECTORY = WORKER_DIRECTORY / "vendor"


@cache
def compute_source_checksum() -> str:
    """A bundle has this in its name, so the bundle of a source that has since been edited is never used."""
    checksum = 0
    for directory, subdirectories, names in WORKER_DIRECTORY.walk():
        subdirectories[:] = sorted(set(subdirectories) - {BUNDLE_DIRECTORY.name})
        for name in sorted(names):
            if name.endswith(".js"):
                checksum = zlib.crc32((directory / name).read_bytes(), checksum)
    return f"{checksum:08x}"


def get_bundle_path(script: Path) -> Path:
    return script.parent / BUNDLE_DIRECTORY.name / f"{script.stem}.{compute_source_checksum()}.bundle.js"


def select_script(script: Path) -> Path:
    """Return the bundle of `script` if it is current, and otherwise `script`."""
    bundle = get_bundle_path(script)
    return bundle if bundle.exists() else script
