"""Admits the calls that a worker requests, and applies each change of the run's state to the calls in progress."""

from collections.abc import Mapping

from forerun.journal import entries
from forerun.journal.history import RecordedCall
from forerun.protocol.framing import ProtocolError
from forerun.protocol.worker_messages import CallTool, ClaimPrefetch, StartPrefetch
from forerun.session import error_messages, run_events
from forerun.session.calls.invocation import CallInvoker, CallOwner
from forerun.session.calls.order import CallOrder
from forerun.session.calls.table import CallState, CallTable, ToolCall
from forerun.session.records import RunError
from forerun.session.reporting.result_builder import ResultBuilder
from forerun.session.session_state import SessionState
from forerun.tools import (
    ApprovalRequest,
    CallRefusedError,
    ToolError,
)
from forerun.values import ConversionError

type Decisions = Mapping[str, bool | str]


class CallScheduler:
    def __init__(self, session: SessionState, report: ResultBuilder, seed: str, owner: CallOwner) -> None:
        self.table = CallTable(session, report, seed, owner.send_message)
        self._session = session
        self._report = report
        self._owner = owner
        self._order = CallOrder()
        self._invoker = CallInvoker(session, report, self.table, self._order, owner)
        self.tasks = self._invoker.tasks
        self._is_closed = False
        self._is_restored = False

    @property
    def pending_approvals(self) -> list[ApprovalRequest]:
        deferred_calls = (call for call in self._order.calls if call.state is CallState.DEFERRED)
        return [call.approval_request for call in deferred_calls if call.approval_request]

    @property
    def is_blocked_on_decisions(self) -> bool:
        """Every call that the program has reached is deferred, or behind a deferred call."""
        if not self._order.calls or self._order.get_next_call():
            return False
        return sum(call.number is not None for call in self._order.calls) == self.table.pending_count

    # Messages from the worker

    def handle_call(self, message: CallTool) -> None:
        table = self.table
        if message.call_id != table.call_count + 1:
            raise ProtocolError(f"CallTool.call_id is {message.call_id}, expected {table.call_count + 1}")
        call = self._create_call(message.call_id, message.name, message.payload)
        if error := table.check_argument_budget(call.payload, message.line) or table.check_call_budget(message.line):
            return self._owner.stop(error)
        table.add_call(call)
        table.assign_number(call, message.line)
        if message.may_be_truncated:
            table.end_call(call, "refused")
            return self._owner.stop(error_messages.build_truncated_call_error(call.record, error_messages.UNTERMINATED))
        return self._schedule_call(call)

    def handle_prefetch(self, message: StartPrefetch) -> None:
        table = self.table
        call = self._create_call(message.prefetch_id, message.name, message.payload)
        is_allowed = call.tool is not None and call.tool.prefetch
        if call.wire_id >= 0 or call.wire_id in table.prefetches or not (is_allowed or self._is_restored):
            raise ProtocolError(f"prefetch {call.wire_id} of {message.name} is not allowed")
        if error := table.check_argument_budget(call.payload, None):
            return self._owner.stop(error)
        table.prefetches[call.wire_id] = call
        if is_allowed and not self._is_closed and table.has_prefetch_budget():  # Otherwise it starts when claimed.
            table.add_call(call, is_prefetch=True)
            self._schedule_call(call)
        return None

    def claim_prefetch(self, message: ClaimPrefetch) -> None:
        if error := self.table.check_call_budget(message.line):
            return self._owner.stop(error)
        call = self._pop_prefetch(message.prefetch_id)
        if not call.record.early:
            self.table.add_call(call)
        self.table.assign_number(call, message.line)
        if not call.record.early:
            self._schedule_call(call)
        else:
            self._invoker.start_deadline(call)
        return None

    def discard_prefetch(self, prefetch_id: int) -> None:
        call = self._pop_prefetch(prefetch_id)
        if call.record.early:
            self._invoker.interrupt_call(call)
            call.record.outcome = "discarded"
            self._report.channel.publish(run_events.CallEnded(call.index, call.record))

    # Changes in the run's state

    def release_held_calls(self, truncation_reason: str) -> None:
        """The source has been validated. With a `truncation_reason`, `after_complete` calls are refused."""
        self._invoker.truncation_reason = truncation_reason
        self._invoker.source_validated.set()

    def handle_source_failure(self, *, refuses_new_calls: bool) -> None:
        """No held call may be released any more, nor any call behind one."""
        self._invoker.can_hold_calls = False
        held_calls = [call for call in self._order.calls if call.number]
        self._is_closed |= refuses_new_calls or bool(held_calls)
        for call in held_calls:
            self._invoker.interrupt_call(call)

    def close(self, *, interrupts_tools: bool) -> None:
        """Start no further call. A tool without `prefetch` that has been dispatched is left to finish."""
        self._is_closed, self._invoker.can_hold_calls = True, False
        for prefetch_id in list(self.table.prefetches):
            self.discard_prefetch(prefetch_id)
        for call in list(self.table.active):
            is_dispatched = call.state in (CallState.COMMITTING, CallState.RUNNING)
            if interrupts_tools or not is_dispatched or (call.tool and call.tool.prefetch):
                self._invoker.interrupt_call(call)

    def pause(self) -> None:
        """End the tasks of the blocked calls. `resume` starts new ones, with its caller's context variables."""
        for call in self._order.calls:
            if call.task:
                task, call.task = call.task, None
                task.cancel()

    def detach(self) -> None:
        """The worker is gone. The one that replays the run knows the calls by number, and has no prefetches."""
        for prefetch_id in list(self.table.prefetches):
            self.discard_prefetch(prefetch_id)
        for call in self.table.active:
            call.wire_id = call.number or call.wire_id

    async def restore(self, recorded_calls: list[RecordedCall], *, is_resumable: bool) -> RunError | None:
        """Rebuild the calls of an unfinished run. Return an error if one was interrupted and must not be repeated."""
        self._is_restored = True
        error = None
        for recorded in recorded_calls:
            call, progress = self.table.restore_call(recorded), recorded.progress
            is_repeatable = call.tool is not None and (call.tool.prefetch or call.tool.idempotent)
            if isinstance(progress, entries.CallEnded):
                if progress.outcome == "unknown" and progress.error_name is None:
                    error = error_messages.build_interrupted_call_error(call.record)
                continue
            call.is_approved = isinstance(progress, entries.CallApproved | entries.CallStarted)
            if isinstance(progress, entries.CallStarted) and not is_repeatable:
                error = error_messages.build_interrupted_call_error(call.record)
            self._order.add_call(call)
            if isinstance(progress, entries.CallDeferred) and is_resumable:
                call.state, call.approval_request = CallState.DEFERRED, await self._rebuild_request(call)
        return error

    def resume(self, decisions: Decisions) -> None:
        denied_calls = []
        for call in self._order.calls:
            if call.state is CallState.DEFERRED and call.approval_request and call.approval_request.id in decisions:
                decision = decisions[call.approval_request.id]
                self._report.channel.publish(run_events.ApprovalResolved(call.index, decision is True))
                if decision is True:
                    call.state, call.is_approved = CallState.AUTHORIZING, True
                    self._session.journal.append(entries.CallApproved(call.number or 0))
                else:
                    denied_calls.append((call, f": {decision}" if decision else ""))
        for call, reason in denied_calls:
            self._invoker.fail_call(
                call, CallRefusedError(f"{call.record.name} was not approved, so it did not run{reason}")
            )
        for call in list(self._order.calls):
            if call.state is not CallState.DEFERRED and not call.task and call in self.table.active:
                self._invoker.start_task(call)
        self._order.wake_next_call()

    def _create_call(self, wire_id: int, name: str, payload: bytes) -> ToolCall:
        call = self.table.create_call(wire_id, name, payload)
        if call.tool is None and not self._is_restored:
            raise ProtocolError(f"there is no tool named {name!r:.60}")
        return call

    def _pop_prefetch(self, prefetch_id: int) -> ToolCall:
        if call := self.table.prefetches.pop(prefetch_id, None):
            return call
        raise ProtocolError(f"there is no pending prefetch {prefetch_id}")

    def _schedule_call(self, call: ToolCall) -> None:
        is_held = call.tool is not None and (call.tool.after_complete or call.tool.approve is not None)
        if self._is_closed or (is_held and not self._invoker.can_hold_calls):
            self.table.end_call(call, "refused")
            self._owner.stop()
        else:
            self._order.add_call(call)
            self._invoker.start_task(call)

    async def _rebuild_request(self, call: ToolCall) -> ApprovalRequest:
        name, approval_id = call.record.name, self.table.get_approval_id(call)
        try:
            return (await self._session.registry.bind_payload(name, call.payload)).build_approval_request(approval_id)
        except ToolError, ConversionError:  # The tool has changed. If approved, the call is refused with this error.
            return ApprovalRequest(name, call.record.args, {}, approval_id)
