"""When statements start. The text after each `|` is withheld until the first call has happened."""

import asyncio

import pytest

from forerun import StreamingExecutor
from tests.support.runs import stream_items, stream_with_pause

CASES = {
    "semicolon": ("await record(1);| record(2);", [1, 2]),
    "next line's first token": ("await record(1)\nconst |a = record(2);", [1, 2]),
    "function used above": ("f(); function f() { record(1) }| record(2);", [1, 2]),
    "class": ("class A { static { record(1) } }| record(2);", [1, 2]),
    "block": ("{ record(1);| record(2); }", [1, 2]),
    "closing brace": ("{ record(1) }| record(2);", [1, 2]),
    "label": ("out: { record(1);| break out; record(0); } record(2);", [1, 2]),
    "condition": ("if (await record(1))| record(2);", [1, 2]),
    "if": ("if (true) { record(1);| } else record(0);", [1]),
    "if without braces": ("if (true) record(1);| else record(0);", [1]),
    "else if": ("if (false) record(0); else if (true) { record(1);| }", [1]),
    "else": ("if (false) { record(0) } else { record(1);| }", [1]),
    "for": ("for (let i = 1; i < 4; i++) { record(i);| }", [1, 2, 3]),
    "for of": ("for (const [n] of [[1], [2]]) { await record(n);| }", [1, 2]),
    "for in": ("for (const key in { a: 0, b: 0 }) { record(key);| }", ["a", "b"]),
    "for await": ("for await (const n of (async function* () { yield* [1, 2] })()) { record(n);| }", [1, 2]),
    "while": ("let n = 0; while (n++ < 2) { record(n);| }", [1, 2]),
    "do": ("let n = 1; do { record(n);| } while (n++ < 2);", [1, 2]),
    "switch": ("switch (2) { case 1: record(0); case 2: record(1);| default: record(2); }", [1, 2]),
    "default by falling through": ("switch (1) { case 1: default: record(1);| case 2: record(2); }", [1, 2]),
    "try": ("try { record(1);| } finally { record(2); }", [1, 2]),
    "catch": ("try { null.x; record(0); } catch (e) { record(e.name);| }", ["TypeError"]),
    "finally": ("try { } catch { record(0); } finally { record(1);| }", [1]),
    "nested": ("try { for (const n of [1, 2]) { if (n) { switch (n) { case n: record(n);| } } } } catch {}", [1, 2]),
}


@pytest.mark.parametrize("case", CASES)
async def test_first_call_happens_while_the_rest_is_withheld(executor, record, case):
    text, expected = CASES[case]
    head, tail = text.split("|")
    result = await executor.run(stream_with_pause(head, record.called, tail)).result
    assert result.error is None
    assert record.values == expected


async def test_statement_that_could_continue_does_not_start(executor, record):
    async def stream_source():
        yield "const q = { drop: () => ({ where: (id) => record(id) }) }; record(0); await q.drop()\n"
        await record.called.wait()
        yield ".where(7);"

    assert (await executor.run(stream_source()).result).error is None
    assert record.values == [0, 7]


async def test_stream_is_read_while_a_statement_runs():
    read_to_end = asyncio.Event()

    async def stream_source():
        yield "await slow();"
        yield "1;"
        read_to_end.set()

    async with StreamingExecutor(context={"slow": read_to_end.wait}) as executor:
        assert (await executor.run(stream_source()).result).value == 1


@pytest.mark.parametrize(
    ("head", "tail", "logs"),
    [
        ("async function main() { await 0; console.log(limit) } main(); record();", "const limit = 5;", "5\n"),
        ("const p = Promise.reject(1); record();", "try { await p } catch { console.log('caught') }", "caught\n"),
        ("record().then(() => console.log('reply'));", "console.log('next');", "next\nreply\n"),
        ("setTimeout(() => console.log('timer')); record();", "console.log('next');", "next\ntimer\n"),
    ],
)
async def test_waiting_for_text_is_not_an_await(executor, record, head, tail, logs):
    async def stream_source():
        yield head
        await record.called.wait()
        await executor.get("undefined")  # A round trip, in which the worker has the reply.
        yield tail

    result = await executor.run(stream_source()).result
    assert (result.logs, result.error) == (logs, None)


async def test_loop_shows_its_output_before_it_ends():
    output_seen = asyncio.Event()
    async with StreamingExecutor(context={"wait": output_seen.wait}) as executor:
        run = executor.run(stream_items("for (const n of [1]) { console.log(n); await wait(); }"))
        first = await anext(run.events)
        assert (first.logs, first.statement) == ("1\n", "")
        output_seen.set()
        assert [event.statement[:3] async for event in run.events] == ["for"]
