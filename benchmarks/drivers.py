"""Each way of using forerun, as a function that takes a `Model` through one program."""

import asyncio
import inspect
import json
import sys
from contextlib import AsyncExitStack, aclosing
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory

import agents
import mcp
from langchain.agents import create_agent
from pydantic_ai import Agent

from benchmarks.workloads import READS, TOOLS
from forerun import BlockingExecutor, SessionStore, StreamingExecutor, run_tool_calls, stream_tool_calls, tool
from forerun.integrations import ag_ui, vercel
from forerun.integrations.assistant import Assistant
from forerun.integrations.langchain import ForerunMiddleware
from forerun.integrations.openai_agents import ForerunRunner
from forerun.integrations.pydantic_ai import Forerun
from forerun.sources import from_arguments, from_markdown
from forerun.web import ChatApp
from tests.support.agents import langchain_model, pydantic_model
from tests.support.web import Site

READ_NAMES = [read.__name__ for read in READS]
TOOLS_OPTION = ["--tools", "benchmarks.workloads:TOOLS"]

agents.set_tracing_disabled(True)  # Traces would go to OpenAI.


async def run_streaming(model, stream=None, context=TOOLS, **options):
    async with StreamingExecutor(context=context, **options) as executor:
        model.receive_output(str(await executor.run(stream or model.stream_tokens()).result))


async def run_with_prefetch(model):
    await run_streaming(model, context=TOOLS | {name: tool(TOOLS[name], prefetch=True) for name in READ_NAMES})


async def run_with_view(model):
    """The view is rendered again after each statement."""
    async with StreamingExecutor(context=TOOLS, ui=True) as executor:
        await executor.run("let total = 0; mount(() => <p>Total: {total}</p>);").result
        model.receive_output(str(await executor.run(model.stream_tokens()).result))


async def run_with_store(model):
    with TemporaryDirectory() as directory:
        await run_streaming(model, store=SessionStore(Path(directory, "sessions.db")), session_id="benchmark")


async def run_fences(model):
    await run_streaming(model, from_markdown(model.stream_tokens("Here it is.\n```ts\n", "```\n")))


async def run_partial_json(model):
    tokens = model.stream_tokens('{"code": "', '"}', lambda token: json.dumps(token)[1:-1])
    await run_streaming(model, from_arguments(tokens))


async def wait_then_run(model):
    async with StreamingExecutor(context=TOOLS) as executor:
        code = "".join([token async for token in model.stream_tokens()])
        model.receive_output(str(await executor.run(code).result))


async def run_blocking(model):
    def run_program():
        with BlockingExecutor(context=TOOLS) as executor:
            model.receive_output(str(executor.run(iter(model)).result))

    await asyncio.to_thread(run_program)


async def run_command_line(model):
    arguments = ["-m", "forerun", "run", *TOOLS_OPTION]
    process = await asyncio.create_subprocess_exec(sys.executable, *arguments, stdin=PIPE, stdout=PIPE)
    async for token in model.stream_tokens():
        process.stdin.write(token.encode())
    process.stdin.close()
    model.receive_output((await process.stdout.readline()).decode())
    await process.wait()


async def run_mcp_server(model):
    """MCP sends a call in one piece, so the code starts after its last token."""
    server = mcp.StdioServerParameters(command=sys.executable, args=["-m", "forerun", "mcp", *TOOLS_OPTION])
    async with mcp.Client(server) as client:
        await client.call_tool("run_typescript", {"code": "1;"})
        code = "".join([token async for token in model.stream_tokens()])
        model.receive_output((await client.call_tool("run_typescript", {"code": code})).content[0].text)


async def open_stream(provider, api):
    if api == "bedrock":  # boto3 blocks.
        return await asyncio.to_thread(provider.stream, api)
    return await stream if inspect.isawaitable(stream := provider.stream(api)) else stream


async def run_sdk_call(api, model):
    with model.serve_reply() as provider:
        async with StreamingExecutor(context=TOOLS) as executor:
            turn = await run_tool_calls(executor, await open_stream(provider, api))
            model.receive_output(str(*turn.results.values()))


async def run_sdk_fence(api, model):
    with model.serve_reply(fenced=True) as provider:
        await run_streaming(model, open_stream(provider, api))


async def read_sdk_then_run(api, model):
    with model.serve_reply() as provider:
        async with StreamingExecutor(context=TOOLS) as executor:
            async for _ in await open_stream(provider, api):
                pass
            model.receive_output(str(await executor.run(model.code).result))


async def run_encoder(encode_turn, model):
    with model.serve_reply() as provider:
        async with StreamingExecutor(context=TOOLS) as executor:
            turn = stream_tool_calls(executor, await open_stream(provider, "openai-chat"))
            model.receive_output("".join([text async for text in encode_turn(turn)]))


async def run_ag_ui(model):
    await run_encoder(lambda turn: ag_ui.encode_turn(turn, ag_ui.ChatRequest("thread", request_id="run")), model)


async def run_vercel(model):
    await run_encoder(vercel.encode_turn, model)


async def run_assistant(model):
    with model.serve_reply() as provider:
        async with StreamingExecutor(context=TOOLS) as executor:
            await Assistant(executor, pydantic_model(provider)).ask("Go")


async def run_chat_app(model):
    with model.serve_reply() as provider:
        app = ChatApp(lambda _approve: TOOLS, assistant=lambda executor: Assistant(executor, pydantic_model(provider)))
        async with aclosing(app), AsyncExitStack() as stack:
            await (site := Site(stack)).start(app)
            socket = await site.open_socket(f"visitor={'0' * 32}&conversation={'0' * 32}")
            await socket.send(json.dumps({"id": 1, "type": "ask", "text": "Go"}))
            while '"end"' not in (message := await socket.recv()) and "/times/end" not in message:
                pass


async def run_pydantic_agent(model, capabilities, tool_name="run_typescript", tools=None):
    async def drain_events(_context, events):  # makes the agent stream, whatever its capabilities
        async for _ in events:
            pass

    with model.serve_reply(tool_name) as provider:
        agent = Agent(pydantic_model(provider), tools=tools or list(TOOLS.values()), capabilities=capabilities)
        await agent.run("Go", event_stream_handler=drain_events)


async def run_langchain_agent(model, middleware, tool_name="run_typescript", tools=None):
    with model.serve_reply(tool_name) as provider:
        agent = create_agent(
            langchain_model(provider, streaming=True), tools or list(TOOLS.values()), middleware=middleware
        )
        await agent.ainvoke({"messages": [{"role": "user", "content": "Go"}]})


async def run_openai_agent(model, runner, tools=None):
    with model.serve_reply() as provider:
        chat = agents.OpenAIResponsesModel("m", provider.client("openai-responses"))
        agent = agents.Agent(name="A", model=chat, tools=[*map(agents.function_tool, tools or TOOLS.values())])
        async for _ in (runner or agents.Runner).run_streamed(agent, "Go").stream_events():
            pass


async def run_capability(model):
    await run_pydantic_agent(model, [Forerun(prefetch=READ_NAMES)])


async def run_middleware(model):
    await run_langchain_agent(model, [ForerunMiddleware(prefetch=READ_NAMES)])


async def run_forerun_runner(model):
    await run_openai_agent(model, ForerunRunner(prefetch=READ_NAMES))


async def run_agent_with_plain_tool(run_agent, model):
    async def run_typescript(code: str) -> str:
        """Run a complete program."""
        return str(await executor.run(code).result)

    async with StreamingExecutor(context=TOOLS) as executor:
        await run_agent(model, [], tools=[run_typescript])
