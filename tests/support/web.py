"""Serves ASGI apps on loopback, with a WebSocket client and a network that can be slow or down."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress

import httpx
import uvicorn
from starlette.websockets import WebSocketDisconnect
from websockets.asyncio.client import connect

TIMEOUT_SECONDS = 20  # only a failing test waits this long


@asynccontextmanager
async def serve_app(app, lifespan="off"):
    """Serve `app` on a free loopback port, and give its URL."""
    config = uvicorn.Config(app, port=0, log_config=None, lifespan=lifespan, timeout_graceful_shutdown=TIMEOUT_SECONDS)
    with config.bind_socket() as listener:
        listener.listen()
        server = uvicorn.Server(config)
        task = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            await task


class Site:
    """One ViewApp or ChatApp, and its clients. `stack` is an AsyncExitStack that closes them."""

    def __init__(self, stack):
        self.stack = stack

    async def start(self, app):
        self.app, self.url = app, await self.stack.enter_async_context(serve_app(app))

    async def get(self, path, **headers):
        async with httpx.AsyncClient(base_url=self.url, trust_env=False) as client:
            return await client.get(path, headers=headers)

    async def open_socket(self, query="", token=None, **options):
        url = f"ws{self.url[4:]}/socket?token={self.app.access.token if token is None else token}&{query}"
        return await self.stack.enter_async_context(connect(url, proxy=None, **options))


async def receive_until(socket, expected_text):
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while expected_text not in (text := await socket.recv()):
            pass
    return json.loads(text)


async def send_request(socket, **message):
    """Return the response's error message, or None."""
    await socket.send(json.dumps({"id": 1, **message}))
    return (await receive_until(socket, '"responseTo"'))["error"]


class Network:
    """ASGI middleware that delays WebSocket messages in both directions, and can drop the connections."""

    def __init__(self, app, round_trip_seconds=0):
        self.round_trip_seconds = round_trip_seconds
        self.downlink_open = asyncio.Event()  # while clear, messages to the page are held
        self.downlink_open.set()
        self._app = app
        self._is_down = False
        self._inbound_queues = []

    def disconnect(self):
        """Close the sockets, losing what is in transit, and close each new one until `reconnect`."""
        self._is_down = True
        for queue in self._inbound_queues:
            queue.put_nowait({"type": "websocket.disconnect", "code": 1006})

    def reconnect(self):
        self._is_down = False

    async def __call__(self, scope, receive, send):
        if scope["type"] != "websocket":
            return await self._app(scope, receive, send)
        if self._is_down:
            await send({"type": "websocket.accept"})
            return await send({"type": "websocket.close", "code": 1012})
        inbound, uplink, downlink = asyncio.Queue(), asyncio.Queue(), asyncio.Queue()
        self._inbound_queues.append(inbound)
        loop = asyncio.get_running_loop()

        async def read_socket():
            while (message := await receive())["type"] != "websocket.disconnect":
                uplink.put_nowait((loop.time(), message))
            inbound.put_nowait(message)

        async def write_downlink(message):
            downlink.put_nowait((loop.time(), message))
            if message["type"] == "websocket.close":
                await downlink.join()

        async def write_socket(message):
            await self.downlink_open.wait()
            with suppress(OSError, WebSocketDisconnect):
                await send(message)

        async def relay(queue, deliver):
            while True:
                sent_at, message = await queue.get()
                await asyncio.sleep(sent_at + self.round_trip_seconds / 2 - loop.time())
                await deliver(message)
                queue.task_done()

        async with asyncio.TaskGroup() as group:
            relays = [read_socket(), relay(uplink, inbound.put), relay(downlink, write_socket)]
            tasks = [group.create_task(coroutine) for coroutine in relays]
            await self._app(scope, inbound.get, write_downlink)
            for task in tasks:
                task.cancel()
        with suppress(OSError, RuntimeError):  # if it is already closed
            await send({"type": "websocket.close", "code": 1012})
        return None
