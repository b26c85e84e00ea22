"""Takes one tool call through validation, approval, the concurrency queue and the journal to its tool and its end."""

import asyncio
import logging
from typing import Protocol

from forerun.journal import entries
from forerun.protocol.host_messages import HostMessage
from forerun.session import error_messages, run_events
from forerun.session.calls.order import CallOrder
from forerun.session.calls.table import CallState, CallTable, EndOutcome, ToolCall
from forerun.session.records import RunError
from forerun.session.reporting.result_builder import ResultBuilder
from forerun.session.session_state import SessionState
from forerun.tools import (
    CURRENT_CALL,
    DEFER,
    ApprovalRequest,
    BoundCall,
    CallRefusedError,
    CurrentCall,
    DeferCall,
    ToolError,
    UnknownOutcomeError,
    describe_failure,
)
from forerun.values import ConversionError

_logger = logging.getLogger("forerun")
_OUTCOMES_OF_INTERRUPTION: dict[str, EndOutcome] = {"ok": "ok", "running": "unknown", "unknown": "unknown"}


class CallOwner(Protocol):
    def send_message(self, message: HostMessage) -> None: ...
    def stop(self, error: RunError | None = None) -> None: ...
    def probe_if_blocked(self) -> None: ...


class CallInvoker:
    def __init__(
        self, session: SessionState, report: ResultBuilder, table: CallTable, order: CallOrder, owner: CallOwner
    ) -> None:
        self.tasks: set[asyncio.Task[None]] = set()
        self.source_validated = asyncio.Event()
        self.truncation_reason = ""
        self.can_hold_calls = True
        """False once the source has failed or the run is stopping, since no held call would ever be released."""
        self._loop = asyncio.get_running_loop()
        self._session = session
        self._report = report
        self._table = table
        self._order = order
        self._owner = owner

    def start_task(self, call: ToolCall) -> None:
        """The task starts eagerly, so a tool that never suspends is answered in this iteration of the event loop."""
        context = self._report.channel.context.copy()
        task = asyncio.Task(self._perform_call(call), loop=self._loop, context=context, eager_start=True)
        if not task.done():
            self.tasks.add(task)
            task.add_done_callback(self.tasks.discard)
            self.start_deadline(call)

    def start_deadline(self, call: ToolCall) -> None:
        """`tool_timeout` applies once the tool is running and the program has reached the call."""
        timeout = self._session.options.tool_timeout
        if timeout is not None and call.state is CallState.RUNNING and call.number and call in self._table.active:
            call.deadline = self._loop.call_later(timeout, self._expire_call, call, timeout)

    def fail_call(self, call: ToolCall, error: BaseException) -> None:
        outcome: EndOutcome = "error"
        if call.state is not CallState.RUNNING or isinstance(error, CallRefusedError):
            outcome = "unknown" if call.record.outcome == "unknown" else "refused"
        elif isinstance(error, UnknownOutcomeError):
            outcome = "unknown"
        if call.state is CallState.RUNNING and not isinstance(error, ToolError):
            _logger.error("Tool %s raised %s", call.record.name, type(error).__name__, exc_info=error)
        elif call.state is not CallState.RUNNING and (cause := _get_unexpected_cause(error)):
            _logger.error("Validating or approving a call to %s failed", call.record.name, exc_info=cause)
        call.record.exception = error
        self._order.remove_call(call)
        self._table.end_call(call, outcome, error=describe_failure(error))

    def interrupt_call(self, call: ToolCall) -> None:
        if call in self._table.active:
            self._order.remove_call(call)
            self._table.end_call(call, _OUTCOMES_OF_INTERRUPTION.get(call.record.outcome, "refused"))
            if call.task:
                call.task.cancel()

    async def _perform_call(self, call: ToolCall) -> None:
        task = call.task = asyncio.current_task(self._loop)
        try:
            bound = await self._session.registry.bind_payload(call.record.name, call.payload)
            call.record.args = bound.args
            if not (bound.tool.after_complete or bound.tool.approve) or await self._authorize_call(call, bound):
                call.state = CallState.BLOCKED
                if not self._order.release_call(call):
                    self._loop.call_soon(self._owner.probe_if_blocked)
                    await self._order.wait_for_release(call)
                await self._invoke_tool(call, bound)
        except KeyboardInterrupt, GeneratorExit:
            raise
        except BaseException as error:
            if call.task is task and call in self._table.active:  # Otherwise it has been paused or interrupted.
                self.fail_call(call, error)
        finally:
            if call.task is task:
                call.task = None
        if self._order.calls or self._report.is_awaiting_user:
            self._owner.probe_if_blocked()

    async def _authorize_call(self, call: ToolCall, bound: BoundCall) -> bool:
        """Return whether the call may start. Raises ToolError if it is denied."""
        if bound.tool.after_complete:
            await self.source_validated.wait()
            if self.truncation_reason:
                self._owner.stop(error_messages.build_truncated_call_error(call.record, self.truncation_reason))
        if bound.tool.approve and not call.is_approved and call in self._table.active:
            request = self._announce_request(call, bound)
            try:
                if await bound.request_approval(request) is DEFER:
                    self._defer_call(call)
                    return False
                call.is_approved = True
            finally:
                if call.state is not CallState.DEFERRED:
                    self._report.channel.publish(run_events.ApprovalResolved(call.index, call.is_approved))
        return call in self._table.active  # An approver can swallow its cancellation.

    async def _invoke_tool(self, call: ToolCall, bound: BoundCall) -> None:
        call.state, record = CallState.QUEUED, call.record
        acquired_semaphores = []
        try:
            for semaphore in self._session.get_semaphores(bound.tool):
                await semaphore.acquire()
                acquired_semaphores.append(semaphore)
            if self._session.journal.is_durable and not await self._commit_start(call, bound):
                return None
            call.state = CallState.RUNNING
            record.outcome, record.started = "running", self._report.timeline.get_elapsed_seconds()
            if self._report.channel.listeners:
                self._report.channel.publish(run_events.CallStarted(call.index, record))
            if call.task in self.tasks:  # During an eager start, `start_task` does this only if the tool suspends.
                self.start_deadline(call)
            CURRENT_CALL.set(CurrentCall(record.name, self._table.get_idempotency_key(call), self._session.id))
            result = await bound.invoke()
        except DeferCall:
            if not (call.number and self.can_hold_calls and call in self._table.active):
                raise CallRefusedError(f"{record.name} needs approval, so it did not run") from None
            self._announce_request(call, bound)
            self._order.add_call(call)
            return self._defer_call(call)
        finally:
            for semaphore in acquired_semaphores:
                semaphore.release()
        if call in self._table.active:
            await self._return_result(call, bound, result)
        return None

    async def _commit_start(self, call: ToolCall, bound: BoundCall) -> bool:
        """A `prefetch` tool may be repeated, so it only keeps its order behind the commits of earlier calls."""
        journal = self._session.journal
        call.state = CallState.COMMITTING
        if call.number:
            journal.append(entries.CallStarted(call.number))
            journal.schedule_commit()
        try:
            await (journal.confirm_ownership() if bound.tool.prefetch else journal.commit())
        except Exception as error:
            self._owner.stop(error_messages.build_store_error(error))
            self.interrupt_call(call)
        return call in self._table.active

    async def _return_result(self, call: ToolCall, bound: BoundCall, result: object) -> None:
        record, payload, failure = call.record, b"", None
        record.outcome, record.result = "ok", result
        try:
            payload = record.encoded_result = await bound.encode_result(result)
        except Exception as error:
            record.exception = error
            cause = error if isinstance(error, ConversionError) else f"reading it raised {type(error).__name__}"
            failure = "ConversionError", f"{record.name} ran, but its result cannot be passed to the code: {cause}"
            _logger.error("The result of tool %s cannot be passed to the code", record.name, exc_info=error)
        self._table.end_call(call, "ok", payload, failure)

    def _expire_call(self, call: ToolCall, timeout: float) -> None:
        message = f"{call.record.name} took longer than tool_timeout={timeout:g} s."
        self._owner.stop(RunError("timeout", message, line=call.record.line))
        self.interrupt_call(call)

    def _announce_request(self, call: ToolCall, bound: BoundCall) -> ApprovalRequest:
        request = call.approval_request = bound.build_approval_request(self._table.get_approval_id(call))
        self._session.journal.schedule_commit()  # The wait may be long, and the user's last input must survive it.
        self._report.channel.publish(run_events.ApprovalRequested(call.index, request))
        return request

    def _defer_call(self, call: ToolCall) -> None:
        if call in self._table.active:
            if call.deadline:
                call.deadline.cancel()
            call.state, call.is_approved = CallState.DEFERRED, False
            call.record.outcome, call.record.started = "held", None
            self._session.journal.append(entries.CallDeferred(call.number or 0))
            self._session.journal.schedule_commit()
            self._order.wake_next_call()


def _get_unexpected_cause(error: BaseException) -> BaseException | None:
    cause = error.__cause__ if isinstance(error, ToolError | ConversionError) else error
    return None if isinstance(cause, ToolError | ConversionError) else cause
