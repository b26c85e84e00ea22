import pytest


@pytest.fixture(autouse=True)
def isolate_every_test(isolated_resources):
    """These tests count processes and patch the spawn, so none may get a spare worker."""
