"""The server's end of the WebSocket: sends updates, and responds to the page's requests."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from contextlib import aclosing, suppress
from enum import IntEnum
from typing import Any

import orjson
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from forerun.printable import escape_control_characters
from forerun.ui import ActionError, UiController

MAX_PENDING_REQUESTS = 256

type Message = dict[str, Any]
type RequestHandler = Callable[[Message], Awaitable[None]]


class CloseCode(IntEnum):
    """WebSocket close codes. The page reconnects after all but REFUSED."""

    ENDED = 1001
    REFUSED = 1008
    BUSY = 1013


class RequestError(Exception):
    """A request cannot be carried out. The user sees the message."""


class Channel:
    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self._task_group = asyncio.TaskGroup()
        self._tasks: set[asyncio.Task[None]] = set()

    async def serve(self, send_updates: Callable[[], Awaitable[None]], handle_request: RequestHandler) -> None:
        """Run `send_updates`, and `handle_request` for each request, until either end closes."""

        async def send_updates_and_close() -> None:
            await send_updates()
            await self._close(CloseCode.ENDED, "The session has ended.")

        async with self._task_group:
            self.start_task(send_updates_and_close())
            while (event := await self._socket.receive())["type"] == "websocket.receive":
                if (request := _parse_request(event.get("text"))) is None:
                    await self._close(CloseCode.REFUSED, "A request must be a JSON object with an integer id.")
                elif len(self._tasks) > MAX_PENDING_REQUESTS:
                    await self.send({"responseTo": request["id"], "error": "Too many actions are waiting."})
                else:  # In a task, because a handler may wait for an approval that arrives on this socket.
                    self.start_task(self._respond(request, handle_request))
            for task in self._tasks:
                task.cancel()

    def start_task(self, coroutine: Coroutine[object, object, None]) -> None:
        """Run `coroutine` until it ends or the socket closes."""
        self._tasks.add(task := self._task_group.create_task(coroutine))
        task.add_done_callback(self._tasks.discard)

    async def send(self, message: Message) -> None:
        if self._socket.application_state is WebSocketState.CONNECTED:
            with suppress(WebSocketDisconnect):
                await self._socket.send_text(orjson.dumps(message).decode())

    async def forward_updates(self, key: str, updates: AsyncGenerator[Any], **fields: object) -> None:
        """Send each item of `updates` as `{key: item, **fields}`."""
        async with aclosing(updates):
            async for patches in updates:
                await self.send({key: patches, **fields})

    async def _close(self, code: CloseCode, reason: str) -> None:
        if self._socket.application_state is WebSocketState.CONNECTED:
            with suppress(WebSocketDisconnect):
                await self._socket.close(code, reason)

    async def _respond(self, request: Message, handle_request: RequestHandler) -> None:
        response = {"responseTo": request["id"], "error": None}
        try:
            await handle_request(request)
        except RequestError as error:
            response["error"] = escape_control_characters(str(error))
        except ActionError as error:
            response |= {"error": escape_control_characters(str(error)), "reason": error.reason}
        await self.send(response)


async def dispatch_action(controller: UiController, request: Message) -> None:
    """Call the handler that `request` names. Raises RequestError if the handler fails."""
    # A reload cancels this task, which must not stop the handler halfway.
    result = await asyncio.shield(controller.act(request.get("handler", ""), request.get("value")))
    if result and result.error:
        raise RequestError(f"{result.error.name}: {result.error.message}")


def _parse_request(text: str | None) -> Message | None:
    with suppress(orjson.JSONDecodeError):
        if isinstance(request := orjson.loads(text or ""), dict) and type(request.get("id")) is int:
            return request
    return None
