"""forerun beside the code sandboxes of pydantic-ai and LangChain. A peer that is not installed is skipped."""

import asyncio
import gc
import re
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from operator import attrgetter
from statistics import median

from benchmarks import drivers
from benchmarks.model import UNPACED, Model, check_output, run_staggered
from benchmarks.tables import format_ms, print_table
from benchmarks.workloads import TOOLS, WORKLOADS, Workload
from forerun.integrations.langchain import ForerunMiddleware
from forerun.integrations.pydantic_ai import Forerun

CALL_COUNT = 100  # The most that CodeMode allows by default.
ADDITION_COUNT = 1_000_000
UNPACED_REPEAT_COUNT = 7
FIRST_TOKEN_SECONDS = 0.3  # A model's time to its first token, which every contender may use to start up.
UNPACED_WORKLOADS = [
    Workload("One line", "sum 2", "console.log(`sum ${1 + 1}`);", 'print(f"sum {1 + 1}")'),
    Workload(
        f"{CALL_COUNT} calls",
        f"sum {sum(range(CALL_COUNT))}",
        f"let s = 0; for (let id = 0; id < {CALL_COUNT}; id++) s += (await lookup({{ id }})).id; "
        "console.log('sum', s);",
        f's = 0\nfor i in range({CALL_COUNT}):\n    s += (await lookup(id=i))["id"]\nprint("sum", int(s))',
    ),
    Workload(
        f"{ADDITION_COUNT:,} additions",
        f"sum {sum(range(ADDITION_COUNT))}",
        f"var s = 0; for (let i = 0; i < {ADDITION_COUNT}; i++) s += i; console.log('sum', s);",
        f's = 0\nfor i in range({ADDITION_COUNT}):\n    s += i\nprint("sum", s)',
    ),
]
get_typescript, get_python = attrgetter("typescript"), attrgetter("python")


def check_installed(package):
    try:
        print(f"With {package} {version(package)}.\n")
    except PackageNotFoundError:
        print(f"Skipped {package}, which is not installed. It comes with the `bench` extra.\n")
        return False
    return True


async def run_capability(model):
    await drivers.run_pydantic_agent(model, [Forerun(speculate=drivers.READ_NAMES)])


async def run_middleware(model):
    await drivers.run_langchain_agent(model, [ForerunMiddleware(speculate=drivers.READ_NAMES)])


async def run_code_mode(model, **options):
    from pydantic_ai_harness import CodeMode

    await drivers.run_pydantic_agent(model, [CodeMode(**options)], "run_code")


async def run_quickjs(model):
    from langchain_quickjs import CodeInterpreterMiddleware

    await drivers.run_langchain_agent(model, [CodeInterpreterMiddleware(ptc=list(TOOLS), mode="turn")], "eval")


def get_quickjs_code(workload):
    return re.sub(rf"\b(?=({'|'.join(TOOLS)})\()", "tools.", workload.typescript)


async def run_without_sandbox(run_agent, answer, model):
    """The floor: the framework's own time for one call of a tool that does nothing."""

    async def run_typescript(code: str) -> str:
        """Return the answer."""
        return answer

    await run_agent(model, [], tools=[run_typescript])


async def time_unpaced(drivers_by_name, workload, start_delay):
    """Return each contender's median. The contenders alternate, so that a change in the machine's load hits all."""
    times = {name: [] for name in drivers_by_name}
    for _ in range(UNPACED_REPEAT_COUNT):
        for name, (driver, get_code) in drivers_by_name.items():
            gc.collect()
            await driver(model := Model(get_code(workload), UNPACED, start_delay=start_delay))
            times[name].append(check_output(model, workload.answer).wait_seconds)
    return {name: median(samples) for name, samples in times.items()}


async def compare_unpaced(contenders, run_agent):
    times = {}
    columns = {workload.name: (workload, 0) for workload in UNPACED_WORKLOADS}
    columns[f"One line, first token after {format_ms(FIRST_TOKEN_SECONDS)} ms"] = (
        UNPACED_WORKLOADS[0],
        FIRST_TOKEN_SECONDS,
    )
    for workload, start_delay in columns.values():
        floor = {"No sandbox": (partial(run_without_sandbox, run_agent, workload.answer), get_typescript)}
        for name, seconds in (await time_unpaced(contenders | floor, workload, start_delay)).items():
            times.setdefault(name, []).append(seconds)
    caption = (
        "Unpaced, with a new sandbox each time, in ms. The last row is the framework's own share: it runs no code."
    )
    print_comparison(caption, list(columns), times)


async def compare_paced(contenders):
    """`contenders` maps each name to a driver, and to the function that returns a workload's code for it."""
    waits, totals = {}, {}
    for name, (driver, get_code) in contenders.items():
        models = await run_staggered([(driver, get_code(workload)) for workload in WORKLOADS], gap=0.3)
        waits[name] = [
            check_output(m, workload.answer).wait_seconds for m, workload in zip(models, WORKLOADS, strict=True)
        ]
        totals[name] = [model.writing_seconds + model.wait_seconds for model in models]
    names = [workload.name for workload in WORKLOADS]
    print_comparison("From the last token until the agent's next request, in ms.", names, waits)
    print_comparison("From the start of writing, in ms. The texts differ in length.", names, totals)


def print_comparison(caption, columns, times):
    """Print a table whose first row is forerun's. A peer's time is bold where it is over 5% lower."""
    own_times = next(iter(times.values()))
    rows = []
    for name, row in times.items():
        cells = [
            f"**{format_ms(seconds)}**" if seconds < 0.95 * own and name != "No sandbox" else format_ms(seconds)
            for seconds, own in zip(row, own_times, strict=True)
        ]
        rows.append([name, *cells])
    print_table(caption, ["", *columns], rows)


async def main():
    print("A bold figure marks where a peer beats forerun by more than 5%.\n")
    gc.collect()
    gc.freeze()
    if check_installed("pydantic-ai-harness"):
        reads = drivers.READ_NAMES
        contenders = {
            "forerun in pydantic-ai": (run_capability, get_typescript),
            "CodeMode": (run_code_mode, get_python),
            "CodeMode, eager": (partial(run_code_mode, eager=True), get_python),
            "CodeMode, speculative": (partial(run_code_mode, speculate=reads), get_python),
            "CodeMode, both": (partial(run_code_mode, eager=True, speculate=reads), get_python),
        }
        await compare_unpaced(contenders, drivers.run_pydantic_agent)
        await compare_paced(contenders)
    if check_installed("langchain-quickjs"):
        contenders = {
            "forerun in LangChain": (run_middleware, get_typescript),
            "langchain-quickjs": (run_quickjs, get_quickjs_code),
        }
        await compare_unpaced(contenders, drivers.run_langchain_agent)
        await compare_paced(contenders)


if __name__ == "__main__":
    asyncio.run(main())
