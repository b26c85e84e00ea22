"""The Deno process and its pipes, from spawn to reap. This module uses no event loop."""

import os
import subprocess
import sys
import threading
import weakref
from typing import IO

from forerun.sandbox.command import SECCOMP_SCRIPT, build_command, build_environment
from forerun.sandbox.engine import find_deno
from forerun.sandbox.spec import WorkerSpec

if sys.platform == "win32":
    from asyncio.windows_utils import Popen  # Creates the overlapped pipes that the event loop needs on Windows.
else:
    from subprocess import Popen
if sys.platform == "linux":
    from forerun.sandbox import linux

_MAX_STDERR_BYTES = 2**16

# fork() waits for this lock, so it never copies a pipe that `_processes` does not list yet.
_spawn_lock = threading.Lock()
_processes: weakref.WeakSet[Process] = weakref.WeakSet()


class Process:
    """Owns the operating system resources of one worker."""

    pid: int

    def __init__(self, spec: WorkerSpec) -> None:
        self.spec = spec
        self.has_landlock = False
        self.is_inherited = False
        """True in a forked child, where the process still belongs to the parent."""
        self.files: list[IO[bytes]] = []
        """Python's ends of the standard input and output, after `spawn`."""
        self._popen: subprocess.Popen[bytes] | None = None
        self._stderr: IO[bytes] | None = None

    def spawn(self) -> None:
        """Start Deno. This blocks until the program has been executed, but not until it is ready."""
        script = self.spec.script.resolve()  # Some installers link each file, and Landlock checks the target.
        with _spawn_lock:
            _processes.add(self)
            command = build_command(find_deno(), script, self.spec.max_memory)
            stderr_reader, stderr_writer = os.pipe()
            self._stderr = os.fdopen(stderr_reader, "rb", buffering=0)
            try:
                if sys.platform == "linux":
                    self.has_landlock = linux.call_with_landlock(
                        lambda: self._execute(command, stderr_writer),
                        executable=command[0],
                        readable_directories=(script.parent, SECCOMP_SCRIPT.parent),
                    )
                    linux.kill_on_parent_exit(self.pid, stderr_writer)
                else:
                    self._execute(command, stderr_writer)
            finally:
                os.close(stderr_writer)

    def limit_resources(self) -> bool:
        """Set the resource limits, and return whether this platform enforces them."""
        if sys.platform == "linux":
            linux.limit_resources(self.pid, self.spec.max_memory)
        return sys.platform == "linux"

    def kill(self) -> None:
        if self._popen is not None:
            self._popen.kill()

    def reap(self) -> tuple[int, str]:
        """Kill the process and wait for it. Return its exit status and standard error."""
        self.kill()
        status = self._popen.wait() if self._popen else 0
        stderr, self._stderr = self._stderr, None  # At exit, an event loop in a daemon thread may call this too.
        if stderr is None:
            return status, ""
        with stderr:
            return status, stderr.read(_MAX_STDERR_BYTES).decode(errors="replace")

    def close_files(self) -> None:
        for file in self.files:
            file.close()

    def disown(self, null_descriptor: int) -> None:
        """In a forked child, drop the inherited pipes without affecting the parent's worker."""
        self.is_inherited = True
        if self._popen is not None:
            self._popen.returncode = 0  # Popen does not signal or wait for a process that has a return code.
        for file in (*self.files, self._stderr):
            if file is not None and not file.closed:
                # The number stays in use, so that the file object cannot close an unrelated descriptor later.
                os.dup2(null_descriptor, file.fileno(), inheritable=False)

    def _execute(self, command: list[str], stderr: int) -> None:
        self._popen = popen = Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            bufsize=0,
            cwd=SECCOMP_SCRIPT.parent,
            env=build_environment(),
            # Both options keep a terminal's Ctrl-C from reaching the worker, so that Python handles it.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.pid = popen.pid
        self.files += filter(None, (popen.stdin, popen.stdout))


def _disown_processes() -> None:
    _spawn_lock.release()
    if processes := list(_processes):
        with open(os.devnull, "r+b", buffering=0) as null_file:
            for process in processes:
                process.disown(null_file.fileno())


if sys.platform != "win32":
    os.register_at_fork(
        before=_spawn_lock.acquire, after_in_parent=_spawn_lock.release, after_in_child=_disown_processes
    )
