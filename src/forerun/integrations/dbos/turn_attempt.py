"""One attempt at a turn. After a crash another process makes a new attempt, which must not repeat any effect.

The conversation is saved before each model request. Runs after that checkpoint are in the session's journal but not in
the messages, so a new attempt finishes the last of them, and then tells the model what they did.
"""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from forerun import StreamingExecutor
from forerun.agent import TurnStream, stream_turn
from forerun.agent.events import ReplyStarted, TextDelta, TurnEnded, TurnEvent
from forerun.agent.run_observer import describe_approval
from forerun.integrations.dbos.conversation import Conversation, TurnOutcome

_RECOVERY_NOTE = (
    "[System note] The server restarted during your last reply. The code below has already run. "
    "Do not repeat its calls. Continue from here.\n\n{runs}"
)


@dataclass(frozen=True, slots=True)
class ModelAdapter:
    request: Callable[[StreamingExecutor, list[Any]], object]
    build_user_message: Callable[[str], object]
    max_steps: int


@dataclass(frozen=True, slots=True)
class TurnAttempt:
    executor: StreamingExecutor
    conversation: Conversation
    model: ModelAdapter
    publish_events: Callable[[Sequence[TurnEvent]], Awaitable[None]]

    async def run_turn(self, turn_id: str, prompt: str | None, decisions: dict[str, bool | str]) -> dict[str, Any]:
        """Run or continue the turn, and return its `TurnOutcome` as a dict."""
        checkpoint = self.conversation.checkpoint
        is_retry = checkpoint.turn_id == turn_id
        if is_retry and checkpoint.outcome:
            return checkpoint.outcome
        pending_ids = {request.id for request in self.executor.pending_approvals}
        if unknown_ids := not is_retry and sorted(decisions.keys() - pending_ids):
            return asdict(self._build_outcome("failed", f"No approval is pending with the ids {unknown_ids}."))

        if not is_retry:
            checkpoint.turn_id, checkpoint.outcome = turn_id, None
            if prompt is not None:
                await self._report_unsaved_runs()
                checkpoint.messages.append(self.model.build_user_message(prompt))
            else:  # Any result of the suspended run in the messages is about to be outdated.
                checkpoint.run_count = min(checkpoint.run_count, self.executor.run_count - 1)
        await self.conversation.save()

        is_run_in_messages = checkpoint.suspended_run_number == self.executor.run_count
        if decisions and decisions.keys() <= pending_ids and is_run_in_messages:
            outcome = await self._request_replies(decisions)
        else:
            if self.executor.run_count > checkpoint.run_count and self.executor.has_unfinished_run:
                await self.executor.resume({id_: decisions[id_] for id_ in decisions.keys() & pending_ids}).result
            if self.executor.run_count > checkpoint.run_count and self.executor.pending_approvals:
                outcome = self._build_outcome("suspended")
                await self.publish_events([TurnEnded("suspended", pending_approvals=outcome.pending_approvals)])
            else:
                await self._report_unsaved_runs()
                outcome = await self._request_replies(None)
        checkpoint.outcome = asdict(outcome)
        await self.conversation.save()
        return checkpoint.outcome

    async def _report_unsaved_runs(self) -> None:
        checkpoint = self.conversation.checkpoint
        if self.executor.run_count > checkpoint.run_count:
            note = _RECOVERY_NOTE.format(runs=await self.executor.describe_runs(checkpoint.run_count))
            checkpoint.messages.append(self.model.build_user_message(note))
            checkpoint.run_count = self.executor.run_count

    async def _request_replies(self, decisions: dict[str, bool | str] | None) -> TurnOutcome:
        checkpoint = self.conversation.checkpoint

        async def save_and_request(messages: list[Any]) -> object:
            checkpoint.run_count = self.executor.run_count
            await self.conversation.save()
            stream = self.model.request(self.executor, messages)
            return await stream if inspect.isawaitable(stream) else stream

        turn = stream_turn(
            self.executor, checkpoint.messages, save_and_request, decisions=decisions, max_steps=self.model.max_steps
        )
        try:
            await self._forward_events(turn)
        finally:
            turn.cancel()
        end = turn.events[-1]
        assert isinstance(end, TurnEnded)
        if end.status != "failed":  # After a failure, the next turn reports any run that the messages lack.
            if end.status == "suspended" and self.executor.run_count > checkpoint.run_count:
                checkpoint.suspended_run_number = self.executor.run_count
            checkpoint.run_count = self.executor.run_count
        return TurnOutcome(end.status, _get_last_reply_text(turn.events), end.message, end.pending_approvals)

    async def _forward_events(self, turn: TurnStream[Any]) -> None:
        """Each write is a commit, so the events that arrive during one are written together by the next."""
        event_count = 0
        while await anext(turn.follow(event_count), None):
            batch = turn.events[event_count:]
            await self.publish_events(batch)
            event_count += len(batch)

    def _build_outcome(self, status: Any, message: str = "") -> TurnOutcome:
        return TurnOutcome(status, "", message, [describe_approval(item) for item in self.executor.pending_approvals])


def _get_last_reply_text(events: Sequence[TurnEvent]) -> str:
    start = max((index for index, event in enumerate(events) if isinstance(event, ReplyStarted)), default=0)
    return "".join(event.text for event in events[start:] if isinstance(event, TextDelta))
