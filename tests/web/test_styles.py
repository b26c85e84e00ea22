"""Tailwind, `<style>` and layout: they work inside the view, and reach neither the host's page nor the network."""

import re

import pytest
from playwright.async_api import expect

pytestmark = pytest.mark.asyncio(loop_scope="module")

RED, BLUE = "rgb(255, 0, 0)", "rgb(0, 0, 255)"


async def test_tailwind_states_arbitrary_values_and_tokens(page, open_view):
    await open_view("""mount(<div className="group p-[13px] bg-gradient-to-r from-[#f00] to-[#00f]" role="group">
        <button className="opacity-0 group-hover:opacity-100 transition-opacity">Edit</button>
        <p className="bg-black bg-opacity-50 text-muted-foreground px-4" style={{ paddingLeft: 1 }}>text</p>
        <i className="animate-spin inline-block" style={{ color: "hsl(var(--muted-foreground))" }}>i</i></div>);""")
    await expect(page.get_by_role("group")).to_have_css("padding-top", "13px")
    await expect(page.get_by_role("group")).to_have_css(
        "background-image", re.compile(r"to right.*255, 0, 0.*0, 0, 255")
    )
    expected_styles = {
        "background-color": "oklab(0 0 0 / 0.5)",
        "color": "rgb(99, 106, 122)",
        "padding": "0px 16px 0px 1px",
    }
    for name, value in expected_styles.items():
        await expect(page.locator("p")).to_have_css(name, value)
    await expect(page.locator("i")).to_have_css("color", expected_styles["color"])
    assert await page.locator("i").evaluate("(element) => element.getAnimations().length") == 1
    await expect(page.get_by_role("button")).to_have_css("opacity", "0")
    await page.locator("p").hover()
    await expect(page.get_by_role("button")).to_have_css("opacity", "1")


async def test_breakpoints_follow_width_of_view(page, open_view):
    await open_view('mount(<p className="p-1 md:p-8">text</p>);', host="plain")
    await expect(page.locator("p")).to_have_css("padding-top", "32px")
    await page.add_style_tag(content="main { width: 500px }")
    await expect(page.locator("p")).to_have_css("padding-top", "4px")


async def test_dark_variant_follows_scheme_and_light_only_view_stays_light(page, open_view):
    await open_view("""mount(<p className="text-[#f00] dark:text-[#00f]">both</p>, { id: "a" });
        mount(<p className="bg-gray-100">light only</p>, { id: "b" });
        mount(<div className="dark"><p className="text-[#f00] dark:text-[#00f]">forced</p></div>, { id: "c" });""")
    await expect(page.get_by_text("both")).to_have_css("color", RED)
    await expect(page.get_by_text("forced")).to_have_css("color", BLUE)
    await page.emulate_media(color_scheme="dark")
    await expect(page.get_by_text("both")).to_have_css("color", BLUE)
    await expect(page.get_by_text("light only")).to_have_css("color", "rgb(25, 27, 34)")


async def test_style_element_applies_to_its_own_view_only(page, open_view):
    view = await open_view(
        """mount(<><style>{`:root { --own: #f00 } p { color: var(--own) } @keyframes grow { to { scale: 2 } }`}</style>
          <p style={{ animation: "grow 9s infinite" }}>own</p></>, { id: "a" });
        mount(<p>other</p>, { id: "b" });"""
    )
    await expect(page.get_by_text("own")).to_have_css("color", RED)
    assert await page.get_by_text("own").evaluate("(element) => element.getAnimations().length") == 1
    await expect(page.get_by_text("other")).not_to_have_css("color", RED)
    await view.run('mount(<p>own, unstyled</p>, { id: "a" });')
    await expect(page.get_by_text("unstyled")).not_to_have_css("color", RED)


GET_HOST_STYLES = """() => ["html", "body", "main", "#outside", "#outside-field", ".fr-view"].map((selector) => {
    const style = getComputedStyle(document.querySelector(selector));
    return ["color", "display", "padding", "contain", "opacity", "--x"].map((name) => style.getPropertyValue(name));
})"""
ESCAPING_VIEWS = [
    '<p className="hidden p-8" />',
    '<p className="[body:has(&)]:hidden [:root]:p-8 [*:has(&)]:contain-none [:has(&)_header]:opacity-0" />',
    "<style>{`* { color: red !important } html, body, header, :scope { padding: 9px; --x: 1 }`}</style>",
    "<style>{`p {} } header { display: none } .fr-view { contain: none !important }`}</style>",
    "<style>{`@scope (html) { header { opacity: 0 } }`}</style>",
    "<style>{`@keyframes host-fade { from, to { opacity: 0 } }`}</style>",
    "<style>{`@media all { @KEYFRAMES host-fade { from, to { opacity: 0 } } }`}</style>",
    "<style>{`@property --x { syntax: '*'; inherits: true; initial-value: 1 }`}</style>",
    '<div className="fixed -inset-96 z-50 bg-black" />',
]


async def test_styles_cannot_affect_host_page(page, open_view):
    view = await open_view("mount(<p>start</p>, { id: 'a' });", host="plain")
    await expect(page.get_by_text("start")).to_be_visible()
    await page.add_style_tag(content="header { animation: host-fade 1s infinite }")
    expected_styles = await page.evaluate(GET_HOST_STYLES)
    for index, element in enumerate(ESCAPING_VIEWS):
        # Python may refuse a case. The page must confine those that it lets through.
        await view.executor.run(f"mount(<>{element}<p>case {index}</p></>, {{ id: 'a' }});").result
        await expect(page.get_by_text(f"case {index}")).to_be_attached()
        assert await page.evaluate(GET_HOST_STYLES) == expected_styles, element
    await page.locator("#outside-field").click()


LOADING_VIEWS = [
    '<p className="size-9 bg-[url(URL)]" />',
    """<p className="size-9 bg-[image-set('URL'_1x)]" />""",
    '<p className="size-9 [background:URL(URL)] [mask:url(URL)] cursor-[url(URL),auto]" />',
    """<p className="size-9 [--a:'URL'] bg-[image-set(var(--a)_1x)]" />""",
    r'<p className="size-9 bg-[u\72l(URL)]" />',
    '<p className="before:content-[url(URL)]" />',
    '<p style={{ height: 9, background: "url(URL)" }} />',
    "<style>{`p { background: url(URL) }`}</style>",
    "<style>{`@import 'URL';`}</style>",
    "<style>{`@font-face { font-family: a; src: url(URL) } p { font-family: a }`}</style>",
    '<style>{"p { background: ur"}{"l(URL) }"}</style>',
    '<svg><rect width="9" height="9" fill="url(URL#a)" mask="url(URL#a)" /><image href="URL" /></svg>',
    '<img src="URL" />',
    '<Heart color="url(URL#a)" fill="url(URL#a)" />',
    '<Heart style={{ maskImage: "url(URL)" }} />',
    '<Chart rows={[{ v: 1, fill: "url(URL#a)" }]} />',
    '<Chart rows={[{ v: 1, mask: "url(URL#a)", style: { maskImage: "url(URL)" } }]} />',
    '<Chart rows={[{ v: 1 }]} stroke="url(URL#a)" />',
    '<Chart rows={[{ v: 1 }]} style={{ background: "url(URL)" }} label={{ style: { cursor: "url(URL), auto" } }} />',
    """<Chart rows={[{ v: 1 }]} mask="url(URL#a)" dangerouslySetInnerHTML={{ __html: '<image href="URL"/>' }} />""",
]


async def test_no_style_class_icon_or_chart_causes_request(page, open_view):
    view = await open_view(
        """import { Heart } from "lucide-react";
        import { Bar, BarChart as Bars } from "recharts";
        const Chart = ({ rows, ...props }) =>
          <Bars width={99} height={99} data={rows}><Bar dataKey="v" {...props} /></Bars>;
        mount(<><Heart /><Chart rows={[{ v: 1 }]} /></>, { id: "loader" });""",
        host="plain",
    )
    await expect(page.locator("[data-icon] path, .recharts-rectangle")).to_have_count(2)
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    for index, template in enumerate(LOADING_VIEWS):
        element = re.sub(r"URL(?!\()", f"{view.url}/probe{index}", template)
        await view.executor.run(f"mount(<>{element}<p>case {index}</p></>, {{ id: 'a' }});").result
        await page.get_by_text(f"case {index}").hover()
    # The control: the same kind of rule, written by the host, is seen to load.
    async with page.expect_request("**/host.js?control"):
        await page.add_style_tag(content="p { background: url(/host.js?control) }")
    assert requested_urls == [f"{view.url}/host.js?control"]


async def test_icons_and_charts_are_loaded_on_first_use(page, open_view):
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    view = await open_view('mount(<p className="p-4">text</p>);')
    await expect(page.get_by_text("text")).to_be_visible()
    assert not any("icons" in url or "recharts" in url for url in requested_urls)
    await view.run('import { CheckCircle, XIcon } from "lucide-react"; mount(<><CheckCircle size={40} /><XIcon /></>);')
    await expect(page.locator("[data-icon=XIcon] path")).to_have_count(2)
    await expect(page.locator("[data-icon=CheckCircle]")).to_have_css("width", "40px")
    assert any("icons" in url for url in requested_urls) and not any("recharts" in url for url in requested_urls)


@pytest.mark.parametrize("host", ["page", "plain"])
@pytest.mark.parametrize("content_height", [20, 4000])
async def test_fixed_dialog_is_on_screen_and_its_buttons_work(page, open_view, host, content_height):
    code = """let isOpen = false;
        mount(() => <div><div style={{ height: HEIGHT }} /><button onClick={() => isOpen = true}>Open</button>
          {isOpen && <div className="fixed inset-0 flex items-center justify-center" onClick={() => isOpen = false}>
            <div className="bg-white" onClick={(e) => e.stopPropagation()}>
              <h2 className="h-96">Title</h2>
              <button onClick={() => isOpen = false}>Save</button></div></div>}</div>);"""
    await open_view(code.replace("HEIGHT", str(content_height)), host=host)
    await page.get_by_role("button", name="Open").click()
    await expect(page.get_by_role("heading")).to_be_in_viewport(ratio=1)
    await expect(page.get_by_role("button", name="Save")).to_be_in_viewport(ratio=1)
    await page.get_by_role("heading").click()
    await page.get_by_role("button", name="Save").click()
    await expect(page.get_by_role("heading")).to_have_count(0)


@pytest.mark.parametrize(
    "host_css",
    [
        "main { display: flex; justify-content: center }",
        "main { display: flex; flex-direction: column; align-items: center }",
        "body { display: grid; place-items: center }",
    ],
)
async def test_view_keeps_width_in_centered_parent(page, open_view, host_css):
    await open_view('mount(<Card title="Title">text</Card>);', host="react")
    await page.add_style_tag(content=host_css)
    assert (await page.locator(".fr-card").bounding_box())["width"] > 600
