import asyncio
import json
from dataclasses import replace
from datetime import date

import psutil
import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, DeferredToolRequests, ModelResponse, ModelRetry, RunContext, Tool, UsageLimits
from pydantic_ai.capabilities import Hooks, ModelFallback, PrepareTools, RetryOnModelErrors
from pydantic_ai.exceptions import UsageLimitExceeded
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from forerun import Pool
from forerun.integrations.pydantic_ai import Forerun
from tests.support.agents import pydantic_model
from tests.support.providers import CUT_OFFS, STALL, TIMEOUT_SECONDS, call, code_call, text

SEND = 'await send({ to: "ada" });'


def create_test_agent(provider, tools, /, *capabilities, **options):
    output = [str, DeferredToolRequests]
    return Agent(
        pydantic_model(provider), tools=tools, capabilities=[Forerun(**options), *capabilities], output_type=output
    )


async def resume_agent(agent, result, approve=True):
    approvals = dict.fromkeys((call.tool_call_id for call in result.output.approvals), approve)
    answers = result.output.build_results(approvals=approvals)
    return await agent.run(message_history=result.all_messages(), deferred_tool_results=answers)


def get_last_message(provider):
    return provider.requests[-1]["messages"][-1]["content"]


class Booking(BaseModel):
    guest: str
    day: date


async def test_tools_keep_their_context_types_and_errors(provider):
    def book(ctx: RunContext[str], day: date) -> Booking:
        if day.weekday() > 4:
            raise ModelRetry("Choose a weekday.")
        return Booking(guest=ctx.deps, day=day)

    def leak() -> None:
        raise OSError("the password is swordfish")

    provider.reply(code_call("""
        const { guest, day } = await book({ day: "2027-03-01" });
        console.log(guest, day.getUTCDate(), limit);
        for (const attempt of [() => book({ day: "2027-03-06" }), () => book({ day: "soon" }), leak]) {
          await attempt().catch((error) => console.log(error.message));
        }
    """))  # fmt: skip
    provider.reply(text("Booked."))
    await create_test_agent(provider, [book, leak], context={"limit": 3}).run("Go", deps="Ada")
    for expected in ["Ada 1 3", "Choose a weekday.", "Wrong arguments for book: day", "OSError"]:
        assert expected in get_last_message(provider)
    assert "swordfish" not in provider.sent()
    assert "guest: string" in str(provider.requests[0]["tools"])


async def test_code_that_needs_approval_waits_for_it(provider, mail):
    def require_approval(ctx, tools):
        return [replace(tool, kind="unapproved") if tool.name == "run_typescript" else tool for tool in tools]

    provider.reply(code_call(SEND))
    provider.reply(text("Done."))
    agent = create_test_agent(provider, [mail.send], PrepareTools(require_approval))
    result = await agent.run("Go")
    assert mail.sent == []
    await resume_agent(agent, result)
    assert mail.sent == ["ada"]


async def test_resuming_does_not_run_code_again(provider, mail):
    provider.reply(call("{}", id="call_0", name="pay"), code_call(SEND))
    provider.reply(text("Done."))
    agent = create_test_agent(provider, [mail.send, Tool(lambda: "paid", name="pay", requires_approval=True)])
    await resume_agent(agent, await agent.run("Go"))
    assert mail.sent == ["ada"]
    assert "41" in provider.sent()


@pytest.mark.parametrize("ending", CUT_OFFS)
@pytest.mark.parametrize("order", [1, -1])
async def test_fallback_reply_does_not_repeat_calls(provider, mail, ending, order):
    def is_first(response: ModelResponse) -> bool:
        return len(provider.requests) == 1

    provider.reply(code_call(SEND, mail.first, closed=False), ending=ending)
    provider.reply(code_call(SEND, 'await send({ to: "bob" });', id="call_2"))
    provider.reply(code_call('await send({ to: "bob" });', id="call_3"))
    provider.reply(text("Done."))
    model = pydantic_model(provider)
    capabilities = [ModelFallback(pydantic_model(provider), fallback_on=is_first), Forerun()][::order]
    assert (await Agent(model, tools=[mail.send], capabilities=capabilities).run("Go")).output == "Done."
    assert mail.sent == ["ada", "bob"]
    assert "earlier attempt" in provider.sent(2)


@pytest.mark.parametrize("how", ["model", "capability"])
async def test_refused_request_can_be_retried(provider, mail, how):
    provider.reply(ending="refused")
    provider.reply(code_call(SEND, mail.first))
    provider.reply(text("Done."))
    model = FallbackModel(pydantic_model(provider), pydantic_model(provider, "anthropic"))
    capabilities = [Forerun()]
    if how == "capability":
        model = pydantic_model(provider)
        capabilities.append(RetryOnModelErrors(retry_on=lambda error: True, initial_delay=0))
    await Agent(model, tools=[mail.send], capabilities=capabilities).run("Go")
    assert mail.sent == ["ada"]


async def test_rejected_reply_does_not_run_twice(provider, mail):
    hooks = Hooks()

    @hooks.on.after_model_request
    async def reject_once(ctx, *, request_context, response):
        if len(provider.requests) == 1:
            raise ModelRetry("Again.")
        return response

    provider.reply(code_call(SEND, mail.first))
    provider.reply(code_call(SEND, id="call_2"))
    provider.reply(text("Done."))
    await create_test_agent(provider, [mail.send], hooks).run("Go")
    assert mail.sent == ["ada"]


async def test_calls_from_code_pass_hooks_and_count_as_usage(provider, mail):
    hooks, seen = Hooks(), []

    @hooks.on.before_tool_execute
    async def record_call(ctx, *, call, tool_def, args):
        seen.append(call.tool_name)
        return args

    provider.reply(code_call(SEND * 5))
    with pytest.raises(UsageLimitExceeded):
        await create_test_agent(provider, [mail.send], hooks).run("Go", usage_limits=UsageLimits(tool_calls_limit=2))
    assert (mail.sent, seen) == (["ada"] * 2, ["send"] * 2)


async def test_options_select_tools_and_conversations_share_no_variables(provider, mail):
    agent = create_test_agent(
        provider, [mail.send, Tool(lambda: 1, name="one")], tools=["send"], after_complete=["send"]
    )
    provider.reply(code_call(f"const secret = 1; {SEND} oops("))
    provider.reply(text("Done."))
    provider.reply(code_call("console.log(typeof secret, typeof one)"))
    provider.reply(text("Done."))
    await agent.run("Go")
    await agent.run("Go")
    assert (mail.sent, sorted(provider.tool_names())) == ([], ["one", "run_typescript"])
    assert "undefined undefined" in get_last_message(provider)


async def test_cancelling_the_agent_stops_its_code(provider, mail):
    provider.reply(code_call(SEND, STALL))
    runs = []
    running = asyncio.create_task(create_test_agent(provider, [mail.send], on_run=runs.append).run("Go"))
    await asyncio.to_thread(mail.first.wait, TIMEOUT_SECONDS)
    running.cancel()
    await asyncio.wait([running])
    assert (await runs[0].result).error.type in ("cancelled", "stream")
    assert await asyncio.to_thread(provider.hung_up.wait, TIMEOUT_SECONDS / 2)


@pytest.mark.parametrize("form", ["run_sync", "run_stream", "run_stream_events", "iter"])
async def test_every_way_to_run_an_agent_starts_early(provider, mail, form):
    provider.reply(code_call(SEND, mail.first))
    provider.reply(text("Done."))
    agent = create_test_agent(provider, [mail.send])
    if form == "run_sync":
        await asyncio.to_thread(agent.run_sync, "Go")
    else:
        async with getattr(agent, form)("Go") as stream:
            assert [step async for step in (stream.stream_text() if form == "run_stream" else stream)]
    assert mail.sent == ["ada"]
    assert "41" in get_last_message(provider)


@pytest.mark.parametrize(
    "options",
    [
        {"tools": "send"},
        {"prefetch": ["a"], "after_complete": ["a"]},
        {"speculate": ["a"], "after_complete": ["a"]},
        {"session_id": "a"},
        {"tiemout": 1},
    ],
)
def test_options_are_validated_at_construction(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        Forerun(**options)


@pytest.mark.usefixtures("isolated_resources")
async def test_one_agent_serves_several_conversations_at_once_and_inside_its_own_tool():
    barrier = asyncio.Barrier(2)

    async def reply(messages, info):
        if len(messages) > 1:
            yield messages[-1].parts[0].content
            return
        name = messages[0].parts[0].content
        code = "console.log(6 * 7);" if name == "inner" else f"const me = '{name}'; console.log(await ask(), me);"
        yield {0: DeltaToolCall("run_typescript", json.dumps({"code": code}), tool_call_id="same")}

    async def ask() -> str:
        await barrier.wait()
        return (await agent.run("inner")).output

    agent = Agent(FunctionModel(stream_function=reply), tools=[ask], capabilities=[Forerun()])
    before = psutil.Process().children()
    results = await asyncio.gather(agent.run("ada"), agent.run("bob"))
    assert [result.output for result in results] == ["42 ada", "42 bob"]
    assert set(psutil.Process().children()) <= set(before)


async def test_many_tools_with_any_names_are_searched_and_called(provider):
    tools = [Tool(lambda: 1, name=name) for name in ["get-user", "fetch", "delete", *(f"tool{n}" for n in range(50))]]
    provider.reply(code_call('console.log(await searchTools("user"), await get_user() + await fetch());'))
    provider.reply(text("Done."))
    await create_test_agent(provider, tools).run("Go")
    assert "function get_user" in get_last_message(provider)
    assert get_last_message(provider).endswith(" 2")
    assert sorted(provider.tool_names()) == ["delete", "run_typescript"]


async def test_unknown_tool_name_warns(provider, mail):
    provider.reply(text("Hello."))
    with pytest.warns(UserWarning, match=r"after_complete names \['snd'\]"):
        await create_test_agent(provider, [mail.send], tools=["send"], after_complete=["snd"]).run("Go")


async def test_reply_without_code_takes_no_pool_worker(provider, monkeypatch):
    provider.reply(text("Hello."))
    acquisitions = []
    monkeypatch.setattr(Pool, "acquire", acquisitions.append)
    async with Pool(size=0) as pool:
        assert (await create_test_agent(provider, [], pool=pool).run("Go")).output == "Hello."
    assert acquisitions == []


@pytest.mark.usefixtures("isolated_resources")
async def test_abandoned_stream_leaves_no_worker(provider):
    before = psutil.Process().children()
    provider.reply(text("Hello", STALL))
    async with create_test_agent(provider, []).run_stream("Go") as result:
        assert await anext(result.stream_text(debounce_by=None)) == "Hello"
    assert psutil.Process().children() == before
