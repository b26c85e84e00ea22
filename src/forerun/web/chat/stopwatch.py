"""The clock behind the page's timelines, which stands still while a program only waits for the user."""

from time import monotonic


class Stopwatch:
    def __init__(self) -> None:
        self._start_time = monotonic()
        self._pause_time: float | None = None

    def get_time(self) -> float:
        return (monotonic() if self._pause_time is None else self._pause_time) - self._start_time

    def set_paused(self, is_paused: bool) -> None:
        if is_paused and self._pause_time is None:
            self._pause_time = monotonic()
        elif not is_paused and self._pause_time is not None:
            self._start_time += monotonic() - self._pause_time
            self._pause_time = None
