"""LangChain: variables across a conversation, approvals from code, and other middleware's settings."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolCallLimitMiddleware, ToolSearchMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from forerun import DEFER, SessionStore, tool
from forerun.integrations.langchain import ForerunMiddleware
from tests.support.agents import GO, langchain_model
from tests.support.providers import PNG, call, code_call, text

THREAD = {"configurable": {"thread_id": "1"}}
SEND_LOOP = 'const ids = []; for (const to of ["ada", "bob"]) ids.push(await send({ to })); console.log(`ids ${ids}`);'
APPROVE = {"type": "approve"}


@pytest.fixture(params=["async-memory", "sync-memory", "async-sqlite"])
def invoke(request, provider, tmp_path):
    """Builds a new agent for each turn. With a store, the middleware is new too, as in another process."""
    checkpointer, middlewares = InMemorySaver(), []

    async def invoke(tools, input=GO, *middleware, config=THREAD, **options):
        if request.param.endswith("sqlite"):
            middlewares[:] = [ForerunMiddleware(store=SessionStore(tmp_path / "sessions.db"), **options)]
        middlewares.append(ForerunMiddleware(**options))
        middleware = [middlewares[0], *middleware]
        agent = create_agent(
            langchain_model(provider), tools, middleware=middleware, checkpointer=checkpointer if config else None
        )
        if request.param.startswith("async"):
            return await agent.ainvoke(input, config)
        return await asyncio.to_thread(agent.invoke, input, config)

    invoke.checkpointer = checkpointer
    return invoke


def script_turn(provider, code):
    provider.reply(code_call(code))
    provider.reply(text("Done."))


def decide(*decisions):
    return Command(resume={"decisions": list(decisions)})


def list_requests(state):
    return [(item["name"], item["args"]) for item in state["__interrupt__"][0].value["action_requests"]]


def get_last_message(provider):
    return provider.requests[-1]["messages"][-1]["content"]


async def test_variables_last_for_thread_until_it_is_deleted(provider, mail, invoke):
    script_turn(provider, 'const id = await send({ to: "ada" });')
    await invoke([mail.send])
    script_turn(provider, "console.log(id);")
    await invoke([mail.send])
    assert (get_last_message(provider), mail.sent) == ("41", ["ada"])
    invoke.checkpointer.delete_thread("1")
    for config in ({"configurable": {"thread_id": "2"}}, THREAD):
        script_turn(provider, "console.log(typeof id);")
        await invoke([mail.send], config=config)
        assert get_last_message(provider) == "undefined"


async def test_variables_follow_messages_without_checkpointer(provider, invoke):
    script_turn(provider, "const total = 7;")
    state = await invoke([], config=None)
    for messages, expected in [(state["messages"], "number"), (state["messages"][:1], "undefined")]:
        script_turn(provider, "console.log(typeof total);")
        await invoke([], {"messages": [*messages, ("user", "Again")]}, config=None)
        assert get_last_message(provider) == expected


@pytest.mark.parametrize("reviews_code", [False, True])
async def test_approval_pauses_and_resumes_inside_loop(provider, mail, invoke, reviews_code):
    review = HumanInTheLoopMiddleware({"send": True, "run_typescript": reviews_code})
    if reviews_code:
        provider.reply(code_call("rejected;"))
    script_turn(provider, SEND_LOOP)
    state = await invoke([mail.send], GO, review)
    if reviews_code:
        await invoke([mail.send], decide({"type": "reject"}), review)
        state = await invoke([mail.send], decide(APPROVE), review)
    assert (list_requests(state), mail.sent, provider.tool_names()) == (
        [("send", {"to": "ada"})],
        [],
        ["run_typescript"],
    )
    state = await invoke([mail.send], decide(APPROVE), review)
    assert (list_requests(state), mail.sent) == ([("send", {"to": "bob"})], ["ada"])
    state = await invoke([mail.send], None, review)  # The first approval must not apply to bob.
    assert (list_requests(state), mail.sent) == ([("send", {"to": "bob"})], ["ada"])
    state = await invoke([mail.send], Command(resume={state["__interrupt__"][0].id: {"decisions": [APPROVE]}}), review)
    assert (get_last_message(provider), mail.sent) == ("ids 41,42", ["ada", "bob"])
    assert len(provider.requests) == 2 + reviews_code
    assert [message.type for message in state["messages"]] == ["human", *["ai", "tool"] * (1 + reviews_code), "ai"]


async def test_concurrent_calls_are_asked_together_and_answered_separately(provider, mail, invoke):
    review = HumanInTheLoopMiddleware({"send": True})
    script_turn(provider, """
        const outcomes = await Promise.allSettled(["ada", "bob", "eve"].map((to) => send({ to })));
        console.log(outcomes.map((outcome) => outcome.value ?? outcome.reason.message).join("|"));
    """)  # fmt: skip
    state = await invoke([mail.send], GO, review, max_concurrency=1)
    assert [arguments["to"] for _, arguments in list_requests(state)] == ["ada", "bob", "eve"]
    with pytest.raises(ValueError, match="with 3 decisions"):
        await invoke([mail.send], decide(APPROVE), review, max_concurrency=1)
    edit = {"type": "edit", "edited_action": {"name": "send", "args": {"to": "kim"}}}
    await invoke(
        [mail.send], decide(APPROVE, {"type": "reject", "message": "Not bob."}, edit), review, max_concurrency=1
    )
    assert mail.sent == ["ada", "kim"]
    assert "Not bob.|42" in get_last_message(provider) and "The user changed a call" in get_last_message(provider)


async def test_per_call_review_and_its_condition_apply_to_code(provider, mail, invoke):
    config = {"allowed_decisions": ["approve"], "when": lambda request: request.tool_call["args"]["to"] == "bob"}
    review = HumanInTheLoopMiddleware({"send": config}, interrupt_mode="per_call")
    script_turn(provider, SEND_LOOP)
    state = await invoke([mail.send], GO, review)
    assert (state["__interrupt__"][0].value["args"], mail.sent) == ({"to": "bob"}, ["ada"])
    await invoke([mail.send], Command(resume=APPROVE), review)
    assert (get_last_message(provider), mail.sent) == ("ids 41,42", ["ada", "bob"])


async def test_interrupts_inside_tool_get_their_own_answers(provider, invoke):
    def ask(topic: str) -> str:
        """Ask twice."""
        return f"{interrupt(f'{topic} 1?')}{interrupt(f'{topic} 2?')}"

    script_turn(provider, 'console.log(await Promise.all([ask({ topic: "a" }), ask({ topic: "b" })]));')
    state = await invoke([ask])
    for _ in range(4):
        state = await invoke([ask], Command(resume=state["__interrupt__"][0].value.upper()))
    assert get_last_message(provider) == "[ 'A 1?A 2?', 'B 1?B 2?' ]"


@pytest.mark.parametrize("decision", ["approve", "reject"])
async def test_context_tool_defers_through_framework(provider, mail, invoke, decision):
    context = {"send": tool(mail.send, approve=lambda request: DEFER)}
    script_turn(provider, 'await send("ada");')
    assert list_requests(await invoke([], context=context)) == [("send", {"to": "ada"})]
    await invoke([], decide({"type": decision}), context=context)
    assert mail.sent == ["ada"] * (decision == "approve")


async def test_answer_applies_once_when_agent_is_subgraph(provider, mail):
    middleware = [ForerunMiddleware(), HumanInTheLoopMiddleware({"send": True})]
    agent = create_agent(langchain_model(provider), [mail.send], middleware=middleware)
    graph = StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent").compile(InMemorySaver())
    script_turn(provider, SEND_LOOP)
    for graph_input, expected in [
        (GO, []),
        (decide(APPROVE), ["ada"]),
        (None, ["ada"]),
        (decide(APPROVE), ["ada", "bob"]),
    ]:
        await graph.ainvoke(graph_input, THREAD)
        assert mail.sent == expected
    assert get_last_message(provider) == "ids 41,42"


async def test_tool_with_interrupting_subgraph_is_handed_back(provider, mail):
    review = HumanInTheLoopMiddleware({"send": True})
    subagent = create_agent(langchain_model(provider, streaming=True), [mail.send], middleware=[review])

    async def delegate() -> str:
        """Run another agent."""
        return (await subagent.ainvoke(GO))["messages"][-1].text

    provider.reply(code_call("await delegate();"))
    provider.reply(call('{"to": "ada"}', name="send"))
    provider.reply(text("Done."))
    agent = create_agent(
        langchain_model(provider), [delegate], middleware=[ForerunMiddleware()], checkpointer=InMemorySaver()
    )
    await agent.ainvoke(GO, THREAD)
    assert "call it directly" in get_last_message(provider)
    assert (mail.sent, "delegate" in provider.tool_names(2)) == ([], True)


@pytest.mark.parametrize(
    ("limit", "expected"), [(0, []), (1, ["a"]), (3, ["a", "b", "c"]), (5, ["a", "b", "c", "d", "e"])]
)
async def test_tool_call_limit_applies_to_code(provider, mail, limit, expected):
    provider.reply(code_call('for (const to of "abcd") await send({ to });'))
    script_turn(provider, 'for (const to of "ef") await send({ to });')
    middleware = [ForerunMiddleware(), ToolCallLimitMiddleware(run_limit=limit)]
    await create_agent(langchain_model(provider), [mail.send], middleware=middleware).ainvoke(GO)
    assert mail.sent == expected
    assert "limit" in get_last_message(provider)


@pytest.mark.filterwarnings("ignore:.*beta")
async def test_searchable_tool_is_callable_and_not_declared(provider, mail, invoke):
    script_turn(provider, 'await send({ to: "ada" });')
    await invoke([mail.send], GO, ToolSearchMiddleware(searchable_tools=["send"], loading=None))
    assert mail.sent == ["ada"]
    assert "function send" not in str(provider.requests[0]["tools"])


async def test_images_reach_model_in_user_message(provider, invoke):
    def take_screenshot() -> list[dict]:
        """Return an image block."""
        return [{"type": "image", "base64": "AAAA", "mime_type": "image/png"}]

    script_turn(provider, "await take_screenshot(); picture;")
    await invoke([take_screenshot], context={"picture": PNG})
    *_, result, media = provider.requests[-1]["messages"]
    assert (result["content"], media["role"]) == (f'Value: "<image/png, {len(PNG)} bytes>"', "user")
    assert [block["type"] for block in media["content"]] == ["text", "image_url", "image_url"]


async def test_result_is_shaped_by_annotation(provider, invoke):
    class User(BaseModel):
        name: str

    class StoredUser(User):
        password_hash: str = "HASH"

    def list_users() -> list[User]:
        """List the users."""
        return [StoredUser(name="ada")]

    script_turn(provider, "await list_users();")
    await invoke([list_users])
    assert get_last_message(provider) == 'Value: [{"name": "ada"}]'
