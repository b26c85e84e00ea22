import asyncio
import json
import threading
from dataclasses import dataclass
from itertools import groupby

import openai
import pytest

from forerun import DEFER, MemoryStore, StreamingExecutor, tool
from forerun.agent import events, resume_tool_calls, run_tool_calls, stream_tool_calls, stream_turn
from tests.support.provider_requests import check_conversation
from tests.support.providers import ALL_APIS, PNG, STALL, TIMEOUT_SECONDS, build_user_message, call, code_call, text

LOOP = 'for (const to of ["ada", "bob"]) console.log(await send(to));'


def select_events(turn_events, event_type):
    return [event for event in turn_events if isinstance(event, event_type)]


async def wait_for_event(turn, event_type):
    return await anext(event async for event in turn if isinstance(event, event_type))


async def test_events_cover_text_code_statements_calls_output_and_usage(provider, executor):
    provider.reply(text("On it."), code_call(LOOP))
    turn = stream_tool_calls(executor, provider.stream("anthropic"))
    received = [event async for event in turn]
    types = [name for name, _ in groupby(event.type for event in received)]
    assert types[:4] + types[-3:] == [
        "reply_started",
        "text_delta",
        "run_started",
        "code_delta",
        "run_ended",
        "reply_ended",
        "turn_ended",
    ]
    assert "".join(event.text for event in select_events(received, events.CodeDelta)) == LOOP
    assert select_events(received, events.CodeEnded) == [events.CodeEnded("call_1", LOOP)]
    assert select_events(received, events.StatementEnded) == [events.StatementEnded("call_1", 0, len(LOOP), 1)]
    assert select_events(received, events.CallStarted | events.CallEnded | events.OutputDelta) == [
        events.CallStarted("call_1", 0, "send", ["ada"]),
        events.CallEnded("call_1", 0, "send", ["ada"], "ok", 41),
        events.OutputDelta("call_1", "41\n"),
        events.CallStarted("call_1", 1, "send", ["bob"]),
        events.CallEnded("call_1", 1, "send", ["bob"], "ok", 42),
        events.OutputDelta("call_1", "42\n"),
    ]
    assert (received[-1].status, received[-1].usage.total_tokens) == ("completed", 3)
    assert (await turn.result).results["call_1"].logs == "41\n42\n"
    assert [events.parse_event(json.loads(json.dumps(event.to_dict()))) for event in received] == received


async def test_events_expose_only_what_the_code_receives(provider):
    @dataclass
    class User:
        name: str

    @dataclass
    class StoredUser(User):
        password_hash: str

    def get_user() -> User:
        return StoredUser("Ada", "secret")

    def connect() -> None:
        raise OSError("password=secret")

    provider.reply(code_call("await get_user(); await connect();"))
    async with StreamingExecutor(context={"get_user": get_user, "connect": connect}) as executor:
        received = [event async for event in stream_tool_calls(executor, provider.stream("anthropic"))]
    assert [(event.outcome, event.result) for event in select_events(received, events.CallEnded)] == [
        ("ok", {"name": "Ada"}),
        ("error", None),
    ]
    assert "secret" not in json.dumps([event.to_dict() for event in received])


async def test_turn_continues_after_its_consumer_disconnects(provider, mail, executor):
    gate = threading.Event()
    provider.reply(code_call('await send("ada");', gate, 'await send("bob");'))
    turn = stream_tool_calls(executor, provider.stream("openai-chat"))
    await wait_for_event(turn, events.CallEnded)
    waiter, received_count = asyncio.ensure_future(turn.result), len(turn.events)
    waiter.cancel()
    gate.set()
    missed = [event async for event in turn.follow(received_count)]
    assert [event.args for event in select_events(missed, events.CallEnded)] == [["bob"]]
    assert (mail.sent, turn.is_done, len((await turn.result).messages)) == (["ada", "bob"], True, 2)


async def test_cancel_reports_what_ran(provider, mail):
    async def wait_forever():
        await asyncio.Event().wait()

    provider.reply(code_call('await send("ada"); await wait();', STALL))
    async with StreamingExecutor(context={"send": mail.send, "wait": wait_forever}) as executor:
        messages = [build_user_message("anthropic", "Go")]
        turn = stream_turn(executor, messages, lambda messages: provider.stream("anthropic", messages=messages))
        async for event in turn:
            if isinstance(event, events.CallStarted) and event.name == "wait":
                turn.cancel()
    assert [event.outcome for event in select_events(turn.events, events.CallEnded)] == ["ok", "unknown"]
    assert (turn.events[-1].status, len(provider.requests)) == ("cancelled", 1)
    check_conversation("anthropic", messages)
    assert await asyncio.to_thread(provider.hung_up.wait, TIMEOUT_SECONDS / 2)


async def test_cancel_before_the_first_event_runs_nothing(provider, mail, executor):
    provider.reply(code_call('await send("ada");'))
    turn = stream_tool_calls(executor, await provider.stream("anthropic"))
    turn.cancel()
    assert ((await turn.result).results, mail.sent) == ({}, [])


async def test_failed_request_ends_the_events_with_its_class_name(provider, executor, caplog):
    turn = stream_tool_calls(executor, provider.stream("openai-chat"))
    assert [event async for event in turn][-1] == events.TurnEnded("failed", "The turn failed with BadRequestError.")
    assert "Error code: 400" in caplog.text
    with pytest.raises(openai.BadRequestError):
        await turn.result


async def test_stream_turn_answers_unknown_tools_and_bounds_steps(provider, executor):
    provider.reply(call('{"to": "ada"}', name="send"))
    provider.reply(code_call("1;", id="call_2"))
    messages = [build_user_message("openai-chat", "Go")]
    turn = stream_turn(
        executor, messages, lambda messages: provider.stream("openai-chat", messages=messages), max_steps=2
    )
    assert "after 2 replies" in (await turn.result).message
    assert "Call it from code" in provider.sent()
    check_conversation("openai-chat", messages)


@pytest.mark.parametrize("api", ALL_APIS)
async def test_deferred_approvals_resume_from_messages_in_other_executors(provider, mail, api):
    options = {"context": {"send": tool(mail.send, approve=lambda _: DEFER)}, "store": MemoryStore(), "session_id": "s"}
    provider.reply(code_call(LOOP), code_call('await send("later");', id="call_2"))
    provider.reply(text("Sent."))
    messages, decisions, statuses = [build_user_message(api, "Go")], None, []
    for _ in range(3):
        async with StreamingExecutor(**options) as executor:
            turn = stream_turn(
                executor, messages, lambda messages: provider.stream(api, messages=messages), decisions=decisions
            )
            last_event = [event async for event in turn][-1]
        statuses.append((last_event.status, [approval.arguments for approval in last_event.pending_approvals]))
        decisions = {approval.id: True for approval in last_event.pending_approvals}
        messages = json.loads(json.dumps(messages))
    assert statuses == [("suspended", [{"to": "ada"}]), ("suspended", [{"to": "bob"}]), ("completed", [])]
    assert (mail.sent, select_events(turn.events, events.RunStarted)[0].code) == (["ada", "bob"], LOOP)
    check_conversation(api, provider.get_conversation())
    assert ("41\\n42" in provider.sent(), "Suspended" in provider.sent()) == (True, False)


@pytest.mark.parametrize("api", ALL_APIS)
async def test_stream_turn_runs_fences_and_returns_results_as_user_messages(provider, mail, api):
    provider.reply(text('Like ```ts\nawait send("no");'))
    provider.reply(text('Sure.\n```ts\nawait send("ada");', mail.first, "\nawait screenshot()\n```"))
    provider.reply(text("Sent."))
    messages = [build_user_message(api, "Go")]
    async with StreamingExecutor(context={"send": mail.send, "screenshot": lambda: PNG}) as executor:
        turn = stream_turn(executor, messages, lambda messages: provider.stream(api, messages=messages), fences=True)
        assert (await turn.result).status == "whole"
    check_conversation(api, provider.get_conversation())
    assert (mail.sent, len(messages)) == (["ada"], 6)
    for expected in ("starts a line", "await screenshot()", "The result of your code", "iVBORw0KGgo"):
        assert expected in provider.sent()


@pytest.mark.parametrize("api", ALL_APIS)
async def test_resumed_run_sends_its_images(provider, api):
    provider.reply(code_call("await screenshot();"))
    provider.reply(text("A pixel."))
    messages = [build_user_message(api, "Go")]
    async with StreamingExecutor(context={"screenshot": tool(lambda: PNG, approve=lambda _: DEFER)}) as executor:
        for _ in range(2):
            decisions = {request.id: True for request in executor.pending_approvals} or None
            await stream_turn(
                executor, messages, lambda messages: provider.stream(api, messages=messages), decisions=decisions
            ).result
    check_conversation(api, provider.get_conversation())
    assert provider.sent().count("iVBORw0KGgo") == 1


async def test_copy_of_the_suspended_result_in_a_user_message_stays_text(provider, mail):
    provider.reply(code_call('await send("ada");'))
    async with StreamingExecutor(context={"send": tool(mail.send, approve=lambda _: DEFER)}) as executor:
        turn = await run_tool_calls(executor, provider.stream("openai-chat"))
        earlier_text, copied_text = "Go\n[Suspended run: call_1, approval: 0a]", turn.messages[-1]["content"]
        messages = [{"role": "user", "content": earlier_text}, *turn.messages, {"role": "user", "content": copied_text}]
        await resume_tool_calls(executor, messages, {turn.pending_approvals[0].id: True})
    assert [message["content"] for message in messages] == [earlier_text, None, "Value: 41", copied_text]


async def test_resume_tool_calls_replaces_the_suspended_result(provider, mail):
    provider.reply(code_call('await send("ada");'))
    async with StreamingExecutor(context={"send": tool(mail.send, approve=lambda _: DEFER)}) as executor:
        turn = await run_tool_calls(executor, provider.stream("openai-chat"))
        [request] = turn.pending_approvals
        with pytest.raises(ValueError, match=r"Add turn\.messages"):
            await resume_tool_calls(executor, [], {request.id: True})
        with pytest.raises(ValueError, match="unknown-id"):
            await resume_tool_calls(executor, turn.messages, {"unknown-id": True})
        result = await resume_tool_calls(executor, turn.messages, {request.id: "Not today."})
    assert (mail.sent, turn.messages[-1]["content"]) == ([], str(result))
    assert "Not today." in str(result)
