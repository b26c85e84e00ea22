import asyncio
import os
import signal

import psutil
import pytest

from forerun.sandbox import WorkerSpec
from forerun.sandbox.spare import SpareProcesses
from tests.support.processes import get_resource_usage, has_exited, wait_until
from tests.support.scripted_worker import SCRIPT, SCRIPTED_SPEC, ScriptedWorker, encode_test_frame

COUNT_USES = "return globalThis.useCount = (globalThis.useCount ?? 0) + 1;"


@pytest.fixture
def spares():
    spares = SpareProcesses()
    yield spares
    spares.close()


async def wait_for_spare(spares, spec=SCRIPTED_SPEC):
    await (await spares.acquire(spec)).aclose()
    await wait_until(lambda: spec in spares._processes and not spares._timers)
    return spares._processes[spec].pid


async def test_first_session_spawns_no_spare_while_it_runs(spares):
    async with ScriptedWorker(await spares.acquire(SCRIPTED_SPEC)) as scripted:
        assert await scripted.run_source(COUNT_USES) == ["ok", 1]
        assert not spares._timers
        assert not spares._processes


async def test_spare_serves_one_session_and_is_replaced(spares):
    pids = {await wait_for_spare(spares)}
    for _ in range(2):
        async with ScriptedWorker(await spares.acquire(SCRIPTED_SPEC)) as scripted:
            assert scripted.worker.pid in pids
            assert await scripted.run_source(COUNT_USES) == ["ok", 1]
            await wait_until(lambda: SCRIPTED_SPEC in spares._processes)
            pids.add(spares._processes[SCRIPTED_SPEC].pid)
    assert len(pids) == 3


async def test_spare_has_the_same_isolation_as_a_new_worker(spares):
    first = await spares.acquire(SCRIPTED_SPEC)
    await first.aclose()
    await wait_until(lambda: spares._processes)
    async with ScriptedWorker(await spares.acquire(SCRIPTED_SPEC)) as second:
        assert second.worker.isolation == first.isolation


async def test_spare_runs_the_warmup_before_its_session(spares):
    def build_warmup():
        return encode_test_frame(["Ready"])  # The scripted worker echoes it.

    spec = WorkerSpec(SCRIPT, None, build_warmup)
    pid = await wait_for_spare(spares, spec)
    async with ScriptedWorker(await spares.acquire(spec)) as scripted:
        assert scripted.worker.pid == pid
        assert await scripted.run_source("return 1;") == ["ok", 1]


async def test_spare_is_not_used_for_another_spec(spares):
    pid = await wait_for_spare(spares)
    async with ScriptedWorker(await spares.acquire(WorkerSpec(SCRIPT, 64 * 2**20))) as scripted:
        assert scripted.worker.pid != pid


async def test_killed_spare_is_replaced_by_a_new_process(spares):
    pid = await wait_for_spare(spares)
    os.kill(pid, signal.SIGKILL)
    await wait_until(lambda: has_exited(pid))
    async with ScriptedWorker(await spares.acquire(SCRIPTED_SPEC)) as scripted:
        assert await scripted.run_source("return 1;") == ["ok", 1]
    assert not psutil.pid_exists(pid)


def test_spare_is_usable_from_a_later_event_loop(spares):
    async def use_spare():
        async with ScriptedWorker(await spares.acquire(SCRIPTED_SPEC)) as scripted:
            return scripted.worker.pid, await scripted.run_source("return 1;")

    pid = asyncio.run(wait_for_spare(spares))
    assert asyncio.run(use_spare()) == (pid, ["ok", 1])


async def test_spare_count_is_bounded_and_close_releases_all(spares):
    before = get_resource_usage()
    for mebibytes in range(64, 69):
        await wait_for_spare(spares, WorkerSpec(SCRIPT, mebibytes * 2**20))
    await wait_until(lambda: len(get_resource_usage()["processes"] - before["processes"]) == 3)
    spares.close()
    await wait_until(lambda: get_resource_usage() == before)
