"""A journal's entries, grouped by run and by call. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from forerun.journal.entries import (
    ActionReceived,
    CallApproved,
    CallDeferred,
    CallEnded,
    CallRequested,
    CallStarted,
    Configured,
    ContextSet,
    Entry,
    ReasoningDetected,
    RunFailed,
    RunFinished,
    RunStarted,
    SourceCompleted,
    SourceRead,
    TraceRecorded,
    VariableSet,
)
from forerun.journal.errors import JournalError


@dataclass(slots=True)
class RecordedCall:
    request: CallRequested
    progress: CallDeferred | CallApproved | CallStarted | CallEnded | None = None
    """The call's latest entry after its request."""


@dataclass(slots=True)
class RecordedRun:
    start: RunStarted
    configuration: Configured
    source: list[SourceRead] = field(default_factory=list)
    calls: list[RecordedCall] = field(default_factory=list)
    inputs: list[CallEnded | ActionReceived | VariableSet] = field(default_factory=list)
    trace: list[bytes] = field(default_factory=list)
    completion: SourceCompleted | None = None
    failure: RunFailed | None = None
    finish: RunFinished | None = None


class History:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.steps: list[Configured | ContextSet | VariableSet | RecordedRun] = []
        """What a new worker must replay, in order."""
        self.configuration: Configured | None = None
        self.context: ContextSet | None = None
        self.unfinished_run: RecordedRun | None = None
        self.abandoned_runs: list[RecordedRun] = []
        """The runs whose calls no result has reported yet."""
        self.programs: list[RecordedRun] = []
        """Every run that a UI action did not start, including those that were rolled back."""
        self.last_run_id = 0
        self.starts_in_reasoning = False
        for entry in entries:
            self.add_entry(entry)

    def add_entry(self, entry: Entry) -> None:
        """Raises JournalError if the entry cannot follow the previous ones."""
        if isinstance(entry, ReasoningDetected):
            self.starts_in_reasoning = entry.starts_in_reasoning
        elif self.unfinished_run:
            self._add_run_entry(self.unfinished_run, entry)
        elif isinstance(entry, RunStarted) and self.configuration:
            self.last_run_id = entry.run_id
            self.unfinished_run = RecordedRun(entry, self.configuration)
            self.steps.append(self.unfinished_run)
            if not entry.is_handler:
                self.programs.append(self.unfinished_run)
        elif isinstance(entry, Configured | ContextSet | VariableSet):
            self.steps.append(entry)
            self.configuration = entry if isinstance(entry, Configured) else self.configuration
            self.context = entry if isinstance(entry, ContextSet) else self.context
        else:
            raise JournalError(f"is damaged: {type(entry).__name__} is outside a run")

    def _add_run_entry(self, run: RecordedRun, entry: Entry) -> None:
        match entry:
            case SourceRead():
                run.source.append(entry)
            case TraceRecorded():
                run.trace.append(entry.payload)
            case CallRequested() if entry.number == len(run.calls) + 1:
                run.calls.append(RecordedCall(entry))
            case CallDeferred() | CallApproved() | CallStarted() | CallEnded() if 0 < entry.number <= len(run.calls):
                run.calls[entry.number - 1].progress = entry
                if isinstance(entry, CallEnded):
                    run.inputs.append(entry)
            case ActionReceived() | VariableSet():
                run.inputs.append(entry)
            case SourceCompleted():
                run.completion = entry
            case RunFailed():
                run.failure = run.failure or entry
            case RunFinished():
                self._finish_run(run, entry)
            case _:
                raise JournalError(f"is damaged: {type(entry).__name__} is out of order in run {run.start.run_id}")

    def _finish_run(self, run: RecordedRun, entry: RunFinished) -> None:
        run.finish, self.unfinished_run = entry, None
        if entry.is_rolled_back:
            self.steps[-1:] = [item for item in run.inputs if isinstance(item, VariableSet)]
        if entry.is_rolled_back and not (entry.has_error or run.start.is_handler):
            self.programs.pop()  # Its worker was already dead, and it is about to start again.
        elif entry.is_abandoned:
            self.abandoned_runs.append(run)
        elif not run.start.is_handler:
            self.abandoned_runs = []
