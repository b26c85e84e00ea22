import asyncio
from datetime import date

import psutil
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    ToolRetryMiddleware,
    after_model,
    wrap_model_call,
)
from langchain.tools import ToolRuntime
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel

from forerun.integrations.langchain import ForerunMiddleware
from tests.support.agents import GO, langchain_model
from tests.support.providers import APIS, CUT_OFFS, STALL, TIMEOUT_SECONDS, call, code_call, text

SEND = 'await send({ to: "ada" });'
THREAD = {"configurable": {"thread_id": "1"}}


@pytest.fixture(params=["async", "sync"])
def invoke(request):
    async def invoke(agent, input=GO, **options):
        if request.param == "async":
            return await agent.ainvoke(input, THREAD, **options)
        return await asyncio.to_thread(agent.invoke, input, THREAD, **options)

    return invoke


def create_test_agent(provider, tools, *middleware, api="openai-chat", **options):
    middleware = middleware or [ForerunMiddleware()]
    return create_agent(
        langchain_model(provider, api), tools, middleware=middleware, checkpointer=InMemorySaver(), **options
    )


def build_decision(decision):
    return Command(resume={"decisions": [{"type": decision}]})


def get_last_message(provider):
    return provider.requests[-1]["messages"][-1]["content"]


class Booking(BaseModel):
    guest: str
    day: date


async def test_tools_keep_their_runtime_types_and_errors(provider, invoke):
    def book(day: date, runtime: ToolRuntime[dict]) -> Booking:
        """Book a day."""
        return Booking(guest=runtime.context["guest"] + runtime.state["messages"][0].text, day=day)

    def postcode() -> str:
        """A number that is text."""
        return "1234"

    def leak() -> None:
        """Fail."""
        raise OSError("the password is swordfish")

    provider.reply(code_call("""
        const { guest, day } = await book({ day: "2027-03-01" });
        console.log(guest, day, typeof await postcode());
        for (const attempt of [() => book({ day: "soon" }), leak]) {
          await attempt().catch((error) => console.log(error.message));
        }
    """))  # fmt: skip
    provider.reply(text("Booked."))
    await invoke(create_test_agent(provider, [book, postcode, leak]), context={"guest": "Ada"})
    for expected in ["AdaGo 2027-03-01 string", "valid date", "OSError"]:
        assert expected in get_last_message(provider)
    assert "swordfish" not in provider.sent()


@pytest.mark.parametrize("how", ["middleware", "per_call", "interrupt_before"])
async def test_code_that_needs_approval_waits_for_it(provider, mail, invoke, how):
    provider.reply(code_call(SEND))
    provider.reply(text("Done."))
    if how == "interrupt_before":
        agent, approval = create_test_agent(provider, [mail.send], interrupt_before=["tools"]), None
    else:
        mode = {"interrupt_mode": how} if how == "per_call" else {}
        review = HumanInTheLoopMiddleware({"run_typescript": True}, **mode)
        agent = create_test_agent(provider, [mail.send], ForerunMiddleware(), review)
        approval = Command(resume={"type": "approve"}) if mode else build_decision("approve")
    await invoke(agent)
    assert mail.sent == []
    await invoke(agent, approval)
    assert mail.sent == ["ada"]


async def test_resuming_does_not_run_code_again(provider, mail, invoke):
    provider.reply(code_call(SEND), call("{}", id="call_2", name="pay"))
    provider.reply(text("Done."))
    pay = tool("pay", description="Pay.")(lambda: "paid")
    agent = create_test_agent(provider, [mail.send, pay], ForerunMiddleware(), HumanInTheLoopMiddleware({"pay": True}))
    await invoke(agent)
    await invoke(agent, build_decision("approve"))
    assert mail.sent == ["ada"]
    assert "41" in provider.sent()


async def test_unknown_after_model_middleware_requires_tools_option(provider, mail):
    review = after_model(lambda state, runtime: None, name="Reviewer")
    with pytest.raises(ValueError, match=r"Reviewer may check.*tools=\["):
        await create_test_agent(provider, [mail.send], ForerunMiddleware(), review).ainvoke(GO, THREAD)
    provider.reply(code_call(SEND))
    provider.reply(text("Done."))
    await create_test_agent(provider, [mail.send], ForerunMiddleware(tools=["send"]), review).ainvoke(GO, THREAD)
    assert mail.sent == ["ada"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("how", ["retry", "fallback"])
async def test_retried_reply_does_not_repeat_calls(provider, mail, invoke, how, order):
    provider.reply(code_call(SEND, mail.first, closed=False), ending="drop")
    provider.reply(code_call(SEND, 'await send({ to: "bob" });', id="call_2"))
    provider.reply(code_call('await send({ to: "bob" });', id="call_3"))
    provider.reply(text("Done."))
    retry_middleware = (
        ModelRetryMiddleware(initial_delay=0) if how == "retry" else ModelFallbackMiddleware(langchain_model(provider))
    )
    await invoke(create_test_agent(provider, [mail.send], *[retry_middleware, ForerunMiddleware()][::order]))
    assert mail.sent == ["ada", "bob"]
    assert "earlier attempt" in provider.sent(2)


async def test_thread_resumed_after_error_does_not_repeat_calls(provider, mail, invoke):
    provider.reply(code_call(SEND, mail.first, closed=False), ending="error")
    provider.reply(code_call(SEND, id="call_2"))
    provider.reply(text("Done."))
    agent = create_test_agent(provider, [mail.send])
    with pytest.raises(Exception, match="Overloaded"):
        await invoke(agent)
    await invoke(agent, None)
    assert mail.sent == ["ada"]


async def test_calls_from_code_pass_through_other_middleware(provider, invoke):
    attempts = []

    def flaky() -> int:
        """Fail once."""
        attempts.append(1)
        return 42 // (len(attempts) - 1)

    provider.reply(code_call("console.log(await flaky());"))
    provider.reply(text("Done."))
    await invoke(create_test_agent(provider, [flaky], ForerunMiddleware(), ToolRetryMiddleware(initial_delay=0)))
    assert "42" in get_last_message(provider)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("ending", CUT_OFFS)
async def test_truncated_direct_call_is_not_repaired(provider, mail, api, ending):
    provider.reply(call('{"to": "ad', name="send"), ending=ending)
    state = await create_test_agent(provider, [mail.send], ForerunMiddleware(tools=[]), api=api).ainvoke(GO, THREAD)
    assert mail.sent == []
    assert [call["args"] for call in state["messages"][-1].invalid_tool_calls] == ['{"to": "ad']


async def test_non_streaming_model_runs_code_after_reply(mail, invoke):
    class Model(FakeMessagesListChatModel):
        def bind_tools(self, tools, **options):
            return self

    replies = [AIMessage("", tool_calls=[{"name": "run_typescript", "args": {"code": SEND}, "id": "1"}]), AIMessage("")]
    await invoke(create_agent(Model(responses=replies), [mail.send], middleware=[ForerunMiddleware()]))
    assert mail.sent == ["ada"]


@pytest.mark.filterwarnings("ignore:.*is deprecated")
@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("form", ["messages", "v2", "v3"])
async def test_streaming_an_agent_starts_early_too(provider, mail, form, api):
    provider.reply(code_call(SEND, mail.first))
    provider.reply(text("Done."))
    agent = create_test_agent(provider, [mail.send], api=api)
    if form == "messages":
        events = agent.astream(GO, THREAD, stream_mode=form)
    else:
        events = agent.astream_events(GO, THREAD, version=form)
    assert [event async for event in (await events if form == "v3" else events)]
    assert mail.sent == ["ada"]
    assert "Value: 41" in provider.sent()


async def test_cancelling_the_agent_stops_its_code(provider, mail):
    provider.reply(code_call(SEND, STALL))
    runs = []
    agent = create_test_agent(provider, [mail.send], ForerunMiddleware(on_run=runs.append))
    running = asyncio.create_task(agent.ainvoke(GO, THREAD))
    await asyncio.to_thread(mail.first.wait, TIMEOUT_SECONDS)
    running.cancel()
    await asyncio.wait([running])
    assert (await runs[0].result).error.type == "cancelled"


async def test_run_takes_a_chat_models_stream(provider, mail, executor):
    provider.reply(text('```ts\nawait send("ada");', mail.first, '\nawait send("half")'), ending="length")
    result = await executor.run(langchain_model(provider).astream("Go")).result
    assert (result.error.type, mail.sent) == ("truncated", ["ada"])


@pytest.mark.usefixtures("isolated_resources")
async def test_tool_can_run_nested_agent_with_same_middleware(provider, mail, invoke):
    def ask() -> str:
        """Ask another agent."""
        return inner.invoke(GO)["messages"][-1].text

    middleware = [ForerunMiddleware()]
    inner = create_agent(langchain_model(provider), [mail.send], middleware=middleware)
    provider.reply(code_call("const me = 1; console.log(await ask(), me);", mail.first))
    provider.reply(code_call(f"const me = 2; {SEND}"))
    provider.reply(text("I sent it."))
    provider.reply(text("Done."))
    before = psutil.Process().children()
    await invoke(create_test_agent(provider, [ask], *middleware))
    assert (mail.sent, get_last_message(provider)) == (["ada"], "I sent it. 1")
    assert set(psutil.Process().children()) <= set(before)


async def test_tool_withheld_by_middleware_is_withheld_from_code(provider, mail):
    @wrap_model_call
    async def withhold(request, handler):
        return await handler(request.override(tools=[tool for tool in request.tools if tool.name != "send"]))

    for order in (1, -1):
        provider.reply(code_call(SEND))
        provider.reply(text("Done."))
        await create_test_agent(provider, [mail.send], *[withhold, ForerunMiddleware()][::order]).ainvoke(GO, THREAD)
        assert "send is not defined" in get_last_message(provider)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("how", ["new", "copied", "configured"])
async def test_tools_stay_in_the_code_when_other_middleware_swaps_the_model(provider, mail, order, how):
    @wrap_model_call
    async def swap(request, handler):
        model = langchain_model(provider) if how == "new" else request.model
        assert isinstance(model, BaseChatModel)
        model = model.model_copy(update={"temperature": 0.25})
        return await handler(request.override(model=model.with_config(tags=["a"]) if how == "configured" else model))

    provider.reply(code_call(SEND, mail.first))
    provider.reply(text("Done."))
    await create_test_agent(provider, [mail.send], *[swap, ForerunMiddleware()][::order]).ainvoke(GO, THREAD)
    assert (mail.sent, provider.tool_names(), provider.requests[0]["temperature"]) == (
        ["ada"],
        ["run_typescript"],
        0.25,
    )


async def test_replaced_reply_is_reported_in_next_turn(provider, mail, invoke):
    provider.reply(code_call(SEND, mail.first, closed=False), ending="drop")
    agent = create_test_agent(provider, [mail.send], ForerunMiddleware(), ModelRetryMiddleware(max_retries=0))
    assert "failed" in (await invoke(agent))["messages"][-1].text
    provider.reply(code_call(SEND, id="call_2"))
    provider.reply(text("It was sent already."))
    await invoke(agent)
    assert (mail.sent, "earlier attempt" in get_last_message(provider)) == (["ada"], True)


async def test_unknown_tool_name_warns(provider, mail, invoke):
    provider.reply(text("Hello."))
    agent = create_agent(langchain_model(provider), [mail.send], middleware=[ForerunMiddleware(after_complete=["snd"])])
    with pytest.warns(UserWarning, match=r"after_complete names \['snd'\]"):
        await invoke(agent)
