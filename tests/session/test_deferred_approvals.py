"""`DEFER`, `pending_approvals` and `resume`, inside one executor and across executors."""

import asyncio
import contextvars
import time

import pytest

from forerun import DEFER, Pool, get_current_call, tool
from forerun.journal import MemoryStore, journal
from forerun.session import run_events
from forerun.session.reporting import timeline
from forerun.tools import DeferCall
from tests.support.processes import wait_until
from tests.support.runs import Gate, get_outcomes, get_worker_processes, run_for_value, stream_items


@pytest.fixture
def refunds():
    return []


@pytest.fixture
def context(refunds, record):
    async def refund(amount: int):
        refunds.append(amount)
        return amount

    return {"refund": tool(refund, approve=lambda request: request.args[0] <= 100 or DEFER), "record": record}


@pytest.fixture(params=["one executor", "journal over its limit", "new executors"])
def reopen(request, create_executor, context, monkeypatch):
    """Returns the executor for the next step of a session: the same one, or a new one on the same store."""
    store, executors = MemoryStore(), []
    if request.param == "journal over its limit":
        monkeypatch.setattr(journal, "MAX_MEMORY_BYTES", 0)

    async def reopen_session(**options):
        if request.param == "new executors":
            if executors:
                await executors[-1].aclose()
            executors.append(create_executor(context=context, store=store, session_id="chat", **options))
        elif not executors:
            executors.append(create_executor(context=context, **options))
        await executors[-1].start()
        return executors[-1]

    return reopen_session


def approve_all(executor):
    return executor.resume({request.id: True for request in executor.pending_approvals}).result


async def test_loop_continues_from_each_deferred_call(reopen, refunds):
    source = (
        "let total = 0; for (const amount of [50, 200, 300]) { total += await refund(amount); console.log(total); }"
    )
    result = await (await reopen()).run(f"{source} total;").result
    assert (result.error, result.logs, refunds) == (None, "50\n", [50])
    assert [request.arguments for request in result.pending_approvals] == [{"amount": 200}]
    assert "suspended" in str(result)

    executor = await reopen()
    assert (executor.pending_approvals, executor.running, executor.interrupted) == (
        result.pending_approvals,
        False,
        False,
    )
    assert await executor.get("total") == 50
    assert [request.args for request in (await approve_all(executor)).pending_approvals] == [[300]]

    result = await approve_all(await reopen())
    assert (result.value, result.logs, result.pending_approvals) == (550, "50\n250\n550\n", [])
    assert (get_outcomes(result), refunds) == ([("refund", "ok")] * 3, [50, 200, 300])
    assert not (await reopen()).has_unfinished_run


async def test_concurrent_calls_are_pending_together_and_answered_separately(reopen, refunds):
    source = (
        "(await Promise.allSettled([200, 50, 300, 400].map((n) => refund(n)))).map((r) => r.value ?? r.reason.message);"
    )
    first, second, third = (await (await reopen()).run(source).result).pending_approvals
    assert refunds == [50]
    result = await (await reopen()).resume({second.id: True}).result
    assert (result.pending_approvals, refunds) == ([first, third], [50, 300])
    result = await (await reopen()).resume({first.id: False, third.id: "over the limit"}).result
    denial = "refund was not approved, so it did not run"
    assert (result.value, refunds) == ([denial, 50, 300, f"{denial}: over the limit"], [50, 300])


async def test_call_without_approval_stays_behind_deferred_call(reopen, record):
    result = await (await reopen()).run("await Promise.all([refund(200), record('refunded')]);").result
    assert (get_outcomes(result), record.values) == ([("refund", "held"), ("record", "held")], [])
    assert (await approve_all(await reopen())).value == [200, "refunded"]


async def test_approval_id_is_single_use_and_specific_to_its_call(reopen, refunds):
    (first,) = (await (await reopen()).run("await refund(200); await refund(200);").result).pending_approvals
    (second,) = (await (await reopen()).resume({first.id: True}).result).pending_approvals
    executor = await reopen()
    with pytest.raises(ValueError, match="not a pending approval"):
        executor.resume({first.id: True})
    with pytest.raises(TypeError, match="decision"):
        executor.resume({second.id: 1})
    assert (await executor.resume().result).pending_approvals == [second]
    assert refunds == [200]


async def test_changed_default_invalidates_the_approval_id(create_executor):
    store = MemoryStore()

    async def open_session(default_currency):
        def pay(amount: int, currency: str = default_currency):
            return f"{amount} {currency}"

        executor = create_executor(context={"pay": tool(pay, approve=lambda _: DEFER)}, store=store, session_id="chat")
        await executor.start()
        return executor

    async with await open_session("EUR") as executor:
        (request,) = (await executor.run("await pay(5);").result).pending_approvals
    async with await open_session("USD") as executor:
        with pytest.raises(ValueError, match="not a pending approval"):
            executor.resume({request.id: True})
    async with await open_session("EUR") as executor:
        assert (await executor.resume({request.id: True}).result).value == "5 EUR"


async def test_new_run_abandons_suspended_run_and_reports_its_calls(reopen, refunds):
    await (await reopen()).run("const paid = await refund(50); await refund(200); const unreached = 1;").result
    executor = await reopen()
    result = await executor.run("[paid, typeof unreached];").result
    assert result.value == [50, "undefined"]
    assert [(call.args, call.outcome) for call in result.abandoned_calls] == [([50], "ok"), ([200], "refused")]
    assert "1. refund(50): done\n2. refund(200): not run" in str(result)
    executor = await reopen()
    with pytest.raises(RuntimeError, match="no suspended or interrupted run"):
        executor.resume()
    assert ((await executor.run("paid;").result).abandoned_calls, refunds) == (None, [50])


async def test_assignment_while_suspended_is_visible_after_resume(reopen):
    await (await reopen()).run("let note = 'old'; await refund(200); note;").result
    await (await reopen()).set("note", "new")
    assert (await approve_all(await reopen())).value == "new"


async def test_interval_does_not_prevent_suspension(reopen):
    source = "const id = setInterval(() => {}, 5); const paid = await refund(200); clearInterval(id); paid;"
    assert (await (await reopen()).run(source).result).pending_approvals
    assert (await approve_all(await reopen())).value == 200


@pytest.mark.parametrize(("elapsed_seconds", "expected"), [(0, 200), (7200, "expired")])
async def test_distant_timeout_does_not_prevent_suspension(reopen, monkeypatch, elapsed_seconds, expected):
    source = """let id;
    const deadline = new Promise((done) => id = setTimeout(done, 3_600_000, "expired"));
    await Promise.race([refund(200), deadline]).finally(() => clearTimeout(id));"""
    assert (await (await reopen()).run(source).result).pending_approvals
    get_real_time, get_real_counter = time.time, time.perf_counter
    monkeypatch.setattr(time, "time", lambda: get_real_time() + elapsed_seconds)
    monkeypatch.setattr(timeline, "perf_counter", lambda: get_real_counter() + elapsed_seconds)
    assert (await approve_all(await reopen())).value == expected


async def test_suspension_waits_for_source_timers_and_running_calls(create_executor, context, record):
    source_gate, tool_gate = Gate(), Gate()
    executor = create_executor(context={**context, "pause": tool_gate.wait})
    source = "pause().then(() => setTimeout(() => console.log('timer'), 1)); await refund(200);"
    run = executor.run(stream_items(source, source_gate, "1;"))
    await wait_until(lambda: len(run.calls) == 2)
    for gate in (source_gate, tool_gate):
        await executor.list_variables()
        assert executor.running
        gate.open()
    result = await run.result
    assert (result.logs, len(result.pending_approvals)) == ("timer\n", 1)


async def test_synchronous_tool_can_be_deferred(create_executor):
    executor = create_executor(context={"pay": tool(lambda: "paid", sync=True, approve=lambda _: DEFER)})
    assert (await executor.run("pay() + '!';").result).pending_approvals
    assert (await approve_all(executor)).value == "paid!"


async def test_source_failure_refuses_deferred_call(create_executor, context):
    run = create_executor(context=context).run(stream_items("await refund(200);", gate := Gate(), "const = ;"))
    await wait_until(lambda: run.calls)
    gate.open()
    result = await run.result
    assert (result.error.type, result.pending_approvals, get_outcomes(result)) == ("parse", [], [("refund", "refused")])


@pytest.mark.usefixtures("isolated_resources")
async def test_suspended_session_holds_no_process(create_executor, context):
    await create_executor(context=context).run("await refund(200);").result
    assert get_worker_processes() == []


@pytest.mark.usefixtures("isolated_resources")
async def test_suspended_run_that_cannot_be_restored_is_reported_by_next_result(create_executor, context, monkeypatch):
    monkeypatch.setattr(journal, "MAX_MEMORY_BYTES", 0)
    executor = create_executor(context=context)
    await executor.run("await refund(50); await refund(200);").result
    get_worker_processes()[0].kill()
    await wait_until(lambda: not executor.has_unfinished_run)
    result = await executor.run("1;").result
    assert (result.variables_lost, [call.outcome for call in result.abandoned_calls]) == (True, ["ok", "refused"])


async def test_pool_timeout_on_resume_keeps_approval_pending(create_executor, context, refunds):
    async with Pool(size=1, max_workers=1, timeout=0.05) as pool:
        executor = create_executor(context=context, pool=pool)
        pending = (await executor.run("await refund(200);").result).pending_approvals
        busy_run = create_executor(pool=pool).run(stream_items("1;", gate := Gate()))
        await wait_until(lambda: busy_run.timeline.spans[1:])
        result = await approve_all(executor)
        assert (result.error.type, executor.pending_approvals, refunds) == ("crash", pending, [])
        gate.open()
        await busy_run.result
        assert (await approve_all(executor)).value == 200


async def test_cancel_right_after_resume_runs_no_tool(create_executor, context, refunds):
    executor = create_executor(context=context)
    (request,) = (await executor.run("const kept = 1; await refund(200);").result).pending_approvals
    run = executor.resume({request.id: True})
    run.cancel()
    assert ((await run.result).error.type, refunds, executor.pending_approvals) == ("cancelled", [], [])
    assert await run_for_value(executor, "kept;") == 1


async def test_resumed_call_sees_context_variables_of_resume(create_executor):
    user = contextvars.ContextVar("user")
    executor = create_executor(context={"getUser": tool(lambda: user.get(), approve=lambda _: DEFER)})
    user.set("requester")
    await executor.run("await getUser();").result
    user.set("approver")
    assert (await approve_all(executor)).value == "approver"


async def test_tool_that_defers_itself_is_invoked_again_with_same_key(create_executor):
    keys = []

    async def deploy():
        keys.append(get_current_call().idempotency_key)
        if len(keys) == 1:
            raise DeferCall
        return "deployed"

    executor = create_executor(context={"deploy": deploy})
    assert (await executor.run("await deploy();").result).pending_approvals
    assert ((await approve_all(executor)).value, keys) == ("deployed", [keys[0]] * 2)


async def test_resumed_run_publishes_only_new_events(reopen):
    await (await reopen()).run("console.log('before'); await refund(200); console.log('after');").result
    executor, events = await reopen(), []
    run = executor.resume({executor.pending_approvals[0].id: True})
    run.subscribe(events.append)
    assert "".join([event.logs async for event in run.events]) == "after\n"
    expected_types = [run_events.ApprovalResolved, run_events.CallStarted, run_events.CallEnded]
    assert [type(event) for event in events[:3]] == expected_types
    assert events[-1] == run_events.RunFinished(await run.result)


async def test_ordinary_callbacks_are_asked_together_and_calls_start_in_order(create_executor, record):
    gates = {1: Gate(), 2: Gate()}

    async def approve(request):
        return await gates[request.args[0]].wait()

    run = create_executor(context={"send": tool(record, approve=approve)}).run("await Promise.all([send(1), send(2)]);")
    await asyncio.gather(gates[1].reached.wait(), gates[2].reached.wait())
    gates[2].open()
    await asyncio.sleep(0)
    gates[1].open()
    assert (await run.result).value == record.values == [1, 2]
