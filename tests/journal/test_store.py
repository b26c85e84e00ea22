import asyncio
import gc
import socket
import stat
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from forerun.journal.store import LeaseLostError, SessionBusyError, SessionStore, StoreError, database_thread
from tests.support.databases import execute_sql
from tests.support.processes import wait_until

EXPIRE_LEASES = "UPDATE forerun_sessions SET lease_expires_at = 1"


@pytest.fixture
def store(database_url):
    return SessionStore(database_url)


async def write_session(store, session_id, *entries, status=None):
    lease = await store.acquire(session_id)
    await lease.append(entries, status)
    await lease.release()


async def read_session(store, session_id):
    lease = await store.acquire(session_id, lock_timeout=0)
    try:
        return await lease.read_entries()
    finally:
        await lease.release()


def run_python(source, *arguments):
    prelude = "import asyncio, os, sys\nfrom forerun import SessionStore\nstore = SessionStore(sys.argv[1])\n"
    return subprocess.Popen([sys.executable, "-c", prelude + source, *arguments], stdout=subprocess.PIPE, text=True)


async def test_entries_round_trip_through_another_store(store, database_url):
    entries = [b"", b"\x00\xff'; DROP TABLE forerun_entries; --", bytes(range(256)) * 4000]
    await write_session(store, "a'\"%_ é\n", *entries)
    assert await read_session(SessionStore(database_url), "a'\"%_ é\n") == entries


async def test_concurrent_appends_keep_their_order(store):
    leases = [await store.acquire(f"session-{index}") for index in range(5)]
    writes = [lease.append([b"%d" % index]) for index in range(60) for lease in leases]
    writes.pop(7).cancel()
    await asyncio.gather(*writes)
    for lease in leases:
        assert await lease.read_entries() == [b"%d" % index for index in range(60)]


async def test_second_owner_times_out_or_waits_for_release(store, database_url):
    other_store = SessionStore(database_url)
    lease = await store.acquire("chat")
    for contender in (store, other_store):
        with pytest.raises(SessionBusyError, match=r"'chat'.*lock_timeout=0"):
            await contender.acquire("chat", lock_timeout=0)
    waiter = asyncio.create_task(other_store.acquire("chat"))
    await lease.append([b"1"])
    await lease.release()
    assert await (await waiter).read_entries() == [b"1"]
    assert not lease.is_valid


async def test_stale_owner_cannot_write_or_release(store, database_url, monkeypatch):
    monkeypatch.setattr(database_thread.DatabaseThread, "_renew_leases", lambda _: None)
    stale = await store.acquire("chat")
    execute_sql(database_url, EXPIRE_LEASES)
    current = await SessionStore(database_url).acquire("chat", lock_timeout=0)
    with pytest.raises(LeaseLostError, match="taken over"):
        await stale.append([b"stale"])
    assert not stale.is_valid
    await stale.release()
    await current.append([b"current"])
    assert await current.read_entries() == [b"current"]


async def test_renewal_extends_own_lease_and_detects_takeover(store, database_url, monkeypatch):
    monkeypatch.setattr(database_thread, "RENEWAL_INTERVAL_SECONDS", 0.01)
    kept, lost = await store.acquire("kept"), await store.acquire("lost")
    execute_sql(database_url, EXPIRE_LEASES)
    execute_sql(database_url, "UPDATE forerun_sessions SET lease_token = 'other' WHERE session_id = 'lost'")
    await wait_until(lambda: not lost.is_valid)
    assert kept.is_valid
    assert store.list_sessions("kept")[0].is_locked


async def test_lock_of_killed_owner_expires_within_ten_seconds(store, database_url):
    with run_python("lease = asyncio.run(store.acquire('chat'))\nos._exit(0)", database_url):
        pass
    assert store.list_sessions()[0].is_locked
    execute_sql(database_url, "UPDATE forerun_sessions SET lease_expires_at = lease_expires_at - 9")
    assert await read_session(store, "chat") == []


async def test_unreleased_lease_is_freed_at_collection_and_at_exit(store, database_url):
    await store.acquire("collected")
    gc.collect()
    with run_python("lease = asyncio.run(store.acquire('exited'))", database_url):
        pass
    await wait_until(lambda: not any(session.is_locked for session in store.list_sessions()))
    assert [session.is_locked for session in store.list_sessions()] == [False, False]


def test_forked_child_gets_its_own_connection_and_no_lease(database_url):
    source = """
import warnings
warnings.simplefilter("ignore", DeprecationWarning)
async def append(lease):
    await lease.append([b"x"])
    return await lease.read_entries()
lease = asyncio.run(store.acquire("parent"))
if os.fork() == 0:
    print(lease.is_valid, asyncio.run(append(asyncio.run(store.acquire("child")))), flush=True)
    sys.exit()
os.wait()
print(lease.is_valid, asyncio.run(append(lease)))
"""
    assert run_python(source, database_url).communicate()[0] == "False [b'x']\nTrue [b'x']\n"


async def test_stores_that_start_together_create_the_tables_once(database_url):
    stores = [SessionStore(database_url) for _ in range(6)]
    outcomes = await asyncio.gather(*(s.acquire("chat", lock_timeout=0) for s in stores), return_exceptions=True)
    assert sorted(type(outcome).__name__ for outcome in outcomes) == ["SessionBusyError"] * 5 + ["SessionLease"]


async def test_list_filters_by_exact_prefix_and_status(store):
    for session_id, status in [("user_1/a", None), ("USER_1/b", None), ("userX1/c", "suspended")]:
        await write_session(store, session_id, b"x", status=status)
    (session,) = store.list_sessions("user_1/")
    assert (session.session_id, session.status, session.is_locked) == ("user_1/a", "idle", False)
    assert abs(session.updated_at - datetime.now(UTC)) < timedelta(minutes=10)
    assert [session.session_id for session in store.list_sessions(status="suspended")] == ["userX1/c"]


async def test_delete_removes_entries_and_metadata_unless_open(store, database_url):
    lease = await store.acquire("chat")
    await lease.append([b"secret"])
    store.set_metadata("chat", "title", "secret")
    with pytest.raises(SessionBusyError):
        store.delete_session("chat")
    await lease.release()
    assert [store.delete_session("chat"), store.delete_session("chat")] == [True, False]
    assert execute_sql(database_url, "SELECT 1 FROM forerun_entries UNION SELECT 1 FROM forerun_metadata") == []


async def test_expire_keeps_recent_and_open_sessions(store, database_url):
    await write_session(store, "old", b"x")
    lease = await store.acquire("open")
    execute_sql(database_url, "UPDATE forerun_sessions SET updated_at = updated_at - 7200")
    await write_session(store, "recent", b"x")
    assert store.expire_sessions(timedelta(hours=1)) == 1
    assert [session.session_id for session in store.list_sessions()] == ["recent", "open"]
    assert lease.is_valid


def test_metadata_round_trips_and_is_replaced(store):
    store.set_metadata("a", "title", "first")
    store.set_metadata("a", "title", {"text": "NUL \0, lone \udc00", "id": 2**70})
    store.set_metadata("b", "title", [])
    assert store.get_metadata("a", "title") == {"text": "NUL \0, lone \udc00", "id": 2**70}
    assert store.get_metadata("a", "other") is None
    assert store.list_metadata("title", prefix="b") == {"b": []}


def test_replace_metadata_requires_the_expected_value(store):
    attempts = [(None, {"n": 1}), (None, {"n": 2}), ({"n": 1}, {"n": 3}), ({"n": 1}, {"n": 4})]
    assert [store.replace_metadata("a", "state", *attempt) for attempt in attempts] == [True, False, True, False]
    assert store.get_metadata("a", "state") == {"n": 3}


async def test_named_lock_is_exclusive_and_is_not_a_session(store, database_url):
    lock = await store.acquire_lock("job")
    with pytest.raises(SessionBusyError):
        await store.acquire_lock("job", lock_timeout=0)
    assert store.list_sessions() == []
    await lock.release()
    assert execute_sql(database_url, "SELECT 1 FROM forerun_sessions") == []


@pytest.mark.parametrize("entry_index", [0, 1, 2])
async def test_missing_entry_is_reported(store, database_url, entry_index):
    await write_session(store, "chat", b"0", b"1", b"2")
    execute_sql(database_url, f"DELETE FROM forerun_entries WHERE entry_index = {entry_index}")
    with pytest.raises(StoreError, match=r"'chat' is damaged: expected 3"):
        await read_session(store, "chat")


async def test_newer_schema_is_refused_and_unchanged(store, database_url):
    await write_session(store, "chat", b"x")
    execute_sql(database_url, "UPDATE forerun_schema SET version = 99")
    with pytest.raises(StoreError, match=r"schema version 99.*Upgrade forerun"):
        await SessionStore(database_url).acquire("new")
    assert execute_sql(database_url, "SELECT session_id FROM forerun_sessions") == [("chat",)]


async def test_full_disk_fails_this_and_every_later_append(sqlite_url):
    store = SessionStore(sqlite_url)
    lease = await store.acquire("chat")
    await lease.append([b"kept"])
    store._thread.run_transaction(lambda connection: connection.exec_driver_sql("PRAGMA max_page_count = 1").all())
    for entry in (bytes(2**20), b"small"):
        with pytest.raises(StoreError, match="disk is full"):
            await lease.append([entry])
    await lease.release()
    assert await read_session(SessionStore(sqlite_url), "chat") == [b"kept"]


async def test_closed_server_connection_is_reopened(postgresql_url):
    lease = await SessionStore(postgresql_url).acquire("chat")
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    assert execute_sql(postgresql_url, f"SELECT pg_terminate_backend(pid, 5000) {others}")
    await lease.append([b"x"])
    assert await lease.read_entries() == [b"x"]


async def test_unreachable_server_error_omits_the_password():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        store = SessionStore(f"postgres://user:swordfish@127.0.0.1:{unused.getsockname()[1]}/db")
        with pytest.raises(StoreError, match="refused") as raised:
            await store.acquire("chat")
    assert "swordfish" not in f"{raised.value} {store!r}"


async def test_file_that_is_not_a_database_is_left_unchanged(tmp_path):
    (path := tmp_path / "notes.txt").write_text("important " * 100)
    with pytest.raises(StoreError, match=r"notes\.txt.*not a database"):
        await SessionStore(path).acquire("chat")
    assert path.read_text() == "important " * 100


async def test_sqlite_file_is_private_and_independent_of_later_chdir(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = SessionStore("sqlite:///new directory/sessions.db")
    monkeypatch.chdir("/")
    await write_session(store, "chat", b"x")
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "new directory").iterdir()} == {0o600}


async def test_in_memory_database_survives_disconnect():
    store = SessionStore("sqlite://")
    await write_session(store, "chat", b"x")
    store._thread.database.disconnect()
    assert await read_session(store, "chat") == [b"x"]


@pytest.mark.parametrize("url", ["sessions.db", "mysql://host/db", ""])
def test_unsupported_url_is_refused(url):
    with pytest.raises(ValueError, match="url must"):
        SessionStore(url)


@pytest.mark.parametrize("session_id", ["", "a\0b", "\udc00", "x" * 513, 42], ids=range(5))
async def test_invalid_session_id_is_refused(sqlite_url, session_id):
    with pytest.raises((TypeError, ValueError), match="session_id must"):
        await SessionStore(sqlite_url).acquire(session_id)
