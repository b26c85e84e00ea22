"""Views, their state and open forms across workers and executors."""

import asyncio

import pytest

from forerun import DEFER, tool
from forerun.journal import MemoryStore
from tests.support.durable import ScriptedStore
from tests.support.processes import wait_until
from tests.support.runs import Gate, get_worker_processes, run_for_value

COUNTER_VIEW = """
function Counter() {
  const [count, setCount] = useState(0);
  useEffect(() => { record("mounted"); }, []);
  return <Button onClick={async () => setCount(count + await record(1))}>Count {count}</Button>;
}
mount(<Counter />);
"""
FORM_PROGRAM = """
const before = await record("before");
const answer = await ask(<Form><Input name="city" /><Button type="submit">Send</Button></Form>);
[before, await record(answer.city)];
"""


@pytest.fixture
def open_session(create_executor, record):
    async def open_executor(store, context=None, **options):
        stored = {"store": store, "session_id": "chat"} if store else {}
        executor = create_executor(ui=True, context={"record": record, **(context or {})}, **stored, **options)
        await executor.start()
        return executor

    return open_executor


def find_handler(executor, name):
    return next(
        (node["props"][name] for node in executor.ui.snapshot().values() if name in node.get("props", ())), None
    )


async def test_view_and_hook_state_are_restored_in_new_executor(open_session, record):
    executor = await open_session(store := MemoryStore())
    await run_for_value(executor, COUNTER_VIEW)
    await executor.ui.act(find_handler(executor, "onClick"))
    tree, handler = executor.ui.snapshot(), find_handler(executor, "onClick")
    await executor.aclose()
    executor = await open_session(store)
    assert (executor.ui.snapshot(), record.values) == (tree, ["mounted", 1])
    await executor.ui.act(handler)
    assert "2" in str([node.get("children") or node for node in executor.ui.snapshot().values()])
    assert record.values == ["mounted", 1, 1]


async def test_action_restores_released_worker(open_session, record):
    executor = await open_session(None)
    await run_for_value(executor, COUNTER_VIEW)
    tree = executor.ui.snapshot()
    assert await executor.release_worker()
    assert executor.ui.snapshot() == tree
    assert (await executor.ui.act(find_handler(executor, "onClick"))).error is None
    assert record.values == ["mounted", 1]


@pytest.mark.parametrize("ending", ["close", "crash"])
async def test_open_form_survives_its_executor(open_session, record, ending):
    executor = await open_session(store := ScriptedStore())
    run = executor.run(FORM_PROGRAM)
    await wait_until(lambda: find_handler(executor, "onSubmit") and b"idle" in b"".join(store.records))
    handler = find_handler(executor, "onSubmit")
    if ending == "close":
        await executor.aclose()
        assert (await run.result).error.type == "cancelled"
    executor = await open_session(store.copy())
    result = await executor.ui.act(handler, {"city": "Oslo"})
    assert (result.value, record.values, executor.has_unfinished_run) == (["before", "Oslo"], ["before", "Oslo"], False)


@pytest.mark.usefixtures("isolated_resources")
async def test_run_that_waits_for_form_releases_its_worker(open_session):
    executor = await open_session(None, idle_timeout=0.01)
    run = executor.run(f"console.log('asked'); {FORM_PROGRAM}")
    await wait_until(lambda: find_handler(executor, "onSubmit") and not get_worker_processes())
    assert await executor.ui.act(find_handler(executor, "onSubmit"), {"city": "Oslo"}) is None
    result = await run.result
    assert (result.value, result.logs) == (["before", "Oslo"], "asked\n")


async def test_view_handles_actions_while_run_is_suspended(open_session, record):
    executor = await open_session(None, {"refund": tool(lambda: "paid", approve=lambda _: DEFER)})
    pending = (await executor.run(f"{COUNTER_VIEW} await refund();").result).pending_approvals
    assert (await executor.ui.act(find_handler(executor, "onClick"))).pending_approvals == pending
    assert (await executor.resume({pending[0].id: True}).result).value == "paid"
    assert record.values == ["mounted", 1]


async def test_handler_can_defer_call(open_session):
    context = {"refund": tool(lambda: "paid", approve=lambda _: DEFER)}
    executor = await open_session(store := MemoryStore(), context)
    await run_for_value(executor, "mount(<Button onClick={async () => console.log(await refund())}>Pay</Button>);")
    (request,) = (await executor.ui.act(find_handler(executor, "onClick"))).pending_approvals
    await executor.aclose()
    executor = await open_session(store, context)
    assert (await executor.resume({request.id: True}).result).logs == "paid\n"


async def test_cancel_handler_interrupts_its_tool(open_session):
    executor = await open_session(None, {"pause": (gate := Gate()).wait})
    await run_for_value(executor, "mount(<Button onClick={() => pause()}>Wait</Button>);")
    action = asyncio.create_task(executor.ui.act(find_handler(executor, "onClick")))
    await gate.reached.wait()
    executor.cancel_handler()
    result = await action
    assert (result.error.type, result.calls[0].outcome) == ("cancelled", "unknown")
    assert executor.take_handler_results() == [result]


async def test_views_of_rolled_back_run_are_removed(open_session):
    executor = await open_session(None, timeout=0.3)
    await run_for_value(executor, "mount(<p>kept</p>);")
    tree = executor.ui.snapshot()
    await executor.run("mount(<p>dropped</p>); await null; /^(a+)+$/.test('a'.repeat(60) + 'b');").result
    await wait_until(lambda: executor.ui.snapshot() == tree)
