"""Which view a `mount` adds or replaces, and how views survive a restore."""

import asyncio

from forerun import StreamingExecutor
from forerun.journal import MemoryStore
from tests.support.views import SourceStream, ViewDriver

COUNTER = """function Counter({ name }) {
  const [count, setCount] = useState(0);
  return <button onClick={() => setCount(count + 1)}>{name}{count}</button>;
}"""


async def test_later_run_adds_view_and_keeps_state_of_first(driver):
    await driver.run(f"{COUNTER} mount(<Counter name='a' />);")
    await driver.click()
    await driver.run("mount(<p>loading</p>); mount(<Counter name='b' />);")
    assert driver.get_text() == "a1b0"
    assert len({node["view"] for node in driver.find_nodes("button")}) == 2


def create_component_source(label, imports=""):
    return f"""{imports}
        const data = ["{label}"];
        let clickCount = 0;
        function Row() {{
            const [count, setCount] = useState(0);
            return <List onClick={{() => setCount(++clickCount)}}>{{data}}{{count}}{{"{label}"}}</List>;
        }}
        export default function App() {{ return <Row />; }}"""


async def test_view_keeps_names_that_later_view_declares_again(create_driver):
    started, may_return = asyncio.Event(), asyncio.Event()

    async def wait():
        started.set()
        await may_return.wait()

    driver = await create_driver(context={"wait": wait}, previews=False)
    await driver.run(create_component_source("a"))
    await driver.act("List", "onClick")
    source = SourceStream("await wait();")
    run = driver.executor.run(source)
    await started.wait()
    await driver.act("List", "onClick")
    await driver.wait_for_text("a2a")
    may_return.set()
    source.close(create_component_source("b", "import { Pagination as List } from '@/components/ui/pagination';"))
    assert (await run.result).error is None
    await driver.act("List", "onClick")
    await driver.act("nav", "onClick")
    assert (driver.get_text(), await driver.executor.get("data")) == ("a3ab1b", ["b"])


async def test_view_adopts_declarations_of_run_that_mounts_nothing(driver):
    await driver.run("const format = () => 'old'; mount(() => format());")
    await driver.run("const format = () => 'new';")
    assert driver.get_text() == "new"


async def test_view_keeps_names_when_later_run_fails_before_mount(driver):
    await driver.run("const data = 'a', getData = () => data; mount(() => getData());")
    await driver.run_for_error("const data = 'b'; null.x;")
    assert (await driver.run("mount(() => data); getData();")).value == "b"
    assert driver.get_text() == "ab"


async def test_id_replaces_view_in_position_and_unmount_runs_cleanup(driver):
    await driver.run("mount(<p>a</p>, { id: 'x' }); mount(<p>b</p>, { id: 'y' });")
    await driver.run("mount(() => (useEffect(() => () => console.log('cleanup'), []), 'c'), { id: 'x' });")
    assert driver.get_text() == "cb"
    assert ((await driver.run("unmount('x');")).logs, driver.get_text()) == ("cleanup\n", "b")


async def test_unmount_of_unknown_id_lists_ids(driver):
    assert '"x"' in str(await driver.run("mount(<p />, { id: 'x' }); unmount('y');"))


async def test_mount_in_handler_replaces_own_view(create_driver):
    driver = await create_driver(context={"load": lambda: "c"})
    await driver.run("mount(<button onClick={async () => mount(<p>{await load()}</p>)}>a</button>);")
    await driver.run("mount(<p>b</p>);")
    await driver.click()
    assert driver.get_text() == "cb"


async def test_run_after_failed_run_takes_over_its_view(driver):
    await driver.run("mount(<p>kept</p>);")
    for source in ("mount(<p>a</p>); null.x;", "mount(<Badge tone='loud' />);", "const = ;"):
        await driver.run_for_error(source)
    await driver.run("mount(<p>fixed</p>);")
    assert (driver.get_text(), driver.find_nodes("Refused")) == ("keptfixed", [])


async def test_oldest_view_is_removed_past_limit(driver):
    result = await driver.run("for (let id = 0; id <= 20; id++) mount(<p>{id}</p>, { id });")
    assert [node["view"] for node in driver.find_nodes("p")] == [str(view_id) for view_id in range(1, 21)]
    assert 'The oldest view, "0", was removed' in str(result)


async def test_oversized_view_leaves_other_views(driver):
    await driver.run("mount(<p>kept</p>);")
    await driver.run_for_error("mount(<p>{'é'.repeat(3e6)}</p>);")
    assert driver.get_text() == "kept"


async def test_reopened_session_has_same_tree_state_and_storage():
    store = MemoryStore()
    async with StreamingExecutor(ui=True, store=store, session_id="a") as executor:
        driver = ViewDriver(executor)
        await driver.run(iter(f"{COUNTER} localStorage.theme = 'dark'; mount(<div><Counter name='a' /></div>);"))
        await driver.run("mount(() => <label htmlFor={useId()}>{Math.random()}</label>);")
        await asyncio.gather(*(driver.click() for _ in range(5)))
        await driver.run("")
        snapshot = executor.ui.snapshot()
    async with StreamingExecutor(ui=True, store=store, session_id="a") as executor:
        driver = ViewDriver(executor)
        assert executor.ui.snapshot() == snapshot
        await driver.click()
        assert driver.find_nodes("button")[0]["children"] == ["a6"]
        assert (await driver.run("localStorage.getItem('theme');")).value == "dark"


async def test_timer_and_open_form_continue_in_reopened_session():
    store = MemoryStore()
    async with StreamingExecutor(ui=True, store=store, session_id="a") as executor:
        driver = ViewDriver(executor)
        await driver.run("let n = 0; mount(() => <b>{n}</b>); setInterval(() => n++, 20);")
        await driver.wait_until(lambda: int(driver.get_text()) >= 2)
        executor.run("await ask(<form><input name='to' /></form>);")
        await driver.wait_until(lambda: any(not node.get("pending") for node in driver.find_nodes("form")))
        handler_id, count = driver.get_props("form")["onSubmit"], int(driver.get_text())
    async with StreamingExecutor(ui=True, store=store, session_id="a") as executor:
        driver = ViewDriver(executor)
        run = executor.resume()
        await executor.ui.act(handler_id, {"to": "Ada"})
        assert (await run.result).value == {"to": "Ada"}
        await driver.wait_until(lambda: int(driver.get_text()) >= count + 3)
