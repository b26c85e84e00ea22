"""The thread that runs a store's queries in order, commits concurrent appends together and renews leases.

It is independent of any event loop, so a blocked loop does not lose its leases. It exits when it is idle.
"""

import atexit
import os
import secrets
import threading
import time
import weakref
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from queue import Empty, SimpleQueue
from typing import Any

from sqlalchemy import Connection

from forerun.journal.store.database import Database
from forerun.journal.store.errors import LeaseLostError, StoreError
from forerun.journal.store.lease import LEASE_SECONDS, RENEWAL_INTERVAL_SECONDS, LeaseState, SessionLease
from forerun.journal.store.queries import Queries

_MAX_BATCH_SIZE = 256

_threads: weakref.WeakSet[DatabaseThread] = weakref.WeakSet()


@dataclass(frozen=True, slots=True)
class _Call:
    future: Future[Any]
    function: Callable[[], object]


@dataclass(frozen=True, slots=True)
class _Append:
    future: Future[None]
    lease: LeaseState
    entries: tuple[bytes, ...]
    status: str | None


class DatabaseThread:
    def __init__(self, url: str | os.PathLike[str]) -> None:
        self.database = Database(url)
        self.queries = Queries(self.database.dialect_name, LEASE_SECONDS)
        self._leases: dict[str, LeaseState] = {}
        self._reset()
        _threads.add(self)

    def run_transaction[T](self, operation: Callable[[Connection], T]) -> T:
        """Block until `operation` has been committed."""
        return self._submit_call(lambda: self.database.run_transaction(operation)).result()

    def take_lease(self, session_id: str) -> Future[SessionLease | None]:
        def take() -> SessionLease | None:
            token, valid_until = secrets.token_hex(16), time.monotonic() + LEASE_SECONDS
            entry_count = self.database.run_transaction(lambda c: self.queries.take_lease(c, session_id, token))
            if entry_count is None:
                return None
            self._leases[token] = LeaseState(session_id, token, entry_count, valid_until)
            return SessionLease(self, self._leases[token])

        return self._submit_call(take)

    def release_lease(self, lease: LeaseState) -> Future[None] | None:
        def release() -> None:
            lease.error = lease.error or LeaseLostError(f"Session {lease.session_id!r} has been closed.")
            self._leases.pop(lease.token, None)
            self.database.run_transaction(lambda c: self.queries.release_lease(c, lease.session_id, lease.token))

        return self._submit_call(release) if lease.token in self._leases else None

    def read_entries(self, lease: LeaseState) -> Future[list[bytes]]:
        def read(connection: Connection) -> list[bytes]:
            if lease.error:
                raise lease.error
            return self.queries.read_entries(connection, lease.session_id, lease.entry_count)

        return self._submit_call(lambda: self.database.run_transaction(read))

    def append_entries(self, lease: LeaseState, entries: tuple[bytes, ...], status: str | None) -> Future[None]:
        job = _Append(Future(), lease, entries, status)
        self._submit_job(job)
        return job.future

    def _reset(self) -> None:
        self._lock = threading.RLock()  # Garbage collection may release a lease while this lock is held.
        self._jobs: SimpleQueue[_Call | _Append] = SimpleQueue()
        self._is_running = False

    def _submit_call[T](self, function: Callable[[], T]) -> Future[T]:
        job = _Call(Future(), function)
        self._submit_job(job)
        return job.future

    def _submit_job(self, job: _Call | _Append) -> None:
        job.future.set_running_or_notify_cancel()  # From here on, the job cannot be cancelled.
        with self._lock:
            self._jobs.put(job)
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._process_jobs, name="forerun-store", daemon=True).start()

    def _process_jobs(self) -> None:
        next_renewal_time = time.monotonic() + RENEWAL_INTERVAL_SECONDS
        while True:
            self._run_batch(timeout=max(0, next_renewal_time - time.monotonic()))
            if time.monotonic() < next_renewal_time:
                continue
            next_renewal_time = time.monotonic() + RENEWAL_INTERVAL_SECONDS
            if self._leases:
                self._renew_leases()
            elif self._jobs.empty():
                self.database.disconnect()
                with self._lock:
                    if self._jobs.empty():
                        self._is_running = False
                        return

    def _run_batch(self, timeout: float) -> None:
        jobs: list[_Call | _Append] = []
        with suppress(Empty):
            jobs.append(self._jobs.get(timeout=timeout))
            while len(jobs) < _MAX_BATCH_SIZE:
                jobs.append(self._jobs.get_nowait())
        # Only appends share a transaction. They lock only rows that this process owns, so they cannot deadlock.
        for _, group in groupby(jobs, type):
            appends = []
            for job in group:
                if isinstance(job, _Append):
                    appends.append(job)
                else:
                    _run_call(job)
            if appends:
                self._commit_appends(appends)

    def _commit_appends(self, appends: list[_Append]) -> None:
        def write(connection: Connection) -> list[bool]:
            entry_counts = {job.lease.token: job.lease.entry_count for job in appends}
            outcomes = []
            for job in appends:
                lease, start = job.lease, entry_counts[job.lease.token]
                arguments = lease.session_id, lease.token, start, job.entries, job.status
                outcomes.append(lease.error is None and self.queries.append_entries(connection, *arguments))
                entry_counts[lease.token] += len(job.entries)
            return outcomes

        try:
            outcomes = self.database.run_transaction(write)
        except Exception as error:
            failure = error if isinstance(error, StoreError) else _wrap_error(error)
            for job in appends:
                job.lease.error = job.lease.error or failure
            outcomes = [False] * len(appends)
        for job, is_written in zip(appends, outcomes, strict=True):
            if is_written:
                job.lease.entry_count += len(job.entries)
                job.future.set_result(None)
            else:
                job.future.set_exception(_mark_lost(job.lease))

    def _renew_leases(self) -> None:
        valid_until = time.monotonic() + LEASE_SECONDS
        session_ids = {token: lease.session_id for token, lease in self._leases.items()}
        with suppress(StoreError):  # The leases stay valid until `valid_until`, and the next renewal may succeed.
            renewed_tokens = self.database.run_transaction(lambda c: self.queries.renew_leases(c, session_ids))
            for token in session_ids:
                if token in renewed_tokens:
                    self._leases[token].valid_until = valid_until
                else:
                    _mark_lost(self._leases.pop(token))


def _run_call(job: _Call) -> None:
    try:
        result = job.function()
    except Exception as error:
        job.future.set_exception(error)
    else:
        job.future.set_result(result)


def _wrap_error(cause: Exception) -> StoreError:
    error = StoreError(f"The session store failed: {type(cause).__name__}: {cause}")
    error.__cause__ = cause
    return error


def _mark_lost(lease: LeaseState) -> StoreError:
    """Return the lease's first error, which is the loss of ownership unless the database failed earlier."""
    lease.error = lease.error or LeaseLostError(f"Session {lease.session_id!r} has been taken over by another owner.")
    return lease.error


@atexit.register
def _release_all_leases() -> None:
    releases = [thread.release_lease(lease) for thread in list(_threads) for lease in list(thread._leases.values())]
    futures.wait(filter(None, releases), timeout=RENEWAL_INTERVAL_SECONDS)


def _disown_leases() -> None:
    """In a forked child, the leases still belong to the parent."""
    for thread in list(_threads):
        thread._reset()
        while thread._leases:
            _mark_lost(thread._leases.popitem()[1])


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_leases)
