"""`run.events`: output is coalesced for a few milliseconds, so that a short statement produces one event."""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

from forerun.session.records import Event, RunError

_COALESCE_SECONDS = 0.005
_MAX_UNREAD_UI_BYTES = 16 * 2**20


class EventQueue:
    """An async iterator. The run's limits bound its byte_count, except for view patches, which are merged if unread."""

    def __init__(self, get_line: Callable[[], int], build_full_patch: Callable[[], list[dict[str, Any]]]) -> None:
        self._loop = asyncio.get_running_loop()
        self._get_line = get_line
        self._build_full_patch = build_full_patch
        self._unread: deque[Event] = deque()
        self._changed = asyncio.Event()
        self._is_closed = False
        self._logs: list[str] = []
        self._ui: list[dict[str, Any]] = []
        self._error: RunError | None = None
        self._prose: deque[tuple[int, str]] = deque()
        self._ui_bytes = 0
        self._timer: asyncio.TimerHandle | None = None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        while not self._unread:
            if self._is_closed:
                raise StopAsyncIteration
            self._ui_bytes = 0
            self._changed.clear()
            await self._changed.wait()
        return self._unread.popleft()

    def add_logs(self, text: str) -> None:
        if text:
            self._logs.append(text)
            self._schedule_emit()

    def add_ui(self, patches: list[dict[str, Any]], byte_count: int = 0) -> None:
        self._ui += patches
        self._ui_bytes += byte_count + 1000
        if self._ui_bytes > _MAX_UNREAD_UI_BYTES:
            kept = (event for event in self._unread if event.statement or event.logs or event.error or event.prose)
            self._unread = deque(replace(event, ui=[]) for event in kept)
            self._ui, self._ui_bytes = self._build_full_patch(), 0
        self._schedule_emit()

    def add_error(self, error: RunError) -> None:
        if self._error:
            self.emit_event()
        self._error = error
        self._schedule_emit()

    def add_prose(self, text: str, offset: int) -> None:
        """Hold `text` until the events of the statements that end by `offset` have been emitted."""
        self._prose.append((offset, text))

    def release_prose(self, done_offset: float = math.inf) -> None:
        texts = []
        while self._prose and self._prose[0][0] <= done_offset:
            texts.append(self._prose.popleft()[1])
        if texts:
            self.emit_event()
            self._append_event(Event(line=self._get_line(), prose="".join(texts)))

    def emit_event(self, statement: str = "", line: int | None = None) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if statement or self._logs or self._ui or self._error:
            if self._error and not self._error.earlier_run:
                line = line or self._error.line
            self._append_event(Event(statement, line or self._get_line(), "".join(self._logs), self._error, self._ui))
            self._logs, self._ui, self._error = [], [], None

    def close(self) -> None:
        self.emit_event()
        self.release_prose()
        self._is_closed = True
        self._changed.set()

    def _schedule_emit(self) -> None:
        self._timer = self._timer or self._loop.call_later(_COALESCE_SECONDS, self.emit_event)

    def _append_event(self, event: Event) -> None:
        self._unread.append(event)
        self._changed.set()
