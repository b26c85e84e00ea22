"""The state that a session's runs share."""

import asyncio
from collections import deque
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from forerun.journal.entries import ReasoningDetected
from forerun.journal.history import History
from forerun.journal.journal import Journal
from forerun.protocol.worker_messages import RunEnded
from forerun.session.options import Options
from forerun.session.recorded_runs import build_call_record
from forerun.session.records import Call
from forerun.session.result import Result
from forerun.tools import Tool, ToolRegistry

if TYPE_CHECKING:
    from forerun.ui import UiController

_MAX_HANDLER_RESULTS = 20


class SessionState:
    def __init__(
        self, options: Options, registry: ToolRegistry, journal: Journal, ui: UiController | None, id_: str | None
    ) -> None:
        self.options = options
        self.journal = journal
        self.ui = ui
        self.id = id_
        self.last_run_id = 0
        self.run_count = 0
        self.has_last_run_failed = False
        self.starts_in_reasoning = False
        self.is_reasoning_recorded = False
        self.variables_lost = False
        """A worker ended and could not be restored, and no result has reported that yet."""
        self.abandoned_calls: list[Call] | None = None
        """The calls of abandoned runs that no result has reported yet. None if no run was abandoned."""
        self.handler_results: deque[Result] = deque(maxlen=_MAX_HANDLER_RESULTS)
        self.unreported_patches: list[dict[str, Any]] = []
        """How a restore changed the views. The next run's events begin with these."""
        self._session_semaphores = (asyncio.Semaphore(options.max_concurrency),) if options.max_concurrency else ()
        self._tool_semaphores: WeakKeyDictionary[Tool[..., Any], asyncio.Semaphore] = WeakKeyDictionary()
        self.set_registry(registry)

    def set_registry(self, registry: ToolRegistry, *, allows_prefetch: bool = True) -> None:
        has_prefetch_tools = allows_prefetch and any(tool.prefetch for tool in registry.tools.values())
        ui_config = self.ui.config if self.ui else None
        self.registry = registry
        self.configuration = self.options.build_configuration(ui_config, has_prefetch_tools=has_prefetch_tools)

    def load_history(self, history: History) -> None:
        """Continue a session that another executor has written."""
        finishes = [run.finish for run in history.programs if run.finish]
        self.last_run_id, self.run_count = history.last_run_id, len(history.programs)
        self.has_last_run_failed = bool(finishes) and finishes[-1].has_error
        self.starts_in_reasoning |= history.starts_in_reasoning
        self.is_reasoning_recorded = history.starts_in_reasoning
        if history.abandoned_runs:
            self.abandoned_calls = [build_call_record(call) for run in history.abandoned_runs for call in run.calls]

    def record_reasoning(self) -> None:
        if self.starts_in_reasoning != self.is_reasoning_recorded:
            self.is_reasoning_recorded = self.starts_in_reasoning
            self.journal.append(ReasoningDetected(self.starts_in_reasoning))

    def handle_run_end(self, message: RunEnded) -> None:
        if self.ui:
            self.ui.handle_run_end(message.next_timer_ms)

    def get_semaphores(self, tool: Tool[..., Any]) -> tuple[asyncio.Semaphore, ...]:
        """Return what a call must acquire. The tool's own comes first, so that its queue occupies no session slot."""
        if tool.max_concurrency is None:
            return self._session_semaphores
        if tool not in self._tool_semaphores:
            self._tool_semaphores[tool] = asyncio.Semaphore(tool.max_concurrency)
        return self._tool_semaphores[tool], *self._session_semaphores
