"""The reasons for which a worker process ends."""

import re
from dataclasses import dataclass
from typing import Literal

_MAX_DETAIL_LENGTH = 500
_OUT_OF_MEMORY_PATTERN = r"(?i)out of memory|\bOOM\b|memory allocation of \d+ bytes failed|bad_alloc"


@dataclass(frozen=True, slots=True)
class Exit:
    """Why a worker ended."""

    reason: Literal["memory", "protocol", "host_error", "killed", "died"]
    detail: str
    error: Exception | None = None
    """For "host_error", the exception that Python's frame handler raised."""


KILLED = Exit("killed", "the worker was killed")
OUT_OF_MEMORY = Exit("memory", "the worker ran out of memory")


def diagnose_exit(status: int, stderr: str) -> Exit:
    """Classify the end of a worker that Python did not kill."""
    if re.search(_OUT_OF_MEMORY_PATTERN, stderr):
        return OUT_OF_MEMORY
    summary = f"signal {-status}" if status < 0 else f"exit status {status}"
    _, marker, cause = stderr.partition("panicked at")  # Deno's banner and command line precede the cause.
    return Exit("died", f"{summary}\n{(marker + cause or stderr)[:_MAX_DETAIL_LENGTH]}".strip())
