"""The build hook: what goes into an sdist and a wheel, and what a failed fetch says."""

import os
import shutil
import socket
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXPECTED_FILES = {
    f"forerun/{name}"
    for name in (
        "web/static/page.js",
        "web/static/react.js",
        "web/static/view.css",
        "web/static/THIRD_PARTY_LICENSES.txt",
        "worker/vendor/libraries.js",
        "worker/vendor/THIRD_PARTY_LICENSES.txt",
    )
}


@pytest.fixture
def offline_environment(tmp_path):
    """An empty npm cache, and a registry on a loopback port that refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        registry = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        yield {**os.environ, "NPM_CONFIG_REGISTRY": registry, "DENO_DIR": str(tmp_path / "deno")}


def test_wheel_is_built_from_sdist_offline_with_bundles_and_licenses(tmp_path, offline_environment):
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    process = subprocess.run(command, env=offline_environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist:
        assert not any("node_modules" in name for name in sdist.getnames())
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert set(wheel.namelist()) >= EXPECTED_FILES
        licenses = wheel.read("forerun/web/static/THIRD_PARTY_LICENSES.txt").decode()
    for package in ("lucide", "react-dom", "recharts", "tailwindcss"):
        assert f"== {package} " in licenses


def test_failed_fetch_names_cause_and_remedy(tmp_path, offline_environment):
    frontend = tmp_path / "frontend"
    shutil.copytree(ROOT / "frontend", frontend, ignore=shutil.ignore_patterns("node_modules"))
    command = [sys.executable, frontend / "build.py"]
    process = subprocess.run(command, env=offline_environment, capture_output=True, text=True)
    assert process.returncode == 1
    assert "NPM_CONFIG_REGISTRY" in process.stderr
    assert offline_environment["NPM_CONFIG_REGISTRY"] in process.stderr


def test_lock_file_names_no_registry():
    assert "://" not in (ROOT / "frontend" / "deno.lock").read_text()
