"""Recognises the retry of an agent run whose message history does not say which programs it accounts for."""

import asyncio
import threading
from typing import Any
from weakref import WeakKeyDictionary

from forerun.integrations.conversation_store import MAX_SESSION_COUNT

_METADATA_KEY = "forerun.unfinished_turn"
_lock = threading.Lock()
_counts_by_store: WeakKeyDictionary[object, dict[str, int]] = WeakKeyDictionary()  # For stores without metadata.


class TurnMarker:
    """The session's `run_count` at the start of a turn. It is kept with the session until a turn succeeds.

    Use it only while the session is open, since the session's lock is what orders the reads and writes.
    """

    def __init__(self, store: Any, session_id: str) -> None:
        self._store = store
        self._session_id = session_id

    async def set_default(self, run_count: int) -> int:
        """Return the count that an unfinished turn left. If there is none, store `run_count` and return it."""
        if not hasattr(self._store, "set_metadata"):
            with _lock:
                counts = _counts_by_store.setdefault(self._store, {})
                stored_count = counts[self._session_id] = min(counts.pop(self._session_id, run_count), run_count)
                if len(counts) > MAX_SESSION_COUNT:
                    del counts[next(iter(counts))]
                return stored_count
        stored_count = await asyncio.to_thread(self._store.get_metadata, self._session_id, _METADATA_KEY)
        if stored_count is not None and stored_count <= run_count:
            return int(stored_count)
        await asyncio.to_thread(self._store.set_metadata, self._session_id, _METADATA_KEY, run_count)
        return run_count

    async def clear(self) -> None:
        if hasattr(self._store, "set_metadata"):
            await asyncio.to_thread(self._store.set_metadata, self._session_id, _METADATA_KEY, None)
        else:
            with _lock:
                _counts_by_store.get(self._store, {}).pop(self._session_id, None)
