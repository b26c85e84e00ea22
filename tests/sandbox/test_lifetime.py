"""No process or descriptor outlives a worker's owner, however the owner ends."""

import asyncio
import gc
import os
import signal
import sys
import textwrap
from pathlib import Path

import psutil
import pytest

import forerun
from forerun.protocol.host_messages import ListVariables, encode_message
from forerun.sandbox import Worker, WorkerSpec
from forerun.sandbox.process import Process
from tests.support.processes import get_resource_usage, has_exited, wait_until
from tests.support.scripted_worker import SCRIPT, SCRIPTED_SPEC, ScriptedWorker

pytestmark = pytest.mark.filterwarnings("error")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


async def start_python(body):
    """Start another Python, in a process group of its own as under a shell, and read its worker's id."""
    source = f"""
import asyncio, os, signal, sys
from tests.support.scripted_worker import ScriptedWorker
async def main():
    scripted = await ScriptedWorker.start()
    print_pid = lambda: print(scripted.worker.pid, flush=True)
{textwrap.indent(textwrap.dedent(body), "    ")}
kept = asyncio.run(main())
"""
    python = await asyncio.create_subprocess_exec(
        sys.executable, "-c", source, stdout=asyncio.subprocess.PIPE, start_new_session=True, cwd=SCRIPT.parents[2]
    )
    return python, int(await python.stdout.readline())


async def test_close_releases_all_resources():
    before = get_resource_usage()
    async with await ScriptedWorker.start() as scripted:
        assert await scripted.run_source("return 1;") == ["ok", 1]
        assert get_resource_usage()["files"] == []
    await scripted.worker.aclose()
    assert get_resource_usage() == before


async def test_cancelled_start_releases_all_resources():
    before = get_resource_usage()
    for delay in (0, 0.001, 0.002, 0.004, 0.015):
        for iteration_count in range(1, 8):
            task = asyncio.create_task(Worker.start(SCRIPTED_SPEC))
            await asyncio.sleep(delay)
            for _ in range(iteration_count):
                await asyncio.sleep(0)
            task.cancel()
            (outcome,) = await asyncio.gather(task, return_exceptions=True)
            if isinstance(outcome, Worker):
                await outcome.aclose()
            assert get_resource_usage() == before


async def test_cancelled_close_releases_all_resources():
    before = get_resource_usage()
    scripted = await ScriptedWorker.start()
    task = asyncio.create_task(scripted.worker.aclose())
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert get_resource_usage() == before
    assert (await scripted.received.get()).reason == "killed"


async def test_unreferenced_worker_is_killed():
    before = get_resource_usage()
    scripted = await ScriptedWorker.start()
    scripted.send_source("for (;;);")
    exited = scripted.worker.exited
    await asyncio.sleep(0)
    del scripted
    gc.collect()
    assert (await exited).reason == "killed"
    assert get_resource_usage() == before


def test_worker_can_be_closed_after_its_loop():
    worker = asyncio.run(Worker.start(SCRIPTED_SPEC))
    assert not worker.is_alive
    asyncio.run(worker.aclose())
    assert not psutil.pid_exists(worker.pid)


async def test_exiting_python_ends_an_unclosed_worker():
    python, pid = await start_python("""
        scripted.send_source("for (;;);")
        print_pid()
        return scripted
    """)
    assert await python.wait() == 0
    assert has_exited(pid)


@linux_only
async def test_killing_python_ends_a_busy_worker(isolated_resources):
    python, pid = await start_python(r"""
        await scripted.run_source('write("[1]\\n"); /(a+)+$/.test("a".repeat(99) + "b"); for (;;);')
        print_pid()
        await asyncio.Event().wait()
    """)
    assert not has_exited(pid)
    python.kill()
    await python.wait()
    await wait_until(lambda: has_exited(pid))
    assert not list(isolated_resources.iterdir())


async def test_ctrl_c_reaches_only_python():
    python, _ = await start_python("""
        interrupted = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, interrupted.set)
        print_pid()
        await interrupted.wait()
        print(await scripted.run_source("return 'still here';"))
    """)
    os.killpg(python.pid, signal.SIGINT)
    assert (await python.communicate())[0] == b"['ok', 'still here']\n"


async def test_exit_of_forked_child_does_not_affect_worker():
    python, _ = await start_python("""
        import atexit
        print_pid()
        if os.fork() == 0:
            atexit._run_exitfuncs()
            os._exit(0)
        os.wait()
        print(await scripted.run_source("return 'still here';"))
    """)
    assert (await python.communicate())[0] == b"['ok', 'still here']\n"


def test_worker_exits_at_end_of_input():
    """Outside Linux, this is what ends it when Python dies."""
    process = Process(WorkerSpec(Path(forerun.__file__).with_name("worker") / "main.js", None))
    process.spawn()
    with process.files[1] as output:
        process.files[0].close()
        assert output.read().endswith(b'["Ready"]\n')
    assert os.waitpid(process.pid, 0)[1] == 0
    assert process.reap()[1] == ""


@linux_only
async def test_worker_exits_when_it_cannot_write(monkeypatch):
    """Python may be killed after it spawns a worker and before it makes the kernel responsible for ending it."""
    monkeypatch.setattr("forerun.sandbox.linux.kill_on_parent_exit", lambda *_: None)
    process = Process(WorkerSpec(Path(forerun.__file__).with_name("worker") / "main.js", None))
    process.spawn()
    try:
        stdin, stdout = process.files
        while stdout.readline() != b'["Ready"]\n':
            pass
        stdout.close()
        process._stderr.close()
        process._stderr = None
        stdin.write(encode_message(ListVariables(1)))
        await wait_until(lambda: has_exited(process.pid))
    finally:
        status, _ = process.reap()
        process.close_files()
    assert status == 1


@linux_only
async def test_forked_child_does_not_keep_worker_alive():
    python, pid = await start_python(r"""
        await scripted.run_source('write("[1]\\n"); for (;;);')
        if os.fork() == 0:
            print_pid()
            signal.pause()
        await asyncio.Event().wait()
    """)
    try:
        os.kill(python.pid, signal.SIGKILL)
        await wait_until(lambda: has_exited(pid))
    finally:
        os.killpg(python.pid, signal.SIGKILL)
        await python.communicate()
    assert python.returncode == -signal.SIGKILL


@linux_only
async def test_fork_during_spawn_inherits_no_pipe_or_lock():
    python, _ = await start_python("""
        import threading, warnings
        from pathlib import Path
        from forerun.sandbox import linux
        warnings.simplefilter("ignore", DeprecationWarning)
        print_pid()
        is_spawning, is_forking = threading.Event(), threading.Event()
        os.register_at_fork(before=is_forking.set)
        kill_on_parent_exit = linux.kill_on_parent_exit
        def wait_for_fork(*arguments):
            is_spawning.set()
            is_forking.wait()
            kill_on_parent_exit(*arguments)
        linux.kill_on_parent_exit = wait_for_fork
        start_task = asyncio.create_task(ScriptedWorker.start())
        await asyncio.to_thread(is_spawning.wait)
        if os.fork() == 0:
            links = [os.path.realpath(path) for path in Path("/proc/self/fd").iterdir() if int(path.name) > 2]
            async def use_new_worker():
                async with await ScriptedWorker.start() as own:
                    return await own.run_source("return 1;")
            outcome = sum("pipe:" in link for link in links), scripted.worker.is_alive, asyncio.run(use_new_worker())
            print(*outcome, flush=True)
            os._exit(0)
        os.wait()
        print(await (await start_task).run_source("return 2;"))
    """)
    assert (await python.communicate())[0] == b"0 False ['ok', 1]\n['ok', 2]\n"


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), signal.SIGKILL)"])
async def test_spare_worker_ends_with_python(ending):
    python, pid = await start_python(f"""
        from forerun.sandbox.spare import spare_processes
        from tests.support.processes import wait_until
        from tests.support.scripted_worker import SCRIPTED_SPEC
        await (await spare_processes.acquire(SCRIPTED_SPEC)).aclose()
        await wait_until(lambda: spare_processes._processes)
        print(spare_processes._processes[SCRIPTED_SPEC].pid, flush=True)
        {ending}
    """)
    await python.wait()
    await wait_until(lambda: has_exited(pid))
    assert has_exited(pid)
