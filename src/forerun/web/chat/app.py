"""An ASGI app with a chat page. Each conversation has its own session and worker."""

import inspect
import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.websockets import WebSocket

from forerun import SessionStore, StreamingExecutor
from forerun.ui import UI
from forerun.web.access import Access
from forerun.web.channel import Channel, CloseCode
from forerun.web.chat.approvals import Approver
from forerun.web.chat.client_session import RANDOM_ID, ClientSession
from forerun.web.chat.conversation import ChatConfig
from forerun.web.chat.pane import AssistantProtocol
from forerun.web.chat.registry import CapacityError, ConversationRegistry
from forerun.web.chat.replays import Replay
from forerun.web.chat.storage import ConversationKey, ConversationStorage
from forerun.web.pages import PageApp, create_page_response

type UserResolver = Callable[[HTTPConnection], str | Awaitable[str | None] | None]


class ChatApp(PageApp):
    """Serves the page of `forerun serve` at `/`. Call `aclose()` when the server stops.

    Args:
        context: Returns one conversation's context. It gets a callback for `tool(approve=...)` that asks on the page.
        assistant: Returns the `Assistant` for an executor. Either this or `replays` is required.
        replays: Scripted replies to offer in place of a model.
        store: Where conversations are kept. By default in a temporary database, until `aclose()`.
        user: Returns the id of a connection's user, or None to refuse it. By default each browser is one user.
        label: Shown in the page's header, such as the model's name.
        options: Further options for each `StreamingExecutor`.
        linger: Seconds for which a conversation keeps its worker after its last page has closed.
        max_visitors: How many conversations may be open at once.
        components: An ES module whose default export renders the host's own components on the page.
    """

    def __init__(
        self,
        context: Callable[[Approver], Mapping[str, object]],
        *,
        assistant: Callable[[StreamingExecutor], AssistantProtocol] | None = None,
        replays: Sequence[Replay] = (),
        store: SessionStore | None = None,
        user: UserResolver | None = None,
        label: str = "",
        ui: UI | None = None,
        options: Mapping[str, Any] | None = None,
        linger: float = 30,
        max_visitors: int = 16,
        access: Access | None = None,
        components: str | PathLike[str] | None = None,
    ) -> None:
        if not callable(context):
            raise TypeError("ChatApp: context must be a function, such as lambda approve: {...}.")
        if (assistant is None) == (not replays):
            raise ValueError("ChatApp: give either assistant or replays.")
        if not (linger >= 0 and max_visitors >= 1):
            raise ValueError("ChatApp: linger must be at least 0, and max_visitors at least 1.")
        if not isinstance(store, SessionStore | None):
            raise TypeError(f"ChatApp: store must be a SessionStore or None, not {store!r}.")
        if options and options.keys() & {"store", "session_id"}:
            raise ValueError("ChatApp: options cannot have store or session_id. Pass store= to ChatApp itself.")
        super().__init__(access, components)
        self._ui = ui or UI()
        self._user = user
        StreamingExecutor(ui=self._ui, **options or {})  # Checks the options now, and starts nothing.
        self._directory = None
        if store is None:
            self._directory = tempfile.TemporaryDirectory(prefix="forerun-chat-", ignore_cleanup_errors=True)
            store = SessionStore(Path(self._directory.name, "conversations.db"))

        def create_executor(session_id: str, approve: Approver) -> StreamingExecutor:
            tools = context(approve)
            return StreamingExecutor(context=tools, ui=self._ui, store=store, session_id=session_id, **options or {})

        self._config = ChatConfig(create_executor, assistant, replays, label, ConversationStorage(store))
        self._registry = ConversationRegistry(self._config, linger, max_visitors)

    async def aclose(self) -> None:
        """Save every open conversation, and end its worker."""
        await self._registry.aclose()
        if self._directory:
            self._directory.cleanup()

    async def _serve_page(self, request: Request) -> Response:
        return create_page_response("chat.html", self._ui.origins)

    async def _serve_socket(self, socket: WebSocket) -> None:
        visitor, conversation_id = (socket.query_params.get(name, "") for name in ("visitor", "conversation"))
        if not (RANDOM_ID.fullmatch(visitor) and RANDOM_ID.fullmatch(conversation_id)):
            return await socket.close(CloseCode.REFUSED, "visitor and conversation must be 32 hexadecimal digits.")
        resolved = self._user(socket) if self._user else visitor
        if (user := await resolved if inspect.isawaitable(resolved) else resolved) is None:
            return await socket.close(CloseCode.REFUSED, "This user may not use the chat.")
        key = ConversationKey(str(user), conversation_id)
        try:
            async with self._registry.use_conversation(key) as conversation:
                return await ClientSession(self._config, self._registry, key, conversation).serve_channel(
                    Channel(socket)
                )
        except CapacityError:
            return await socket.close(CloseCode.BUSY, "The server has too many open conversations. Retrying…")
