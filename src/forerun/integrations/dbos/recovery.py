"""Detects dead processes and hands their workflows to live ones.

DBOS can re-enqueue a process's workflows, but without its hosted service it does not know which processes are alive.
Each process therefore holds a lock in the session store, and one whose lock can be taken is dead.
"""

import asyncio
import logging
from contextlib import suppress

from dbos import DBOS

from forerun import SessionBusyError, SessionStore
from forerun.journal.store import SessionLease

CHECK_INTERVAL_SECONDS = 2
EXECUTOR_ID_PREFIX = "forerun-"

_logger = logging.getLogger("forerun")


class RecoveryMonitor:
    _lock: SessionLease

    def __init__(self, store: SessionStore, executor_id: str) -> None:
        self._store = store
        self._executor_id = executor_id

    async def acquire_own_lock(self) -> None:
        self._lock = await self._store.acquire_lock(self._executor_id)

    async def release_own_lock(self) -> None:
        await self._lock.release()

    async def run_forever(self) -> None:
        while True:
            try:
                if not self._lock.is_valid:  # This process was paused or disconnected, and is alive after all.
                    await self.release_own_lock()
                    await self.acquire_own_lock()
                await self._recover_dead_executors()
            except Exception:
                _logger.warning("The check for dead processes failed, and will be retried.", exc_info=True)
            await asyncio.sleep(CHECK_INTERVAL_SECONDS)

    async def _recover_dead_executors(self) -> None:
        workflows = await DBOS.list_workflows_async(status="PENDING", load_input=False, load_output=False)
        for executor_id in {workflow.executor_id for workflow in workflows}:
            # Processes that another configuration started hold no lock, so their state is unknown.
            if executor_id and executor_id.startswith(EXECUTOR_ID_PREFIX) and executor_id != self._executor_id:
                with suppress(SessionBusyError):
                    lock = await self._store.acquire_lock(executor_id, lock_timeout=0)
                    try:
                        await DBOS.recover_workflows_async([executor_id])
                    finally:
                        await lock.release()
