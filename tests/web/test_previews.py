"""A view that is still being written, and the takeover by the real one."""

import asyncio

import pytest
from playwright.async_api import expect

pytestmark = pytest.mark.asyncio(loop_scope="module")

OPEN_TEXT = """const rows = Array.from({ length: 200 }, (_, index) => index);
export default function App() {
  const [count, setCount] = useState(0), [text, setText] = useState("start");
  return (<div className="p-4">
    {rows.map((row) => <p key={row} className="h-8">row {row}</p>)}
    <input value={text} onChange={(e) => setText(e.target.value)} />
    <Button onClick={() => setCount(count + 1)}>count {count}</Button>
    <hr />"""
RECORD_STATE = """() => {
    globalThis.removedNodes = [];
    new MutationObserver((records) => removedNodes.push(...records.flatMap((record) => [...record.removedNodes])))
        .observe(document.body, { subtree: true, childList: true });
}"""
GET_APPEARANCE = """() => [scrollY, ...["input", "button"].map((selector) => {
    const element = document.querySelector(selector), { color, backgroundColor, opacity } = getComputedStyle(element);
    return [element.getBoundingClientRect().toJSON(), color, backgroundColor, opacity, element.value];
})]"""
GET_PENDING_SIGN = "getComputedStyle(document.querySelector('.fr-view'), '::after').content"


async def start_stream(view, text):
    chunks = asyncio.Queue()
    chunks.put_nowait(text)

    async def stream():
        while chunk := await chunks.get():
            yield chunk

    def finish_stream(last_text):
        chunks.put_nowait(last_text)
        chunks.put_nowait("")

    return view.executor.run(stream()), finish_stream


async def test_preview_is_inert_and_takeover_keeps_elements_scroll_and_appearance(page, open_view):
    run, finish_stream = await start_stream(await open_view(), OPEN_TEXT)
    await expect(page.locator("hr")).to_be_attached()
    await page.locator("button").click(force=True)
    await page.locator("input").click(force=True)
    await page.keyboard.type("x")
    assert await page.evaluate(GET_PENDING_SIGN) == '""'
    expected_appearance = await page.evaluate(GET_APPEARANCE)
    assert expected_appearance[0] > 1000
    await page.evaluate(RECORD_STATE)

    finish_stream("</div>);\n}\n")
    assert (await run.result).error is None
    await expect(page.locator("[inert]")).to_have_count(0)
    assert await page.evaluate(GET_APPEARANCE) == expected_appearance
    assert await page.evaluate("removedNodes.length") == 0
    assert await page.evaluate(GET_PENDING_SIGN) == "none"
    await expect(page.locator("input")).to_have_value("start")
    await page.get_by_role("button", name="count 0").click()
    await expect(page.get_by_role("button")).to_have_text("count 1")


async def test_ask_preview_gets_focus_and_defaults_at_takeover(page, open_view):
    text = """await ask(<form><input name="name" autoFocus />
        <select name="day" defaultValue="Tue"><option>Mon</option>"""
    run, finish_stream = await start_stream(await open_view(), text)
    await expect(page.locator("option")).to_have_count(1)
    finish_stream("<option>Tue</option></select></form>);\n")
    await expect(page.locator("input")).to_be_focused()
    await page.keyboard.type("Ada\n")
    assert (await run.result).value == {"name": "Ada", "day": "Tue"}


async def test_preview_with_broken_text_is_removed(page, open_view):
    run, finish_stream = await start_stream(await open_view(), "mount(<div><p>draft</p>")
    await expect(page.get_by_text("draft")).to_be_visible()
    finish_stream("</span>);")
    assert (await run.result).error.name == "SyntaxError"
    await expect(page.locator(".fr-part")).to_have_count(0)
