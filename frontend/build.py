"""Fetch the locked npm packages and run bundle.js and bundle_worker.js, unless the bundles match their sources.

    python frontend/build.py

All steps run on the Deno of the `deno` package, so neither needs Node.
"""

import hashlib
import os
import runpy
import subprocess
from pathlib import Path

from deno import find_deno_bin

SOURCE_DIRECTORY = Path(__file__).resolve().parent
OUTPUT_DIRECTORIES = ("src/forerun/web/static", "src/forerun/worker/vendor")
DIGEST_PATHS = [SOURCE_DIRECTORY.parent / directory / "sources.sha256" for directory in OUTPUT_DIRECTORIES]

FETCH_FAILURE = (
    "forerun could not fetch the npm packages in frontend/deno.lock. Building from a clone needs access to an npm "
    "registry: set NPM_CONFIG_REGISTRY for a mirror, HTTPS_PROXY for a proxy, or DENO_CERT for a private certificate "
    "authority. A wheel or an sdist already contains the bundles."
)


def build_bundles() -> None:
    build_libraries()
    build_worker()


def build_worker() -> None:
    """Bundle the worker's own source. It changes more often than this directory, and is much quicker to bundle."""
    bundles = runpy.run_path(str(SOURCE_DIRECTORY.parent / "src/forerun/sandbox/bundles.py"))
    if all(bundles["get_bundle_path"](script).exists() for script in bundles["WORKER_DIRECTORY"].glob("main*.js")):
        return
    run_deno(["install", "--frozen"], FETCH_FAILURE)
    command = ["run", "--allow-all", "bundle_worker.js", bundles["compute_source_checksum"]()]
    run_deno(command, "forerun could not bundle the JavaScript in src/forerun/worker/.")


def build_libraries() -> None:
    digest = hash_sources()
    if all(path.exists() and path.read_text() == digest for path in DIGEST_PATHS):
        return
    run_deno(["install", "--frozen"], FETCH_FAILURE)
    run_deno(["run", "--allow-all", "bundle.js"], "forerun could not bundle the JavaScript in frontend/.")
    for path in DIGEST_PATHS:
        path.write_text(digest)


def hash_sources() -> str:
    digest = hashlib.sha256()
    for directory, subdirectories, names in SOURCE_DIRECTORY.walk():
        subdirectories[:] = sorted(set(subdirectories) - {"node_modules", "__pycache__"})
        for name in sorted(names):
            if not name.startswith("."):
                digest.update(name.encode() + (directory / name).read_bytes())
    return digest.hexdigest()


def run_deno(arguments: list[str], failure_message: str) -> None:
    environment = {"DENO_TLS_CA_STORE": "mozilla,system", **os.environ, "NO_COLOR": "1", "DENO_NO_UPDATE_CHECK": "1"}
    command = [find_deno_bin(), *arguments]
    process = subprocess.run(command, cwd=SOURCE_DIRECTORY, env=environment, capture_output=True, encoding="utf-8")
    if process.returncode != 0:
        raise SystemExit(f"{failure_message}\n\n`deno {' '.join(arguments)}` reported:\n{process.stderr[-4000:]}")


if __name__ == "__main__":
    build_bundles()
