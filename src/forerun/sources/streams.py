"""Wraps any kind of stream as an async iterator of chunks that can be closed."""

import asyncio
import contextlib
import inspect
import os
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Mapping, Set
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack
from typing import Any

from forerun.sources.threaded import ThreadedIterator

_SDK_PACKAGES = frozenset({"openai", "anthropic", "botocore", "litellm"})
_DRAIN_TIMEOUT_SECONDS = 2


class ChunkStream:
    """Accepts a str, a sync or async iterable, or an awaitable or context manager that gives one."""

    def __init__(self, stream: object) -> None:
        self._stream = _validate_stream(stream)
        self._exit_stack = AsyncExitStack()
        self._is_opened = False

    @property
    def is_from_sdk(self) -> bool:
        return type(self._stream).__module__.partition(".")[0] in _SDK_PACKAGES

    async def open(self) -> AsyncIterator[Any]:
        self._is_opened = True
        if inspect.isawaitable(self._stream):
            self._stream = _validate_stream(await self._stream)
        stream = self._stream
        if isinstance(stream, str | list | tuple):
            return _iterate_sequence([stream] if isinstance(stream, str) else stream)
        if isinstance(stream, AbstractAsyncContextManager) and not isinstance(stream, AsyncIterable):
            stream = await self._exit_stack.enter_async_context(stream)
        if _is_blocking(stream):
            stream = ThreadedIterator(stream)
        self._exit_stack.push_async_callback(_close_stream, stream)
        iterator: AsyncIterator[Any] = aiter(stream)
        if iterator is not stream:
            self._exit_stack.push_async_callback(_close_stream, iterator)
        return iterator

    async def aclose(self) -> None:
        # The run's outcome is already decided, and an error from closing must not replace it.
        with contextlib.suppress(Exception):
            if not self._is_opened:
                self._is_opened = True
                await _close_stream(self._stream)
            await self._exit_stack.aclose()


async def drain_stream(events: AsyncIterator[object], on_event: Callable[[object], object] | None = None) -> None:
    """Read past a reply's finish reason: usage follows it, and only then can the SDK reuse the connection."""
    with contextlib.suppress(Exception):
        async with asyncio.timeout(_DRAIN_TIMEOUT_SECONDS):
            async for event in events:
                if on_event:
                    on_event(event)


def _validate_stream(stream: object) -> Any:
    if isinstance(stream, Mapping) and "ResponseMetadata" in stream and "stream" in stream:
        return stream["stream"]  # the response of boto3's `converse_stream`
    type_name = type(stream).__name__
    if isinstance(stream, bytes | bytearray | memoryview):
        raise TypeError(f"Expected text or a stream of it, got {type_name}. Decode it first.")
    if isinstance(stream, os.PathLike):
        raise TypeError(f"Expected text or a stream of it, got {type_name}. Read the file first.")
    if hasattr(stream, "model_dump"):
        raise TypeError(f"Expected a stream, got a finished {type_name}. Ask the SDK for one with stream=True.")
    stream_types = (Iterable, AsyncIterable, AbstractContextManager, AbstractAsyncContextManager)
    if isinstance(stream, Mapping | Set) or not (isinstance(stream, stream_types) or inspect.isawaitable(stream)):
        advice = " Call it, and pass what it returns." if callable(stream) else ""
        raise TypeError(
            f"Expected a str, an iterable or async iterable of str, or an SDK's stream, got {type_name}.{advice}"
        )
    return stream


def _is_blocking(stream: Any) -> bool:
    if type(stream).__name__ != "CustomStreamWrapper":
        return not isinstance(stream, AsyncIterable)
    # LiteLLM's stream is iterable both ways, but its async iteration of a blocking response cannot be interrupted.
    if stream.completion_stream is None:
        return not inspect.iscoroutinefunction(stream.make_call)
    return not isinstance(stream.completion_stream, AsyncIterable)


async def _iterate_sequence(chunks: Iterable[object]) -> AsyncIterator[object]:
    for chunk in chunks:
        yield chunk


async def _close_stream(stream: Any) -> None:
    frame = stream.ag_frame if inspect.isasyncgen(stream) and stream.ag_suspended else None
    if frame and frame.f_globals.get("__name__", "").startswith("google.genai"):
        # Closing google-genai's generator leaves its connection open. Cancelling a read closes it.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0):
                async for _ in stream:
                    pass
    close = getattr(stream, "aclose", None) or getattr(stream, "close", None)
    if close and inspect.isawaitable(closing := close()):
        await closing
