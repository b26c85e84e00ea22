"""Running synchronous functions off the event loop.

`concurrent.futures` is unsuitable: a few blocked calls exhaust its shared pool, and it joins its threads at exit.
"""

import asyncio
import contextlib
import contextvars
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from queue import Empty, SimpleQueue
from typing import Any, overload

_IDLE_TIMEOUT_SECONDS = 0.1  # A loop of calls reuses one thread, and no thread outlives the loop for long.

type _Outcome = tuple[Any, BaseException | None]
type _Job = tuple[contextvars.Context, Callable[[], object], asyncio.Future[_Outcome]]

_idle_queues: list[SimpleQueue[_Job]] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_queues.clear)


def is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


@overload
async def call[T](function: Callable[[], Awaitable[T]], *, in_thread: bool) -> T: ...
@overload
async def call[T](function: Callable[[], T], *, in_thread: bool) -> T: ...
async def call(function: Callable[[], Any], *, in_thread: bool) -> Any:
    """Call `function` with the caller's context variables, and await its result if that is awaitable."""
    try:
        result = await _call_in_thread(function) if in_thread else function()
        return await result if inspect.isawaitable(result) else result
    except SystemExit as error:  # It would stop the event loop, and every other session with it.
        raise RuntimeError("the function raised SystemExit") from error


async def _call_in_thread(function: Callable[[], object]) -> object:
    future: asyncio.Future[_Outcome] = asyncio.get_running_loop().create_future()
    try:
        queue = _idle_queues.pop()
    except IndexError:
        queue = SimpleQueue()
        threading.Thread(target=_serve_jobs, args=(queue,), name="forerun-tool", daemon=True).start()
    queue.put((contextvars.copy_context(), function, future))
    result, error = await future
    if error is not None:
        raise error
    return result


def _serve_jobs(queue: SimpleQueue[_Job]) -> None:
    _run_job(queue, queue.get())
    while True:
        try:
            job = queue.get(timeout=_IDLE_TIMEOUT_SECONDS)
        except Empty:
            with contextlib.suppress(ValueError):  # If the queue is not listed, a caller has just claimed this thread.
                _idle_queues.remove(queue)
                return
        else:
            _run_job(queue, job)


def _run_job(queue: SimpleQueue[_Job], job: _Job) -> None:
    context, function, future = job
    outcome: _Outcome
    try:
        outcome = context.run(function), None
    except BaseException as error:
        outcome = None, error
    _idle_queues.append(queue)
    with contextlib.suppress(RuntimeError):  # The loop closed while the function was running.
        future.get_loop().call_soon_threadsafe(_set_outcome, future, outcome)


def _set_outcome(future: asyncio.Future[_Outcome], outcome: _Outcome) -> None:
    if not future.cancelled():
        future.set_result(outcome)
