"""Text that is cut off, fails or turns invalid."""

import asyncio

import pytest

from forerun import StreamingExecutor, tool
from forerun.sources import End
from tests.support.runs import Gate, stream_items, stream_with_pause


async def test_syntax_error_is_reported_before_the_text_ends(executor, record):
    result = await executor.run(stream_with_pause("await record(1);\nconst = 2;", asyncio.Event())).result
    assert (result.error.type, result.error.line, result.error.column) == ("parse", 2, 7)
    assert "Expected a name" in result.error.message
    assert record.values == [1]


@pytest.mark.parametrize(
    "invalid_code", ["const = 2;", "/(/;", "function f(a, a) {}", "let a; let a;", "({ a = 1 });", "{"]
)
async def test_str_with_a_syntax_error_calls_no_tool(executor, record, invalid_code):
    result = await executor.run(f"await record(1);\n{invalid_code}").result
    assert (result.error.type, result.error.name, result.error.line) == ("parse", "SyntaxError", 2)
    assert record.values == []


@pytest.mark.parametrize(
    ("ending", "error_type"),
    [(") oops", "parse"), (End("truncated", "Cut off."), "truncated"), (OSError("reset"), "stream")],
)
async def test_failed_source_inside_try_reports_what_ran_and_what_did_not(executor, record, ending, error_type):
    async def stream_source():
        yield "try { for (const n of [1, 2]) { await record(n); record('half')"
        await record.called.wait()
        if isinstance(ending, Exception):
            raise ending
        yield ending

    result = await executor.run(stream_source()).result
    assert result.error.type == error_type
    assert record.values == [1]
    assert "1. record(1): done" in str(result)
    assert "finally" in str(result)


@pytest.mark.parametrize(
    "last",
    [
        "await record(2)",
        "if (true) record(2)",
        "setTimeout(() => record(2))",
        "(async () => { await 0; try { await record(2) } catch {} })()",
    ],
)
async def test_unterminated_last_statement_calls_no_tool(executor, record, last):
    result = await executor.run(stream_items("await record(1);", last)).result
    assert result.error.type == "truncated"
    assert "assume_complete=True" in result.error.message
    assert [call.outcome for call in result.calls] == ["ok", "refused"]
    assert (await executor.run(stream_items(last), assume_complete=True).result).error is None
    assert record.values == [1, 2]


async def test_unterminated_last_statement_runs_and_leaves_earlier_ones_alone(executor, record):
    result = await executor.run(stream_items("setTimeout(() => record(1));", "console.log(2)")).result
    assert (result.logs, result.error, record.values) == ("2\n", None, [1])


async def test_call_in_flight_when_the_stream_fails_finishes():
    payment, stream_failed = Gate(), asyncio.Event()

    async def stream_source():
        yield "await pay(); await pay();"
        await payment.reached.wait()
        stream_failed.set()
        raise OSError("reset")

    async with StreamingExecutor(context={"pay": payment.wait}) as executor:
        run = executor.run(stream_source())
        await stream_failed.wait()
        payment.open()
        result = await run.result
    assert (result.error.type, type(result.error.exception)) == ("stream", OSError)
    assert result.calls[0].outcome == "ok"


async def test_too_many_statements_are_refused(executor):
    error = (await executor.run("1;" * 60_000).result).error
    assert (error.type, "50,000 statements" in error.message) == ("limit", True)


@pytest.mark.parametrize(
    ("last", "expected_values"), [("const amount = 10", []), ("const amount = 10; console.log(1)", [10])]
)
async def test_value_that_may_be_cut_off_reaches_no_tool(executor, record, last, expected_values):
    result = await executor.run(iter([f"(async () => {{ await null; await record(amount); }})(); {last}"])).result
    assert record.values == expected_values
    assert (result.error and result.error.type) == (None if expected_values else "truncated")


@pytest.mark.parametrize(
    ("tail", "outcome"), [("cons", "refused"), ("1", "refused"), ("1;", "ok"), ("if (1) {}", "ok")]
)
async def test_text_that_may_be_cut_off_starts_no_after_complete_call(record, tail, outcome):
    async with StreamingExecutor(context={"send": tool(record, after_complete=True)}) as executor:
        result = await executor.run(iter(["try { await send(1); } finally { console.log(1); }", tail])).result
    assert [call.outcome for call in result.calls] == [outcome]
    expected = (None, "1\n", [1]) if outcome == "ok" else ("truncated", "", [])
    assert (result.error and result.error.type, result.logs, record.values) == expected


async def test_event_of_a_syntax_error_has_its_line(executor):
    events = [event async for event in executor.run("1;\n\nconst = 3;").events]
    assert [event.line for event in events if event.error] == [3]


@pytest.mark.parametrize("template", ["{};", "function f() {{ {}; }} f();"])
async def test_chain_that_is_too_long_is_a_limit_error_that_keeps_the_variables(executor, template):
    await executor.run("const builder = { add: () => builder };").result
    result = await executor.run(template.format("builder" + ".add()" * 13_000)).result
    assert (result.error.type, result.variables_lost) == ("limit", False)
    assert (await executor.run("typeof builder;").result).value == "object"
