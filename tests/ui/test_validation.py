"""What Python lets through to the page, and back."""

import json
from collections.abc import Callable
from typing import Literal, NotRequired, TypedDict

import pytest

from forerun import StreamingExecutor
from forerun.ui import UI, ActionError, Component, ImageURL, UiController, ViewError

REFUSED_ELEMENTS = [
    "<script>SECRET</script>",
    "<style>SECRET</style>",
    "<div dangerouslySetInnerHTML={{ __html: 'SECRET' }} />",
    "<div onmouseover='SECRET' />",
    "<a href='javascript:SECRET' />",
    "<a href=' JaVaScRiPt:SECRET' />",
    "<Link href='data:text/html,SECRET' />",
    "<a href='https://a.example' ping='https://SECRET.example' />",
    "<p style={{ background: 'URL(https://other.example/SECRET)' }} />",
    "<p style={{ background: 'image-set(\"https://other.example/SECRET\" 1x)' }} />",
    r"<p style={{ background: 'u\\72l(https://other.example/SECRET)' }} />",
    "<p style='color: SECRET' />",
    "<svg onload='SECRET' />",
    "<path fill='url(https://images.example/SECRET)' />",
    r"<path stroke={'u\\72l(https://other.example/SECRET)'} />",
    "<path filter='url(https://other.example/SECRET)' />",
    "<Card slots={['SECRET']} />",
    "<Card title={<a href='javascript:SECRET' />} />",
]


async def test_script_or_remote_address_never_reaches_patch(create_driver):
    driver = await create_driver(UI(origins=["https://images.example"]))
    for element in REFUSED_ELEMENTS:
        run = driver.executor.run(f"mount(<div>{element}</div>);")
        assert "SECRET" not in json.dumps([event.ui async for event in run.events]), element
        assert (await run.result).error, element
    await driver.run("""mount(<a href="mailto:a@example.com" style={{ marginTop: 8, opacity: 1 }}>
        <img src="https://images.example/a.png" style={{ background: "url(https://images.example/b.png)" }} /></a>);""")
    assert driver.get_props("a") == {"href": "mailto:a@example.com", "style": {"margin-top": "8px", "opacity": "1"}}
    assert driver.get_props("img")["src"] == "https://images.example/a.png"


@pytest.mark.parametrize(
    ("view", "expected_message"),
    [
        ("Array.from({ length: 20001 }, () => <i />)", "more than 20000 elements"),
        ("Array(70).fill(0).reduce((inner) => <div>{inner}</div>, null)", "more than 64 deep"),
        ("<p>{'x'.repeat(5e6)}</p>", "larger than 4 MiB"),
        ("<Badge tone='loud' />", 'tone must be "neutral"'),
        ("<BarChart data={[{ name: 'a', value: 1 }]} />", "lacks label"),
        ("<Card colour='red' />", "has no prop colour"),
    ],
)
async def test_refusal_names_cause_and_session_continues(driver, view, expected_message):
    assert expected_message in (await driver.run_for_error(f"mount(() => {view});")).message
    await driver.run("mount(<p>ok</p>);")
    assert driver.get_text() == "ok"


async def test_refusal_fails_run_only_when_view_is_needed(driver):
    await driver.run("let tone = 'unknown yet'; mount(() => <Badge tone={tone} />); tone = 'info';")
    assert (await driver.run_for_error("tone = 'loud'; const reached = true;")).name == "ViewError"
    assert await driver.executor.get("reached")
    for waiting in ("await ask(<Form odd />);", "await new Promise((go) => mount(<Button odd onClick={go} />));"):
        assert "has no prop odd" in (await driver.run_for_error(waiting)).message


async def test_repeated_mistake_is_reported_again_and_unrelated_run_succeeds(driver):
    for _ in range(2):
        await driver.run_for_error("mount(<Badge tone='loud' />);")
    await driver.run("1;")


async def test_only_reachable_handlers_are_called(driver):
    await driver.run("""let n = 0, shown = true, off = false;
        mount(() => shown && <input title="t" disabled={off} onChange={() => n++} />);""")
    handler = driver.get_props("input")["onChange"]
    for other in ("", "1:0:onClick", handler.replace("onChange", "title"), handler.replace("onChange", "onClick"), 7):
        with pytest.raises(ActionError, match="no longer"):
            await driver.ui.act(other, "x")
    for value in ({"a": 1}, "x" * 300_000, object()):
        with pytest.raises(ActionError, match="The value for onChange must"):
            await driver.ui.act(handler, value)
    for change in ("off = true;", "off = shown = false;"):
        await driver.run(change)
        with pytest.raises(ActionError):
            await driver.ui.act(handler, "x")
    assert await driver.executor.get("n") == 0


async def test_view_and_handlers_survive_killed_worker(create_driver):
    driver = await create_driver(timeout=0.1)
    await driver.run("mount(<button onClick={() => console.log('clicked')}>old</button>);")
    handler_id = driver.get_props("button")["onClick"]
    await driver.run_for_error("mount(<p>lost</p>); /(a+)+$/.test('a'.repeat(50) + '!');")
    assert (await driver.ui.act(handler_id)).logs == "clicked\n"
    assert driver.get_text() == "old"


def create_node(*children):
    return {"type": "div", "props": {}, "children": list(children)}


@pytest.mark.parametrize(
    "changes",
    [
        [],
        {"0": 1},
        {"0": create_node(1)},
        {"0": create_node(0)},
        {"0": create_node(1, 1), "1": create_node()},
        {"0": {**create_node(), "html": "x"}},
    ],
)
def test_malformed_tree_is_refused(changes):
    controller = UiController(True, None)
    with pytest.raises(ViewError):
        controller.receive(json.dumps({"nodes": changes}).encode())
    assert controller.snapshot()["0"]["children"] == []


@pytest.mark.parametrize(
    ("node_type", "props"),
    [
        *[(tag, {}) for tag in ("iframe", "video", "image", "use", "foreignObject", "link", "meta")],
        ("a", {"href": "/SECRET"}),
        ("form", {"action": "https://SECRET.example"}),
        ("input", {"type": "password"}),
        ("input", {"type": "file"}),
        ("img", {"src": "https://images.example.other.example/SECRET"}),
        ("img", {"src": "https://images.example@other.example/SECRET"}),
        ("img", {"srcSet": "https://other.example/SECRET"}),
        ("Image", {"src": "//other.example/SECRET"}),
        ("p", {"style": {"--x": "url(//other.example/SECRET)"}}),
        ("p", {"className": "bg-[url(https://other.example/SECRET)]"}),
    ],
)
def test_node_is_refused_if_worker_applies_no_fallback(node_type, props):
    controller = UiController(UI(origins=["https://images.example"]), None)
    nodes = {"0": create_node(1), "1": {"type": node_type, "props": props, "children": []}}
    controller.receive(json.dumps({"nodes": nodes}).encode())
    assert controller.snapshot()["1"] == {"type": "Refused", "props": {}, "children": []}


def test_excessive_update_rate_is_refused():
    controller, payload = UiController(True, None), json.dumps({"nodes": {"0": create_node("x" * 2**21)}}).encode()
    with pytest.raises(ViewError, match="too often"):
        for _ in range(1000):
            controller.receive(payload)


class Person(TypedDict):
    name: str
    photo: NotRequired[ImageURL]


async def test_custom_component_is_declared_validated_and_handled(create_driver):
    picker = Component("Picker", "Picks one.", people=list[Person], size=Literal["s"], onPick=Callable[[int], None])
    driver = await create_driver(UI(components=[picker]))
    assert (
        'declare const Picker: View<{ people?: { name: string; photo?: string }[]; size?: "s"; '
        "onPick?: (value: number) => void }>; // Picks one."
    ) in driver.executor.instructions()
    await driver.run("let n; mount(<Picker people={[{ name: 'a', pay: 1 }]} onPick={(i) => n = i} />);")
    assert driver.get_props("Picker")["people"] == [{"name": "a"}]
    await driver.act("Picker", "onPick", 2)
    assert await driver.executor.get("n") == 2
    assert (
        "none may be remote"
        in (await driver.run_for_error("mount(<Picker people={[{ name: 'a', photo: 'https://a.b/' }]} />);")).message
    )


@pytest.mark.parametrize(
    ("make", "expected_message"),
    [
        (lambda: StreamingExecutor(ui="yes"), "ui must be"),
        (lambda: UI(origins="https://a.example"), "must be a list"),
        (lambda: UI(origins=["https://a.example/x"]), "not an origin"),
        (lambda: UI(components=[Component("A"), Component("A")]), "two components"),
        (lambda: Component("Map"), "would hide"),
        (lambda: Component("A", onPick=int), "handlers"),
        (lambda: Component("A", data=bytes), "cannot be the type"),
    ],
)
def test_invalid_option_names_cause(make, expected_message):
    with pytest.raises((TypeError, ValueError), match=expected_message):
        make()


async def test_class_name_of_custom_component_is_validated_or_dropped(create_driver):
    driver = await create_driver(UI(components=[Component("Styled", className=str), Component("Plain")]))
    await driver.run("mount(<Plain className='p-1' />);")
    assert driver.get_props("Plain") == {}
    error = await driver.run_for_error("mount(<Styled className='bg-[URL(https://other.example/a)]' />);")
    assert "none may be remote" in error.message


async def test_react_internals_do_not_expose_run_or_worker(driver):
    result = await driver.run("""const fiberHolder = {};
        mount(class extends React.Component { render() { fiberHolder.value = this._reactInternals; return <p />; } });
        const objects = new Set([fiberHolder.value]);
        for (const object of objects) {
            for (let owner = object; owner && owner !== Object.prototype; owner = Object.getPrototypeOf(owner)) {
                for (const name of Object.getOwnPropertyNames(owner)) {
                    try { if (typeof object[name] === "object" && object[name]) objects.add(object[name]); } catch {}
                }
            }
        }
        const hasMember = (name) => [...objects].some((object) => name in object);
        ["schedulePass", "addNote", "addGlobals", "addInstructions"].map(hasMember);""")
    assert result.value == [True, False, False, False]
