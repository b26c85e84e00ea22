"""A session without a store survives the loss or release of its worker."""

import asyncio
import logging

import pytest

from forerun import Pool, PoolTimeoutError, tool
from forerun.journal import journal
from tests.support.processes import has_exited, wait_until
from tests.support.runs import Gate, get_worker_processes, run_for_error, run_for_value, stream_items

STATEFUL_PROGRAM = """
class Counter { #count = 0; next() { return ++this.#count; } }
const counter = new Counter();
const createAdder = (base) => (value) => base + value;
const add = createAdder(await record(40));
function* generateIds() { for (let id = 1; ; id++) yield id; }
const ids = generateIds();
ids.next(); counter.next();
const volatile = [Math.random(), Date.now(), performance.now(), crypto.randomUUID()];
"""


async def test_released_worker_is_restored_without_calling_tools(executor, record):
    await run_for_value(executor, STATEFUL_PROGRAM)
    await executor.set("assigned", {"key": [1, 2]})
    volatile = await executor.get("volatile")
    assert await executor.release_worker()
    state = await run_for_value(executor, "[counter.next(), add(2), ids.next().value, assigned, volatile];")
    assert state == [2, 42, 2, {"key": [1, 2]}, volatile]
    assert record.values == [40]


@pytest.mark.usefixtures("isolated_resources")
@pytest.mark.parametrize("waits_for_exit", [True, False])
async def test_worker_killed_between_runs_is_restored(create_executor, record, waits_for_exit):
    executor = create_executor(context={"record": record})
    await run_for_value(executor, "let total = await record(1);")
    (worker,) = get_worker_processes()
    worker.kill()
    if waits_for_exit:
        await wait_until(lambda: not worker.is_running())
    result = await executor.run("total += await record(2);").result
    assert (result.value, result.error, result.variables_lost, record.values) == (3, None, False, [1, 2])
    assert executor.run_count == 2


@pytest.mark.parametrize(
    ("statement", "error_type"),
    [
        ("/^(a+)+$/.test('a'.repeat(60) + 'b');", "timeout"),
        ("for (const a = []; ; ) a.push(Array(1e6).fill(1));", "limit"),
    ],
)
async def test_run_that_kills_its_worker_is_rolled_back(create_executor, statement, error_type):
    executor = create_executor(timeout=0.2 if error_type == "timeout" else 30, max_memory=128 * 2**20)
    await run_for_value(executor, "let state = 'before';")
    result = await executor.run(f"state = 'during'; const added = 1; {statement}").result
    assert (result.error.type, result.variables_lost) == (error_type, False)
    assert "the values that they had before this program" in str(result)
    assert await run_for_value(executor, "[state, typeof added];") == ["before", "undefined"]


@pytest.mark.usefixtures("isolated_resources")
async def test_read_during_rollback_waits_for_calls_in_flight(create_executor):
    executor = create_executor(context={"pause": (gate := Gate()).wait})
    await run_for_value(executor, "let state = 'before';")
    run = executor.run("state = 'during'; await pause();")
    await gate.reached.wait()
    (worker,) = get_worker_processes()
    worker.kill()
    await wait_until(lambda: not worker.is_running())
    read_task = asyncio.create_task(executor.get("state"))
    asyncio.get_running_loop().call_later(0.2, gate.open)
    assert (await read_task, (await run.result).calls[0].outcome) == ("before", "ok")


async def test_cancelled_computation_is_restored_at_same_point(executor, record):
    run = executor.run("let count = 0; record(); for (;;) count++;")
    await record.called.wait()
    run.cancel()
    await run.result
    count = await executor.get("count")
    assert await executor.release_worker()
    assert await executor.get("count") == count > 0


@pytest.mark.parametrize(
    "chunks",
    [
        ["let a = 1;", "a = 2; null.x;", "a = 3;"],
        ["let a = 1;", "a = 2; const = ;"],
        ["let a = 1;", "if (a) { a = 2;", " a = 4 +"],
        ["let a = 1;", "a = typeof URL; await record();", Gate, "const URL = 2;"],
        ["let a = 1;", "a = 2; await new Promise(() => {});"],
    ],
    ids=["runtime", "parse", "truncated", "late_declaration", "deadlock"],
)
async def test_failed_run_is_restored_with_its_partial_effects(executor, record, chunks):
    gate = Gate()
    gate.opened = record.called
    await run_for_error(executor, stream_items(*[gate if chunk is Gate else chunk for chunk in chunks]))
    expected = await executor.list_variables()
    assert await executor.release_worker()
    assert await executor.list_variables() == expected
    assert await executor.get("a") != 1


async def test_assignment_during_run_is_restored_in_order(create_executor):
    gate = Gate()
    executor = create_executor(context={"pause": gate.wait})
    run = executor.run("let a = 1; const before = a; await pause(); const after = a;")
    await gate.reached.wait()
    await executor.set("a", 2)
    gate.open()
    await run.result
    assert await executor.release_worker()
    assert await run_for_value(executor, "[before, after];") == [1, 2]


async def test_each_run_is_restored_with_its_own_context(create_executor, record):
    executor = create_executor(context={"user": "ann", "record": record})
    await run_for_value(executor, "const first = await record(user);")
    executor.set_context({"user": "bo", "lookUp": tool(record, prefetch=True)})
    await run_for_value(executor, "const second = await lookUp(user);")
    assert await executor.release_worker()
    assert await run_for_value(executor, "[first, second, typeof record];") == ["ann", "bo", "undefined"]
    assert record.values == ["ann", "bo"]


@pytest.mark.usefixtures("isolated_resources")
async def test_idle_timeout_releases_worker(create_executor):
    executor = create_executor(idle_timeout=0.01)
    await run_for_value(executor, "const kept = 7;")
    await wait_until(lambda: not get_worker_processes())
    assert await executor.get("kept") == 7


async def test_release_is_refused_during_run(executor):
    run = executor.run(stream_items("1;", gate := Gate()))
    await gate.reached.wait()
    assert not await executor.release_worker()
    gate.open()
    assert (await run.result).value == 1


async def test_full_pool_evicts_idle_sessions(create_executor):
    async with Pool(size=1, max_workers=1) as pool:
        executors = [create_executor(pool=pool) for _ in range(3)]
        await asyncio.gather(*(run_for_value(item, f"const id = {index};") for index, item in enumerate(executors)))
        assert await asyncio.gather(*(executor.get("id") for executor in executors)) == [0, 1, 2]


async def test_full_pool_of_busy_sessions_times_out(create_executor):
    async with Pool(size=1, max_workers=1, timeout=0.05) as pool:
        busy_run = create_executor(pool=pool).run(stream_items("1;", gate := Gate()))
        await gate.reached.wait()
        error = await run_for_error(create_executor(pool=pool), "2;")
        assert isinstance(error.exception, PoolTimeoutError)
        gate.open()
        assert (await busy_run.result).value == 1


@pytest.mark.usefixtures("isolated_resources")
async def test_journal_over_memory_limit_keeps_worker_and_reports_loss(create_executor, monkeypatch, caplog):
    monkeypatch.setattr(journal, "MAX_MEMORY_BYTES", 10_000)
    executor = create_executor(context={"load": lambda: "x" * 20_000})
    await run_for_value(executor, "const text = await load();")
    assert not await executor.release_worker()
    (worker,) = get_worker_processes()
    worker.kill()
    await wait_until(lambda: has_exited(worker.pid) and not worker.is_running())
    result = await executor.run("const next = typeof text; next;").result
    assert (result.value, result.variables_lost) == ("undefined", True)
    assert await executor.release_worker()
    assert await executor.get("next") == "undefined"
    assert not [entry for entry in caplog.records if entry.levelno >= logging.ERROR]


async def test_list_variables_describes_top_level_names(executor):
    await run_for_value(executor, "const rows = [1, 2]; let name = 'ann'; function greet() {}")
    variables = {variable.name: variable for variable in await executor.list_variables()}
    assert {name: (variable.kind, variable.type) for name, variable in variables.items()} == {
        "rows": ("const", "Array"),
        "name": ("let", "string"),
        "greet": ("function", "function"),
    }
    assert "ann" in variables["name"].preview
