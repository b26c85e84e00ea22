"""A running worker, driven by the event loop."""

import asyncio
import sys
import time
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Self

from forerun.protocol.framing import FrameReader, Header, ProtocolError
from forerun.sandbox.errors import SandboxError
from forerun.sandbox.exits import KILLED, OUT_OF_MEMORY, Exit, diagnose_exit
from forerun.sandbox.isolation import Isolation, check_isolation
from forerun.sandbox.pipes import Pipes
from forerun.sandbox.process import Process
from forerun.sandbox.spec import WorkerSpec

_START_TIMEOUT_SECONDS = 60
_TIME_SLICE_SECONDS = 0.001  # How long one worker's frames may occupy the event loop without yielding.
_MEMORY_SAMPLE_INTERVAL_SECONDS = 0.05


class Worker:
    """One confined Deno process. Get one from `acquire_worker` or a `WorkerPool`."""

    isolation: Isolation

    def __init__(self, process: Process) -> None:
        self._loop = asyncio.get_running_loop()
        self.exited: asyncio.Future[Exit] = self._loop.create_future()
        self._process = process
        self._pipes = Pipes(process.files, self._receive_data)
        self._frames = FrameReader()
        self._on_frame: Callable[[Header, bytes], None] | None = None
        self._on_exit: Callable[[Exit], None] | None = None
        self._exit: Exit | None = None
        self._has_output_ended = False
        self._cpu_seconds = 0.0
        self._finalizer = weakref.finalize(self, _finalize_worker, process, self._pipes, self.exited)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def is_alive(self) -> bool:
        """Whether frames can still be exchanged."""
        return self._exit is None and not self._process.is_inherited and not self._loop.is_closed()

    @classmethod
    async def start(cls, spec: WorkerSpec, *, require_os_isolation: bool = False, warm_up: bool = False) -> Self:
        """Start a worker and wait until it is ready. Raises SandboxError if it cannot be started or confined."""
        warmup_frames = spec.build_warmup() if warm_up and spec.build_warmup else b""
        worker = cls(Process(spec))
        await worker._initialize(require_os_isolation, bool(warmup_frames), warmup_frames)
        return worker

    @classmethod
    async def adopt(cls, process: Process, *, require_os_isolation: bool) -> Self:
        """Like `start`, for a process that has been spawned and sent the warm-up of its spec."""
        worker = cls(process)
        await worker._initialize(require_os_isolation, process.spec.build_warmup is not None, b"")
        return worker

    def attach(self, on_frame: Callable[[Header, bytes], None], on_exit: Callable[[Exit], None]) -> None:
        """Deliver the frames in order, then the exit. An exception from `on_frame` kills the worker."""
        self._on_frame, self._on_exit = on_frame, on_exit
        self._loop.call_soon(self._deliver_frames)

    def send(self, frames: bytes) -> None:
        """Write encoded frames, or drop them if the worker has ended."""
        if self.is_alive:
            self._pipes.write(frames)

    def get_cpu_seconds(self) -> float:
        """Return the CPU time that the worker has used or, after its exit, the last reading."""
        if self.is_alive and sys.platform == "linux":
            with suppress(OSError):
                self._cpu_seconds = time.clock_gettime(~self.pid << 3 | 2)  # The id from clock_getcpuclockid(3).
        elif self.is_alive:
            import psutil

            with suppress(psutil.Error):
                self._cpu_seconds = sum(psutil.Process(self.pid).cpu_times()[:2])
        return self._cpu_seconds

    def kill(self, exit_: Exit = KILLED) -> None:
        """Kill the process. No more frames are delivered, and `exit_` is reported when it has ended."""
        if self.is_alive:
            self._exit = exit_
            self._frames = FrameReader()
            self._process.kill()
            self._pipes.resume()  # After the end of its output, the process can be reaped without blocking.

    async def aclose(self) -> None:
        """Kill the worker and wait until its resources are released. Any event loop may call this."""
        if self._loop is not asyncio.get_running_loop() or self._process.is_inherited:
            self._exit = self._exit or KILLED
            self._finalizer()
            return
        self.kill()
        try:
            await asyncio.shield(self.exited)
        except asyncio.CancelledError:
            self._receive_data(b"")  # The event loop may be about to close, so do not wait for the output to end.
            raise

    async def _initialize(self, require_os_isolation: bool, has_warmup: bool, unsent_frames: bytes) -> None:
        try:
            try:
                async with asyncio.timeout(_START_TIMEOUT_SECONDS):
                    await self._connect()
                    if unsent_frames:
                        self.send(unsent_frames)
                    has_seccomp = await self._wait_until_ready(2 if has_warmup else 1)
                self._apply_limits(has_seccomp)
                check_isolation(self.isolation, require_os_isolation)
            except BaseException:
                self._exit = self._exit or KILLED
                self._release_resources()
                raise
        except TimeoutError:
            raise SandboxError(f"The worker was not ready after {_START_TIMEOUT_SECONDS} s.") from None
        except OSError as error:
            raise SandboxError(f"The worker could not be started: {error}") from error

    async def _connect(self) -> None:
        if not self._process.files:
            # Leaving the block joins the thread, also on cancellation, so no process can appear after the cleanup.
            with ThreadPoolExecutor(1, "forerun-spawn") as thread:
                await self._loop.run_in_executor(thread, self._process.spawn)
            if on_spawn := self._process.spec.on_spawn:
                on_spawn()
        await self._pipes.connect()

    async def _wait_until_ready(self, ready_count: int) -> bool:
        """Wait for `ready_count` ready frames, and return whether the seccomp filter was installed.

        The worker's report is trusted because no guest code has run yet.
        """
        has_seccomp = False
        ready: asyncio.Future[None] = self._loop.create_future()

        def on_frame(header: Header, _: bytes) -> None:
            nonlocal has_seccomp, ready_count
            if header == ["SeccompInstalled"]:
                has_seccomp = True
            elif header != ["Ready"]:
                raise ProtocolError(f"{header!r:.60} arrived before the worker was ready")
            elif (ready_count := ready_count - 1) == 0:
                self._on_frame = None
                ready.set_result(None)

        self._on_frame = on_frame
        self._deliver_frames()
        await asyncio.wait((ready, self.exited), return_when=asyncio.FIRST_COMPLETED)
        if self.exited.done():
            raise SandboxError(f"The worker ended during startup: {self.exited.result().detail}")
        return has_seccomp

    def _apply_limits(self, has_seccomp: bool) -> None:
        has_limits = self._process.limit_resources()
        self.isolation = Isolation(landlock=self._process.has_landlock, seccomp=has_seccomp, resource_limits=has_limits)
        if (max_memory := self._process.spec.max_memory) is not None and not has_limits:
            _sample_memory(weakref.ref(self), max_memory)

    def _receive_data(self, data: bytes) -> None:
        if not data:
            self._has_output_ended = True
        elif self._exit is None:
            self._frames.feed(data)
        self._deliver_frames()

    def _deliver_frames(self) -> None:
        """Deliver the buffered frames. Reading pauses while any remain, which applies backpressure to the worker."""
        deadline = time.monotonic() + _TIME_SLICE_SECONDS
        while self._frames.pending:
            if self._on_frame is None or time.monotonic() > deadline:
                self._pipes.pause()
                if self._on_frame is not None:
                    self._loop.call_soon(self._deliver_frames)
                return
            try:
                if frame := self._frames.next_frame():
                    self._on_frame(*frame)
            except ProtocolError as error:
                self.kill(Exit("protocol", str(error)))
            except Exception as error:  # A bug in Python. The frame was partly handled, so the session cannot continue.
                self.kill(Exit("host_error", f"{type(error).__name__}: {error}", error))
        if not self._has_output_ended:
            self._pipes.resume()
            return
        exit_ = self._release_resources()
        on_exit, self._on_frame, self._on_exit = self._on_exit, None, None
        if on_exit is not None:
            on_exit(exit_)

    def _release_resources(self) -> Exit:
        if not self.exited.done():
            self._finalizer.detach()
            self._pipes.close()
            status, stderr = self._process.reap()
            self._exit = self._exit or diagnose_exit(status, stderr)
            self._frames = FrameReader()
            self.exited.set_result(self._exit)
            self._has_output_ended = True
        return self.exited.result()


def _finalize_worker(process: Process, pipes: Pipes, exited: asyncio.Future[Exit]) -> None:
    """End a worker outside its event loop. Runs in any thread, also at garbage collection and when Python exits."""

    def close_pipes() -> None:
        pipes.close()
        if not exited.done():
            exited.set_result(KILLED)

    process.reap()
    if process.is_inherited:  # The event loop's selector is shared with the parent, so it must not be touched.
        process.close_files()
        return
    try:
        exited.get_loop().call_soon_threadsafe(close_pipes)
    except RuntimeError:  # The event loop is closed.
        pipes.close()


def _sample_memory(reference: weakref.ref[Worker], max_memory: int) -> None:
    """Enforce `max_memory` on platforms where the kernel does not."""
    import psutil

    if (worker := reference()) and worker.is_alive:
        with suppress(psutil.Error):
            if psutil.Process(worker.pid).memory_info().rss > max_memory:
                worker.kill(OUT_OF_MEMORY)
        asyncio.get_running_loop().call_later(_MEMORY_SAMPLE_INTERVAL_SECONDS, _sample_memory, reference, max_memory)
