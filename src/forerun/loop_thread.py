"""An event loop in a thread of its own, which other threads call into."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Any

# On Windows, Ctrl-C does not interrupt a wait on a lock.
_INTERRUPT_CHECK_SECONDS = 0.2
# How long cancelled tasks may take to end before `stop` returns without them.
_CANCEL_TIMEOUT_SECONDS = 1.0


class ThreadResult[T]:
    """A value or an exception that one thread sets once, and that any thread can wait for."""

    __slots__ = ("_error", "_lock", "_value", "is_done")

    def __init__(self) -> None:
        self.is_done = False
        self._value: Any = None
        self._error: BaseException | None = None
        self._lock = threading.Lock()
        self._lock.acquire()

    def set(self, value: T | None, error: BaseException | None = None) -> None:
        self._value, self._error, self.is_done = value, error, True
        self._lock.release()

    def copy_from(self, future: asyncio.Future[T]) -> None:
        if future.cancelled():
            self.set(None, RuntimeError("The executor is closed."))
        else:
            self.set(None if future.exception() else future.result(), future.exception())

    def wait(self) -> T:
        while not self.is_done:
            if self._lock.acquire(timeout=_INTERRUPT_CHECK_SECONDS):
                self._lock.release()
        if self._error:
            raise self._error
        value: T = self._value
        return value


class LoopThread:
    """Each function runs in a copy of its caller's context variables."""

    def __init__(self, close_resources: Callable[[], Awaitable[None]]) -> None:
        self._loop = asyncio.new_event_loop()
        self._stop_requested = asyncio.Event()
        self._stopped = threading.Event()
        self._lock = threading.RLock()  # Garbage collection may call `stop` inside `_submit`.
        self._is_stopping = False
        self._has_remaining_tasks = False
        self._pid = os.getpid()
        # A daemon, so that a script that never closes its executor still reaches the exit handlers.
        self._thread = threading.Thread(target=self._serve, args=(close_resources,), name="forerun-loop", daemon=True)
        self._thread.start()

    def call[T](self, function: Callable[[], T]) -> T:
        """Call a synchronous function on the loop. After `stop`, it is called in this thread."""
        outcome: ThreadResult[T] = ThreadResult()

        def call_function() -> None:
            try:
                outcome.set(function())
            except BaseException as error:
                outcome.set(None, error)

        return outcome.wait() if self._submit(call_function) else function()

    def wait[T](self, start: Callable[[], Awaitable[T]], on_interrupt: Callable[[], object] | None = None) -> T:
        """Await `start()` on the loop. Ctrl-C calls `on_interrupt`, or else cancels the wait, and is then raised."""
        outcome: ThreadResult[T] = ThreadResult()
        tasks: list[asyncio.Task[T]] = []

        async def await_result() -> T:
            return await start()

        def start_task() -> None:
            tasks.append(asyncio.Task(await_result(), loop=self._loop, eager_start=True))
            tasks[0].add_done_callback(outcome.copy_from)

        if not self._submit(start_task):
            raise RuntimeError("The executor is closed.")
        try:
            return outcome.wait()
        except KeyboardInterrupt:
            if on_interrupt:
                on_interrupt()
            else:
                self._submit(lambda: tasks[0].cancel())
            raise

    def iterate[T](self, items: AsyncIterator[T], on_interrupt: Callable[[], object] | None = None) -> Iterator[T]:
        """After `stop`, the items that need no waiting are still yielded."""
        with suppress(StopAsyncIteration):
            while True:
                if self._is_stopping:
                    yield self.call(lambda: _get_without_waiting(anext(items)))
                else:
                    yield self.wait(lambda: anext(items), on_interrupt)

    def check_caller(self) -> None:
        """Raise RuntimeError if waiting for the loop would never end."""
        if os.getpid() != self._pid:
            raise RuntimeError("A BlockingExecutor does not survive a fork. Make one in the process that uses it.")
        if threading.current_thread() is self._thread:
            raise RuntimeError("An async tool cannot use its BlockingExecutor: it would wait for itself.")

    def stop(self) -> None:
        if os.getpid() != self._pid:  # The thread does not exist here, and the loop's pipes belong to the parent.
            return
        with self._lock:
            if not self._is_stopping:
                self._is_stopping = True
                self._loop.call_soon_threadsafe(self._stop_requested.set)
        if threading.current_thread() is not self._thread:
            self._stopped.wait()
            if not self._has_remaining_tasks:
                self._thread.join()

    def _submit(self, callback: Callable[[], object]) -> bool:
        """Return False, once the loop has stopped, if it takes no more work."""
        self.check_caller()
        with self._lock:
            if not self._is_stopping:
                self._loop.call_soon_threadsafe(callback)
                return True
        self._stopped.wait()
        return False

    def _serve(self, close_resources: Callable[[], Awaitable[None]]) -> None:
        async def serve() -> None:
            await self._stop_requested.wait()
            await close_resources()
            if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
                for task in tasks:
                    task.cancel()
                _, pending_tasks = await asyncio.wait(tasks, timeout=_CANCEL_TIMEOUT_SECONDS)
                if pending_tasks:  # A tool swallows cancellation. The thread stays until that tool returns.
                    self._has_remaining_tasks = True
                    self._stopped.set()
                    await asyncio.wait(pending_tasks)

        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(serve())
        finally:
            self._stopped.set()


def _get_without_waiting[T](awaitable: Awaitable[T]) -> T:
    try:
        next(awaitable.__await__())
    except StopIteration as completion:
        value: T = completion.value
        return value
    raise RuntimeError("The executor is closed.")
