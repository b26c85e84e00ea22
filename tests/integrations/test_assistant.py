import asyncio
import json

import pytest
from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models.function import FunctionModel

from forerun import DEFER, MemoryStore, StreamingExecutor, tool
from forerun.integrations.assistant import Assistant
from forerun.integrations.pydantic_parts import end_from_response
from tests.support.agents import pydantic_model
from tests.support.providers import APIS, CUT_OFFS, PNG, STALL, TIMEOUT_SECONDS, call, code_call, text
from tests.support.views import ViewDriver


@pytest.mark.parametrize("api", APIS)
async def test_fences_need_no_tool_calls(provider, mail, executor, api):
    provider.reply(text('Sure.\n```ts\nconst n = await send("ada");', mail.first, "\n```\nAnd:\n```ts\nn + 1\n```"))
    provider.reply(text("Sent."))
    texts = []
    end = await Assistant(executor, pydantic_model(provider, api), fences=True).ask("Go", on_text=texts.append)
    assert ("".join(texts), end.status, mail.sent) == ("Sure.\nAnd:\nSent.", "whole", ["ada"])
    assert provider.tool_names() == []
    assert "Send the letter" in str(provider.requests[0])
    assert "42" in provider.sent()


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("ending", CUT_OFFS)
async def test_truncated_fence_does_not_run_its_last_statement(provider, mail, executor, api, ending):
    provider.reply(text('```ts\nawait send("ada");\nawait send("half")'), ending=ending)
    provider.reply(text("Sorry"), ending=ending)
    end = await Assistant(executor, pydantic_model(provider, api), fences=True).ask("Go")
    assert (mail.sent, end.status) == (["ada"], "truncated")


async def test_closed_fence_runs_without_finish_reason(mail, executor):
    async def stream_reply(messages, info):
        yield '```ts\nawait send("ada")\n```' if len(messages) == 1 else "Sent."

    end = await Assistant(executor, FunctionModel(stream_function=stream_reply), fences=True).ask("Go")
    assert (mail.sent, end.message) == (["ada"], "")


@pytest.mark.parametrize("fences", [False, True])
@pytest.mark.parametrize("how", ["cancel", "drop"])
async def test_interrupted_answer_records_what_ran(provider, mail, executor, fences, how):
    code = ['const n = await send("ada"); console.log(`number ${n}`);', mail.first, *[STALL] * (how == "cancel")]
    provider.reply(text("```ts\n", *code) if fences else code_call(*code, closed=False), ending="drop")
    provider.reply(text("It was sent."))
    assistant, runs = Assistant(executor, pydantic_model(provider), fences=fences), asyncio.Queue()
    asking = asyncio.create_task(assistant.ask("Go", on_run=runs.put_nowait))
    async for event in (await runs.get()).events:
        if event.logs and how == "cancel":
            asking.cancel()
    with pytest.raises(asyncio.CancelledError if how == "cancel" else ModelAPIError):
        await asking
    await assistant.ask("What happened?")
    assert "number 41" in provider.sent()
    assert mail.sent == ["ada"]


async def test_failed_code_closes_the_stream_and_is_reported(provider, executor):
    provider.reply(code_call("null.x;", STALL))
    provider.reply(text("Sorry."))
    await Assistant(executor, pydantic_model(provider, "anthropic")).ask("Go")
    assert await asyncio.to_thread(provider.hung_up.wait, TIMEOUT_SECONDS / 2)
    assert "TypeError" in provider.sent()


async def test_direct_tool_call_is_redirected_and_steps_are_bounded(provider, mail, executor):
    provider.reply(call('{"to": "ada"}', name="send"))
    provider.reply(code_call("1", id="call_2"))
    end = await Assistant(executor, pydantic_model(provider), max_steps=2).ask("Go")
    assert "Call it from code" in provider.sent()
    assert (mail.sent, end.message) == ([], "The model was still running code after 2 replies.")


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"provider_details": {"finish_reason": "abort"}}, "truncated"),
        ({"finish_reason": "stop", "provider_name": "xai", "provider_url": "http://127.0.0.1"}, "whole"),
        ({"finish_reason": "stop", "provider_name": "openai", "provider_url": "http://127.0.0.1"}, "truncated"),
        ({"finish_reason": "tool_call", "provider_details": {"finish_reason": "tool_use"}}, "whole"),
    ],
)
def test_response_status_follows_the_provider_reason(fields, status):
    assert end_from_response(ModelResponse([], **fields)).status == status


async def test_skipped_fence_is_reported_to_the_model(provider, mail, executor):
    provider.reply(text('Here: ```ts\nawait send("ada");\n```'))
    provider.reply(text("Sorry."))
    await Assistant(executor, pydantic_model(provider), fences=True).ask("Go")
    assert mail.sent == []
    assert "starts a line" in provider.sent()


async def test_lone_closing_tag_makes_later_replies_wait_for_it(provider, mail, executor):
    assistant = Assistant(executor, pydantic_model(provider), fences=True)
    provider.reply(text("A greeting.</think>Hello."))
    await assistant.ask("Hi")
    provider.reply(text('```ts\nawait send("draft");\n```\n</think>\n```ts\nawait send("ada");\n```'))
    provider.reply(text("Good.</think>Sent."))
    await assistant.ask("Go")
    assert mail.sent == ["ada"]


@pytest.mark.parametrize("fences", [False, True])
async def test_suspended_answer_resumes_in_another_executor(provider, mail, fences):
    options = {"context": {"send": tool(mail.send, approve=lambda _: DEFER)}, "store": MemoryStore(), "session_id": "s"}
    code = 'console.log("number", await send("ada"));'
    provider.reply(text(f"```ts\n{code}\n```") if fences else code_call(code))
    async with StreamingExecutor(**options) as executor:
        assistant = Assistant(executor, pydantic_model(provider), fences=fences)
        assert "approval" in (await assistant.ask("Go")).message
    stored = json.dumps(assistant.dump_messages())
    assert mail.sent == []

    provider.reply(text("Sent."))
    async with StreamingExecutor(**options) as executor:
        assistant = Assistant(executor, pydantic_model(provider), fences=fences, messages=json.loads(stored))
        end = await assistant.resume({request.id: True for request in executor.pending_approvals})
    assert (mail.sent, end.message) == (["ada"], "")
    assert "number 41" in provider.sent()
    assert "Suspended" not in provider.sent()


async def test_approval_can_be_answered_after_another_message(provider, mail):
    async with StreamingExecutor(context={"send": tool(mail.send, approve=lambda _: DEFER)}) as executor:
        assistant = Assistant(executor, pydantic_model(provider))
        for block in (code_call('await send("ada");'), text("To Ada."), text("Sent.")):
            provider.reply(block)
        await assistant.ask("Go")
        assert [event async for event in assistant.stream("To whom?")][-1].status == "completed"
        await assistant.resume({executor.pending_approvals[0].id: True})
    assert "Value: 41" in str(provider.get_conversation()[-1])


async def test_restored_assistant_reports_runs_that_its_messages_lack(provider, mail):
    options = {"context": {"send": mail.send}, "store": MemoryStore(), "session_id": "s"}
    for block in (code_call("6 * 7;"), text("42."), code_call('await send("ada");'), text("Sent."), text("Yes.")):
        provider.reply(block)
    async with StreamingExecutor(**options) as executor:
        assistant = Assistant(executor, pydantic_model(provider))
        await assistant.ask("Multiply")
        stored = assistant.dump_messages()
        await assistant.ask("Send")
    async with StreamingExecutor(**options) as executor:
        await Assistant(executor, pydantic_model(provider), messages=stored).ask("Did you send it?")
    assert (provider.sent().count("6 * 7"), "ada" in provider.sent()) == (1, True)


async def test_handler_between_turns_is_reported_once(provider, mail):
    code = 'mount(<button onClick={async () => { await send("ada"); }}>Send</button>);'
    for block in (code_call(code), text("Click it."), text("You sent it."), text("Bye.")):
        provider.reply(block)
    async with StreamingExecutor(context={"send": mail.send}, ui=True) as executor:
        assistant = Assistant(executor, pydantic_model(provider))
        await assistant.ask("Go")
        await ViewDriver(executor).click()
        await assistant.ask("What happened?")
        await assistant.ask("Thanks")
    assert (mail.sent, provider.sent().count("The user acted in a view")) == (["ada"], 1)


async def test_old_handler_reports_are_reduced_to_call_counts(provider, mail):
    async with StreamingExecutor(context={"send": mail.send}, ui=True) as executor:
        view, stored = ViewDriver(executor), []
        await view.run('mount(<button onClick={async () => { await send("ada"); }}>Send</button>);')
        for _ in range(23):
            await view.click()
            assistant = Assistant(executor, FunctionModel(print), messages=stored)
            assert len(assistant.record_handler_results()) == 1
            stored = assistant.dump_messages()
    [request] = assistant.messages
    assert (len(request.parts), "send" in request.parts[-1].content) == (21, True)
    assert request.parts[0].content == "3 earlier handler results are omitted. Their tool calls: send (ok) x3."


async def test_image_reaches_the_model(provider):
    provider.reply(code_call("await screenshot();"))
    provider.reply(text("A dot."))
    async with StreamingExecutor(context={"screenshot": lambda: PNG}) as executor:
        assistant = Assistant(executor, pydantic_model(provider))
        await assistant.ask("Go")
    assert "data:image/png;base64," in provider.sent()
    restored = Assistant(executor, pydantic_model(provider), messages=json.loads(json.dumps(assistant.dump_messages())))
    assert restored.messages[2].parts[1].content[1].data == PNG


async def test_stream_covers_all_replies_and_sums_usage(provider, executor):
    provider.reply(text("One.\n```ts\n1;\n```\nTwo."))
    provider.reply(text("Three."))
    turn = Assistant(executor, pydantic_model(provider), fences=True).stream("Go")
    events = [event async for event in turn]
    assert (
        "".join(event.text for event in events if event.type in ("text_delta", "code_delta")) == "One.\n1;\nTwo.Three."
    )
    assert (events[-1].status, events[-1].usage.total_tokens, (await turn.result).status) == ("completed", 6, "whole")


async def test_second_answer_is_rejected_while_one_is_in_progress(provider, executor):
    provider.reply(text("Hm", STALL))
    assistant = Assistant(executor, pydantic_model(provider))
    turn = assistant.stream("Go")
    await asyncio.to_thread(provider.stalled.wait, TIMEOUT_SECONDS)
    await anext(aiter(turn))
    with pytest.raises(RuntimeError, match="still answering"):
        await assistant.ask("Again")
    turn.cancel()
    assert [event async for event in turn][-1].status == "cancelled"
