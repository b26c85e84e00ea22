"""When a view renders, and what rendering may do to the program."""

import asyncio

import pytest

from forerun import StreamingExecutor
from tests.support.views import SourceStream


async def test_view_renders_before_data_and_before_source_ends(create_driver):
    arrived = asyncio.Event()

    async def list_mail():
        await arrived.wait()
        return ["a", "b"]

    driver = await create_driver(context={"listMail": list_mail})
    source = SourceStream(
        "const Inbox = ({ mail }) => <p>Inbox:{mail}</p>; let mail = []; mount(() => <Inbox mail={mail} />);"
    )
    run = driver.executor.run(source)
    await driver.wait_for_text("Inbox:")
    source.write("mail = await listMail();")
    arrived.set()
    await driver.wait_for_text("Inbox:ab")
    source.close()
    assert (await run.result).error is None


async def test_view_renders_after_each_reply_inside_one_statement(create_driver):
    replies = asyncio.Queue()
    driver = await create_driver(context={"next": replies.get})
    run = driver.executor.run(
        "const got = []; mount(() => <p>{got}</p>);"
        "async function f() { while (got.length < 2) got.push(await next()); } await f();"
    )
    for shown in ("a", "ab"):
        replies.put_nowait(shown[-1])
        await driver.wait_for_text(shown)
    assert (await run.result).error is None


@pytest.mark.parametrize(
    ("view", "declaration"),
    [
        ("<p>{later}</p>", "const later = 'here';"),
        ("<p>{later.text}</p>", "let later; later = { text: 'here' };"),
        ("<Later />", "const Later = () => <p>here</p>;"),
        ("<Later />", "function Later() { return <p>{word}</p>; } const word = 'here';"),
    ],
)
async def test_undeclared_name_does_not_block_program(create_driver, view, declaration):
    reached = asyncio.Event()

    async def mark():
        reached.set()

    driver = await create_driver(context={"mark": mark})
    source = SourceStream(f"mount(() => {view}); await mark();")
    run = driver.executor.run(source)
    await asyncio.wait_for(reached.wait(), 20)
    source.write(declaration)
    await driver.wait_for_text("here")
    source.close()
    assert (await run.result).error is None


async def test_component_renders_when_declared_during_tool_call(create_driver):
    started, answer = asyncio.Event(), asyncio.Event()

    async def slow():
        started.set()
        await answer.wait()

    driver = await create_driver(context={"slow": slow})
    source = SourceStream("mount(() => <><Card n={1} /><a onClick={() => {}} /></>); await slow();")
    run = driver.executor.run(source)
    await started.wait()
    source.close("function Card({ n }) { return n; }")
    await driver.wait_for_text("1")
    answer.set()
    assert (await run.result).error is None


async def test_variable_may_be_declared_in_later_run(driver):
    assert "total is not defined" in (await driver.run("mount(() => <p>{total}</p>);")).logs
    await driver.run("const total = 3;")
    assert driver.get_text() == "3"


async def test_variable_set_from_python_renders_in_next_run(driver):
    await driver.run("let n = 1; mount(() => <p>{n}</p>);")
    await driver.executor.set("n", 2)
    await driver.run("")
    assert driver.get_text() == "2"


async def test_failing_component_leaves_siblings_rendered(driver):
    error = await driver.run_for_error("const Bad = () => null.x; mount(() => <div>fine<Bad /></div>);")
    assert (error.name, driver.get_text()) == ("TypeError", "fine")


@pytest.mark.parametrize(
    ("view", "expected_text"),
    [
        ("items.reverse()", "213"),
        ("items.sort()", "123"),
        ("items.pop()", "2"),
        ("(console.log('rendered'), items)", "312"),
        ("(seen.add(1), seen.size)", "1"),
    ],
)
async def test_rendering_does_not_change_result(driver, view, expected_text):
    result = await driver.run(
        f"const items = [3, 1, 2], seen = new Set(); mount(() => <p>{{{view}}}</p>); 0; [items, seen.size];"
    )
    assert (result.value, result.logs, driver.get_text()) == ([[3, 1, 2], 0], "", expected_text)


@pytest.mark.parametrize("view", ["n++", "void bump()", "void setTimeout(() => n++)", "alert('x')"])
async def test_rendering_cannot_have_effects(create_driver, view):
    calls = []
    driver = await create_driver(context={"bump": lambda: calls.append(1)})
    assert await driver.run_for_error(f"let n = 0; mount(() => <p>{{{view}}}</p>);")
    assert (calls, await driver.executor.get("n")) == ([], 0)


@pytest.mark.parametrize(
    ("code", "expected_message"),
    [
        ("mount(() => <Missing />);", "Missing is not defined"),
        ("mount(async () => <p />);", "cannot be async"),
        ("mount(() => <p>{{ a: 1 }}</p>);", "keys {a}"),
        ("mount(() => <button onClick='go()' />);", "must be a function"),
        ("mount(() => <p title={<b />} />);", "JSX goes in the children"),
        ("mount(() => <p>{useQuery()}</p>);", "useQuery is not defined"),
        ("mount(() => { const [n, set] = useState(0); set(n + 1); return n; });", "its own state"),
        ("const A = <p />; mount(<A />);", "Write {name}"),
        ("useState(0);", "only inside a function component"),
        ("await ask(<p />);", "needs a <Form>"),
        ("const A = () => <A />; mount(A);", "nest without end"),
        ("mount(() => { const [n, set] = useState(0); useEffect(() => set(n + 1)); return n; });", "its own state"),
    ],
)
async def test_error_names_cause_and_next_view_renders(driver, code, expected_message):
    assert expected_message in (await driver.run_for_error(code)).message
    await driver.run("mount(<p>ok</p>);")
    assert driver.get_text() == "ok"


async def test_endless_render_times_out(create_driver):
    driver = await create_driver(timeout=0.2)
    assert (await driver.run_for_error("mount(() => { for (;;); });")).type == "timeout"
    await driver.run("mount(<p>ok</p>);")
    assert driver.get_text() == "ok"


async def test_change_to_one_row_sends_only_that_row(driver):
    await driver.run(
        "const rows = Array.from({ length: 1000 }, (_, id) => ({ id, name: `row ${id}` }));"
        "mount(() => <Table rows={rows} />);"
    )

    async def patches(code):
        return [patch async for event in driver.executor.run(code).events for patch in event.ui]

    assert [(patch["op"], patch["value"]) for patch in await patches("rows[500].name = 'x';")] == [("replace", "x")]
    assert [patch["op"] for patch in await patches("rows.splice(3, 1);")] == ["remove"] * 4
    assert await patches("rows.length;") == []


async def test_updates_start_with_whole_tree_and_end_at_close(driver):
    await driver.run("let n = 0; mount(() => <p>{n}</p>);")
    updates = driver.ui.updates()
    assert await anext(updates) == [{"op": "replace", "path": "", "value": driver.ui.snapshot()}]
    await driver.run("n = 1; n = 2;")
    assert [patch["value"] for patch in await anext(updates)] == ["2"]
    await driver.executor.aclose()
    assert [patch["op"] async for patches in updates for patch in patches] == ["remove", "remove"]


async def test_instructions_include_catalog_only_with_ui(driver):
    assert "declare const BarChart" in driver.executor.instructions()
    assert "mount" not in StreamingExecutor().instructions()


async def test_mutation_of_enclosing_function_variable_is_undone(driver):
    result = await driver.run("""async function main() {
        const items = [3, 1, 2];
        mount(() => <p>{items.reverse()}</p>);
        await new Promise((resolve) => setTimeout(resolve));
        return items;
    }
    await main();""")
    assert (result.value, driver.get_text()) == ([3, 1, 2], "213")


async def test_local_mutation_is_kept_and_causes_no_extra_render(create_driver):
    render_counts = []
    for statement in ("const rows = [1];", "const rows = []; rows.push(1);"):
        driver = await create_driver()
        await driver.run(f"""const stats = {{ count: 0 }};
            mount(() => {{ stats.count++; {statement} return <button onClick={{() => console.log(rows)}} />; }});""")
        render_counts.append(await driver.executor.get("stats"))
        assert (await driver.click()).logs == "[ 1 ]\n"
    assert render_counts[0] == render_counts[1]


async def test_state_sorted_in_render_keeps_indexes_valid(driver):
    await driver.run("""mount(() => {
        const [items] = useState(["b", "a"]);
        return items.sort().map((item, index) => <button key={item} onClick={() => console.log(items[index])} />);
    }); 1; 2;""")
    assert (await driver.click()).logs == "a\n"


async def test_instructions_stay_short(driver):
    assert len(driver.ui.instructions) <= 4686
