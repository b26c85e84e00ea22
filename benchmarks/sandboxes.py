"""forerun beside pydeno: python -m benchmarks.sandboxes

Each `open_*` function yields `open_session`, a context manager that yields `evaluate(code)`. The code may call `echo`.
With the name of such a function as its argument, this module prints the seconds from the import to the first result.
"""

import asyncio
import subprocess
import sys
from contextlib import asynccontextmanager, nullcontext
from time import perf_counter

from benchmarks.tables import format_ms, print_table

IDLE_SECONDS = 0.4  # Between sessions, so that every contender can replace the process that it handed out.
PROGRAMS = {
    "A later `1 + 1`": ("1 + 1;", 2, 501),
    "1,000 calls": ("var s = 0; for (let i = 0; i < 1000; i++) s += await echo(1); s;", 1000, 9),
    "1,000,000 additions": ("var s = 0; for (let i = 0; i < 1000000; i++) s += i; s;", sum(range(10**6)), 9),
}


def echo(value):
    return value


async def echo_async(value):
    return value


@asynccontextmanager
async def open_forerun(use_pool):
    from forerun import Pool, StreamingExecutor

    @asynccontextmanager
    async def open_session():
        async def evaluate(code):
            return (await executor.run(code).result).value

        async with StreamingExecutor(context={"echo": echo_async}, pool=pool) as executor:
            yield evaluate

    async with Pool(size=2) if use_pool else nullcontext() as pool:
        yield open_session


@asynccontextmanager
async def open_pydeno_default(use_pool):
    """The class that pydeno's documentation recommends. It is a pool, so a session without one creates its own."""
    from pydeno import Pydeno

    @asynccontextmanager
    async def open_session():
        async def evaluate(code):
            return checkout.feed_run(code, external_lookup={"echo": echo})

        with (
            nullcontext(pool) if use_pool else Pydeno(min_processes=1) as source,
            source.checkout(limits={"max_suspensions": 100_000}) as checkout,
        ):
            yield evaluate

    with Pydeno() if use_pool else nullcontext() as pool:
        yield open_session


@asynccontextmanager
async def open_pydeno_tuned(use_pool):
    """pydeno's low-level sandbox, with its JIT on, and with calls that block instead of being awaited."""
    from pydeno import IsolatedRuntime, SandboxPool

    options = {"sandbox": "require", "jitless": False}

    @asynccontextmanager
    async def open_session():
        async def evaluate(code):
            return runtime.eval(code.replace("await ", ""))

        with pool.checkout() if use_pool else IsolatedRuntime(**options) as runtime:
            runtime.bind_function("echo", echo)
            yield evaluate

    with SandboxPool(size=2, **options) if use_pool else nullcontext() as pool:
        yield open_session


CONTENDERS = {
    "forerun": open_forerun,
    "`Pydeno`, its default": open_pydeno_default,
    "`IsolatedRuntime`, JIT, blocking calls": open_pydeno_tuned,
}


def get_median(values):
    return sorted(values)[len(values) // 2]  # Importing `statistics` would preload modules for the import timing.


async def time_evaluation(evaluate, code, expected):
    start_time = perf_counter()
    if (value := await evaluate(code)) != expected:
        raise RuntimeError(f"Expected {expected!r} from {code}, got {value!r}")
    return perf_counter() - start_time


async def time_first_result(open_session, start_time):
    async with open_session() as evaluate:
        await time_evaluation(evaluate, "1 + 1;", 2)
        return perf_counter() - start_time


async def time_new_session(open_session):
    durations = []
    for _ in range(11):
        await asyncio.sleep(IDLE_SECONDS)
        durations.append(await time_first_result(open_session, perf_counter()))
    return get_median(durations)


async def measure_contender(open_contender):
    command = [sys.executable, "-m", "benchmarks.sandboxes", open_contender.__name__]
    durations = [get_median([float(subprocess.check_output(command)) for _ in range(11)])]
    async with open_contender(use_pool=False) as open_session:
        durations.append(await time_new_session(open_session))
    async with open_contender(use_pool=True) as open_session:
        durations.append(await time_new_session(open_session))
        async with open_session() as evaluate:
            await asyncio.sleep(IDLE_SECONDS)
            for code, expected, count in PROGRAMS.values():
                durations.append(get_median([await time_evaluation(evaluate, code, expected) for _ in range(count)]))
    return durations


async def print_comparison():
    durations = {name: await measure_contender(open_contender) for name, open_contender in CONTENDERS.items()}
    rows = [[name, *map(format_ms, values)] for name, values in durations.items()]
    own_durations = durations.pop("forerun")
    for name, values in durations.items():
        rows.append(
            [f"forerun ÷ {name}", *(f"{own / peer:.2f}" for own, peer in zip(own_durations, values, strict=True))]
        )
    print_table(
        "Median ms. The first three columns end at a session's first result, and the first includes the import.",
        ["", "New process", "New session", "Warm pool", *PROGRAMS],
        rows,
    )


async def print_first_result_time(open_contender):
    start_time = perf_counter()
    async with open_contender(use_pool=False) as open_session:
        print(await time_first_result(open_session, start_time))


if __name__ == "__main__":
    asyncio.run(print_first_result_time(globals()[sys.argv[1]]) if sys.argv[1:] else print_comparison())
