"""Timers that outlive their run."""

import asyncio
from types import SimpleNamespace

import pytest

from forerun.ui import ticker as ticker_module
from forerun.ui import token_bucket
from forerun.ui.ticker import Ticker
from tests.support.views import TIMEOUT_SECONDS

CLOCKS = {
    "interval in effect": """mount(() => {
        const [n, set] = useState(0);
        useEffect(() => { const id = setInterval(() => set((n) => n + 1), 20); return () => clearInterval(id); }, []);
        return n;
    }, { id: "clock" });""",
    "animation frames": """mount(() => {
        const [n, set] = useState(0);
        useEffect(() => { const id = requestAnimationFrame(() => set(n + 1)); return () => cancelAnimationFrame(id); });
        return n;
    }, { id: "clock" });""",
    "top-level interval": "let n = 0; mount(() => n, { id: 'clock' }); setInterval(() => n++, 20);",
}


@pytest.mark.parametrize("name", CLOCKS)
async def test_timer_ticks_between_runs_until_view_is_removed(driver, name):
    await driver.run(CLOCKS[name])
    await driver.wait_until(lambda: int(driver.get_text()) >= 3)
    await driver.run("unmount('clock');")
    assert not driver.ui.has_timers


async def test_timer_in_run_that_waits_for_user_ticks_only_while_watched(create_driver):
    asked = asyncio.Event()

    async def report_question():
        asked.set()

    driver = await create_driver(context={"reportQuestion": report_question})
    run = driver.executor.run(f"""{CLOCKS["interval in effect"]}
        await reportQuestion();
        await ask(<Form />);""")
    await asked.wait()
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while not driver.ui.has_timers:  # An `updates()` iterator would count as a page.
            await asyncio.sleep(0.01)
    paused_count = int(driver.get_text())
    await asyncio.sleep(0.3)  # 15 intervals
    assert int(driver.get_text()) == paused_count
    await driver.wait_until(lambda: int(driver.get_text()) > paused_count)
    assert int(driver.get_text()) < paused_count + 10
    await driver.wait_until(lambda: int(driver.get_text()) >= paused_count + 3)
    await driver.act("Form", "onSubmit", {})
    assert (await run.result).error is None
    text = driver.get_text()
    await driver.executor.release_worker()
    await driver.run("")
    assert int(driver.get_text()) - int(text) in (0, 1, 2)  # The replay repeats the ticks, and each run adds one.


async def test_countdown_of_timeouts_does_not_keep_run_open(driver):
    await driver.run("""mount(() => {
        const [n, set] = useState(1500);
        useEffect(() => { const id = setTimeout(() => set(n - 1), 1000); return () => clearTimeout(id); }, [n]);
        return n;
    });""")
    assert (driver.get_text(), driver.ui.has_timers) == ("1500", True)


async def test_async_handler_finishes_its_sleeps_without_page(driver):
    await driver.run("""const sleep = () => new Promise((resolve) => setTimeout(resolve, 460));
        mount(<button onClick={async () => { for (const _ of "abc") await sleep(); console.log("done"); }} />);""")
    assert (await driver.click()).logs == "done\n"


async def test_ticker_dispatches_only_while_watched():
    tick_count, ticked = 0, asyncio.Event()

    async def dispatch_tick():
        nonlocal tick_count
        tick_count += 1
        ticked.set()

    ticker = Ticker(dispatch_tick)
    ticker.set_delay(0)
    for _ in range(10):
        await asyncio.sleep(0)
    assert tick_count == 0
    ticker.set_watched(True)
    await ticked.wait()
    assert (tick_count, ticker.has_timers) == (1, False)


@pytest.mark.parametrize(
    ("cpu_seconds", "call_count", "expected_wait_seconds"), [(0.5, 0, 0), (3, 0, 10), (0, 5, 0), (0, 15, 10)]
)
async def test_ticker_waits_once_budget_is_used(monkeypatch, cpu_seconds, call_count, expected_wait_seconds):
    clock, delays = SimpleNamespace(seconds=0), asyncio.Queue()
    for module in (ticker_module, token_bucket):
        monkeypatch.setattr(module, "monotonic", lambda: clock.seconds)

    async def dispatch_tick():
        clock.seconds += cpu_seconds
        ticker.set_delay(0)
        monkeypatch.setattr(asyncio.get_running_loop(), "call_later", lambda delay, _: delays.put_nowait(delay))
        return SimpleNamespace(error=None, calls=[SimpleNamespace(started=0, ended=0)] * call_count)

    ticker = Ticker(dispatch_tick)
    ticker.set_watched(True)
    ticker.set_delay(0)
    assert await delays.get() == pytest.approx(expected_wait_seconds, abs=0.05)
