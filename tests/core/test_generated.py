"""Generated programs: streamed against V8 running them unsplit, and restored against their original run.

FORERUN_PROGRAMS sets the number of programs.
"""

import asyncio
import json
import os
import random
import subprocess
from pathlib import Path

import pytest
from deno import find_deno_bin

from forerun import StreamingExecutor, ToolError, tool
from tests.support.program_generator import PRELUDE, ProgramGenerator
from tests.support.runs import run_for_value, stream_random_chunks
from tests.support.timing_generator import generate_timed_statements

BATCH_SIZE = 100
FIRST_SEEDS = range(0, int(os.environ.get("FORERUN_PROGRAMS", 400)), BATCH_SIZE)
TIMED_PROGRAMS_PER_BATCH = 8
# A loaded machine can delay a reply by more than one unit. A wrong order that is not noise persists at every scale.
TIME_UNITS_MS = (30, 120, 400)


def run_in_oracle(sources):
    command = [find_deno_bin(), "run", "--no-config", "--no-lock", str(Path(__file__).with_name("oracle.js"))]
    process = subprocess.run(command, input=json.dumps(sources), capture_output=True, text=True, check=True)
    return json.loads(process.stdout)


async def work(label, milliseconds):
    await asyncio.sleep(milliseconds / 1000)
    if label.startswith("!"):
        raise ToolError(label)
    return label


async def stream_with_gaps(statements, seed, unit_ms):
    choices = random.Random(seed)
    for statement in statements:
        yield statement + "\n"
        await asyncio.sleep(choices.choice([0, 0, 1.5, 4, 8]) * unit_ms / 1000)


@pytest.mark.parametrize("first_seed", FIRST_SEEDS)
async def test_streamed_program_matches_unsplit_program(first_seed):
    seeds = range(first_seed, first_seed + BATCH_SIZE)
    sources = [ProgramGenerator(seed).generate_program() for seed in seeds]
    # A prefetch tool changes the generated code, so half of the batches have one.
    context = {"read": tool(lambda: 1, prefetch=True)} if first_seed // BATCH_SIZE % 2 else {}
    outcomes = run_in_oracle([PRELUDE + source for source in sources])
    async with StreamingExecutor(context=context, max_output=None) as executor:
        await executor.run(PRELUDE).result
        for seed, source, expected in zip(seeds, sources, outcomes, strict=True):
            result = await executor.run(source if seed % 10 == 0 else stream_random_chunks(source, seed)).result
            error = result.error and (result.error.name or result.error.type)
            assert (result.logs, error) == (expected["logs"], expected["error"]), f"{seed=}: {result.error}\n{source}"
        variables = await executor.list_variables()
        assert await executor.release_worker()
        assert await executor.list_variables() == variables


@pytest.mark.parametrize("first_seed", FIRST_SEEDS)
async def test_gaps_in_stream_do_not_change_order_of_timers_and_replies(first_seed):
    programs = {seed: generate_timed_statements(seed) for seed in range(first_seed, first_seed + BATCH_SIZE)}
    outcomes = run_in_oracle(["const UNIT_MS = 10, history = [];" + "\n".join(item) for item in programs.values()])
    cases = [(seed, outcome["logs"]) for seed, outcome in zip(programs, outcomes, strict=True) if not outcome["hasTie"]]
    assert len(cases) >= TIMED_PROGRAMS_PER_BATCH

    async def check_program(seed, expected_logs):
        async with StreamingExecutor(context={"work": tool(work, prefetch=seed % 3 == 0)}) as executor:
            for unit_ms in TIME_UNITS_MS:
                await run_for_value(executor, f"const UNIT_MS = {unit_ms}, history = []; await work('', 0);")
                result = await executor.run(stream_with_gaps(programs[seed], seed, unit_ms)).result
                # A prefetched reply keeps its place in the order, but the clock does not pass real time for it.
                actual, expected = (
                    [line.split(" at ")[0] if seed % 3 == 0 else line for line in logs.splitlines()]
                    for logs in (result.logs, expected_logs)
                )
                if actual == expected:
                    break
        assert (actual, result.error) == (expected, None), f"{seed=}\n" + "\n".join(programs[seed])

    await asyncio.gather(*(check_program(*case) for case in cases[:TIMED_PROGRAMS_PER_BATCH]))


@pytest.mark.parametrize("first_seed", FIRST_SEEDS)
async def test_program_with_races_clocks_and_randomness_replays_identically(first_seed):
    labels = []

    async def record_work(label, milliseconds):
        labels.append(label)
        return await work(label, milliseconds)

    context = {"work": tool(record_work, prefetch=bool(first_seed // BATCH_SIZE % 2))}
    async with StreamingExecutor(context=context) as executor:
        await run_for_value(executor, "const UNIT_MS = 1, history = [];")
        for seed in range(first_seed, first_seed + BATCH_SIZE // 4):
            statements = generate_timed_statements(seed, has_unpredictable_values=True)
            run = executor.run(stream_with_gaps(statements, seed, 1))
            if seed % 4 == 0:
                await asyncio.wait([run.result], timeout=random.Random(seed).uniform(0, 0.03))
                run.cancel()
            error = (await run.result).error
            assert error is None or error.type == "cancelled", f"{seed=}: {error}"
        history, call_count = await executor.get("history"), len(labels)
        assert await executor.release_worker()
        assert await executor.get("history") == history
    assert len(history) > BATCH_SIZE // 4
    assert len(labels) == call_count
