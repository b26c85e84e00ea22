"""Behaviour that every integration shares, with every API."""

import asyncio
import contextlib
import threading

import psutil
import pytest

from forerun import SandboxError
from forerun.sandbox import Worker
from tests.support.agents import AGENTS, run_capability, run_middleware, run_sdk, run_sync_middleware
from tests.support.providers import APIS, CUT_OFFS, FAILURES, STALL, TIMEOUT_SECONDS, call, code_call, text, thinking

every_agent = pytest.mark.parametrize("agent", AGENTS)
every_api = pytest.mark.parametrize("api", APIS)
every_framework = pytest.mark.parametrize("agent", [run_capability, run_middleware, run_sync_middleware])


@every_agent
@every_api
async def test_tool_starts_while_call_streams_and_model_gets_results(provider, mail, agent, api):
    first = code_call('const n = await send({ to: "ada" });', mail.first, "\nconsole.log(`number ${n}`)")
    second = code_call("console.log(`then ${await send({ to: `bob${n}` })}`)", id="call_2")
    provider.reply(thinking('```ts\nsend({ to: "nobody" });\n```'), first, second)
    provider.reply(text("Sent."))
    assert await agent(provider, api, mail) == "Sent."
    assert mail.sent == ["ada", "bob41"]
    assert provider.sent().index("number 41") < provider.sent().index("then 42")
    if agent is not run_sdk:
        [tool] = provider.requests[0]["tools"]
        assert "Send the letter" in tool.get("function", tool)["description"]
        assert tool.get("eager_input_streaming", False) == (api == "anthropic")


@every_agent
@every_api
@pytest.mark.parametrize("ending", CUT_OFFS + FAILURES)
async def test_truncated_call_runs_complete_statements_once(provider, mail, agent, api, ending):
    code = code_call('await send({ to: "ada" });', mail.first, '\nawait send({ to: "half" })', closed=False)
    provider.reply(code, ending=ending)
    provider.reply(text("Sorry."))
    raises = ending in FAILURES and agent is not run_sdk
    with pytest.raises(Exception, match=r"(?i)overloaded|connection") if raises else contextlib.nullcontext():
        assert await agent(provider, api, mail) == "Sorry."
        assert "truncated" in provider.sent().lower() or ending in FAILURES
    assert mail.sent == ["ada"]


@every_agent
async def test_call_after_failed_call_does_not_run(provider, mail, agent):
    provider.reply(code_call("null.x;"), code_call('await send({ to: "ada" });', id="call_2"))
    provider.reply(text("Sorry."))
    assert await agent(provider, "openai-chat", mail) == "Sorry."
    assert "TypeError" in provider.sent()
    assert mail.sent == []


@every_agent
@pytest.mark.parametrize(
    ("block", "expected_message"),
    [
        (call('{"program": "1"}'), "have no"),
        (call('{"code": 1}'), "not a string"),
        (code_call("await send({});"), "to"),
    ],
)
async def test_model_can_correct_invalid_call(provider, mail, agent, block, expected_message):
    provider.reply(block)
    provider.reply(code_call('await send({ to: "ada" });', id="call_2"))
    provider.reply(text("Sent."))
    assert await agent(provider, "openai-chat", mail) == "Sent."
    assert expected_message in provider.requests[1]["messages"][-1]["content"]
    assert mail.sent == ["ada"]


@every_agent
async def test_calls_with_repeated_ids_each_run(provider, mail, agent):
    provider.reply(code_call('await send({ to: "ada" });'))
    provider.reply(code_call('await send({ to: "bob" });'))
    provider.reply(text("Sent."))
    assert await agent(provider, "openai-chat", mail) == "Sent."
    assert mail.sent == ["ada", "bob"]


@pytest.fixture
def worker_started(monkeypatch, isolated_resources):
    started, start = threading.Event(), Worker.start

    async def start_and_notify(spec, **options):
        worker = await start(spec, **options)
        started.set()
        return worker

    monkeypatch.setattr(Worker, "start", start_and_notify)
    return started


@every_framework
async def test_worker_starts_before_reply_and_ends_without_code(provider, mail, agent, worker_started):
    provider.reply(text(worker_started, "Hello."))
    assert await agent(provider, "openai-chat", mail) == "Hello."
    assert psutil.Process().children() == []


@pytest.mark.parametrize("agent", [run_capability, run_middleware])
async def test_cancellation_before_code_leaves_no_worker(provider, mail, agent, worker_started):
    provider.reply(text(worker_started, STALL))
    task = asyncio.create_task(agent(provider, "openai-chat", mail))
    assert await asyncio.to_thread(provider.stalled.wait, TIMEOUT_SECONDS)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert psutil.Process().children() == []


@every_framework
async def test_answer_without_code_does_not_wait_for_worker(provider, mail, agent, monkeypatch):
    monkeypatch.setattr(Worker, "start", lambda *_, **__: asyncio.Event().wait())
    provider.reply(text("Hello."))
    assert await agent(provider, "openai-chat", mail) == "Hello."


@every_framework
async def test_worker_start_failure_affects_only_reply_with_code(provider, mail, agent, monkeypatch):
    async def refuse(*_, **__):
        raise SandboxError("no Landlock here")

    monkeypatch.setattr(Worker, "start", refuse)
    provider.reply(text("Hello."))
    assert await agent(provider, "openai-chat", mail) == "Hello."
    provider.reply(code_call("1;"))
    with pytest.raises(SandboxError, match="no Landlock here"):
        await agent(provider, "openai-chat", mail)
