import asyncio
import gc

import pytest

from forerun.sandbox import PoolTimeoutError, SandboxError, Worker, WorkerPool
from tests.support.processes import get_resource_usage, has_exited, wait_until
from tests.support.scripted_worker import SCRIPTED_SPEC, ScriptedWorker


async def start_acquire(pool):
    task = asyncio.create_task(pool.acquire())
    await asyncio.sleep(0)
    return task


async def test_warm_pool_returns_immediately_and_refills():
    async with WorkerPool(SCRIPTED_SPEC, size=2) as pool:
        warm = get_resource_usage()["processes"]
        task = await start_acquire(pool)
        assert task.done()
        assert task.result().pid in warm
        await wait_until(lambda: len(pool._ready_workers) == 2)
        assert len(get_resource_usage()["processes"] - warm) == 1


async def test_worker_is_never_reused():
    async with WorkerPool(SCRIPTED_SPEC, size=1, max_workers=1) as pool:
        for _ in range(3):
            async with ScriptedWorker(await pool.acquire()) as scripted:
                assert await scripted.run_source("return globalThis.uses = (globalThis.uses ?? 0) + 1;") == ["ok", 1]


async def test_full_pool_serves_waiters_in_order():
    others = get_resource_usage()["processes"]
    served = []

    async def run_session(pool, number):
        worker = await pool.acquire()
        served.append(number)
        assert len(get_resource_usage()["processes"] - others) <= 2
        await worker.aclose()

    async with WorkerPool(SCRIPTED_SPEC, size=4, max_workers=2) as pool:
        await asyncio.gather(*(run_session(pool, number) for number in range(8)))
    assert served == list(range(8))


async def test_cancelled_waiter_leaves_the_queue():
    async with WorkerPool(SCRIPTED_SPEC, size=0, max_workers=1) as pool:
        worker = await pool.acquire()
        first, second = await start_acquire(pool), await start_acquire(pool)
        first.cancel()
        assert not second.done()
        worker.kill()
        assert (await second).is_alive


async def test_worker_of_cancelled_waiter_goes_to_next_waiter():
    async with WorkerPool(SCRIPTED_SPEC, size=0, max_workers=1) as pool:
        worker = await pool.acquire()
        first, second = await start_acquire(pool), await start_acquire(pool)
        pool._offer_worker(worker)
        first.cancel()
        assert await second is worker


async def test_unreferenced_worker_frees_its_slot():
    async with WorkerPool(SCRIPTED_SPEC, size=1, max_workers=1) as pool:
        pid = (await pool.acquire()).pid
        gc.collect()
        assert (await pool.acquire()).pid != pid


async def test_dead_ready_worker_is_replaced():
    async with WorkerPool(SCRIPTED_SPEC, size=1) as pool:
        (idle,) = pool._ready_workers
        idle.kill()
        await idle.exited
        assert (await pool.acquire()).is_alive


async def test_close_ends_workers_and_fails_waiters():
    before = get_resource_usage()
    async with WorkerPool(SCRIPTED_SPEC, size=1, max_workers=2) as pool:
        worker = await pool.acquire()
        waiters = [await start_acquire(pool), await start_acquire(pool)]
    assert not worker.is_alive
    for waiter in (*waiters, pool.acquire()):
        with pytest.raises(SandboxError, match="closed"):
            await waiter
    assert get_resource_usage() == before


async def test_start_failure_reaches_every_waiter(monkeypatch):
    async def fail_start(*_, **__):
        raise SandboxError("no engine")

    monkeypatch.setattr(Worker, "start", fail_start)
    with pytest.raises(SandboxError, match="no engine"):
        await WorkerPool(
            SCRIPTED_SPEC,
        ).__aenter__()
    pool = WorkerPool(SCRIPTED_SPEC, size=1)
    errors = await asyncio.gather(*(pool.acquire() for _ in range(5)), return_exceptions=True)
    assert [str(error) for error in errors] == ["no engine"] * 5
    await pool.aclose()


@pytest.mark.parametrize("options", [{"size": -1}, {"size": 1.5}, {"max_workers": 0}, {"timeout": 0}], ids=str)
def test_options_are_checked(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        WorkerPool(SCRIPTED_SPEC, **options)


async def test_full_pool_times_out_and_stays_usable():
    async with WorkerPool(SCRIPTED_SPEC, size=0, max_workers=1, timeout=0.001) as pool:
        worker = await pool.acquire()  # Its start takes longer than the timeout, which bounds only the wait for a slot.
        with pytest.raises(PoolTimeoutError, match=r"max_workers=1.*timeout=0.001"):
            await pool.acquire()
        await worker.aclose()
        assert (await pool.acquire()).is_alive


async def test_full_pool_evicts_only_the_longest_idle_worker():
    async with WorkerPool(SCRIPTED_SPEC, size=0, max_workers=3) as pool:
        workers = [await pool.acquire() for _ in range(3)]
        for worker in workers:
            pool.mark_idle(worker, worker.kill)
        pool.mark_busy(workers[0])
        assert (await pool.acquire()).is_alive
        assert [worker.is_alive for worker in workers] == [True, False, True]


async def test_worker_that_becomes_idle_is_evicted_for_a_waiter():
    async with WorkerPool(SCRIPTED_SPEC, size=0, max_workers=1) as pool:
        worker = await pool.acquire()
        waiter = await start_acquire(pool)
        pool.mark_idle(worker, worker.kill)
        assert (await waiter).pid != worker.pid


def test_second_event_loop_is_refused():
    pool = WorkerPool(SCRIPTED_SPEC, size=1, max_workers=1)
    worker = asyncio.run(pool.acquire())
    with pytest.raises(SandboxError, match="another event loop"):
        asyncio.run(pool.acquire())
    asyncio.run(pool.aclose())
    assert has_exited(worker.pid)
