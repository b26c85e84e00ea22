"""User actions: which handlers they reach, and when they are refused."""

import asyncio
import random

import pytest

from forerun import tool
from forerun.ui import ActionError


async def test_handler_calls_tools_after_run(create_driver):
    driver = await create_driver(context={"double": lambda n: n * 2})
    await driver.run("let n = 2; mount(() => <button onClick={async () => { n = await double(n); }}>{n}</button>);")
    result = await driver.click()
    assert ([call.name for call in result.calls], driver.get_text()) == (["double"], "4")


async def test_throwing_handler_reports_error_and_stays_usable(driver):
    await driver.run("let n = 0; mount(() => <button onClick={() => { if (!n++) throw Error('no'); }}>{n}</button>);")
    assert (await driver.ui.act(driver.get_props("button")["onClick"])).error.message == "no"
    await driver.click()
    assert driver.get_text() == "2"


async def test_failing_handler_renders_its_finally_block(create_driver):
    driver = await create_driver(context={"save": lambda: 1 / 0})
    await driver.run("""let busy = false;
        const click = async () => { busy = true; try { await save(); } finally { busy = false; } };
        mount(() => <button disabled={busy} onClick={click} />);""")
    assert (await driver.ui.act(driver.get_props("button")["onClick"])).error
    assert driver.get_props("button")["disabled"] is False


async def test_failing_handler_lets_pending_call_finish(create_driver):
    answers = asyncio.Queue()
    driver = await create_driver(context={"save": answers.get})
    await driver.run("""const log = [];
        mount(() => <>
          <button onClick={async () => { log.push("saving"); log.push(await save()); }} />
          <a onClick={() => { log.push("failing"); throw Error("no"); }} />{log.join()}
        </>);""")
    saving = asyncio.create_task(driver.ui.act(driver.get_props("button")["onClick"]))
    await driver.wait_for_text("saving")
    await driver.act("a", "onClick")
    await driver.wait_for_text("saving,failing")
    answers.put_nowait("saved")
    assert ((await saving).error.message, driver.get_text()) == ("no", "saving,failing,saved")


async def test_each_action_in_burst_sees_previous_state(driver):
    await driver.run("mount(() => { const [n, set] = useState(0); return <a onClick={() => set(n + 1)}>{n}</a>; });")
    handler = driver.get_props("a")["onClick"]
    await asyncio.gather(*(driver.ui.act(handler) for _ in range(50)))
    await driver.wait_for_text("50")


@pytest.mark.parametrize(
    "code",
    [
        "await ask(<Form><Input name='to' /></Form>);",
        "await new Promise((done) => mount(() => <Form onSubmit={done}><Input name='to' /></Form>));",
    ],
)
async def test_waiting_for_user_counts_against_no_limit(create_driver, code):
    driver = await create_driver(timeout=0.3, tool_timeout=0.1, max_sleep=0.1)
    run = driver.executor.run(code)
    await driver.wait_until(lambda: driver.find_nodes("Form"))
    await asyncio.sleep(0.5)  # past every limit
    await driver.act("Form", "onSubmit", {"to": "ada"})
    result = await run.result
    assert (result.error, result.value) == (None, {"to": "ada"})


async def test_cancel_removes_pending_form(driver):
    run = driver.executor.run("mount(<p>stays</p>); await ask(<Form>goes</Form>);")
    await driver.wait_for_text("staysgoes")
    handler = driver.get_props("Form")["onSubmit"]
    run.cancel()
    assert (await run.result).error.type == "cancelled"
    await driver.wait_for_text("stays")
    with pytest.raises(ActionError):
        await driver.ui.act(handler, {})


async def test_actions_keep_order_across_run_ends(driver):
    await driver.run("const seen = []; mount(<input onChange={(e) => seen.push(Number(e.target.value))} />);")
    handler, choice, acting = driver.get_props("input")["onChange"], random.Random(0), []
    for number in range(300):
        acting.append(asyncio.create_task(driver.ui.act(handler, str(number))))
        for _ in range(choice.randint(1, 100)):
            await asyncio.sleep(0)
    await asyncio.gather(*acting)
    assert (await driver.run("seen;")).value == list(range(300))


async def act_twice(driver, handler_id, value=None):
    """Send two actions before the first is handled, and return the reason for each refusal."""
    actions = [driver.ui.act(handler_id, value) for _ in range(2)]
    outcomes = await asyncio.gather(*actions, return_exceptions=True)
    return [outcome.reason for outcome in outcomes if isinstance(outcome, Exception)]


BOOKING_CONTROLS = {
    "returned promise": ("<button onClick={() => book()} />", "button", "onClick", None),
    "detached promise": (
        "<button onClick={() => { (async () => { await 0; book(); })(); }} />",
        "button",
        "onClick",
        None,
    ),
    "submit": ("<form onSubmit={() => book()} />", "form", "onSubmit", {}),
    "form action": ("<form action={() => book()} />", "form", "onSubmit", {}),
    "enter": ("<input onKeyDown={() => book()} />", "input", "onKeyDown", {"key": "Enter"}),
}


@pytest.mark.parametrize("name", BOOKING_CONTROLS)
async def test_second_action_is_refused_while_handler_waits_for_tool(create_driver, name):
    element, node_type, prop, value = BOOKING_CONTROLS[name]
    calls, may_return = asyncio.Queue(), asyncio.Event()

    async def book(*args):
        calls.put_nowait(args)
        await may_return.wait()

    driver = await create_driver(context={"book": book})
    await driver.run(f"mount({element});")
    handler_id = driver.get_props(node_type)[prop]
    first_action = asyncio.create_task(driver.ui.act(handler_id, value))
    await calls.get()
    with pytest.raises(ActionError) as refusal:
        await driver.ui.act(handler_id, value)
    may_return.set()
    assert (refusal.value.reason, len((await first_action).calls)) == ("busy", 1)
    assert len((await driver.ui.act(handler_id, value)).calls) == 1


@pytest.mark.parametrize(("options", "expected_count"), [({}, 1), ({"sync": True}, 1), ({"prefetch": True}, 2)])
async def test_simultaneous_clicks_call_write_tool_once(create_driver, options, expected_count):
    calls = []
    driver = await create_driver(context={"book": tool(lambda: calls.append(1), **options)})
    await driver.run("mount(<button onClick={() => book()} />);")
    reasons = await act_twice(driver, driver.get_props("button")["onClick"])
    await driver.run("")
    assert (len(calls), reasons) == (expected_count, ["busy"] * (2 - expected_count))


async def test_submit_is_refused_while_pending_handler_has_disabled_button(create_driver):
    may_return = asyncio.Event()
    driver = await create_driver(context={"load": tool(may_return.wait, prefetch=True)})
    await driver.run("""let isBusy = false;
        const submit = async () => { isBusy = true; await load(); isBusy = false; };
        mount(() => <form onSubmit={submit}><button disabled={isBusy} /></form>);""")
    first_action = asyncio.create_task(driver.act("form", "onSubmit", {}))
    await driver.wait_until(lambda: driver.get_props("button")["disabled"])
    with pytest.raises(ActionError, match="still waiting"):
        await driver.act("form", "onSubmit", {})
    may_return.set()
    assert len((await first_action).calls) == 1


ROW = "<li %s>{item}<button onClick={() => remove(index)}>Delete</button></li>"
LISTS = {
    "no key": f"items.map((item, index) => {ROW % ''})",
    "index key": f"items.map((item, index) => {ROW % 'key={index}'})",
    "stable key": f"items.map((item, index) => {ROW % "key={item + '!'}"})",
    "first two": f"items.slice(0, 2).map((item, index) => {ROW % ''})",
    "component": "items.map((item, index) => <Item item={item} onRemove={() => remove(index)} />)",
    "table": "<Table rows={items.map((item, index) => [item, <button onClick={() => remove(index)} />])} />",
    "queue": "<div><h2>{items[0]}</h2><p><button onClick={() => remove(0)}>Approve</button></p></div>",
}


@pytest.mark.parametrize("name", LISTS)
async def test_double_click_does_not_reach_next_item(driver, name):
    await driver.run(f"""let items = ["a", "b", "c"];
        const remove = (index) => items = items.toSpliced(index, 1);
        const Item = ({{ item, onRemove }}) => <ListItem title={{item}}><button onClick={{onRemove}} /></ListItem>;
        mount(() => {LISTS[name]});""")
    assert await act_twice(driver, driver.get_props("button")["onClick"]) == ["stale"]
    assert await driver.executor.get("items") == ["b", "c"]
    await driver.click()
    assert await driver.executor.get("items") == ["c"]


@pytest.mark.parametrize("change", ["items.reverse();", "items.unshift(0);", "items.shift();"])
async def test_click_on_row_that_has_moved_is_refused(driver, change):
    await driver.run("const items = [1, 2]; mount(() => items.map((n) => <p>Order {n}<a onClick={() => {}} /></p>));")
    handler_id = driver.get_props("a")["onClick"]
    await driver.run(change)
    with pytest.raises(ActionError, match="no longer"):
        await driver.ui.act(handler_id)


async def test_double_click_does_not_reach_button_that_replaced_first(driver):
    await driver.run("""let step = 0;
        mount(() => step ? <button onClick={() => step = 99} /> : <button onClick={() => step++} />);""")
    assert await act_twice(driver, driver.get_props("button")["onClick"]) == ["stale"]
    assert await driver.executor.get("step") == 1


async def test_rapid_input_in_rows_without_keys_is_not_refused(driver):
    await driver.run("""const rows = [{ n: 1, text: "" }, { n: 1, text: "" }];
        mount(() => rows.map((row) => <p>
            {row.n} of {rows[0].n + rows[1].n}, {rows[0].text}<button onClick={() => row.n++} />
            <input value={row.text} onChange={(event) => row.text = event.target.value} />
        </p>));""")
    click_id, change_id = driver.get_props("button")["onClick"], driver.get_props("input")["onChange"]
    await asyncio.gather(*(driver.ui.act(click_id) for _ in range(3)))
    await asyncio.gather(*(driver.ui.act(change_id, text) for text in ("a", "ab", "abc")))
    assert (await driver.run("rows[0];")).value == {"n": 4, "text": "abc"}


async def test_failing_handler_leaves_pending_form_open(driver):
    run = driver.executor.run("mount(<button onClick={() => null.x} />); await ask(<form />);")
    await driver.wait_until(lambda: driver.find_nodes("form"))
    await driver.click()
    await driver.act("form", "onSubmit", {"name": "Ada"})
    result = await run.result
    assert (result.value, [error.name for error in result.errors]) == ({"name": "Ada"}, ["TypeError"])
    assert driver.get_props("Root")["error"]["message"].startswith("TypeError: Cannot read")


async def test_failing_handler_does_not_cancel_timers(driver):
    await driver.run("""let text = "";
        const fail = () => { setTimeout(() => text = "fired", 5); throw Error("no"); };
        mount(() => <button onClick={fail}>{text}</button>);""")
    result = await driver.ui.act(driver.get_props("button")["onClick"])
    assert (result.error.message, driver.get_text()) == ("no", "fired")


async def test_failed_form_action_keeps_typed_text(driver):
    await driver.run("mount(<form action={async (data) => { if (!data.get('to')) throw Error('no'); }} />);")
    assert (await driver.ui.act(driver.get_props("form")["onSubmit"], {})).error.message == "no"
    assert "rewrite" not in driver.get_props("form")
    await driver.act("form", "onSubmit", {"to": "Ada"})
    assert driver.get_props("form")["rewrite"]["reset"] is True


async def test_drop_handler_reads_data_of_drag(driver):
    await driver.run("""mount(<>
        <a draggable onDragStart={(event) => event.dataTransfer.setData("text", "card")} />
        <p onDrop={(event) => console.log(event.dataTransfer.getData("text/plain"))} />
    </>);""")
    await driver.act("a", "onDragStart")
    assert (await driver.act("p", "onDrop")).logs == "card\n"


async def test_control_in_disabled_fieldset_is_refused(driver):
    await driver.run("mount(<fieldset disabled><button onClick={() => {}} /></fieldset>);")
    with pytest.raises(ActionError, match="disabled"):
        await driver.click()
