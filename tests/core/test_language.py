"""Model-written programs whose output must not depend on the chunk boundaries of their source."""

import pytest

from forerun import StreamingExecutor
from tests.support.runs import stream_random_chunks

PROGRAMS = {
    # Where statements end
    "call on the next line": ("const f = (x) => x\nconst a = f\n(3)\nconsole.log(a)", "3"),
    "increment on the next line": ("let a = 1, b = 1\na\n++b\nconsole.log(a, b)", "1 2"),
    "return and a line break": ("function f() { return\n1 }\nconsole.log(f())", "undefined"),
    "semicolons in text": ("console.log('a;b', `c;${'}'};`, /[;/]/.source) /* ; */ // ;", "a;b c;}; [;/]"),
    "regex and division": ("const g = 2; if (g) /a/g.test('a'); console.log(8 /g/ 2)", "2"),
    "hashbang and CRLF": ("#!/usr/bin/env x\r\nconst é𐐀 = `a\r\nb`\r\nconsole.log(é𐐀.length)", "3"),
    "do while": ("let n = 0; do n++; while (n < 3) console.log(n)", "3"),
    "dangling else": ("if (1) if (0) console.log('a')\nelse console.log('b')", "b"),
    "a negation on the next line": ("let a\n!function () { console.log(a) }()", "undefined"),
    "HTML-like comments": ("let a = 2\n<!-- '\n--> `\nwhile (a --> 1) console.log(a)", "1"),
    # Types
    "a return type on the next line": ("const f = (a: 1) // b\n  : 1 => a\nconsole.log(f(1))", "1"),
    "conditional return types": (
        "type Same<A, B> = (<V>() => V extends A ? 1 : 2) extends <V>() => V extends B ? 1 : 2 ? 3 : 4\n"
        "type F = (...arguments: 1[]) => void; console.log(1)",
        "1",
    ),
    "generics or comparison": (
        "const f = <T,>(x: T) => x, a = 1; console.log(f<number>(2), a < 2, a > 0)",
        "2 true true",
    ),
    "erased declarations": ("interface A { a: 1 }\ntype B = A['a']\ndeclare const c: B\nconsole.log(1 as B)", "1"),
    "overloads": ("function f(a: 1): 1\nfunction f(a: any) { return a }\nconsole.log(f(1)!)", "1"),
    "enum": ("enum E { A, B = 5, C, D = 'd', F = B * 2 }\nconsole.log(E.C, E[5], E.D, E.F)", "6 B d 10"),
    "namespace": ("namespace N.M { export let a = 1; export const f = () => ++a }\nconsole.log(N.M.f(), N.M.a)", "2 2"),
    "nested merging": (
        "namespace N { export enum E { A = 3 } export namespace M { export const a = 1 } export let unset }\n"
        "namespace N { export enum E { B = A + 1 } namespace M { export const hidden = 1 } }\n"
        "namespace N.M { export const b = a + E.B }\nconsole.log(N.M, 'unset' in N)",
        "{ a: 1, b: 5 } false",
    ),
    "a default export with no name": ("export default class { static { console.log(1) } }\n(console.log)(2)", "1\n2"),
    "parameter properties": (
        "class A { constructor(public a: number) {} }\n"
        "class B extends A { c = 3; constructor(private b = 2) { super(1) } }\nconsole.log(new B())",
        "B { a: 1, b: 2, c: 3 }",
    ),
    # Names
    "function names": ("const f = () => {}, { g = class {} } = {}; console.log(f.name, g.name)", "f g"),
    "no this in a plain call": (
        "function f() { return this } console.log(f(), f?.(), f``)",
        "undefined undefined undefined",
    ),
    "shorthand": ("let a = 1, b; ({ b = 2 } = {}); console.log({ a, b })", "{ a: 1, b: 2 }"),
    "const": ("const a = 1; try { a++ } catch (e) { console.log(e.message) }", "Assignment to constant variable."),
    "dead zone": (
        "{ try { fresh1 } catch (e) { console.log(e.message) } let fresh1 }",
        "Cannot access 'fresh1' before initialization",
    ),
    "names in messages": (
        "const o = {}; await (async () => o.f())().catch((e) => console.log(e.message)); try { o() } catch (e) "
        "{ console.log(e.message) } try { for (const x of o) {} } catch (e) { console.log(e.message) }",
        "o.f is not a function\no is not a function\no is not iterable",
    ),
    "text of a function": ("let a; function f() { return a } console.log(`${f}`)", "function f() { return a; }"),
    "eval as a value": ("console.log(typeof eval, eval instanceof Function)", "function true"),
    "typeof a missing name": ("console.log(typeof missing)", "undefined"),
    "a replaced global": (
        "const f = () => atob('YQ=='), old = atob; f(); globalThis.atob = () => 'b'; console.log(f()); atob = old",
        "b",
    ),
    "a closure over a later shadow": ("let a = 1; { const f = () => a; let a = 2; console.log(f()) }", "2"),
    "a static name": ("const A = class { static name() {} }; console.log(typeof A.name)", "function"),
    "one strings object for each template": (
        "const seen = new Set(), o = { tag(s, v) { seen.add(s); return this === o && class { v = s.raw[0] + v } } }\n"
        "for (const i of [1, 2, 3]) { console.log(new o.tag`a${i}`().v); o.tag`a${i}`; }\nconsole.log(seen.size)",
        "a1\na2\na3\n2",
    ),
    # Ending
    "timers drain": ("setTimeout(() => console.log(2), 3); setTimeout(console.log, 1, 1)", "1\n2"),
    "computing brings timers nearer": (
        "setTimeout(console.log, 5, 1); for (let i = 0, s = 0; i < 3e7; i++) s += i % 7; setTimeout(console.log, 1, 2)",
        "1\n2",
    ),
    "so does time in built-ins": (
        "let due; setTimeout(() => due = true, 40); const big = Array(1e5).fill({ a: 1 }); let iterations = 0;"
        "for (; !due; iterations++) { JSON.parse(JSON.stringify(big)); await new Promise((r) => setTimeout(r)); }"
        "console.log(iterations < 30)",
        "true",
    ),
    "intervals are cleared": ("setInterval(() => console.log('tick'), 1); console.log('end')", "end"),
    "native promises drain": (
        "crypto.subtle.digest('SHA-256', new Uint8Array(1)).then((d) => console.log(d.byteLength)); 0",
        "32",
    ),
    "a signal's timeout": (
        "const s = AbortSignal.timeout(1); await new Promise((r) => s.onabort = r); console.log(s.reason.name)",
        "TimeoutError",
    ),
    "web streams": (
        "const source = new ReadableStream({ start(c) { c.enqueue(1); c.close() } }).tee()[0];"
        "await source.pipeThrough(new TransformStream()).pipeTo(new WritableStream({ write: (n) => console.log(n) }))",
        "1",
    ),
    "a blob": ("console.log(await new Blob(['a']).text())", "a"),
    "a rejection handled late": (
        "const p = Promise.reject(1); await new Promise((r) => setTimeout(r)); await p.catch(console.log)",
        "1",
    ),
    "return": ("setTimeout(() => console.log(f())); return; console.log('no'); function f() { return 1 }", "1"),
    # console
    "formats": (
        "console.log('%s is %d', 'a', 1, new Map([[1, 'b']]), [1n, -0])",
        "a is 1 Map(1) { 1 => 'b' } [ 1n, -0 ]",
    ),
    "specifiers": (
        "console.log('%d %i %f %s %s %s %j%c 5%% %x %s', 19.99, '2.5', '1.5x', { a: 1 }, Object.create(null),"
        "{ toString: () => 'own' }, ['j'], 'color: red'); console.log('%d%%'); console.log('%s', 1n, '%s', -0)",
        '19.99 2 1.5 { a: 1 } [Object: null prototype] {} own ["j"] 5% %x %s\n%d%%\n1n %s -0',
    ),
    "assert and dir": (
        "console.assert(1); console.assert(0, '%s', 'a', ['b']); console.dir({ a: { b: 'c' } }, { depth: 0 })",
        "Assertion failed: a [ 'b' ]\n{ a: [Object] }",
    ),
    "groups": ("console.group('a'); console.error('b'); console.groupEnd(); console.count()", "a\n  b\ndefault: 1"),
}


@pytest.mark.parametrize("name", PROGRAMS)
async def test_output_does_not_depend_on_chunk_boundaries(executor, name):
    source, logs = PROGRAMS[name]
    for stream in (iter(source), source, *(stream_random_chunks(source, seed) for seed in range(5))):
        result = await executor.run(stream, assume_complete=True).result
        assert (result.logs, result.error) == (logs + "\n", None)


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ('<a href="x?a=1&b=2" on>Q&A &lt; {1}</a>', ["a", {"href": "x?a=1&b=2", "on": True}, "Q&A < ", 1]),
        (
            "const B = { C: 'c' }; <><B.C {...{ a: 1 }} />\n  it's\n  here\n</>",
            ["F", None, ["c", {"a": 1}], "it's here"],
        ),
        ("const f = <T,>(x: T) => <i>{x}{/* ; */}</i>; f(1 < 2)", ["i", None, True]),
    ],
)
async def test_jsx_calls_the_factory(source, value):
    async with StreamingExecutor(jsx="h", jsx_fragment="F") as executor:
        await executor.run("const h = (...parts) => parts, F = 'F';").result
        for stream in (source, iter(source)):
            assert (await executor.run(stream).result).value == value


async def test_jsx_without_a_factory_makes_plain_data():
    async with StreamingExecutor(jsx=True) as executor:
        assert (await executor.run("<b id='a'>x</b>").result).value == {
            "type": "b",
            "props": {"id": "a", "children": "x"},
        }
