"""A run's time limits: `timeout` on the worker's CPU time, and `max_sleep` on waiting for timers."""

import asyncio
from collections.abc import Callable

from forerun.protocol.host_messages import Wake, encode_message
from forerun.sandbox import Worker
from forerun.session.options import Options
from forerun.session.records import RunError

_MIN_CHECK_INTERVAL_SECONDS = 0.02


class Watchdog:
    """Also sends Wake, since a worker that is blocked on its pipe has no timer of its own."""

    def __init__(
        self, options: Options, has_no_pending_input: Callable[[], bool], stop_run: Callable[[RunError], None]
    ) -> None:
        """`has_no_pending_input()` returns True when the source is complete and no tool call is pending."""
        self.has_received_message = False
        """A message has arrived since the last check."""
        self._loop = asyncio.get_running_loop()
        self._options = options
        self._has_no_pending_input = has_no_pending_input
        self._stop_run = stop_run
        self._worker: Worker | None = None
        self._cpu_seconds = 0.0
        self._sleep_seconds = 0.0
        self._last_sample = 0.0, 0.0
        self._was_runnable = False
        self._is_waiting = False
        self._sleep_start: float | None = None
        self._check_timer: asyncio.TimerHandle | None = None
        self._wake_timer: asyncio.TimerHandle | None = None

    @property
    def has_wake_timer(self) -> bool:
        return self._wake_timer is not None

    def start(self, worker: Worker) -> None:
        """Start measuring, or continue after `stop` with the time that has been used."""
        self._worker = worker
        if timeout := self._options.timeout:
            self._last_sample = self._loop.time(), worker.get_cpu_seconds()
            self._check_timer = self._loop.call_later(timeout - self._cpu_seconds, self._check_timeout, worker, timeout)

    def stop(self) -> None:
        self._end_wait()
        self._worker = None
        if self._check_timer:
            self._check_timer.cancel()
            self._check_timer = None

    def start_wait(self, seconds: float | None, *, is_sleeping: bool) -> None:
        """Send Wake after `seconds`. The wait counts toward `max_sleep` if the program waits only for timers."""
        self._end_wait()
        self._is_waiting = True
        limit = self._options.max_sleep
        if seconds is None:
            return
        if is_sleeping and limit is not None and self._sleep_seconds + seconds > limit:
            message = f"The program would wait on timers for longer than max_sleep={limit:g} s. Clear or shorten them."
            self._stop_run(RunError("limit", message))
            return
        self._sleep_start = self._loop.time() if is_sleeping else None
        self._wake_timer = self._loop.call_later(seconds, self._wake_worker)

    def _end_wait(self) -> None:
        if self._wake_timer:
            self._wake_timer.cancel()
        if self._sleep_start is not None:
            self._sleep_seconds += self._loop.time() - self._sleep_start
        self._wake_timer = self._sleep_start = None
        self._is_waiting = False

    def _wake_worker(self) -> None:
        self._end_wait()
        if self._worker:
            self._worker.send(encode_message(Wake()))

    def _check_timeout(self, worker: Worker, timeout: float) -> None:
        previous_sample, self._last_sample = self._last_sample, (self._loop.time(), worker.get_cpu_seconds())
        elapsed_seconds = self._last_sample[0] - previous_sample[0]
        used_seconds = self._last_sample[1] - previous_sample[1]
        # A worker that neither computes nor waits for input is hung, and its wall time counts instead.
        is_runnable = self._has_no_pending_input() and not self._is_waiting
        is_hung = is_runnable and self._was_runnable and not (self.has_received_message or used_seconds)
        self._was_runnable, self.has_received_message = is_runnable, False
        # V8's helper threads can make the CPU time exceed the wall time.
        self._cpu_seconds += elapsed_seconds if is_hung else min(used_seconds, elapsed_seconds)
        if self._cpu_seconds < timeout:
            delay = max(timeout - self._cpu_seconds, _MIN_CHECK_INTERVAL_SECONDS)
            self._check_timer = self._loop.call_later(delay, self._check_timeout, worker, timeout)
        else:
            self._stop_run(RunError("timeout", f"The program computed for longer than timeout={timeout:g} s."))
