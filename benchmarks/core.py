"""forerun's own overhead. Run all of it, or name the parts: python -m benchmarks.core [latency call ...]"""

import asyncio
import json
import subprocess
import sys
from statistics import median
from time import perf_counter, process_time

from deno import find_deno_bin

from forerun import Pool, StreamingExecutor
from forerun.sources import ArgumentsDecoder, MarkdownDecoder

FIRST_RESULT = """
import asyncio, time
start = time.perf_counter()
from forerun import StreamingExecutor
async def main():
    async with StreamingExecutor() as executor:
        assert (await executor.run("1 + 1;").result).value == 2
        print(time.perf_counter() - start)
asyncio.run(main())
"""
LOOPS = {
    "sum": "let sum = 0; for (let i = 0; i < 1e8; i++) { sum += i; }",
    "32-bit sum": "let sum = 0; for (let i = 0; i < 2e8; i++) { sum = (sum + i) | 0; }",
    "floating point": "let sum = 0; for (let i = 0; i < 3e7; i++) { sum += Math.sqrt(i); }",
    "function calls": "function f(n) { return n < 2 ? n : f(n - 1) + f(n - 2); } let sum = f(35);",
}
SHAPES = {
    "flat code": lambda n: "".join(f"const a{i} = [{i}, 'x'].length + {i};\n" for i in range(n // 40)),
    "one function": lambda n: f"function f() {{\n{SHAPES['flat code'](n)}}}\nf();",
    "nested loops": lambda n: (
        "for (let i = 0; i < 1; i++) {\n" * (n // 1000) + f"{SHAPES['flat code'](n)}" + "}" * (n // 1000)
    ),
    "one chain": lambda n: "const s = ''\n" + "  .concat('a', 'b').slice(0, 9)\n" * (n // 32) + ";",
}


def print_row(name, figure):
    print(f"| {name} | {figure} |", flush=True)


def split_tokens(text):
    return [text[start : start + 4] for start in range(0, len(text), 4)]


async def time_run(executor, stream):
    start = perf_counter()
    result = await executor.run(stream).result
    assert result.error is None, result
    return perf_counter() - start


def time_in_deno(script, stdin=""):
    command = [find_deno_bin(), "eval", "--no-config", "--no-lock", script]
    return float(subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout) / 1000


async def measure_latency():
    delays, called, sent_time = [], asyncio.Event(), 0.0

    async def ping(value):
        delays.append(perf_counter() - sent_time)
        called.set()

    async def generate_source():
        nonlocal sent_time
        for number in range(500):
            yield f"const r{number} = await ping({{ id: {number} }})"
            await asyncio.sleep(0.002)
            called.clear()
            sent_time = perf_counter()
            yield ";"
            await called.wait()

    async with StreamingExecutor(context={"ping": ping}) as executor:
        await time_run(executor, generate_source())
    print_row("Last character to the tool starting, median", f"{median(delays) * 1e3:.2f} ms")


async def measure_call():
    async def echo(value):
        return value

    for name, function in (("async", echo), ("plain, in a thread", lambda value: value)):
        async with StreamingExecutor(context={"echo": function}) as executor:
            times = [await time_run(executor, "for (let i = 0; i < 1000; i++) await echo(i);") for _ in range(9)]
        print_row(f"A call into Python and back ({name})", f"{median(times) * 1e3:.0f} µs")


async def measure_start():
    async def time_first_result(**options):
        start_time = perf_counter()
        async with StreamingExecutor(**options) as executor:
            await time_run(executor, "1 + 1;")
            return perf_counter() - start_time

    async def time_sessions(idle_seconds, **options):
        return median([await asyncio.sleep(idle_seconds) or await time_first_result(**options) for _ in range(15)])

    import_times = [float(subprocess.check_output([sys.executable, "-c", FIRST_RESULT])) for _ in range(9)]
    print_row("Import to first result", f"{median(import_times) * 1e3:.0f} ms")
    print_row("New executor to first result, back to back", f"{await time_sessions(0) * 1e3:.0f} ms")
    print_row("The same from the spare worker", f"{await time_sessions(0.3) * 1e3:.1f} ms")
    async with Pool(size=2) as pool:
        print_row("The same from a warm pool", f"{await time_sessions(0.3, pool=pool) * 1e3:.1f} ms")


async def measure_scaling():
    for name, create in SHAPES.items():
        times = []
        for size in (10_000, 100_000):
            async with StreamingExecutor() as executor:
                times.append(await time_run(executor, split_tokens(create(size))))
        print_row(f"10 kB and 100 kB of {name}, in tokens", ", ".join(f"{seconds:.3f}" for seconds in times) + " s")


async def measure_token():
    text = split_tokens(SHAPES["one function"](100_000))
    cpu_seconds = 0.0

    async def generate_chunks():
        nonlocal cpu_seconds
        start_time = process_time()
        for chunk in text[:-2]:
            yield chunk
        cpu_seconds = process_time() - start_time
        yield "".join(text[-2:])

    async with StreamingExecutor() as executor:
        await time_run(executor, generate_chunks())
    print_row("CPU for a token that completes nothing", f"{cpu_seconds / len(text) * 1e6:.0f} µs")


async def measure_decoders():
    code = SHAPES["flat code"](100_000)[:100_000]
    for name, create, text in (
        ("Markdown", MarkdownDecoder, f"Here it is:\n```ts\n{code}\n```\n"),
        ("partial JSON", ArgumentsDecoder, json.dumps({"code": code})),
    ):
        times, chunks = [], split_tokens(text)
        for decoder in (create() for _ in range(5)):
            start_time = perf_counter()
            for chunk in chunks:
                decoder.feed(chunk)
            times.append(perf_counter() - start_time)
        print_row(f"Decoding 100 kB of {name}, in tokens", f"{median(times) * 1e3:.0f} ms")


async def measure_loops():
    for name, source in LOOPS.items():
        script = f"(async () => {{ const t = performance.now(); {source} console.log(`${{performance.now() - t}}`); globalThis.keep = sum; }})()"  # noqa: E501
        plain, own_time = [], []
        for _ in range(3):
            plain.append(time_in_deno(script))
            async with StreamingExecutor() as executor:
                own_time.append(await time_run(executor, split_tokens(source)))
        print_row(
            f"Top-level {name}, against plain Deno", f"{min(own_time) / min(plain):.1f}x ({min(own_time) * 1e3:.0f} ms)"
        )


async def measure_value():
    rows = [{"id": n, "name": f"row {n}", "tags": ["a", "b"], "score": n / 7, "ok": True} for n in range(115_000)]
    parse = "const s = await new Response(Deno.stdin.readable).text(), t = performance.now(); JSON.parse(s);"
    baseline = []
    for _ in range(3):
        start_time = perf_counter()
        text = json.dumps(rows)
        baseline.append(
            perf_counter() - start_time + time_in_deno(parse + "console.log(`${performance.now() - t}`)", text)
        )
    async with StreamingExecutor(context={"rows": lambda: rows}) as executor:
        own_time = min([await time_run(executor, "(await rows()).length;") for _ in range(3)])
    name = f"A {len(text) / 1e6:.0f} MB result, against json.dumps plus JSON.parse"
    print_row(name, f"{own_time / min(baseline):.1f}x ({own_time * 1e3:.0f} ms)")


PARTS = {name.removeprefix("measure_"): part for name, part in globals().items() if name.startswith("measure_")}

if __name__ == "__main__":
    print("| Measure | Result |\n|---|---|")
    for part_name in sys.argv[1:] or PARTS:
        asyncio.run(PARTS[part_name]())
