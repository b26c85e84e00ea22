"""Names across statements and runs."""

import asyncio

import pytest

from forerun import ConversionError, StreamingExecutor, tool
from tests.support.runs import stream_with_pause


async def run_all(executor, *sources):
    results = [await executor.run(source).result for source in sources]
    return [result.error.name or result.error.type if result.error else result.value for result in results]


async def test_declarations_persist_and_can_be_repeated(executor):
    assert await run_all(
        executor,
        "const rate = 1; const get = () => rate; class A {} enum E { X } var v = 4; get()",
        "const rate = 2; var v; [get(), typeof A, E.X, v]",
        "const rate = null.x",
        "get()",
        "const fresh = null.x",
        "typeof fresh",
    ) == [1, [2, "function", 0, 4], "TypeError", 2, "TypeError", "undefined"]


@pytest.mark.parametrize(
    ("head", "tail"),
    [
        ("record(old);", "const old = 2;"),
        ("{ record(old);", "let old; }"),
        ("record(f());", "function f() { return 2 }"),
        ("function g() { return 1 } record(g());", "function g() { return 2 }"),
        ("record(escape('a'));", "function escape() {}"),
    ],
)
async def test_declaration_that_changes_executed_code_is_late(executor, record, head, tail):
    await executor.run("const old = 1; function f() { return 1 }").result
    error = (await executor.run(stream_with_pause(head, record.called, "\n" + tail)).result).error
    assert (error.type, error.line) == ("late_declaration", 2)
    assert "Move the declaration up" in error.message


@pytest.mark.parametrize(
    ("head", "tail", "value"),
    [
        ("const get = () => old; record();", "const old = 2; get();", 2),
        ("if (false) old; record();", "const old = 2; old;", 2),
        ("record(old);", "{ const old = 2; } old;", 1),
        ("record(v);", "var v = v + 1; v;", 2),
        ("record(f());", "function f() { return 1 } f();", 1),
    ],
)
async def test_declaration_that_changes_nothing_is_not_late(executor, record, head, tail, value):
    await executor.run("const old = 1; var v = 1; function f() { return 1 }").result
    result = await executor.run(stream_with_pause(head, record.called, tail)).result
    assert (result.value, result.error) == (value, None)


async def test_corrected_main_does_not_call_previous_main(executor, record):
    await executor.run("await main(); async function main() { await record('old'); null.x }").result
    await executor.run("async function main() { await record('old') }").result
    record.called.clear()
    text = stream_with_pause(
        "record('start'); await main();", record.called, "async function main() { await record('new') }"
    )
    assert (await executor.run(text).result).error is None
    assert (await executor.run(iter("await main();")).result).error is None
    assert record.values == ["old", "start", "new", "new"]


@pytest.mark.parametrize(
    "first", ["await main(); async function main() { null.x; await helper() }", "null.x; await helper();"]
)
async def test_corrected_program_does_not_call_previous_unreached_helper(executor, record, first):
    await executor.run(first + "async function helper() { await record('old') }").result
    text = stream_with_pause(
        "record('start'); await helper();", record.called, "async function helper() { await record('new') }"
    )
    assert (await executor.run(text).result).error is None
    assert record.values == ["start", "new"]


@pytest.mark.parametrize("promise", ["Promise.resolve(1).then((x) => x + 1)", "record()"])
@pytest.mark.parametrize("use", ["await p; record('after');", "await p.then(() => record('after'));"])
async def test_awaiting_promise_of_stopped_run_is_an_error(executor, record, promise, use):
    await executor.run(f"const p = {promise}; null.x;").result
    assert "earlier run that was stopped" in (await executor.run(use).result).error.message
    assert "after" not in record.values


async def test_deadlock_reports_rejection_that_caused_it(executor):
    result = await executor.run("await new Promise(async (resolve) => {\nresolve(null.x) });").result
    assert (result.error.name, result.error.line) == ("TypeError", 2)


@pytest.mark.parametrize(
    "source", ["for (const x of await record({})) {}", "[...await record({})]", "record.toString()()"]
)
async def test_generated_names_stay_out_of_messages(executor, source):
    assert "$fr$" not in (await executor.run(source).result).error.message


@pytest.mark.parametrize("target", ["Array.prototype[Symbol.iterator]", "Object.getPrototypeOf([].values()).next"])
@pytest.mark.parametrize(("change", "kind"), [("delete {};", "undefined"), ("{} = 1;", "number")])
async def test_statements_compile_after_array_iteration_is_broken(executor, target, change, kind):
    assert (await run_all(executor, change.format(target), f"typeof {target};"))[1] == kind


async def test_get_and_set_access_variables(executor):
    await executor.set("given", {"a": b"x"})
    await executor.run("const size = given.a.length, f = { g() {} };").result
    assert await executor.get("size") == 1
    await executor.set("size", 5)
    assert await run_all(executor, "size") == [5]
    with pytest.raises(KeyError):
        await executor.get("missing")
    with pytest.raises(ConversionError, match=r"f\.g is a function"):
        await executor.get("f")


async def test_get_and_set_work_while_program_computes(executor, record):
    run = executor.run("let going = true; record(); while (going);")
    await record.called.wait()
    assert await executor.get("going") is True
    await executor.set("going", False)
    assert (await run.result).error is None


async def test_imports_bind_from_the_context():
    async with StreamingExecutor(context={"mail": {"count": lambda: 3}}) as executor:
        assert await run_all(
            executor,
            "import { count as n } from 'mail'; export const a = await n(); a",
            "import * as all from 'mail'; import type { T } from 'nowhere'; all.count()",
            "import { send } from 'mail'",
        ) == [3, 3, "Error"]
        assert "mail" in (await executor.run("await import('node:fs')").result).error.message


async def test_context_can_change_between_runs(executor):
    await executor.run("const kept = 1;").result
    executor.set_context({"other": asyncio.Event().is_set})
    assert await run_all(executor, "[kept, typeof record, await other()]") == [[1, "undefined", False]]


async def test_stored_tool_function_follows_context(executor, record):
    await executor.run("const kept = record;").result
    executor.set_context({})
    assert await run_all(executor, "await kept().catch((e) => e.message)") == ["record is no longer available"]
    executor.set_context({"record": tool(lambda: 2, sync=True)})
    assert await run_all(executor, "kept() + 1") == [3]
    assert record.values == []


async def test_set_overrides_global_that_run_has_resolved(executor, record):
    await executor.run("const v = 'old';").result
    run = executor.run(
        "const f = () => NaN + typeof record; f(); record(); while (f() !== 'NaNnumber'); const v = 'new';"
    )
    await record.called.wait()
    assert await executor.get("v") == "old"
    await executor.set("record", 1)
    assert (await run.result).error is None


async def test_call_and_its_error_have_the_line_of_the_call(create_executor):
    executor = create_executor(context={"double": lambda number: number * 2})
    source = "const f = (x) =>\n  double(x);\nawait Promise.all([f(1),\n  ...[null].map(double)]);"
    result = await executor.run(source).result
    assert [call.line for call in result.calls] == [2, 4]
    assert (result.error.name, result.error.line, result.error.column) == ("TypeError", 4, 13)
