"""Decides when an idle session gives up its worker: after a timeout, or when a full pool asks for it."""

import asyncio
import weakref
from collections.abc import Callable

from forerun.sandbox import Worker, WorkerPool

_RETRY_SECONDS = 1.0


class IdleTimer:
    """Holds its callbacks weakly, so that an unclosed session, and with it its worker, can be collected."""

    def __init__(
        self, pool: WorkerPool | None, should_release: Callable[[], bool], drop_worker: Callable[[], None]
    ) -> None:
        self._pool = pool
        self._should_release = weakref.WeakMethod(should_release)
        self._drop_worker = weakref.WeakMethod(drop_worker)
        self._idle_worker: weakref.ref[Worker] | None = None
        self._deadline = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def set_idle(self, worker: Worker, timeout: float | None) -> None:
        """The timer outlives busy periods, which are frequent, and checks the deadline when it fires."""
        if self._pool and not self._idle_worker:
            self._pool.mark_idle(worker, self._release_worker)
        self._idle_worker = weakref.ref(worker)
        if timeout is not None:
            self._deadline = asyncio.get_running_loop().time() + timeout
            if not self._timer or self._timer.when() > self._deadline:
                self._start_timer(timeout)
        else:
            self.cancel()

    def set_busy(self) -> None:
        if self._pool and self._idle_worker and (worker := self._idle_worker()):
            self._pool.mark_busy(worker)
        self._idle_worker = None

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _start_timer(self, seconds: float) -> None:
        self.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, self._check_deadline)

    def _check_deadline(self) -> None:
        self._timer = None
        if not (self._idle_worker and (should_release := self._should_release())):
            return
        if (remaining_seconds := self._deadline - asyncio.get_running_loop().time()) > 0:
            self._start_timer(remaining_seconds)
        elif should_release():
            self._release_worker()
        else:
            self._start_timer(_RETRY_SECONDS)

    def _release_worker(self) -> None:
        if drop_worker := self._drop_worker():
            drop_worker()
