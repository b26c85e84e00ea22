"""The entries of a session's journal: every input that the worker's state depends on, and the progress of each call.

Class names and field order are the stored format. A change to either needs a new `FORMAT_VERSION` in `records.py`, and
a reader for the old one.
"""

from dataclasses import dataclass
from typing import Literal

from forerun.protocol.codec import Frame


@dataclass(eq=False, repr=False)
class Configured(Frame):
    """The compiler's dialect and, in the payload, the worker's options for the runs that follow."""

    jsx_factory: str
    jsx_fragment: str
    has_prefetch: bool
    has_ui: bool
    timeout: float | None
    payload: bytes


@dataclass(eq=False, repr=False)
class ContextSet(Frame):
    """The manifest of the context's data and tools for the runs that follow."""

    payload: bytes


@dataclass(eq=False, repr=False)
class VariableSet(Frame):
    """`executor.set` assigned the payload to a top-level variable."""

    name: str
    payload: bytes


@dataclass(eq=False, repr=False)
class ReasoningDetected(Frame):
    """Whether the model's replies start inside a reasoning block that has no opening tag."""

    starts_in_reasoning: bool


@dataclass(eq=False, repr=False)
class RunStarted(Frame):
    """The entries up to RunFinished belong to this run."""

    run_id: int
    start_time_ms: float
    seed: str
    is_handler: bool
    follows_failed_run: bool


@dataclass(eq=False, repr=False)
class SourceRead(Frame):
    """Source text, whether a statement boundary follows it, and the status of the batch that was then sent, if any."""

    text: str
    boundary: Literal["proven", "unproven"] | None
    batch_status: Literal["streaming", "complete", "failed"] | None


@dataclass(eq=False, repr=False)
class SourceCompleted(Frame):
    """`truncation_reason` says why `after_complete` calls are refused. It is empty if they are allowed."""

    truncation_reason: str


@dataclass(eq=False, repr=False)
class ActionReceived(Frame):
    """A UI action was sent to the worker."""

    payload: bytes


@dataclass(eq=False, repr=False)
class TraceRecorded(Frame):
    """The worker's nondeterministic choices. Only the worker interprets the payload."""

    payload: bytes


@dataclass(eq=False, repr=False)
class CallRequested(Frame):
    """The program made its call `number`, `elapsed_ms` into the run. The payload has the arguments."""

    number: int
    name: str
    line: int | None
    elapsed_ms: float
    payload: bytes


@dataclass(eq=False, repr=False)
class CallDeferred(Frame):
    """The call waits for a decision."""

    number: int


@dataclass(eq=False, repr=False)
class CallApproved(Frame):
    """`executor.resume` approved the deferred call."""

    number: int


@dataclass(eq=False, repr=False)
class CallStarted(Frame):
    """Committed before the tool is invoked."""

    number: int


@dataclass(eq=False, repr=False)
class CallEnded(Frame):
    """The reply is the error if `error_name` is set, else the payload. With neither, the program got no reply."""

    number: int
    outcome: Literal["ok", "error", "refused", "unknown"]
    duration_ms: float
    error_name: str | None
    error_message: str
    payload: bytes


@dataclass(eq=False, repr=False)
class RunFailed(Frame):
    """The error that stops the run, or that ended its source."""

    error_type: str
    message: str
    name: str | None
    line: int | None
    column: int | None


@dataclass(eq=False, repr=False)
class RunFinished(Frame):
    """A run that is rolled back is not replayed. The calls of an abandoned run are reported by the next result.

    `result_text` is `str(result)`, for a process that must report the run after the one that ran it has died.
    """

    is_rolled_back: bool
    is_abandoned: bool
    has_error: bool
    result_text: str


type Entry = (
    Configured
    | ContextSet
    | VariableSet
    | ReasoningDetected
    | RunStarted
    | SourceRead
    | SourceCompleted
    | ActionReceived
    | TraceRecorded
    | CallRequested
    | CallDeferred
    | CallApproved
    | CallStarted
    | CallEnded
    | RunFailed
    | RunFinished
)
