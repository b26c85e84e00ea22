"""Events, values and errors of single runs."""

import asyncio

import pytest

from forerun import Pool, StreamingExecutor, ToolError
from tests.support.runs import Gate, stream_items


async def test_each_top_level_statement_emits_event(executor):
    run = executor.run("const a = 1;\n\nif (a) {\n  console.log(a);\n}\nfunction f() {}")
    events = [event async for event in run.events]
    assert [(e.statement, e.line) for e in events if e.statement] == [
        ("const a = 1;", 1),
        ("if (a) {\n  console.log(a);\n}", 3),
        ("function f() {}", 6),
    ]
    assert "".join(event.logs for event in events) == (await run.result).logs == "1\n"


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("1; 2;;", 2),
        ("1; const a = 2", None),
        ("1; { 2 }", None),
        ("Promise.resolve([1n])", [1]),
        ("try { return 1 } finally { return record(2) }", 2),
        ("function named() {}; named", "[Function: named]"),
        ("const o = {}; o.o = o", "<ref *1> { o: [Circular *1] }"),
    ],
)
async def test_result_value_is_last_expression_or_return(executor, source, value):
    result = await executor.run(source).result
    assert (result.value, result.error) == (value, None)


@pytest.mark.parametrize(
    ("source", "name", "line", "column"),
    [
        ("const a: number[] = [];\nconst b = '😀' + a[0].x;", "TypeError", 2, 22),
        ("function f() {\r\n  throw new RangeError('r');\r\n}\r\nf();", "RangeError", 2, 9),
        ("enum E { A }\nfor (const n of [0, 1]) {\n  if (n) nowhere;\n}", "ReferenceError", 3, 10),
        ("1;\n  throw 'text';", "Error", 2, 3),
        ("setTimeout(() => {\n  null.x;\n});", "TypeError", 2, 8),
        ("queueMicrotask(() => {\n  null.x;\n});", "TypeError", 2, 8),
        ("const c = new AbortController(); c.signal.onabort = () =>\n  null.x; c.abort();", "TypeError", 2, 8),
        ("1;\n(await {}).f();", "TypeError", 2, 12),
        ("for (const { a } of\n[null]) {}", "TypeError", 1, None),
        ("try { throw null } catch ({ a }) {}", "TypeError", 1, None),
        ("1;\n(async () => null.x)(); 2;", "TypeError", 2, 19),
        ("1;\nawait new Promise(() => {});", "Error", 2, 1),
        ("function f() { f() }\nf();", "RangeError", 1, None),
        ("1;\nimport fs from 'node:fs';", "Error", 2, None),
    ],
)
async def test_runtime_error_has_source_location(executor, source, name, line, column):
    for stream in (iter(source), source):
        error = (await executor.run(stream).result).error
        assert (error.type, error.name, error.line, column and error.column) == ("runtime", name, line, column)
        assert "$fr$" not in error.message


async def test_error_in_function_from_earlier_run_has_that_location(executor):
    await executor.run("\n\nfunction f(a) {\n  return a.b;\n}").result
    result = await executor.run("f();").result
    assert (result.error.line, result.error.earlier_run) == (4, True)
    assert "earlier program" in str(result)


async def test_tool_error_has_location_of_call():
    def fail():
        raise ToolError("no such row")

    async with StreamingExecutor(context={"fail": fail}) as executor:
        result = await executor.run("1;\nconst p = fail();\nawait p;").result
    assert (result.error.name, result.error.message, result.error.line) == ("ToolError", "no such row", 2)
    assert [(call.outcome, call.line) for call in result.calls] == [("error", 2)]


async def test_uncaught_error_stops_program_and_closes_stream(executor, record):
    closed = asyncio.Event()

    async def generate_source():
        try:
            yield "record(1); setTimeout(() => record(2)); { null.x; record(3);"
            await asyncio.Event().wait()
        finally:
            closed.set()

    run = executor.run(generate_source())
    last = [event async for event in run.events][-1]
    assert (last.error, last.statement) == ((await run.result).error, "{ null.x; record(3);")
    assert closed.is_set()
    await executor.run("await new Promise((r) => setTimeout(r, 5));").result
    assert record.values == [1]


async def test_continue_on_error_runs_next_top_level_statement():
    async with StreamingExecutor(continue_on_error=True) as executor:
        run = executor.run(iter("{ null.a; console.log(0) } console.log(1); throw 2; 3;"))
        error_names = [event.error.name async for event in run.events if event.error]
        result = await run.result
    assert error_names == [error.name for error in result.errors] == ["TypeError", "Error"]
    assert (result.logs, result.value) == ("1\n", 3)


async def test_cancel_skips_catch_and_finally_and_keeps_variables(executor, record):
    text = "let state = 'kept'; try { record(); while (true); } catch { state = 'catch' } finally { state = 'finally' }"
    run = executor.run(text)
    await record.called.wait()
    run.cancel()
    assert (await run.result).error.type == "cancelled"
    assert await executor.get("state") == "kept"


async def test_later_run_cannot_resume_stopped_statement(executor, record):
    run = executor.run(
        "const gate = Promise.withResolvers(); try { record(1); await gate.promise } catch { record(2) }"
    )
    await run.result
    assert (await executor.run("gate.reject(1); await null;").result).error is None
    assert record.values == [1]


async def test_native_promise_of_stopped_run_stays_pending(executor, record):
    await executor.run("crypto.subtle.digest('SHA-1', new Uint8Array(1)).then(() => record(1)); null.x;").result
    assert (await executor.run("await crypto.subtle.digest('SHA-1', new Uint8Array(1e6)); 0").result).value == 0
    assert record.values == []


async def test_block_scoped_values_are_freed_after_run():
    async with StreamingExecutor(max_memory=256 * 2**20) as executor:
        for number in range(12):
            text = f"const kept{number} = 1; try {{ const big = new Array(5e6).fill(0.5); }} finally {{}}"
            assert (await executor.run(iter(text)).result).error is None


async def test_second_run_is_rejected_while_first_is_running(executor):
    run = executor.run(stream_items("1;", gate := Gate()))
    assert executor.running
    with pytest.raises(RuntimeError, match="in progress"):
        executor.run("2")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(run.result, 0)
    gate.open()
    assert (await run.result).value == 1
    assert not executor.running


async def test_run_starts_worker_without_async_with():
    executor = StreamingExecutor()
    assert (await executor.run(stream_items("1 +", " 1;")).result).value == 2
    await executor.aclose()
    with pytest.raises(RuntimeError, match="closed"):
        executor.run("1")


async def test_timeline_has_text_statement_and_call_spans(executor):
    timeline = (await executor.run("const a = 1;\nawait record(a);").result).timeline
    assert [(span.kind, span.label, span.line) for span in timeline.spans] == [
        ("text", "text", None),
        ("statement", "const a = 1;", 1),
        ("statement", "await record(a);", 2),
        ("call", "record", 2),
    ]
    assert all(0 <= span.start <= span.end <= timeline.duration for span in timeline.spans)


@pytest.mark.parametrize(
    "options",
    [
        {"timeout": 0},
        {"timeout": "1"},
        {"max_calls": 1.5},
        {"max_output": -1},
        {"max_sleep": float("nan")},
        {"jsx": "a b"},
        {"jsx_fragment": "F"},
        {"continue_on_error": 1},
        {"ui": "yes"},
        {"pool": 4},
        {"max_concurrency": 0},
        {"idle_timeout": -1},
        {"lock_timeout": None},
        {"timezone": "Mars/Olympus"},
    ],
)
def test_invalid_option_is_rejected_by_name(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        StreamingExecutor(**options)


async def test_output_before_worker_kill_is_kept():
    async with StreamingExecutor(timeout=0.2) as executor:
        result = await executor.run("console.log(1);\nlet a;\n/^(a+)+$/.test('a'.repeat(60) + 'b');").result
    assert (result.logs, result.error.type, result.error.line) == ("1\n", "timeout", None)


@pytest.mark.parametrize("before", ["", "Object.freeze(Error);"])
async def test_call_through_built_in_has_line_number(executor, before):
    await executor.run(before).result
    result = await executor.run(
        "record();\n[1].map((x) =>\nrecord(x));\nArray.from([1], record).pop().catch(() => {});"
    ).result
    assert [call.line for call in result.calls] == [1, 3, 4]


async def test_no_code_runs_after_call_past_max_calls(record):
    async with StreamingExecutor(context={"record": record}, max_calls=1) as executor:
        result = await executor.run("let k = 1; try { record(); record(); k = 2; } finally { k = 3; }").result
        assert (result.error.type, await executor.get("k")) == ("limit", 1)


@pytest.mark.parametrize("text", ["😀" * 100, "a" + "😀" * 99])
async def test_dropped_output_is_counted_in_code_points(text):
    async with StreamingExecutor(max_output=10) as executor:
        assert "91 characters" in (await executor.run(f"console.log('{text}');").result).logs


async def test_user_error_that_mentions_memory_is_runtime_error(executor):
    result = await executor.run("throw new RangeError('the printer is out of memory');").result
    assert (result.error.type, result.variables_lost) == ("runtime", False)


async def test_cancelled_run_leaves_queue_of_full_pool():
    async with Pool(size=1, max_workers=1) as pool:
        first, idle, last = (StreamingExecutor(pool=pool) for _ in range(3))
        first.run(stream_items("1;", gate := Gate()))
        await gate.reached.wait()
        cancelled_run = idle.run("1;")
        await asyncio.sleep(0)
        cancelled_run.cancel()
        await cancelled_run.result
        waiting = last.run("2;")
        await first.aclose()
        assert (await waiting.result).value == 2
        await last.aclose()
        assert (await idle.run("3;").result).value == 3
        await idle.aclose()


async def test_call_with_large_arguments_keeps_program_order(executor, record):
    result = await executor.run("await Promise.all([record(Array(50_000).fill([])), record(1)]);").result
    assert record.values == [[[]] * 50_000, 1]
    assert [call.args for call in result.calls] == [[value] for value in record.values]
