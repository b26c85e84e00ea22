"""A support assistant on three worker processes. Conversations, variables and approvals survive restarts and crashes.

pip install ".[dbos,openai]" fastapi uvicorn
python examples/durable_fastapi.py

curl localhost:8000/chats/42/messages --json '{"text": "Refund my late orders."}'
curl localhost:8000/chats/42/decisions --json '{"<id from pending_approvals>": true}'

Without OPENAI_API_KEY, a scripted model replies. For several machines, set DATABASE_URL to a PostgreSQL database.
The example has no authentication: check in each route that the chat belongs to the caller.
"""

import json
import os
import uuid
from contextlib import asynccontextmanager
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import uvicorn
from fastapi import Body, FastAPI
from openai import AsyncOpenAI

from forerun import DEFER, SessionStore, StreamingExecutor, get_current_call, tool
from forerun.integrations.dbos import TurnOutcome, TurnQueue

SCRIPTED_CODE = """\
for (const order of await list_late_orders()) {
  console.log(await refund({ order_id: order.id, amount: order.amount }));
}
"""


@tool(prefetch=True)
async def list_late_orders() -> list[dict[str, str | float]]:
    """List the customer's orders that arrived late."""
    return [{"id": "A-1", "amount": 40.0}, {"id": "A-2", "amount": 250.0}]


@tool(approve=lambda request: request.arguments["amount"] <= 100 or DEFER)
async def refund(order_id: str, amount: float) -> str:
    """Refund an order. Amounts above 100 wait for an approval."""
    # A real tool passes the key to its payment provider.
    print(f"Process {os.getpid()} refunds {order_id}, key {get_current_call().idempotency_key}", flush=True)
    return f"Refunded {amount} for {order_id}."


async def generate_scripted_reply(messages):
    """Yield Chat Completions chunks: the code after a user's message, and its result after that."""
    if messages[-1]["role"] == "tool":
        delta, finish_reason = {"content": messages[-1]["content"]}, "stop"
    else:
        function = {"name": "run_typescript", "arguments": json.dumps({"code": SCRIPTED_CODE})}
        call = {"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}
        delta, finish_reason = {"tool_calls": [call]}, "tool_calls"
    yield {"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


get_client = cache(AsyncOpenAI)


def request_reply(executor: StreamingExecutor, messages: list):
    if "OPENAI_API_KEY" not in os.environ:
        return generate_scripted_reply(messages)
    tools = [executor.tool_definition("openai-chat")]
    return get_client().chat.completions.create(model="gpt-5", messages=messages, tools=tools, stream=True)


queue = TurnQueue(
    SessionStore(os.environ.get("DATABASE_URL", "sqlite:///support.db")),
    request=request_reply,
    create_executor=partial(StreamingExecutor, context={"list_late_orders": list_late_orders, "refund": refund}),
)


@asynccontextmanager
async def open_queue(_: FastAPI):
    async with queue:
        yield


app = FastAPI(lifespan=open_queue)


@app.post("/chats/{chat_id}/messages")
async def post_message(chat_id: str, text: Annotated[str, Body(embed=True)]) -> TurnOutcome:
    return await queue.wait_for_outcome(await queue.submit(chat_id, text))


@app.post("/chats/{chat_id}/decisions")
async def post_decisions(chat_id: str, decisions: Annotated[dict[str, bool], Body(min_length=1)]) -> TurnOutcome:
    return await queue.wait_for_outcome(await queue.decide(chat_id, decisions))


@app.get("/chats/{chat_id}")
async def get_chat(chat_id: str) -> dict:
    return {"messages": await queue.get_messages(chat_id), "outcome": await queue.get_last_outcome(chat_id)}


if __name__ == "__main__":
    port = int(os.environ.get("PORT", 8000))
    uvicorn.run("durable_fastapi:app", app_dir=str(Path(__file__).parent), port=port, workers=3)
