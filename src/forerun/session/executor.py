"""A session: its variables, and one run after another."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

from forerun.journal.entries import VariableSet
from forerun.journal.journal import DurableJournal, Journal
from forerun.journal.lease import Store
from forerun.sandbox import Isolation, WorkerPool, check_max_memory
from forerun.session.deferred_imports import import_run_modules
from forerun.session.error_messages import CANCELLED
from forerun.session.options import Options
from forerun.session.pool import DEFAULT_MAX_MEMORY
from forerun.session.recorded_runs import describe_run
from forerun.session.records import Variable
from forerun.session.result import Result
from forerun.session.run import Run
from forerun.session.session_state import SessionState
from forerun.session.state import RunState
from forerun.session.workers.manager import WorkerManager
from forerun.tool_name import TOOL_NAME
from forerun.tools import ApprovalRequest, ToolRegistry
from forerun.values import ConversionError, decode_async, encode_async

if TYPE_CHECKING:
    from forerun.session.action_router import ActionRouter
    from forerun.session.control.controller import RunController
    from forerun.ui import UI, UiController


class StreamingExecutor:
    """Runs TypeScript while it is still arriving, in a sandbox that reaches only `context`.

    Args:
        context: The code's globals: data, functions (its tools) and namespaces.
        jsx: True, or the name of the element factory.
        jsx_fragment: The name that `<>` stands for.
        ui: True or a `forerun.ui.UI`, to give the code JSX and `mount`.
        previews: With `ui`, show a view while its JSX is still being written.
        continue_on_error: Continue with the next top-level statement after an uncaught error.
        timezone: The IANA name of the code's time zone, which also applies to naive datetimes.
        store: A `SessionStore` or `MemoryStore` that keeps the session between executors.
        session_id: The session's key in `store`.
        lock_timeout: Seconds to wait for another executor to close the session.
        pool: The source of the worker. The pool's `max_memory` then applies.
        require_os_isolation: Refuse to start unless the operating system confines the worker too.
        idle_timeout: Seconds after which an idle session releases its worker. None lifts this and the following limits.
        timeout: Seconds of CPU time in one run.
        tool_timeout: Seconds for one tool call.
        max_sleep: Seconds that one run may wait on timers alone.
        max_calls: Tool calls that one run's program may make.
        max_concurrency: Tool calls that may be running at once. Further calls are queued.
        max_memory: Bytes that the worker may use.
        max_output: Characters of one run's logs that are kept.
        max_source: Characters of one run's text.
        max_prefetch: Prefetches that may be running at once.
        max_unclaimed_prefetches: Prefetches in one run that the program has not reached or has discarded.
        prefetch_max_age: Seconds after its start for which a prefetch may be used.
    """

    def __init__(
        self,
        *,
        context: Mapping[str, object] | None = None,
        jsx: bool | str = False,
        jsx_fragment: str | None = None,
        ui: bool | UI = False,
        previews: bool = True,
        continue_on_error: bool = False,
        timezone: str = "UTC",
        store: Store | None = None,
        session_id: str | None = None,
        lock_timeout: float = 15,
        pool: WorkerPool | None = None,
        require_os_isolation: bool = False,
        idle_timeout: float | None = 300,
        timeout: float | None = 30,
        tool_timeout: float | None = 120,
        max_sleep: float | None = 120,
        max_calls: int | None = 1000,
        max_concurrency: int | None = 64,
        max_memory: int | None = DEFAULT_MAX_MEMORY,
        max_output: int | None = 64_000,
        max_source: int | None = 4_000_000,
        max_prefetch: int | None = 16,
        max_unclaimed_prefetches: int | None = 256,
        prefetch_max_age: float | None = 60,
    ) -> None:
        _validate_pool(pool, max_memory)
        _validate_store(store, session_id)
        options = Options(
            jsx=jsx,
            jsx_fragment=jsx_fragment,
            ui=ui is not False,
            previews=previews,
            continue_on_error=continue_on_error,
            timezone=timezone,
            lock_timeout=lock_timeout,
            require_os_isolation=require_os_isolation,
            idle_timeout=idle_timeout,
            timeout=timeout,
            tool_timeout=tool_timeout,
            max_sleep=max_sleep,
            max_calls=max_calls,
            max_concurrency=max_concurrency,
            max_memory=pool.max_memory if pool else max_memory,
            max_output=max_output,
            max_source=max_source,
            max_prefetch=max_prefetch,
            max_unclaimed_prefetches=max_unclaimed_prefetches,
            prefetch_max_age=prefetch_max_age,
        )
        ui_controller = None
        if ui is not False:
            from forerun.ui import UiController

            ui_controller = UiController(ui, self._dispatch_action)
        journal = DurableJournal(store, session_id, lock_timeout) if store is not None and session_id else Journal()
        registry = ToolRegistry(context, timezone=timezone)
        self._session = SessionState(options, registry, journal, ui_controller, session_id)
        self._manager = WorkerManager(self._session, pool)
        self._action_router: ActionRouter | None = None
        self._owner: tuple[asyncio.AbstractEventLoop, int] | None = None

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def start(self) -> None:
        """Open the session and start its worker, as the first run otherwise does. On failure, close the executor."""
        self._check_usable()
        try:
            await self._manager.get_worker()
        except BaseException:
            await self.aclose()
            raise

    async def aclose(self) -> None:
        """Cancel any run, end the worker and unlock the session. A run that only waits stays in the store."""
        if self._owner not in (None, (asyncio.get_running_loop(), os.getpid())):
            return await self._manager.abort()
        try:
            return await self._manager.aclose()
        finally:
            if self._session.ui:
                self._session.ui.close()

    def run(self, stream: object, *, assume_complete: bool = False, tag: str | None = None) -> Run:
        """Start running a str, an iterable or async iterable of str, or a model SDK's stream.

        This abandons a suspended or interrupted run, whose calls the new result then lists.

        Args:
            stream: The text. A model's reply is read as Markdown, and its TypeScript fences run.
            assume_complete: The end of a plain iterator proves that the text is complete.
            tag: Run only the fences whose info string has this word, as in `ts run`.
        """
        self._check_not_running()
        import_run_modules()
        from forerun.session.control.controller import RunController
        from forerun.sources import read

        items = read(stream, assume_complete=assume_complete, tag=tag, starts_in_reasoning=self.starts_in_reasoning)
        controller = RunController.create(self._session, self._manager, is_handler=False)
        controller.source.start_reading(items, is_buffered=isinstance(stream, str))
        self._manager.enqueue_run(controller)
        return Run(controller)

    def resume(self, decisions: Mapping[str, bool | str] | None = None) -> Run:
        """Continue the suspended or interrupted run.

        Args:
            decisions: For any of `pending_approvals`, by id: True to approve it, and False or a reason to deny it.
        """
        self._check_not_running()
        if not self._manager.is_open:
            raise RuntimeError("The session has not been opened. Use `async with`, or await start(), before resume().")
        decisions = dict(decisions or {})
        pending_ids = [request.id for request in self.pending_approvals]
        for request_id, decision in decisions.items():
            if request_id not in pending_ids:
                raise ValueError(f"resume: {request_id!r} is not a pending approval. The pending ids are {pending_ids}")
            if not isinstance(decision, bool | str):
                raise TypeError(f"resume: a decision must be True, False or the reason for a denial, not {decision!r}")
        if not (controller := self._get_resumable_run()):
            raise RuntimeError("There is no suspended or interrupted run to resume.")
        controller.suspension.resume(decisions, is_background=False)
        return Run(controller)

    @property
    def running(self) -> bool:
        """Whether `run` or `resume` has returned a run that has no result yet."""
        channels = [run.report.channel for run in (self._manager.current_run, *self._manager.queued_runs) if run]
        return any(channel.outcome is None and not channel.is_background for channel in channels)

    @property
    def pending_approvals(self) -> list[ApprovalRequest]:
        """The deferred calls of the suspended run."""
        controller = self._get_resumable_run()
        return controller.calls.pending_approvals if controller else []

    @property
    def has_unfinished_run(self) -> bool:
        """Whether there is a suspended or interrupted run for `resume` to continue."""
        return self._get_resumable_run() is not None

    @property
    def interrupted(self) -> bool:
        """Whether there is an unfinished run that needs no decision, because its executor ended first."""
        return self.has_unfinished_run and not self.pending_approvals

    @property
    def session_id(self) -> str | None:
        return self._session.id

    @property
    def run_count(self) -> int:
        """How many programs the session has started, in this executor or another."""
        return self._session.run_count

    @property
    def starts_in_reasoning(self) -> bool:
        """Whether replies begin inside a reasoning block with no opening tag. Set when one reply shows that."""
        return self._session.starts_in_reasoning

    @starts_in_reasoning.setter
    def starts_in_reasoning(self, value: bool) -> None:
        self._session.starts_in_reasoning = value

    @property
    def has_after_complete_tools(self) -> bool:
        return any(tool.after_complete for tool in self._session.registry.tools.values())

    @property
    def isolation(self) -> Isolation | None:
        """The layers in force around the worker, once it has started."""
        return self._manager.isolation

    @property
    def ui(self) -> UiController:
        """The views: subscribe to their updates, and send them the user's actions."""
        if not self._session.ui:
            raise AttributeError("This executor has no view: create it with ui=True.")
        return self._session.ui

    async def get(self, name: str) -> Any:
        """Return a copy of a top-level variable's value. Raises KeyError if there is none."""
        return await self._read_variable(_validate_name(name))

    async def set(self, name: str, value: object) -> None:
        """Assign a copy of `value` to a top-level variable, and declare it if necessary."""
        self._check_usable()
        payload = await encode_async(value, _validate_name(name), timezone=self._session.options.timezone)
        await self._manager.write_variable(VariableSet(name, payload))

    async def list_variables(self) -> list[Variable]:
        """Return the top-level variables, functions and classes, each with its type and a short preview."""
        return [Variable(**fields) for fields in await self._read_variable(None)]

    async def describe_runs(self, start: int = 0) -> str:
        """Return text that tells a model the source and outcome of each program from index `start` on."""
        self._check_usable()
        if not self._manager.is_open:
            await self._manager.get_worker()
        history = await self._session.journal.read_history()
        return "\n\n".join(map(describe_run, history.programs[start:]))

    async def release_worker(self) -> bool:
        """End the worker now, if the session is idle and can be restored. Return whether it has no worker."""
        self._check_usable()
        return await self._manager.release_worker()

    def cancel_handler(self) -> None:
        """Cancel the run that a UI action started or resumed, if one is in progress."""
        for run in [*self._manager.queued_runs, self._manager.current_run]:
            if run and run.report.channel.is_background and run.report.channel.outcome is None:
                run.stop(CANCELLED)

    def take_handler_results(self) -> list[Result]:
        """Return, once, the latest results of UI actions that printed, called a tool or failed."""
        results = list(self._session.handler_results)
        self._session.handler_results.clear()
        return results

    def set_context(self, context: Mapping[str, object] | None) -> None:
        """Replace the context between runs. Variables stay."""
        if self.running:
            raise RuntimeError("The context cannot change during a run.")
        self._session.set_registry(ToolRegistry(context, timezone=self._session.options.timezone))
        self._manager.handle_registry_change()

    def instructions(self, *, fence: str | None = "ts", declare: Iterable[str] = (), extra: str = "") -> str:
        """Text for a system prompt: how to write the code, and TypeScript declarations of what it can use.

        Args:
            fence: The tag of the Markdown fences that will run, or None if the code arrives in a tool call.
            declare: In a large set, the tools or namespaces to declare all the same, by dotted name.
            extra: Text to add at the end.
        """
        return self._session.registry.instructions(
            fence=fence, declare=declare, extra=self._add_view_instructions(extra)
        )

    def tool_definition(
        self,
        provider: str,
        *,
        name: str = TOOL_NAME,
        freeform: bool = False,
        declare: Iterable[str] = (),
        extra: str = "",
    ) -> dict[str, Any]:
        """The tool that takes code, in the format of a provider such as "openai-chat" or "anthropic".

        Its description holds the instructions. With `freeform`, the code comes as raw text and not inside JSON.
        """
        extra = self._add_view_instructions(extra)
        registry = self._session.registry
        return registry.tool_definition(provider, name=name, freeform=freeform, declare=declare, extra=extra)

    def _add_view_instructions(self, extra: str) -> str:
        return f"{self._session.ui.instructions}\n\n{extra}".strip() if self._session.ui else extra

    def _check_usable(self) -> None:
        if self._manager.is_closed:
            raise RuntimeError("The executor is closed.")
        caller = asyncio.get_running_loop(), os.getpid()
        self._owner = self._owner or caller
        if caller != self._owner:
            raise RuntimeError(
                "The executor belongs to another event loop or process. Create one in each, with a store to share the "
                "session, or use BlockingExecutor."
            )

    def _check_not_running(self) -> None:
        self._check_usable()
        if self.running:
            raise RuntimeError("A run is in progress. Await its result, or cancel it and await that, before the next.")

    def _get_resumable_run(self) -> RunController | None:
        """A suspended run that is handling a UI action counts too."""
        if not (run := self._manager.current_run):
            return None
        channel = run.report.channel
        if run.state is RunState.SUSPENDED:
            return run if channel.outcome is not None or channel.is_background else None
        return run if run.state is RunState.RUNNING and channel.is_background and channel.is_resumption else None

    async def _read_variable(self, name: str | None) -> Any:
        self._check_usable()
        response = await self._manager.read_variable(name)
        if response.status == "missing":
            raise KeyError(name)
        if response.status == "refused":
            raise ConversionError(response.reason)
        return await decode_async(response.payload, timezone=self._session.options.timezone)

    async def _dispatch_action(self, action: dict[str, Any]) -> Result | None:
        from forerun.session.action_router import ActionRouter

        self._check_usable()
        self._action_router = self._action_router or ActionRouter(self._session, self._manager)
        return await self._action_router.dispatch_action(action)


def _validate_pool(pool: WorkerPool | None, max_memory: int | None) -> None:
    check_max_memory(max_memory)
    if pool is not None and not isinstance(pool, WorkerPool):
        raise TypeError(f"StreamingExecutor: pool must be a forerun.Pool or None, not {pool!r}")
    if pool and max_memory not in (DEFAULT_MAX_MEMORY, pool.max_memory):
        raise ValueError("StreamingExecutor: a pool's workers are already running, so give max_memory to the Pool")


def _validate_store(store: Store | None, session_id: str | None) -> None:
    if store is not None and not isinstance(store, Store):
        raise TypeError(f"StreamingExecutor: store must be a SessionStore, a MemoryStore or None, not {store!r}")
    if session_id is not None and not (isinstance(session_id, str) and session_id):
        raise TypeError(f"StreamingExecutor: session_id must be a non-empty str, not {session_id!r}")
    if (store is None) != (session_id is None):
        raise ValueError("StreamingExecutor: store and session_id must be given together")


def _validate_name(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"A variable's name must be a str, not {name!r}")
    if not name.replace("$", "_").isidentifier():
        raise ValueError(f"{name!r} is not a variable's name")
    return name
