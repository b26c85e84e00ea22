"""A scripted model and tools for `TurnQueue`. As a script, this is a worker process that dies at a given point."""

import asyncio
import json
import os
import sys
import uuid
from functools import partial
from pathlib import Path

from forerun import DEFER, SessionStore, StreamingExecutor, tool
from forerun.integrations.dbos import TurnQueue


def build_chunk(delta, finish_reason=None):
    return {
        "object": "chat.completion.chunk",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
    }


def create_queue(url, effect_log, crash_point=None):
    """The model runs a user's message as code, and answers any other message by repeating it."""

    def crash_at(point):
        if point == crash_point:
            os._exit(9)

    async def pay(name: str) -> str:
        with open(effect_log, "a") as log:
            print(name, file=log)
        crash_at(f"pay {name}")
        return f"paid {name}"

    async def request_reply(_, messages):
        last = messages[-1]
        if last["role"] == "tool" or last["content"].startswith("[System note]"):
            crash_at("answer")
            yield build_chunk({"content": last["content"]}, "stop")
        elif last["content"] == "raise":
            raise ConnectionError("secret detail")
        else:
            function = {"name": "run_typescript", "arguments": json.dumps({"code": last["content"]})}
            call = {"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}
            yield build_chunk({"tool_calls": [call]}, "tool_calls")

    context = {"pay": pay, "refund": tool(pay, approve=lambda _: DEFER)}
    create_executor = partial(StreamingExecutor, context=context)
    return TurnQueue(SessionStore(url), request=request_reply, create_executor=create_executor)


async def run_until_crash(url, effect_log, crash_point, code):
    """Submit `code`, and approve whatever it asks for as the turn "decision"."""
    async with create_queue(url, Path(effect_log), crash_point) as queue:
        outcome = await queue.wait_for_outcome(await queue.submit("chat", code, turn_id="message"))
        decisions = {approval.id: True for approval in outcome.pending_approvals}
        await queue.wait_for_outcome(await queue.decide("chat", decisions, turn_id="decision"))


if __name__ == "__main__":
    asyncio.run(run_until_crash(*sys.argv[1:]))
