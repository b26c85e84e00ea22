"""The messages that a worker sends to the host. `worker/protocol/messages.d.ts` is generated from these classes.

Offsets count code points of the run's source, and lines and columns count from 1.
"""

from dataclasses import dataclass
from typing import Literal, get_args

from forerun.protocol.codec import Frame, FrameCodec, SignedInt


@dataclass(eq=False, repr=False)
class Ready(Frame):
    """The worker has started, or has finished its warm-up."""


@dataclass(eq=False, repr=False)
class SeccompInstalled(Frame):
    """The worker has installed its system call filter. Precedes Ready."""


@dataclass(eq=False, repr=False)
class Poll(Frame):
    """The program is computing. The host answers with PollResponse, which any StopRun precedes."""


@dataclass(eq=False, repr=False)
class Output(Frame):
    """Text that `console` printed."""

    text: str


@dataclass(eq=False, repr=False)
class OutputSkipped(Frame):
    """Printed text that was not sent, because it exceeds `max_output`."""

    character_count: int


@dataclass(eq=False, repr=False)
class StatementStarted(Frame):
    """The innermost statement that is running."""

    start: int
    end: int


@dataclass(eq=False, repr=False)
class StatementPaused(Frame):
    """The program waits for source text inside a compound statement."""


@dataclass(eq=False, repr=False)
class StatementDone(Frame):
    """A top-level statement has ended. `end` is 0 after a `return` in a statement that is still open."""

    start: int
    end: int


@dataclass(eq=False, repr=False)
class CallTool(Frame):
    """The program calls a tool with the payload's arguments. A run's calls are numbered 1, 2, 3 in program order."""

    call_id: int
    name: str
    line: int | None
    may_be_truncated: bool
    payload: bytes


@dataclass(eq=False, repr=False)
class StartPrefetch(Frame):
    """A call that the program is predicted to make. A run's prefetches are numbered -1, -2, -3."""

    prefetch_id: SignedInt
    name: str
    payload: bytes


@dataclass(eq=False, repr=False)
class ClaimPrefetch(Frame):
    """The program has reached a prefetched call, which takes the next call number."""

    prefetch_id: SignedInt
    line: int | None


@dataclass(eq=False, repr=False)
class DiscardPrefetch(Frame):
    """The program will not use a prefetched call."""

    prefetch_id: SignedInt


@dataclass(eq=False, repr=False)
class Waiting(Frame):
    """The program is blocked on a timer or the user. The host sends Wake after `delay_ms`."""

    delay_ms: float | None
    reason: Literal["timer", "tool", "user", "source"]


@dataclass(eq=False, repr=False)
class Idle(Frame):
    """Answers ProbeIdle."""

    probe_id: int


@dataclass(eq=False, repr=False)
class ViewUpdate(Frame):
    """A change to the views, which the `ui` package validates."""

    payload: bytes


@dataclass(eq=False, repr=False)
class ActionAck(Frame):
    """The oldest unacknowledged UiAction has joined the run, or was refused for the given reason."""

    refusal: Literal["stale", "busy"] | None


@dataclass(eq=False, repr=False)
class SourceValidated(Frame):
    """V8 has compiled the complete source without an error."""


@dataclass(eq=False, repr=False)
class SourceInvalid(Frame):
    """V8 found a syntax error."""

    message: str
    line: int
    column: int


@dataclass(eq=False, repr=False)
class LateDeclaration(Frame):
    """A declaration would have changed a statement that has already run."""

    name: str
    line: int
    column: int


@dataclass(eq=False, repr=False)
class LimitExceeded(Frame):
    """The program exceeds a limit of V8. The worker stays usable."""

    message: str
    line: int | None


@dataclass(eq=False, repr=False)
class UncaughtError(Frame):
    """An error after which the program continues, under `continue_on_error`."""

    name: str
    message: str
    line: int | None
    column: int | None
    earlier_run: bool


@dataclass(eq=False, repr=False)
class FatalError(Frame):
    """An error that stops the run, with the offsets of the top-level statement. `end` is null if that is open."""

    name: str
    message: str
    line: int | None
    column: int | None
    earlier_run: bool
    start: int
    end: int | None


@dataclass(eq=False, repr=False)
class Note(Frame):
    """A diagnostic for the model, such as a promise that was serialised without `await`."""

    text: str


@dataclass(eq=False, repr=False)
class RunValue(Frame):
    """The program's value."""

    payload: bytes


@dataclass(eq=False, repr=False)
class RunEnded(Frame):
    """The last message of a run. `next_timer_ms` is the delay of the next timer that a mounted view keeps."""

    was_stopped: bool
    next_timer_ms: float | None


@dataclass(eq=False, repr=False)
class VariableValue(Frame):
    """Answers GetVariable or ListVariables. `reason` explains the status "refused"."""

    request_id: int
    status: Literal["value", "missing", "refused"]
    reason: str
    payload: bytes


@dataclass(eq=False, repr=False)
class Trace(Frame):
    """The run's nondeterministic choices since the last Trace, as comma-separated JSON values for the journal."""

    payload: bytes


@dataclass(eq=False, repr=False)
class ReplayEnded(Frame):
    """The replay has consumed its trace. RunEnded follows, unless the run is unfinished and continues live."""


@dataclass(eq=False, repr=False)
class ReplayDiverged(Frame):
    """The program does not match its trace."""

    reason: str


type WorkerMessage = (
    Ready
    | SeccompInstalled
    | Poll
    | Output
    | OutputSkipped
    | StatementStarted
    | StatementPaused
    | StatementDone
    | CallTool
    | StartPrefetch
    | ClaimPrefetch
    | DiscardPrefetch
    | Waiting
    | Idle
    | ViewUpdate
    | ActionAck
    | SourceValidated
    | SourceInvalid
    | LateDeclaration
    | LimitExceeded
    | UncaughtError
    | FatalError
    | Note
    | RunValue
    | RunEnded
    | VariableValue
    | Trace
    | ReplayEnded
    | ReplayDiverged
)

WORKER_CODEC = FrameCodec[WorkerMessage](get_args(WorkerMessage.__value__))
decode_message = WORKER_CODEC.decode
