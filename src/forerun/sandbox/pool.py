"""A bounded set of workers that are started ahead of demand."""

import asyncio
import math
import os
import weakref
from collections import deque
from collections.abc import Callable
from typing import Self

from forerun.sandbox.errors import PoolTimeoutError, SandboxError
from forerun.sandbox.exits import Exit
from forerun.sandbox.spare import SPAWN_DELAY_SECONDS
from forerun.sandbox.spec import WorkerSpec
from forerun.sandbox.worker import Worker

# Starting more workers at once would only delay each of them.
_MAX_STARTING_COUNT = os.process_cpu_count() or 1

type _WorkerKey = asyncio.Future[Exit]  # `Worker.exited`, which identifies a worker without keeping it alive.


class WorkerPool:
    """Keeps `size` workers ready, and never has more than `max_workers` in total. Each serves one session only.

    A pool belongs to one event loop. Closing it ends all of its workers, including those in use.
    """

    def __init__(
        self,
        spec: WorkerSpec,
        *,
        size: int = 4,
        max_workers: int | None = None,
        timeout: float | None = 30,
        require_os_isolation: bool = False,
    ) -> None:
        if type(size) is not int or size < 0:
            raise ValueError(f"Pool: size must be an integer from 0 up, not {size!r}")
        if max_workers is not None and (type(max_workers) is not int or max_workers < 1):
            raise ValueError(f"Pool: max_workers must be None or an integer from 1 up, not {max_workers!r}")
        if timeout is not None and (type(timeout) not in (int, float) or not 0 < timeout < math.inf):
            raise ValueError(f"Pool: timeout must be None or a number of seconds above 0, not {timeout!r}")
        self.size = size
        self.max_workers = max_workers
        self.max_memory = spec.max_memory
        self.timeout = timeout
        self.require_os_isolation = require_os_isolation
        self._spec = spec
        self._loop: asyncio.AbstractEventLoop | None = None
        self._start_tasks: set[asyncio.Task[None]] = set()
        self._ready_workers: deque[Worker] = deque()
        # The references are weak, so that the worker of an unclosed session is collected and frees its slot.
        self._live_workers: dict[_WorkerKey, weakref.ref[Worker]] = {}
        self._idle_workers: dict[_WorkerKey, Callable[[], object]] = {}
        self._evicted_workers: set[_WorkerKey] = set()
        self._waiters: deque[asyncio.Future[Worker]] = deque()
        self._refill_timer: asyncio.TimerHandle | None = None
        self._is_closed = False

    async def __aenter__(self) -> Self:
        """Wait until `size` workers are ready, so that a system that cannot run workers fails here."""
        self._check_usable()
        try:
            self._refill()
            while self._start_tasks:
                await asyncio.gather(*self._start_tasks)
        except BaseException:
            await self.aclose()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def acquire(self) -> Worker:
        """Return an unused worker, in request order. Its slot is freed when it exits.

        Raises PoolTimeoutError if no slot is free within `timeout` seconds.
        """
        loop = self._check_usable()
        if self._ready_workers:
            self._schedule_refill()
            return self._ready_workers.popleft()
        waiter: asyncio.Future[Worker] = loop.create_future()
        self._waiters.append(waiter)
        self._refill()
        timer = loop.call_later(self.timeout, self._expire_waiter, waiter) if self.timeout else None
        try:
            return await waiter
        except asyncio.CancelledError:
            if waiter in self._waiters:
                self._waiters.remove(waiter)
            elif not waiter.cancelled() and waiter.exception() is None:
                self._offer_worker(waiter.result())
            raise
        finally:
            if timer:
                timer.cancel()

    def mark_idle(self, worker: Worker, evict: Callable[[], object]) -> None:
        """Allow the pool to call `evict`, which must kill `worker`, when another session waits for a slot."""
        if self.max_workers is not None and worker.is_alive:
            self._idle_workers[worker.exited] = evict
            if self._waiters:
                asyncio.get_running_loop().call_soon(self._refill)

    def mark_busy(self, worker: Worker) -> None:
        """Undo `mark_idle`."""
        self._idle_workers.pop(worker.exited, None)

    async def aclose(self) -> None:
        """End every worker, and fail every pending `acquire`."""
        self._is_closed = True
        if self._refill_timer is not None:
            self._refill_timer.cancel()
        start_tasks = list(self._start_tasks) if self._loop is asyncio.get_running_loop() else []
        while waiter := self._pop_waiter():
            waiter.set_exception(SandboxError("The pool was closed."))
        for task in start_tasks:
            task.cancel()
        workers = [worker for reference in self._live_workers.values() if (worker := reference())]
        await asyncio.gather(*start_tasks, *(worker.aclose() for worker in workers), return_exceptions=True)

    def _check_usable(self) -> asyncio.AbstractEventLoop:
        if self._is_closed:
            raise SandboxError("The pool is closed.")
        loop = asyncio.get_running_loop()
        self._loop = self._loop or loop
        if loop is not self._loop:
            raise SandboxError("The pool belongs to another event loop. Create one pool for each loop and process.")
        return loop

    def _schedule_refill(self) -> None:
        if self._refill_timer is None and not self._is_closed:
            self._refill_timer = asyncio.get_running_loop().call_later(SPAWN_DELAY_SECONDS, self._refill)

    def _refill(self) -> None:
        if self._refill_timer is not None:
            self._refill_timer.cancel()
            self._refill_timer = None
        if self._is_closed:
            return
        missing_count = self.size + len(self._waiters) - len(self._ready_workers)
        while len(self._start_tasks) < min(missing_count, self._count_free_slots(), _MAX_STARTING_COUNT):
            task = asyncio.create_task(self._start_worker())
            self._start_tasks.add(task)
            task.add_done_callback(self._handle_start_result)
        while self._idle_workers and len(self._waiters) > self._count_free_slots() + len(self._evicted_workers):
            longest_idle = next(iter(self._idle_workers))
            self._evicted_workers.add(longest_idle)
            self._idle_workers.pop(longest_idle)()

    def _count_free_slots(self) -> float:
        return math.inf if self.max_workers is None else self.max_workers - len(self._live_workers)

    def _expire_waiter(self, waiter: asyncio.Future[Worker]) -> None:
        # A waiter for which a slot is free is only waiting for its worker to start.
        if not waiter.done() and self._waiters.index(waiter) >= self._count_free_slots() + len(self._evicted_workers):
            self._waiters.remove(waiter)
            message = (
                f"All max_workers={self.max_workers} workers of the pool stayed busy for timeout={self.timeout} s."
            )
            waiter.set_exception(PoolTimeoutError(message))

    async def _start_worker(self) -> None:
        worker = await Worker.start(self._spec, require_os_isolation=self.require_os_isolation, warm_up=True)
        self._live_workers[worker.exited] = weakref.ref(worker)
        worker.exited.add_done_callback(self._handle_exit)
        self._offer_worker(worker)

    def _handle_start_result(self, task: asyncio.Task[None]) -> None:
        self._start_tasks.remove(task)
        if task.cancelled():
            return
        error = task.exception()
        if error is not None and (waiter := self._pop_waiter()):
            waiter.set_exception(error)
        if error is None or self._waiters:  # After a failure, only demand causes another attempt.
            self._refill()

    def _handle_exit(self, key: _WorkerKey) -> None:
        self._idle_workers.pop(key, None)
        self._evicted_workers.discard(key)
        if (worker := self._live_workers.pop(key)()) and worker in self._ready_workers:
            self._ready_workers.remove(worker)
        if self._waiters:
            self._refill()
        else:
            self._schedule_refill()

    def _offer_worker(self, worker: Worker) -> None:
        if waiter := self._pop_waiter():
            waiter.set_result(worker)
        else:
            self._ready_workers.append(worker)

    def _pop_waiter(self) -> asyncio.Future[Worker] | None:
        while self._waiters:
            if not (waiter := self._waiters.popleft()).done():
                return waiter
        return None
