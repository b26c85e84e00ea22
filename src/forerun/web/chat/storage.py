"""Conversations in a `SessionStore`. A conversation is a session, with its transcript and messages as metadata."""

import asyncio
import hashlib
import time
from typing import NamedTuple

from forerun import SessionStore
from forerun.web.chat.entries import State

_RECORD_KEY = "chat.record"
_SUMMARY_KEY = "chat.summary"
_MAX_TITLE_CHARACTERS = 80
MAX_PANES = 2


class ConversationKey(NamedTuple):
    user: str
    id: str

    @property
    def user_prefix(self) -> str:
        return f"chat/{hashlib.sha256(self.user.encode(errors='surrogatepass')).hexdigest()[:32]}/"

    def get_session_id(self, pane_index: int = 0) -> str:
        return self.user_prefix + self.id + (f"/{pane_index}" if pane_index else "")


class ConversationStorage:
    def __init__(self, store: SessionStore) -> None:
        self.store = store
        self.changed = asyncio.Event()
        """Set, and replaced, when a list of conversations may have changed."""

    async def list_conversations(self, key: ConversationKey) -> list[State]:
        """Return the conversations of `key.user`, most recent first."""
        summaries = await asyncio.to_thread(self.store.list_metadata, _SUMMARY_KEY, key.user_prefix)
        return sorted(summaries.values(), key=lambda summary: -summary["time"])

    async def read_record(self, key: ConversationKey) -> State | None:
        record: State | None = await asyncio.to_thread(self.store.get_metadata, key.get_session_id(), _RECORD_KEY)
        return record

    async def write_record(self, key: ConversationKey, record: State) -> None:
        await asyncio.to_thread(self.store.set_metadata, key.get_session_id(), _RECORD_KEY, record)

    async def write_summary(self, key: ConversationKey, title: str) -> None:
        summary = {"id": key.id, "title": " ".join(title.split())[:_MAX_TITLE_CHARACTERS], "time": time.time()}
        await asyncio.to_thread(self.store.set_metadata, key.get_session_id(), _SUMMARY_KEY, summary)
        self._notify_change()

    async def delete_conversation(self, key: ConversationKey) -> None:
        for pane_index in range(MAX_PANES):
            await asyncio.to_thread(self.store.delete_session, key.get_session_id(pane_index))
        self._notify_change()

    def _notify_change(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()
