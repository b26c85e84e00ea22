"""Scripted replies. Only the text is scripted: its code runs, and calls the tools, as a model's would."""

import json
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass
from typing import Any

from forerun import Result, StreamingExecutor
from forerun.agent import TurnStream, events, stream_turn
from forerun.agent.conversation import SUSPENDED
from forerun.agent.reply_runner import ReplyRunner, TurnContext
from forerun.agent.suspension import Decisions
from forerun.agent.turn import run_sdk_reply
from forerun.sources import End
from forerun.sources.adapter import TOOL_NAME, ChunkStream
from forerun.testing import paced

_CALL_ID = "call_1"

type Chunk = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Replay:
    """What the user asks, and a reply of prose, code and more prose."""

    title: str
    prompt: str
    before: str = ""
    code: str
    after: str = ""
    tokens_per_second: float = 80


class ScriptedAssistant:
    """Plays a `Replay` as a Chat Completions stream. With `on_draft`, the executor gets the code only at its end."""

    def __init__(self, executor: StreamingExecutor, replay: Replay, on_draft: Callable[[str], None] | None) -> None:
        self._executor = executor
        self._replay = replay
        self._on_draft = on_draft
        self._turn: TurnStream[End] | None = None

    def stream(self, prompt: str) -> TurnStream[End]:
        self._turn = stream_turn(self._executor, [], lambda _messages: self._stream_reply())
        return self._turn

    def stream_resume(self, decisions: Decisions | None = None) -> TurnStream[End]:
        async def resume_reply(context: TurnContext) -> End:
            await ReplyRunner(self._executor, context).resume(_CALL_ID, decisions)
            if self._executor.pending_approvals or context.is_cancelled:
                return SUSPENDED
            return (await run_sdk_reply(self._executor, ChunkStream(self._stream_reply()), TOOL_NAME, context)).end

        self._turn = TurnStream(self._executor, resume_reply, lambda end: end)
        return self._turn

    def dump_messages(self) -> list[Any]:
        return []

    def load_messages(self, messages: Iterable[Any]) -> None:
        """A script does not depend on the conversation."""

    def record_handler_results(self) -> list[Result]:
        return self._executor.take_handler_results()

    async def _stream_reply(self) -> AsyncIterator[Chunk]:
        run_ends = [event for event in (self._turn.events if self._turn else ()) if isinstance(event, events.RunEnded)]
        prose = self._replay.before if not run_ends else "" if run_ends[-1].error else self._replay.after
        async for text in paced(prose, tokens_per_second=self._replay.tokens_per_second):
            yield _create_chunk({"content": text})
        if not run_ends:
            async for chunk in self._stream_call():
                yield chunk
        yield _create_chunk({}, "stop" if run_ends else "tool_calls")

    async def _stream_call(self) -> AsyncIterator[Chunk]:
        code = paced(self._replay.code, tokens_per_second=self._replay.tokens_per_second)
        call = {"index": 0, "id": _CALL_ID, "type": "function"}
        if self._on_draft:
            async for text in code:
                self._on_draft(text)
            arguments = json.dumps({"code": self._replay.code})
            yield _create_chunk({"tool_calls": [call | {"function": {"name": TOOL_NAME, "arguments": arguments}}]})
            return
        yield _create_chunk({"tool_calls": [call | {"function": {"name": TOOL_NAME, "arguments": '{"code":"'}}]})
        async for text in code:
            yield _create_chunk({"tool_calls": [{"index": 0, "function": {"arguments": json.dumps(text)[1:-1]}}]})
        yield _create_chunk({"tool_calls": [{"index": 0, "function": {"arguments": '"}'}}]})


def _create_chunk(delta: Chunk, finish_reason: str | None = None) -> Chunk:
    return {
        "object": "chat.completion.chunk",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
    }
