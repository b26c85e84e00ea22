"""When the program gets the result of a prefetch, and the limits on those that it does not claim."""

import asyncio

from forerun import StreamingExecutor, tool
from tests.support.prediction import TIMEOUT_SECONDS, FakeTools, SourceFeeder, wait_until_stable

SLOW = "const s = await read('slow');"


def get_outcomes(result):
    return [(call.args[0] if call.args else call.name, call.outcome) for call in result.calls]


async def test_result_from_before_a_write_is_not_used_after_it():
    tools = FakeTools()
    async with StreamingExecutor(context=tools.context) as executor:
        source = SourceFeeder()
        run = executor.run(source)
        await source.write("async function load() { return await read('a'); }\n")
        assert await tools.get_started_keys(run) == ["a"]
        await source.write("await write(); await write(); 0;")
        assert await tools.get_started_keys(run) == ["a", "write", "write"]
        await source.write("await load();")
        source.close()
        result = await run.result
    assert get_outcomes(result) == [("a", "discarded"), ("write", "ok"), ("write", "ok"), ("a", "ok")]


async def test_result_from_before_a_timer_is_not_used_after_it():
    tools = FakeTools()
    async with StreamingExecutor(context=tools.context) as executor:
        source = SourceFeeder()
        run = executor.run(source)
        await source.write("async function load() { return await read('a'); }\n")
        await wait_until_stable(run)
        await source.write("await new Promise((resolve) => setTimeout(resolve)); await load();")
        source.close()
        assert get_outcomes(await run.result) == [("a", "discarded"), ("a", "ok")]


async def test_expired_result_is_discarded_and_read_again():
    tools = FakeTools()
    async with StreamingExecutor(context=tools.context, prefetch_max_age=0.05) as executor:
        run = executor.run(f"{SLOW} await read('a');")
        async with asyncio.timeout(TIMEOUT_SECONDS):
            while [call.outcome for call in run.calls][1:] != ["discarded"]:
                await asyncio.sleep(0.005)
        tools.release_slow.set()
        assert get_outcomes(await run.result) == [("slow", "ok"), ("a", "discarded"), ("a", "ok")]


async def test_speculated_read_of_the_other_branch_is_discarded():
    tools = FakeTools()
    async with StreamingExecutor(context=tools.context) as executor:
        run = executor.run(f"{SLOW} s.ok ? await guess('a') : await guess('b');")
        assert await tools.get_started_keys(run) == ["slow", "a", "b"]
        tools.release_slow.set()
        assert get_outcomes(await run.result) == [("slow", "ok"), ("a", "ok"), ("b", "discarded")]


async def test_faster_prefetch_wins_a_race():
    fast_done, slow_done = asyncio.Event(), asyncio.Event()

    async def read(key):
        if key == "first":
            await slow_done.wait()
        elif key == "slow":
            await fast_done.wait()
            await asyncio.sleep(0.1)  # The worker treats durations within a few milliseconds as equal.
        (fast_done if key == "fast" else slow_done).set()
        return key

    async with StreamingExecutor(context={"read": tool(read, prefetch=True)}) as executor:
        result = await executor.run("await read('first'); await Promise.race([read('slow'), read('fast')]);").result
    assert result.value == "fast"


async def test_error_of_a_prefetch_surfaces_only_at_its_call():
    tools = FakeTools()
    async with StreamingExecutor(context=tools.context) as executor:
        run = executor.run(f"{SLOW} console.log(1);\nawait read('bad');")
        assert await tools.get_started_keys(run) == ["slow", "bad"]
        tools.release_slow.set()
        result = await run.result
    assert (result.logs, result.error.message, result.error.line) == ("1\n", "bad key", 2)


async def test_max_prefetch_limits_concurrency_and_prefetches_end_with_the_run():
    tools = FakeTools()
    async with StreamingExecutor(context=tools.context, max_prefetch=3) as executor:
        run = executor.run("for (let i = 0; i < 50; i++) await read(`slow${i}`);")
        assert len(await tools.get_started_keys(run)) == 4
        run.cancel()
        assert [call.outcome for call in (await run.result).calls] == ["unknown", *["discarded"] * 3]


async def test_long_loop_of_dependent_reads_wastes_none():
    tools = FakeTools()
    async with StreamingExecutor(context=tools.context, max_prefetch=4) as executor:
        result = await executor.run("for (let i = 0; i < 100; i++) await read((await read(i)).id);").result
    assert [call.outcome for call in result.calls] == ["ok"] * 200


async def test_no_prefetch_starts_beyond_max_calls():
    tools = FakeTools()
    async with StreamingExecutor(context=tools.context, max_calls=3) as executor:
        result = await executor.run("for (let i = 0; i < 50; i++) await read(i);").result
    assert (result.error.type, tools.started) == ("limit", [0, 1, 2])


async def test_discarded_reads_do_not_count_against_max_calls():
    tools = FakeTools()
    async with StreamingExecutor(context=tools.context, max_calls=3) as executor:
        run = executor.run(f"try {{ {SLOW} s.a.b; await read('a'); await read('b'); }} catch {{ write(); write(); }}")
        assert await tools.get_started_keys(run) == ["slow", "a", "b"]
        tools.release_slow.set()
        assert (await run.result).error is None


async def test_uncalled_function_leaves_capacity_for_later_reads():
    tools = FakeTools()
    async with StreamingExecutor(context=tools.context, max_prefetch=2, max_unclaimed_prefetches=8) as executor:
        source = SourceFeeder()
        run = executor.run(source)
        await source.write("async function unused() { for (let i = 0; i < 99; i++) await read(`slow${i}`); }\n")
        assert await tools.get_started_keys(run) == ["slow0", "slow1"]
        await source.write("async function main() { await read('a');")
        assert (await tools.get_started_keys(run))[2:] == ["a"]
        tools.release_slow.set()
        await source.write("}\nawait Promise.all([main(), read('b'), read('c'), read('d'), ")
        assert (await tools.get_started_keys(run))[3:] == ["b", "c", "d"]
        run.cancel()
        await run.result


async def test_unclaimed_reads_of_a_run_are_bounded():
    tools = FakeTools()
    async with StreamingExecutor(context=tools.context, max_unclaimed_prefetches=6) as executor:
        source = SourceFeeder()
        run = executor.run(source)
        for index in range(10):
            await source.write(f"async function unused{index}() {{ await read({index}); }}\n")
            await wait_until_stable(run)
        source.close()
        assert get_outcomes(await run.result) == [(index, "discarded") for index in range(3)]


async def test_mispredicted_reads_make_room_for_later_ones():
    tools = FakeTools()
    async with StreamingExecutor(context=tools.context, max_prefetch=2) as executor:
        source = SourceFeeder()
        run = executor.run(source)
        await source.write("for (const i of [...Array(20).keys()]) { await read(i);")
        assert len(await tools.get_started_keys(run)) == 9
        await source.write(f"break; }} {SLOW} await read('a');")
        assert (await tools.get_started_keys(run))[9:] == ["slow", "a"]
        run.cancel()
        await run.result
