"""The CPU time of prefetch and previews, for a source and for one ten times as long.

Run `python -m benchmarks.prediction --pace 80` for a model's real pace, at which it takes about half an hour.
"""

import argparse
import asyncio
import time

import psutil

from benchmarks.tables import print_table
from forerun import StreamingExecutor, tool

CHARACTERS_PER_TOKEN = 4

STATEMENTS = """
  const total# = rows.filter((row) => row.id > # % 3).reduce((sum, row) => sum + row.id, 0);
  for (const row of rows) if (row.id > total#) lines.push(`${row.name}: ${total#}`);"""
SECTION = """
      <section className="rounded-lg border border-gray-200 p-4">
        <h2 className="text-lg font-semibold text-gray-900">Section # of the quarterly report</h2>
        <p className="text-sm text-gray-500">These figures exclude returns, and come to {total * #} in all.</p>
        <ul className="mt-2 space-y-1">
          {rows.map((row) => (
            <li key={row.id} className={`flex gap-2 ${row.id === selected ? "font-bold" : ""}`}>{row.name}</li>
          ))}
        </ul>
      </section>"""
COMPONENT = """
const rows = await read(0);
export default function Report() {
  const [selected, setSelected] = useState(1);
  const total = rows.reduce((sum, row) => sum + row.id, 0);
  return (
    <div className="space-y-4">BODY
    </div>
  );
}
"""
FUNCTION = "async function main() {\n  const rows = await read(0), lines = [];BODY\n  await read(1);\n}\nawait main();"
WORKLOADS = {
    "Function, prefetch": (FUNCTION, STATEMENTS, 10_000, False),
    "Component, previews": (COMPONENT, SECTION, 25_000, True),
}


def build_source(template, part, length):
    return template.replace("BODY", "".join(part.replace("#", str(index)) for index in range(length // len(part))))


def get_cpu_seconds():
    workers = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
    return workers, time.process_time()


async def measure_run(source, has_ui, is_predicted, tokens_per_second):
    """Return the CPU seconds of the worker and of Python."""

    async def read(key):
        return [{"id": index, "name": f"Row {index}"} for index in range(3)]

    async def generate_tokens():
        start = time.perf_counter()
        for count, offset in enumerate(range(0, len(source), CHARACTERS_PER_TOKEN), 1):
            await asyncio.sleep(start + count / tokens_per_second - time.perf_counter())
            yield source[offset : offset + CHARACTERS_PER_TOKEN]

    context = {"read": tool(read, prefetch=is_predicted and not has_ui)}
    async with StreamingExecutor(context=context, ui=has_ui, previews=is_predicted) as executor:
        await executor.run("0;").result
        before = get_cpu_seconds()
        result = await executor.run(generate_tokens()).result
        assert result.error is None, result.error
        return [end - start for start, end in zip(before, get_cpu_seconds(), strict=True)]


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pace", type=float, default=2000, help="tokens per second")
    pace = parser.parse_args().pace
    rows = []
    for name, (template, part, length, has_ui) in WORKLOADS.items():
        for source in (build_source(template, part, length), build_source(template, part, length * 10)):
            seconds = await measure_run(source, has_ui, True, pace)
            baseline = await measure_run(source, has_ui, False, max(pace, 2000))
            share = sum(seconds) / (len(source) / CHARACTERS_PER_TOKEN / pace)
            cells = [f"{value * 1000:,.0f}" for value in (*seconds, sum(baseline))]
            rows.append([name, f"{len(source) / 1000:.0f}", *cells, f"{share:.0%}"])
    header = ["", "kB", "Worker", "Python", "Both, without prediction", "Share of one core"]
    print_table(f"CPU time in ms, at {pace:g} tokens a second.", header, rows)


if __name__ == "__main__":
    asyncio.run(main())
