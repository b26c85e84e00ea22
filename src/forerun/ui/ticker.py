"""Fires a view's timers between runs and in a run that waits for the user, while a page watches and within a budget."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Any

from forerun.ui.token_bucket import TokenBucket

MIN_TICK_INTERVAL_SECONDS = 1 / 30
# Ticks may use this fraction of one core, after a burst of BURST_SECONDS.
CPU_FRACTION = 0.2
BURST_SECONDS = 1.0
# A tool call is charged as this much CPU time, which bounds timers to one call a second after a burst of five.
CALL_COST_SECONDS = 0.2

logger = logging.getLogger("forerun")


class Ticker:
    """`dispatch_tick` runs the timers that are due, and returns the Result, or None if it joined a run."""

    def __init__(self, dispatch_tick: Callable[[], Awaitable[Any]]) -> None:
        self._dispatch_tick = dispatch_tick
        self._budget = TokenBucket(CPU_FRACTION, BURST_SECONDS)
        self._due_at: float | None = None
        self._not_before = 0.0
        self._is_watched = False
        self._timer: asyncio.TimerHandle | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def has_timers(self) -> bool:
        return self._due_at is not None

    def set_delay(self, delay_seconds: float | None) -> None:
        self._due_at = None if delay_seconds is None else monotonic() + delay_seconds
        self._schedule_tick()

    def set_watched(self, is_watched: bool) -> None:
        self._is_watched = is_watched
        self._schedule_tick()

    def close(self) -> None:
        self.set_watched(False)
        if self._task:
            self._task.cancel()

    def _schedule_tick(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._is_watched and self._due_at is not None and not self._task:
            delay_seconds = max(self._due_at, self._not_before) - monotonic()
            self._timer = asyncio.get_running_loop().call_later(delay_seconds, self._start_tick)

    def _start_tick(self) -> None:
        self._due_at = None  # The worker reports the next delay when the run ends.
        self._task = asyncio.create_task(self._run_tick())

    async def _run_tick(self) -> None:
        started_at = monotonic()
        try:
            result = await self._dispatch_tick()
        except Exception:
            logger.exception("The timers of a view could not run.")
            result = None
        wait_seconds = 0.0
        if result is not None:
            if result.error:
                logger.warning("A timer of a view failed: %s", result.error)
            wait_seconds = self._budget.consume_tokens(_get_cost_seconds(result.calls, monotonic() - started_at))
        self._not_before = max(started_at + MIN_TICK_INTERVAL_SECONDS, monotonic() + wait_seconds)
        self._task = None
        self._schedule_tick()


def _get_cost_seconds(calls: list[Any], elapsed_seconds: float) -> float:
    tool_seconds: float = sum(call.ended - call.started for call in calls if None not in (call.started, call.ended))
    return max(0, elapsed_seconds - tool_seconds) + len(calls) * CALL_COST_SECONDS
