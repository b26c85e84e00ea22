"""One executor as the chat page shows it: its transcript, its approvals and the turn in progress."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Protocol

from forerun import DEFER, Result, StreamingExecutor
from forerun.agent import TurnStream, events
from forerun.agent.suspension import Decisions
from forerun.sources import End
from forerun.ui.nodes import ROOT
from forerun.web.chat.approvals import ApprovalList, Approver
from forerun.web.chat.entries import State, describe_handler_result
from forerun.web.chat.stopwatch import Stopwatch
from forerun.web.chat.transcript import Transcript

# After these, the conversation is saved. The others come with every token.
_SAVED_EVENTS = (events.CodeEnded, events.CallStarted, events.CallEnded, events.ReplyEnded, events.TurnEnded)
_SETTLE_TIMEOUT_SECONDS = 2
_SETTLE_POLL_SECONDS = 0.01


class AssistantProtocol(Protocol):
    """The part of `forerun.integrations.assistant.Assistant` that the page needs."""

    def stream(self, prompt: str) -> TurnStream[End]: ...
    def stream_resume(self, decisions: Decisions | None = None) -> TurnStream[End]: ...
    def dump_messages(self) -> list[Any]: ...
    def load_messages(self, messages: Iterable[Any]) -> None: ...
    def record_handler_results(self) -> list[Result]: ...


class ConversationPane:
    """`on_change` is called after every change, with True if the change should be saved."""

    def __init__(
        self,
        create_executor: Callable[[Approver], StreamingExecutor],
        create_assistant: Callable[[ConversationPane], AssistantProtocol],
        on_change: Callable[[bool], None],
    ) -> None:
        self._on_change = on_change
        self._stopwatch = Stopwatch()
        self._transcript = Transcript(self._stopwatch.get_time)
        self._times: dict[str, float] = {}  # Of the last turn's first view and its end.
        self._turn_start_time = 0.0
        self._turn: TurnStream[End] | None = None
        self._task: asyncio.Task[None] | None = None
        self._stop_requested = asyncio.Event()
        self._action_count = 0  # Of the user's actions whose handlers have not ended.
        self._view_ids: set[str] = set()
        self._has_open_form = False
        self._was_waiting_for_user = self._was_busy = False  # When the stored record was saved.
        self.approvals = ApprovalList(self._handle_approval_change)
        self.executor = create_executor(self.approvals.request_approval)
        self._assistant = create_assistant(self)

    @property
    def is_busy(self) -> bool:
        return self._task is not None

    @property
    def is_waiting_for_user(self) -> bool:
        return self._has_open_form or bool(self.approvals.get_state())

    def get_state(self) -> State:
        return {
            "entries": self._transcript.get_state(),
            "approvals": self.approvals.get_state(),
            "times": dict(self._times),
            "isBusy": self.is_busy,
            "isHandlingAction": self._action_count > 0,
            "isWaitingForModel": self.is_busy and not (self._transcript.has_open_run or self.is_waiting_for_user),
            "canResume": not self.is_busy and self.executor.has_unfinished_run,
        }

    # Storage

    def dump_record(self) -> State:
        return {
            "entries": self._transcript.get_state(),
            "messages": self._assistant.dump_messages(),
            "times": dict(self._times),
            "isBusy": self.is_busy,
            "isWaitingForUser": self.is_waiting_for_user or bool(self.executor.pending_approvals),
        }

    def load_record(self, record: State) -> None:
        self._transcript = Transcript(self._stopwatch.get_time, record["entries"])
        self._assistant.load_messages(record["messages"])
        self._times = record["times"]
        self._was_busy, self._was_waiting_for_user = record["isBusy"], record["isWaitingForUser"]

    def recover_turn(self) -> None:
        """Continue a stored turn that was waiting for the user, and report any other that did not end."""
        self._read_views()
        if self._was_waiting_for_user and self.executor.has_unfinished_run:
            self.resume_turn()
        elif self._was_busy:
            self._transcript.add_notice("The server stopped before this reply ended.", is_error=True)
            self._on_change(True)

    # Turns

    def start_turn(self, prompt: str) -> None:
        self.collect_handler_results()
        self._transcript.add_prompt(prompt)
        self._times, self._turn_start_time = {}, self._stopwatch.get_time()
        self._start_task(self._assistant.stream(prompt))

    def resume_turn(self) -> None:
        self._turn_start_time = self._stopwatch.get_time() - self._times.get("elapsed", 0)
        self._start_task(None if self.executor.pending_approvals else self._assistant.stream_resume())

    async def dispatch_action(self, handler: str, value: object) -> None:
        """A handler's error is reported in the transcript, beside the calls that it made."""
        self._action_count += 1
        self._on_change(False)
        try:
            await self.executor.ui.act(handler, value)
        finally:
            self._action_count -= 1
            self._on_change(False)
        self.collect_handler_results()

    async def stop_turn(self) -> None:
        """Also cancel the run of a view's handler, which a turn would otherwise wait for."""
        self.executor.cancel_handler()
        if task := self._task:
            self._stop_requested.set()
            if self._turn:
                self._turn.cancel()
            await asyncio.wait([task])

    def append_draft(self, code: str) -> None:
        self._transcript.append_draft(code)
        self._on_change(False)

    def collect_handler_results(self) -> None:
        """Add what the views' handlers and timers did to the transcript and to the model's messages."""
        for result in self._assistant.record_handler_results():
            self._transcript.add_handler_entry(describe_handler_result(result))
            self._on_change(True)

    async def settle_approvals(self) -> None:
        """Before closing: suspend a turn at its open approvals, so that the store keeps them, and deny a handler's."""
        if not self.approvals.get_state():
            return
        last_entry = self._transcript.get_state()[-1]
        with suppress(TimeoutError):
            async with asyncio.timeout(_SETTLE_TIMEOUT_SECONDS):
                while self._turn if self.is_busy else self._transcript.get_state()[-1] is last_entry:
                    self.approvals.resolve_all(DEFER if self.is_busy else False)
                    await asyncio.sleep(_SETTLE_POLL_SECONDS)

    async def aclose(self) -> None:
        """Release the executor. A run that is waiting for the user stays in the store."""
        if self._task:
            self._task.cancel()
        closing = asyncio.create_task(self.executor.aclose(), eager_start=True)
        if self._turn:  # Only now, or it would cancel a waiting run; but at once, or it would request another reply.
            self._turn.cancel()
            await asyncio.gather(self._turn.result, return_exceptions=True)
        await closing

    def _start_task(self, turn: TurnStream[End] | None) -> None:
        self._stop_requested.clear()
        self._turn, self._task = turn, asyncio.create_task(self._follow_turn())
        self._on_change(True)

    async def _follow_turn(self) -> None:
        try:
            while True:
                if not self._turn:
                    self._turn = await self._resume_after_decision()
                async for event in self._turn:
                    self._apply_event(event)
                has_failed = getattr(self._turn.events[-1], "status", "") == "failed"
                self._turn = None
                if has_failed or self._stop_requested.is_set() or not self.executor.pending_approvals:
                    break
        finally:
            self._task = None
            self._on_change(True)

    async def _resume_after_decision(self) -> TurnStream[End]:
        """Ask about the deferred calls of a suspended run. Stop denies them."""
        requests = self.executor.pending_approvals
        decisions = asyncio.create_task(self.approvals.request_approvals(requests))
        stop = asyncio.ensure_future(self._stop_requested.wait())
        try:
            await asyncio.wait([decisions, stop], return_when=asyncio.FIRST_COMPLETED)
        finally:
            stop.cancel()
            decisions.cancel()
        if not self._stop_requested.is_set():
            pairs = zip(requests, decisions.result(), strict=True)
            return self._assistant.stream_resume({request.id: decision is True for request, decision in pairs})
        turn = self._assistant.stream_resume({request.id: False for request in requests})
        turn.cancel()
        return turn

    def _apply_event(self, event: events.TurnEvent) -> None:
        had_open_form = self._has_open_form
        if isinstance(event, events.ViewPatched) and any(_may_change_views(patch["path"]) for patch in event.patches):
            new_view_ids = self._read_views()
            self._transcript.add_views(event.run_id, new_view_ids)
            if new_view_ids or self._has_open_form:
                self._record_time("firstView")
        elif isinstance(event, events.RunEnded):
            self._has_open_form = False
        elif isinstance(event, events.TurnEnded) and event.status == "completed":
            self._record_time("end")
        self._transcript.apply_event(event)
        self._update_stopwatch()
        self._on_change(isinstance(event, _SAVED_EVENTS) or had_open_form != self._has_open_form)

    def _read_views(self) -> list[str]:
        """Update `_has_open_form`, and return the ids of the views that have appeared since the last call."""
        nodes = self.executor.ui.snapshot()
        parts = [nodes[str(child)] for child in nodes[ROOT]["children"] if isinstance(child, int)]
        self._has_open_form = any(part.get("ask") and not part.get("pending") for part in parts)
        view_ids = dict.fromkeys(part["view"] for part in parts if "view" in part and not part.get("ask"))
        new_view_ids = [view_id for view_id in view_ids if view_id not in self._view_ids]
        self._view_ids = set(view_ids)
        return new_view_ids

    def _handle_approval_change(self) -> None:
        self._update_stopwatch()
        self._on_change(True)

    def _update_stopwatch(self) -> None:
        is_paused = self.is_waiting_for_user and not self._transcript.is_code_streaming
        self._stopwatch.set_paused(is_paused)
        if is_paused and self.is_busy:
            self._times["elapsed"] = round(self._stopwatch.get_time() - self._turn_start_time, 2)

    def _record_time(self, name: str) -> None:
        self._times.setdefault(name, round(self._stopwatch.get_time() - self._turn_start_time, 2))


def _may_change_views(path: str) -> bool:
    return (
        path in ("", f"/{ROOT}") or path.startswith(f"/{ROOT}/children") or path.endswith(("/ask", "/pending", "/view"))
    )
