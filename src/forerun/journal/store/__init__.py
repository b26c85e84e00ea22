"""Stores journals in SQLite or PostgreSQL. Importing this package does not import SQLAlchemy."""

from forerun.journal.store.errors import LeaseLostError, SessionBusyError, StoreError
from forerun.journal.store.lease import SessionLease
from forerun.journal.store.session_info import SessionInfo
from forerun.journal.store.session_store import SessionStore

__all__ = ["LeaseLostError", "SessionBusyError", "SessionInfo", "SessionLease", "SessionStore", "StoreError"]
