"""`after_complete` and `approve`."""

import asyncio

import pytest

from forerun import tool
from forerun.sources import End
from tests.support.processes import wait_until
from tests.support.runs import Gate, get_outcomes, run_for_value, stream_items


@pytest.fixture
def effects():
    return []


@pytest.fixture
def build_context(effects):
    async def send(to: str):
        effects.append(to)

    async def audit():
        effects.append("audit")

    return lambda **options: {"send": tool(send, **options), "audit": audit}


async def test_after_complete_holds_call_and_later_calls_until_source_is_complete(
    create_executor, build_context, effects
):
    model = Gate()
    executor = create_executor(context=build_context(after_complete=True))
    run = executor.run(stream_items("await audit(); send('a'); audit();", model, "1;"), assume_complete=True)
    await wait_until(lambda: len(run.calls) == 3)
    assert get_outcomes(run) == [("audit", "ok"), ("send", "held"), ("audit", "held")]
    assert effects == ["audit"]
    model.open()
    assert (await run.result).error is None
    assert effects == ["audit", "a", "audit"]


@pytest.mark.parametrize(
    ("rest", "error_type"),
    [
        ("const = 1;", "parse"),
        ("function unused() { break; }", "parse"),
        ("const unused = () => /(/;", "parse"),
        (End("truncated", "cut off"), "truncated"),
        (End("stream", "reset"), "stream"),
        (End("whole", "The reply was cut off.", is_partial=True), "truncated"),
    ],
)
async def test_after_complete_call_is_refused_when_source_fails(
    create_executor, build_context, effects, rest, error_type
):
    async def model():
        yield "await send('a');"
        await wait_until(lambda: run.calls)
        yield rest

    run = create_executor(context=build_context(after_complete=True)).run(model(), assume_complete=True)
    assert (await run.result).error.type == error_type
    assert (get_outcomes(run), effects) == ([("send", "refused")], [])


async def test_approver_sees_same_arguments_as_tool(create_executor, build_context, effects):
    requests = []

    async def approve(request):
        requests.append((request.name, request.arguments))
        return True

    async def post(message: dict):
        effects.append(message)

    source = "let n = 0; const m = { get to() { return `reader ${++n}`; } }; const p = post(m); m.cc = 'x'; await p;"
    await run_for_value(create_executor(context={"post": tool(post, approve=approve)}), source)
    assert requests == [("post", {"message": effects[0]})]
    assert list(effects[0]) == ["to"]


async def test_approval_wait_counts_toward_no_limit_and_holds_later_calls(
    create_executor, build_context, effects, monkeypatch
):
    approval = Gate()
    executor = create_executor(context=build_context(approve=approval.wait))
    run = executor.run("await Promise.all([send('a'), audit()]);")
    await approval.reached.wait()
    loop = asyncio.get_running_loop()
    real_time = loop.time
    monkeypatch.setattr(loop, "time", lambda: real_time() + 3600)
    await executor.list_variables()
    assert (get_outcomes(run), effects) == ([("send", "held"), ("audit", "held")], [])
    approval.open()
    assert (await run.result).error is None
    assert effects == ["a", "audit"]


@pytest.mark.parametrize("approve", [lambda _: False, lambda _: "no", lambda _: None, lambda _: 1 / 0])
async def test_denied_call_throws_catchable_error(create_executor, build_context, effects, approve):
    source = "try { await send('a'); } catch (error) { await audit(); return error.message; }"
    result = await create_executor(context=build_context(approve=approve)).run(source).result
    assert "send was not" in result.value
    assert (get_outcomes(result), effects) == ([("send", "refused"), ("audit", "ok")], ["audit"])


async def test_approval_after_cancel_starts_no_call(create_executor, build_context, effects):
    approval = Gate()
    executor = create_executor(context=build_context(approve=approval.wait))
    run = executor.run("await send('a');")
    await approval.reached.wait()
    approval.open()
    run.cancel()
    assert (await run.result).error.type == "cancelled"
    await run_for_value(executor, "await audit();")
    assert (get_outcomes(run), effects) == ([("send", "refused")], ["audit"])
