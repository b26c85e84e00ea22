"""Delivers a run's events and result to its caller. A run gets a new channel each time it is resumed."""

import asyncio
import contextvars
import logging
from collections.abc import Callable

from forerun.session.reporting.events import EventQueue
from forerun.session.result import Result
from forerun.session.run_events import RunEvent, RunFinished

_logger = logging.getLogger("forerun")


def notify_listener(listener: Callable[[RunEvent], object], event: RunEvent) -> None:
    try:
        listener(event)
    except Exception:
        _logger.exception("A run's listener raised an exception for %s", type(event).__name__)


class RunChannel:
    def __init__(self, events: EventQueue, *, is_background: bool, is_resumption: bool) -> None:
        self.events = events
        self.is_resumption = is_resumption
        self.is_background = is_background
        """A UI action opened this channel, so it does not count for `executor.running`."""
        self.context = contextvars.copy_context()
        """The caller's context variables, which tools see."""
        self.listeners: list[Callable[[RunEvent], object]] = []
        self.outcome: Result | BaseException | None = None
        self._loop = asyncio.get_running_loop()
        self._waiters: list[asyncio.Future[Result]] = []

    def create_waiter(self) -> asyncio.Future[Result]:
        """Return a future of its own for each caller, so that cancelling it affects nobody else."""
        waiter: asyncio.Future[Result] = self._loop.create_future()
        self._waiters = [other for other in self._waiters if not other.done()]
        self._waiters.append(waiter)
        if self.outcome is not None:
            self._resolve_waiters(self.outcome)
        return waiter

    async def wait_closed(self) -> None:
        await asyncio.gather(self.create_waiter(), return_exceptions=True)

    def publish(self, event: RunEvent) -> None:
        for listener in self.listeners:
            notify_listener(listener, event)

    def close(self, outcome: Result | BaseException) -> None:
        """`outcome` is an exception only after a bug in the host."""
        if self.outcome is None:
            self.outcome = outcome
            self.events.close()
            self._resolve_waiters(outcome)
            if self.listeners and isinstance(outcome, Result):
                self.publish(RunFinished(outcome))
            self.listeners = []

    def _resolve_waiters(self, outcome: Result | BaseException) -> None:
        waiters, self._waiters = self._waiters, []
        for waiter in waiters:
            if waiter.done():
                continue
            if isinstance(outcome, Result):
                waiter.set_result(outcome)
            else:
                waiter.set_exception(outcome)
