"""A view of an earlier run stays live while the source of a later run streams."""

import asyncio

import pytest

from tests.support.processes import wait_until
from tests.support.runs import Gate, stream_items
from tests.support.views import ViewDriver

VIEW = """
function Counter() {
  const [text, setText] = useState("idle");
  const [tickCount, setTickCount] = useState(0);
  useEffect(() => { setInterval(() => setTickCount((count) => Math.min(count + 1, 3)), 20); }, []);
  const save = async () => { setText("saving"); setText(await record("saved")); };
  return <button onClick={save}>{text} {tickCount}</button>;
}
mount(<Counter />);
"""


@pytest.fixture
async def driver(create_executor, record):
    driver = ViewDriver(create_executor(ui=True, context={"record": record}))
    await driver.run(VIEW)
    return driver


async def assert_view_is_restored(driver):
    text = driver.get_text()
    assert await driver.executor.release_worker()
    await driver.executor.start()
    assert driver.get_text() == text


async def test_handlers_and_timers_run_before_first_statement(driver):
    run = driver.executor.run(stream_items("function f() { return 1 } const a = ", gate := Gate(), "f(); a;"))
    await gate.reached.wait()
    await driver.click()
    await wait_until(lambda: driver.get_text() == "saved 3")
    gate.open()
    assert (await run.result).value == 1
    await assert_view_is_restored(driver)


async def test_handler_starts_between_statements_without_running_microtasks(driver, record):
    head = "let order = ''; Promise.resolve().then(() => order += 'b'); record('started');"
    run = driver.executor.run(stream_items(head, gate := Gate(), "order += 'a'; await null; order;"))
    await asyncio.gather(record.called.wait(), gate.reached.wait())
    await driver.click()
    await wait_until(lambda: driver.get_text().startswith("saving") and record.values == ["started", "saved"])
    gate.open()
    assert (await run.result).value == "ab"
    assert driver.get_text().startswith("saved")
    await assert_view_is_restored(driver)
