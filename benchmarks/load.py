"""forerun in a server: python -m benchmarks.load [concurrency] [stalls] [runs] [sessions]

concurrency  50, 100 and 200 sessions at once: wrong results, memory, and the delay from a `;` to its tool call
stalls       how long the event loop stalls beside a busy or flooding session
runs         10,000 runs in one session: growth in memory and descriptors
sessions     1,000 sessions in a row: the same
"""

import asyncio
import gc
import random
import sys
from contextlib import AsyncExitStack
from time import perf_counter, process_time

import psutil

from forerun import StreamingExecutor
from forerun.testing import paced

MIB = 2**20
STALL_PROGRAMS = {
    "idle": "await new Promise((resolve) => setTimeout(resolve, 1000));",
    "busy loop": "for (;;);",
    "endless awaits": "for (;;) await null;",
    "backtracking regex": "/(a+)+$/.test('a'.repeat(99) + 'b');",
    "exhausted memory": "const all = []; for (;;) all.push({ n: all.length });",
    "flood of lines": "for (;;) console.log('x');",
    "flood of long lines": "for (;;) console.log('x'.repeat(1e6));",
    "flood of calls": "for (;;) echo(1);",
    "flood of statements": "1;" * 100_000,
    "1 MB function": "function f(a) {" + "a = a + 1;" * 100_000 + "}",
    "10 MB argument": "await echo(Array.from({ length: 3e5 }, (_, id) => ({ id, name: 'a message' })));",
}


async def echo(item):
    return item


def format_quantiles(seconds):
    ordered = sorted(seconds)
    median, p99, worst = (ordered[round(share * (len(ordered) - 1))] * 1000 for share in (0.5, 0.99, 1))
    return f"median {median:.2f} ms, p99 {p99:.2f} ms, worst {worst:.1f} ms"


def get_resource_usage():
    """Python's own memory and its workers' in MiB, and its descriptors. Pages that workers share count once."""
    gc.collect()
    python = psutil.Process()
    workers = sum(getattr(info, "pss", info.uss) for info in (child.memory_full_info() for child in python.children()))
    return python.memory_info().rss / MIB, workers / MIB, python.num_fds()


def get_cpu_seconds():
    return process_time(), sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


async def measure_concurrency():
    return all([await run_concurrent_sessions(count) for count in (50, 100, 200)])


async def run_concurrent_sessions(count, statements=60):
    delays = []

    async def open_session(number, stack):
        due_times = {}

        async def record(step):
            delays.append(perf_counter() - due_times[step])
            return number * step

        async def generate_tokens():
            lines = (f"total += await record({step}); // a short remark here\n" for step in range(statements))
            text, start_time, statement_count = f"let total = 0\n{''.join(lines)}total", perf_counter(), 0
            token_count = 0
            async for token in paced(text):
                token_count += 1
                if ";" in token:  # timed from when the token was due, so that a late event loop counts too
                    due_times[statement_count], statement_count = start_time + token_count / 80, statement_count + 1
                yield token

        async def run_session():
            await asyncio.sleep(random.Random(number).random())
            result = await executor.run(generate_tokens()).result
            return result.error is None and result.value == number * sum(range(statements))

        executor = await stack.enter_async_context(StreamingExecutor(context={"record": record}))
        return run_session

    before = sum(get_resource_usage()[:2])
    async with AsyncExitStack() as stack:
        sessions = [await open_session(number, stack) for number in range(count)]
        start_time, start_cpu = perf_counter(), get_cpu_seconds()
        outcomes = await asyncio.gather(*(run_session() for run_session in sessions))
        own, workers = (
            (now - then) / (perf_counter() - start_time) for now, then in zip(get_cpu_seconds(), start_cpu, strict=True)
        )
        session_mib = (sum(get_resource_usage()[:2]) - before) / count
    print(f"{count} sessions at 80 tokens a second: {outcomes.count(False)} wrong, {session_mib:.1f} MiB each")
    print(f"  added delay over {len(delays):,} calls: {format_quantiles(delays)}")
    print(f"  cores in use, of {psutil.cpu_count()}: Python {own:.2f}, workers {workers:.2f}")
    return all(outcomes)


async def measure_stalls():
    print("lateness of a 1 ms timer beside a session with")
    for name, source in STALL_PROGRAMS.items():
        async with StreamingExecutor(context={"echo": echo}, timeout=3) as executor:
            stalls, start_time = [], perf_counter()
            run = executor.run(source)
            while executor.running:
                before = perf_counter()
                await asyncio.sleep(0.001)
                stalls.append(perf_counter() - before - 0.001)
            error = (await run.result).error
        outcome = f"{error.type if error else 'ok'} in {perf_counter() - start_time:.1f} s"
        print(f"  {name:20} {format_quantiles(stalls)} ({outcome})")
    return True


async def measure_growth(title, count, step):
    print(title)
    for number in range(1, count + 1):
        if await step(number) != number:
            print(f"  wrong result at {number}")
            return False
        if number % (count // 5) == 0:
            own, workers, descriptors = get_resource_usage()
            print(f"  after {number:6,}: Python {own:.1f} MiB, workers {workers:.1f} MiB, {descriptors} descriptors")
    return True


async def run_program(executor, number):
    source = (
        f"const item = await echo({{ id: {number} }}); function id() {{ return item.id; }} console.log(item); id();"
    )
    return (await executor.run(source).result).value


async def measure_runs():
    async with StreamingExecutor(context={"echo": echo}) as executor:
        return await measure_growth("runs in one session", 10_000, lambda number: run_program(executor, number))


async def measure_sessions():
    async def run_session(number):
        async with StreamingExecutor(context={"echo": echo}) as executor:
            return await run_program(executor, number)

    return await measure_growth("sessions in a row", 1000, run_session)


if __name__ == "__main__":
    parts = {
        "concurrency": measure_concurrency,
        "stalls": measure_stalls,
        "runs": measure_runs,
        "sessions": measure_sessions,
    }
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    passed = [asyncio.run(parts[name]()) for name in sys.argv[1:] or parts]
    sys.exit(not all(passed))
