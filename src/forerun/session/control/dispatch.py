"""Routes each of a worker's messages to the part of the run that handles it."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from forerun.journal.entries import TraceRecorded
from forerun.protocol import worker_messages as messages
from forerun.protocol.framing import ProtocolError
from forerun.session import error_messages
from forerun.session.records import RunError
from forerun.session.reporting.result_builder import MAX_TEXT_LENGTH
from forerun.session.state import RunState, SourceState

if TYPE_CHECKING:
    from forerun.session.control.controller import RunController

MAX_ERRORS = 1000
MAX_TRACE_BYTES = 64 * 2**20

_MAX_STALE_WAITS_PER_REPLY = 4
_STALE_WAIT_SECONDS = 0.05
_OUT_OF_MEMORY = re.compile(r"^Array buffer allocation failed|^Data cannot be cloned, out of memory|: Out of memory$")


def dispatch_message(run: RunController, message: messages.WorkerMessage) -> None:
    message_type = type(message)
    if handler := _HANDLERS.get(message_type):
        handler(run, message)
    elif not (handler := _HANDLERS_UNTIL_STOP.get(message_type)):
        raise ProtocolError(f"{message_type.__name__} is not allowed in {run.state}")
    elif run.state is not RunState.STOPPING:
        handler(run, message)


def _handle_call(run: RunController, message: messages.CallTool) -> None:
    run.report.is_awaiting_user = False
    run.calls.handle_call(message)


def _handle_waiting(run: RunController, message: messages.Waiting) -> None:
    report = run.report
    report.is_awaiting_user = message.reason == "user" and run.session.ui is not None
    if message.delay_ms is None and not report.is_awaiting_user:
        raise ProtocolError(f"Waiting(reason={message.reason!r}) has no delay")
    awaits_source = message.reason == "source" and run.source.state is SourceState.STREAMING
    is_sleeping = not (report.is_awaiting_user or awaits_source or run.calls.table.pending_count)
    seconds = None if message.delay_ms is None else message.delay_ms / 1000
    # The message may have crossed with the reply or the source that it waits for. A worker that still waits repeats it
    # after Wake. Each reply excuses only a few, so that a worker cannot use this to evade `max_sleep`.
    allowed_count = _MAX_STALE_WAITS_PER_REPLY * (run.calls.table.call_count + 1)
    if is_sleeping and message.reason != "timer" and seconds is not None and run.link.stale_wait_count < allowed_count:
        run.link.stale_wait_count += 1
        seconds, is_sleeping = min(seconds, _STALE_WAIT_SECONDS), False
    run.watchdog.start_wait(seconds, is_sleeping=is_sleeping)
    report.channel.events.emit_event()
    report.release_prose()
    if report.is_awaiting_user:
        run.suspension.handle_user_wait(has_timer=message.delay_ms is not None)


def _handle_error(run: RunController, message: messages.UncaughtError | messages.FatalError) -> None:
    name, text = message.name[:MAX_TEXT_LENGTH], message.message[:MAX_TEXT_LENGTH]
    error = RunError("runtime", text, name, message.line, message.column, message.earlier_run)
    if name in ("RangeError", "DataCloneError") and _OUT_OF_MEMORY.search(text):
        run.stop(error_messages.build_memory_error(run.session.options.max_memory, error.line))
        run.kill_worker()  # Variables may still hold what filled the memory.
    elif isinstance(message, messages.FatalError):
        run.report.failed_statement = message.start, run.report.source.length if message.end is None else message.end
        run.stop(error)
    elif len(run.report.errors) >= MAX_ERRORS:
        run.stop(RunError("limit", f"The program raised more than {MAX_ERRORS:,} errors."))
    else:
        run.report.add_error(error)


def _handle_view_update(run: RunController, message: messages.ViewUpdate) -> None:
    if not run.session.ui:
        raise ProtocolError("ViewUpdate arrived, and ui is off")
    from forerun.ui import ViewError

    try:
        run.report.add_patches(run.session.ui.receive(message.payload), len(message.payload))
    except ViewError as error:
        run.report.add_patches(error.patches, len(message.payload))
        if run.state is not RunState.SUSPENDED:
            run.stop(RunError("runtime", str(error), "ViewError"))


def _handle_action_ack(run: RunController, message: messages.ActionAck) -> None:
    run.actions.handle_ack(message)
    run.session.journal.schedule_commit()
    run.probe_if_blocked()


def _handle_trace(run: RunController, message: messages.Trace) -> None:
    run.link.trace_byte_count += len(message.payload)
    if run.link.trace_byte_count <= MAX_TRACE_BYTES:
        run.session.journal.append(TraceRecorded(message.payload))
    else:
        text = f"The program's timers, replies and clock readings take more than {MAX_TRACE_BYTES >> 20} MiB to record."
        run.stop(RunError("limit", text))
        run.kill_worker()


def _handle_value(run: RunController, message: messages.RunValue) -> None:
    run.report.encoded_value = message.payload


def _handle_invalid_source(run: RunController, message: messages.SourceInvalid) -> None:
    text = message.message[:MAX_TEXT_LENGTH]
    run.source.handle_syntax_error(RunError("parse", text, "SyntaxError", message.line, message.column))


def _handle_late_declaration(run: RunController, message: messages.LateDeclaration) -> None:
    run.stop(error_messages.build_late_declaration_error(message.name[:MAX_TEXT_LENGTH], message.line, message.column))


type _Handlers = dict[type, Callable[[RunController, Any], object]]

_HANDLERS: _Handlers = {
    messages.Output: lambda run, message: run.report.add_output(message.text),
    messages.OutputSkipped: lambda run, message: run.report.output.count_dropped(message.character_count),
    messages.StatementDone: lambda run, message: run.report.end_statement(message.start, message.end),
    messages.Note: lambda run, message: run.report.add_note(message.text),
    messages.ViewUpdate: _handle_view_update,
    messages.ActionAck: _handle_action_ack,
    messages.Trace: _handle_trace,
    messages.RunEnded: lambda run, message: run.handle_run_ended(message),
}

# These are ignored once the run is stopping: the worker may have sent them before it read StopRun.
_HANDLERS_UNTIL_STOP: _Handlers = {
    messages.StatementStarted: lambda run, message: run.report.start_statement(message.start, message.end),
    messages.StatementPaused: lambda run, _: run.report.timeline.set_current_statement(None),
    messages.CallTool: _handle_call,
    messages.StartPrefetch: lambda run, message: run.calls.handle_prefetch(message),
    messages.ClaimPrefetch: lambda run, message: run.calls.claim_prefetch(message),
    messages.DiscardPrefetch: lambda run, message: run.calls.discard_prefetch(message.prefetch_id),
    messages.Waiting: _handle_waiting,
    messages.Idle: lambda run, message: run.suspension.handle_idle(message.probe_id),
    messages.SourceValidated: lambda run, _: run.source.handle_validation(),
    messages.SourceInvalid: _handle_invalid_source,
    messages.LateDeclaration: _handle_late_declaration,
    messages.LimitExceeded: lambda run, message: run.stop(
        RunError("limit", message.message[:MAX_TEXT_LENGTH], line=message.line)
    ),
    messages.UncaughtError: _handle_error,
    messages.FatalError: _handle_error,
    messages.RunValue: _handle_value,
}
