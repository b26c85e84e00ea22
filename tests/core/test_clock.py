"""The program clock, and the order of timers and tool replies on it."""

import asyncio
import time

import pytest

from forerun import DEFER, tool
from tests.support.runs import Gate, run_for_value, stream_items

SLEEP = "const sleep = (ms, value) => new Promise((resolve) => setTimeout(resolve, ms, value));"
CLOCK_EXPRESSIONS = [
    "Date.now()",
    "+new Date()",
    "+new (class extends Date {})()",
    "Date.parse(Date())",
    "performance.timeOrigin + performance.now()",
    "performance.timeOrigin + performance.mark('a').startTime",
    "Temporal.Now.instant().epochMilliseconds",
    "Temporal.Now.zonedDateTimeISO('Asia/Tokyo').epochMilliseconds",
    "Temporal.Now.plainDateTimeISO().toZonedDateTime('UTC').epochMilliseconds",
    "Date.parse(new Intl.DateTimeFormat('sv', { dateStyle: 'short', timeStyle: 'medium' }).format())",
]


async def stream_with_gap(head, gap_seconds, tail, gate=None):
    """The gap is what these tests are about, so it is real time. It starts once `gate` is set."""
    yield head
    if gate:
        await gate.wait()
    await asyncio.sleep(gap_seconds)
    yield tail


async def work(label, milliseconds):
    await asyncio.sleep(milliseconds / 1000)
    return label


async def test_every_clock_stands_still_during_gap_and_is_real_time_at_start(executor, record):
    times = f"[{', '.join(CLOCK_EXPRESSIONS)}]"
    await run_for_value(executor, f"{times};")  # Loading these APIs is computing time.
    started_ms = time.time() * 1000
    source = stream_with_gap("const start = Date.now(); record();", 1.2, f"[start, {times}];", record.called)
    start_ms, values = await run_for_value(executor, source)
    assert started_ms - 1 <= start_ms <= time.time() * 1000 - 1200
    assert [expression for expression, ms in zip(CLOCK_EXPRESSIONS, values, strict=True) if ms - start_ms > 190] == []
    assert min(values) > start_ms - 1000
    assert await run_for_value(executor, "Date.now();") >= start_ms + 1199


@pytest.mark.parametrize("prefetch", [False, True])
async def test_slow_call_loses_race_although_it_finished_during_gap(create_executor, prefetch):
    executor = create_executor(context={"work": tool(work, prefetch=prefetch)})
    source = stream_with_gap(SLEEP + "await Promise.race([work('tool', 200), ", 0.3, "sleep(30, 'timer')]);")
    assert await run_for_value(executor, source) == "timer"
    source = stream_with_gap("const slow = work('tool', 200);", 0.3, "await Promise.race([slow, sleep(30, 'timer')]);")
    assert await run_for_value(executor, source) == "timer"


async def test_fast_call_after_gap_wins_race_against_earlier_call_and_timer(create_executor):
    executor = create_executor(context={"work": work})
    head = SLEEP + "const rivals = [work('slow', 400), sleep(400, 'timer')];"
    source = stream_with_gap(head, 0.5, "await Promise.race([...rivals, work('fast', 10)]);")
    assert await run_for_value(executor, source) == "fast"


async def test_call_that_nothing_awaits_does_not_delay_earlier_reply(create_executor, record):
    """`slow` has finished, and is due after a whole second. Nothing may wait to learn whether `blocked` precedes it."""
    gate = Gate("blocked")
    executor = create_executor(context={"work": work, "blocked": gate.wait, "record": record})
    tail = "const second = blocked(); await first; record(); await Promise.race([second, first]);"
    run = executor.run(stream_with_gap("const first = work('slow', 1000);", 1.1, tail))
    await record.called.wait()
    gate.open()
    # `second` took less than a second, so without the gap it would have settled before `first`.
    assert (await run.result).value == "blocked"


async def test_held_call_does_not_lose_race_while_source_streams(create_executor, record):
    executor = create_executor(context={"send": tool(lambda: "sent", after_complete=True), "record": record})
    head = SLEEP + "record(); const outcome = await Promise.race([send(), sleep(300, 'timeout')]);"
    assert await run_for_value(executor, stream_with_gap(head, 0.4, "outcome;", record.called)) == "sent"


async def test_timer_after_gap_still_separates_calls_in_real_time(create_executor):
    executor = create_executor(context={"getTime": time.monotonic})
    source = stream_with_gap(SLEEP, 0.2, "const before = await getTime(); await sleep(100); await getTime() - before;")
    assert await run_for_value(executor, source) >= 0.1


async def test_clock_includes_computing_and_tool_durations(create_executor):
    executor = create_executor(context={"work": work, "workSync": tool(work, sync=True)})
    source = """
        const measure = async (action) => { const start = performance.now(); await action(); return performance.now() - start; };
        const spin = () => { for (const end = Date.now() + 31; Date.now() < end; ); };
        const durations = [];
        for (const action of [spin, () => work("", 31), () => workSync("", 31)]) durations.push(await measure(action));
        [durations, await measure(() => JSON.stringify(Array(5e5).fill({ a: 1 })))];
    """  # noqa: E501
    durations, builtin_duration = await run_for_value(executor, source)
    assert min(durations) >= 25
    assert builtin_duration > 0  # After many readings the resolution is 1 ms, which this work exceeds.


async def test_replies_to_calls_made_together_settle_in_order_of_arrival(create_executor):
    async def echo(index):
        return index

    source = (
        "const order = []; await Promise.all([...Array(300).keys()].map((i) => echo(i).then(() => order.push(i))));"
    )
    assert await run_for_value(create_executor(context={"echo": echo}), source + "order;") == list(range(300))


@pytest.mark.parametrize("releases_worker", [False, True])
async def test_clock_jumps_to_real_time_when_suspended_run_resumes(create_executor, releases_worker):
    executor = create_executor(context={"refund": tool(lambda: 1, approve=lambda _: DEFER)})
    source = "const id = setInterval(() => {}, 20); await refund(); clearInterval(id); Date.now();"
    (request,) = (await executor.run(source).result).pending_approvals
    if releases_worker:
        await executor.release_worker()
    await asyncio.sleep(0.1)
    resumed_ms = time.time() * 1000
    assert resumed_ms - 2 <= (await executor.resume({request.id: True}).result).value <= time.time() * 1000


async def test_date_constructor_behaves_like_the_original(executor):
    source = """[
        new Date(0) instanceof Date, new Date(0).constructor === Date, Date.name, Date.length, typeof Date(),
        new Date(2020, 0, 2).toISOString(), Number.isNaN(+new Date(undefined)), Date.UTC(1970, 0, 1, 0, 0, 1),
        structuredClone(new Date(5)).getTime(), `${Date}`,
    ];"""
    assert await run_for_value(executor, source) == [
        *(True, True, "Date", 7, "string", "2020-01-02T00:00:00.000Z", True, 1000, 5),
        "function Date() { [native code] }",
    ]


@pytest.mark.parametrize(("timezone", "hour"), [("UTC", 0), ("Europe/Oslo", 1), ("America/New_York", 19)])
async def test_session_has_its_own_time_zone_and_fixed_locale(create_executor, monkeypatch, timezone, hour):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    source = "[new Date(0).getHours(), Temporal.Now.timeZoneId(), (1234.5).toLocaleString()];"
    assert await run_for_value(create_executor(timezone=timezone), source) == [hour, timezone, "1,234.5"]


async def test_short_time_zone_name_keeps_its_rules(create_executor):
    source = "[0, 6].map((month) => new Date(2027, month).getTimezoneOffset());"
    assert await run_for_value(create_executor(timezone="CET"), source) == [-60, -120]


async def test_cleared_interval_is_reported(executor, record):
    source = "(async () => { await new Promise((resolve) => setInterval(resolve, 20)); await record(); })(); 0;"
    result = await executor.run(source).result
    assert (record.values, result.error) == ([], None)
    assert "interval was still running" in str(result)
    assert (await executor.run("clearInterval(setInterval(() => {}, 20));").result).notes == []


async def test_source_may_arrive_while_program_awaits_timer(executor, record):
    gate = Gate()
    gate.opened = record.called
    source = stream_items(SLEEP + "sleep(1).then(record); await sleep(20);", gate, "1;")
    assert await run_for_value(executor, source) == 1
