"""The bookkeeping of one run's tool calls: numbers, budgets, journal entries and replies.

The limits are enforced here, whatever the worker sends.
"""

import asyncio
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal

from forerun.journal.entries import CallEnded, CallRequested
from forerun.journal.history import RecordedCall
from forerun.protocol.framing import ProtocolError
from forerun.protocol.host_messages import CallError, CallResult, HostMessage
from forerun.session import run_events
from forerun.session.recorded_runs import build_call_record, decode_arguments
from forerun.session.records import Call, RunError
from forerun.session.reporting.result_builder import ResultBuilder
from forerun.session.session_state import SessionState
from forerun.tools import ApprovalRequest, Tool
from forerun.values import count_items

MAX_ARGUMENT_BYTES = 256 * 2**20
_BYTES_PER_ITEM = 64  # `calls` keeps every argument, and `[],` is far larger as a Python list.

type EndOutcome = Literal["ok", "error", "refused", "unknown"]


class CallState(Enum):
    AUTHORIZING = auto()
    """Its arguments are being validated, or it waits for the complete source or an `approve` callback."""
    DEFERRED = auto()
    BLOCKED = auto()
    """It is authorized, and waits for an earlier call to start."""
    QUEUED = auto()
    """It waits for a `max_concurrency` slot."""
    COMMITTING = auto()
    RUNNING = auto()


@dataclass(slots=True, eq=False)
class ToolCall:
    wire_id: int
    """The id by which the worker knows the call: its number, or its negative prefetch id."""
    record: Call
    tool: Tool[..., Any] | None
    """None if a restored run calls a tool that the context no longer has."""
    payload: bytes
    request_time: float
    index: int = -1
    """Its position in `run.calls`."""
    number: int | None = None
    """Its position in program order, from 1. None for a prefetch that has not been claimed."""
    state: CallState = CallState.AUTHORIZING
    is_approved: bool = False
    approval_request: ApprovalRequest | None = None
    ending: CallEnded | None = None
    """The journal entry of a prefetch that ended before it was claimed."""
    task: asyncio.Task[Any] | None = None
    waiter: asyncio.Future[None] | None = None
    deadline: asyncio.TimerHandle | None = None


class CallTable:
    def __init__(
        self, session: SessionState, report: ResultBuilder, seed: str, send_message: Callable[[HostMessage], None]
    ) -> None:
        self.active: dict[ToolCall, None] = {}
        """The calls that have not ended, in the order of their arrival."""
        self.prefetches: dict[int, ToolCall] = {}
        """The prefetches that have been neither claimed nor discarded."""
        self.pending_count = 0
        """How many active calls the program has reached."""
        self.call_count = 0
        self._end_waiter: asyncio.Future[None] | None = None
        self._session = session
        self._report = report
        self._seed = seed
        self._key_prefix = ""
        self._send_message = send_message
        self._unclaimed_count = 0
        self._argument_bytes = 0

    def get_idempotency_key(self, call: ToolCall) -> str:
        """Return the call's idempotency key, which is the same in every process that restores the run."""
        self._key_prefix = self._key_prefix or hashlib.blake2b(self._seed.encode(), digest_size=12).hexdigest()
        return f"{self._key_prefix}-{call.number or call.wire_id}"

    def get_approval_id(self, call: ToolCall) -> str:
        """Return an id that is valid only for this call with these arguments."""
        prefix = f"{self._seed} {call.number} {call.record.name} ".encode()
        return hashlib.blake2b(prefix + call.payload, digest_size=12).hexdigest()

    def check_argument_budget(self, payload: bytes, line: int | None) -> RunError | None:
        if not payload.startswith(b"["):
            raise ProtocolError("the arguments of a call are not a list")
        self._argument_bytes += len(payload) + _BYTES_PER_ITEM * count_items(payload)
        if self._argument_bytes <= MAX_ARGUMENT_BYTES:
            return None
        message = f"The run's tool calls have arguments that would take over {MAX_ARGUMENT_BYTES >> 20} MiB in all."
        return RunError("limit", message, line=line)

    def check_call_budget(self, line: int | None) -> RunError | None:
        """Only the calls that the program reaches count, so a wrong prediction never causes this error."""
        limit = self._session.options.max_calls
        if limit is None or self.call_count < limit:
            return None
        return RunError("limit", f"The program made more than max_calls={limit:,} tool calls.", line=line)

    def has_prefetch_budget(self) -> bool:
        options = self._session.options
        if options.max_calls is not None and self.call_count + len(self.prefetches) > options.max_calls:
            return False
        return options.max_unclaimed_prefetches is None or self._unclaimed_count < options.max_unclaimed_prefetches

    def create_call(self, wire_id: int, name: str, payload: bytes) -> ToolCall:
        tool = self._session.registry.tools.get(name)
        return ToolCall(wire_id, Call(name, []), tool, payload, self._report.timeline.get_elapsed_seconds())

    def add_call(self, call: ToolCall, *, is_prefetch: bool = False) -> None:
        call.index, call.record.early = len(self._report.calls), is_prefetch
        self._unclaimed_count += is_prefetch
        self._report.calls.append(call.record)
        self.active[call] = None

    def assign_number(self, call: ToolCall, line: int | None) -> None:
        """The program has reached the call."""
        self.call_count += 1
        self.pending_count += call in self.active
        self._unclaimed_count -= call.record.early
        call.number, call.record.line = self.call_count, line
        journal = self._session.journal
        journal.append(CallRequested(call.number, call.record.name, line, call.request_time * 1000, call.payload))
        if call.ending:
            call.ending.number = call.number
            journal.append(call.ending)

    def restore_call(self, recorded: RecordedCall) -> ToolCall:
        request, record = recorded.request, build_call_record(recorded)
        tool = self._session.registry.tools.get(request.name)
        self.call_count = request.number
        call = ToolCall(request.number, record, tool, request.payload, request.elapsed_ms / 1000, number=request.number)
        call.index = len(self._report.calls)
        self._report.calls.append(record)
        if not isinstance(recorded.progress, CallEnded):
            self.active[call] = None
            self.pending_count += 1
        return call

    async def wait_until_empty(self) -> None:
        """Wait for the active calls to end. `tool_timeout` bounds each one that is running."""
        while self.active:
            self._end_waiter = asyncio.get_running_loop().create_future()
            await self._end_waiter

    def end_call(
        self, call: ToolCall, outcome: EndOutcome, payload: bytes = b"", error: tuple[str, str] | None = None
    ) -> None:
        """Record the outcome, and reply with `payload` or with the name and message in `error`, if there is either."""
        del self.active[call]
        if self._end_waiter and not self._end_waiter.done():
            self._end_waiter.set_result(None)
        if call.deadline:
            call.deadline.cancel()
        record = call.record
        record.outcome, record.ended = outcome, self._report.timeline.get_elapsed_seconds()
        duration_ms = max(0.0, round((record.ended - call.request_time) * 1000, 3))
        if error:
            self._send_message(CallError(call.wire_id, duration_ms, *error))
        elif payload:
            self._send_message(CallResult(call.wire_id, duration_ms, payload))
        if not record.args and record.started is None:
            record.args = decode_arguments(call.payload)
        error_name, error_message = error or (None, "")
        call.ending = CallEnded(call.number or 0, outcome, duration_ms, error_name, error_message, payload)
        if call.number:
            self.pending_count -= 1
            self._session.journal.append(call.ending)
            self._session.journal.schedule_commit()
        if self._report.channel.listeners and (call.number or call.wire_id in self.prefetches):
            self._report.channel.publish(run_events.CallEnded(call.index, record))
