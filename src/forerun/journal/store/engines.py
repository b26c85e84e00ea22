"""Creates the SQLAlchemy engine for each supported database."""

import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from sqlalchemy import URL, Engine, NullPool, create_engine, event, make_url
from sqlalchemy.engine.interfaces import DBAPIConnection
from sqlalchemy.exc import ArgumentError

from forerun.extras import require_extra

_TIMEOUT_SECONDS = 10
_POSTGRESQL_CONNECT_ARGUMENTS = {
    "connect_timeout": _TIMEOUT_SECONDS,
    "tcp_user_timeout": _TIMEOUT_SECONDS * 1000,
    "keepalives_idle": _TIMEOUT_SECONDS,
}
# The server ends the transaction of a host that is paused or disconnected, which would otherwise keep its rows locked.
_POSTGRESQL_SETTINGS = {"idle_in_transaction_session_timeout": "8s", "lock_timeout": f"{_TIMEOUT_SECONDS}s"}


def parse_url(url: str | os.PathLike[str]) -> URL:
    """Return the URL with the synchronous driver that the store uses, and with an absolute path for SQLite."""
    try:
        parsed = make_url(url) if isinstance(url, str) else URL.create("sqlite", database=os.fspath(url))
    except ArgumentError:  # The message omits the URL, which may contain a password.
        raise ValueError("SessionStore: url must look like 'sqlite:///sessions.db' or 'postgresql://host/db'") from None
    match parsed.get_backend_name():
        case "postgresql" | "postgres":
            return parsed.set(drivername="postgresql+psycopg")
        case "sqlite" if is_in_memory(parsed):
            return parsed.set(drivername="sqlite")
        case "sqlite":
            return parsed.set(drivername="sqlite", database=str(Path(parsed.database or "").expanduser().absolute()))
        case backend:
            raise ValueError(f"SessionStore: url must name sqlite or postgresql, not {backend!r}")


def is_in_memory(url: URL) -> bool:
    return url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:")


def create_store_engine(url: URL) -> Engine:
    """Create an engine that does not connect yet. It has no pool, because the store keeps one connection."""
    if url.get_backend_name() == "sqlite":
        arguments = {"timeout": _TIMEOUT_SECONDS, "check_same_thread": False}
        engine = create_engine(url, poolclass=NullPool, hide_parameters=True, connect_args=arguments)
        if not is_in_memory(url):
            event.listen(engine, "do_connect", lambda *_: _create_private_file(Path(url.database or "")))
        event.listen(engine, "connect", _configure_sqlite)
        return engine
    arguments = {name: value for name, value in _POSTGRESQL_CONNECT_ARGUMENTS.items() if name not in url.query}
    with require_extra("postgresql"):
        engine = create_engine(url, poolclass=NullPool, hide_parameters=True, connect_args=arguments)
    event.listen(engine, "connect", _configure_postgresql)
    return engine


def _create_private_file(path: Path) -> None:
    """The file will hold tool results, and SQLite would make it readable by every user."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:  # SQLite does not wait for the lock that changing the mode needs.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA synchronous = FULL")  # A call's start must survive a power failure.
    connection.execute("PRAGMA foreign_keys = ON")


def _configure_postgresql(connection: DBAPIConnection, _: object) -> None:
    cursor = connection.cursor()
    for setting in _POSTGRESQL_SETTINGS.items():
        cursor.execute("SELECT set_config(%s, %s, false)", setting)
    connection.commit()
