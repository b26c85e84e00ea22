"""A store in this process's memory."""

import asyncio
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from forerun.journal.store import SessionBusyError

_LOCK_POLL_SECONDS = 0.005  # The owner may be on another event loop, so there is no common primitive to await.


@dataclass(slots=True)
class _StoredSession:
    records: list[bytes] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)


class MemoryStore:
    """Keeps sessions between executors, on any event loop or thread, until they are deleted or the process ends."""

    def __init__(self) -> None:
        self._sessions: dict[str, _StoredSession] = {}

    async def acquire(self, session_id: str, lock_timeout: float = 15) -> _MemoryLease:
        session = self._sessions.setdefault(session_id, _StoredSession())
        deadline = time.monotonic() + lock_timeout
        while not session.lock.acquire(blocking=False):
            if time.monotonic() >= deadline:
                raise SessionBusyError(f"Session {session_id!r} stayed open for lock_timeout={lock_timeout:g} s.")
            await asyncio.sleep(_LOCK_POLL_SECONDS)
        return _MemoryLease(session)

    def delete_session(self, session_id: str) -> bool:
        """Return whether the session existed. An executor that has it open keeps working on its own copy."""
        return self._sessions.pop(session_id, None) is not None


class _MemoryLease:
    def __init__(self, session: _StoredSession) -> None:
        self.is_valid = True
        self._session = session

    async def read_entries(self) -> list[bytes]:
        return list(self._session.records)

    def append(self, entries: Sequence[bytes], status: str | None = None) -> asyncio.Future[None]:
        self._session.records += entries
        commit: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        commit.set_result(None)
        return commit

    async def release(self) -> None:
        if self.is_valid:
            self.is_valid = False
            self._session.lock.release()
