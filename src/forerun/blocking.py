"""The executor for code that has no event loop: the same names, without `await`."""

import atexit
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from forerun.agent import resume_tool_calls
from forerun.agent.turn import Turn, run_tool_calls
from forerun.loop_thread import LoopThread, ThreadResult
from forerun.sandbox import Isolation
from forerun.session import Call, Event, Result, Run, StreamingExecutor, Timeline, Variable
from forerun.session.deferred_imports import import_run_modules
from forerun.tool_name import TOOL_NAME
from forerun.tools import ApprovalRequest

if TYPE_CHECKING:
    from forerun.ui import UiController


class BlockingExecutor:
    """A `StreamingExecutor` on an event loop in a thread of its own. It takes the same options, except `pool`.

    Runs make progress while the caller does other things, and tools see the context variables of the caller of `run`.
    """

    def __init__(self, **options: Any) -> None:
        if options.get("pool") is not None:
            raise TypeError("BlockingExecutor cannot take a pool, which belongs to one event loop.")
        self._executor = StreamingExecutor(**options)
        self._loop = LoopThread(self._executor.aclose)
        self._finalizer = weakref.finalize(self, self._loop.stop)
        atexit.register(self._finalizer)  # It must precede the worker's finalizer, which would end a worker in use.

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        try:
            self._loop.wait(self._executor.start)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Cancel any run, end the worker and the thread, and unlock the session."""
        atexit.unregister(self._finalizer)
        self._finalizer()

    def run(self, stream: object, *, assume_complete: bool = False, tag: str | None = None) -> BlockingRun:
        """Start a run and return at once."""
        import_run_modules()  # In this thread, so that the first run does not stall the event loop.
        executor = self._executor
        return self._loop.call(
            lambda: BlockingRun(self, executor.run(stream, assume_complete=assume_complete, tag=tag))
        )

    def resume(self, decisions: Mapping[str, bool | str] | None = None) -> BlockingRun:
        """Continue the suspended or interrupted run, and return at once."""
        return self._loop.call(lambda: BlockingRun(self, self._executor.resume(decisions)))

    def run_tool_calls(
        self, stream: object, *, name: str = TOOL_NAME, on_text: Callable[[str], object] | None = None
    ) -> Turn:
        """`forerun.run_tool_calls`, which returns when the reply and its runs have ended. Ctrl-C cancels them."""
        return self._loop.wait(lambda: run_tool_calls(self._executor, stream, name=name, on_text=on_text))

    def resume_tool_calls(self, messages: list[Any], decisions: Mapping[str, bool | str]) -> Result:
        """`forerun.resume_tool_calls`, which continues the suspended run and replaces its result in `messages`."""
        return self._loop.wait(lambda: resume_tool_calls(self._executor, messages, decisions))

    def get(self, name: str) -> Any:
        return self._loop.wait(lambda: self._executor.get(name))

    def set(self, name: str, value: object) -> None:
        self._loop.wait(lambda: self._executor.set(name, value))

    def list_variables(self) -> list[Variable]:
        return self._loop.wait(self._executor.list_variables)

    def describe_runs(self, start: int = 0) -> str:
        return self._loop.wait(lambda: self._executor.describe_runs(start))

    def release_worker(self) -> bool:
        return self._loop.wait(self._executor.release_worker)

    def cancel_handler(self) -> None:
        self._loop.call(self._executor.cancel_handler)

    def take_handler_results(self) -> list[Result]:
        return self._loop.call(self._executor.take_handler_results)

    def set_context(self, context: Mapping[str, object] | None) -> None:
        self._loop.call(lambda: self._executor.set_context(context))

    def instructions(self, **options: Any) -> str:
        return self._executor.instructions(**options)

    def tool_definition(self, provider: Any, **options: Any) -> dict[str, Any]:
        return self._executor.tool_definition(provider, **options)

    @property
    def running(self) -> bool:
        return self._executor.running

    @property
    def pending_approvals(self) -> list[ApprovalRequest]:
        return self._loop.call(lambda: self._executor.pending_approvals)

    @property
    def has_unfinished_run(self) -> bool:
        return self._executor.has_unfinished_run

    @property
    def interrupted(self) -> bool:
        return self._loop.call(lambda: self._executor.interrupted)

    @property
    def session_id(self) -> str | None:
        return self._executor.session_id

    @property
    def run_count(self) -> int:
        return self._executor.run_count

    @property
    def isolation(self) -> Isolation | None:
        return self._executor.isolation

    @property
    def ui(self) -> BlockingUi:
        return BlockingUi(self, self._executor.ui)


class BlockingRun:
    """One run. Ctrl-C while waiting for its result or its next event cancels it."""

    def __init__(self, executor: BlockingExecutor, run: Run) -> None:
        """Called on the event loop."""
        self._executor = executor  # It would close if it were collected.
        self._loop = executor._loop
        self._run = run
        self._result: ThreadResult[Result] = ThreadResult()
        run.result.add_done_callback(self._result.copy_from)

    @property
    def result(self) -> Result:
        """Blocks until the run ends or is suspended."""
        if not self._result.is_done:
            self._loop.check_caller()
        try:
            return self._result.wait()
        except KeyboardInterrupt:
            self.cancel()
            raise

    @property
    def events(self) -> Iterator[Event]:
        yield from self._loop.iterate(self._run.events, on_interrupt=self.cancel)

    def cancel(self) -> None:
        """Stop the run, and wait until it has stopped."""
        self._loop.call(self._run.cancel)
        self._result.wait()

    @property
    def source(self) -> str:
        return self._loop.call(lambda: self._run.source)

    @property
    def current(self) -> tuple[int, int] | None:
        return self._loop.call(lambda: self._run.current)

    @property
    def calls(self) -> list[Call]:
        return self._loop.call(lambda: self._run.calls)

    @property
    def timeline(self) -> Timeline:
        return self._loop.call(lambda: self._run.timeline)


class BlockingUi:
    """`executor.ui`, without `await`."""

    def __init__(self, executor: BlockingExecutor, controller: UiController) -> None:
        self._executor = executor  # It would close if it were collected.
        self._loop = executor._loop
        self._controller = controller

    def snapshot(self) -> dict[str, Any]:
        return self._loop.call(self._controller.snapshot)

    def updates(self) -> Iterator[list[Any]]:
        yield from self._loop.iterate(self._controller.updates())

    def act(self, handler: str, value: object = None) -> Result | None:
        result: Result | None = self._loop.wait(lambda: self._controller.act(handler, value))
        return result
