"""The renderer in Chromium: tags, the default catalog, forms and fields."""

import asyncio
import re

import pytest
from playwright.async_api import expect

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_view_is_visible_during_stream_and_after_reload(page, open_view):
    subject = "<img src=x onerror=alert(1)><b>Hi</b>"
    view = await open_view(listMail=lambda: [subject])
    chunks = asyncio.Queue()

    async def stream():
        while chunk := await chunks.get():
            yield chunk

    run = view.executor.run(stream())
    chunks.put_nowait("""let mail = [];
        mount(() => <Card title="Inbox"><List>{mail.map((s) => <ListItem title={s}>{s}</ListItem>)}</List></Card>);""")
    await expect(page.get_by_role("heading", name="Inbox")).to_be_visible()
    chunks.put_nowait("mail = await listMail();")
    await expect(page.get_by_role("listitem")).to_have_text(subject * 2)
    await page.reload()
    await expect(page.get_by_role("listitem")).to_have_text(subject * 2)
    assert await page.locator("img, b").count() == 0
    assert view.executor.running
    chunks.put_nowait("")
    assert (await run.result).error is None


async def test_form_values_reach_python_tool(page, open_view):
    view = await open_view(save=lambda values: saved.append(values))
    saved = []
    run = view.executor.run("""await save(await ask(<Form>
        <Input name="to" label="To" required /><Input name="n" label="Count" type="number" defaultValue={2} />
        <Select name="day" label="Day" options={["Mon", { value: "t", label: "Tue" }]} defaultValue="t" />
        <Select name="contains" options={["first", "last"]} />
        <Checkbox name="urgent" label="Urgent" /><Textarea name="elements" value="text" />
        <input type="radio" name="r" value="a" /><input type="radio" name="r" value="b" defaultChecked />
        <Button name="action" value="draft">Draft</Button><Button name="action" value="send">Send</Button>
    </Form>));""")
    await page.get_by_label("To").fill("ada")
    await page.get_by_label("Urgent").check()
    await page.get_by_role("button", name="Send").click()
    assert (await run.result).error is None
    assert saved == [
        {
            "to": "ada",
            "n": 2,
            "day": "t",
            "contains": "first",
            "urgent": True,
            "elements": "text",
            "r": "b",
            "action": "send",
        }
    ]
    await expect(page.locator("form")).to_have_count(0)


async def test_focus_caret_and_typed_text_survive_updates(page, open_view):
    view = await open_view()
    await view.run("""let order = ["a", "b", "c"], note;
        mount(() => <Card title={note}>{note && <p>{note}</p>}
            {order.map((k) => <Input key={k} label={k} />)}</Card>);""")
    await page.get_by_label("a").press_sequentially("held")
    await page.keyboard.press("ArrowLeft")
    for count, change in enumerate(["order.reverse();", "order = ['a', 'c'];", "order = ['d', 'c', 'a'];"]):
        await view.run(f"{change} note = 'update {count}';")
        await expect(page.get_by_role("heading")).to_have_text(f"update {count}")
        await page.keyboard.type(str(count))
    await expect(page.get_by_label("a")).to_have_value("hel012d")


async def test_controlled_field_keeps_keys_while_handler_waits(page, open_view):
    answer = asyncio.Event()
    view = await open_view(slow=answer.wait)
    await view.run("""let text = "";
        const change = async ({ target: { value } }) => { await slow(); text = value.toUpperCase(); };
        mount(() => <><input value={text} onChange={change} /><p>{text}</p></>);""")
    await page.get_by_role("textbox").press_sequentially("hello")
    await expect(page.get_by_role("textbox")).to_have_value("hello")
    answer.set()
    await expect(page.get_by_role("textbox")).to_have_value("HELLO")


async def test_key_handler_clears_uncontrolled_field(page, open_view):
    view = await open_view()
    await view.run("""
        function App() {
          const [todos, setTodos] = useState([]);
          const [filter, setFilter] = useState("all");
          const add = (e) => {
            if (e.key !== "Enter" || e.shiftKey) return;
            setTodos([...todos, { text: e.target.value, done: false }]);
            e.target.value = "";
          };
          const toggle = (todo) => setTodos(todos.map((t) => t === todo ? { ...t, done: !t.done } : t));
          return <div className="app">
            <input onKeyDown={add} />
            <select value={filter} onChange={(e) => setFilter(e.target.value)}>
              <option>all</option><option>open</option>
            </select>
            <ul>{todos.filter((t) => filter === "all" || !t.done).map((t) =>
              <li key={t.text} style={{ fontWeight: t.done ? 400 : 700 }}>
                <label><input type="checkbox" checked={t.done} onChange={() => toggle(t)} />{t.text}</label>
              </li>)}</ul>
          </div>;
        }
        mount(<App />);""")
    for text in ("milk", "eggs"):
        await page.get_by_role("textbox").press_sequentially(text + "\n")
        await expect(page.get_by_role("textbox")).to_have_value("")
    await page.get_by_label("milk").check()
    await expect(page.locator(".app li").first).to_have_css("font-weight", "400")
    await page.get_by_role("combobox").select_option("open")
    await expect(page.get_by_role("listitem")).to_have_text(["eggs"])


async def test_radios_number_field_and_form_reset(page, open_view):
    view = await open_view()
    await view.run("""let size = "s", price = 0, sent = "";
        const submit = (e) => { e.preventDefault(); sent = e.target.note.value; e.target.reset(); };
        mount(() => <>
          {["s", "m"].map((s) =>
            <input key={s} type="radio" name="size" value={s} checked={size === s}
                   onChange={(e) => size = e.target.value} />)}
          <Input label="Price" type="number" value={price} onChange={(e) => price = Number(e.target.value)} />
          <form onSubmit={submit}><input name="note" /></form>
          <p>{size} {price} {sent}</p>
        </>);""")
    await page.get_by_role("radio").last.check()
    await page.get_by_label("Price").select_text()
    await page.keyboard.type("1.05", delay=20)
    await page.get_by_role("textbox").press_sequentially("hi\n")
    await expect(page.get_by_role("paragraph")).to_have_text("m 1.05 hi")
    await expect(page.get_by_role("textbox")).to_have_value("")
    await view.run("size = 's';")
    await expect(page.get_by_role("radio").first).to_be_checked()


async def test_inline_colors_stay_legible_in_dark_scheme(page, open_view):
    view = await open_view()
    await page.evaluate("document.documentElement.style.colorScheme = 'dark'")
    await view.run("""const Grey = ({ children }) => <p style={{ color: "#333" }}>{children}</p>;
        mount(<><Grey>outside</Grey><div style={{ background: "#fff" }}><Grey>inside</Grey></div></>);""")
    await expect(page.get_by_text("inside")).to_have_css("color", "rgb(51, 51, 51)")
    await expect(page.get_by_text("outside")).to_have_css("color", re.compile(r"oklch\(0\.8"))


@pytest.mark.parametrize("clear", ["e.target.reset()", "e.currentTarget.elements.namedItem('note').value = ''"])
async def test_cleared_form_keeps_focus(page, open_view, clear):
    view = await open_view()
    await view.run(f"""const notes = [];
        const submit = (e) => {{ notes.push(e.target.note.value); {clear}; }};
        mount(() => <><form onSubmit={{submit}}><input name="note" /></form><p>{{notes.join()}}</p></>);""")
    await page.get_by_role("textbox").focus()
    for typed, shown in (("a\n", "a"), ("b\n", "a,b")):
        await page.keyboard.type(typed)
        await expect(page.get_by_role("paragraph")).to_have_text(shown)
        await expect(page.get_by_role("textbox")).to_have_value("")


async def test_enter_can_be_prevented_from_adding_a_line_or_submitting(page, open_view):
    view = await open_view()
    await view.run("""const log = [];
        function Field({ as: Tag }) {
          const [text, setText] = useState("");
          const onKeyDown = (e) => {
            if (e.key !== "Enter" || e.nativeEvent.isComposing || !text) return;
            e.preventDefault();
            log.push(text);
            setText("");
          };
          return <Tag value={text} onChange={(e) => setText(e.target.value)} onKeyDown={onKeyDown} />;
        }
        mount(() => <form onSubmit={() => log.push("submitted")}>
          <Field as="textarea" /><Field as="input" /><button>Go</button><p>{log.join()}</p>
        </form>);""")
    for tag in ("textarea", "input"):
        await page.locator(tag).press_sequentially(f"{tag}\n")
        await expect(page.locator(tag)).to_have_value("")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("paragraph")).to_have_text("textarea,input,submitted")
    assert await view.executor.get("log") == ["textarea", "input", "submitted"]
    await expect(page.locator("textarea")).to_have_value("")


async def test_multiple_select_and_selected_option(page, open_view):
    view = await open_view()
    run = view.executor.run("""let chosen = ["a"];
        const change = (e) => chosen = Array.from(e.target.selectedOptions, (option) => option.value);
        await ask(() => <form>
          <select name="many" multiple value={chosen} onChange={change}>
            <option>a</option><option>b</option><option>c</option>
          </select>
          <select name="one"><option>x</option><option selected>y</option></select>
          <button>{chosen.join("+")}</button>
        </form>);""")
    await expect(page.get_by_role("listbox")).to_have_values(["a"])
    await page.get_by_role("listbox").select_option(["b", "c"])
    await page.get_by_role("button", name="b+c").click()
    assert (await run.result).value == {"many": ["b", "c"], "one": "y"}


async def test_field_survives_change_of_title_slot(page, open_view):
    view = await open_view()
    await view.run("""let n = 0;
        const add = <button onClick={() => n++}>Add</button>;
        mount(() => <Card title={n ? `Added ${n}` : add} subtitle={<i>sub</i>}><input /></Card>);""")
    await page.get_by_role("textbox").fill("kept")
    await page.get_by_role("heading").get_by_role("button").click()
    await expect(page.locator(".fr-card > header > *")).to_have_text(["Added 1", "sub"])
    await expect(page.get_by_role("textbox")).to_have_value("kept")


async def test_long_table_gets_all_rows_and_keeps_them_when_one_changes(page, open_view):
    view = await open_view("let rows = []; mount(() => <Table columns={['id']} rows={rows} />);")
    await expect(page.locator("table")).to_be_attached()
    await view.run("rows = Array.from({ length: 300 }, (_, id) => ({ id }));")
    await expect(page.locator("td")).to_have_count(300)
    last_cell = await page.locator("td").last.element_handle()
    await view.run("rows[0].id = 'changed';")
    await expect(page.locator("td").first).to_have_text("changed")
    assert await last_cell.evaluate("(cell) => cell.isConnected")
