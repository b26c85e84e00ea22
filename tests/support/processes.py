"""Observes processes and other operating system resources."""

import asyncio
import gc
import tempfile
import threading
from pathlib import Path

import psutil
import pytest

from forerun.sandbox.spare import spare_processes

TIMEOUT_SECONDS = 30


@pytest.fixture
def isolated_resources(tmp_path, monkeypatch):
    """Removes earlier tests' threads, garbage and spare workers, and returns a private temporary directory."""
    monkeypatch.setattr(spare_processes, "is_enabled", False)
    spare_processes.discard_all()
    for thread in threading.enumerate():
        if thread.name == "forerun-tool":
            thread.join(5)
    gc.collect()
    (directory := tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    monkeypatch.setenv("TMPDIR", str(directory))
    return directory


def get_resource_usage():
    """Return everything that a worker could leak. Requires a running event loop and `isolated_resources`."""
    process = psutil.Process()
    return {
        "processes": {child.pid for child in process.children()},
        "descriptors": process.num_fds(),
        "threads": {thread for thread in threading.enumerate() if thread.name != "forerun-store"},
        "tasks": len(asyncio.all_tasks()),
        "files": list(Path(tempfile.gettempdir()).iterdir()),
    }


async def wait_until(condition):
    """Poll for a state that has no notification, such as the exit of a process that is not a child."""
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while not condition():
            await asyncio.sleep(0.005)


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
