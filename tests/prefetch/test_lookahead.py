"""Which reads start while the program awaits an earlier one."""

import pytest

from forerun import StreamingExecutor
from tests.support.prediction import FakeTools

SLOW = "const s = await read('slow');"
CASES = {
    "independent": (f"{SLOW} await read('a'); const b = await read('b');", ["a", "b"]),
    "arguments": (
        f"const o = {{ k: ['x'] }}; {SLOW} const n = 2; await read({{ a: [o.k[0], `${{n + 1}}`], ...o }});",
        [{"a": ["x", "3"], "k": ["x"]}],
    ),
    "dependent on an early result": (f"{SLOW} const {{ id }} = await read('a'); await read(id);", ["a", "a!"]),
    "past one that must wait": (f"{SLOW} await read(s.id); await read('b');", ["b"]),
    "the same call twice": (f"{SLOW} await read('a'); await read('a');", ["a", "a"]),
    "in one expression": ("console.log(await read('slow'), await read('a'));", ["a"]),
    "past built-ins": (f"{SLOW} const l = s.list.map((x) => x.trim()); console.log(l); await read('a');", ["a"]),
    "Promise.all": (
        f"{SLOW} const [a] = await Promise.all([read('a'), read('b')]); await read(a.id);",
        ["a", "b", "a!"],
    ),
    "decided branch": (f"{SLOW} if ((await read('a')).ok) await read('b'); else await write();", ["a", "b"]),
    "for of": ("for (const { k } of [{ k: 'slow' }, { k: 'a' }, { k: 'b' }]) { await read(k); }", ["a", "b"]),
    "counted": ("const l = ['slow', 'a', 'b']; for (let i = 0; i < l.length; i++) { await read(l[i]); }", ["a", "b"]),
    "later iterations": ("for (const k of ['a', 'slow', 'b']) { if (k === 'c') continue; await read(k); }", ["b"]),
    "nested loops": (
        f"{SLOW} for (const k of ['a']) for (const j of (await read(k)).list) await read(j);",
        ["a", "a0", "a1"],
    ),
    "after the loop": ("for (const k of ['slow']) { await read(k); } await read('a');", ["a"]),
    "try": (f"try {{ {SLOW} await read('a'); }} catch {{ await write(); }} finally {{ await read('b'); }}", ["a", "b"]),
    "switch": (
        f"{SLOW} switch (2) {{ case 1: await write(); case 2: await read('a'); break; default: write() }}",
        ["a"],
    ),
    "main": (f"async function main(k) {{ {SLOW} await read(k); }} await main('a'); await read('b');", ["a", "b"]),
    "loop in main": (
        "const main = async () => { for (const k of ['slow', 'a']) { const v = await read(k); } }; main();",
        ["a"],
    ),
    "loop over an awaited list in main": (
        "async function main() { for (const k of (await read('slow')).list) await read(k); } main();",
        [],
    ),
    "helper": ("const get = async (k) => (await read(k)).id; for (const k of ['slow', 'a']) await get(k);", ["a"]),
    "entries": ("const l = ['slow', 'a']; for (const [i, k] of l.entries()) { await read(i ? k + i : k); }", ["a1"]),
    "set": ("for (const k of new Set(['slow', 'a', 'a', 'b'])) { await read(k); }", ["a", "b"]),
    "map": (
        "const m = new Map([['a', 1]]); (async () => { " + SLOW + "for (const [k] of m) await read(k) })();",
        ["a"],
    ),
    "object": (f"const o = {{ a: 1, b: 2 }}; {SLOW} for (const k of Object.keys(o).slice(1)) await read(k);", ["b"]),
    "built-ins": (f"{SLOW} await read(String(1) + ' A'.trim().toLowerCase() + [2, 3].join('-'));", ["1a2-3"]),
    "increments": (f"let page = 1; {SLOW} while (page < 3) await read(page++); await read(++page);", [1, 2, 4]),
    "another field": ("for (const u of [{ k: 'slow' }, { k: 'a' }]) { u.n = 0; u.v = await read(u.k); }", ["a"]),
    "past formatters": (
        f"const f = new Intl.NumberFormat(); {SLOW} f.format(performance.now()); crypto.randomUUID(); await read('a');",
        ["a"],
    ),
    "an array's map": (
        f"{SLOW} const all = await Promise.all(['a', 'b'].map(async (k, i) => read(k + i))); await read(all[1].id);",
        ["a0", "b1", "b1!"],
    ),
    "includes": (f"{SLOW} if ([1, 2].includes(2)) await read('a');", ["a"]),
    # Barriers
    "changed field": (f"const o = {{ k: 'a' }}; {SLOW} o.k = s.id; await read(o.k);", []),
    "conversion": (f"const o = {{ toString: () => (console.log('once'), 'a') }}; {SLOW} await read(String(o));", []),
    "write": (f"{SLOW} await read('a'); await write(); await read('b');", ["a"]),
    "write in a callback": (f"{SLOW} s.list.forEach((k) => write(k)); await read('a');", []),
    "write in a helper": (f"async function f() {{ {SLOW} await write(); }} await f(); await read('a');", []),
    "write in a method": (f"const o = {{ f() {{ write() }} }}; {SLOW} o.f(); await read('a');", []),
    "write after then": ("await read('slow').then(() => write()); await read('a');", []),
    "write in the loop": ("for (const k of ['slow', 'a']) { await read(k); await write(); }", []),
    "timer": (f"{SLOW} await new Promise((r) => setTimeout(r)); await read('a');", []),
    "undecided branch": (f"{SLOW} if (s.ok) await read('a'); s.ok && await read('b');", []),
    "possible return": (f"{SLOW} if (!s.ok) return; await read('a');", []),
    "possible throw": (f"{SLOW} if (!s.ok) throw 1; await read('a');", []),
    "possible throw in a helper": (
        f"async function f() {{ {SLOW} if (!s.ok) throw 1; }} await f(); await read('a');",
        [],
    ),
    "possible break": ("for (const k of ['slow', 'a']) { if (!(await read(k)).ok) break; }", []),
    "getter": (f"const o = {{ get k() {{ console.log('once'); return 'a' }} }}; {SLOW} await read(o.k);", []),
    "proxy": (f"const o = new Proxy({{}}, {{ get: () => (console.log('once'), 'a') }}); {SLOW} await read(o.k);", []),
    "may be assigned": (f"let k = 'a'; {SLOW} if (s.ok) k = 'b'; await read(k);", []),
    "changed object": (f"const l = []; {SLOW} l.push(s.id); await read(l);", []),
}


@pytest.mark.parametrize("case", CASES)
async def test_reads_start_while_an_earlier_read_is_awaited(case):
    source, expected_keys = CASES[case]
    tools = FakeTools()
    async with StreamingExecutor(context=tools.context) as executor:
        run = executor.run(source)
        started_keys = await tools.get_started_keys(run)
        tools.release_slow.set()
        result = await run.result
    assert not result.notes
    assert started_keys[started_keys.index("slow") + 1 :] == expected_keys
    assert result.error is None
    assert {call.outcome for call in result.calls} == {"ok"}
    assert result.logs.count("once") <= 1
