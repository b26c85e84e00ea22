"""The record of a session's inputs, from which any worker can rebuild its state, and the stores that keep it."""

from forerun.journal.errors import JournalError
from forerun.journal.memory_store import MemoryStore

__all__ = ["JournalError", "MemoryStore"]
