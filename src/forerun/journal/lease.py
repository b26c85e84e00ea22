"""What a journal requires of a store. `SessionStore` and `MemoryStore` implement it."""

import asyncio
from collections.abc import Sequence
from typing import Protocol, runtime_checkable


class Lease(Protocol):
    """Exclusive ownership of one session's records."""

    @property
    def is_valid(self) -> bool: ...
    async def read_entries(self) -> list[bytes]: ...
    def append(self, entries: Sequence[bytes], status: str | None = None) -> asyncio.Future[None]: ...
    async def release(self) -> None: ...


@runtime_checkable
class Store(Protocol):
    async def acquire(self, session_id: str, lock_timeout: float) -> Lease: ...
