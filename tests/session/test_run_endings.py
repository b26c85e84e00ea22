"""What happens to calls in flight when a run fails, and what the result tells the model."""

import asyncio
import logging

import pytest

from forerun import StreamingExecutor, ToolError, tool
from forerun.session import run_events
from forerun.sources import End
from forerun.tools import UnknownOutcomeError
from tests.support.processes import wait_until
from tests.support.runs import Gate, get_outcomes, get_worker_processes, run_for_value, stream_items

PNG_BYTES = b"\x89PNG\r\n\x1a\n" + bytes(5000)


async def wait_until_stopped(executor, run):
    """The statement's span ends only with the result, so wait for the worker to have left the run."""
    await wait_until(lambda: executor._manager.current_run.state.name == "CLOSING")
    assert not run.result.done()


@pytest.mark.usefixtures("isolated_resources")
@pytest.mark.parametrize(
    ("ending", "error_type"),
    [("null.x;", "runtime"), ("const = ;", "parse"), (End("stream", "reset"), "stream"), (None, "crash")],
)
async def test_call_in_flight_finishes_when_run_fails(create_executor, ending, error_type):
    tool_gate, source_gate = Gate("refunded"), Gate()
    executor = create_executor(context={"refund": tool_gate.wait})
    run = executor.run(stream_items("refund();", source_gate, ending, Gate()))
    await tool_gate.reached.wait()
    source_gate.open() if ending else get_worker_processes()[0].kill()
    await wait_until_stopped(executor, run)
    tool_gate.open()
    result = await run.result
    assert (result.error.type, get_outcomes(result), result.calls[0].result) == (
        error_type,
        [("refund", "ok")],
        "refunded",
    )


async def test_cancel_interrupts_call_that_outlives_failed_run(create_executor):
    executor = create_executor(context={"refund": (gate := Gate()).wait})
    run = executor.run("refund(); null.x;")
    await gate.reached.wait()
    await wait_until_stopped(executor, run)
    run.cancel()
    result = await run.result
    assert (result.error.type, get_outcomes(result), gate.cancelled.is_set()) == (
        "runtime",
        [("refund", "unknown")],
        True,
    )


async def test_tool_timeout_bounds_call_that_outlives_failed_run(create_executor):
    result = await create_executor(context={"refund": Gate().wait}, tool_timeout=0.05).run("refund(); null.x;").result
    assert get_outcomes(result) == [("refund", "unknown")]


async def test_prefetch_tool_is_interrupted_when_run_fails(create_executor):
    executor = create_executor(context={"read": tool((gate := Gate()).wait, prefetch=True)})
    assert (await executor.run("read(); null.x;").result).error.type == "runtime"
    assert gate.cancelled.is_set()


@pytest.mark.parametrize(("session_limit", "tool_limit"), [(2, None), (None, 2), (3, 2)])
async def test_max_concurrency_queues_calls_in_order(create_executor, session_limit, tool_limit):
    gate, started_ids = Gate(), []

    async def send(call_id: int):
        started_ids.append(call_id)
        await gate.wait()

    executor = create_executor(context={"send": tool(send, max_concurrency=tool_limit)}, max_concurrency=session_limit)
    run = executor.run("await Promise.all([0, 1, 2, 3, 4].map((id) => send(id)));")
    await wait_until(lambda: len(run.calls) == 5)
    assert started_ids == [0, 1]
    gate.open()
    assert ((await run.result).error, started_ids) == (None, [0, 1, 2, 3, 4])


async def test_queue_of_one_tool_does_not_block_another(create_executor, record):
    context = {"slow": tool(Gate().wait, max_concurrency=1), "record": record}
    run = create_executor(context=context, max_concurrency=2).run("slow(); slow(); slow(); await record(1);")
    await record.called.wait()
    run.cancel()
    assert [call.outcome for call in (await run.result).calls] == ["unknown", "refused", "refused", "ok"]


async def test_queue_time_does_not_count_toward_tool_timeout(create_executor, monkeypatch):
    loop, clock_offset = asyncio.get_running_loop(), [0]
    get_real_time = loop.time
    monkeypatch.setattr(loop, "time", lambda: get_real_time() + clock_offset[0])

    async def work():
        await asyncio.sleep(0)
        clock_offset[0] += 60
        await asyncio.sleep(0.001)

    executor = create_executor(context={"work": work}, max_concurrency=1, tool_timeout=100)
    assert await run_for_value(executor, "(await Promise.all([work(), work(), work()])).length;") == 3


async def test_timeout_raced_against_fast_tool_does_not_count_toward_max_sleep(create_executor, record):
    source = """for (let index = 0; index < 20; index++) {
      let id;
      await Promise.race([record(index), new Promise((done) => id = setTimeout(done, 3_600_000))]);
      clearTimeout(id);
    }"""
    await run_for_value(create_executor(context={"record": record}, max_sleep=0), source)
    assert record.values == list(range(20))


async def test_unexpected_tool_exception_is_logged_with_traceback(create_executor, caplog):
    def fail(kind: str):
        raise ToolError("expected") if kind == "expected" else KeyError("secret")

    executor = create_executor(context={"fail": fail})
    result = await executor.run("await fail('expected').catch(() => {}); await fail('unexpected');").result
    (log_record,) = (item for item in caplog.records if item.name == "forerun" and item.levelno == logging.ERROR)
    assert isinstance(log_record.exc_info[1], KeyError)
    assert "secret" not in str(result)


async def test_unknown_outcome_is_reported_even_if_code_catches_it(create_executor):
    def send():
        raise UnknownOutcomeError("the request timed out")

    result = (
        await create_executor(context={"send": send}).run("await send().catch(() => console.log('failed'));").result
    )
    assert "send(): unknown" in str(result)


async def test_silent_run_reports_its_calls(executor):
    assert "record(7): done" in str(await executor.run("const job = await record(7);").result)
    assert str(await executor.run("console.log(await record(7));").result) == "7"


async def test_binary_value_is_summarized_and_image_is_attached(create_executor):
    result = await create_executor(context={"render": lambda: PNG_BYTES}).run("({ chart: await render() });").result
    assert str(result) == 'Value: {"chart": "<image/png, 5,008 bytes>"}'
    assert [(image.media_type, image.data) for image in result.images] == [("image/png", PNG_BYTES)]


async def test_large_integer_is_shown_as_bigint_literal(executor):
    assert (
        str(await executor.run("[2n ** 60n, 5, '\\u00001n'];").result)
        == 'Value: [1152921504606846976n, 5, "\\u00001n"]'
    )


async def test_draft_stops_run_and_is_remembered_by_session(executor, record):
    gate = Gate()
    gate.opened = record.called
    draft = stream_items("```ts\nawait record('draft');\n```\n", gate, "</think>\n```ts\nawait record('answer');\n```")
    result = await executor.run(draft).result
    assert (result.error.type, executor.starts_in_reasoning) == ("stream", True)
    assert 'record("draft"): done' in str(result)
    await executor.run(
        iter(["```ts\nawait record('draft');\n```\n</think>\n", "```ts\nawait record('answer');\n```"])
    ).result
    assert record.values == ["draft", "answer"]


async def test_listener_gets_typed_events_in_order(executor):
    events = []
    run = executor.run("console.log(await record(1));")
    run.subscribe(lambda _: 1 / 0)
    run.subscribe(events.append)
    await run.result
    assert [type(event).__name__ for event in events] == [
        *("CodeDelta", "StatementStarted", "CallStarted", "CallEnded", "OutputDelta", "StatementEnded", "RunFinished")
    ]
    assert events[-2] == run_events.StatementEnded(0, 29, 1, run.source)


def test_second_event_loop_fails_at_once_and_can_close():
    async def run_code():
        return await executor.run("1;").result

    executor = StreamingExecutor()
    assert asyncio.run(run_code()).value == 1
    with pytest.raises(RuntimeError, match="another event loop"):
        asyncio.run(run_code())
    asyncio.run(executor.aclose())
