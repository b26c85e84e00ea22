"""Rebuilds a session's state in a new worker by replaying its history. No tool is called and no event is published."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, field

from forerun.journal import JournalError, entries
from forerun.journal.history import History, RecordedRun
from forerun.protocol import host_messages as host
from forerun.protocol import worker_messages as worker
from forerun.protocol.framing import ProtocolError
from forerun.sandbox import Exit, SandboxError, Worker
from forerun.session.session_state import SessionState
from forerun.session.source_compiler import SourceCompiler
from forerun.session.source_reader import compile_end, compile_events, feed_in_slices, join_instructions

_TIME_SLICE_SECONDS = 0.002
_TIMEOUT_FACTOR = 4  # The replaying machine may be slower or busier than the recording one.
_MIN_TIMEOUT_SECONDS = 10


@dataclass(slots=True)
class ReplayOutput:
    """The worker's messages for an unfinished run: those that repeat its past, and those that are new."""

    repeated: list[worker.WorkerMessage] = field(default_factory=list)
    live: list[worker.WorkerMessage] = field(default_factory=list)


class Replay:
    def __init__(self, session: SessionState, target: Worker, history: History) -> None:
        self.last_run_end: worker.RunEnded | None = None
        self._session = session
        self.worker = target
        self._history = history
        self._runs = deque(step for step in history.steps if isinstance(step, RecordedRun))
        self._output = ReplayOutput()
        self._call_count = 0
        self._is_trace_consumed = False
        self._error: BaseException | None = None
        self._progress = asyncio.Event()

    async def run(self) -> ReplayOutput:
        """Raises JournalError if the program differs from the journal, and SandboxError if the worker ends."""
        deadline = time.monotonic() + _TIME_SLICE_SECONDS
        for step in self._history.steps:
            messages = await _build_run_messages(step) if isinstance(step, RecordedRun) else [_build_message(step)]
            self.worker.send(b"".join(map(host.encode_message, messages)))
            if time.monotonic() > deadline:
                await asyncio.sleep(0)
                deadline = time.monotonic() + _TIME_SLICE_SECONDS
            if self._error:
                break
        while self._runs and not self._error:
            await self._wait_for_progress(self._runs[0])
        if self._error:
            raise self._error
        return self._output

    def handle_exit(self, exit_: Exit) -> None:
        error = exit_.error or SandboxError(f"The worker ended while it restored the session: {exit_.detail}")
        self._fail(error)

    def handle_message(self, message: worker.WorkerMessage) -> None:
        if self._error:
            return
        if not self._runs:
            if not self._history.unfinished_run:
                raise ProtocolError(f"{type(message).__name__} arrived after the replay")
            self._output.live.append(message)
            return
        run = self._runs[0]
        match message:
            case worker.CallTool() if self._call_count < len(run.calls):
                self._compare_call(run, message)
            case worker.CallTool() if run.finish and not run.failure:
                self._diverge(run, f"it makes more than the {len(run.calls)} recorded calls")
            case worker.ReplayDiverged():
                self._diverge(run, message.reason[:200])
            case worker.ReplayEnded():
                self._is_trace_consumed = True
            case worker.ViewUpdate():
                self._apply_view_update(message.payload)
            case worker.RunEnded():
                self._end_run(run, message)
            case worker.CallTool() | worker.Trace() if not run.finish:
                self._output.live.append(message)
            case _ if not run.finish:
                (self._output.live if self._is_trace_consumed else self._output.repeated).append(message)
        if self._is_trace_consumed and not run.finish and self._call_count == len(run.calls):
            self._advance()

    def _compare_call(self, run: RecordedRun, message: worker.CallTool) -> None:
        expected = run.calls[self._call_count].request
        self._call_count += 1
        if message.name != expected.name:
            self._diverge(run, f"call {expected.number} is to {message.name[:100]}, expected {expected.name}")
        elif message.payload != expected.payload:
            self._diverge(run, f"call {expected.number}, to {expected.name}, has different arguments")

    def _apply_view_update(self, payload: bytes) -> None:
        from forerun.ui import ViewError

        try:
            if self._session.ui:
                self._session.ui.receive(payload, is_replay=True)
        except ViewError:
            pass  # The original run was stopped by the same error, and its trace records where.

    def _end_run(self, run: RecordedRun, message: worker.RunEnded) -> None:
        if self._call_count < len(run.calls):
            self._diverge(run, f"it makes {self._call_count} calls, expected {len(run.calls)}")
        elif run.finish and message.was_stopped and not run.failure:
            self._diverge(run, "it fails, although the recorded run succeeded")
        if run.finish:
            self.last_run_end = message
        else:
            self._output.live.append(message)
        self._advance()

    def _advance(self) -> None:
        self._runs.popleft()
        self._call_count, self._is_trace_consumed = 0, False
        self._progress.set()

    async def _wait_for_progress(self, run: RecordedRun) -> None:
        timeout = run.configuration.timeout and max(run.configuration.timeout * _TIMEOUT_FACTOR, _MIN_TIMEOUT_SECONDS)
        self._progress.clear()
        try:
            async with asyncio.timeout(timeout):
                await self._progress.wait()
        except TimeoutError:
            if not run.finish and self._call_count == len(run.calls):
                self._advance()  # It hangs in code that it had not finished. Its controller's watchdog will end it.
            else:
                self._diverge(run, f"it has not ended after {timeout:g} s")

    def _diverge(self, run: RecordedRun, reason: str) -> None:
        name = f"Session {self._session.id!r}" if self._session.id else "The session"
        self._fail(JournalError(f"{name} cannot be restored. Run {run.start.run_id} replays differently: {reason}."))

    def _fail(self, error: BaseException) -> None:
        self._error = self._error or error
        self._progress.set()


def _build_message(
    entry: entries.Configured | entries.ContextSet | entries.VariableSet | entries.ActionReceived,
) -> host.HostMessage:
    match entry:
        case entries.Configured():
            return host.Setup(entry.payload)
        case entries.ContextSet():
            return host.SetContext(entry.payload)
        case entries.VariableSet():
            return host.SetVariable(entry.name, entry.payload)
        case entries.ActionReceived():
            return host.UiAction(entry.payload)


async def _build_run_messages(run: RecordedRun) -> list[host.HostMessage]:
    start = run.start
    messages: list[host.HostMessage] = [
        host.StartReplay(b",".join(run.trace)),
        host.StartRun(start.run_id, start.start_time_ms, start.seed, start.is_handler, start.follows_failed_run),
        *await _compile_batches(run),
    ]
    for entry in run.inputs:
        if not isinstance(entry, entries.CallEnded):
            messages.append(_build_message(entry))
        elif entry.error_name is not None:
            messages.append(host.CallError(entry.number, entry.duration_ms, entry.error_name, entry.error_message))
        elif entry.payload:
            messages.append(host.CallResult(entry.number, entry.duration_ms, entry.payload))
    messages.append(host.EndReplay(time.time() * 1000))
    return messages


async def _compile_batches(run: RecordedRun) -> list[host.Instructions]:
    """Compile the source with the original cuts, because the trace records when each batch was applied."""
    compiler = SourceCompiler(run.configuration)
    batches = []
    deadline = time.monotonic() + _TIME_SLICE_SECONDS
    try:
        for entry in run.source:
            await feed_in_slices(compiler, entry.text)
            if entry.boundary:
                compiler.add_boundary(entry.boundary)
            if entry.batch_status:
                payload = await compile_events(compiler)
                if entry.batch_status == "complete":
                    payload = join_instructions(payload, await compile_end(compiler))
                batches.append(host.Instructions(entry.batch_status, payload))
            if time.monotonic() > deadline:
                await asyncio.sleep(0)
                deadline = time.monotonic() + _TIME_SLICE_SECONDS
    finally:
        compiler.close()
    return batches
