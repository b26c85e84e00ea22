"""Spare processes, so that a session without a pool need not wait for Deno to start.

A spare belongs to no event loop, serves one session, and ends with Python. The first is spawned when a session ends or
a second one starts, so a program with a single session never pays for one.
"""

import atexit
import os
import sys
import threading
from contextlib import suppress

from forerun.sandbox.errors import SandboxError
from forerun.sandbox.process import Process
from forerun.sandbox.spec import WorkerSpec
from forerun.sandbox.worker import Worker

# A short run on a new session should not share the CPU with the start of the next spare.
SPAWN_DELAY_SECONDS = 0.01
_MAX_SPARE_COUNT = 3


class SpareProcesses:
    """At most one unused process for each of the most recently used specs."""

    def __init__(self) -> None:
        self.is_enabled = sys.platform != "win32"  # Overlapped pipes cannot be written without an event loop.
        self.reset()

    def reset(self) -> None:
        """Forget all state. In a forked child, the spares and the timer threads belong to the parent."""
        self._lock = threading.Lock()
        self._processes: dict[WorkerSpec, Process] = {}
        self._timers: dict[WorkerSpec, threading.Timer] = {}
        self._has_had_session = False

    async def acquire(self, spec: WorkerSpec, *, require_os_isolation: bool = False) -> Worker:
        """Return an unused worker: the spare for `spec` if there is one, else a new process."""
        worker = None
        if process := self._processes.pop(spec, None):
            with suppress(SandboxError):  # It may have been killed while idle. Any other cause recurs below.
                worker = await Worker.adopt(process, require_os_isolation=require_os_isolation)
        worker = worker or await Worker.start(spec, require_os_isolation=require_os_isolation)
        if self._has_had_session:
            self._schedule_spawn(spec)
        else:
            self._has_had_session = True
            worker.exited.add_done_callback(lambda _: self._schedule_spawn(spec))
        return worker

    def discard_all(self) -> None:
        """End the spares, including those that are about to be spawned."""
        with self._lock:
            timers = list(self._timers.values())
        for timer in timers:
            timer.cancel()
            timer.join()
        with self._lock:
            self._timers.clear()
            processes, self._processes = self._processes, {}
        for process in processes.values():
            _discard_process(process)

    def close(self) -> None:
        self.is_enabled = False
        self.discard_all()

    def _schedule_spawn(self, spec: WorkerSpec) -> None:
        with self._lock:
            if self.is_enabled and spec not in self._processes and spec not in self._timers:
                warmup_frames = spec.build_warmup() if spec.build_warmup else b""
                timer = threading.Timer(SPAWN_DELAY_SECONDS, self._spawn, (spec, warmup_frames))
                timer.name, timer.daemon = "forerun-spare", True
                with suppress(RuntimeError):  # No thread can start at interpreter shutdown.
                    timer.start()
                    self._timers[spec] = timer

    def _spawn(self, spec: WorkerSpec, warmup_frames: bytes) -> None:
        process = Process(spec)
        try:
            process.spawn()
            process.files[0].write(warmup_frames)
        except OSError, RuntimeError:  # The next session starts its own worker, and reports the cause.
            _discard_process(process)
        else:
            self._processes[spec] = process
        with self._lock:
            del self._timers[spec]
        for old_spec in list(self._processes)[:-_MAX_SPARE_COUNT]:
            if old_process := self._processes.pop(old_spec, None):
                _discard_process(old_process)


def _discard_process(process: Process) -> None:
    process.reap()
    process.close_files()


spare_processes = SpareProcesses()
acquire_worker = spare_processes.acquire

atexit.register(spare_processes.close)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=spare_processes.reset)
