"""Reads a run's stream, and parses and compiles it without stalling the event loop."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from typing import Literal, Protocol, cast

from forerun import threads
from forerun.journal.entries import Entry, SourceRead
from forerun.protocol.host_messages import Instructions
from forerun.session.records import RunError
from forerun.session.source_compiler import BoundaryKind, SourceCompiler
from forerun.sources import Boundary, Code, End, Item, Prose

_SLICE_LENGTH = 1024  # Characters that are parsed without yielding to the event loop.
_MAX_INLINE_COMPILE_LENGTH = 4000
_MAX_ITEMS_WITHOUT_YIELD = 256


class SourceListener(Protocol):
    def handle_code(self, text: str) -> None: ...
    def handle_prose(self, text: str, offset: int) -> None: ...
    def send_instructions(self, batch: Instructions, entries: list[Entry]) -> None: ...
    def complete_source(self, end: End, batch: Instructions, entries: list[Entry]) -> None: ...
    def fail_source(self, error: RunError, end: End | None, batch: Instructions, entries: list[Entry]) -> None: ...


class SourceReader:
    def __init__(
        self, compiler: SourceCompiler, listener: SourceListener, max_source: int | None, *, is_buffered: bool
    ) -> None:
        """With `is_buffered`, all text is parsed before any is sent, so that a syntax error precedes every call."""
        self._compiler = compiler
        self._listener = listener
        self._max_source = max_source
        self._is_buffered = is_buffered
        self._entries: list[Entry] = []
        self._recorded_length = 0

    async def read_items(self, items: AsyncGenerator[Item]) -> None:
        compiler, listener = self._compiler, self._listener
        end = error = None
        character_count = work_count = 0
        async for item in items:
            if type(item) is Code or type(item) is Prose:
                character_count += len(item.text)
                if self._max_source is not None and character_count > self._max_source:
                    error = RunError("limit", f"The text is longer than max_source={self._max_source:,} characters.")
                    break
            if type(item) is Code:
                listener.handle_code(item.text)
                if len(item.text) <= _SLICE_LENGTH:
                    compiler.feed(item.text)
                else:
                    await feed_in_slices(compiler, item.text)
                work_count += len(item.text) // 4
            elif type(item) is Prose:
                listener.handle_prose(item.text, compiler.last_statement_end)
            elif type(item) is Boundary:
                self._add_boundary("proven")
            else:
                end = cast(End, item)
                error = self._handle_end(end)
                break
            if error := compiler.get_error():
                break
            if self._is_buffered:
                continue
            if compiler.events:
                payload = join_instructions(await compile_events(compiler), compiler.compile_open_code())
                listener.send_instructions(Instructions("streaming", payload), self._take_entries("streaming"))
                work_count += _MAX_ITEMS_WITHOUT_YIELD // 4
            elif compiler.predicts_open_code and (payload := compiler.compile_open_code()):
                listener.send_instructions(Instructions("predicted", payload), [])
            if (work_count := work_count + 1) > _MAX_ITEMS_WITHOUT_YIELD:
                work_count = 0
                await asyncio.sleep(0)  # A list, or a generator that never waits, would starve the event loop.
        await self._finish(end, error)
        await items.aclose()

    def _handle_end(self, end: End) -> RunError | None:
        source = self._compiler.source
        if end.status == "truncated" or end.status == "stream":
            line, column = source.get_location(source.length) if source.length else (None, None)
            return RunError(end.status, end.message, None, line, column, exception=end.exception)
        self._add_boundary("proven" if end.status == "whole" else "unproven")
        return self._compiler.get_error()

    async def _finish(self, end: End | None, error: RunError | None) -> None:
        compiler = self._compiler
        payload = await compile_events(compiler)
        if error:
            return self._listener.fail_source(error, end, Instructions("failed", payload), self._take_entries("failed"))
        if payload and not self._is_buffered:  # The last statement need not wait for the whole program's compilation.
            self._listener.send_instructions(Instructions("streaming", payload), self._take_entries("streaming"))
            payload = b""
        batch = Instructions("complete", join_instructions(payload, await compile_end(compiler)))
        return self._listener.complete_source(end or End("unproven"), batch, self._take_entries("complete"))

    def _add_boundary(self, kind: BoundaryKind) -> None:
        self._entries.append(SourceRead(self._take_text(), kind, None))
        self._compiler.add_boundary(kind)

    def _take_entries(self, status: Literal["streaming", "complete", "failed"]) -> list[Entry]:
        entries, self._entries = self._entries, []
        entries.append(SourceRead(self._take_text(), None, status))
        return entries

    def _take_text(self) -> str:
        source = self._compiler.source
        start, self._recorded_length = self._recorded_length, source.length
        return source.slice(start, source.length)


async def feed_in_slices(compiler: SourceCompiler, text: str) -> None:
    for start in range(0, len(text), _SLICE_LENGTH):
        if start:
            await asyncio.sleep(0)
        compiler.feed(text[start : start + _SLICE_LENGTH])
        if compiler.get_error():
            compiler.source.append(text[start + _SLICE_LENGTH :])
            return


async def compile_events(compiler: SourceCompiler) -> bytes:
    if not compiler.events:
        return b""
    if compiler.count_uncompiled_characters() <= _MAX_INLINE_COMPILE_LENGTH:
        return compiler.compile_events()
    return await _compile_in_thread(compiler.compile_events)


async def compile_end(compiler: SourceCompiler) -> bytes:
    if compiler.source.length <= _MAX_INLINE_COMPILE_LENGTH:
        return compiler.compile_end()
    return await _compile_in_thread(compiler.compile_end)


def join_instructions(first: bytes, second: bytes) -> bytes:
    return b"%b,%b" % (first, second) if first and second else first or second


async def _compile_in_thread(compile_source: Callable[[], bytes]) -> bytes:
    return cast(bytes, await threads.call(compile_source, in_thread=True))
