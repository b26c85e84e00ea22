"""A restored session has exactly the state of the original, whatever made that state unpredictable."""

import pytest

from forerun import JournalError, tool
from forerun.journal import MemoryStore
from tests.support.runs import Gate, run_for_error, run_for_value, stream_items

GENERATE_KEYS = "await crypto.subtle.generateKey({ name: 'ECDSA', namedCurve: 'P-256' }, false, ['sign', 'verify'])"
SIGNATURE_ALGORITHM = "{ name: 'ECDSA', hash: 'SHA-256' }"


async def assert_restored(executor, name):
    value = await executor.get(name)
    assert await executor.release_worker()
    assert await executor.get(name) == value
    return value


@pytest.mark.parametrize(
    "expression",
    [
        "[Math.random(), Math.random()]",
        "crypto.getRandomValues(new Uint32Array(new ArrayBuffer(32), 8, 4))",
        "Array.from({ length: 3000 }, () => crypto.randomUUID())",
        "await crypto.subtle.exportKey('raw', await crypto.subtle.generateKey("
        "{ name: 'AES-GCM', length: 128 }, true, ['encrypt']))",
        f"await crypto.subtle.sign({SIGNATURE_ALGORITHM}, ({GENERATE_KEYS}).privateKey, new Uint8Array(1))",
        "(() => { const times = []; while (times.length < 2e4) times.push(performance.now()); return times; })()",
    ],
    ids=["random", "bytes", "uuids", "key", "signature", "clock"],
)
async def test_unpredictable_value_differs_between_runs_and_is_restored(executor, expression):
    await run_for_value(executor, f"const values = [{expression}];")
    await run_for_value(executor, f"values.push({expression});")
    first, second = await assert_restored(executor, "values")
    assert first != second


async def test_restored_private_key_is_the_same_and_not_extractable(executor):
    await run_for_value(executor, f"const keys = {GENERATE_KEYS}, data = new Uint8Array(1);")
    signature = await run_for_value(
        executor, f"await crypto.subtle.sign({SIGNATURE_ALGORITHM}, keys.privateKey, data);"
    )
    assert await executor.release_worker()
    await executor.set("signature", signature)
    source = f"[await crypto.subtle.verify({SIGNATURE_ALGORITHM}, keys.publicKey, signature, data), keys.privateKey.extractable];"  # noqa: E501
    assert await run_for_value(executor, source) == [True, False]


async def test_math_random_is_uniform(executor):
    source = (
        "const bins = Array(10).fill(0); for (let i = 0; i < 1e5; i++) bins[Math.floor(Math.random() * 10)]++; bins;"
    )
    assert await run_for_value(executor, source) == [pytest.approx(10_000, abs=700)] * 10


async def test_garbage_collection_cannot_be_observed(executor):
    assert await run_for_value(executor, "[typeof WeakRef, typeof FinalizationRegistry];") == ["undefined"] * 2


async def test_native_operations_settle_in_order_of_their_start(executor):
    source = """
        const order = [];
        setTimeout(() => order.push("timer"));
        crypto.subtle.digest("SHA-512", new Uint8Array(5e6)).then(() => order.push("large"));
        crypto.subtle.digest("SHA-1", new Uint8Array(1)).then(() => order.push("small"));
        for await (const chunk of new Blob(["ab"]).stream()) order.push(chunk.length);
    """
    await run_for_value(executor, source)
    assert await assert_restored(executor, "order") == ["large", "small", 2, "timer"]


@pytest.mark.parametrize(
    "source",
    [
        "for (;;) count++;",
        "for (;;) { for (let i = 0; i < 3; i++) count++; }",
        "const spin = (n) => { count++; if (n) { spin(n - 1); spin(n - 1); } }; spin(99);",
        "for (;;) { await null; count += Math.random(); }",
        "for (;;) count += Date.now() % 7;",
        "setTimeout(() => { for (;;) count++; });",
    ],
)
@pytest.mark.parametrize("is_streamed", [False, True])
async def test_run_that_timed_out_is_restored_at_the_same_point(create_executor, source, is_streamed):
    executor = create_executor(timeout=0.05)
    await run_for_value(executor, "let count = 0;")
    assert (await run_for_error(executor, iter(source) if is_streamed else source)).type == "timeout"
    assert await assert_restored(executor, "count") > 0


async def test_runaway_recursion_that_reads_clock_does_not_prevent_restoring(executor):
    await run_for_value(executor, "const kept = Math.random(); const recurse = () => performance.now() + recurse();")
    for _ in range(5):
        assert (await run_for_error(executor, "recurse();")).name == "RangeError"
    await assert_restored(executor, "kept")


async def test_assignment_during_computation_is_restored_at_the_same_point(executor, record):
    run = executor.run("let isRunning = true, count = 0; record(); while (isRunning) count++;")
    await record.called.wait()
    await executor.set("isRunning", False)
    assert (await run.result).error is None
    assert await assert_restored(executor, "count") > 0


async def test_reading_variables_during_run_does_not_change_its_replay(create_executor):
    gate = Gate()
    executor = create_executor(context={"pause": gate.wait})
    source = "const probe = { get value() { for (let i = 0; i < 1e4; i++); return [Math.random(), Date.now()]; } };"
    run = executor.run(source + "await pause(); const after = [Math.random(), Date.now()];")
    await gate.reached.wait()
    await executor.get("probe")
    await executor.list_variables()
    gate.open()
    await run.result
    await assert_restored(executor, "after")


async def test_sync_tool_and_hoisted_function_are_restored(create_executor, record):
    gate = Gate()
    gate.opened = record.called
    executor = create_executor(context={"record": tool(record, sync=True)})
    source = stream_items("const value = record(1) + getLater();", gate, "function getLater() { return Math.random() }")
    await run_for_value(executor, source)
    await assert_restored(executor, "value")
    assert record.values == [1]


async def test_replay_that_differs_from_its_trace_is_an_error(create_executor):
    """A getter that the host read has changed state, which no journal entry describes."""
    executor = create_executor(store=MemoryStore(), session_id="a")
    await run_for_value(executor, "const box = { count: 0, get next() { return ++this.count; } };")
    await executor.get("box")
    await run_for_value(executor, "if (box.count) await new Promise((resolve) => setTimeout(resolve));")
    assert await executor.release_worker()
    with pytest.raises(JournalError, match="trace entry"):
        await executor.get("box")


async def test_listing_variables_runs_no_guest_code(executor):
    source = """
        const state = { reads: 0 };
        const getter = { get value() { return state.reads++; } };
        const proxy = new Proxy({}, { get: () => state.reads++, getPrototypeOf: () => (state.reads++, null) });
        const custom = { [Symbol.for("nodejs.util.inspect.custom")]: () => state.reads++ };
        class Invoice {}
        const invoice = new Invoice(), large = Array(1e6).fill("x".repeat(100)), nothing = null;
    """
    await run_for_value(executor, source)
    variables = {variable.name: variable for variable in await executor.list_variables()}
    assert await executor.get("state") == {"reads": 0}
    assert [variables[name].type for name in ("invoice", "large", "nothing")] == ["Invoice", "Array", "null"]
    assert max(len(variable.preview) for variable in variables.values()) == 80
