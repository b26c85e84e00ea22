"""The call that a tool is executing, available through a context variable."""

from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class CurrentCall:
    """The identity of a tool call."""

    name: str
    """The tool's dotted name."""
    idempotency_key: str
    """Unique to this call, and the same in every process that resumes or retries it."""
    session_id: str | None = None


CURRENT_CALL: ContextVar[CurrentCall] = ContextVar("forerun.current_call")


def get_current_call() -> CurrentCall:
    """Return the call that the calling tool is executing. This works in async tools and in threaded ones."""
    try:
        return CURRENT_CALL.get()
    except LookupError:
        raise RuntimeError("get_current_call() works only inside a tool that an executor has called") from None
