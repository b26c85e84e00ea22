"""An endpoint for `useChat` of the Vercel AI SDK. Refunds wait for the user's approval.

pip install ".[chat]" fastapi uvicorn
FORERUN_MODEL=PROVIDER:NAME uvicorn examples.vercel_fastapi:app
"""

import os
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Annotated, Any

from fastapi import Body, FastAPI, HTTPException
from fastapi.responses import StreamingResponse

from forerun import DEFER, StreamingExecutor, tool
from forerun.integrations import vercel
from forerun.integrations.assistant import Assistant
from forerun.ui import ActionError


@tool(approve=lambda request: request.arguments["amount"] <= 100 or DEFER)
def refund(order_id: str, amount: float) -> str:
    """Refund an order, and return the receipt's number."""
    return f"R-{order_id}"


assistants: dict[str, Assistant] = {}
executors = AsyncExitStack()


@asynccontextmanager
async def close_executors(app: FastAPI):
    async with executors:
        yield


app = FastAPI(lifespan=close_executors)


def get_assistant(conversation_id: str) -> Assistant:
    # The client chooses the id. With several users, check here that it belongs to the authenticated one.
    if conversation_id not in assistants:
        executor = StreamingExecutor(context={"refund": refund}, ui=True)
        executors.push_async_callback(executor.aclose)
        assistants[conversation_id] = Assistant(executor, os.environ["FORERUN_MODEL"])
    return assistants[conversation_id]


@app.post("/api/chat")
async def answer_chat(body: dict) -> StreamingResponse:
    try:
        request = vercel.parse_request(body)
    except ValueError as error:
        raise HTTPException(400, str(error)) from error
    assistant = get_assistant(request.conversation_id)
    turn = assistant.stream_resume(request.decisions) if request.decisions else assistant.stream(request.prompt)
    return StreamingResponse(vercel.encode_turn(turn), headers=vercel.HEADERS)


@app.post("/api/chat/{conversation_id}/stop")
async def stop_answer(conversation_id: str) -> None:
    get_assistant(conversation_id).cancel()


@app.post("/api/chat/{conversation_id}/actions")
async def dispatch_action(conversation_id: str, handler: Annotated[str, Body()], value: Annotated[Any, Body()] = None):
    view = get_assistant(conversation_id).executor.ui
    try:
        await view.act(handler, value)
    except ActionError as error:
        raise HTTPException(409, str(error)) from error
    return view.snapshot()
