"""The renderer inside a host's page, with and without the host's React."""

import runpy
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.support.web import serve_app

pytestmark = pytest.mark.asyncio(loop_scope="module")

CATALOG_NAMES = (
    "Stack Row Grid Card Heading Text Badge Alert Stat Link Image List ListItem Table Button Form Input Textarea "
    "Select Checkbox Progress Spinner BarChart LineChart PieChart"
).split()


@pytest.mark.parametrize("host", ["page", "plain", "react"])
async def test_host_components_render_beside_catalog_and_libraries(page, open_view, host):
    catalog = "".join(f"<{name} />" for name in CATALOG_NAMES)
    code = """import { Heart } from "lucide-react"; import * as recharts from "recharts";
        let stars = 1, text = "";
        mount(() => <>CATALOG<Stars value={stars} onRate={(next) => stars = next} /><Badge>own</Badge><Heart />
          <input aria-label="Upper" value={text} onChange={(e) => text = e.target.value.toUpperCase()} />
          <recharts.BarChart width={200} height={99} data={[{ v: 1 }]}><recharts.Bar dataKey="v" /></recharts.BarChart>
        </>);"""
    await open_view(code.replace("CATALOG", catalog), host=host)
    await page.get_by_role("button", name="★").click()
    await expect(page.get_by_role("button", name="★★")).to_be_visible()
    await expect(page.locator("mark").last).to_have_text("own")
    await expect(page.locator("[data-icon] path, .recharts-rectangle")).to_have_count(2)
    await page.get_by_label("Upper").press_sequentially("abc")
    await expect(page.get_by_label("Upper")).to_have_value("ABC")


async def test_react_host_gets_connection_status_and_errors(page, open_view):
    view = await open_view("mount(<button onClick={() => { throw Error('no'); }}>Fail</button>);", host="react")
    await expect(page.locator("#status")).to_have_text("open")
    view.network.disconnect()
    await expect(page.locator("#status")).to_have_text("lost")
    view.network.reconnect()
    await expect(page.locator("#status")).to_have_text("open")
    await page.get_by_role("button").click()
    await page.wait_for_function("errors.includes('Error: no')")
    await page.goto(f"{view.url}/?token=wrong")
    await expect(page.locator("#status")).to_have_text("refused")


KEY_LOGGER = """export default function App() {
    const [keys, setKeys] = useState("");
    useEffect(() => {
      document.title = "Game";
      const addKey = (event) => setKeys((all) => all + event.key);
      window.addEventListener("keydown", addKey);
      return () => window.removeEventListener("keydown", addKey);
    }, []);
    return <p>keys:{keys}</p>;
}"""


async def test_own_page_gives_view_the_title_and_all_keys(page, open_view):
    await open_view(KEY_LOGGER)
    await expect(page).to_have_title("Game")
    await page.keyboard.type("ab")
    await expect(page.locator("p")).to_have_text("keys:ab")


async def test_embedded_view_gets_neither_title_nor_keys_typed_outside(page, open_view):
    await open_view(KEY_LOGGER, host="plain")
    await expect(page.locator("p")).to_be_visible()
    await page.keyboard.type("x")
    await page.locator("#outside-field").press_sequentially("secret")
    await page.locator("p").click()
    await page.keyboard.type("ab")
    await expect(page.locator("p")).to_have_text("keys:ab")
    await expect(page).to_have_title("Host")


async def test_ref_focus_works_but_never_interrupts_typing_outside(page, open_view):
    view = await open_view(host="plain")
    await page.locator("#outside-field").focus()
    await view.run("""export default function App() {
        const ref = useRef(null);
        return <><input ref={ref} autoFocus name="own" /><button onClick={() => ref.current.focus()}>Go</button></>;
    }""")
    await expect(page.get_by_role("button")).to_be_visible()
    await expect(page.locator("#outside-field")).to_be_focused()
    await page.get_by_role("button").click()
    await expect(page.locator("[name=own]")).to_be_focused()


async def test_later_view_is_added_and_earlier_keeps_its_text(page, open_view):
    view = await open_view('mount(<Input label="First" />);')
    await page.get_by_label("First").fill("kept")
    await view.run('mount(<p>second</p>, { id: "second" });')
    await expect(page.get_by_text("second")).to_be_visible()
    await view.run('unmount("second");')
    await expect(page.get_by_text("second")).to_have_count(0)
    await expect(page.get_by_label("First")).to_have_value("kept")


async def test_store_with_custom_transport_coalesces_updates_to_frames(page, open_view):
    await open_view(host="plain")
    render_count, text = await page.evaluate("""async () => {
        const { createStore, createView } = await import("/view/static/view.js");
        const store = createStore(() => {});
        let renderCount = 0;
        const view = createView(store, { Counted: ({ count }, h) => h("p", {}, count, void renderCount++) });
        document.body.append(view);
        const counted = { type: "Counted", props: { count: 0 }, children: [] };
        store.apply([{ op: "add", path: "/1", value: counted }, { op: "add", path: "/0/children/0", value: 1 }]);
        for (let count = 1; count <= 100; count++) {
            await null;
            store.apply([{ op: "replace", path: "/1/props/count", value: count }]);
        }
        for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
        return [renderCount, view.textContent];
    }""")
    assert (render_count, text) == (2, "100")


async def test_fastapi_example_rates_dish(page):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "ui_fastapi.py"))
    async with example["lifespan"](example["app"]), serve_app(example["app"]) as url:
        await page.goto(f"{url}/view/?token={example['view'].access.token}")
        await page.get_by_role("button", name="5 of 5").last.click()
        await expect(page.get_by_role("listitem").last).to_contain_text("★★★★★")
        assert example["ratings"]["Lasagne"] == 5
        await page.close()


async def test_views_do_not_share_ids_or_radio_groups(page, open_view):
    await open_view("""const render = (name) => <div><label htmlFor="agree">{name}</label>
          <input id="agree" type="checkbox" /><input type="radio" name="size" /></div>;
        for (const id of ["first", "second"]) mount(render(id), { id });""")
    await page.get_by_text("second").click()
    for index in (0, 1):
        await page.get_by_role("radio").nth(index).check()
    states = await page.locator("input").evaluate_all("(inputs) => inputs.map((input) => input.checked)")
    assert states == [False, True, True, True]
