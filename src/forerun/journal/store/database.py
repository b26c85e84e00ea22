"""A store's one connection, and its transactions."""

import os
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from forerun.journal.store.engines import create_store_engine, is_in_memory, parse_url
from forerun.journal.store.errors import StoreError
from forerun.journal.store.schema import prepare_schema

# fork() holds this lock, so that no store connects between the closing of the connections and the fork.
_databases_lock = threading.Lock()
_databases: weakref.WeakSet[Database] = weakref.WeakSet()
_locks_held_for_fork = ExitStack()


class Database:
    def __init__(self, url: str | os.PathLike[str]) -> None:
        parsed_url = parse_url(url)
        self.dialect_name = parsed_url.get_backend_name()
        self.url = parsed_url.render_as_string(hide_password=False)
        self.display_url = parsed_url.set(query={}).render_as_string(hide_password=True)
        self._is_in_memory = is_in_memory(parsed_url)
        self._engine = create_store_engine(parsed_url)
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        with _databases_lock:
            _databases.add(self)

    def run_transaction[T](self, operation: Callable[[Connection], T]) -> T:
        """Call `operation` and commit. Raises StoreError if the database fails."""
        with self._lock:
            try:
                connection = self._connection or self._connect()
                try:
                    result = operation(connection)
                except DBAPIError as error:
                    if not error.connection_invalidated:
                        raise
                    # The server closed the connection, perhaps long ago. Nothing was committed, so a retry is safe.
                    connection.rollback()
                    result = operation(connection)
                connection.commit()
                return result
            except (SQLAlchemyError, OSError) as error:
                cause = error.orig if isinstance(error, DBAPIError) else error
                raise StoreError(f"The session store at {self.display_url} failed: {cause}") from error
            finally:
                if self._connection is not None and self._connection.in_transaction():
                    self._discard_transaction(self._connection)

    def disconnect(self) -> None:
        """Close the connection until the next transaction, unless it holds an in-memory database."""
        with self._lock:
            if self._connection is not None and not self._is_in_memory:
                self._close_connection()
                self._connection = None

    def _connect(self) -> Connection:
        with ExitStack() as cleanup:
            connection = cleanup.enter_context(self._engine.connect())
            prepare_schema(connection)
            connection.commit()
            cleanup.pop_all()
        self._connection = connection
        self._close_connection = weakref.finalize(self, connection.close)
        self._close_connection.atexit = False  # Leases are released at exit, which needs the connection.
        return connection

    def _discard_transaction(self, connection: Connection) -> None:
        try:
            connection.rollback()
        except SQLAlchemyError:
            connection.invalidate()


def _disconnect_before_fork() -> None:
    """Neither SQLite nor libpq allows a connection to be carried across fork()."""
    _databases_lock.acquire()
    _locks_held_for_fork.callback(_databases_lock.release)
    for database in list(_databases):
        _locks_held_for_fork.enter_context(database._lock)
        database.disconnect()


def _release_after_fork() -> None:
    _locks_held_for_fork.pop_all().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_disconnect_before_fork, after_in_parent=_release_after_fork, after_in_child=_release_after_fork
    )
