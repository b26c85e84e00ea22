"""The cost of a store, on SQLite: python -m benchmarks.durable [SUSPENDED_SESSION_COUNT]"""

import asyncio
import sqlite3
import sys
import tempfile
import uuid
from contextlib import closing
from pathlib import Path
from statistics import median
from time import perf_counter

import psutil

from benchmarks.tables import format_ms, print_table
from forerun import DEFER, Pool, SessionStore, StreamingExecutor, tool
from forerun.sandbox.spare import spare_processes
from forerun.testing import paced

CALL_COUNT = 300
REPEAT_COUNT = 7
TOOL_SECONDS = 0.15
STREAMED_PROGRAM = """const customer = await lookUp("customer");
const orders = await lookUp("orders");
for (const order of [1, 2, 3]) {
  console.log(await lookUp(`order ${order}`));
}
const [balance, tickets] = await Promise.all([lookUp("balance"), lookUp("tickets")]);
console.log(customer, orders, balance, tickets);
"""


def build_program(index):
    """One turn of a conversation: two calls, a function, and variables that later turns could use."""
    return f"""var orders{index} = await listOrders({index});
function sum{index}(rows) {{ return rows.reduce((total, row) => total + row.amount, 0); }}
var total{index} = sum{index}(orders{index}.filter((order) => order.amount > 20));
await saveTotal({index}, total{index});
"""


def list_orders(customer_id):
    return [{"id": customer_id * 10 + index, "amount": 10 * index} for index in range(5)]


def save_total(customer_id, total):
    return True


async def echo(value):
    return value


async def look_up(name):
    await asyncio.sleep(TOOL_SECONDS)
    return name


async def time_run(store, context, source):
    options = {"store": store, "session_id": uuid.uuid4().hex} if store else {}
    async with StreamingExecutor(context=context, **options) as executor:
        start_time = perf_counter()
        result = await executor.run(source, assume_complete=True).result
        assert result.error is None, str(result)
        return perf_counter() - start_time


def time_bare_commit(path):
    """One durable insert through `sqlite3`, with the store's settings."""
    connection = sqlite3.connect(path)
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE entries (data BLOB)")
    start_time = perf_counter()
    for _ in range(CALL_COUNT):
        with connection:
            connection.execute("INSERT INTO entries VALUES (?)", [bytes(150)])
    connection.close()
    return (perf_counter() - start_time) / CALL_COUNT


async def print_overhead(store, directory):
    loop_program = f"for (let i = 0; i < {CALL_COUNT}; i++) await echo(i);"
    rows = []
    for name, context, build_source, divisor in [
        ("A streamed program with 7 calls", {"lookUp": look_up}, lambda: paced(STREAMED_PROGRAM), 1),
        ("One call in a loop", {"echo": echo}, lambda: loop_program, CALL_COUNT),
    ]:
        pairs = [[await time_run(item, context, build_source()) for item in (None, store)] for _ in range(REPEAT_COUNT)]
        plain, stored = (median(durations) / divisor for durations in zip(*pairs, strict=True))
        rows.append([name, *map(format_ms, (plain, stored, stored - plain)), f"{stored / plain:.2f}"])
    rows.append(["A bare SQLite commit", "", "", format_ms(time_bare_commit(directory / "bare.db")), ""])
    print_table("Median ms.", ["", "No store", "Store", "Added", "Ratio"], rows)


async def time_forerun_restore(store, pool, run_count):
    context = {"listOrders": list_orders, "saveTotal": save_total}
    options = {"context": context, "store": store, "session_id": f"restore-{run_count}", "pool": pool}
    async with StreamingExecutor(**options) as executor:
        for index in range(run_count):
            assert (await executor.run(build_program(index)).result).error is None
    durations = []
    for _ in range(REPEAT_COUNT):
        await asyncio.sleep(0.4)  # The pool replaces the worker that it handed out.
        start_time = perf_counter()
        async with StreamingExecutor(**options) as executor:
            assert await executor.get(f"total{run_count - 1}") == 70
            durations.append(perf_counter() - start_time)
    return median(durations)


async def time_pydeno_restore(run_count):
    """Its journal is already in memory, while forerun's time includes locking and reading the database."""
    from pydeno import Pydeno

    tools = {"listOrders": list_orders, "saveTotal": save_total}
    limits = {"max_suspensions": 100_000}
    with Pydeno() as pool:
        with pool.checkout(limits=limits) as session:
            for index in range(run_count):
                session.feed_run(build_program(index), external_lookup=tools)
            journal = session.dump()
        durations = []
        for _ in range(REPEAT_COUNT):
            await asyncio.sleep(0.4)
            start_time = perf_counter()
            with pool.checkout(limits=limits) as session:
                session.load_session(journal)
                assert session.feed_run(f"total{run_count - 1}") == 70
                durations.append(perf_counter() - start_time)
    return median(durations)


async def print_restore_times(store):
    rows = []
    for run_count in (20, 200):
        async with Pool(size=2) as pool:
            own = await time_forerun_restore(store, pool, run_count)
        peer = await time_pydeno_restore(run_count)
        rows.append([f"{run_count:,} runs", format_ms(own), format_ms(peer), f"{own / peer:.2f}"])
    caption = "Median ms from opening a session to reading a variable, from a warm pool."
    print_table(caption, ["", "forerun", "pydeno", "Ratio"], rows)


def get_database_size(path):
    """Unlike the file's size, this includes the pages that are still in the write-ahead log."""
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[
            0
        ]


async def print_suspended_sessions(store, path, session_count):
    context = {"refund": tool(echo, approve=lambda _: DEFER)}
    spare_processes.close()
    start_time, start_size = perf_counter(), get_database_size(path)

    async def suspend_sessions(indexes):
        for index in indexes:
            async with StreamingExecutor(context=context, store=store, session_id=f"waiting-{index}") as executor:
                assert (await executor.run(f"await refund({index});").result).pending_approvals

    await asyncio.gather(*(suspend_sessions(range(first, session_count, 3)) for first in range(3)))
    seconds, process_count = (
        perf_counter() - start_time,
        sum(child.name().startswith("deno") for child in psutil.Process().children()),
    )
    suspended_count = len(store.list_sessions(prefix="waiting-", status="suspended"))
    async with StreamingExecutor(context=context, store=store, session_id="waiting-0") as executor:
        assert (await executor.resume({executor.pending_approvals[0].id: True}).result).value == 0
    byte_count = (get_database_size(path) - start_size) // session_count
    row = [f"{suspended_count:,}", str(process_count), f"{byte_count:,}", f"{seconds:.0f}"]
    print_table("Suspended sessions.", ["Sessions", "Processes", "Bytes each", "Seconds to create"], [row])


async def main(session_count):
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        store = SessionStore(directory / "sessions.db")
        await print_overhead(store, directory)
        await print_restore_times(store)
        await print_suspended_sessions(store, directory / "sessions.db", session_count)


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 10_000))
