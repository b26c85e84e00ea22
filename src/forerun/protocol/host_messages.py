"""The messages that the host sends to a worker. `worker/protocol/messages.d.ts` is generated from these classes."""

from dataclasses import dataclass
from typing import Literal, get_args

from forerun.protocol.codec import Frame, FrameCodec, SignedInt


@dataclass(eq=False, repr=False)
class WarmUp(Frame):
    """Instructions that a spare worker runs and forgets, so that V8 compiles the runtime. Answered by Ready."""

    payload: bytes


@dataclass(eq=False, repr=False)
class Setup(Frame):
    """The session's options as JSON. Sent first, and again between runs if they change."""

    payload: bytes


@dataclass(eq=False, repr=False)
class SetContext(Frame):
    """The manifest of the context's data and tools. Sent between runs."""

    payload: bytes


@dataclass(eq=False, repr=False)
class StartRun(Frame):
    """Starts a run, sets the program clock to `start_time_ms` since the epoch, and seeds its random numbers."""

    run_id: int
    start_time_ms: float
    seed: str
    is_handler_run: bool
    follows_failed_run: bool


@dataclass(eq=False, repr=False)
class Instructions(Frame):
    """Compiler output as comma-separated JSON objects. A "predicted" batch has only open code and is not replayed."""

    status: Literal["predicted", "streaming", "complete", "failed"]
    payload: bytes


@dataclass(eq=False, repr=False)
class CallResult(Frame):
    """The value that a call or prefetch returned, `duration_ms` after the host received it."""

    call_id: SignedInt
    duration_ms: float
    payload: bytes


@dataclass(eq=False, repr=False)
class CallError(Frame):
    """The error of a call or prefetch that failed or was refused."""

    call_id: SignedInt
    duration_ms: float
    name: str
    message: str


@dataclass(eq=False, repr=False)
class UiAction(Frame):
    """A user's action as JSON. The worker answers with ActionAck unless the run has ended."""

    payload: bytes


@dataclass(eq=False, repr=False)
class GetVariable(Frame):
    """Requests a VariableValue with the value of a top-level variable."""

    request_id: int
    name: str


@dataclass(eq=False, repr=False)
class ListVariables(Frame):
    """Requests a VariableValue with a list of `{name, kind, type, preview}`."""

    request_id: int


@dataclass(eq=False, repr=False)
class SetVariable(Frame):
    """Assigns a top-level variable, and declares it if necessary."""

    name: str
    payload: bytes


@dataclass(eq=False, repr=False)
class PollResponse(Frame):
    """Answers Poll."""


@dataclass(eq=False, repr=False)
class Wake(Frame):
    """The delay of the last Waiting has elapsed."""


@dataclass(eq=False, repr=False)
class StopRun(Frame):
    """Unwinds the program without running its `catch` and `finally` blocks."""


@dataclass(eq=False, repr=False)
class ProbeIdle(Frame):
    """Requests Idle when the program next blocks with nothing to deliver and no one-shot timer pending."""

    probe_id: int


@dataclass(eq=False, repr=False)
class ResumeRun(Frame):
    """A suspended run continues, with the program clock at `time_ms`."""

    time_ms: float


@dataclass(eq=False, repr=False)
class StartReplay(Frame):
    """The messages up to EndReplay are the inputs of a recorded run. The payload is its Trace payloads, joined."""

    payload: bytes


@dataclass(eq=False, repr=False)
class EndReplay(Frame):
    """Starts the replay. If the run is unfinished, it continues live with the program clock at `time_ms`."""

    time_ms: float


type HostMessage = (
    WarmUp
    | Setup
    | SetContext
    | StartRun
    | Instructions
    | CallResult
    | CallError
    | UiAction
    | GetVariable
    | ListVariables
    | SetVariable
    | PollResponse
    | Wake
    | StopRun
    | ProbeIdle
    | ResumeRun
    | StartReplay
    | EndReplay
)

HOST_CODEC = FrameCodec[HostMessage](get_args(HostMessage.__value__))
encode_message = HOST_CODEC.encode
