"""The event loop's side of a worker's standard input and output."""

import asyncio
import os
import sys
import weakref
from collections.abc import Callable, Sequence
from typing import IO, cast


class _Pipes:
    """Once connected, calls `receive` with each chunk of output, and with b"" at its end.

    The event loop references this object, so the reference to `receive` is weak: an unclosed worker must be collected.
    """

    def __init__(self, files: Sequence[IO[bytes]], receive: Callable[[bytes], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._files = files
        self._receive = weakref.WeakMethod(receive)

    def data_received(self, data: bytes) -> None:
        if receive := self._receive():
            receive(data)

    def close(self) -> None:
        for file in self._files:
            file.close()


class PosixPipes(_Pipes):
    """Watches the descriptors itself. uvloop's pipe transports close theirs twice, which can close another thread's."""

    _is_open = False
    _is_reading = False

    async def connect(self) -> None:
        self._input, self._output = (file.fileno() for file in self._files)
        os.set_blocking(self._input, False)
        os.set_blocking(self._output, False)
        self._unsent = bytearray()
        self._is_open = True
        self.resume()

    def write(self, data: bytes) -> None:
        if self._unsent:
            self._unsent += data
        elif (written_count := self._write_available(data)) < len(data):
            self._unsent += memoryview(data)[written_count:]
            self._loop.add_writer(self._input, self._flush)

    def pause(self) -> None:
        if self._is_reading:
            self._is_reading = False
            self._loop.remove_reader(self._output)

    def resume(self) -> None:
        if self._is_open and not self._is_reading:
            self._is_reading = True
            self._loop.add_reader(self._output, self._read)

    def close(self) -> None:
        if self._is_open and not self._loop.is_closed():
            self.pause()
            self._loop.remove_writer(self._input)
        self._is_open = False
        self._unsent = bytearray()
        super().close()

    def _write_available(self, data: bytes | bytearray) -> int:
        try:
            return os.write(self._input, data)
        except BlockingIOError:
            return 0
        except BrokenPipeError:  # The end of the output reports the exit.
            return len(data)

    def _flush(self) -> None:
        del self._unsent[: self._write_available(self._unsent)]
        if not self._unsent:
            self._loop.remove_writer(self._input)

    def _read(self) -> None:
        try:
            data = os.read(self._output, 2**16)
        except BlockingIOError:
            return
        self.data_received(data)


class TransportPipes(_Pipes, asyncio.Protocol):
    """Goes through the event loop's pipe transports, the only way on Windows."""

    _input: asyncio.WriteTransport | None = None
    _output: asyncio.ReadTransport | None = None

    async def connect(self) -> None:
        stdin, stdout = self._files
        self._input, _ = await self._loop.connect_write_pipe(asyncio.Protocol, stdin)
        await self._loop.connect_read_pipe(lambda: self, stdout)

    def write(self, data: bytes) -> None:
        if self._input is not None and not self._input.is_closing():
            self._input.write(data)

    def pause(self) -> None:
        if self._output is not None:
            self._output.pause_reading()

    def resume(self) -> None:
        if self._output is not None:
            self._output.resume_reading()

    def close(self) -> None:
        if not self._loop.is_closed():
            if self._input is not None and not self._input.is_closing():
                self._input.abort()
            if self._output is not None:
                self._output.close()
        super().close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._output = cast(asyncio.ReadTransport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.data_received(b"")


if sys.platform == "win32":
    Pipes = TransportPipes
else:
    Pipes = PosixPipes
