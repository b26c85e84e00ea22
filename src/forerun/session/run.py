"""The caller's handle on one run."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import TYPE_CHECKING

from forerun.session.error_messages import CANCELLED
from forerun.session.records import Call, Event, Timeline
from forerun.session.result import Result

if TYPE_CHECKING:
    from forerun.session.control.controller import RunController
    from forerun.session.run_events import RunEvent


class Run:
    """A program that has started or been resumed. It continues whether or not anyone reads its events or its result."""

    def __init__(self, controller: RunController) -> None:
        self._controller = controller
        self._report = controller.report
        self._channel = controller.report.channel

    @property
    def events(self) -> AsyncIterator[Event]:
        """Each event once, in order, until the run ends or is suspended."""
        return self._channel.events

    @property
    def result(self) -> asyncio.Future[Result]:
        """Can be awaited any number of times. Cancelling the wait does not stop the run; `cancel` does."""
        return self._channel.create_waiter()

    def subscribe(self, listener: Callable[[RunEvent], object]) -> None:
        """Call `listener` on the event loop with each event of `forerun.session.run_events`, as it happens.

        A listener that is added right after `run()` or `resume()`, before any `await`, misses nothing.
        """
        from forerun.session.reporting.channel import notify_listener
        from forerun.session.run_events import CodeDelta, ProseDelta, RunFinished

        if not self._channel.is_resumption:  # A `str` has already been read.
            if prose := "".join(self._report.prose):
                notify_listener(listener, ProseDelta(prose))
            if source := self.source:
                notify_listener(listener, CodeDelta(source))
        if self._channel.outcome is None:
            self._channel.listeners.append(listener)
        elif isinstance(self._channel.outcome, Result):
            notify_listener(listener, RunFinished(self._channel.outcome))

    def cancel(self) -> None:
        """Stop the run and interrupt its tools, unless it already has a result."""
        if self._channel.outcome is None:
            self._controller.stop(CANCELLED)

    @property
    def source(self) -> str:
        """The code that has arrived so far."""
        return self._report.source.slice(0, self._report.source.length)

    @property
    def current(self) -> tuple[int, int] | None:
        """The start and end offsets in `source` of the running statement."""
        return self._report.timeline.current_statement

    @property
    def calls(self) -> list[Call]:
        return list(self._report.calls)

    @property
    def timeline(self) -> Timeline:
        outcome = self._channel.outcome
        return outcome.timeline if isinstance(outcome, Result) else self._report.timeline.build_timeline(self.calls)
