"""A turn of several replies from a provider's SDK."""

from collections.abc import Callable
from typing import Any

from forerun.agent.reply_runner import CANCELLED, TurnContext
from forerun.agent.suspension import Decisions, resume_run
from forerun.agent.turn import run_sdk_reply
from forerun.agent.turn_stream import TurnStream
from forerun.session import StreamingExecutor
from forerun.sources import End
from forerun.sources.adapter import TOOL_NAME, ChunkStream

SUSPENDED = End("whole", "The answer is waiting for an approval.", is_partial=True)


def end_at_step_limit(max_steps: int) -> End:
    return End("truncated", f"The model was still running code after {max_steps} replies.")


def describe_unknown_tool(name: str) -> str:
    return f"{name} cannot be called directly. Call it from code."


def stream_turn(
    executor: StreamingExecutor,
    messages: list[Any],
    request: Callable[[list[Any]], object],
    *,
    decisions: Decisions | None = None,
    name: str = TOOL_NAME,
    fences: bool = False,
    max_steps: int = 25,
) -> TurnStream[End]:
    """Request replies and run their code in the background, until the model answers without code.

    Args:
        messages: The conversation, in the API's format. Each reply and its results are appended to it.
        request: Takes the messages, and returns the SDK's stream or an awaitable of it. It runs on the event loop.
        decisions: Resume the suspended run with these first.
        name: The name of the code tool.
        fences: Run the replies' Markdown fences, in place of calls of the code tool.
        max_steps: The maximum number of replies.
    """
    if max_steps < 1:
        raise ValueError(f"stream_turn(): max_steps must be at least 1, got {max_steps!r}")

    async def run_turn(context: TurnContext) -> End:
        if decisions is not None and (await resume_run(executor, messages, decisions, context)).pending_approvals:
            return SUSPENDED
        for _ in range(max_steps):
            if context.is_cancelled:
                return CANCELLED
            turn = await run_sdk_reply(executor, ChunkStream(request(list(messages))), name, context, fences=fences)
            messages.extend(
                turn.build_messages({call.id: describe_unknown_tool(call.name) for call in turn.other_calls})
            )
            if turn.pending_approvals:
                return SUSPENDED
            if turn.is_final or turn.end.exception:
                return turn.end
        return end_at_step_limit(max_steps)

    return TurnStream(executor, run_turn, lambda end: end)
