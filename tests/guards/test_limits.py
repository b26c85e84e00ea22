"""Each limit stops what it should, names its option, and leaves a session that works."""

import asyncio
import itertools
import time
import tracemalloc

import pytest

from forerun import tool
from tests.support.processes import wait_until
from tests.support.runs import Gate, get_outcomes, get_worker_processes, run_for_error, run_for_value, stream_items

MIB = 2**20


@pytest.mark.parametrize(
    "source",
    [
        "for (;;);",
        "do {} while (true);",
        "while (true) await null;",
        "const spin = () => Promise.resolve().then(spin); await spin();",
        "const spin = () => queueMicrotask(spin); spin();",
        "const spin = async () => { await null; return spin(); }; await spin();",
        "const fib = (n) => n < 2 ? n : fib(n - 1) + fib(n - 2); fib(99);",
        "function* count() { for (;;) yield 1; } for (const _ of count());",
        "setTimeout(() => { for (;;); });",
        "for (;;) try { for (;;); } catch { kept = 'caught'; } finally { kept = 'finally'; }",
        "await (async () => { for (;;); })().catch(() => { kept = 'caught'; });",
        "({ get endless() { for (;;); } });",
    ],
)
async def test_timeout_ends_endless_code_and_keeps_variables(create_executor, source):
    executor = create_executor(timeout=0.1)
    error = await run_for_error(executor, "let kept = 7;\n" + source)
    assert error.type == "timeout"
    assert "timeout" in error.message
    assert "lost" not in error.message
    assert await run_for_value(executor, "await new Promise((resolve) => setTimeout(resolve, 1)); kept;") == 7


async def test_timeout_does_not_count_waiting(create_executor, monkeypatch):
    """While the program waits for each gate, the event loop's clock moves far past the timeout."""
    loop, offset = asyncio.get_running_loop(), 0
    monkeypatch.setattr(loop, "time", lambda: time.monotonic() + offset)
    gates = approval, call, source = Gate(), Gate(), Gate()
    executor = create_executor(timeout=5, tool_timeout=None, context={"slow": tool(call.wait, approve=approval.wait)})
    await executor.start()
    run = executor.run(stream_items("await slow();", source, "1;"))
    for gate in gates:
        await gate.reached.wait()
        for _ in range(3):
            offset += 10
            await asyncio.sleep(0.001)
        gate.open()
    result = await run.result
    assert (result.value, result.error) == (1, None)


@pytest.mark.parametrize(
    ("options", "source", "kind", "option"),
    [
        ({"timeout": 0.1}, "/(a+)+$/.test('a'.repeat(99) + 'b');", "timeout", "timeout"),
        ({"max_memory": 64 * MIB}, "const all = []; for (;;) all.push({ n: all.length });", "limit", "max_memory"),
    ],
)
async def test_uninterruptible_program_is_killed_and_rolled_back(create_executor, options, source, kind, option):
    executor = create_executor(context={"ping": lambda: "pong"}, **options)
    await run_for_value(executor, "let kept = 7;")
    result = await executor.run("kept = 8; await ping();" + source).result
    assert result.error.type == kind
    assert option in result.error.message
    assert get_outcomes(result) == [("ping", "ok")]
    assert await run_for_value(executor, "[kept, await ping()];") == [7, "pong"]


async def test_minimum_max_memory_is_usable(create_executor):
    source = "let all = []; for (let i = 0; i < 1e6; i++) if (all.push({ i }) === 1e4) all = []; all.length;"
    assert await run_for_value(create_executor(max_memory=32 * MIB), source) == 0


async def test_max_memory_covers_buffers(create_executor):
    executor = create_executor(max_memory=96 * MIB)
    source = "const all = []; for (let i = 0; i < 50; i++) all.push(new Uint8Array(1e7).fill(1));"
    assert "max_memory" in (await run_for_error(executor, source)).message
    assert await run_for_value(executor, "1;") == 1


@pytest.mark.usefixtures("isolated_resources")
async def test_worker_killed_during_call_is_a_crash_and_call_finishes(create_executor):
    gate = Gate()
    executor = create_executor(context={"send": gate.wait})
    run = executor.run("let added = 7; await send();")
    await gate.reached.wait()
    (worker,) = get_worker_processes()
    worker.kill()
    await wait_until(lambda: not worker.is_running())
    gate.open()
    result = await run.result
    assert result.error.type == "crash"
    assert get_outcomes(result) == [("send", "ok")]
    assert await run_for_value(executor, "typeof added;") == "undefined"


async def test_tool_timeout_cancels_call(create_executor):
    gate = Gate()
    executor = create_executor(context={"hang": gate.wait}, tool_timeout=0.05)
    result = await executor.run("let kept = 7; await hang();").result
    assert "tool_timeout" in result.error.message
    assert get_outcomes(result) == [("hang", "unknown")]
    await gate.cancelled.wait()
    assert await run_for_value(executor, "kept;") == 7


@pytest.mark.parametrize(
    "source",
    [
        "await sleep(1e6);",
        "try { for (;;) await sleep(20); } catch {}",
        "await new Promise(() => setInterval(() => {}, 5));",
    ],
)
async def test_max_sleep_limits_waiting_for_timers(create_executor, source):
    executor = create_executor(max_sleep=0.1)
    error = await run_for_error(executor, "const sleep = (ms) => new Promise((r) => setTimeout(r, ms));" + source)
    assert error.type == "limit"
    assert "max_sleep" in error.message
    assert await run_for_value(executor, "await sleep(1); 1;") == 1


@pytest.mark.parametrize("source", ["for (;;) try { await ping(); } catch {}", "for (;;) ping();"])
async def test_max_calls_cannot_be_caught(create_executor, source):
    invocations = []
    executor = create_executor(context={"ping": tool(lambda: invocations.append(1), thread=False)}, max_calls=5)
    result = await executor.run("let kept = 7;" + source).result
    assert result.error.type == "limit"
    assert "max_calls" in result.error.message
    assert len(invocations) == 5
    assert get_outcomes(result) == [("ping", "ok")] * 5
    assert await run_for_value(executor, "for (let i = 0; i < 5; i++) await ping(); kept;") == 7


async def test_max_output_keeps_head_and_tail_and_does_not_stop_the_run(create_executor):
    source = "for (let i = 0; i < 1000; i++) console.log(`line ${i}`); 'done';"
    result = await create_executor(max_output=200).run(source).result
    assert result.value == "done"
    assert result.logs.startswith("line 0\n")
    assert result.logs.endswith("line 999\n")
    assert "max_output" in result.logs
    assert len(result.logs) < 400


async def test_max_source_stops_an_endless_stream(create_executor):
    executor = create_executor(max_source=1000)
    for endless in ("1;", "/* ", "'abc' + "):
        error = await run_for_error(executor, itertools.repeat(endless))
        assert error.type == "limit"
        assert "max_source" in error.message
    assert await run_for_value(executor, "1;") == 1


async def test_none_disables_each_limit(create_executor):
    limits = ("timeout", "tool_timeout", "max_sleep", "max_calls", "max_memory", "max_output", "max_source")
    executor = create_executor(context={"ping": tool(lambda: 1, thread=False)}, **dict.fromkeys(limits))
    result = await executor.run("for (let i = 0; i < 1001; i++) console.log('x'.repeat(99), await ping());").result
    assert (result.error, len(result.calls), len(result.logs)) == (None, 1001, 1001 * 102)


async def test_deep_nesting_is_refused(create_executor):
    executor = create_executor(context={"take": lambda value: None})
    for opening in ("(", "[", "{", "`${", "!", "() => ", "if (1) "):
        error = await run_for_error(executor, opening * 50_000)
        assert error.type == "limit"
        assert "nest" in error.message
    assert (
        "nest"
        in (await run_for_error(executor, "let a = []; for (let i = 0; i < 1e5; i++) a = [a]; await take(a);")).message
    )
    assert (await run_for_error(executor, "const down = () => down() + 1; down();")).name == "RangeError"


@pytest.mark.parametrize("template", ["{}", "if (1) {{ {} }}"])
async def test_chain_that_v8_cannot_compile_is_a_limit_error(create_executor, template):
    executor = create_executor()
    await run_for_value(executor, "const builder = { add: () => builder, size: 1 };")
    error = await run_for_error(executor, template.format("builder" + ".add()" * 30_000 + ";"))
    assert (error.type, error.line) == ("limit", 1)
    assert await run_for_value(executor, "builder" + ".add()" * 3000 + ".size;") == 1


async def test_huge_values_are_refused_or_truncated(create_executor):
    executor = create_executor(context={"take": lambda value: None})
    await run_for_value(executor, "const huge = 'x'.repeat(1e8);")
    assert "limit" in (await run_for_error(executor, "await take(huge);")).message
    for source in ("console.log(huge);", "throw new Error(huge);", "throw huge;", "huge;"):
        assert len(str(await executor.run(source).result)) < 200_000, source
    assert await run_for_value(executor, "huge.length;") == 10**8
    wide = "let wide = [1]; for (let i = 0; i < 40; i++) wide = [wide, wide]; await take(wide);"
    assert "items than the limit" in (await run_for_error(executor, wide)).message


@pytest.mark.parametrize(
    "source",
    [
        "for (let i = 0; i < 3000; i++) console.log('x'.repeat(10_000));",
        "for (let i = 0; i < 50_000; i++) { console.log(i); await null; }",
        "for (let i = 0; i < 300; i++) Promise.reject(new Error('x'.repeat(100_000)));",
    ],
)
async def test_unread_output_takes_little_host_memory(create_executor, source):
    executor = create_executor(continue_on_error=True)
    await run_for_value(executor, "1;")
    tracemalloc.start()
    try:
        run = executor.run(source)
        await run.result
        assert tracemalloc.get_traced_memory()[1] < 5 * MIB
    finally:
        tracemalloc.stop()
    assert sum([len(event.logs) async for event in run.events]) < 200_000


async def test_arguments_cannot_fill_pythons_memory(create_executor):
    executor = create_executor(context={"take": tool(lambda items: None, thread=False)})
    result = await executor.run("await take(new Array(4.9e6).fill([]));").result
    assert (result.error and result.error.type, len(result.calls)) == ("limit", 0)


async def test_limit_closes_source_stream(create_executor):
    model = Gate()
    assert (await run_for_error(create_executor(timeout=0.05), stream_items("for (;;);", model))).type == "timeout"
    assert model.cancelled.is_set()
