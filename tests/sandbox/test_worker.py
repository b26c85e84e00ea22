import asyncio
import os
import signal
import sys

import deno
import psutil
import pytest

from forerun.sandbox import Exit, SandboxError, Worker, WorkerSpec, engine, pipes, process
from tests.support.processes import wait_until
from tests.support.scripted_worker import SCRIPT, SCRIPTED_SPEC, ScriptedWorker, encode_test_frame

MIB = 2**20


@pytest.fixture(params=[pipes.PosixPipes, pipes.TransportPipes])
def each_pipe_type(request, monkeypatch):
    """Also runs a test over the pipes that Windows uses."""
    monkeypatch.setattr("forerun.sandbox.worker.Pipes", request.param)


async def test_frames_round_trip_in_order(each_pipe_type):
    frames = [(["echo", n, "lone \udc00\t\n"], b"x" * n) for n in (0, 1, 70_000, 3 * MIB, 2)]
    async with await ScriptedWorker.start() as scripted:
        for frame in frames:
            scripted.worker.send(encode_test_frame(*frame))
        assert [await scripted.received.get() for _ in frames] == frames


async def test_frames_and_the_exit_wait_for_attach(each_pipe_type):
    worker = await Worker.start(SCRIPTED_SPEC)
    worker.send(encode_test_frame(["run", r'write("[1]\n[2]\n"); console.error("final output"); Deno.exit(3);']))
    await wait_until(lambda: psutil.Process(worker.pid).status() == psutil.STATUS_ZOMBIE)
    received = ScriptedWorker(worker).received
    assert [await received.get() for _ in range(3)] == [
        ([1], b""),
        ([2], b""),
        Exit("died", "exit status 3\nfinal output"),
    ]
    await worker.aclose()
    assert received.empty()


async def test_kill_ends_a_busy_worker_once(each_pipe_type):
    async with await ScriptedWorker.start() as scripted:
        worker = scripted.worker
        worker.send(encode_test_frame(["run", "for (;;);"]))
        idle = worker.get_cpu_seconds()
        await wait_until(lambda: worker.get_cpu_seconds() > idle + 0.05)
        worker.kill()
        worker.kill()
        assert not worker.is_alive
        worker.send(encode_test_frame(["echo"]))
        assert (await scripted.received.get()).reason == "killed"
    assert scripted.received.empty()
    assert worker.get_cpu_seconds() > idle
    assert not psutil.pid_exists(worker.pid)


async def test_external_kill_is_reported_as_died(each_pipe_type):
    async with await ScriptedWorker.start() as scripted:
        os.kill(scripted.worker.pid, signal.SIGKILL)
        for _ in range(20):
            scripted.worker.send(encode_test_frame(["echo"], b"x" * MIB))
        assert await scripted.received.get() == Exit("died", "signal 9")


@pytest.mark.parametrize(
    ("source", "detail"),
    [
        (r'write("junk\n[1]\n"); for (;;);', "malformed frame header b'junk'"),
        ('const block = "x".repeat(1 << 20); for (;;) write(block);', "larger than 80 MiB"),
    ],
)
async def test_malformed_frame_kills_worker(source, detail):
    async with await ScriptedWorker.start() as scripted:
        ended = await scripted.run_source(source)
        assert ended.reason == "protocol"
        assert detail in ended.detail


async def test_handler_exception_is_a_host_error():
    worker = await Worker.start(SCRIPTED_SPEC)
    worker.attach(lambda header, _: header[5], lambda _: None)
    worker.send(encode_test_frame(["echo"]))
    exit_ = await worker.exited
    assert (exit_.reason, type(exit_.error)) == ("host_error", IndexError)


async def test_frame_flood_yields_to_loop_and_gets_backpressure(each_pipe_type):
    worker = await Worker.start(SCRIPTED_SPEC)
    frames = []
    worker.attach(lambda header, _: frames.append(header), lambda _: None)
    worker.send(encode_test_frame(["run", r'const block = "[1]\n".repeat(1 << 18); for (;;) write(block);']))
    largest_batch = 0
    while len(frames) < 100_000:
        before = len(frames)
        await asyncio.sleep(0)
        largest_batch = max(largest_batch, len(frames) - before)
        assert len(worker._frames._buffer) < MIB
    await worker.aclose()
    assert largest_batch < 5000  # one read of the pipe holds 16,384


async def test_exhausted_heap_is_reported_as_memory():
    async with await ScriptedWorker.start(64 * MIB) as scripted:
        assert (
            await scripted.run_source("const kept = []; for (;;) kept.push({ n: kept.length });")
        ).reason == "memory"


async def test_garbage_does_not_count_as_memory():
    async with await ScriptedWorker.start(64 * MIB) as scripted:
        objects = "let kept = []; for (let i = 0; i < 5e6; i++) if (kept.push({ i }) > 1e5) kept = [];"
        buffers = "for (let i = 0; i < 50; i++) new Uint8Array(1e7).fill(1);"
        assert await scripted.run_source(objects + buffers + "return 1;") == ["ok", 1]


async def test_buffers_count_as_memory():
    async with await ScriptedWorker.start(192 * MIB) as scripted:
        assert await scripted.run_source(f"globalThis.kept = new Uint8Array({130 * MIB}).fill(1);") == ["ok", None]
        response = await scripted.run_source(f"const more = new Uint8Array({65 * MIB}).fill(1); for (;;) more[0]++;")
        if scripted.worker.isolation.resource_limits:
            assert response == ["error", "RangeError", "Array buffer allocation failed"]
        else:
            assert response.reason == "memory"


async def test_memory_is_sampled_where_the_kernel_sets_no_limit(monkeypatch):
    monkeypatch.setattr(process.Process, "limit_resources", lambda _: False)
    async with await ScriptedWorker.start(64 * MIB) as scripted:
        assert not scripted.worker.isolation.os
        assert (
            await scripted.run_source("const kept = new Uint8Array(1e8).fill(1); for (;;) kept[0]++;")
        ).reason == "memory"


@pytest.mark.parametrize("max_memory", [0, -1, 512, 1e9, True, "1G"])
def test_max_memory_is_checked(max_memory):
    with pytest.raises(ValueError, match="max_memory must be"):
        WorkerSpec(SCRIPT, max_memory)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("throw new Error('startup failed');", "startup failed"),
        ("console.log('[1]'); for (;;);", "before the worker was ready"),
    ],
)
async def test_startup_failure_includes_its_cause(tmp_path, source, message):
    (script := tmp_path / "broken é #1.js").write_text(source)
    with pytest.raises(SandboxError, match=message):
        await Worker.start(WorkerSpec(script, None))


async def test_missing_executable_is_a_sandbox_error(monkeypatch, isolated_resources):
    monkeypatch.setattr(process, "find_deno", lambda: "/nowhere/deno")
    with pytest.raises(SandboxError, match="/nowhere/deno"):
        await Worker.start(SCRIPTED_SPEC)
    assert not list(isolated_resources.iterdir())


async def test_worker_starts_from_symlinked_script(tmp_path):
    (link := tmp_path / "é #1.js").symlink_to(SCRIPT)
    async with ScriptedWorker(await Worker.start(WorkerSpec(link, None))) as scripted:
        assert await scripted.run_source("return 1;") == ["ok", 1]


def test_executable_is_found_outside_the_scripts_directory(monkeypatch):
    expected = os.path.realpath(deno.find_deno_bin())
    monkeypatch.setattr("sysconfig.get_path", lambda *_, **__: "/nowhere")
    assert engine.find_deno.__wrapped__() == expected


def test_missing_deno_package_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "deno", None)
    with pytest.raises(SandboxError, match=r"pip install.*deno"):
        engine.find_deno.__wrapped__()
