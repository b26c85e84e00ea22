"""However a session ends, it leaves no worker, thread, task, descriptor or file."""

import asyncio
import gc
import signal
import sys

import psutil
import pytest

from forerun import Pool, StreamingExecutor
from tests.support.processes import get_resource_usage, has_exited, wait_until
from tests.support.runs import Gate, get_outcomes, get_worker_processes, run_for_value, stream_items

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("isolated_resources")]
PROGRAMS = {
    "computing": "reached(); for (;;);",
    "matching": "reached(); /(a+)+$/.test('a'.repeat(99) + 'b');",
    "sleeping": "reached(); await new Promise((resolve) => setTimeout(resolve, 1e5));",
    "calling": "await reached();",
    "reading": "reached(); if (true) { const half = ",
}
for_each_program = pytest.mark.parametrize("source", PROGRAMS.values(), ids=PROGRAMS)


@for_each_program
async def test_exception_in_caller_releases_everything(source):
    before, gate, model = get_resource_usage(), Gate(), Gate()
    with pytest.raises(LookupError):
        async with StreamingExecutor(context={"reached": gate.wait}) as executor:
            run = executor.run(stream_items(source, model))
            await gate.reached.wait()
            raise LookupError
    assert not get_worker_processes()
    await wait_until(lambda: get_resource_usage() == before)  # an idle tool thread exits after a delay
    assert (await run.result).error.type == "cancelled"
    assert model.cancelled.is_set()
    assert gate.cancelled.is_set()


@for_each_program
async def test_cancelled_run_leaves_usable_session(create_executor, source):
    gate, model = Gate(), Gate()
    executor = create_executor(context={"reached": gate.wait})
    run = executor.run(stream_items(source, model))
    await gate.reached.wait()
    run.cancel()
    assert (await run.result).error.type == "cancelled"
    assert get_outcomes(run) == [("reached", "unknown")]
    assert await run_for_value(executor, "1;") == 1
    assert len(get_worker_processes()) == 1


async def test_cancelling_caller_at_any_time_releases_everything():
    async def run_caller():
        async with StreamingExecutor(context={"ping": ping}) as executor:
            await executor.run(stream_items("await ping();", "await ping();")).result

    async def ping(): ...

    before = get_resource_usage()
    for delay_ms in range(0, 80, 16):
        for cancel_count in (1, 3):
            task = asyncio.create_task(run_caller())
            await asyncio.sleep(delay_ms / 1000)
            for _ in range(cancel_count):
                task.cancel()
                await asyncio.sleep(0)
            await asyncio.wait([task])
            await wait_until(lambda: get_resource_usage() == before)
            assert task.cancelled() or task.exception() is None


async def test_threads_of_plain_tools_and_streams_end():
    before = get_resource_usage()
    async with StreamingExecutor(context={"ping": lambda: 1}) as executor:
        assert await run_for_value(executor, iter(["await Promise.all([ping(), ping()]);"])) == [1, 1]
    await wait_until(lambda: get_resource_usage() == before)


async def test_unclosed_executor_is_released_by_garbage_collection():
    before = get_resource_usage()
    assert await run_for_value(StreamingExecutor(), "1;") == 1
    await wait_until(lambda: gc.collect() >= 0 and get_resource_usage() == before)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, 9])
async def test_worker_exits_when_host_receives_signal(signal_number):
    script = f"""
import asyncio, forerun
async def reached():
    print(flush=True)
async def main():
    async with forerun.StreamingExecutor(context={{"reached": reached}}) as executor:
        await executor.run({PROGRAMS["matching"]!r}).result
asyncio.run(main())
"""
    python = await asyncio.create_subprocess_exec(sys.executable, "-c", script, stdout=asyncio.subprocess.PIPE)
    await python.stdout.readline()
    children = psutil.Process(python.pid).children()
    assert children
    python.send_signal(signal_number)
    assert await python.wait() == -signal_number
    await wait_until(lambda: all(has_exited(child.pid) for child in children))
    assert get_resource_usage()["files"] == []


async def test_pooled_sessions_are_bounded_and_share_no_state():
    async def run_session(pool):
        async with StreamingExecutor(pool=pool) as executor:
            assert len(get_worker_processes()) <= 2
            return await run_for_value(executor, "Array.prototype.uses = ([].uses ?? 0) + 1;")

    before = get_resource_usage()
    async with Pool(size=2, max_workers=2) as pool:
        assert await asyncio.gather(*(run_session(pool) for _ in range(6))) == [1] * 6
    assert get_resource_usage() == before


async def test_full_pool_replaces_killed_worker(create_executor):
    async with Pool(size=1, max_workers=1) as pool:
        executor = create_executor(pool=pool, timeout=0.05)
        assert (await executor.run("/(a+)+$/.test('a'.repeat(99) + 'b');").result).error.type == "timeout"
        assert await run_for_value(executor, "1;") == 1


async def test_run_waiting_for_pool_can_be_cancelled(create_executor):
    async with Pool(size=1, max_workers=1) as pool:
        first, second = create_executor(pool=pool), create_executor(pool=pool)
        first.run(stream_items("1;", gate := Gate()))
        await gate.reached.wait()
        await first.start()
        run = second.run("1;")
        await asyncio.sleep(0)
        run.cancel()
        assert (await run.result).error.type == "cancelled"
        await first.aclose()
        assert await run_for_value(second, "2;") == 2
