"""A store whose records a test can cut, edit and fail, as a crash or a broken database would."""

import asyncio

from forerun.journal.store import StoreError


class ScriptedStore:
    """Holds one session's records and has no lock, so a copy taken at any moment is what a crash would have left."""

    def __init__(self, records=()):
        self.records = list(records)
        self.is_valid = True
        self.is_full = False

    async def acquire(self, session_id, lock_timeout):
        return self

    async def read_entries(self):
        return list(self.records)

    def append(self, entries, status=None):
        commit = asyncio.get_running_loop().create_future()
        if self.is_full:
            commit.set_exception(StoreError("disk full on db.internal"))
        else:
            self.records += entries
            commit.get_loop().call_soon(commit.set_result, None)
        return commit

    async def release(self):
        pass

    def copy(self):
        return ScriptedStore(self.records)
