"""What `Run.subscribe` reports, in order and without delay. `call_id` is the call's index in `run.calls`."""

from dataclasses import dataclass
from typing import Any

from forerun.session.records import Call, RunError
from forerun.session.result import Result
from forerun.tools import ApprovalRequest


@dataclass
class CodeDelta:
    text: str


@dataclass
class ProseDelta:
    text: str


@dataclass
class StatementStarted:
    """The innermost running statement, by its offsets in `run.source`."""

    start: int
    end: int
    line: int


@dataclass
class StatementEnded:
    """A top-level statement has ended."""

    start: int
    end: int
    line: int
    text: str


@dataclass
class OutputDelta:
    text: str


@dataclass
class CallStarted:
    call_id: int
    call: Call


@dataclass
class CallEnded:
    """A refused call ends without having started. A prefetch that is discarded after it returned ends a second time."""

    call_id: int
    call: Call


@dataclass
class ApprovalRequested:
    call_id: int
    request: ApprovalRequest


@dataclass
class ApprovalResolved:
    call_id: int
    is_approved: bool


@dataclass
class ViewPatched:
    patches: list[dict[str, Any]]


@dataclass
class ErrorRaised:
    error: RunError


@dataclass
class RunFinished:
    """The last event. A suspended run's result has `pending_approvals`."""

    result: Result


type RunEvent = (
    CodeDelta
    | ProseDelta
    | StatementStarted
    | StatementEnded
    | OutputDelta
    | CallStarted
    | CallEnded
    | ApprovalRequested
    | ApprovalResolved
    | ViewPatched
    | ErrorRaised
    | RunFinished
)
