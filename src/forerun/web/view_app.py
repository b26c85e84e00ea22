"""An ASGI app that shows an executor's views and carries user actions back."""

import inspect
import secrets
from collections.abc import Awaitable, Callable
from functools import partial
from os import PathLike
from weakref import WeakKeyDictionary

from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, Response
from starlette.websockets import WebSocket

from forerun import StreamingExecutor
from forerun.ui import UiController
from forerun.web.access import Access
from forerun.web.channel import Channel, CloseCode, dispatch_action
from forerun.web.pages import PageApp, create_page_response

type ExecutorResolver = Callable[[HTTPConnection], StreamingExecutor | Awaitable[StreamingExecutor | None] | None]

_NO_VIEW = "There is no view for this user."


class ViewApp(PageApp):
    """Serves a page with the views at `/`, and at `/socket` the WebSocket that embedded renderers also use.

    Args:
        executor: The executor to show, or a function from a user's connection to theirs, or to None to refuse.
        components: An ES module whose default export renders the host's own components on the page.
    """

    def __init__(
        self,
        executor: StreamingExecutor | ExecutorResolver,
        *,
        access: Access | None = None,
        components: str | PathLike[str] | None = None,
    ) -> None:
        if not callable(executor):
            _get_controller(executor)
        super().__init__(access, components)
        self._executor = executor
        # The page saves typed text under this key, so that it is never restored into another executor's view.
        self._session_keys: WeakKeyDictionary[UiController, str] = WeakKeyDictionary()

    async def _resolve_controller(self, connection: HTTPConnection) -> UiController | None:
        resolved = self._executor(connection) if callable(self._executor) else self._executor
        executor = await resolved if inspect.isawaitable(resolved) else resolved
        return None if executor is None else _get_controller(executor)

    async def _serve_page(self, request: Request) -> Response:
        if (controller := await self._resolve_controller(request)) is None:
            return PlainTextResponse(_NO_VIEW, 403)
        return create_page_response("view.html", controller.catalog.origins)

    async def _serve_socket(self, socket: WebSocket) -> None:
        if (controller := await self._resolve_controller(socket)) is None:
            await socket.close(CloseCode.REFUSED, _NO_VIEW)
            return
        channel = Channel(socket)
        await channel.send({"session": self._session_keys.setdefault(controller, secrets.token_hex(8))})
        send_updates = partial(channel.forward_updates, "view", controller.updates())
        await channel.serve(send_updates, partial(dispatch_action, controller))


def _get_controller(executor: object) -> UiController:
    if not isinstance(executor, StreamingExecutor) or not hasattr(executor, "ui"):
        raise TypeError(f"ViewApp: executor must be a StreamingExecutor with ui=True, not {executor!r}.")
    return executor.ui
