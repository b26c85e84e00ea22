"""Tools and values through a real worker."""

import array
import asyncio
import itertools
import sqlite3
import threading
from collections import UserList, UserString
from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from datetime import UTC, date, datetime
from types import SimpleNamespace

from pydantic import BaseModel

from forerun import StreamingExecutor, ToolError, get_current_call, tool


async def run_code(code, **context):
    async with StreamingExecutor(context=context) as executor:
        return await executor.run(code).result


class Meeting(BaseModel):
    day: date
    guests: set[str] = set()


async def test_arguments_and_results_are_converted():
    def book(meeting: Meeting, *, at: datetime) -> dict[int, object]:
        return {1: meeting, 2: at, 3: b"\x01", 4: 2**70}

    code = """
        const booking = await book({ day: "2027-03-01", guests: ["ada"] }, { at: new Date(0) });
        [booking.get(1).guests.has("ada"), booking.get(1).day, booking.get(2), booking.get(3)[0], booking.get(4) + 1n];
    """
    value = (await run_code(code, book=book)).value
    assert value == [True, date(2027, 3, 1), datetime(1970, 1, 1, tzinfo=UTC), 1, 2**70 + 1]


async def test_error_messages_are_actionable_and_hide_secrets():
    def find(limit: int):
        raise ToolError("Nothing found.") if limit else OSError("swordfish")

    code = """
        for (const attempt of [() => find("all"), () => find(1), () => find(0), () => find(() => 1), get_lock]) {
          try { await attempt(); } catch (error) { console.log(error.message); }
        }
    """
    result = await run_code(code, find=find, get_lock=lambda: {"lock": threading.Lock()})
    wrong, explicit, hidden, unsendable, unreturnable = result.logs.splitlines()
    assert "Expected find(limit: number)" in wrong
    assert (explicit, hidden) == ("Nothing found.", "The tool raised OSError")
    assert "is a function" in unsendable
    assert ".lock is of type" in unreturnable
    assert "swordfish" not in str(result)
    assert "swordfish" in [str(call.exception) for call in result.calls]


async def test_sync_tools_run_concurrently():
    barrier = threading.Barrier(3, timeout=20)
    result = await run_code(
        "await Promise.all([wait_at_barrier(), wait_at_barrier(), wait_at_barrier()]);",
        wait_at_barrier=lambda: barrier.wait(),
    )
    assert sorted(result.value) == [0, 1, 2]


async def test_approval_sees_converted_arguments_and_holds_later_calls():
    order = []

    async def approve(request):
        await asyncio.sleep(0)
        order.append(request.arguments["day"])
        return request.arguments["day"].day == 1

    def book(day: date):
        order.append("booked")

    code = 'await book("2027-03-01"); await Promise.allSettled([book("2027-03-02"), note()]);'
    result = await run_code(code, book=tool(book, approve=approve), note=lambda: order.append("noted"))
    assert order == [date(2027, 3, 1), "booked", date(2027, 3, 2), "noted"]
    assert [call.outcome for call in result.calls] == ["ok", "refused", "ok"]


async def test_large_tool_set_is_searched_and_called():
    def refund_invoice(number: int) -> str:
        """Pay an invoice back."""
        return f"refunded {number}"

    billing = {f"filler{n}": lambda: None for n in range(50)} | {"refund_invoice": refund_invoice}
    result = await run_code(
        'console.log(await searchTools("refunds")); await billing.refund_invoice(7);', billing=billing
    )
    assert "refund_invoice(number: number): Promise<string>" in result.logs
    assert result.value == "refunded 7"


async def test_generator_result_becomes_array():
    def pages(count: int) -> Iterator[str]:
        for _ in range(count):
            yield threading.current_thread().name

    async def rows() -> AsyncIterator[int]:
        yield 1
        yield 2

    async def names():
        return map(str, [3])

    async with StreamingExecutor(context={"pages": pages, "rows": rows, "names": names}) as executor:
        assert "pages(count: number): Promise<string[]>" in executor.instructions()
        assert "rows(): Promise<number[]>" in executor.instructions()
        result = await executor.run("[await pages(1), await rows(), await names()];").result
    assert result.value == [["forerun-tool"], [1, 2], ["3"]]


async def test_infinite_generator_is_refused():
    async def endless():
        while True:
            yield 0

    assert "more items than" in (await run_code("await f();", f=lambda: itertools.repeat(0))).error.message
    async with StreamingExecutor(context={"f": endless}, tool_timeout=0.01) as executor:
        assert "tool_timeout" in (await executor.run("await f();").result).error.message


async def test_rows_views_and_other_sequences_cross():
    def fetch():
        with closing(sqlite3.connect(":memory:")) as database:
            database.row_factory = sqlite3.Row
            rows = database.execute("select 1 as id").fetchall()
        sequences = [{"a": 2}.values(), UserList([3]), array.array("i", [4]), UserString("five")]
        return [rows, *sequences, SimpleNamespace(six=6, _hidden=0)]

    assert (await run_code("await fetch();", fetch=fetch)).value == [[{"id": 1}], [2], [3], [4], "five", {"six": 6}]


async def test_64_bit_id_can_be_printed_and_passed_back():
    account_id, closed_ids = 1234567890123456789, []

    def close_account(account_id: int):
        closed_ids.append(account_id)

    context = {"account": {"id": account_id}, "close": close_account}
    async with StreamingExecutor(context=context) as executor:
        assert str(await executor.run("console.log(account.id); account.id;").result).count(f"{account_id}n") == 2
        code = "".join(f"await close({id});" for id in ("account.id", f"{account_id}n", f"'{account_id}'", account_id))
        result = await executor.run(code).result
        assert closed_ids == [account_id] * 3 and "Write it as a bigint" in result.error.message
        assert "Pass a replacer" in (await executor.run("JSON.stringify(account);").result).error.message


async def test_serialised_promise_is_noted_and_output_is_standard():
    result = await run_code("console.log(JSON.stringify({ orders: find() }));", find=lambda: [1])
    assert result.logs == '{"orders":{}}\n' and "await" in result.notes[0]


async def test_time_zone_applies_to_code_and_arguments():
    def book(start: datetime, day: date) -> str:
        return f"{start.isoformat()} {day}"

    context = {"book": book, "noon": datetime(2027, 7, 1, 12), "day": date(2027, 7, 1)}
    async with StreamingExecutor(context=context, timezone="America/New_York") as executor:
        code = "[noon.getHours(), day.getDate(), await book(new Date(2027, 2, 1, 9), new Date('2027-03-01'))];"
        assert (await executor.run(code).result).value == [12, 1, "2027-03-01T09:00:00-05:00 2027-03-01"]


async def test_current_call_reaches_threads():
    def describe_call():
        return get_current_call().name, get_current_call().idempotency_key

    first, second = (await run_code("await Promise.all([f(), f()]);", f=describe_call)).value
    assert first[0] == second[0] == "f" and first[1] != second[1]
