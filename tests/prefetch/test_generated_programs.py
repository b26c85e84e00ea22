"""Seeded programs against a stateful fake store. FORERUN_PROGRAMS and FORERUN_FIRST_SEED select a longer run."""

import asyncio
import itertools
import os
import random
import re

from forerun import StreamingExecutor, ToolError, tool
from tests.support.prediction import SourceFeeder, run_in_random_chunks, wait_for_worker, wait_until_stable

FIRST_SEED = int(os.environ.get("FORERUN_FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("FORERUN_PROGRAMS", "100")))

PRELUDE = """
let key = 'a', count = 0; const box = { key: 'b' }, list = ['c'], pending = [], seen = [], tags = new Set(['a']);
async function rotate(k) { await put(k, await get(await get(k))); }
const lookUp = async (k, depth = 1) => depth ? lookUp(await get(k), depth - 1) : k;
const tracker = { get key() { count++; return 'c' }, toString() { count++; return 'a' }, run: (k) => put(k, 'b') };
"""
EPILOGUE = "await Promise.all(pending); console.log(key, count, box, list, [...tags], seen.sort(), await getVersion());"
KEYS = ["'a'", "'b'", "box.key", "list[0]", "key", "[...tags].at(-1)", "list.toSorted()[0]", "`${key}`"]
READ_STATEMENTS = [
    *["console.log(await get(KEY));"] * 3,
    "console.log(await getVersion());",
    "key = await get(KEY);",
    "box.key = await get(KEY);",
    "list.unshift(await get(KEY));",
    "list.reverse(); count++;",
    "tags.add(await guess(KEY));",
    "console.log(await lookUp(KEY));",
    "console.log(await Promise.all([get(KEY), guess(KEY), getVersion()]));",
    "console.log(await Promise.all(list.slice(0, 2).map((k) => lookUp(k))));",
    "console.log({ a: await get(KEY), b: `${await get(KEY)} ${await getVersion()}` });",
    "console.log(await get(KEY).then((k) => get(k)));",
    "try { await get('bad'); } catch (error) { console.log(error.message, await get(KEY)); }",
]
OTHER_STATEMENTS = [
    *["await put(KEY, KEY);"] * 2,
    "await put(KEY, await get(KEY));",
    "pending.push(put(KEY, KEY));",
    "await rotate(KEY);",
    "await tracker.run(KEY);",
    "console.log(await get(tracker.key), await get(`${tracker}`));",
    "pending.push(get(KEY).then((value) => void seen.push(value)));",
    "await get(KEY).then((k) => put(k, 'c'));",
    "await new Promise((resolve) => setTimeout(resolve));",
    "try { await get('bad'); await put(KEY, 'c'); } catch (error) { console.log(error.message); }",
    "async function NAME() { count++; list.push(await get(KEY)); await put(KEY, 'a'); }",
]
COMPOUND_STATEMENTS = [
    "for (const k of ['a', 'b', 'c']) { console.log(await get(k)); BODY }",
    "for (const [i, k] of list.slice(0, 2).entries()) { if (await get(k) === 'a') continue; BODY }",
    "for (let i = 0; i < 2; i++) { BODY }",
    "{ let n = 0; while (n++ < 2) { BODY if (await get(key) === 'b') break; } }",
    "if (await get(KEY) === 'a') { BODY } else { console.log(await guess(KEY)); }",
    "switch (await get(KEY)) { case 'a': BODY break; default: await get('c'); }",
    "try { BODY } finally { console.log(await get(KEY)); }",
    "await (async () => { BODY })();",
    "await (async () => { if (await get(KEY) === 'c') return; BODY })();",
    "async function NAME() { BODY } await NAME();",
    "const NAME = async () => { BODY }; console.log(await get(KEY)); await NAME(); await NAME();",
    "async function NAME(k) { console.log(await get(k)); BODY } await NAME(KEY);",
]
WRAPPERS = [
    "BODY",
    "BODY",
    "async function main() { BODY }\nawait main();",
    "await main();\nasync function main() { BODY }",
    "(async () => { BODY })();",
    "const run = async () => { try { BODY } catch (error) { console.log(error.message); } };\nrun();",
]


def generate_program(seed, simple_statements):
    generator = random.Random(seed)

    def expand_template(template, depth):
        text = template.replace("NAME", f"f{generator.getrandbits(32)}")
        while "KEY" in text:
            text = text.replace("KEY", generator.choice(KEYS), 1)
        return text.replace("BODY", generate_statements(2, depth + 1)) if "BODY" in text else text

    def generate_statements(count, depth):
        is_compound = (depth < 2 and generator.random() < 0.35 for _ in range(count))
        templates = [generator.choice(COMPOUND_STATEMENTS if flag else simple_statements) for flag in is_compound]
        return "\n".join(expand_template(template, depth) for template in templates)

    prelude, body = PRELUDE, generate_statements(5, 0) + EPILOGUE
    if generator.random() < 0.5:
        prelude, body = "", prelude + body
    return prelude + generator.choice(WRAPPERS).replace("main", f"main{seed}").replace("BODY", body)


class FakeStore:
    def __init__(self):
        self.reset_state()

    def reset_state(self):
        self.values, self.writes = {"a": "b", "b": "c", "c": "a"}, []

    def create_context(self, is_prefetched):
        async def get(key):
            if key == "bad":
                raise ToolError("bad key")
            return self.values[key]

        async def guess(key):
            return self.values[key]

        async def get_version():
            return len(self.writes)

        async def put(key, value):
            self.values[key] = value
            self.writes.append((key, value))

        return {
            "get": tool(get, prefetch=is_prefetched),
            "guess": tool(guess, speculate=is_prefetched),
            "getVersion": tool(get_version, prefetch=is_prefetched),
            "put": put,
        }


def get_program_calls(result):
    return sorted((call.name, call.args) for call in result.calls if call.outcome != "discarded")


async def test_prefetch_changes_no_output_write_or_call():
    store = FakeStore()
    claimed_count = 0
    async with (
        StreamingExecutor(context=store.create_context(False)) as plain_executor,
        StreamingExecutor(context=store.create_context(True)) as prefetching_executor,
    ):
        for seed in SEEDS:
            source = generate_program(seed, READ_STATEMENTS + OTHER_STATEMENTS)
            store.reset_state()
            expected = await plain_executor.run(source).result
            expected_writes = store.writes
            store.reset_state()
            result = await run_in_random_chunks(prefetching_executor, source, seed)
            assert (result.error, expected.error) == (None, None), source
            assert (result.logs, result.notes, store.writes) == (expected.logs, expected.notes, expected_writes), source
            assert get_program_calls(result) == get_program_calls(expected), source
            claimed_count += sum(call.early and call.outcome != "discarded" for call in result.calls)
    assert claimed_count > 2 * len(SEEDS)


async def test_complete_source_that_only_reads_wastes_no_read():
    store = FakeStore()
    context = store.create_context(True) | {"guess": store.create_context(True)["get"]}
    statements = [statement for statement in READ_STATEMENTS if "bad" not in statement]
    async with StreamingExecutor(context=context) as executor:
        for seed in SEEDS:
            source = generate_program(seed, statements)
            result = await executor.run(source).result
            assert (result.error, list(result.notes)) == (None, []), source
            assert [call.args for call in result.calls if call.outcome != "ok"] == [], source


async def test_open_code_starts_each_read_once_however_it_is_cut():
    """Replies are withheld, since each would start a new pass and hide a fault of the incremental one."""
    shapes = [
        "console.log((await R).length, [R, R].length, { a: await R }.a, `${await R}`);",
        "[await R].map((x) => x).concat(await R)[await R];",
        "await Promise.all([1].map(async () => { await R; return (await R); }));",
        "await (async () => { await R; })(); (() => R)(); await (async function () { return R; })();",
        "if ((await R, true) && (R ? true : false)) { await R; } else { await read('never'); }",
        "{ let a = R, b = (a = R); b ||= 0; const o = {}; o[(R, 'k')] ??= R; o.k += await R; }",
        "for (const x of [R]) { try { await R; } finally { R; } }",
        "switch ((R, 1)) { case 1: await R; default: R; }",
        "R.then(() => R).then(async () => { await R; });",
    ]
    started_keys, release = [], asyncio.Event()

    async def read(key):
        started_keys.append(key)
        await release.wait()
        return "x"

    async with StreamingExecutor(context={"read": tool(read, prefetch=True)}, max_prefetch=None) as executor:
        for seed in SEEDS[: len(SEEDS) // 4]:
            generator, counter = random.Random(seed), itertools.count()
            body = re.sub(r"\bR\b", lambda _: f"read({next(counter)})", " ".join(generator.sample(shapes, 3)))  # noqa: B023
            text = generator.choice(["async function main() { ", "await read(-1); ", "(async () => { "]) + body + " 0;"
            source, offset = SourceFeeder(), 0
            run = executor.run(source)
            started_keys.clear()
            while offset < len(text):
                await source.write(text[offset : (offset := offset + generator.choice([1, 2, 5, 9, 20]))])
                await wait_for_worker(run)
            await wait_until_stable(run)
            assert sorted(key for key in started_keys if key != -1) == list(range(next(counter))), (seed, text)
            run.cancel()
            await run.result
