"""The states of a run and of its source, and every transition between them. No I/O.

A run is QUEUED until the session's worker is free, and RUNNING while the program executes. If its source fails, it is
DRAINING: the statements that were complete may still run, for a short time. A run that waits only for deferred
approvals, or that was read from a journal unfinished, is SUSPENDED until it is resumed. STOPPING waits for the worker
to unwind, and CLOSING for tool calls in flight, the stream and the journal.
"""

from enum import Enum, auto


class _Symbol(Enum):
    __hash__ = object.__hash__  # Enum's own is a Python function, which is slow for a table lookup.


class RunState(_Symbol):
    QUEUED = auto()
    RUNNING = auto()
    SUSPENDED = auto()
    DRAINING = auto()
    STOPPING = auto()
    CLOSING = auto()
    FINISHED = auto()


class RunTrigger(_Symbol):
    START = auto()
    REQUEUE = auto()
    """The worker died before it had answered, so the run can start again on another."""
    SUSPEND = auto()
    RESUME = auto()
    DRAIN = auto()
    STOP = auto()
    END = auto()
    """The worker has left the run: it sent RunEnded, exited, or could not be started."""
    FINISH = auto()


class SourceState(_Symbol):
    STREAMING = auto()
    COMPLETE = auto()
    VALIDATED = auto()
    """V8 has compiled the complete source."""
    FAILED = auto()


class SourceTrigger(_Symbol):
    COMPLETE = auto()
    VALIDATE = auto()
    FAIL = auto()


RUN_TRANSITIONS = {
    RunState.QUEUED: {
        RunTrigger.START: RunState.RUNNING,
        RunTrigger.SUSPEND: RunState.SUSPENDED,
        RunTrigger.END: RunState.CLOSING,
    },
    RunState.RUNNING: {
        RunTrigger.REQUEUE: RunState.QUEUED,
        RunTrigger.SUSPEND: RunState.SUSPENDED,
        RunTrigger.DRAIN: RunState.DRAINING,
        RunTrigger.STOP: RunState.STOPPING,
        RunTrigger.END: RunState.CLOSING,
    },
    RunState.SUSPENDED: {RunTrigger.RESUME: RunState.RUNNING, RunTrigger.END: RunState.CLOSING},
    RunState.DRAINING: {RunTrigger.STOP: RunState.STOPPING, RunTrigger.END: RunState.CLOSING},
    RunState.STOPPING: {RunTrigger.END: RunState.CLOSING},
    RunState.CLOSING: {RunTrigger.FINISH: RunState.FINISHED},
    RunState.FINISHED: {},
}

SOURCE_TRANSITIONS = {
    SourceState.STREAMING: {SourceTrigger.COMPLETE: SourceState.COMPLETE, SourceTrigger.FAIL: SourceState.FAILED},
    SourceState.COMPLETE: {SourceTrigger.VALIDATE: SourceState.VALIDATED, SourceTrigger.FAIL: SourceState.FAILED},
    SourceState.VALIDATED: {},
    SourceState.FAILED: {},
}


class StateMachine[State: Enum, Trigger: Enum]:
    def __init__(self, transitions: dict[State, dict[Trigger, State]], initial_state: State) -> None:
        self.state = initial_state
        self._transitions = transitions

    def allows(self, trigger: Trigger) -> bool:
        return trigger in self._transitions[self.state]

    def fire(self, trigger: Trigger) -> None:
        try:
            self.state = self._transitions[self.state][trigger]
        except KeyError:
            raise RuntimeError(f"{trigger} is not allowed in {self.state}") from None
