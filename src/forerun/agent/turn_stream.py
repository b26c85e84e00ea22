"""A turn that runs in the background, and the log of its events."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import ClassVar

from forerun.agent.events import ReplyEnded, RunEnded, TurnEnded, TurnEvent
from forerun.agent.reply_runner import CANCELLED, CODE_FAILED, TurnContext
from forerun.agent.run_observer import describe_approval
from forerun.session import StreamingExecutor
from forerun.sources import End
from forerun.sources.adapter import Usage

_logger = logging.getLogger("forerun")


class TurnStream[T]:
    """A turn that has started. It continues whether or not anyone reads its events, until it ends or is cancelled.

    Each `async for` over it yields all events from the first, so a consumer that reconnects misses nothing.
    """

    _running_tasks: ClassVar[set[asyncio.Task[object]]] = set()  # The event loop references tasks only weakly.

    def __init__(
        self, executor: StreamingExecutor, run_turn: Callable[[TurnContext], Awaitable[T]], get_end: Callable[[T], End]
    ) -> None:
        if not isinstance(executor, StreamingExecutor):
            raise TypeError(f"Expected a StreamingExecutor, got {type(executor).__name__}")
        self._executor = executor
        self._events: list[TurnEvent] = []
        self._event_added = asyncio.Event()
        self._context = TurnContext(on_event=self._add_event)
        self._get_end = get_end
        self._task: asyncio.Task[T] = asyncio.ensure_future(run_turn(self._context))
        self._running_tasks.add(self._task)
        self._task.add_done_callback(self._end_turn)

    def __aiter__(self) -> AsyncIterator[TurnEvent]:
        return self.follow()

    async def follow(self, start: int = 0) -> AsyncIterator[TurnEvent]:
        """Yield the events from index `start` on, until the turn has ended."""
        index = start
        while True:
            while index < len(self._events):
                yield self._events[index]
                index += 1
            if self.is_done:
                return
            self._event_added.clear()
            await self._event_added.wait()

    @property
    def events(self) -> Sequence[TurnEvent]:
        """The events so far."""
        return tuple(self._events)

    @property
    def is_done(self) -> bool:
        return bool(self._events) and type(self._events[-1]) is TurnEnded

    @property
    def result(self) -> asyncio.Future[T]:
        """Await this any number of times. Cancelling the wait does not stop the turn."""
        return asyncio.shield(self._task)

    def cancel(self) -> None:
        """Close the model's stream and cancel the runs. `result` and the remaining events report what ran."""
        self._context.cancel()

    def _add_event(self, event: TurnEvent) -> None:
        self._events.append(event)
        self._event_added.set()

    def _end_turn(self, task: asyncio.Task[T]) -> None:
        self._running_tasks.discard(task)
        usages = [event.usage for event in self._events if type(event) is ReplyEnded and event.usage]
        usage = sum(usages, Usage()) if usages else None
        end = CANCELLED if task.cancelled() else None if task.exception() else self._get_end(task.result())
        error = end.exception if end else task.exception()
        if error:
            _logger.error("A turn failed with %s.", type(error).__name__, exc_info=error)
        approvals = [describe_approval(request) for request in self._executor.pending_approvals]
        if end and approvals and any(type(event) is RunEnded and event.is_suspended for event in self._events):
            event = TurnEnded("suspended", "", usage, approvals)
        elif end is None or end.status == "stream":
            event = TurnEnded("failed", f"The turn failed with {type(error).__name__}.", usage, approvals)
        elif self._context.is_cancelled or end is CANCELLED:
            event = TurnEnded("cancelled", CANCELLED.message, usage)
        elif end.is_error and end is not CODE_FAILED:
            event = TurnEnded("truncated", end.message, usage)
        else:
            event = TurnEnded("completed", "", usage)
        self._add_event(event)
