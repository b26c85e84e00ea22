"""A conversation's checkpoint, which is kept in its session's metadata."""

import asyncio
import secrets
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from forerun import LeaseLostError, SessionStore
from forerun.agent.events import Approval

METADATA_KEY = "dbos.conversation"


@dataclass(frozen=True, slots=True)
class TurnOutcome:
    """How a turn ended. With the status "suspended", pass decisions on `pending_approvals` to `TurnQueue.decide`."""

    status: Literal["completed", "suspended", "truncated", "failed", "cancelled"]
    text: str = ""
    """The model's prose in the turn's last reply."""

    message: str = ""
    """Why the turn did not complete."""

    pending_approvals: list[Approval] = field(default_factory=list)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        approvals = [Approval(**approval) for approval in data["pending_approvals"]]
        return cls(data["status"], data["text"], data["message"], approvals)


@dataclass(slots=True)
class Checkpoint:
    """Stored as JSON, so a change to the fields needs a new `version` and a migration."""

    version: int = 1
    messages: list[Any] = field(default_factory=list)
    run_count: int = 0
    """The number of the session's runs that `messages` reports."""

    suspended_run_number: int | None = None
    """The number, from 1, of the last run that `messages` reports as suspended."""

    turn_id: str | None = None
    outcome: dict[str, Any] | None = None
    """None until the turn `turn_id` has ended."""

    attempt_id: str = ""


class Conversation:
    """One attempt's access to the checkpoint. After a later attempt has saved it, `save` raises LeaseLostError."""

    def __init__(self, store: SessionStore, session_id: str, stored: dict[str, Any] | None) -> None:
        if stored and stored["version"] > Checkpoint().version:
            raise ValueError(f"The conversation of session {session_id!r} has a newer format. Upgrade forerun.")
        self.checkpoint = Checkpoint(**stored or {})
        self._store = store
        self._session_id = session_id
        self._stored = asdict(self.checkpoint) if stored else None  # A deep copy.
        self.checkpoint.attempt_id = secrets.token_hex(8)

    @classmethod
    async def load(cls, store: SessionStore, session_id: str) -> Self:
        return cls(store, session_id, await asyncio.to_thread(store.get_metadata, session_id, METADATA_KEY))

    async def save(self) -> None:
        data = asdict(self.checkpoint)
        if not await asyncio.to_thread(
            self._store.replace_metadata, self._session_id, METADATA_KEY, self._stored, data
        ):
            raise LeaseLostError(f"Another process has taken over the turn of session {self._session_id!r}.")
        self._stored = data
