"""One session's journal: in a store, or else in memory up to a size limit."""

import asyncio
import time
from collections.abc import Iterable
from typing import Literal

from forerun.journal.entries import Entry, SourceRead
from forerun.journal.errors import JournalError
from forerun.journal.history import History
from forerun.journal.lease import Lease, Store
from forerun.journal.records import decode_record, encode_record
from forerun.journal.store import LeaseLostError

MAX_MEMORY_BYTES = 32 * 2**20

_ENTRY_OVERHEAD_BYTES = 128
_COMMIT_DELAY_SECONDS = 0.005  # In a sequence of calls, one call's end shares a commit with the next call's start.
_TIME_SLICE_SECONDS = 0.005

type Status = Literal["idle", "running", "suspended"]


class Journal:
    """Without a store, entries stay in memory, so that a worker can be released or replaced."""

    is_durable = False

    def __init__(self) -> None:
        self.status: Status = "idle"
        self.is_replayable = True
        """False once entries have been lost, after which the session's state exists only in its worker."""
        self.error: BaseException | None = None
        """Why the store can no longer be written to."""
        self._entries: list[Entry] = []
        self._byte_count = 0

    def append(self, entry: Entry) -> None:
        """Add an entry. It is durable after the next commit."""
        if self.is_replayable:
            self._entries.append(entry)
            content = entry.text if type(entry) is SourceRead else getattr(entry, "payload", b"")
            self._byte_count += len(content) + _ENTRY_OVERHEAD_BYTES
            if self._byte_count > MAX_MEMORY_BYTES:
                self.is_replayable, self._entries = False, []

    def clear(self) -> None:
        """Start again for a session whose state is lost."""
        self.is_replayable, self._entries, self._byte_count = True, [], 0

    async def read_history(self) -> History:
        return History(self._entries)

    def schedule_commit(self) -> None:
        """Commit within a few milliseconds, without waiting."""

    async def commit(self) -> None:
        """Wait until every entry is durable. Raises the store's error."""

    async def confirm_ownership(self) -> None:
        """Wait for the commits in progress, without starting one. Raises if another process may own the session."""

    async def aclose(self) -> None:
        self._entries = []


class DurableJournal(Journal):
    """Keeps only uncommitted entries in memory. `read_history` acquires the session's lease on first use."""

    is_durable = True

    def __init__(self, store: Store, session_id: str, lock_timeout: float) -> None:
        super().__init__()
        self._store = store
        self._session_id = session_id
        self._lock_timeout = lock_timeout
        self._lease: Lease | None = None
        self._checksum = 0
        self._committed_status: Status | None = None
        self._last_commit: asyncio.Future[None] | None = None
        self._commit_timer: asyncio.TimerHandle | None = None

    def append(self, entry: Entry) -> None:
        if not self.error:
            self._entries.append(entry)

    async def read_history(self) -> History:
        is_first_read = self._committed_status is None
        self._lease = self._lease or await self._store.acquire(self._session_id, self._lock_timeout)
        await self.commit()
        history, checksum = await self._decode_records(await self._lease.read_entries())
        if is_first_read:
            self.status = self._committed_status = "suspended" if history.unfinished_run else "idle"
            self._checksum = checksum
        return history

    def schedule_commit(self) -> None:
        if self._commit_timer is None and self._lease:
            self._commit_timer = asyncio.get_running_loop().call_later(_COMMIT_DELAY_SECONDS, self._start_commit)

    async def commit(self) -> None:
        self._start_commit()
        await self.confirm_ownership()

    async def confirm_ownership(self) -> None:
        if self._last_commit and not self._last_commit.done():
            await asyncio.shield(self._last_commit)
        elif self._last_commit:
            self._last_commit.result()
        if self._lease and not self._lease.is_valid:
            raise LeaseLostError(f"The lease on session {self._session_id!r} has expired.")

    async def aclose(self) -> None:
        if self._lease:
            try:
                self._start_commit()
                if self._last_commit and not self._last_commit.done():
                    await asyncio.wait([self._last_commit])
            finally:
                lease, self._lease = self._lease, None
                await lease.release()

    def _start_commit(self) -> None:
        if self._commit_timer:
            self._commit_timer.cancel()
            self._commit_timer = None
        if self._lease and self._committed_status and (self._entries or self.status != self._committed_status):
            record, self._checksum = encode_record(self._entries, self._checksum)
            self._entries, self._committed_status = [], self.status
            self._last_commit = self._lease.append([record], self.status)
            self._last_commit.add_done_callback(self._check_commit)

    def _check_commit(self, commit: asyncio.Future[None]) -> None:
        if not commit.cancelled() and (error := commit.exception()):
            self.error, self.is_replayable = self.error or error, False

    async def _decode_records(self, records: Iterable[bytes]) -> tuple[History, int]:
        history, checksum = History(), 0
        deadline = time.monotonic() + _TIME_SLICE_SECONDS
        for record_number, record in enumerate(records, 1):
            try:
                entries, checksum = decode_record(record, checksum)
                for entry in entries:
                    history.add_entry(entry)
            except JournalError as error:
                message = f"Record {record_number} in the journal of session {self._session_id!r} {error}."
                raise JournalError(message) from None
            if time.monotonic() > deadline:
                await asyncio.sleep(0)
                deadline = time.monotonic() + _TIME_SLICE_SECONDS
        return history, checksum
