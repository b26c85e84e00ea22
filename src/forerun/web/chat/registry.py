"""The conversations that are loaded. One stays while a page shows it or its turn makes progress, and a while longer."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from forerun.web.chat.conversation import ChatConfig, Conversation
from forerun.web.chat.storage import ConversationKey


class CapacityError(Exception):
    """Every conversation that may be loaded is in use."""


@dataclass
class _Slot:
    conversation: Conversation
    page_count: int = 0
    idle_timer: asyncio.TimerHandle | None = None


class ConversationRegistry:
    def __init__(self, config: ChatConfig, idle_timeout: float, capacity: int) -> None:
        self._config = config
        self._idle_timeout = idle_timeout
        self._capacity = capacity
        self._slots: dict[ConversationKey, _Slot] = {}
        self._closing_tasks: dict[ConversationKey, asyncio.Task[None]] = {}

    @asynccontextmanager
    async def use_conversation(self, key: ConversationKey) -> AsyncIterator[Conversation]:
        if (slot := self._slots.get(key)) and slot.conversation.has_failed:
            self._unload_conversation(key)  # A reload tries again.
        while key in self._closing_tasks:
            await asyncio.wait([self._closing_tasks[key]])
        if key not in self._slots:
            self._make_room()
            self._slots[key] = _Slot(Conversation(self._config, key))
        slot = self._slots[key]
        slot.page_count += 1
        if slot.idle_timer:
            slot.idle_timer.cancel()
        try:
            yield slot.conversation
        finally:
            slot.page_count -= 1
            if not slot.page_count and self._slots.get(key) is slot:
                slot.idle_timer = asyncio.get_running_loop().call_later(self._idle_timeout, self._unload_if_idle, key)

    async def delete_conversation(self, key: ConversationKey) -> None:
        if slot := self._slots.get(key):
            slot.conversation.is_deleted = True
            self._unload_conversation(key)
        if task := self._closing_tasks.get(key):
            await asyncio.wait([task])
        await self._config.storage.delete_conversation(key)

    async def aclose(self) -> None:
        for key in list(self._slots):
            self._unload_conversation(key)
        await asyncio.gather(*self._closing_tasks.values())

    def _make_room(self) -> None:
        if len(self._slots) < self._capacity:
            return None
        for key, slot in self._slots.items():
            if not (slot.page_count or slot.conversation.is_working):
                return self._unload_conversation(key)
        raise CapacityError

    def _unload_if_idle(self, key: ConversationKey) -> None:
        slot = self._slots[key]
        if slot.conversation.is_working:
            delay = max(self._idle_timeout, 1)
            slot.idle_timer = asyncio.get_running_loop().call_later(delay, self._unload_if_idle, key)
        else:
            self._unload_conversation(key)

    def _unload_conversation(self, key: ConversationKey) -> None:
        slot = self._slots.pop(key)
        if slot.idle_timer:
            slot.idle_timer.cancel()
        task = self._closing_tasks[key] = asyncio.create_task(slot.conversation.aclose())
        task.add_done_callback(lambda _: self._closing_tasks.pop(key))
