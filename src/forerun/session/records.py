"""The records that describe a run. Times are seconds from its start, and lines and columns count from 1."""

from dataclasses import dataclass, field
from typing import Any, Literal

ErrorType = Literal[
    "parse", "runtime", "late_declaration", "timeout", "limit", "truncated", "stream", "cancelled", "crash", "store"
]
Outcome = Literal["held", "running", "ok", "error", "refused", "unknown", "discarded"]


@dataclass(frozen=True, slots=True)
class RunError:
    """Why a program failed."""

    type: ErrorType
    message: str
    name: str | None = None
    """The JavaScript error's, such as `TypeError`, for the types `runtime` and `parse`."""
    line: int | None = None
    column: int | None = None
    earlier_run: bool = False
    """The line is in the text of an earlier run, which defined the function that failed."""
    exception: BaseException | None = field(default=None, compare=False, repr=False)
    """The Python exception behind the types `stream`, `crash` and `store`."""

    def __str__(self) -> str:
        location = f"line {self.line}" + (f", column {self.column}" if self.column else "")
        suffix = f" ({location}{' of an earlier program' * self.earlier_run})" if self.line else ""
        return f"{self.name or self.type}: {self.message}{suffix}"


@dataclass(slots=True)
class Call:
    """One call of a tool. It is updated as the call progresses."""

    name: str
    args: list[Any]
    outcome: Outcome = "held"
    """`refused` never started. `unknown` was interrupted or timed out, and may have taken effect."""
    result: Any = None
    exception: BaseException | None = None
    early: bool = False
    """It was prefetched: it started before the program reached it."""
    line: int | None = None
    started: float | None = None
    ended: float | None = None
    encoded_result: bytes | None = field(default=None, compare=False, repr=False)
    """The result as the code received it, without hidden fields. `forerun.values.decode` reads it."""


@dataclass(frozen=True, slots=True)
class Event:
    """What has happened since the last event."""

    statement: str = ""
    """The text of the top-level statement that ended, if one did."""
    line: int = 1
    logs: str = ""
    error: RunError | None = None
    ui: list[dict[str, Any]] = field(default_factory=list)
    prose: str = ""


@dataclass(frozen=True, slots=True)
class Span:
    kind: Literal["text", "statement", "call", "early", "discarded"]
    label: str
    start: float
    end: float | None
    """None while the span is open."""
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Timeline:
    spans: list[Span]
    duration: float


@dataclass(frozen=True, slots=True)
class Variable:
    """A top-level variable of a session."""

    name: str
    kind: str
    """How it was declared, such as `const` or `function`."""
    type: str
    """The type of its value, such as `number` or `Array`."""
    preview: str
