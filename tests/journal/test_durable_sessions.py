"""Sessions in a store: reopening, crashes, and journals or databases that cannot be used."""

import pytest

from forerun import DEFER, BlockingExecutor, SessionBusyError, SessionStore, get_current_call, tool
from forerun.journal import JournalError, MemoryStore
from forerun.journal.records import decode_record, encode_record
from forerun.session.control import controller
from tests.support.durable import ScriptedStore
from tests.support.processes import wait_until
from tests.support.runs import Gate, get_outcomes, run_for_error, run_for_value, stream_items


@pytest.fixture
def open_session(create_executor, record):
    async def open_executor(store, context=None, **options):
        executor = create_executor(store=store, session_id="chat", context=context or {"record": record}, **options)
        await executor.start()
        return executor

    return open_executor


@pytest.fixture
def crash_during_call(open_session, record):
    """Runs a program until it calls `pause`, and returns the store as a crash at that moment would leave it."""

    async def run_until_pause(source, **tool_options):
        store, gate = ScriptedStore(), Gate()
        executor = await open_session(store, {"record": record, "pause": tool(gate.wait, **tool_options)})
        run = executor.run(source)
        await gate.reached.wait()
        await wait_until(lambda: b'"pause"' in b"".join(store.records).rpartition(b"CallRequested")[2])
        crashed_store = store.copy()
        run.cancel()
        await run.result
        return crashed_store

    return run_until_pause


def rewrite_records(store, old, new):
    """Edit the journal and repair its checksums."""
    read_checksum = write_checksum = 0
    for index, stored_record in enumerate(store.records):
        entries, read_checksum = decode_record(stored_record, read_checksum)
        for entry in entries:
            if hasattr(entry, "text"):
                entry.text = entry.text.replace(old, new)
        store.records[index], write_checksum = encode_record(entries, write_checksum)


async def test_session_is_restored_from_each_database(database_url, open_session, record):
    first = await open_session(SessionStore(database_url))
    await run_for_value(first, "let count = await record(1); const next = () => ++count; const seed = Math.random();")
    seed = await first.get("seed")
    with pytest.raises(SessionBusyError):
        await open_session(SessionStore(database_url), lock_timeout=0)
    await first.aclose()
    second = await open_session(SessionStore(database_url))
    assert await run_for_value(second, "[next(), seed];") == [2, seed]
    assert (record.values, second.run_count) == ([1], 2)


async def test_memory_store_has_one_owner_and_can_delete(open_session):
    first = await open_session(store := MemoryStore())
    await run_for_value(first, "const kept = 1;")
    with pytest.raises(SessionBusyError):
        await open_session(store, lock_timeout=0.01)
    await first.aclose()
    assert (store.delete_session("chat"), store.delete_session("chat")) == (True, False)
    assert await (await open_session(store)).list_variables() == []


async def test_long_timeout_rolls_stored_run_back(open_session, monkeypatch):
    monkeypatch.setattr(controller, "_MAX_REPLAYED_TIMEOUT_SECONDS", 0.1)
    executor = await open_session(store := ScriptedStore(), timeout=0.2)
    await run_for_value(executor, "let count = 0;")
    assert (await run_for_error(executor, "for (;;) count++;")).type == "timeout"
    assert await executor.get("count") == await (await open_session(store.copy())).get("count") == 0


def test_blocking_executor_resumes_deferred_call(sqlite_url):
    options = {"store": SessionStore(sqlite_url), "session_id": "chat"}
    context = {"refund": tool(lambda amount: amount, approve=lambda _: DEFER)}
    with BlockingExecutor(context=context, **options) as executor:
        assert executor.run("const paid = await refund(200); paid;").result.pending_approvals
    assert [session.status for session in options["store"].list_sessions()] == ["suspended"]
    with BlockingExecutor(context=context, **options) as executor:
        assert executor.resume({executor.pending_approvals[0].id: True}).result.value == 200
        assert [variable.name for variable in executor.list_variables()] == ["paid"]
    assert [session.status for session in options["store"].list_sessions()] == ["idle"]


async def test_opening_and_reading_writes_no_entry(open_session):
    store = ScriptedStore()
    await run_for_value(await open_session(store), "const a = 1;")
    reopened_store = store.copy()
    executor = await open_session(reopened_store)
    assert await executor.get("a") == 1
    await executor.aclose()
    assert reopened_store.records == store.records


async def test_new_options_apply_only_to_later_runs(open_session):
    store = ScriptedStore()
    await run_for_value(await open_session(store, timezone="Asia/Tokyo"), "const hour = new Date(0).getHours();")
    executor = await open_session(store.copy(), {"other": 1}, timezone="Europe/Oslo")
    assert await run_for_value(executor, "[hour, new Date(0).getHours(), other];") == [9, 1, 1]


async def test_call_start_is_committed_before_tool_runs(open_session):
    store = ScriptedStore()
    executor = await open_session(store, {"inspect": lambda: b'["CallStarted",1]' in store.records[-1]})
    assert await run_for_value(executor, "await inspect();") is True


async def test_interrupted_call_is_unknown_and_not_repeated(crash_during_call, open_session, record):
    source = "console.log(await record(1)); try { await pause(); } catch { await record('retry'); }"
    executor = await open_session(await crash_during_call(source), {"record": record, "pause": record})
    assert (executor.interrupted, executor.pending_approvals) == (True, [])
    result = await executor.resume().result
    assert (result.error.type, result.logs) == ("crash", "1\n")
    assert (get_outcomes(result), record.values) == ([("record", "ok"), ("pause", "unknown")], [1])
    assert not executor.has_unfinished_run


async def test_idempotent_call_is_retried_with_same_key(open_session):
    store, gate, keys = ScriptedStore(), Gate(), []

    async def charge():
        keys.append(get_current_call().idempotency_key)
        return await gate.wait() if len(keys) == 1 else len(keys)

    context = {"charge": tool(charge, idempotent=True)}
    (await open_session(store, context)).run("[await charge(), await charge()];")
    await gate.reached.wait()
    result = await (await open_session(store.copy(), context)).resume().result
    assert (result.value, result.error) == ([2, 3], None)
    assert keys[0] == keys[1] != keys[2]


async def test_interrupted_prefetch_tool_is_repeated(crash_during_call, open_session, record):
    store = await crash_during_call("await record(1); await pause(2);", prefetch=True)
    executor = await open_session(store, {"record": record, "pause": tool(record, prefetch=True)})
    assert ((await executor.resume().result).value, record.values) == (2, [1, 2])


async def test_interrupted_source_resumes_with_truncated_error(open_session, record):
    store, gate = ScriptedStore(), Gate()
    (await open_session(store)).run(stream_items("const a = await record(1); await record(", gate))
    await wait_until(lambda: b"CallEnded" in b"".join(store.records))
    executor = await open_session(store.copy())
    result = await executor.resume().result
    assert (result.error.type, get_outcomes(result), record.values) == ("truncated", [("record", "ok")], [1])
    assert await executor.release_worker()
    assert await executor.get("a") == 1


async def test_abandoned_calls_are_reported_even_if_next_run_crashes(crash_during_call, open_session, record):
    store, gate = await crash_during_call("await record('first'); await pause();"), Gate()
    executor = await open_session(store, {"record": record, "pause": gate.wait})
    executor.run("await record('second'); await pause();")
    await gate.reached.wait()
    executor = await open_session(store.copy())
    result = await executor.run("1;").result
    assert [call.outcome for call in result.abandoned_calls] == ["ok", "unknown", "ok", "unknown"]
    assert 'record("first"): done' in str(result)


async def test_describe_runs_reports_sources_and_results(crash_during_call, open_session):
    executor = await open_session(await crash_during_call("await pause();"))
    assert "It has not finished" in await executor.describe_runs()
    await run_for_value(executor, "await record(41) + 1;")
    description = await executor.describe_runs(1)
    assert description.startswith("```ts\nawait record(41) + 1;\n```\nValue: 42")
    assert "record(41): done" in description


async def test_resumed_call_to_removed_tool_is_refused(open_session, record):
    store = ScriptedStore()
    executor = await open_session(store, {"send": tool(record, approve=lambda _: DEFER)})
    await executor.run("await send(1).catch((error) => error.message);").result
    executor = await open_session(store.copy(), {"other": record})
    result = await executor.resume({executor.pending_approvals[0].id: True}).result
    assert (result.value, record.values) == ("There is no tool named send", [])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda store: store.records.pop(0), "Record 1 .* is damaged: its checksum"),
        (lambda store: store.records.append(store.records[-1]), "is damaged: its checksum"),
        (lambda store: store.records.append(store.records.pop()[:-3]), "is damaged: its checksum"),
        (lambda store: store.records.insert(1, b"\x00junk"), "Record 2 .* no format header"),
        (lambda store: store.records.append(b"forerun-journal 2 new\n"), "format version 2.*Upgrade forerun"),
        (lambda store: rewrite_records(store, "record(1)", "record(2)"), "call 1, to record, has different arguments"),
        (lambda store: rewrite_records(store, "await record(1)", "1"), "Run 1 replays differently"),
        (lambda store: rewrite_records(store, "const a", "record(0); const a"), "Run 1 replays differently"),
    ],
    ids=["missing", "repeated", "truncated", "junk", "newer", "other arguments", "fewer calls", "more calls"],
)
async def test_unusable_journal_raises_and_is_left_untouched(open_session, create_executor, record, damage, message):
    store = ScriptedStore()
    await run_for_value(await open_session(store), "const a = await record(1);")
    store = store.copy()
    damage(store)
    damaged_records = list(store.records)
    with pytest.raises(JournalError, match=message):
        await open_session(store)
    unstarted_executor = create_executor(store=store, session_id="chat", context={"record": record})
    error = await run_for_error(unstarted_executor, "await record(3);")
    await unstarted_executor.aclose()
    assert (error.type, type(error.exception)) == ("store", JournalError)
    assert (store.records, record.values) == (damaged_records, [1])


async def test_failed_commit_stops_run_before_next_call(open_session, record):
    store = ScriptedStore()
    executor = await open_session(store, {"record": record, "fillDisk": lambda: setattr(store, "is_full", True)})
    result = await executor.run("await fillDisk(); try { await record(1); } catch { await record(2); }").result
    assert ([error.type for error in result.errors], record.values) == (["store"], [])
    assert get_outcomes(result) == [("fillDisk", "ok"), ("record", "refused")]
    assert "db.internal" not in str(result)
    assert (await run_for_error(executor, "await record(3);")).type == "store"


@pytest.mark.parametrize("prefetch", [False, True])
async def test_stale_owner_calls_no_tool(open_session, record, prefetch):
    store = ScriptedStore()
    executor = await open_session(store, {"record": tool(record, prefetch=prefetch)})
    store.is_valid = False
    assert ((await run_for_error(executor, "await record(1);")).type, record.values) == ("store", [])


async def test_close_during_computation_stores_where_it_stopped(open_session, record):
    store = MemoryStore()
    executor = await open_session(store)
    run = executor.run("let count = 0; record(); for (;;) count++;")
    await record.called.wait()
    await executor.aclose()
    assert (await run.result).error.type == "cancelled"
    executor = await open_session(store)
    assert not executor.has_unfinished_run
    assert await executor.get("count") > 0


async def test_reasoning_flag_is_stored(open_session):
    store = ScriptedStore()
    executor = await open_session(store)
    executor.starts_in_reasoning = True
    await executor.run("1;").result
    assert (await open_session(store.copy())).starts_in_reasoning


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"store": MemoryStore()}, "given together"),
        ({"session_id": "chat"}, "given together"),
        ({"store": "sqlite:///sessions.db", "session_id": "chat"}, "store must be a SessionStore"),
        ({"store": MemoryStore(), "session_id": 42}, "session_id must be"),
    ],
)
async def test_invalid_store_options_are_rejected(create_executor, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        create_executor(**options)
