"""The delay and the CPU time that each interface adds, and the waiting that overlap and prefetch save."""

import asyncio
import re
import time
from functools import partial
from itertools import batched
from statistics import median

from benchmarks import drivers
from benchmarks.model import TOKENS_PER_SECOND, UNPACED, Model, check_output, run_staggered, time_unpaced
from benchmarks.tables import format_ms, print_table
from benchmarks.workloads import READ_SECONDS, TOOLS, WORKLOADS, WRITE_SECONDS, build_report_program
from forerun import StreamingExecutor, run_tool_calls
from forerun.sources.adapter import ChunkStream, create_reader
from tests.support.providers import ALL_APIS, STREAMED_CALL_APIS

CONCURRENT_TRIALS = 7
INTERFACES = {
    "*Wait, then run*": drivers.wait_then_run,
    "Async": drivers.run_streaming,
    "Blocking": drivers.run_blocking,
    "Command line": drivers.run_command_line,
    "Markdown fences": drivers.run_fences,
    "Partial JSON": drivers.run_partial_json,
    "With a view": drivers.run_with_view,
    "With a SQLite store": drivers.run_with_store,
    "MCP server": drivers.run_mcp_server,
    "*openai Chat: wait, then run*": partial(drivers.read_sdk_then_run, "openai-chat"),
    "openai Chat": partial(drivers.run_sdk_call, "openai-chat"),
    "openai Responses": partial(drivers.run_sdk_call, "openai-responses"),
    "anthropic": partial(drivers.run_sdk_call, "anthropic"),
    "google-genai, fences": partial(drivers.run_sdk_fence, "google"),
    "google-genai, Vertex AI": partial(drivers.run_sdk_call, "vertex"),
    "google-genai, Interactions": partial(drivers.run_sdk_call, "google-interactions"),
    "Bedrock": partial(drivers.run_sdk_call, "bedrock"),
    "ollama, fences": partial(drivers.run_sdk_fence, "ollama"),
    "AG-UI, on openai Chat": drivers.run_ag_ui,
    "Vercel AI SDK, on openai Chat": drivers.run_vercel,
    "Assistant": drivers.run_assistant,
    "ChatApp, over a socket": drivers.run_chat_app,
    "*pydantic-ai: wait, then run*": partial(drivers.run_agent_with_plain_tool, drivers.run_pydantic_agent),
    "pydantic-ai": drivers.run_capability,
    "*LangChain: wait, then run*": partial(drivers.run_agent_with_plain_tool, drivers.run_langchain_agent),
    "LangChain": drivers.run_middleware,
    "*OpenAI Agents: wait, then run*": partial(drivers.run_agent_with_plain_tool, drivers.run_openai_agent),
    "OpenAI Agents": drivers.run_forerun_runner,
}
METHOD = f"""\
A scripted model writes {TOKENS_PER_SECOND} tokens a second, four characters each. Times are in ms. *First call* runs
from the start of writing, and *wait* from the last token to the result. *Unpaced* is the whole time when tokens come as
fast as they are read. It includes starting the sandbox for the command line, ChatApp and the frameworks. SDKs and
agents read a loopback server, and an agent's time ends when its next request arrives there.
"""


def get_first_call_seconds(model):
    return float(re.search(r"first call at ([\d.]+)", model.output)[1]) - model.start_time


async def run_paced(code):
    trials = [(driver, code) for driver in INTERFACES.values()]
    return [
        model
        for batch in batched(trials, CONCURRENT_TRIALS, strict=False)
        for model in await run_staggered(batch, gap=0.5)
    ]


async def print_delays(size, section_count, round_count):
    code, answer = build_report_program(section_count), f"total {sum(range(section_count + 1))},"
    unpaced = [median([await time_unpaced(driver, code, answer) for _ in range(3)]) for driver in INTERFACES.values()]
    rounds = [await run_paced(code) for _ in range(round_count)]
    rows = []
    for name, unpaced_seconds, *models in zip(INTERFACES, unpaced, *rounds, strict=True):
        wait_seconds = median(check_output(model, answer).wait_seconds for model in models)
        rows.append(
            [name, *map(format_ms, (median(map(get_first_call_seconds, models)), wait_seconds, unpaced_seconds))]
        )
    writing = format_ms(rounds[0][0].writing_seconds)
    caption = f"{size} program: {len(code):,} characters, written in {writing} ms. Tools take no time."
    print_table(caption, ["Interface", "First call", "Wait", "Unpaced"], rows)


async def measure_cpu_seconds(function):
    """Return the lowest CPU time of this process in three calls of `function`."""
    durations = []
    for _ in range(3):
        start = time.process_time()
        await function()
        durations.append(time.process_time() - start)
    return min(durations)


async def measure_token_cost(api, code):
    """Return the CPU seconds of the SDK with its server, of forerun's reader, and of the whole run, for each token."""
    model, is_fenced, events = Model(code, UNPACED), api not in STREAMED_CALL_APIS, []

    async def read_sdk():
        with model.serve_reply(fenced=is_fenced) as provider:
            chunks = ChunkStream(await drivers.open_stream(provider, api))
            events[:] = [event async for event in await chunks.open()]
            await chunks.aclose()

    async def read_parts():
        reader = create_reader(events[0])
        for event in events:
            reader.read(event)

    async def run_program():
        if is_fenced:
            result = await executor.run(events).result
        else:
            [result] = (await run_tool_calls(executor, events)).results.values()
        model.receive_output(str(result))
        check_output(model, "first call at")

    async with StreamingExecutor(context=TOOLS) as executor:
        return [await measure_cpu_seconds(step) / len(model.tokens) for step in (read_sdk, read_parts, run_program)]


async def print_token_costs():
    code = build_report_program(25)
    rows = [[api, *(f"{seconds * 1e6:.1f}" for seconds in await measure_token_cost(api, code))] for api in ALL_APIS]
    caption = "Python's CPU time for a token, in µs. The last two columns read events that the SDK has already parsed."
    print_table(caption, ["API", "SDK and loopback server", "forerun's reader", "All of forerun"], rows)


async def print_savings():
    runs = [
        await run_staggered([(driver, workload.typescript) for workload in WORKLOADS], gap=0.2)
        for driver in (drivers.wait_then_run, drivers.run_streaming, drivers.run_with_prefetch)
    ]
    times = {
        workload.name: [
            models[0].writing_seconds,
            *(check_output(model, workload.answer).wait_seconds for model in models),
        ]
        for workload, *models in zip(WORKLOADS, *runs, strict=True)
    }
    times["All"] = [sum(column) for column in zip(*times.values(), strict=True)]
    delays = f"A read takes {format_ms(READ_SECONDS)} ms, and a write {format_ms(WRITE_SECONDS)} ms."
    print_table(
        f"The wait on model-written programs. {delays}",
        ["Program", "Writing", "Wait, then run", "Overlap", "And prefetch", "Overlap saves", "Prefetch saves"],
        (
            [name, *map(format_ms, (writing, batch, overlap, prefetch, batch - overlap, overlap - prefetch))]
            for name, (writing, batch, overlap, prefetch) in times.items()
        ),
    )


async def main():
    print(METHOD)
    await print_delays("A small", section_count=1, round_count=3)
    await print_delays("A large", section_count=25, round_count=1)
    await print_token_costs()
    await print_savings()


if __name__ == "__main__":
    asyncio.run(main())
