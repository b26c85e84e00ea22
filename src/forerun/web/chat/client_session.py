"""One page's socket: sends it the state of its conversation as JSON patches, and executes its requests."""

import asyncio
import re
from contextlib import suppress
from time import perf_counter

from forerun.journal.store import SessionBusyError
from forerun.ui import diff
from forerun.web.channel import Channel, Message, RequestError
from forerun.web.chat.conversation import ChatConfig, Conversation
from forerun.web.chat.entries import State
from forerun.web.chat.registry import ConversationRegistry
from forerun.web.chat.storage import ConversationKey

RANDOM_ID = re.compile(r"[0-9a-f]{32}")
_FRAME_SECONDS = 0.04
_TIMELINE_SECONDS = 0.1  # How often a running timeline grows when nothing else changes.
_MAX_BUSY_FRACTION = 0.2  # Of the event loop's time, for computing one page's updates.


class ClientSession:
    def __init__(
        self, config: ChatConfig, registry: ConversationRegistry, key: ConversationKey, conversation: Conversation
    ) -> None:
        self._config = config
        self._registry = registry
        self._key = key
        self._conversation = conversation

    async def serve_channel(self, channel: Channel) -> None:
        await channel.serve(lambda: self._send_updates(channel), self._handle_request)

    async def _send_updates(self, channel: Channel) -> None:
        """The patches of views go separately, and wait for no frame."""
        config, conversation = self._config, self._conversation
        replays = [{"title": replay.title, "prompt": replay.prompt} for replay in config.replays]
        has_model = config.create_assistant is not None
        await channel.send({"config": {"label": config.label, "hasModel": has_model, "replays": replays}})
        channel.start_task(self._send_lists(channel))
        sent_state: State | None = None
        forwarded_count = 0
        while True:
            changed, start_time = conversation.changed, perf_counter()
            state = conversation.get_state()
            patches, duration = diff(sent_state, state), perf_counter() - start_time
            if patches:
                await channel.send({"state": patches})
            # While the sessions are restored their views are empty, and a page that reconnects keeps those that it has.
            for index in range(forwarded_count, len(state["panes"]) if state["isLoaded"] else 0):
                forwarded_count += 1
                channel.start_task(
                    channel.forward_updates("view", conversation.panes[index].executor.ui.updates(), pane=index)
                )
            if conversation.is_closed and not conversation.is_deleted:
                return
            sent_state = state
            await asyncio.sleep(max(_FRAME_SECONDS, duration / _MAX_BUSY_FRACTION))
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _TIMELINE_SECONDS if conversation.is_working else None)

    async def _send_lists(self, channel: Channel) -> None:
        storage = self._config.storage
        while True:
            changed = storage.changed
            await channel.send({"conversations": await storage.list_conversations(self._key)})
            await changed.wait()

    async def _handle_request(self, request: Message) -> None:
        # A reload cancels this task, which must not leave a request half done.
        await asyncio.shield(self._execute_request(request))

    async def _execute_request(self, request: Message) -> None:
        match request:
            case {"type": "act", "pane": index}:
                pane = self._conversation.get_pane(index)
                await pane.dispatch_action(request.get("handler", ""), request.get("value"))
            case {"type": "decide", "pane": index, "keys": list(keys), "isApproved": bool(is_approved)}:
                self._conversation.get_pane(index).approvals.decide_requests(keys, is_approved)
            case {"type": "delete", "conversation": str(conversation_id)} if RANDOM_ID.fullmatch(conversation_id):
                try:
                    await self._registry.delete_conversation(self._key._replace(id=conversation_id))
                except SessionBusyError:
                    raise RequestError("That conversation is open on another server.") from None
            case _:
                await self._conversation.handle_request(request)
