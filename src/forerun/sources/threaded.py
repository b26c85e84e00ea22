"""Reads a blocking stream in a thread, and interrupts that thread when it is blocked on an HTTP response."""

import asyncio
import contextlib
import contextvars
import socket
import sys
import threading
import traceback
from collections import deque
from collections.abc import Iterable
from typing import Any

_MAX_BUFFERED_CHUNKS = 256
# The thread may be about to block when it is first interrupted, so `aclose` tries again after each of these timeouts.
# A thread that is blocked on anything but a socket closes its stream when it wakes.
_CLOSE_TIMEOUTS_SECONDS = (0.01, 0.03, 0.06)


class ThreadedIterator:
    """An async iterator over a blocking stream. Its thread also enters and closes the stream."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._loop = asyncio.get_running_loop()
        self._chunks: deque[object] = deque()
        self._error: BaseException = StopAsyncIteration()
        self._chunk_arrived = asyncio.Event()
        self._finished = asyncio.Event()
        self._buffer_drained = threading.Event()
        self._is_consumer_waiting = False
        self._is_stopped = False
        # A daemon, since a read that never returns must not keep the interpreter alive.
        self._thread = threading.Thread(
            target=self._read_stream, name="forerun-stream", daemon=True, context=contextvars.copy_context()
        )
        self._thread.start()

    def __aiter__(self) -> ThreadedIterator:
        return self

    async def __anext__(self) -> object:
        while not self._chunks:
            if self._finished.is_set():
                raise self._error
            self._chunk_arrived.clear()
            self._is_consumer_waiting = True
            self._buffer_drained.set()
            if not self._chunks:
                await self._chunk_arrived.wait()
        return self._chunks.popleft()

    async def aclose(self) -> None:
        self._is_stopped = True
        self._buffer_drained.set()
        for timeout in _CLOSE_TIMEOUTS_SECONDS:
            if self._finished.is_set():
                return
            _interrupt_http_read(self._thread)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._finished.wait(), timeout)

    def _read_stream(self) -> None:
        try:
            with contextlib.ExitStack() as exit_stack:
                stream = self._stream if isinstance(self._stream, Iterable) else exit_stack.enter_context(self._stream)
                iterator = iter(stream)
                for closable in (stream, iterator):
                    exit_stack.callback(getattr(closable, "close", lambda: None))
                while not self._is_stopped:
                    self._put_chunk(next(iterator))
        except StopIteration:
            pass
        except BaseException as error:
            self._error = error
        self._set_event(self._finished)
        self._set_event(self._chunk_arrived)

    def _put_chunk(self, chunk: object) -> None:
        self._chunks.append(chunk)
        if self._is_consumer_waiting:
            self._is_consumer_waiting = False
            self._set_event(self._chunk_arrived)
        if len(self._chunks) >= _MAX_BUFFERED_CHUNKS:
            self._buffer_drained.clear()
            if self._chunks and not self._is_stopped:
                self._buffer_drained.wait()

    def _set_event(self, event: asyncio.Event) -> None:
        try:
            self._loop.call_soon_threadsafe(event.set)
        except RuntimeError:  # The loop has closed, so there is no consumer.
            self._is_stopped = True


def _interrupt_http_read(thread: threading.Thread) -> None:
    """Shut down the HTTP/1 socket that `thread` is reading. Closing a response does not wake a blocked read.

    Most SDKs return a generator that hides its response, so the connection is taken from the thread's stack.
    An HTTP/2 connection also carries other requests, and is left alone.
    """
    if (top_frame := sys._current_frames().get(thread.ident or 0)) is None:
        return
    for frame, _ in traceback.walk_stack(top_frame):
        with contextlib.suppress(AttributeError, KeyError, OSError):
            match frame.f_code.co_qualname:
                case "HTTP11Connection._receive_event":  # httpcore, under httpx
                    frame.f_locals["self"]._network_stream.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
                case "SocketIO.readinto":  # http.client, under urllib3
                    frame.f_locals["self"]._sock.shutdown(socket.SHUT_RDWR)
