"""Linux's layers around a worker: Landlock, resource limits, and termination when Python exits."""

import fcntl
import gc
import os
import resource
import signal
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from landlockpy import AccessFS, LandlockError, Ruleset, Scope

_READ_AND_EXECUTE = AccessFS.READ_FILE | AccessFS.EXECUTE
_SYSTEM_PATHS = {
    **dict.fromkeys(("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/nix/store"), _READ_AND_EXECUTE),
    "/etc/ld.so.cache": AccessFS.READ_FILE,
    "/dev/urandom": AccessFS.READ_FILE,
    # Without close_range, subprocess lists /proc/self/fd to find the descriptors to close, or else tries every number.
    "/proc": AccessFS.READ_DIR,
}


def call_with_landlock(function: Callable[[], None], *, executable: str, readable_directories: Iterable[Path]) -> bool:
    """Call `function` under Landlock, and return whether the kernel supports it. Callers must not overlap.

    Landlock restricts a thread and its child processes, so this uses a new thread. A preexec_fn would need a full fork.
    """
    caller_thread_id = threading.get_native_id()
    outcome: Future[bool] = Future()

    def restrict_and_call() -> None:
        try:
            # With green threads, as in gevent, the restriction would apply to the application itself.
            is_native_thread = threading.get_native_id() != caller_thread_id
            is_restricted = is_native_thread and _restrict_thread(executable, readable_directories)
            function()
            outcome.set_result(is_restricted)
        except Exception as error:
            outcome.set_exception(error)

    was_gc_enabled = gc.isenabled()
    gc.disable()  # The application's finalizers could otherwise run in that thread, and be denied their files.
    try:
        # ThreadPoolExecutor takes a lock that fork() also takes, which would deadlock with the caller's spawn lock.
        thread = threading.Thread(target=restrict_and_call, name="forerun-landlock")
        thread.start()
        thread.join()
        return outcome.result()
    finally:
        if was_gc_enabled:
            gc.enable()


def _restrict_thread(executable: str, readable_directories: Iterable[Path]) -> bool:
    try:
        rules = Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET)
    except LandlockError:
        return False
    with rules:
        rules.allow_path(executable, _READ_AND_EXECUTE)
        for directory in readable_directories:
            rules.allow_path(directory, AccessFS.READ_FILE)
        for path, access in _SYSTEM_PATHS.items():
            with suppress(FileNotFoundError):
                rules.allow_path(path, access)
        rules.restrict()
    return True


def kill_on_parent_exit(pid: int, pipe_writer: int) -> None:
    """Make the kernel send SIGKILL to `pid` when the other end of `pipe_writer` is read or closed.

    PR_SET_PDEATHSIG is unsuitable: it fires when the thread that started the process ends.
    """
    fcntl.fcntl(pipe_writer, fcntl.F_SETOWN, pid)
    fcntl.fcntl(pipe_writer, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(pipe_writer, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)


def limit_resources(pid: int, max_memory: int | None) -> None:
    """Set the resource limits of a worker that has finished starting."""
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: 0}
    if max_memory is not None:
        # RLIMIT_DATA also counts the pages that V8 has reserved at start and not touched, so those are added.
        _, resident, shared, _, _, mapped, _ = map(int, Path(f"/proc/{pid}/statm").read_bytes().split())
        limits[resource.RLIMIT_DATA] = max_memory + (mapped - (resident - shared)) * resource.getpagesize()
    for kind, limit in limits.items():
        inherited_limit, _ = resource.prlimit(pid, kind)
        if inherited_limit != resource.RLIM_INFINITY:
            limit = min(limit, inherited_limit)
        resource.prlimit(pid, kind, (limit, limit))
