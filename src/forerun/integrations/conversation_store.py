"""The default store of a framework integration: recent conversations in memory, within fixed bounds."""

import asyncio
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from forerun.journal import MemoryStore
from forerun.journal.lease import Lease

MAX_SESSION_COUNT = 10_000
MAX_TOTAL_BYTES = 128 * 2**20


@dataclass(slots=True)
class _Usage:
    byte_count: int = 0
    open_count: int = 0
    is_suspended: bool = False


class ConversationStore:
    """No framework reports the end of a conversation, so the least recently used sessions are evicted.

    A session that waits for an approval is evicted only after all others, and one that is open never is.
    """

    def __init__(self) -> None:
        self._store = MemoryStore()
        self._lock = threading.Lock()
        self._usage: dict[str, _Usage] = {}  # Least recently used first.
        self._total_bytes = 0

    async def acquire(self, session_id: str, lock_timeout: float) -> Lease:
        with self._lock:
            usage = self._usage[session_id] = self._usage.pop(session_id, _Usage())
            usage.open_count += 1
        try:
            return _MeteredLease(await self._store.acquire(session_id, lock_timeout), self, usage)
        except BaseException:
            self.record_close(usage, 0)
            raise

    def record_close(self, usage: _Usage, appended_bytes: int) -> None:
        with self._lock:
            usage.open_count -= 1
            usage.byte_count += appended_bytes
            self._total_bytes += appended_bytes
            while len(self._usage) > MAX_SESSION_COUNT or self._total_bytes > MAX_TOTAL_BYTES:
                session_id = self._find_closed_session(is_suspended=False) or self._find_closed_session(
                    is_suspended=True
                )
                if session_id is None:
                    break
                self._total_bytes -= self._usage.pop(session_id).byte_count
                self._store.delete_session(session_id)

    def _find_closed_session(self, *, is_suspended: bool) -> str | None:
        usages = self._usage.items()
        return next((key for key, usage in usages if not usage.open_count and usage.is_suspended == is_suspended), None)


class _MeteredLease:
    def __init__(self, lease: Lease, store: ConversationStore, usage: _Usage) -> None:
        self._lease = lease
        self._store = store
        self._usage = usage
        self._appended_bytes = 0

    @property
    def is_valid(self) -> bool:
        return self._lease.is_valid

    async def read_entries(self) -> list[bytes]:
        return await self._lease.read_entries()

    def append(self, entries: Sequence[bytes], status: str | None = None) -> asyncio.Future[None]:
        self._appended_bytes += sum(map(len, entries))
        if status:
            self._usage.is_suspended = status == "suspended"
        return self._lease.append(entries, status)

    async def release(self) -> None:
        if self._lease.is_valid:
            await self._lease.release()
            self._store.record_close(self._usage, self._appended_bytes)
