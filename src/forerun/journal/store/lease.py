"""Exclusive ownership of one session.

A lease expires unless it is renewed, which frees the session of a dead process. Each write is conditional on the
lease's token (fencing), so an owner that was only paused cannot write after another has taken over.
"""

import asyncio
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from forerun.journal.store.errors import StoreError

if TYPE_CHECKING:
    from forerun.journal.store.database_thread import DatabaseThread

LEASE_SECONDS = 8
RENEWAL_INTERVAL_SECONDS = 2
LOCK_PREFIX = "\x1f"  # A named lock is the lease of an empty, unlisted session whose id starts with this.


@dataclass(slots=True)
class LeaseState:
    """The part of a lease that the database thread updates. It does not keep the `SessionLease` alive."""

    session_id: str
    token: str
    entry_count: int
    valid_until: float
    """A `time.monotonic()` value that precedes the expiry in the database."""

    error: StoreError | None = None
    """After a failed write, every later write fails with the same error, so that the journal has no gap."""


class SessionLease:
    """The right to read and extend one session's journal. Get one from `SessionStore.acquire`."""

    def __init__(self, thread: DatabaseThread, state: LeaseState) -> None:
        self._thread = thread
        self._state = state
        self._finalizer = weakref.finalize(self, thread.release_lease, state)
        self._finalizer.atexit = False

    @property
    def is_valid(self) -> bool:
        """Whether this is certain to be the session's only owner. It does not access the database."""
        return self._state.error is None and time.monotonic() < self._state.valid_until

    async def read_entries(self) -> list[bytes]:
        """Return the journal, including the entries of earlier `append` calls."""
        return await asyncio.wrap_future(self._thread.read_entries(self._state))

    def append(self, entries: Sequence[bytes], status: str | None = None) -> asyncio.Future[None]:
        """Queue an atomic write. Writes are committed in call order, even if the future is cancelled."""
        return asyncio.wrap_future(self._thread.append_entries(self._state, tuple(entries), status))

    async def release(self) -> None:
        """Free the session after the queued writes. If the database is unreachable, the lease expires instead."""
        if released := self._finalizer():
            with suppress(StoreError):
                await asyncio.wrap_future(released)
