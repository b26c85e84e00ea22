"""The tables. The contents of a journal entry have a format version of their own."""

from sqlalchemy import Column, Connection, Double, ForeignKey, Integer, LargeBinary, MetaData, Table, Text, func, select
from sqlalchemy.schema import CreateTable

from forerun.journal.store.errors import StoreError

SCHEMA_VERSION = 1
_SETUP_LOCK_ID = int.from_bytes(b"forerun")

_tables = MetaData()

schema_versions = Table("forerun_schema", _tables, Column("version", Integer, primary_key=True, autoincrement=False))

# Times are seconds since the Unix epoch on the database's clock, so that clock skew between hosts cannot break a lease.
sessions = Table(
    "forerun_sessions",
    _tables,
    Column("session_id", Text, primary_key=True),
    Column("status", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("entry_count", Integer, nullable=False),
    Column("lease_token", Text),
    Column("lease_expires_at", Double, nullable=False),
)

entries = Table(
    "forerun_entries",
    _tables,
    Column("session_id", ForeignKey(sessions.c.session_id, ondelete="CASCADE"), primary_key=True),
    Column("entry_index", Integer, primary_key=True, autoincrement=False),
    Column("data", LargeBinary, nullable=False),
)

metadata = Table(
    "forerun_metadata",
    _tables,
    Column("session_id", ForeignKey(sessions.c.session_id, ondelete="CASCADE"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)


def prepare_schema(connection: Connection) -> None:
    """Create the tables unless they exist. Raises StoreError, with nothing written, if they have a newer version."""
    if not connection.dialect.has_table(connection, schema_versions.name):
        # Other processes may be doing the same, so wait for them.
        if connection.dialect.name == "postgresql":
            connection.execute(select(func.pg_advisory_xact_lock(_SETUP_LOCK_ID)))
        else:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        for table in _tables.sorted_tables:
            connection.execute(CreateTable(table, if_not_exists=True))
    version = connection.scalar(select(func.max(schema_versions.c.version)))
    if version is None:
        connection.execute(schema_versions.insert().values(version=SCHEMA_VERSION))
    elif version > SCHEMA_VERSION:
        raise StoreError(
            f"The session store has schema version {version}, but this release of forerun supports up to "
            f"{SCHEMA_VERSION}. Upgrade forerun."
        )
