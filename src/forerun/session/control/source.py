"""A run's source, from the controller's side: the task that reads it, its state, and what its failure allows."""

import asyncio
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING

from forerun.journal.entries import Entry, SourceCompleted, SourceRead
from forerun.protocol.framing import ProtocolError
from forerun.protocol.host_messages import Instructions
from forerun.session import error_messages
from forerun.session.records import RunError
from forerun.session.source_compiler import SourceCompiler
from forerun.session.source_reader import SourceReader
from forerun.session.state import SOURCE_TRANSITIONS, RunState, RunTrigger, SourceState, SourceTrigger, StateMachine
from forerun.sources import End, Item

if TYPE_CHECKING:
    from forerun.session.control.controller import RunController

# After a failure, the complete statements may still run, so that what ran does not depend on whether the worker was a
# millisecond behind. A program that is waiting for a tool was not behind.
_DRAIN_TIMEOUT_SECONDS = 1.0
_DRAIN_TIMEOUT_DURING_CALL_SECONDS = 0.1


class RunSource(StateMachine[SourceState, SourceTrigger]):
    def __init__(self, run: RunController, compiler: SourceCompiler | None) -> None:
        """A run that is restored from a journal has no `compiler`, and reads no more text."""
        super().__init__(SOURCE_TRANSITIONS, SourceState.STREAMING)
        self.task: asyncio.Task[None] | None = None
        self.truncation_reason = ""
        """Why `after_complete` calls are refused although the source is complete. Empty if they are allowed."""
        self.has_unmounted_jsx = False
        self._run = run
        self._compiler = compiler
        self._items: AsyncGenerator[Item] | None = None
        self._is_buffered = False

    def start_reading(self, items: AsyncGenerator[Item], *, is_buffered: bool) -> None:
        """A `str` is read eagerly, so that the run's start and its instructions share one write."""
        self._items, self._is_buffered = items, is_buffered
        self.task = asyncio.Task(self._read_items(items), eager_start=is_buffered, loop=asyncio.get_running_loop())

    def cancel_reading(self) -> None:
        if self.task:
            self.task.cancel()

    async def close_stream(self) -> None:
        if self._items and self.task and self.task.done():
            await self._items.aclose()

    def close_compiler(self) -> None:
        if self._compiler:
            self._compiler.close()
            self._compiler = None

    # From the reader

    def handle_code(self, text: str) -> None:
        self._run.report.add_code(text)

    def handle_prose(self, text: str, offset: int) -> None:
        self._run.report.add_prose(text, offset)

    def send_instructions(self, batch: Instructions, entries: list[Entry]) -> None:
        self._run.link.send_message(batch, entries)

    def complete_source(self, end: End, batch: Instructions, entries: list[Entry]) -> None:
        assert self._compiler
        session, report = self._run.session, self._run.report
        self.fire(SourceTrigger.COMPLETE)
        if end.is_partial:
            self.truncation_reason = end.message or error_messages.PARTIAL_REPLY
        elif self._compiler.has_unterminated_statement:
            self.truncation_reason = error_messages.UNTERMINATED
        self._run.link.send_message(batch, [*entries, SourceCompleted(self.truncation_reason)])
        self.has_unmounted_jsx = bool(session.ui) and self._compiler.has_unmounted_jsx
        session.starts_in_reasoning |= end.has_draft
        session.journal.schedule_commit()
        report.timeline.record_source_end()
        report.add_note(end.message)

    def fail_source(self, error: RunError, end: End | None, batch: Instructions, entries: list[Entry]) -> None:
        if end and end.has_draft:
            self._run.session.starts_in_reasoning = True
            if end.status == "stream":  # The code was a draft, so none of it may continue.
                return self._run.stop(error)
        self._fail(error)
        return self._run.link.send_message(batch, entries)

    # From the worker

    def handle_validation(self) -> None:
        if self.state is SourceState.STREAMING:
            raise ProtocolError("SourceValidated arrived before the source was complete")
        if self.allows(SourceTrigger.VALIDATE):
            self.fire(SourceTrigger.VALIDATE)
            self._run.calls.release_held_calls(self.truncation_reason)
            self._run.probe_if_blocked()

    def handle_syntax_error(self, error: RunError) -> None:
        """V8 found a syntax error, which precedes any that the parser has found since."""
        self.cancel_reading()
        self._fail(error)
        self._run.report.source_error = error

    # Failure

    def start_draining(self, seconds: float = _DRAIN_TIMEOUT_SECONDS) -> None:
        run = self._run
        if run.state is RunState.RUNNING:
            run.fire(RunTrigger.DRAIN)
            run.record_failure(run.report.source_error)
            run.start_timer(seconds, run.stop)

    def fail_as_interrupted(self) -> None:
        """The process that was reading the stream has ended. The statements that it had journaled may still run."""
        self.fire(SourceTrigger.FAIL)
        self._run.report.source_error = error_messages.SOURCE_INTERRUPTED
        self._run.calls.handle_source_failure(refuses_new_calls=False)
        self.start_draining()
        self._run.link.send_message(Instructions("failed", b""), [SourceRead("", None, "failed")])

    def _fail(self, error: RunError) -> None:
        if not self.allows(SourceTrigger.FAIL):
            return
        run = self._run
        self.fire(SourceTrigger.FAIL)
        run.report.source_error = error
        run.report.timeline.record_source_end()
        is_in_call = run.calls.table.pending_count > 0
        run.calls.handle_source_failure(refuses_new_calls=is_in_call or self._is_buffered)
        self.start_draining(_DRAIN_TIMEOUT_DURING_CALL_SECONDS if is_in_call else _DRAIN_TIMEOUT_SECONDS)

    async def _read_items(self, items: AsyncGenerator[Item]) -> None:
        assert self._compiler
        run = self._run
        reader = SourceReader(self._compiler, self, run.session.options.max_source, is_buffered=self._is_buffered)
        try:
            await reader.read_items(items)
            self._items = None
        except asyncio.CancelledError:
            if self.state is SourceState.STREAMING and run.state in (RunState.QUEUED, RunState.RUNNING):
                run.stop(error_messages.CANCELLED)
            raise
        except Exception as error:  # Sources report a stream's exceptions as items, so this is a bug in the host.
            run.host_error = error
            run.stop(error_messages.CANCELLED)
