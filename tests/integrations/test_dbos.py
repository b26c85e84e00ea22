import asyncio
import os
import socket
import sys
from pathlib import Path

import pytest

from forerun import LeaseLostError, SessionStore
from forerun.integrations.dbos.conversation import Conversation
from tests.support.databases import execute_sql
from tests.support.queued_turns import create_queue

ROOT = Path(__file__).parents[2]


@pytest.fixture
def effect_log(tmp_path):
    (path := tmp_path / "effects.txt").touch()
    return path


async def run_turn(queue, code, **options):
    return await queue.wait_for_outcome(await queue.submit("chat", code, **options))


async def crash_worker(url, effect_log, crash_point, code):
    arguments = ["-m", "tests.support.queued_turns", url, effect_log, crash_point, code]
    process = await asyncio.create_subprocess_exec(sys.executable, *arguments, cwd=ROOT)
    assert await process.wait() == 9
    execute_sql(url, "UPDATE forerun_sessions SET lease_expires_at = 1")  # Skips the wait for the leases to expire.


async def test_turns_share_variables_run_once_and_wait_for_approval(database_url, effect_log):
    async with create_queue(database_url, effect_log) as queue:
        for _ in range(2):
            await queue.submit("chat", "const first = await pay('a');", turn_id="same")
        suspended = await run_turn(queue, "for (const name of ['b', 'c']) console.log(first, await refund(name));")
        events = [event async for event in queue.follow_events("same")]
        assert [event.result for event in events if event.type == "call_ended"] == ["paid a"]
        assert events[-1].status == "completed"
        failed = await queue.wait_for_outcome(await queue.submit("other", "raise"))
        assert (failed.status, failed.message) == ("failed", "The turn failed with ConnectionError.")
    assert suspended.status == "suspended"
    assert effect_log.read_text().split() == ["a"]

    async with create_queue(database_url, effect_log) as queue:
        (first,) = (await queue.get_last_outcome("chat")).pending_approvals
        assert first.arguments == {"name": "b"}
        turn_ids = [await queue.decide("chat", {first.id: True}) for _ in range(2)]
        resumed, repeated = [await queue.wait_for_outcome(turn_id) for turn_id in turn_ids]
        assert (resumed.status, repeated.status) == ("suspended", "failed")
        final = await queue.wait_for_outcome(await queue.decide("chat", {resumed.pending_approvals[0].id: True}))
        roles = [message["role"] for message in await queue.get_messages("chat")]
    assert final.status == "completed"
    assert "paid a paid b\npaid a paid c" in final.text
    assert roles == ["user", "assistant", "tool", "assistant"] * 2
    assert effect_log.read_text().split() == ["a", "b", "c"]


async def test_other_process_finishes_a_turn_that_crashed_in_a_call(postgresql_url, effect_log):
    await crash_worker(
        postgresql_url, effect_log, "pay b", "await pay('a'); await pay('b').catch(String); await pay('c');"
    )
    async with create_queue(postgresql_url, effect_log) as queue:
        outcome = await queue.wait_for_outcome("message")
    assert outcome.status == "completed"
    assert "already run" in outcome.text
    assert 'pay("b"): unknown' in outcome.text
    assert effect_log.read_text().split() == ["a", "b"]


@pytest.mark.parametrize(("crash_point", "expected_effects"), [("pay b", ["a", "b"]), ("answer", ["a", "b", "c"])])
async def test_other_process_finishes_an_approved_run(sqlite_url, effect_log, crash_point, expected_effects):
    code = "await refund('a'); await pay('b').catch(String); console.log(await pay('c'));"
    await crash_worker(sqlite_url, effect_log, crash_point, code)
    async with create_queue(sqlite_url, effect_log) as queue:
        outcome = await queue.wait_for_outcome("decision")
    assert outcome.status == "completed"
    assert ("paid c" if "c" in expected_effects else 'pay("b"): unknown') in outcome.text
    assert effect_log.read_text().split() == expected_effects


async def test_earlier_attempt_cannot_overwrite_the_checkpoint(sqlite_url):
    store = SessionStore(sqlite_url)
    await (earlier := await Conversation.load(store, "chat")).save()
    await (await Conversation.load(store, "chat")).save()
    with pytest.raises(LeaseLostError, match="taken over"):
        await earlier.save()


async def test_fastapi_example_refunds_each_order_once(tmp_path):
    import httpx

    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    environment = {name: value for name, value in os.environ.items() if name not in ("OPENAI_API_KEY", "DATABASE_URL")}
    pipe = asyncio.subprocess.PIPE
    server = await asyncio.create_subprocess_exec(
        sys.executable,
        ROOT / "examples" / "durable_fastapi.py",
        cwd=tmp_path,
        env=environment | {"PORT": str(port)},
        stdout=pipe,
        stderr=pipe,
    )
    try:
        while b"startup complete" not in (line := await server.stderr.readline()):
            assert line
        transport = httpx.AsyncHTTPTransport(retries=5)
        async with httpx.AsyncClient(
            base_url=f"http://127.0.0.1:{port}/chats/42", transport=transport, timeout=90
        ) as client:
            (approval,) = (await client.post("/messages", json={"text": "Refund them."})).json()["pending_approvals"]
            outcome = (await client.post("/decisions", json={approval["id"]: True})).json()
    finally:
        server.terminate()
        output, _ = await server.communicate()
    assert "Refunded 250.0 for A-2" in outcome["text"]
    assert [output.count(b"refunds A-1"), output.count(b"refunds A-2")] == [1, 1]
