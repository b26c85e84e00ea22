"""A connection to an MCP server that starts a new session when the server has expired the current one."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

from mcp import Client, types
from mcp.shared.exceptions import SessionNotFoundError

from forerun.tools import CallRefusedError

type ClientFactory = Callable[[], AbstractAsyncContextManager[Client]]


async def list_tools(client: Client) -> list[types.Tool]:
    """Read every page of the server's tool list."""
    tools: list[types.Tool] = []
    cursors: list[str | None] = []
    cursor = None
    while cursor not in cursors:
        cursors.append(cursor)
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        cursor = page.next_cursor
    if cursor is not None:
        raise ValueError(f"The MCP server's list of tools never ends: it repeats the cursor {cursor!r}")
    return tools


class _Session:
    """One open Client. The SDK requires one task to enter and exit it, so each session has a task."""

    def __init__(self, create_client: ClientFactory) -> None:
        self.opened: asyncio.Future[tuple[Client, list[types.Tool]]] = asyncio.get_running_loop().create_future()
        self.call_count = 0
        self.is_expired = False
        self._close_requested = asyncio.Event()
        self.task = asyncio.create_task(self._hold_open(create_client))

    async def _hold_open(self, create_client: ClientFactory) -> None:
        try:
            async with create_client() as client:
                self.opened.set_result((client, await list_tools(client)))
                await self._close_requested.wait()
        except Exception as error:  # After opening, the SDK reports a broken connection to each call.
            self.is_expired = True
            if not self.opened.done():
                self.opened.set_exception(_unwrap_group(error))

    def close(self) -> None:
        self._close_requested.set()
        if not self.opened.done():
            self.opened.cancel()
            self.task.cancel()


class Connection:
    """`can_renew` is False for a server whose state would be lost, or a transport that can be opened only once."""

    def __init__(self, create_client: ClientFactory, *, can_renew: bool) -> None:
        self._create_client = create_client
        self._can_renew = can_renew
        self._sessions: set[_Session] = set()
        self._is_closed = False
        self._current = self._start_session()

    async def list_tools(self) -> list[types.Tool]:
        return (await asyncio.shield(self._current.opened))[1]

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            async with self._use_client() as client:
                return await client.call_tool(name, arguments)
        except SessionNotFoundError:
            if not self._can_renew:
                raise
        # The server answered 404 without processing the request, so sending it again does not repeat it.
        async with self._use_client() as client:
            return await client.call_tool(name, arguments)

    async def aclose(self) -> None:
        self._is_closed = True
        for session in self._sessions:
            session.close()
        await asyncio.gather(*(session.task for session in self._sessions), return_exceptions=True)

    def _start_session(self) -> _Session:
        session = _Session(self._create_client)
        self._sessions.add(session)
        session.task.add_done_callback(lambda _: self._sessions.discard(session))
        return session

    @asynccontextmanager
    async def _use_client(self) -> AsyncIterator[Client]:
        if self._is_closed:
            raise CallRefusedError("The MCP connection is closed, so the call was not sent")
        if self._current.is_expired and self._can_renew:
            self._current = self._start_session()
        session = self._current
        try:
            client, _ = await asyncio.shield(session.opened)
        except Exception as error:
            raise CallRefusedError("The MCP server could not be reached, so the call was not sent") from error
        session.call_count += 1
        try:
            yield client
        except SessionNotFoundError:
            session.is_expired = self._can_renew
            raise
        finally:
            session.call_count -= 1
            if session.is_expired and not session.call_count:
                session.close()


def _unwrap_group(error: Exception) -> Exception:
    """The SDK's task groups wrap each error in several exception groups."""
    while isinstance(error, ExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    return error
