"""Typed text is never lost and actions never double, through a socket with latency and drops."""

import asyncio

import pytest
from playwright.async_api import expect

from forerun import ToolError

pytestmark = pytest.mark.asyncio(loop_scope="module")

FEEDBACK_VIEW = """let comment = "", echo = "";
mount(() => <>
  <Input label="Comment" value={comment} onChange={(e) => comment = e.target.value} />
  <Input label="Uncontrolled" onChange={(e) => echo = e.target.value} />
  <p>{comment}|{echo}</p>
  <Form onSubmit={(values) => save(values)}>
    <Textarea name="note" label="Note" /><Checkbox name="urgent" label="Urgent" />
    <Select name="day" label="Day" options={["Mon", "Tue"]} /><Button>Send</Button>
  </Form>
</>);"""


async def fill_feedback(page):
    await page.get_by_label("Comment").press_sequentially("tasty")
    await page.get_by_label("Uncontrolled").fill("hot")
    await page.get_by_label("Note").fill("two\nlines")
    await page.get_by_label("Urgent").check()
    await page.get_by_label("Day").select_option("Tue")


async def expect_feedback(page):
    await expect(page.get_by_text("tasty|hot")).to_be_visible()
    await expect(page.get_by_label("Comment")).to_have_value("tasty")
    await expect(page.get_by_label("Uncontrolled")).to_have_value("hot")
    await expect(page.get_by_label("Note")).to_have_value("two\nlines")
    await expect(page.get_by_label("Urgent")).to_be_checked()
    await expect(page.get_by_label("Day")).to_have_value("Tue")


async def test_input_survives_two_reloads(page, open_view):
    await open_view(FEEDBACK_VIEW, round_trip_ms=120)
    await fill_feedback(page)
    for _ in range(2):
        await page.reload()
        await expect_feedback(page)


@pytest.mark.parametrize("reloads", [False, True])
async def test_input_typed_while_socket_is_down_reaches_the_code(page, open_view, reloads):
    saved = asyncio.Queue()
    view = await open_view(FEEDBACK_VIEW, round_trip_ms=50, save=saved.put_nowait)
    await expect(page.get_by_label("Note")).to_be_visible()
    view.network.disconnect()
    await expect(page.get_by_role("alert")).to_contain_text("connection was lost")
    await fill_feedback(page)
    await page.get_by_role("button", name="Send").click()
    await expect(page.get_by_role("alert")).to_contain_text("was not sent")
    if reloads:
        await page.reload()
    view.network.reconnect()
    await expect_feedback(page)
    assert saved.empty()
    await page.get_by_role("button", name="Send").click()
    assert await saved.get() == {"note": "two\nlines", "urgent": True, "day": "Tue"}


async def test_text_cleared_by_the_code_is_not_restored_by_reload(page, open_view):
    await open_view("""let text = "";
        mount(() => <><input value={text} onChange={(e) => text = e.target.value} />
          <button onClick={() => text = ""}>Clear</button></>);""")
    await page.get_by_role("textbox").fill("old")
    await page.get_by_role("button").click()
    await expect(page.get_by_role("textbox")).to_have_value("")
    await page.reload()
    await page.get_by_role("textbox").press_sequentially("new")
    await expect(page.get_by_role("textbox")).to_have_value("new")


TODO_FIELDS = {
    "controlled": """<form onSubmit={(e) => { e.preventDefault(); add(text); setText(""); }}>
        <input value={text} onChange={(e) => setText(e.target.value)} /><button disabled={!text}>Add</button></form>""",
    "reset": """<form onSubmit={(e) => { add(e.target.item.value); e.target.reset(); }}><input name="item" /></form>""",
    "key": """<input value={text} onChange={(e) => setText(e.target.value)}
        onKeyDown={(e) => { if (e.key === "Enter") { add(text); setText(""); } }} />""",
    "textarea": """<textarea value={text} onChange={(e) => setText(e.target.value)}
        onKeyDown={(e) => { if (e.key === "Enter") { e.preventDefault(); add(text); setText(""); } }} />""",
    "after_tool": """<form onSubmit={async () => { add(await echo(text)); setText(""); }}>
        <input value={text} onChange={(e) => setText(e.target.value)} /></form>""",
}


@pytest.mark.parametrize("field", TODO_FIELDS.values(), ids=TODO_FIELDS)
async def test_typing_ahead_of_round_trip_gives_separate_items(page, open_view, field):
    code = """export default function App() {
        const [items, setItems] = useState([]), [text, setText] = useState("");
        const add = (item) => setItems((all) => [...all, item]);
        return <div>FIELD<ul>{items.map((item) => <li key={item}>{item}</li>)}</ul></div>;
    }"""
    await open_view(code.replace("FIELD", field), round_trip_ms=120, echo=lambda text: text)
    await page.get_by_role("textbox").press_sequentially("one\ntwx")
    await page.keyboard.press("Backspace")
    await page.keyboard.type("o\nthree\nfo")
    await expect(page.get_by_role("listitem")).to_have_text(["one", "two", "three"])
    await expect(page.get_by_role("textbox")).to_have_value("fo")


@pytest.mark.parametrize(
    "control",
    [
        "<Form onSubmit={submit}><Input name='name' /><Button disabled={busy}>Book</Button></Form>",
        "<Button disabled={busy} onClick={submit}>Book</Button>",
    ],
    ids=["submit", "click"],
)
async def test_double_click_calls_tool_once(page, open_view, control):
    calls, released = [], asyncio.Event()

    async def book():
        calls.append("book")
        await released.wait()

    code = """let busy = false, done = 0, pings = 0;
        const submit = async () => { busy = true; await book(); busy = false; done++; };
        mount(() => <>CONTROL<p onClick={() => pings++}>done {done}, pings {pings}</p></>);"""
    await open_view(code.replace("CONTROL", control), round_trip_ms=50, book=book)
    await page.get_by_role("button", name="Book").dblclick()
    await page.get_by_text("done").click()  # actions arrive in order, so both clicks have arrived after this one
    await expect(page.get_by_text("done 0, pings 1")).to_be_visible()
    released.set()
    await expect(page.get_by_text("done 1")).to_be_visible()
    assert calls == ["book"]
    await expect(page.get_by_role("alert")).to_be_empty()


async def test_repeated_enter_submits_once(page, open_view):
    await open_view(
        """let count = 0; mount(() => <form onSubmit={() => count++}><input /><p>{count}</p></form>);""",
        round_trip_ms=300,
    )
    await page.get_by_role("textbox").press_sequentially("a\n\nb")
    await expect(page.get_by_role("textbox")).to_have_value("ab")
    await expect(page.get_by_role("paragraph")).to_have_text("1")


@pytest.mark.parametrize("key", ["key={row}", ""], ids=["keyed", "unkeyed"])
@pytest.mark.parametrize("is_rendered_between_clicks", [True, False])
async def test_double_click_deletes_one_row(page, open_view, key, is_rendered_between_clicks):
    code = """let rows = ["a", "b", "c"];
        mount(() => <>{rows.map((row) => <div KEY>
          <button onClick={() => rows = rows.filter((other) => other !== row)}>{row}</button></div>)}</>);"""
    view = await open_view(code.replace("KEY", key))
    await page.get_by_role("button", name="a").hover()
    if not is_rendered_between_clicks:
        view.network.downlink_open.clear()
    for click_count in (1, 2):
        await page.mouse.down(click_count=click_count)
        await page.mouse.up(click_count=click_count)
        if is_rendered_between_clicks:
            await expect(page.get_by_role("button")).to_have_count(2)
    view.network.downlink_open.set()
    await expect(page.get_by_role("button", name="a")).to_have_count(0)
    await page.get_by_role("button", name="c").click()
    await expect(page.get_by_role("button")).to_have_text(["b"])


async def test_failing_handler_keeps_ask_form_and_its_text(page, open_view):
    def hold_room():
        raise ToolError("No room is free.")

    view = await open_view(round_trip_ms=50, holdRoom=hold_room)
    run = view.executor.run("""mount(<Button onClick={async () => { await holdRoom(); }}>Hold</Button>);
        await ask(<Form><Input name="name" label="Name" /><Button>Book</Button></Form>);""")
    await page.get_by_label("Name").fill("Ada")
    await page.get_by_role("button", name="Hold").click()
    await expect(page.get_by_text("No room is free.")).to_be_visible()
    await page.get_by_role("button", name="Book").click()
    assert (await run.result).value == {"name": "Ada"}


async def test_repeated_ask_keeps_values_and_another_question_does_not(page, open_view):
    view = await open_view(round_trip_ms=50)
    run = view.executor.run("""const question = (title, error) => ask(<Form><h2>{title}</h2>{error && <p>{error}</p>}
          <Input name="name" label="Name" /><Input name="guests" label="Guests" type="number" defaultValue="2" />
          <Checkbox name="terms" value="yes" label="Terms" /><Button>Book</Button></Form>);
        [await question("First"), await question("First", "Too many"), await question("Second")];""")
    await page.get_by_label("Name").fill("Ada")
    await page.get_by_label("Guests").fill("9")
    await page.get_by_label("Terms").check()
    await page.get_by_role("button").click()
    await expect(page.get_by_text("Too many")).to_be_visible()
    await page.get_by_label("Guests").fill("3")
    await page.get_by_role("button").click()
    await expect(page.get_by_text("Second")).to_be_visible()
    await page.get_by_role("button").click()
    assert (await run.result).value == [
        {"name": "Ada", "guests": 9, "terms": "yes"},
        {"name": "Ada", "guests": 3, "terms": "yes"},
        {"name": "", "guests": 2, "terms": False},
    ]


async def test_inline_editor_has_caret_at_end_and_enter_raises_no_error(page, open_view):
    await open_view(
        """export default function Item() {
          const [text, setText] = useState("Buy"), [draft, setDraft] = useState(null);
          const save = () => { setText(draft); setDraft(null); };
          if (draft === null) return <button onClick={() => setDraft(text)}>{text}</button>;
          return <input autoFocus value={draft} onChange={(e) => setDraft(e.target.value)} onBlur={save}
            onKeyDown={(e) => e.key === "Enter" && save()} />;
        }""",
        round_trip_ms=120,
    )
    for suffix, expected_text in ((" milk", "Buy milk"), ("!", "Buy milk!")):
        await page.get_by_role("button").click()
        await expect(page.get_by_role("textbox")).to_be_focused()
        await page.keyboard.type(f"{suffix}\n")
        await expect(page.get_by_role("button")).to_have_text(expected_text)
    await expect(page.get_by_role("alert")).to_be_empty()
