"""Reads one reply and runs its code. `run_tool_calls` and `Assistant` share this."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field

from forerun.agent import events
from forerun.agent.run_observer import RunObserver
from forerun.agent.runner import CallRunner
from forerun.session import Result, Run, StreamingExecutor
from forerun.sources import Code, End, Item, MarkdownDecoder, Prose
from forerun.sources.adapter import (
    MISSING_FINISH_REASON,
    TOOL_NAME,
    CallStart,
    Part,
    TextDelta,
    end_from_exception,
    generate_call_id,
)

_BATCHES_PER_YIELD = 64  # A burst of buffered events would otherwise delay the runs and every other session.

CANCELLED = End("truncated", "The turn was cancelled.")
CODE_FAILED = End("truncated", "The reply was closed early, because its code failed.")


@dataclass(slots=True)
class TurnContext:
    """The callbacks and the cancellation state that the replies of one turn share."""

    on_text: Callable[[str], object] | None = None
    on_run: Callable[[Run], object] | None = None
    on_event: Callable[[events.TurnEvent], None] | None = None
    is_cancelled: bool = False
    reply: ReplyRunner | None = field(default=None, repr=False)

    def emit(self, event: events.TurnEvent) -> None:
        if self.on_event:
            self.on_event(event)

    def cancel(self) -> None:
        self.is_cancelled = True
        if self.reply:
            self.reply.cancel()


class ReplyRunner:
    """With `fences`, the code is in the reply's Markdown. Otherwise it is in calls of the tool `name`."""

    def __init__(
        self, executor: StreamingExecutor, context: TurnContext, *, name: str = TOOL_NAME, fences: bool = False
    ) -> None:
        observer = RunObserver(executor, context.on_event) if context.on_event else None
        self.runner = CallRunner(executor, context.on_run, name, observer=observer)
        self.end: End | None = None
        self.skipped_fence_note = ""
        """Why no fence ran, if the reply had one."""
        self._executor = executor
        self._context = context
        self._markdown = MarkdownDecoder(starts_in_reasoning=executor.starts_in_reasoning) if fences else None
        self._text: list[str] = []
        self._read_timeout: asyncio.Timeout | None = None
        context.reply = self

    @property
    def text(self) -> str:
        return "".join(self._text)

    async def run(self, parts: AsyncGenerator[list[Part]]) -> End:
        """Read `parts` and wait for the runs. An exception of `parts` or of `on_text` is returned in the `End`."""
        async with aclosing(self.runner):
            try:
                async with aclosing(parts), asyncio.timeout(None) as self._read_timeout:
                    if self._context.is_cancelled:
                        self.cancel()
                    await self._read_parts(parts)
            except Exception as error:
                if not (isinstance(error, TimeoutError) and self._read_timeout and self._read_timeout.expired()):
                    self.end = self.end or end_from_exception(error)
            finally:
                self._read_timeout = None
            end = self.end = self.end or MISSING_FINISH_REASON
            await self._send_text(self._route_part(end))
            await self.runner.wait_for_results()
        return end

    async def resume(self, run_id: str, decisions: Mapping[str, bool | str] | None) -> None:
        """Continue the executor's suspended run, in place of reading a reply."""
        async with aclosing(self.runner):
            self.runner.resume(run_id, decisions)
            if self._context.is_cancelled:
                self.cancel()
            await self.runner.wait_for_results()

    def get_results(self) -> dict[str, Result]:
        """Return the results of the runs that have ended, by run id."""
        return {call.id: call.result for call in self.runner.calls if call.result}

    def cancel(self) -> None:
        self._stop_reading(CANCELLED)
        self.runner.cancel()

    async def _read_parts(self, parts: AsyncGenerator[list[Part]]) -> None:
        batch_count = 0
        async for batch in parts:
            batch_count += 1
            if batch_count % _BATCHES_PER_YIELD == 0:
                await asyncio.sleep(0)
            for part in batch:
                if self.end:
                    break
                if type(part) is End:
                    self.end = part
                if text := self._route_part(part):
                    await self._send_text(text)

    def _route_part(self, part: Part) -> str:
        """Pass `part` to the runs, and return the prose in it."""
        if type(part) is Prose:
            return self._emit_prose(part.text)
        if self._markdown is None:
            self.runner.feed(part)
            if type(part) is CallStart and part.name == self.runner.name:
                self.runner.calls[-1].outcome.add_done_callback(self._stop_if_failed)
            return self._emit_prose(part.text) if type(part) is TextDelta else ""
        if type(part) is TextDelta:
            return self._route_fence_items(self._markdown.feed(part.text))
        if type(part) is End:
            markdown, self._markdown = self._markdown, None
            return self._route_fence_items(markdown.finish(part))
        return ""

    def _route_fence_items(self, items: list[Item]) -> str:
        prose = ""
        for item in items:
            if type(item) is Prose:
                prose += self._emit_prose(item.text)
                continue
            if type(item) is Code and not self.runner.calls:
                self.runner.start(generate_call_id()).outcome.add_done_callback(self._stop_if_failed)
            if self.runner.calls:
                self.runner.calls[0].add_items([item])
            elif type(item) is End and not item.is_error:
                self.skipped_fence_note = item.message
                if item.has_draft:
                    self._executor.starts_in_reasoning = True
        return prose

    def _emit_prose(self, text: str) -> str:
        self._text.append(text)
        self._context.emit(events.TextDelta(text))
        return text

    async def _send_text(self, text: str) -> None:
        if text and (on_text := self._context.on_text) and inspect.isawaitable(returned := on_text(text)):
            await returned

    def _stop_if_failed(self, outcome: asyncio.Task[Result]) -> None:
        """The rest of the reply would not run, so its tokens are not paid for."""
        if outcome.cancelled() or outcome.exception() or outcome.result().error:
            self._stop_reading(CODE_FAILED)

    def _stop_reading(self, end: End) -> None:
        if self._read_timeout and not self.end:
            self.end = end
            self._read_timeout.reschedule(0)
