"""The OpenAI Agents SDK, against a loopback server."""

import asyncio
import json
import runpy
from pathlib import Path

import agents
import pytest
from agents import (
    Agent,
    GuardrailFunctionOutput,
    InputGuardrailTripwireTriggered,
    ModelBehaviorError,
    OpenAIChatCompletionsModel,
    OpenAIProvider,
    OpenAIResponsesModel,
    RunConfig,
    RunContextWrapper,
    RunHooks,
    RunState,
    function_tool,
    input_guardrail,
)

from forerun import DEFER, MemoryStore, tool
from forerun.integrations.openai_agents import ForerunRunner
from tests.support.provider_requests import check_conversation
from tests.support.providers import CUT_OFFS, PNG, call, code_call, text

agents.set_tracing_disabled(True)  # Traces would go to OpenAI.

MODEL_TYPES = {"openai-responses": OpenAIResponsesModel, "openai-chat": OpenAIChatCompletionsModel}
every_api = pytest.mark.parametrize("api", MODEL_TYPES)
SEND = 'await send({ to: "ada" });'


@pytest.fixture
def create_agent(provider, mail):
    def create_agent(api="openai-responses", *, tools=(), name="A", **options):
        model = MODEL_TYPES[api]("m", provider.client(api))
        return Agent(name=name, model=model, tools=[function_tool(mail.send), *tools], **options)

    return create_agent


@every_api
@pytest.mark.parametrize("method", ["run", "run_streamed"])
async def test_code_starts_while_it_streams_and_keeps_variables(provider, mail, create_agent, api, method):
    provider.reply(code_call(f"const number = {SEND}", mail.first, "\nconsole.log('sent');"))
    provider.reply(code_call("number + 1;", id="call_2"))
    provider.reply(text("Done."))
    if method == "run":
        result = await ForerunRunner().run(create_agent(api), "Go")
    else:
        result = ForerunRunner().run_streamed(create_agent(api), "Go")
        assert [event async for event in result.stream_events()]
    assert (result.final_output, mail.sent, provider.tool_names()) == ("Done.", ["ada"], ["run_typescript"])
    assert ("Value: 42" in provider.sent(), "Send the letter" in str(provider.requests[0])) == (True, True)
    assert result.context_wrapper.usage.total_tokens == 9


async def test_model_name_is_resolved_by_the_configured_provider(provider, mail):
    provider.reply(code_call(SEND, mail.first))
    provider.reply(text("Done."))
    config = RunConfig(model_provider=OpenAIProvider(openai_client=provider.client("openai-responses")))
    await ForerunRunner().run(Agent(name="A", model="m", tools=[function_tool(mail.send)]), "Go", run_config=config)
    assert mail.sent == ["ada"]


@pytest.mark.parametrize("ending", CUT_OFFS)
@pytest.mark.parametrize("closed", [False, True])
async def test_chat_truncation_skips_the_last_statement(provider, mail, create_agent, ending, closed):
    provider.reply(code_call(SEND, mail.first, 'await send({ to: "half" })', closed=closed), ending=ending)
    provider.reply(text("Sorry."))
    await ForerunRunner().run(create_agent("openai-chat"), "Go")
    assert (mail.sent, "ada" in provider.sent()) == (["ada"], True)
    check_conversation("openai-chat", provider.get_conversation())


@pytest.mark.parametrize("ending", [*CUT_OFFS, "error"])
async def test_responses_truncation_skips_the_last_statement_and_raises(provider, mail, create_agent, ending):
    provider.reply(code_call(SEND, mail.first, 'await send({ to: "half" })'), ending=ending)
    with pytest.raises(ModelBehaviorError):
        await ForerunRunner().run(create_agent(), "Go")
    assert mail.sent == ["ada"]


async def test_tools_get_context_hooks_defaults_and_throw_in_code(provider, create_agent):
    @function_tool
    def greet(context: RunContextWrapper[str], greeting: str = "Hello", suffix: str | None = None) -> str:
        return f"{greeting}, {context.context}"

    @function_tool
    def connect() -> str:
        raise OSError("password=secret")

    class Hooks(RunHooks):
        async def on_tool_end(self, context, agent, tool, result):
            ended_names.append(tool.name)

    ended_names = []
    provider.reply(
        code_call(
            'console.log(await greet({})); try { await connect({}); } catch (e) { console.log("caught", e.message); }'
        )
    )
    provider.reply(text("Done."))
    await ForerunRunner().run(create_agent(tools=[greet, connect]), "Go", context="Ada", hooks=Hooks())
    assert ("Hello, Ada\\ncaught" in provider.sent(), "secret" in provider.sent()) == (True, False)
    assert ended_names == ["greet", "run_typescript"]


async def test_tool_that_needs_approval_stays_with_the_sdk(provider, mail, create_agent):
    @function_tool(needs_approval=True)
    def pay() -> str:
        return "paid"

    provider.reply(code_call(SEND), call("{}", id="call_2", name="pay"))
    provider.reply(text("Done."))
    runner, agent = ForerunRunner(), create_agent(tools=[pay])
    result = await runner.run(agent, "Go")
    assert sorted(provider.tool_names()) == ["pay", "run_typescript"]
    state = result.to_state()
    state.approve(*result.interruptions)
    assert (await runner.run(agent, state)).final_output == "Done."
    assert (mail.sent, "paid" in provider.sent(), "Value: 41" in provider.sent()) == (["ada"], True, True)


def create_deferring_runner(refunds, **options):
    def refund(amount: int) -> int:
        refunds.append(amount)
        return amount

    return ForerunRunner(context={"bank": {"refund": tool(refund, approve=lambda _: DEFER)}}, **options)


@every_api
@pytest.mark.parametrize("method", ["run", "run_streamed"])
async def test_deferred_calls_are_interruptions(provider, mail, create_agent, api, method):
    code = f"""{SEND}
const outcomes = await Promise.allSettled([bank.refund(1), bank.refund(2)]);
console.log(outcomes.map((outcome) => outcome.value ?? outcome.reason.message).join(), await bank.refund(3));"""
    provider.reply(code_call(code))
    provider.reply(text("Done."))
    refunds, store, agent, input, asked = [], MemoryStore(), create_agent(api), "Go", []
    for _ in range(3):
        runner = create_deferring_runner(refunds, store=store)
        if not isinstance(input, str):
            input = await RunState.from_json(runner.adapt_agent(agent), json.loads(json.dumps(input.to_json())))
        if method == "run":
            result = await runner.run(agent, input, session_id="s")
        else:
            result = runner.run_streamed(agent, input, session_id="s")
            assert [event async for event in result.stream_events()]
        input = result.to_state()
        asked.append([(item.name, json.loads(item.arguments)["amount"]) for item in result.interruptions])
        for item in result.interruptions:
            input.reject(item, rejection_message="Too much.") if "2" in item.arguments else input.approve(item)
    assert asked == [[("bank.refund", 1), ("bank.refund", 2)], [("bank.refund", 3)], []]
    assert (result.final_output, mail.sent, refunds, len(provider.requests)) == ("Done.", ["ada"], [1, 3], 2)
    check_conversation(api, provider.get_conversation())
    assert (provider.tool_names(), len(provider.get_conversation())) == (["run_typescript"], 3)
    assert ("Too much." in provider.sent(), "Suspended" in provider.sent()) == (True, False)


async def test_deferred_call_without_session_id_is_denied_and_logged(provider, create_agent, caplog):
    provider.reply(code_call("await bank.refund(1);"), code_call("1;", id="call_2"))
    provider.reply(text("Sorry."))
    refunds = []
    result = await create_deferring_runner(refunds).run(create_agent(), "Go")
    assert (result.final_output, refunds, "cannot be continued" in provider.sent()) == ("Sorry.", [], True)
    assert "DEFER needs session_id" in caplog.text


async def test_input_guardrail_ends_before_any_code_runs(provider, mail, create_agent):
    @input_guardrail
    async def reject_input(context, agent, input):
        for _ in range(100):
            await asyncio.sleep(0)
        return GuardrailFunctionOutput(None, tripwire_triggered=True)

    runs = []
    provider.reply(code_call(SEND))
    with pytest.raises(InputGuardrailTripwireTriggered):
        await ForerunRunner(on_run=runs.append).run(create_agent(input_guardrails=[reject_input]), "Go")
    assert (provider.requests, runs, mail.sent) == ([], [], [])


async def test_handoff_target_gets_the_code_tool_and_images(provider, create_agent):
    provider.reply(call("{}", name="transfer_to_b"))
    provider.reply(code_call("await screenshot();", id="call_2"))
    provider.reply(text("Done."))
    result = await ForerunRunner(context={"screenshot": lambda: PNG}).run(
        create_agent(handoffs=[create_agent(name="B")]), "Go"
    )
    assert (result.last_agent.name, "input_image" in provider.sent()) == ("B", True)


async def test_concurrent_runs_do_not_share_variables(provider, create_agent):
    runner, agent = ForerunRunner(), create_agent(tool_use_behavior="stop_on_first_tool")
    for _ in range(2):
        provider.reply(code_call("var count = (count ?? 0) + 1; count;"))
    results = await asyncio.gather(runner.run(agent, "Go"), runner.run(agent, "Go"))
    assert [result.final_output for result in results] == ["Value: 1", "Value: 1"]


async def test_runs_with_one_session_id_share_variables(provider, create_agent):
    runner, agent, outputs = ForerunRunner(), create_agent(tool_use_behavior="stop_on_first_tool"), []
    for session_id in ["a", "b", "a"]:
        provider.reply(code_call("var count = (count ?? 0) + 1; count;"))
        outputs.append((await runner.run(agent, "Go", session_id=session_id)).final_output)
    assert outputs == ["Value: 1", "Value: 1", "Value: 2"]


def test_example_runs_synchronously(provider, monkeypatch, capfd):
    for name, value in provider.environment().items():
        monkeypatch.setenv(name, value)
    provider.reply(code_call('await temperature({ city: "Rome" });'))
    provider.reply(text("Warmer."))
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "openai_agents_runner.py"), run_name="__main__")
    assert (capfd.readouterr().out, "17.5" in provider.sent()) == ("Warmer.\n", True)
