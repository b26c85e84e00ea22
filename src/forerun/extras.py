"""The error for a missing optional dependency."""

from collections.abc import Iterator
from contextlib import contextmanager


def describe_missing_module(module: str | None, extra: str) -> str:
    return f'{module} is not installed. In your forerun clone, run: pip install ".[{extra}]"'


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Wrap the first import of a library that `extra` installs, so that its absence names the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(describe_missing_module(error.name, extra), name=error.name) from None
