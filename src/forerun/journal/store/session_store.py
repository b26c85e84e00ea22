"""The public interface of the store."""

import asyncio
import json
import os
import re
import time
from datetime import timedelta
from typing import Any

from forerun.extras import require_extra
from forerun.journal.store.errors import SessionBusyError
from forerun.journal.store.lease import LOCK_PREFIX, SessionLease
from forerun.journal.store.session_info import SessionInfo

_MAX_KEY_LENGTH = 512
_FIRST_POLL_SECONDS = 0.005
_MAX_POLL_SECONDS = 0.1

_encode_json = json.JSONEncoder(separators=(",", ":")).encode


class SessionStore:
    """A database of sessions that any number of processes may share. It creates its tables and needs no closing.

    The methods for listing, deleting and metadata block, and may be called from any thread.

    Args:
        url: "sqlite:///sessions.db", "postgresql://user@host/database", or the `Path` of a SQLite file.
    """

    def __init__(self, url: str | os.PathLike[str]) -> None:
        with require_extra("store"):
            from forerun.journal.store.database_thread import DatabaseThread

        self._thread = DatabaseThread(url)
        self._queries = self._thread.queries
        self.url = self._thread.database.url

    def __repr__(self) -> str:
        return f"SessionStore({self._thread.database.display_url!r})"

    async def acquire(self, session_id: str, lock_timeout: float | None = 15) -> SessionLease:
        """Become the session's owner, creating it if necessary. An executor calls this when it opens.

        Raises SessionBusyError if another owner keeps it for `lock_timeout` seconds.
        """
        _check_key("session_id", session_id)
        return await self._wait_for_lease(session_id, lock_timeout)

    async def acquire_lock(self, name: str, *, lock_timeout: float | None = 15) -> SessionLease:
        """Like `acquire`, for a named lock that is shared by all processes and is not a session."""
        _check_key("name", name)
        return await self._wait_for_lease(LOCK_PREFIX + name, lock_timeout)

    async def _wait_for_lease(self, session_id: str, lock_timeout: float | None) -> SessionLease:
        start_time, poll_seconds = time.monotonic(), _FIRST_POLL_SECONDS
        while not (lease := await asyncio.wrap_future(self._thread.take_lease(session_id))):
            if lock_timeout is not None and time.monotonic() - start_time >= lock_timeout:
                raise SessionBusyError(
                    f"Session {session_id!r} was still open in another executor after lock_timeout={lock_timeout} s."
                )
            await asyncio.sleep(poll_seconds)
            poll_seconds = min(poll_seconds * 2, _MAX_POLL_SECONDS)
        return lease

    def list_sessions(self, prefix: str = "", status: str | None = None) -> list[SessionInfo]:
        """Return the sessions whose id starts with `prefix`, most recently updated first."""
        return self._thread.run_transaction(lambda c: self._queries.list_sessions(c, prefix, status))

    def delete_session(self, session_id: str) -> bool:
        """Delete a session with its metadata, and return whether it existed. Raises SessionBusyError if it is open."""
        _check_key("session_id", session_id)
        return self._thread.run_transaction(lambda c: self._queries.delete_session(c, session_id))

    def expire_sessions(self, older_than: timedelta) -> int:
        """Delete the sessions that are not open and were last updated `older_than` ago. Return their number."""
        if not isinstance(older_than, timedelta):
            raise TypeError(f"older_than must be a timedelta, not {older_than!r}")
        if older_than < timedelta():
            raise ValueError(f"older_than must not be negative, got {older_than!r}")
        return self._thread.run_transaction(lambda c: self._queries.expire_sessions(c, older_than.total_seconds()))

    def set_metadata(self, session_id: str, key: str, value: object) -> None:
        """Store a JSON value with a session, such as its title or its messages."""
        _check_key("session_id", session_id)
        _check_key("key", key)
        text = _encode_json(value)
        self._thread.run_transaction(lambda c: self._queries.set_metadata(c, session_id, key, text))

    def replace_metadata(self, session_id: str, key: str, expected: object, value: object) -> bool:
        """Store `value` only if `key` has the value `expected` (None if it has none). Return whether it did."""
        _check_key("session_id", session_id)
        _check_key("key", key)
        old, new = None if expected is None else _encode_json(expected), _encode_json(value)
        return self._thread.run_transaction(lambda c: self._queries.replace_metadata(c, session_id, key, old, new))

    def get_metadata(self, session_id: str, key: str) -> Any:
        """Return the value of `key`, or None if there is none."""
        _check_key("session_id", session_id)
        text = self._thread.run_transaction(lambda c: self._queries.get_metadata(c, session_id, key))
        return None if text is None else json.loads(text)

    def list_metadata(self, key: str, prefix: str = "") -> dict[str, Any]:
        """Return the value of `key` for each session that has one and whose id starts with `prefix`."""
        rows = self._thread.run_transaction(lambda c: self._queries.list_metadata(c, key, prefix))
        return {session_id: json.loads(text) for session_id, text in rows}


def _check_key(name: str, value: object) -> None:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {value!r}")
    if not 0 < len(value) <= _MAX_KEY_LENGTH or re.search(f"[\0{LOCK_PREFIX}\ud800-\udfff]", value):
        raise ValueError(
            f"{name} must have 1 to {_MAX_KEY_LENGTH} characters and no NUL, U+001F or surrogate: {value!r:.80}"
        )
