"""Which reads start inside a statement that is still being written. No source here is ever completed."""

import pytest

from forerun import StreamingExecutor
from tests.support.prediction import FakeTools, SourceFeeder, wait_for_worker

MAIN = "async function main() { "
STARTING_CASES = {
    "closing parenthesis": ("const a = await read('a')", ["a"]),
    "array": ("await Promise.all([read('a'), read('b'), read('c'", ["a", "b"]),
    "object": ("const o = { a: await read('a'), b: (await read('b')).list.length, c", ["a", "b"]),
    "template in a write": ("await write({ body: `x ${await read('a')} y ${await read('b')} z", ["a", "b"]),
    "equal calls": ("await Promise.all([read('a'), read('a'), ", ["a", "a"]),
    "member of a result": ("console.log((await read('a')).list.map((k) => k).length + 1, ", ["a"]),
    "condition": ("if ((await read('a')).ok && (await read('b'))", ["a", "b"]),
    "loop header": ("for (const k of (await read('a'))", ["a"]),
    "async IIFE": ("(async () => { const a = await read('a'); await read(a.id)", ["a", "a!"]),
    "function IIFE": ("(async function () { await read('a'); })()", ["a"]),
    "assigned IIFE": ("const x = await (async () => { await read('a')", ["a"]),
    "function": (MAIN + "await read('a')", ["a"]),
    "arrow function": ("const run = async () => { try { await read('a')", ["a"]),
    "default export": ("export default async function () { await read('a')", ["a"]),
    "default parameters": ("async function load(k = 'a') { await read(k)", ["a"]),
    "finished function": (MAIN + "await read((await read('a')).id); }\n// more", ["a", "a!"]),
    "called before its declaration": ("await main(); " + MAIN + "await read('a')", ["a"]),
    "helper of two functions": ("const get = () => read('a'); " + MAIN + "await get();", ["a"]),
    "helper with arguments": (
        "const get = (k) => read(k); " + MAIN + "await Promise.all(['a', 'b'].map(get)",
        ["a", "b"],
    ),
    "helper declared later": (MAIN + "await get('a'); } function get(k) { return read(k); }\n", ["a"]),
    "top-level variable": ("const k = 'a'; " + MAIN + "await read(k)", ["a"]),
    "open loop": (
        MAIN + "for (const k of ['a', 'b']) { const r = await read(k); await read(r.id)",
        ["a", "b", "a!", "b!"],
    ),
    "running loop": ("for (const k of ['a', 'b', 'c']) { const r = await read(k); log(", ["a", "b", "c"]),
    "counted loop": (MAIN + "const l = ['a', 'b']; for (let i = 0; i < l.length; i++) { await read(l[i])", ["a", "b"]),
    "counter in a loop": (MAIN + "let n = 0; for (const k of ['a', 'b']) { n++; await read(k + n)", ["a1", "b2"]),
    "open callback": ("await Promise.all(['a', 'b'].map(async (k) => { await read(k)", ["a", "b"]),
    "open then": ("read('a').then(async (r) => { await read(r.id)", ["a", "a!"]),
    "write after each read": (
        MAIN + "await Promise.all(['a', 'b'].map(async (k) => { await read(k); write(); ",
        ["a", "b"],
    ),
    "decided guard": (MAIN + "if (!(await read('a')).ok) return; await read('b')", ["a", "b"]),
    "behind a slow read": ("await read('slow'); const k = 'a'; " + MAIN + "await read(k)", ["slow", "a"]),
    "past a slow read": (MAIN + "const s = await read('slow'); await read(s.id); await read('b')", ["slow", "b"]),
    "speculated branches": (
        MAIN + "if ((await read('slow')).ok) { await guess('a'); await read('b'); } else await guess('c');",
        ["slow", "a", "c"],
    ),
    "speculation past a guard": (
        MAIN + "if (!(await read('slow')).ok) return; await guess((await guess('a')).id)",
        ["slow", "a", "a!"],
    ),
    "speculation beside a write": (
        MAIN + "(await read('slow')).ok ? await write() : await guess('a')",
        ["slow", "a"],
    ),
}
WAITING_CASES = {
    "open arguments": ("await read('a'", []),
    "function with a parameter": ("async function load(k) { await read('a');", []),
    "nested function": (MAIN + "const load = async () => { await read('a');", []),
    "callback of another function": ("const on = (f) => 0; on(async () => { await read('a');", []),
    "method": ("const o = { async load() { await read('a');", []),
    "generator": ("async function* load() { await read('a');", []),
    "write": (MAIN + "await write(); await read('a'); await guess('b');", []),
    "write that is about to run": ("await read('slow'); await write(); " + MAIN + "await read('a');", ["slow"]),
    "undecided branch": (MAIN + "if ((await read('slow')).ok) { await read('a');", ["slow"]),
    "undecided guard": (MAIN + "if (!(await read('slow')).ok) throw 1; await read('a');", ["slow"]),
    "undecided top-level guard": ("if (!(await read('slow')).ok) return; " + MAIN + "await read('a');", ["slow"]),
    "branch that is not taken": ("if (1 > 2) { await read('a'); await read('b')", []),
    "case that is not taken": ("switch (1) { case 2: await read('a')", []),
    "catch that is not entered": ("try { } catch { await read('a')", []),
    "after break": ("for (const k of ['a', 'b']) { break; await read(k)", []),
    "after return": ("return; " + MAIN + "await read('a');", []),
    "later pages": (MAIN + "for (let page = 1; page <= 50; page++) { await read(page);", [1]),
    "later iterations of while": (MAIN + "while (true) { await read('a');", ["a"]),
    "variable that may yet change": (MAIN + "let c = 'a'; for (const k of [1, 2, 3]) { await read(c);", ["a"]),
    "exact time": (MAIN + "await read(Date.now()); await read(new Date(Date.now() - 864e5));", []),
    "random number": (MAIN + "await read(Math.random());", []),
    "polling": (MAIN + "const t = Date.now(); while (Date.now() - t < 5000) { await read('a'); }", []),
}
CASES = STARTING_CASES | WAITING_CASES


@pytest.mark.parametrize("case", CASES)
async def test_reads_that_start_in_open_code(case):
    text, expected_keys = CASES[case]
    tools = FakeTools()
    async with StreamingExecutor(context=tools.context) as executor:
        for chunk_length in (1, 7, len(text)):
            source, tools.started = SourceFeeder(), []
            run = executor.run(source)
            for offset in range(0, len(text), chunk_length):
                await source.write(text[offset : offset + chunk_length])
                await wait_for_worker(run)
            assert sorted(await tools.get_started_keys(run)) == sorted(expected_keys), f"{chunk_length=}"
            run.cancel()
            await run.result


async def test_open_code_changes_no_variable_and_prints_nothing():
    tools = FakeTools()
    async with StreamingExecutor(context=tools.context) as executor:
        await executor.run(
            "let count = 0; const list = [2, 1], map = new Map(), date = new Date(0), pattern = /a/g;"
            "const lazy = { get next() { return ++count; } }, o = { n: 0, bump() { this.n++; } };"
        ).result
        source = SourceFeeder()
        run = executor.run(source)
        await source.write(
            MAIN + "count++; list.sort().push(3); map.set(1, 2); date.setTime(5); pattern.test('aa'); o.bump();"
            "console.log('x'); await read(`${count} ${list} ${map.size} ${+date} ${pattern.lastIndex} ${o.n}`);"
            "lazy.next;"
        )
        assert await tools.get_started_keys(run) == ["1 1,2,3 1 5 1 1"]
        await source.write("}\n[count, list, map.size, +date, pattern.lastIndex, o.n];")
        source.close()
        result = await run.result
    assert (result.value, result.logs) == ([0, [2, 1], 0, 0, 0, 0], "")
    assert [call.outcome for call in result.calls] == ["discarded"]


async def test_open_code_consumes_no_iterator_and_detaches_no_buffer():
    async with StreamingExecutor(context=FakeTools().context) as executor:
        source = SourceFeeder()
        run = executor.run(source)
        await source.write("const items = ['a', 'b'].values(), pairs = [['a', 'b']].values(), b = new ArrayBuffer(2);")
        for index, statement in enumerate(
            [
                "[...items]; for (const item of items); const [first] = items;",
                "Array.from(items); new Set(items); Promise.all(items); items.next(); items.toArray();",
                "new URLSearchParams(pairs); new Map(pairs); new Intl.ListFormat().format(items);",
                "structuredClone(b, { transfer: [b] }); b.transfer(); new Uint8Array(b).fill(1);",
            ]
        ):
            await source.write(f"function unused{index}() {{ {statement} }}\n")
            await wait_for_worker(run)
        source.close("[...items, ...pairs, ...new Uint8Array(b)];")
        assert (await run.result).value == ["a", "b", ["a", "b"], 0, 0]


@pytest.mark.parametrize(
    "body",
    [
        "while (true) {}",
        "for (;;) for (;;) for (;;) {}",
        "const f = () => f() + f(); f();",
        "let s = 'x'; for (;;) s += s;",
        "const l = [0]; for (;;) l.push(...l);",
        "let l = [0]; for (;;) l = l.concat(l);",
        "'x'.repeat(5e8).toUpperCase(); 'x'.padEnd(5e8).split('');",
        "Array(1e9).fill(0); Array.from({ length: 1e9 });",
        "const l = []; l[4e9] = 1; l.fill(0); l.length = 4e9; l.join();",
        "/(a+)+$/.test('a'.repeat(64) + 'b'); 'a'.repeat(9999).match(/.*.*.*.*b/);",
        "let n = 3n; for (;;) n *= n;",
        "let o = {}; for (let i = 0; i < 60; i++) o = { a: o, b: o }; JSON.stringify(o);",
    ],
)
async def test_expensive_function_that_is_never_called_does_not_affect_the_run(body):
    async with StreamingExecutor(context=FakeTools().context) as executor:
        source = SourceFeeder()
        run = executor.run(source)
        await source.write(f"function unused() {{ {body} }}\n")
        await wait_for_worker(run)
        await source.write("1 + 1;")
        source.close()
        result = await run.result
    assert (result.value, result.error, list(result.notes)) == (2, None, [])


async def test_replaced_builtins_are_not_called_by_the_predictor():
    tools = FakeTools()
    async with StreamingExecutor(context=tools.context) as executor:
        source = SourceFeeder()
        run = executor.run(source)
        await source.write(
            "let count = 0; for (const name of ['push', 'map', 'slice', 'filter', 'includes', 'at', Symbol.iterator])"
            "{ const f = Array.prototype[name]; Array.prototype[name] = function (...a) { count++; "
            "return Reflect.apply(f, this, a); }; }\ncount = 0;"
        )
        await source.write(MAIN + "return (await read('a')).id; }\n", chunk_length=5)
        await wait_for_worker(run)
        await source.write("`${count} ${await main()}`;")
        source.close()
        assert (await run.result).value == "0 a!"
