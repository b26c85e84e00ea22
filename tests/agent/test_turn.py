"""`executor.run` and `run_tool_calls` over each provider's real SDK, against a loopback server."""

import asyncio
import base64
import json

import openai
import pytest

from forerun import BlockingExecutor, StreamingExecutor, run_tool_calls, tool
from tests.support.provider_events import BASE64_SIGNATURE, SIGNATURE
from tests.support.provider_requests import check_conversation
from tests.support.providers import (
    ALL_APIS,
    APIS,
    CUT_OFFS,
    FAILURES,
    PNG,
    STALL,
    STREAMED_CALL_APIS,
    TIMEOUT_SECONDS,
    build_user_message,
    call,
    code_call,
    freeform_call,
    text,
    thinking,
)

every_api = pytest.mark.parametrize("api", ALL_APIS)


async def send_messages(provider, executor, api, messages):
    """Make the next request through the SDK, check its conversation, and return that as JSON text."""
    provider.reply(text("Done."))
    turn = await run_tool_calls(executor, provider.stream(api, messages=[build_user_message(api, "Go"), *messages]))
    assert (turn.text, turn.is_final) == ("Done.", True)
    check_conversation(api, provider.get_conversation())
    return provider.sent()


@every_api
@pytest.mark.parametrize("form", [{}, {"blocking": True}], ids=["async", "sync"])
async def test_run_starts_fence_before_the_reply_ends(provider, mail, executor, api, form):
    provider.reply(text('Sure.\n```ts\nawait send("ada");', mail.first, '\nawait send("bob")\n```\nDone.'))
    run = executor.run(provider.stream(api, **form))
    transcript = "".join([event.prose or event.statement async for event in run.events])
    assert transcript == 'Sure.\nawait send("ada");await send("bob")Done.'
    assert ((await run.result).value, mail.sent) == (42, ["ada", "bob"])


@every_api
@pytest.mark.parametrize("ending", CUT_OFFS + FAILURES)
async def test_run_skips_truncated_statement(provider, mail, executor, api, ending):
    provider.reply(text('```ts\nawait send("ada");', mail.first, '\nawait send("half")'), ending=ending)
    result = await executor.run(provider.stream(api)).result
    assert (result.error.type, mail.sent) == ("truncated" if ending in CUT_OFFS else "stream", ["ada"])


async def test_reply_without_code_is_reported(provider, executor):
    provider.reply(text("Hello.\n```python\nprint(1)\n```"))
    result = await executor.run(provider.stream("openai-chat")).result
    assert result.error is None
    assert "no code" in str(result).lower()


@every_api
async def test_run_cancel_disconnects_sync_stream_from_silent_server(provider, mail, executor, api):
    provider.reply(text('```ts\nawait send("ada");', STALL))
    run = executor.run(provider.stream(api, blocking=True))
    await asyncio.to_thread(mail.first.wait, TIMEOUT_SECONDS)
    run.cancel()
    assert (await run.result).error.type == "cancelled"
    assert await asyncio.to_thread(provider.hung_up.wait, TIMEOUT_SECONDS / 2)


@pytest.mark.parametrize("api", STREAMED_CALL_APIS)
async def test_call_starts_before_its_arguments_end(provider, mail, executor, api):
    provider.reply(code_call('await send("ada");', mail.first, '\nawait send("bob")'))
    turn = await run_tool_calls(executor, provider.stream(api))
    assert ([result.value for result in turn.results.values()], turn.is_final) == ([42], False)
    assert (turn.usage.input_tokens, turn.usage.output_tokens, turn.usage.total_tokens) == (1, 2, 3)


@every_api
async def test_tool_definition_is_accepted_by_the_sdk(provider, executor, api):
    definition_name = {"vertex": "google", "google-interactions": "openai-responses"}.get(api, api)
    provider.reply(text("Hello."))
    await run_tool_calls(executor, provider.stream(api, tools=[executor.tool_definition(definition_name)]))
    assert "Send the letter" in json.dumps(provider.requests[0])


@every_api
@pytest.mark.parametrize("ending", ["success", *CUT_OFFS, *FAILURES])
async def test_messages_are_accepted_by_the_next_request(provider, mail, executor, api, ending):
    code = code_call('await send("ada");', mail.first, 'await send("half")')
    provider.reply(thinking("Hm."), text("On it."), code, ending=ending)
    turn = await run_tool_calls(executor, provider.stream(api))
    assert mail.sent == (["ada", "half"] if ending == "success" else ["ada"])
    sent = await send_messages(provider, executor, api, turn.messages)
    assert "On it." in sent
    assert ("Value: 42" if ending == "success" else "ada") in sent
    assert (
        "Hm."
        if api in ("openai-chat", "ollama")
        else BASE64_SIGNATURE
        if "google" in api or api == "vertex"
        else SIGNATURE
    ) in sent


@every_api
@pytest.mark.parametrize("last_blocks", [[], [call('{"city": "Os', name="weather")], [text("\n")]])
async def test_truncated_reply_leaves_no_orphaned_reasoning(provider, executor, api, last_blocks):
    provider.reply(text("So."), thinking("Hm."), *last_blocks, ending="length")
    turn = await run_tool_calls(executor, provider.stream(api))
    assert (turn.end.status, turn.other_calls) == ("truncated", [])
    assert "So." in await send_messages(provider, executor, api, turn.messages)


@every_api
async def test_image_reaches_the_model_as_an_image(provider, api):
    provider.reply(code_call("await screenshot();"))
    async with StreamingExecutor(context={"screenshot": lambda: PNG}) as executor:
        turn = await run_tool_calls(executor, provider.stream(api))
        sent = await send_messages(provider, executor, api, turn.messages)
    assert base64.b64encode(PNG).decode() in sent or base64.urlsafe_b64encode(PNG).decode() in sent


@every_api
@pytest.mark.parametrize("ending", ["success", "length", "silent"])
async def test_after_complete_waits_for_the_whole_reply(provider, mail, api, ending):
    async with StreamingExecutor(context={"send": tool(mail.send, after_complete=True)}) as executor:
        provider.reply(code_call('await send("call");'), code_call("1;", id="call_2"), ending=ending)
        results = list((await run_tool_calls(executor, provider.stream(api))).results.values())
        provider.reply(text('```ts\nawait send("fence");\n```\nAnd th'), ending=ending)
        results[1] = await executor.run(provider.stream(api)).result
    assert mail.sent == (["call", "fence"] if ending == "success" else [])
    assert [result.error and result.error.type for result in results] == [
        None if ending == "success" else "truncated"
    ] * 2


async def test_second_call_streams_without_after_complete_tools(provider, mail, executor):
    provider.reply(code_call("1"), code_call('await send("ada");', mail.first, id="call_2"))
    turn = await run_tool_calls(executor, provider.stream("openai-chat"))
    assert [result.value for result in turn.results.values()] == [1, 41]


async def test_session_waits_for_closing_tag_after_a_draft_has_run(provider, mail, executor):
    provider.reply(
        text('```ts\nawait send("draft");', mail.first, '\n```\n</think>\n```ts\nawait send("answer");\n```')
    )
    result = await executor.run(provider.stream("openai-chat")).result
    assert (mail.sent, result.error.type) == (["draft"], "stream")
    assert 'send("draft")' in str(result)
    provider.reply(text('```ts\nawait send("draft");\n```\n</think>\n```ts\nawait send("answer");\n```'))
    result = await executor.run(provider.stream("openai-chat")).result
    assert (mail.sent, result.error) == (["draft", "answer"], None)


@pytest.mark.parametrize(("separator", "call_count"), [("Right.</think>", 1), ("<think>Again.</think>", 2)])
async def test_call_in_reasoning_is_not_repeated_by_the_answer(provider, mail, executor, separator, call_count):
    provider.reply(code_call('await send("ada");'), text(separator), code_call('await send("ada");', id="call_2"))
    turn = await run_tool_calls(executor, provider.stream("openai-chat"))
    assert (len(mail.sent), "inside your reasoning" in str(turn.messages)) == (call_count, call_count == 1)


async def test_async_callbacks_are_awaited(provider, executor):
    provider.reply(text("On it."), code_call("console.log(42);"))
    received = []

    async def on_text(text):
        await asyncio.sleep(0)
        received.append(text)

    async def on_run(run):
        received.append("".join([event.logs async for event in run.events]))

    await run_tool_calls(executor, provider.stream("anthropic"), on_text=on_text, on_run=on_run)
    assert received == ["On it.", "42\n"]


async def test_failing_callbacks_do_not_lose_the_result(provider, mail, executor, caplog):
    def raise_error(_):
        raise ConnectionResetError

    provider.reply(code_call('await send("ada");', mail.first), text("Sent."))
    turn = await run_tool_calls(executor, provider.stream("anthropic"), on_text=raise_error, on_run=raise_error)
    assert (turn.results["call_1"].value, type(turn.end.exception)) == (41, ConnectionResetError)
    assert "on_run" in caplog.text


@pytest.mark.parametrize("api", STREAMED_CALL_APIS)
async def test_failed_code_closes_the_stream(provider, executor, api):
    provider.reply(text("```ts\nnull.x;", STALL))
    assert (await executor.run(provider.stream(api)).result).error.name == "TypeError"
    assert await asyncio.to_thread(provider.hung_up.wait, TIMEOUT_SECONDS / 2)

    provider.hung_up.clear()
    provider.reply(code_call("null.x;", STALL))
    turn = await run_tool_calls(executor, provider.stream(api))
    assert [result.error.name for result in turn.results.values()] == ["TypeError"]
    await send_messages(provider, executor, api, turn.messages)
    assert await asyncio.to_thread(provider.hung_up.wait, TIMEOUT_SECONDS / 2)


async def test_cancelling_turn_stops_its_run_and_closes_the_stream(provider, mail, executor):
    provider.reply(code_call('await send("ada");', STALL))
    turn = asyncio.create_task(run_tool_calls(executor, provider.stream("anthropic")))
    await asyncio.to_thread(mail.first.wait, TIMEOUT_SECONDS)
    turn.cancel()
    await asyncio.wait([turn])
    assert turn.cancelled()
    assert await asyncio.to_thread(provider.hung_up.wait, TIMEOUT_SECONDS / 2)
    assert (await executor.run("1 + 1").result).value == 2


async def test_anthropic_messages_keep_its_blocks(provider, executor):
    provider.reply(thinking("Hm."), text("On it."), code_call("6 * 7"))
    texts, runs = [], []
    turn = await run_tool_calls(executor, provider.stream("anthropic"), on_text=texts.append, on_run=runs.append)
    result = turn.results["call_1"]
    assert ("".join(texts), [await run.result for run in runs], result.value) == ("On it.", [result], 42)
    blocks = [
        {"type": "thinking", "thinking": "Hm.", "signature": "sealed"},
        {"type": "text", "text": "On it."},
        {"type": "tool_use", "id": "call_1", "name": "run_typescript", "input": {"code": "6 * 7"}},
    ]
    answer = {"type": "tool_result", "tool_use_id": "call_1", "content": str(result)}
    assert turn.messages == [{"role": "assistant", "content": blocks}, {"role": "user", "content": [answer]}]


async def test_responses_messages_keep_reasoning_and_freeform_call(provider, mail, executor):
    provider.reply(thinking("Hm."), freeform_call('await send("ada");', mail.first, "6 * 7"))
    turn = await run_tool_calls(executor, provider.stream("openai-responses"))
    reasoning, sent, answer = turn.messages
    assert (reasoning["encrypted_content"], sent["input"]) == ("sealed", 'await send("ada");6 * 7')
    assert answer == {"type": "custom_tool_call_output", "call_id": "call_1", "output": str(turn.results["call_1"])}


@every_api
async def test_other_calls_are_returned_only_if_complete(provider, executor, api):
    complete, truncated = call('{"city": "Oslo"}', id="a", name="weather"), call('{"city": "Os', id="b", name="weather")
    provider.reply(complete, code_call("1"), text("And"), truncated, ending="length")
    turn = await run_tool_calls(executor, provider.stream(api))
    [other_call] = turn.other_calls
    assert (other_call.name, json.loads(other_call.arguments)) == ("weather", {"city": "Oslo"})
    assert ([result.value for result in turn.results.values()], turn.end.status) == ([1], "truncated")
    assert "4 degrees" in await send_messages(
        provider, executor, api, turn.build_messages({other_call.id: "4 degrees"})
    )


@pytest.mark.parametrize("api", [*APIS, "google", "bedrock"])
async def test_calls_of_a_withdrawn_reply_are_not_returned(provider, executor, api):
    provider.reply(call('{"table": "users"}', name="delete"), text("Done"), ending="filter")
    turn = await run_tool_calls(executor, provider.stream(api))
    assert turn.other_calls == []
    assert "users" not in await send_messages(provider, executor, api, turn.messages)


@pytest.mark.parametrize("id", [None, "call_0"])
async def test_calls_without_distinct_ids_keep_their_own_results(executor, id):
    def build_chunk(index, code):
        function = {"name": "run_typescript", "arguments": json.dumps({"code": code})}
        return {"choices": [{"delta": {"tool_calls": [{"index": index, "id": id, "function": function}]}}]}

    turn = await run_tool_calls(
        executor, [build_chunk(0, "1"), build_chunk(1, "2"), {"choices": [{"finish_reason": "stop"}]}]
    )
    assert [result.value for result in turn.results.values()] == [1, 2]


async def test_failure_before_any_call_is_raised(provider, executor):
    with pytest.raises(openai.BadRequestError):
        await run_tool_calls(executor, provider.stream("openai-chat"))
    with pytest.raises(TypeError, match="events of openai, anthropic"):
        await run_tool_calls(executor, "1 + 1")


async def test_other_call_with_invalid_arguments_is_reported(provider, executor):
    provider.reply(call("{city: Oslo}", name="weather"))
    turn = await run_tool_calls(executor, provider.stream("openai-chat"))
    assert (turn.other_calls, "weather was left out" in turn.end.message) == ([], True)


async def test_code_tool_can_have_another_name(provider, executor):
    provider.reply(call('{"code": "6 * 7"}', name="js"))
    turn = await run_tool_calls(executor, provider.stream("openai-chat"), name="js")
    assert (turn.results["call_1"].value, turn.other_calls) == (42, [])


@pytest.mark.parametrize("api", APIS)
def test_blocking_executor_runs_tool_calls(provider, mail, api):
    provider.reply(text("Sending."), code_call('const n = await send("ada");', mail.first, "n"))
    texts = []
    with BlockingExecutor(context={"send": mail.send}) as executor:
        turn = executor.run_tool_calls(provider.stream(api, blocking=True), on_text=texts.append)
    assert ("".join(texts), turn.results["call_1"].value) == ("Sending.", 41)
    assert "Value: 41" in str(turn.messages[-1])


async def test_white_space_after_a_closed_call_is_no_proof_of_completion(provider, executor, mail):
    provider.reply(code_call('await send("ada")'), text("\n"), ending="length")
    turn = await run_tool_calls(executor, provider.stream("openai-chat"))
    assert (mail.sent, turn.results["call_1"].error.type) == ([], "truncated")
