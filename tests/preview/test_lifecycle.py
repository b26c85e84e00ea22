"""When a preview is replaced or removed, and that it has no effects."""

import asyncio

import pytest

from forerun import DEFER, StreamingExecutor, tool
from tests.support.prediction import FakeTools
from tests.support.previews import PreviewSession, format_tree


@pytest.fixture
def tools():
    return FakeTools()


@pytest.fixture
async def executor(tools):
    async with StreamingExecutor(ui=True, context=tools.context, prefetch_max_age=None) as executor:
        yield executor


async def test_preview_makes_no_call_timer_output_or_write(executor, tools):
    session = PreviewSession(executor)
    markup = await session.write(
        "let count = 0; const list = [2, 1];"
        "function App() { count++; list.sort(); console.log('x'); write(); read('a'); setTimeout(() => write());"
        "useEffect(() => { write(); }); return <p onClick={write}>{count}{list.join()}</p>; }\n"
    )
    assert markup == "~<p>11,2</>"
    result = await session.finish("[count, list];")
    assert (result.value, result.logs, tools.started) == ([0, [2, 1]], "", [])


async def test_preview_that_is_never_mounted_is_removed(executor):
    session = PreviewSession(executor)
    assert await session.write("function App() { return <p>x</p>; }\n") == "~<p>x</>"
    assert (await session.finish("1;")).error is None
    assert format_tree(executor.ui.snapshot()) == ""


@pytest.mark.parametrize("ending", ["</b>);", ""])
async def test_preview_of_broken_source_is_removed(executor, ending):
    session = PreviewSession(executor)
    assert await session.write("mount(<p>x ") == "~<p>x</>"
    assert (await session.finish(ending)).error.type == "parse"
    assert format_tree(executor.ui.snapshot()) == ""


async def test_view_in_an_uncalled_function_is_removed_after_the_next_statement(executor):
    session = PreviewSession(executor)
    assert await session.write("function showError() { mount(<p>Failed</p>); }\n") == "~<p>Failed</>"
    assert await session.write("const a = 1;") == ""
    await session.finish()


async def test_refused_part_is_hidden_and_does_not_fail_the_run(executor):
    session = PreviewSession(executor)
    markup = await session.write("function App() { return <div><script>a</script><a href='javascript:b'>c</a><p>x ")
    assert "<p>x</>" in markup
    assert "script" not in markup
    assert (await session.finish("</p></div>; }")).error is None


async def test_outer_component_replaces_an_inner_one_only_once_it_has_content(executor):
    session = PreviewSession(executor)
    assert await session.write("function Header() { return <h1>Title</h1>; }\n") == "~<h1>Title</>"
    assert await session.write("function Row({ n }) { return <p>{n}</p>; }\n") == "~<h1>Title</>"
    assert await session.write("function App() { return <div><main>") == "~<h1>Title</>"
    assert await session.write("<Header />") == "~<div><main><h1>Title</></></>"
    assert await session.write("</main></div>; }\nmount(<App />") == "~<div><main><h1>Title</></></>"
    assert await session.write(");") == "<div><main><h1>Title</></></>"
    await session.finish()


async def test_blank_is_filled_when_its_result_arrives(executor, tools):
    session = PreviewSession(executor)
    assert await session.write("const r = await read('slow'); mount(<p>{r.id}x ") == "~<p>x</>"
    tools.release_slow.set()
    await tools.get_started_keys(session.run)
    assert await session.wait_for_frame() == "~<p>slow!x</>"
    await session.finish("</p>);")


async def test_preview_stays_while_its_function_runs(executor, tools):
    session = PreviewSession(executor)
    source = "async function main() { const r = await read('slow'); mount(<p>x{r.id}</p>); }\nawait main();"
    assert await session.write(source) == "~<p>x</>"
    tools.release_slow.set()
    await session.finish()
    assert format_tree(executor.ui.snapshot()) == "<p>xslow!</>"


async def test_preview_of_an_async_default_export_stays_while_it_runs(executor, tools):
    session = PreviewSession(executor)
    source = "const a = await read('a'); export default async function () { await read('slow'); return <p>{a.id}</p>; }"
    await session.source.write(source + "\n", chunk_length=4)
    session.source.close()
    await tools.get_started_keys(session.run)
    assert await session.wait_for_frame() == "~<p>a!</>"
    tools.release_slow.set()
    await session.run.result
    assert format_tree(executor.ui.snapshot()) == "<p>a!</>"


async def test_mount_that_has_run_is_not_previewed_again(executor, tools):
    session = PreviewSession(executor)
    source = "for (const k of ['a', 'slow']) { const r = await read(k); mount(<p>{k}</p>); }\n"
    await session.write(source)
    await tools.get_started_keys(session.run)
    assert await session.wait_for_frame() == "<p>a</>"
    tools.release_slow.set()
    await session.finish()


async def test_view_after_a_call_that_needs_approval_is_not_previewed():
    approval = asyncio.Event()

    async def approve(request):
        await approval.wait()
        return DEFER

    context = {"refund": tool(lambda: None, approve=approve)}
    async with StreamingExecutor(ui=True, context=context) as executor:
        session = PreviewSession(executor)
        assert await session.write("await refund(); mount(<p>Refunded ") == ""
        session.run.cancel()
        await session.run.result
        session = PreviewSession(executor)
        assert await session.write("async function main() { await refund(); mount(<p>Refunded ") == ""
        session.run.cancel()
        await session.run.result


async def test_previews_can_be_turned_off():
    async with StreamingExecutor(ui=True, previews=False) as executor:
        session = PreviewSession(executor)
        assert await session.write("mount(<p>x ") == ""
        assert (await session.finish("</p>);")).error is None


async def test_restored_session_has_the_same_view_and_random_numbers(executor):
    session = PreviewSession(executor)
    await session.write("const a = Math.random(); mount(<p title={`${Math.random()} ${Date.now()}`}>{a} x ")
    await session.finish("</p>); const b = Math.random();")
    expected = executor.ui.snapshot(), await executor.get("b")
    assert await executor.release_worker()
    value = (await executor.run("b;").result).value
    assert (executor.ui.snapshot(), value) == expected


async def test_update_of_a_long_view_carries_only_what_changed(executor):
    session = PreviewSession(executor)
    await session.write("mount(<div>" + "".join(f"<p>row {index}</p>" for index in range(200)) + "<p>last ", 400)
    before = executor.ui.snapshot()
    markup = await session.write("row ")
    after = executor.ui.snapshot()
    assert markup == "~<div>" + "".join(f"<p>row {index}</>" for index in range(200)) + "<p>last row</></>"
    assert [node["children"] for node_id, node in after.items() if node != before[node_id]] == [["last row"]]
    await session.finish("</p></div>);")
    assert set(executor.ui.snapshot()) == set(after)
