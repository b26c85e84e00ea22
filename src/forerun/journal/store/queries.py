"""The store's SQL, for both databases.

Every write is conditional on the state that it assumes, so the default isolation level is sufficient.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import batched

from sqlalchemy import ColumnElement, Connection, Double, bindparam, func, literal_column, select
from sqlalchemy.dialects import postgresql, sqlite

from forerun.journal.store.errors import SessionBusyError, StoreError
from forerun.journal.store.lease import LOCK_PREFIX
from forerun.journal.store.schema import entries, metadata, sessions
from forerun.journal.store.session_info import SessionInfo

_CURRENT_TIME_SQL = {
    "sqlite": "((julianday('now') - 2440587.5) * 86400)",
    "postgresql": "date_part('epoch', clock_timestamp())",
}
_RENEWAL_BATCH_SIZE = 1000  # Both databases limit the number of parameters in a statement.


class Queries:
    def __init__(self, dialect_name: str, lease_seconds: float) -> None:
        self._insert = postgresql.insert if dialect_name == "postgresql" else sqlite.insert
        self._now = literal_column(_CURRENT_TIME_SQL[dialect_name], Double)
        self._lease_expiry = self._now + lease_seconds
        self._is_unlocked = sessions.c.lease_expires_at < self._now
        # Each tool call runs these two, so they are built once.
        self._insert_entries = entries.insert()
        self._reserve_entries = (
            sessions.update()
            .where(sessions.c.session_id == bindparam("id"), sessions.c.lease_token == bindparam("token"))
            .where(sessions.c.entry_count == bindparam("old_count"))
            .values(
                entry_count=bindparam("new_count"),
                status=func.coalesce(bindparam("new_status", type_=sessions.c.status.type), sessions.c.status),
                updated_at=self._now,
            )
        )

    def take_lease(self, connection: Connection, session_id: str, token: str) -> int | None:
        """Return the session's entry count, or None if another lease is in force."""
        self._create_session(connection, session_id)
        entry_count: int | None = connection.scalar(
            sessions.update()
            .where(sessions.c.session_id == session_id, self._is_unlocked)
            .values(lease_token=token, lease_expires_at=self._lease_expiry)
            .returning(sessions.c.entry_count)
        )
        return entry_count

    def renew_leases(self, connection: Connection, session_ids: Mapping[str, str]) -> set[str | None]:
        """Extend the leases whose tokens are the keys of `session_ids`. Return the tokens that are still current."""
        renewed_tokens: set[str | None] = set()
        for tokens in batched(session_ids, _RENEWAL_BATCH_SIZE, strict=False):
            renewed_tokens.update(
                connection.scalars(
                    sessions.update()
                    .where(sessions.c.session_id.in_([session_ids[token] for token in tokens]))
                    .where(sessions.c.lease_token.in_(tokens))
                    .values(lease_expires_at=self._lease_expiry)
                    .returning(sessions.c.lease_token)
                )
            )
        return renewed_tokens

    def release_lease(self, connection: Connection, session_id: str, token: str) -> None:
        is_owner = (sessions.c.session_id == session_id) & (sessions.c.lease_token == token)
        if session_id.startswith(LOCK_PREFIX):
            connection.execute(sessions.delete().where(is_owner))
        else:
            connection.execute(sessions.update().where(is_owner).values(lease_token=None, lease_expires_at=0))

    def append_entries(
        self, connection: Connection, session_id: str, token: str, start: int, data: Sequence[bytes], status: str | None
    ) -> bool:
        """Write entries from index `start`. Return False, with nothing written, if `token` or `start` is outdated."""
        counts = {"old_count": start, "new_count": start + len(data)}
        parameters = {"id": session_id, "token": token, "new_status": status, **counts}
        if connection.execute(self._reserve_entries, parameters).rowcount == 0:
            return False
        if data:
            rows = [{"session_id": session_id, "entry_index": i, "data": item} for i, item in enumerate(data, start)]
            connection.execute(self._insert_entries, rows)
        return True

    def read_entries(self, connection: Connection, session_id: str, expected_count: int) -> list[bytes]:
        query = select(entries.c.entry_index, entries.c.data).where(entries.c.session_id == session_id)
        rows = connection.execute(query.order_by(entries.c.entry_index)).all()
        if len(rows) != expected_count or any(row[0] != i or type(row[1]) is not bytes for i, row in enumerate(rows)):
            raise StoreError(
                f"The journal of session {session_id!r} is damaged: expected {expected_count} consecutive binary "
                f"entries, found {len(rows)} rows."
            )
        return [data for _, data in rows]

    def list_sessions(self, connection: Connection, prefix: str, status: str | None) -> list[SessionInfo]:
        columns = sessions.c.session_id, sessions.c.status, sessions.c.created_at, sessions.c.updated_at
        query = select(*columns, self._is_unlocked).where(_starts_with(sessions.c.session_id, prefix))
        query = query.where(~_starts_with(sessions.c.session_id, LOCK_PREFIX))
        if status is not None:
            query = query.where(sessions.c.status == status)
        rows = connection.execute(query.order_by(sessions.c.updated_at.desc(), sessions.c.session_id))
        return [
            SessionInfo(
                id_, status, datetime.fromtimestamp(created, UTC), datetime.fromtimestamp(updated, UTC), not free
            )
            for id_, status, created, updated, free in rows
        ]

    def delete_session(self, connection: Connection, session_id: str) -> bool:
        if connection.execute(sessions.delete().where(sessions.c.session_id == session_id, self._is_unlocked)).rowcount:
            return True
        if self._has_session(connection, session_id):
            raise SessionBusyError(f"Session {session_id!r} is open in an executor. Close that before deleting it.")
        return False

    def expire_sessions(self, connection: Connection, age_seconds: float) -> int:
        is_old = sessions.c.updated_at <= self._now - age_seconds
        return connection.execute(sessions.delete().where(is_old, self._is_unlocked)).rowcount

    def set_metadata(self, connection: Connection, session_id: str, key: str, value: str) -> None:
        self._mark_updated(connection, session_id)
        self._upsert_metadata(connection, session_id, key, value)

    def replace_metadata(self, connection: Connection, session_id: str, key: str, old: str | None, new: str) -> bool:
        self._mark_updated(connection, session_id)  # This locks the session's row until the commit.
        if self.get_metadata(connection, session_id, key) != old:
            return False
        self._upsert_metadata(connection, session_id, key, new)
        return True

    def get_metadata(self, connection: Connection, session_id: str, key: str) -> str | None:
        query = select(metadata.c.value).where(metadata.c.session_id == session_id, metadata.c.key == key)
        value: str | None = connection.scalar(query)
        return value

    def list_metadata(self, connection: Connection, key: str, prefix: str) -> list[tuple[str, str]]:
        query = select(metadata.c.session_id, metadata.c.value).where(metadata.c.key == key)
        rows = connection.execute(query.where(_starts_with(metadata.c.session_id, prefix)))
        return [(session_id, value) for session_id, value in rows]

    def _upsert_metadata(self, connection: Connection, session_id: str, key: str, value: str) -> None:
        insert = self._insert(metadata).values(session_id=session_id, key=key, value=value)
        connection.execute(insert.on_conflict_do_update(index_elements=metadata.primary_key, set_={"value": value}))

    def _mark_updated(self, connection: Connection, session_id: str) -> None:
        self._create_session(connection, session_id)
        connection.execute(sessions.update().where(sessions.c.session_id == session_id).values(updated_at=self._now))

    def _has_session(self, connection: Connection, session_id: str) -> bool:
        return connection.scalar(select(1).where(sessions.c.session_id == session_id)) is not None

    def _create_session(self, connection: Connection, session_id: str) -> None:
        if not self._has_session(connection, session_id):
            times = {"created_at": self._now, "updated_at": self._now, "lease_expires_at": 0}
            insert = self._insert(sessions).values(session_id=session_id, status="idle", entry_count=0, **times)
            connection.execute(insert.on_conflict_do_nothing())


def _starts_with(column: ColumnElement[str], prefix: str) -> ColumnElement[bool]:
    return func.substr(column, 1, len(prefix)) == prefix  # SQLite's LIKE would ignore case.
