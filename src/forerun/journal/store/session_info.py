"""One row of a store's session list."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class SessionInfo:
    session_id: str
    status: str
    """One of "idle", "running" or "suspended". A running session that is not locked was interrupted by a crash."""

    created_at: datetime
    updated_at: datetime
    """The time of the last write to the journal or the metadata."""

    is_locked: bool
    """Whether an executor has the session open."""
