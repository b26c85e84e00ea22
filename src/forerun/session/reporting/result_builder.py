"""Collects what a run produces, publishes each item as an event, and builds the Result."""

import math
import sys
import time
from dataclasses import replace
from typing import Any, cast

from forerun import threads
from forerun.journal.entries import RunFinished
from forerun.protocol import worker_messages as worker
from forerun.protocol.framing import ProtocolError
from forerun.session import error_messages
from forerun.session.records import Call, RunError
from forerun.session.reporting.channel import RunChannel
from forerun.session.reporting.events import EventQueue
from forerun.session.reporting.logs import OutputBuffer
from forerun.session.reporting.timeline import TimelineRecorder
from forerun.session.result import Result
from forerun.session.run_events import (
    CodeDelta,
    ErrorRaised,
    OutputDelta,
    ProseDelta,
    StatementEnded,
    StatementStarted,
    ViewPatched,
)
from forerun.session.session_state import SessionState
from forerun.syntax import Source
from forerun.tools import ApprovalRequest
from forerun.values import ConversionError, decode_async

MAX_TEXT_LENGTH = 2**16
_MAX_NOTES = 10


class ResultBuilder:
    def __init__(self, session: SessionState, source: Source, start_time_ms: float, *, is_handler: bool) -> None:
        self.source = source
        self.timeline = TimelineRecorder(source, max(0.0, time.time() - start_time_ms / 1000))
        self.output = OutputBuffer(session.options.max_output)
        self.prose: list[str] = []
        self.calls: list[Call] = []
        self.errors: list[RunError] = []
        self.encoded_value = b""
        self.stop_error: RunError | None = None
        self.source_error: RunError | None = None
        self.failed_statement = 0, 0
        """The offsets of the top-level statement that raised `stop_error`."""
        self.stop_offset: int | None = None
        """The start of the statement that was running when the run was stopped."""
        self.was_aborted = False
        self.is_rolled_back = False
        self.is_awaiting_user = False
        self._value: Any = None
        self._session = session
        self._start_time_ms = start_time_ms
        self._is_handler = is_handler
        self._notes: dict[str, None] = {}
        self._done_offset = 0
        self.open_channel(is_background=is_handler, is_resumption=False)

    @property
    def is_abandoned(self) -> bool:
        """No caller gets the final result, so the next run's result must report this run's calls."""
        return self.stop_error is error_messages.ABANDONED or self.channel.outcome is not None

    def open_channel(self, *, is_background: bool, is_resumption: bool = True) -> None:
        events = EventQueue(self.timeline.get_current_line, self._build_full_patch)
        self.channel = RunChannel(events, is_background=is_background, is_resumption=is_resumption)

    def add_code(self, text: str) -> None:
        self.timeline.record_source_start()
        if self.channel.listeners:
            self.channel.publish(CodeDelta(text))

    def add_prose(self, text: str, offset: int) -> None:
        self.timeline.record_source_start()
        self.prose.append(text)
        self.channel.events.add_prose(text, offset)
        self.release_prose()
        if self.channel.listeners:
            self.channel.publish(ProseDelta(text))

    def release_prose(self) -> None:
        """A user who is asked for input gets the rest of the reply without having to answer first."""
        self.channel.events.release_prose(math.inf if self.is_awaiting_user else self._done_offset)

    def add_output(self, text: str) -> None:
        self._publish_output(self.output.append(text))

    def add_note(self, text: str) -> None:
        if text and len(self._notes) < _MAX_NOTES:
            self._notes[text[:MAX_TEXT_LENGTH]] = None

    def add_error(self, error: RunError) -> None:
        self.errors.append(error)
        self.channel.events.add_error(error)
        self.channel.publish(ErrorRaised(error))

    def add_patches(self, patches: list[dict[str, Any]], byte_count: int = 0) -> None:
        if patches and self.channel.outcome is None:
            self.channel.events.add_ui(patches, byte_count)
            self.channel.publish(ViewPatched(patches))

    def add_restored_patches(self) -> None:
        if patches := self._session.unreported_patches:
            self._session.unreported_patches = []
            self.add_patches(patches)

    def set_stop_error(self, error: RunError | None) -> None:
        self.stop_error, self.was_aborted = error, error is None or error.type != "runtime"
        if self.timeline.current_statement:
            self.stop_offset = self.timeline.current_statement[0]

    def restore_message(self, message: worker.WorkerMessage) -> None:
        """Collect what a replayed run had produced before it was interrupted, without publishing it again."""
        match message:
            case worker.Output():
                self.output.append(message.text)
            case worker.OutputSkipped():
                self.output.count_dropped(message.character_count)
            case worker.Note():
                self.add_note(message.text)
            case worker.RunValue():
                self.encoded_value = message.payload
            case worker.UncaughtError(name, text, line, column, earlier_run):
                self.errors.append(RunError("runtime", text, name, line, column, earlier_run))

    def start_statement(self, start: int, end: int) -> None:
        self.timeline.set_current_statement((start, end))
        if self.channel.listeners:
            self.channel.publish(StatementStarted(start, end, self.source.get_location(start)[0]))

    def end_statement(self, start: int, end: int) -> None:
        source = self.source
        end = end or source.length
        if not self._done_offset <= start < end <= source.length:
            expected = f"{self._done_offset} <= start < end <= {source.length}"
            raise ProtocolError(f"StatementDone(start={start}, end={end}) is out of range: expected {expected}")
        self._done_offset = end
        self.timeline.set_current_statement(None)
        text, line = source.slice(start, end), source.get_location(start)[0]
        self.channel.events.emit_event(text, line)
        if self.prose:
            self.release_prose()
        if self.channel.listeners:
            self.channel.publish(StatementEnded(start, end, line, text))

    def build_partial_result(self, pending_approvals: list[ApprovalRequest], error: RunError | None) -> Result:
        """Return the result so far of a run that can still be resumed."""
        errors = [*self.errors, error] if error else list(self.errors)
        calls = [replace(call) for call in self.calls]  # The originals change when the run is resumed.
        return self._build_result(errors, calls, list(self._notes), pending_approvals, variables_lost=False)

    async def build_final_result(self, *, has_unmounted_jsx: bool) -> Result:
        session, source, is_abandoned = self._session, self.source, self.is_abandoned
        if self.encoded_value:
            try:
                self._value = await decode_async(self.encoded_value, timezone=session.options.timezone)
            except ConversionError as conversion_error:
                self.add_error(RunError("crash", f"The worker sent an invalid value: {conversion_error}"))
        variables_lost = session.variables_lost and not is_abandoned
        self._publish_output(self.output.tail)
        if error := self.stop_error:
            if error.line is None and self.stop_offset is not None:
                line, column = source.get_location(self.stop_offset)
                error = replace(error, line=line, column=column)
            self.add_error(error)
            start, end = self.failed_statement
            self.channel.events.emit_event(
                source.slice(start, end), source.get_location(start)[0] if start < end else None
            )
        if self.source_error:
            self.add_error(self.source_error)
        self.timeline.record_source_end()
        self.timeline.set_current_statement(None)
        notes = list(self._notes)
        if not (self.errors or self._is_handler or source.slice(0, source.length).strip()):
            notes.append(error_messages.NO_CODE)
        if has_unmounted_jsx and session.ui and session.ui.empty and not self.errors:
            notes.append(error_messages.NOT_MOUNTED)
        if self.was_aborted and source.length:
            notes.append(error_messages.ABORTED)
        if variables_lost or self.is_rolled_back:
            notes.append(error_messages.VARIABLES_LOST if variables_lost else error_messages.ROLLED_BACK)
        result = self._build_result(self.errors, self.calls, notes, [], variables_lost=variables_lost)
        if is_abandoned:
            reached_calls = (call for call in self.calls if call.outcome != "discarded")
            session.abandoned_calls = [*(session.abandoned_calls or ()), *reached_calls]
        elif not self._is_handler:
            session.abandoned_calls = None
        if not self._is_handler:
            session.has_last_run_failed = bool(self.errors)
        if self.channel.is_background and self.channel.outcome is None and (self.errors or self.calls or result.logs):
            session.handler_results.append(result)
        if variables_lost and not self._is_handler:  # Otherwise the model would not be told.
            session.variables_lost = False
        if "opentelemetry.trace" in sys.modules:
            from forerun.session.reporting import tracing

            self.channel.context.copy().run(tracing.export_spans, result, round(self._start_time_ms * 1e6))
        return result

    async def commit_result(self, result: Result) -> None:
        """Journal the run's end. If the store fails, the result gets that error too."""
        journal, result_text = self._session.journal, ""
        if journal.is_durable:
            is_large = len(self.encoded_value) > MAX_TEXT_LENGTH
            result_text = cast(str, await threads.call(result.__str__, in_thread=is_large))
        self._session.record_reasoning()
        journal.append(RunFinished(self.is_rolled_back, self.is_abandoned, bool(self.errors), result_text))
        journal.status = "idle"
        try:
            await journal.commit()
        except Exception as exception:
            if not any(error.type == "store" for error in self.errors):
                self.add_error(error_messages.build_store_error(exception))

    def _build_result(
        self,
        errors: list[RunError],
        calls: list[Call],
        notes: list[str],
        pending_approvals: list[ApprovalRequest],
        *,
        variables_lost: bool,
    ) -> Result:
        return Result(
            logs=self.output.head + self.output.tail,
            value=self._value,
            errors=errors,
            calls=calls,
            pending_approvals=pending_approvals,
            abandoned_calls=None if self._is_handler else self._session.abandoned_calls,
            variables_lost=variables_lost,
            prose="".join(self.prose),
            source=self.source.slice(0, self.source.length),
            timeline=self.timeline.build_timeline(calls),
            notes=notes,
            max_output=self._session.options.max_output,
        )

    def _publish_output(self, text: str) -> None:
        if text:
            self.channel.events.add_logs(text)
            if self.channel.listeners:
                self.channel.publish(OutputDelta(text))

    def _build_full_patch(self) -> list[dict[str, Any]]:
        from forerun.ui import diff

        assert self._session.ui
        return diff(None, self._session.ui.snapshot())
