"""pydantic-ai: variables across a conversation, approvals from code, and the framework's settings."""

import asyncio
import json
from datetime import UTC, datetime

import pytest
from pydantic import BaseModel
from pydantic_ai import (
    Agent,
    BinaryContent,
    DeferredToolRequests,
    RunContext,
    Tool,
    ToolApproved,
    ToolDenied,
    ToolReturn,
)
from pydantic_ai.capabilities import HandleDeferredToolCalls
from pydantic_ai.exceptions import ApprovalRequired
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.tool_manager import ToolManager
from pydantic_ai.ui.vercel_ai import VercelAIAdapter

from forerun import DEFER, SessionStore, tool
from forerun.integrations import conversation_store
from forerun.integrations.pydantic_ai import Forerun
from tests.support.agents import pydantic_model
from tests.support.providers import PNG, code_call, text

SEND_LOOP = 'const ids = []; for (const to of ["ada", "bob"]) ids.push(await send({ to })); console.log(`ids ${ids}`);'


def create_agent(provider, tools, *capabilities, **options):
    capabilities = [Forerun(**options), *capabilities]
    return Agent(
        pydantic_model(provider), tools=tools, capabilities=capabilities, output_type=[str, DeferredToolRequests]
    )


def script_turn(provider, code):
    provider.reply(code_call(code))
    provider.reply(text("Done."))


def copy_history(result):
    return ModelMessagesTypeAdapter.validate_json(result.all_messages_json())


async def resume_agent(agent, result, *decisions):
    ids = [call.tool_call_id for call in result.output.approvals]
    results = result.output.build_results(approvals=dict(zip(ids, decisions, strict=True)))
    return await agent.run(message_history=copy_history(result), deferred_tool_results=results)


def list_requests(result):
    return [(call.tool_name, call.args) for call in result.output.approvals]


def get_last_message(provider):
    return provider.requests[-1]["messages"][-1]["content"]


@pytest.fixture(params=["memory", "sqlite"])
def open_agent(request, provider, tmp_path):
    """With a store, each turn gets a new agent, as it would in another process."""
    agents = []

    def open_agent(tools, **options):
        if request.param == "sqlite":
            return create_agent(provider, tools, store=SessionStore(tmp_path / "sessions.db"), **options)
        agents.append(create_agent(provider, tools, **options))
        return agents[0]

    return open_agent


async def test_variables_last_for_conversation(provider, mail, open_agent):
    script_turn(provider, 'const id = await send({ to: "ada" }); const next = () => id + 1;')
    result = await open_agent([mail.send]).run("Go")
    provider.reply(text("No code."))
    result = await open_agent([mail.send]).run("Chat", message_history=copy_history(result))
    script_turn(provider, "console.log(next());")
    await asyncio.to_thread(open_agent([mail.send]).run_sync, "Again", message_history=copy_history(result))
    assert (get_last_message(provider), mail.sent) == ("42", ["ada"])


@pytest.mark.parametrize("is_dynamic", [False, True])
async def test_approval_pauses_and_resumes_inside_loop(provider, mail, open_agent, is_dynamic):
    def send(ctx: RunContext, to: str) -> int:
        if not ctx.tool_call_approved:
            raise ApprovalRequired({"reason": "external"})
        return mail.send(to)

    tools = [send if is_dynamic else Tool(mail.send, requires_approval=True)]
    script_turn(provider, SEND_LOOP)
    first = await open_agent(tools).run("Go")
    assert (list_requests(first), mail.sent, provider.tool_names()) == (
        [("send", {"to": "ada"})],
        [],
        ["run_typescript"],
    )
    assert list(first.output.metadata.values()) == [{"reason": "external"}] * is_dynamic
    second = await resume_agent(open_agent(tools), first, True)
    assert (list_requests(second), mail.sent) == ([("send", {"to": "bob"})], ["ada"])
    repeated = await resume_agent(open_agent(tools), first, True)  # The first approval must not apply to bob.
    assert (list_requests(repeated), mail.sent) == (list_requests(second), ["ada"])
    assert (await resume_agent(open_agent(tools), second, True)).output == "Done."
    assert (get_last_message(provider), mail.sent, len(provider.requests)) == ("ids 41,42", ["ada", "bob"], 2)
    provider.reply(text("Done."))
    await resume_agent(open_agent(tools), second, True)
    assert "already ended" in get_last_message(provider) and mail.sent == ["ada", "bob"]


async def test_concurrent_calls_are_asked_together_and_answered_separately(provider, mail):
    script_turn(provider, """
        const outcomes = await Promise.allSettled(["ada", "bob", "eve"].map((to) => send({ to })));
        console.log(outcomes.map((outcome) => outcome.value ?? outcome.reason.message).join("|"));
    """)  # fmt: skip
    agent = create_agent(provider, [Tool(mail.send, requires_approval=True)], max_concurrency=1)
    result = await agent.run("Go")
    assert [arguments["to"] for _, arguments in list_requests(result)] == ["ada", "bob", "eve"]
    await resume_agent(agent, result, True, ToolDenied("Not bob."), ToolApproved(override_args={"to": "kim"}))
    assert mail.sent == ["ada", "kim"]
    assert "41|send was not approved, so it did not run: Not bob.|42" in provider.sent()
    assert "The user changed the arguments" in provider.sent()


async def test_context_tool_defers_through_framework(provider, mail):
    script_turn(provider, 'await send("ada");')
    agent = create_agent(provider, [], context={"send": tool(mail.send, approve=lambda request: DEFER)})
    result = await agent.run("Go")
    assert list_requests(result) == [("send", {"to": "ada"})]
    await resume_agent(agent, result, True)
    assert mail.sent == ["ada"]


async def test_approving_code_call_does_not_approve_its_calls(provider, mail):
    def approve_code_only(ctx, requests):
        ids = [call.tool_call_id for call in requests.approvals if call.tool_name != "send"]
        return requests.build_results(approvals=dict.fromkeys(ids, True))

    script_turn(provider, SEND_LOOP)
    agent = create_agent(
        provider, [Tool(mail.send, requires_approval=True)], HandleDeferredToolCalls(approve_code_only)
    )
    assert (list_requests(await agent.run("Go")), mail.sent) == ([("send", {"to": "ada"})], [])


async def test_run_stream_returns_inner_requests(provider, mail):
    script_turn(provider, SEND_LOOP)
    async with create_agent(provider, [Tool(mail.send, requires_approval=True)]).run_stream("Go") as stream:
        assert [call.tool_name for call in (await stream.get_output()).approvals] == ["send"]


@pytest.mark.filterwarnings("ignore:Client-submitted")
async def test_vercel_front_end_approves_inner_call(provider, mail):
    agent = create_agent(provider, [Tool(mail.send, requires_approval=True)])
    messages = [{"id": "1", "role": "user", "parts": [{"type": "text", "text": "Go"}]}]

    async def post():
        body = json.dumps({"trigger": "submit-message", "id": "chat-1", "messages": messages}).encode()
        adapter = VercelAIAdapter(agent, VercelAIAdapter.build_run_input(body), sdk_version=6)
        return [json.loads(chunk.encode(6)) async for chunk in adapter.run_stream() if chunk.type != "done"]

    script_turn(provider, 'console.log(await send({ to: "ada" }));')
    parts = {}
    for chunk in await post():
        if chunk["type"] == "tool-input-available":
            fields = {"toolCallId": chunk["toolCallId"], "input": chunk["input"], "state": "input-available"}
            parts[chunk["toolCallId"]] = {"type": f"tool-{chunk['toolName']}", **fields}
        elif chunk["type"] == "tool-approval-request":
            assert parts[chunk["toolCallId"]]["type"] == "tool-send"
            approval = {"id": chunk["approvalId"], "approved": True}
            parts[chunk["toolCallId"]] |= {"state": "approval-responded", "approval": approval}
    messages.append({"id": "2", "role": "assistant", "parts": list(parts.values())})
    chunks = await post()
    assert mail.sent == ["ada"], chunks
    assert get_last_message(provider) == 'console.log(await send({ to: "ada" }));\n\nIts result:\n41'


async def test_failed_run_is_reported_to_next_run(provider, mail, open_agent):
    script_turn(provider, "const total = 1;")
    history = copy_history(await open_agent([mail.send]).run("Go"))
    provider.reply(code_call('await send({ to: "ada" });', mail.first, closed=False), ending="error")
    with pytest.raises(Exception, match="Overloaded"):
        await open_agent([mail.send]).run("Send", message_history=history)
    script_turn(provider, 'await send({ to: "ada" });')
    await open_agent([mail.send]).run("Send", message_history=history)
    assert mail.sent == ["ada"] and "earlier attempt" in get_last_message(provider)


@pytest.mark.parametrize("fails_while_streaming", [True, False])
async def test_failed_first_turn_is_reported_to_its_retry(provider, mail, open_agent, fails_while_streaming):
    code = 'await send({ to: "ada" });'
    if fails_while_streaming:
        provider.reply(code_call(code, mail.first, closed=False), ending="error")
    else:
        provider.reply(code_call(code))
        provider.reply(text("Sent"), ending="error")
    with pytest.raises(Exception, match="Overloaded"):
        await open_agent([mail.send]).run("Send", conversation_id="chat-1")
    script_turn(provider, code)
    await open_agent([mail.send]).run("Send", conversation_id="chat-1")
    assert mail.sent == ["ada"] and "earlier attempt" in get_last_message(provider)
    script_turn(provider, 'await send({ to: "bob" });')
    await open_agent([mail.send]).run("Send another", conversation_id="chat-1")
    assert mail.sent == ["ada", "bob"]


async def test_turn_without_history_after_success_is_not_a_retry(provider, open_agent):
    script_turn(provider, "const total = 41;")
    await open_agent([]).run("Go", conversation_id="chat-1")
    script_turn(provider, "console.log(total + 1);")
    async with open_agent([]).run_stream("Go", conversation_id="chat-1") as stream:
        await stream.get_output()
    assert get_last_message(provider) == "42"
    script_turn(provider, "console.log(total + 2);")
    await open_agent([]).run("Go", conversation_id="chat-1")
    assert get_last_message(provider) == "43"


async def test_evicted_session_is_reported_and_suspended_one_is_kept(provider, mail, monkeypatch):
    monkeypatch.setattr(conversation_store, "MAX_SESSION_COUNT", 2)
    agent = create_agent(provider, [Tool(mail.send, requires_approval=True)])
    provider.reply(code_call('await send({ to: "ada" });'))
    suspended = await agent.run("Go")
    results = []
    for _ in range(2):
        script_turn(provider, "const total = 1;")
        results.append(await agent.run("Go"))
    script_turn(provider, "console.log(typeof total);")
    await agent.run("Go", message_history=results[0].all_messages())
    assert get_last_message(provider).startswith(
        "undefined\nThe variables from earlier in this conversation have expired"
    )
    provider.reply(text("Done."))
    await resume_agent(agent, suspended, True)
    assert mail.sent == ["ada"]


async def test_nested_agent_in_same_conversation_gets_own_session(provider):
    async def delegate(ctx: RunContext) -> str:
        return (await agent.run("Inner", conversation_id=ctx.conversation_id)).output

    agent = create_agent(provider, [delegate], lock_timeout=0.1)
    provider.reply(code_call("const outer = 1; await delegate();"))
    script_turn(provider, "console.log(typeof outer);")
    provider.reply(text("Done."))
    await agent.run("Go")
    assert provider.requests[2]["messages"][-1]["content"] == "undefined"


async def test_sequential_mode_applies_to_code(provider):
    events = []

    async def write() -> None:
        events.append("start")
        await asyncio.sleep(0.02)
        events.append("end")

    script_turn(provider, "await Promise.all([write(), write(), write()]);")
    with ToolManager.parallel_execution_mode("sequential"):
        await create_agent(provider, [write]).run("Go")
    assert events == ["start", "end"] * 3


async def test_tool_content_and_images_reach_model_across_pause(provider, mail):
    def get_report() -> ToolReturn[int]:
        return ToolReturn(1, content=["REPORT", BinaryContent(PNG, media_type="image/png")])

    script_turn(provider, 'await get_report(); await send({ to: "ada" }); picture;')
    agent = create_agent(
        provider, [get_report, Tool(mail.send, requires_approval=True)], context={"picture": PNG + b"2"}
    )
    await resume_agent(agent, await agent.run("Go"), True)
    content = get_last_message(provider)
    assert [block["type"] for block in content] == ["image_url", "text", "image_url"] and content[1]["text"] == "REPORT"


class Order(BaseModel):
    placed_at: datetime


class StoredOrder(Order):
    card_number: str = "4111"


async def test_result_matches_its_declaration(provider):
    def get_order() -> Order:
        return StoredOrder(placed_at=datetime(2027, 1, 1, tzinfo=UTC))

    script_turn(
        provider, "const order = await get_order(); console.log(Object.keys(order), order.placed_at.getFullYear());"
    )
    await create_agent(provider, [get_order]).run("Go")
    assert get_last_message(provider) == "[ 'placed_at' ] 2027"
    assert "placed_at: Date" in str(provider.requests[0]["tools"])


async def test_speculative_read_starts_in_undecided_branch(provider, mail):
    async def check() -> bool:
        return await asyncio.to_thread(mail.first.wait, 20)

    script_turn(provider, 'if (await check()) { console.log(await send({ to: "ada" })); }')
    await create_agent(provider, [check, mail.send], prefetch=["check"], speculate=["send"]).run("Go")
    assert (get_last_message(provider), mail.sent) == ("41", ["ada"])
