"""Runs a model's calls of the code tool while they stream: in order, and each at most once."""

import asyncio
import inspect
import json
import logging
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Protocol

from forerun.session import Result, Run, RunError, StreamingExecutor, Timeline
from forerun.sources import Code, End, Item
from forerun.sources.adapter import (
    COMPLETE,
    MISSING_FINISH_REASON,
    TOOL_NAME,
    CallDecoder,
    CallRouter,
    CallStart,
    Outcome,
    Part,
    get_outcome,
)

_CANCELLED = "This code was not run, because the reply was cancelled."
_DISCARDED = "This code was not run, because the provider withdrew the reply."
_AFTER_FAILURE = "This code was not run, because the call before it failed."
_AFTER_SUSPENSION = (
    "This code was not run, because the call before it had to wait for an approval. "
    "Once that call has its result, send this code again if it still applies."
)
_AFTER_LOST_REPLY = (
    "This code was not run. An earlier attempt at this reply was lost after its code had started. "
    "Send only what is still to be done. The earlier attempt:\n\n"
)


def as_arguments(code: str) -> str:
    """Build valid JSON arguments for a call in the conversation: what the model wrote may be truncated."""
    return json.dumps({"code": code}, ensure_ascii=False)


class CallObserver(Protocol):
    def handle_call_start(self, call_id: str) -> None: ...
    def handle_items(self, call_id: str, items: list[Item]) -> None: ...
    def handle_run_start(self, call_id: str, run: Run) -> None: ...
    def handle_result(self, call_id: str, result: Result) -> None: ...


class CodeCall:
    """One call of the code tool. It is also the stream of its run, which may not have started yet."""

    outcome: asyncio.Task[Result]

    def __init__(self, id: str, observer: CallObserver | None) -> None:
        self.id = id
        self.run: Run | None = None
        self.result: Result | None = None
        self.refusal: str | None = None
        """Why the run must not start."""
        self._observer = observer
        self._items: asyncio.Queue[list[Item]] = asyncio.Queue()
        self._fragments: list[str] = []

    @property
    def code(self) -> str:
        return "".join(self._fragments)

    def add_items(self, items: list[Item]) -> None:
        if items:
            self._items.put_nowait(items)
            self._fragments += [item.text for item in items if type(item) is Code]
            if self._observer:
                self._observer.handle_items(self.id, items)

    async def __aiter__(self) -> AsyncIterator[Item]:
        while True:
            for item in await self._items.get():
                yield item


class CallRunner:
    """Takes the parts of one reply after another.

    A framework may drop a reply, for example to retry it, after its code has called tools. The model does not know,
    and writes the code again. So what a call did stays in `unreported` until its result has gone to the model. While
    `unreported` is not empty, the next reply's code does not run, and gets that report as its result.
    """

    def __init__(
        self,
        executor: StreamingExecutor,
        on_run: Callable[[Run], object] | None = None,
        name: str = TOOL_NAME,
        *,
        observer: CallObserver | None = None,
    ) -> None:
        if not isinstance(executor, StreamingExecutor):
            raise TypeError(f"Expected a StreamingExecutor, got {type(executor).__name__}")
        self.name = name
        self.calls: list[CodeCall] = []  # of the current reply
        self.unreported: dict[str, str] = {}  # by call id
        self.starting: asyncio.Task[object] | None = None  # the executor's own start, which runs wait for
        self._executor = executor
        self._on_run = on_run
        self._observer = observer
        self._router: CallRouter | None = None
        self._unfinished_calls: list[CodeCall] = []
        self._callback_tasks: list[asyncio.Task[None]] = []

    def begin(self) -> None:
        """Start a new reply."""
        self.feed(MISSING_FINISH_REASON)
        self.calls, self._router = [], None

    def feed(self, part: Part) -> None:
        if self._router is None and isinstance(part, CallStart):
            # An `after_complete` call is released by its run's `End`, which must then wait for the reply's.
            defer_end = self._executor.has_after_complete_tools
            self._router = CallRouter(self.name, lambda start: self.start(start.id).add_items, defer_end=defer_end)
        if self._router:
            self._router.feed(part)
        if isinstance(part, End) and get_outcome(part) is Outcome.DISCARDED:
            for call in self._unfinished_calls:
                call.refusal = call.refusal or _DISCARDED

    def start(self, id: str) -> CodeCall:
        """Add a call to the current reply. It runs once the calls before it have ended."""
        if self._observer:
            self._observer.handle_call_start(id)
        return self._schedule_call(CodeCall(id, self._observer))

    def resume(self, id: str, decisions: Mapping[str, bool | str] | None) -> CodeCall:
        """Continue the executor's suspended or interrupted run, as the call `id`. Invalid `decisions` raise at once."""
        call = CodeCall(id, self._observer)
        self._attach_run(call, self._executor.resume(decisions))
        return self._schedule_call(call)

    async def run_whole(self, id: str, code: str) -> str:
        """Run a call that arrived in one piece, and return the text for the model."""
        call, decoder = self.start(id), CallDecoder(freeform=True)
        call.add_items([*decoder.feed(code), *decoder.finish(COMPLETE)])
        return str(await asyncio.shield(call.outcome))

    async def wait_for_results(self) -> dict[str, Result]:
        """Wait for the current reply's calls and their `on_run` callbacks. A call that is still open is truncated."""
        self.feed(MISSING_FINISH_REASON)
        calls = list(self.calls)
        if self._unfinished_calls:
            await asyncio.wait([call.outcome for call in self._unfinished_calls])
        if self._callback_tasks:
            await asyncio.wait(self._callback_tasks)
        return {call.id: call.outcome.result() for call in calls}

    def cancel(self) -> None:
        for call in self._unfinished_calls:
            call.refusal = _CANCELLED
            if call.run:
                call.run.cancel()

    async def aclose(self) -> None:
        self.cancel()
        await asyncio.gather(*(call.outcome for call in self._unfinished_calls), return_exceptions=True)
        for task in self._callback_tasks:
            task.cancel()

    def _schedule_call(self, call: CodeCall) -> CodeCall:
        blocking_call = self._unfinished_calls[-1] if self._unfinished_calls else None
        previous_call = self.calls[-1] if self.calls else None
        call.outcome = asyncio.create_task(self._run_call(call, blocking_call, previous_call))
        call.outcome.add_done_callback(lambda _: self._unfinished_calls.remove(call))
        self._unfinished_calls.append(call)
        self.calls.append(call)
        return call

    async def _run_call(self, call: CodeCall, blocking_call: CodeCall | None, previous_call: CodeCall | None) -> Result:
        if blocking_call:
            await asyncio.wait([blocking_call.outcome])
        if self.starting:
            await asyncio.shield(self.starting)
        if call.run is None and (refusal := self._get_refusal(call, previous_call)):
            # Not through the executor: a new run would abandon a suspended one.
            errors = [RunError("stream", refusal)]
            result = Result(logs="", value=None, errors=errors, calls=[], timeline=Timeline([], 0))
        else:
            result = await (call.run or self._attach_run(call, self._executor.run(call))).result
            if result.calls or any(span.kind == "statement" for span in result.timeline.spans):
                self.unreported[call.id] = f"{result.source}\n\nIts result:\n{result}"
        call.result = result
        if self._observer:
            self._observer.handle_result(call.id, result)
        return result

    def _attach_run(self, call: CodeCall, run: Run) -> Run:
        call.run = run
        if self._observer:
            self._observer.handle_run_start(call.id, run)
        if self._on_run:
            task = asyncio.create_task(_call_on_run(self._on_run, run))
            task.add_done_callback(self._callback_tasks.remove)
            self._callback_tasks.append(task)
        return run

    def _get_refusal(self, call: CodeCall, previous_call: CodeCall | None) -> str | None:
        if call.refusal:
            return call.refusal
        if previous_call:
            result = previous_call.outcome.result()
            return _AFTER_SUSPENSION if result.pending_approvals else _AFTER_FAILURE if result.error else None
        if self.unreported:
            self.unreported = {call.id: "\n\n".join(self.unreported.values())}
            return _AFTER_LOST_REPLY + self.unreported[call.id]
        return None


async def _call_on_run(on_run: Callable[[Run], object], run: Run) -> None:
    """An exception is logged and not raised, because the run's result must still reach the model."""
    try:
        if inspect.isawaitable(returned := on_run(run)):
            await returned
    except Exception:
        logging.getLogger("forerun").exception("The on_run callback raised an exception.")
