import gc
import runpy
import signal
from pathlib import Path

import pytest

from tests.support.databases import database_url, postgresql_url, sqlite_url
from tests.support.processes import isolated_resources
from tests.support.runs import create_executor, record

__all__ = ["create_executor", "database_url", "isolated_resources", "postgresql_url", "record", "sqlite_url"]


def pytest_configure(config):
    # A shell starts a background job with SIGINT ignored, and the tests that send one would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if not hasattr(
        config, "workerinput"
    ):  # Once, not in each xdist worker. It does nothing if the bundles are current.
        runpy.run_path(str(Path(__file__).parents[1] / "frontend" / "build.py"))["build_bundles"]()


def pytest_collection_finish():
    """Many tests collect garbage, which need not traverse every SDK that the others imported."""
    gc.freeze()


@pytest.fixture
def provider():
    from tests.support.providers import Provider

    with Provider() as provider:
        yield provider


@pytest.fixture
def mail():
    from tests.support.agents import Mail

    return Mail()
