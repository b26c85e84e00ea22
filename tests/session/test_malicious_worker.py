"""The host enforces its limits whatever the worker sends, and tells its own bugs from the worker's."""

import json

import pytest

from forerun import tool
from forerun.sandbox import Worker, WorkerSpec
from forerun.session.reporting.timeline import TimelineRecorder
from forerun.session.workers import startup
from tests.support.processes import wait_until
from tests.support.runs import Gate, get_outcomes, run_for_error, run_for_value, stream_items

MALICIOUS_WORKER = r"""
const write = (text) => Deno.stdout.writeSync(new TextEncoder().encode(text));
const chunk = new Uint8Array(1 << 16);
const read = () => new TextDecoder().decode(chunk.subarray(0, Deno.stdin.readSync(chunk) ?? Deno.exit(0)));
write('["Ready"]\n');
while (!read().includes('["StartRun"'));
write(FRAMES);
while (!read().includes('["StopRun"]'));
write('["RunEnded",true,null]\n');
for (;;) read();
"""


def format_call(call_id, name="count", arguments="[]"):
    return f'["CallTool",{call_id},"{name}",1,false]\t{arguments}'


def format_prefetch(prefetch_id, name="read"):
    return f'["StartPrefetch",{prefetch_id},"{name}"]\t[]'


@pytest.fixture
def invocations():
    return []


@pytest.fixture
def workers():
    return []


@pytest.fixture
def create_victim(create_executor, invocations, workers, tmp_path, monkeypatch):
    """An executor whose first worker answers a run with the given frames. Its next worker is a real one."""
    acquire_real_worker = startup.acquire_worker

    async def count(number: int = 0):
        invocations.append(number)

    async def acquire_malicious_worker(spec, **options):
        monkeypatch.setattr(startup, "acquire_worker", acquire_real_worker)
        workers.append(await Worker.start(WorkerSpec(tmp_path / "worker.js", spec.max_memory), **options))
        return workers[-1]

    def create(*frames, **options):
        (tmp_path / "worker.js").write_text(MALICIOUS_WORKER.replace("FRAMES", json.dumps("\n".join(frames) + "\n")))
        monkeypatch.setattr(startup, "acquire_worker", acquire_malicious_worker)
        context = {
            "count": count,
            "read": tool(count, prefetch=True),
            "last": tool(count, after_complete=True),
            "denied": tool(count, approve=lambda _: False),
        }
        return create_executor(context=context, **options)

    return create


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        ("junk", "malformed frame header"),
        ('["Output",["nested"]]', "malformed frame header"),
        ('["Ready"]', "Ready is not allowed in RunState.RUNNING"),
        ('["ReplayEnded"]', "ReplayEnded is not allowed"),
        ('["Output"]', "Output has 0 fields"),
        ('["StatementDone",5,99999]', "StatementDone(start=5, end=99999) is out of range"),
        ('["Waiting",1e999,"timer"]', "Waiting.delay_ms has the invalid value"),
        ('["Waiting",null,"user"]', "has no delay"),
        ('["ClaimPrefetch",-1,1]', "no pending prefetch -1"),
        ('["DiscardPrefetch",-1]', "no pending prefetch -1"),
        ('["ActionAck",null]', "no action pending"),
        ('["ViewUpdate"]\t{}', "ui is off"),
        ('["VariableValue",9,"value",""]\t1', "unknown request 9"),
        ('["RunEnded",false,null]', "RunEnded arrived before the source"),
        ('["SourceValidated"]', "before the source was complete"),
        (format_call(1, "__import__"), "no tool named '__import__'"),
        (format_call(1, "count.__globals__"), "no tool named"),
        (format_call(7), "call_id is 7, expected 1"),
        (format_call(1, arguments="{}"), "not a list"),
        (format_prefetch(-1, "count"), "prefetch -1 of count is not allowed"),
        (format_prefetch(-1, "denied"), "prefetch -1 of denied is not allowed"),
        (format_prefetch(1), "prefetch 1 of read is not allowed"),
    ],
    ids=lambda text: text[:30],
)
async def test_invalid_frame_kills_worker_before_later_frames(create_victim, invocations, frame, reason):
    error = await run_for_error(create_victim(frame, format_call(1)), stream_items("1;", Gate()))
    assert (error.type, invocations) == ("crash", [])
    assert error.message.startswith("The worker broke the protocol")
    assert reason in error.message


async def test_call_cannot_be_replayed(create_victim, invocations):
    executor = create_victim(format_call(1), format_call(1))
    result = await executor.run(stream_items(Gate())).result
    assert (result.error.type, get_outcomes(result), invocations) == ("crash", [("count", "ok")], [0])
    assert await run_for_value(executor, "1;") == 1


async def test_max_calls_is_enforced_by_host(create_victim, invocations):
    result = await create_victim(*map(format_call, range(1, 50)), max_calls=3).run(stream_items(Gate())).result
    assert "max_calls" in result.error.message
    assert (get_outcomes(result), len(invocations)) == ([("count", "ok")] * 3, 3)


async def test_unclaimed_prefetches_are_limited_by_host(create_victim, invocations):
    frames = [*map(format_prefetch, range(-1, -50, -1)), '["ClaimPrefetch",-49,1]', "junk"]
    result = await create_victim(*frames, max_unclaimed_prefetches=2).run(stream_items(Gate())).result
    assert [call.outcome for call in result.calls] == ["discarded", "discarded", "ok"]
    assert len(invocations) == 3


async def test_max_output_is_enforced_by_host(create_victim):
    executor = create_victim(*['["Output","0123456789"]'] * 999, "junk", max_output=100)
    result = await executor.run(stream_items(Gate())).result
    assert result.logs == f"{'0123456789' * 5}\n[9,890 characters dropped: over max_output=100]\n{'0123456789' * 5}"


async def test_arguments_approvals_and_holds_are_enforced_by_host(create_victim, invocations):
    calls = [("count", '["text"]'), ("count", "[" * 5000), ("denied", "[]"), ("last", "[]"), ("count", "[]")]
    frames = [format_call(call_id, *call) for call_id, call in enumerate(calls, 1)]
    run = create_victim(*frames).run(stream_items("1;", Gate()))
    await wait_until(lambda: [call.outcome for call in run.calls] == ["refused"] * 3 + ["held"] * 2)
    run.cancel()
    await run.result
    assert invocations == []


async def test_undecodable_value_is_reported_as_crash(create_victim):
    executor = create_victim('["RunValue"]\t{"$":"pickle","v":"cos"}', '["RunEnded",false,null]')
    result = await executor.run("1;").result
    assert (result.error.type, result.value) == ("crash", None)


async def test_worker_that_sends_between_runs_is_killed(create_victim, workers):
    executor = create_victim('["LateDeclaration","a",1,1]', '["RunEnded",true,null]', *['["Poll"]'] * 2000)
    assert (await run_for_error(executor, "1;")).type == "late_declaration"
    assert (await workers[0].exited).reason == "protocol"


async def test_false_wait_reason_does_not_evade_max_sleep(create_victim):
    executor = create_victim(*['["Waiting",3600000,"tool"]'] * 5)
    assert "max_sleep" in (await run_for_error(executor, "1;")).message


async def test_silent_worker_reaches_timeout(create_victim):
    assert (await run_for_error(create_victim('["StatementPaused"]', timeout=0.05), "1;")).type == "timeout"


@pytest.mark.parametrize("method_name", ["set_current_statement", "record_source_start"])
async def test_host_bug_is_raised_as_itself_and_keeps_variables(create_executor, monkeypatch, method_name):
    def raise_once(*_):
        monkeypatch.undo()
        raise AttributeError("host bug")

    executor = create_executor()
    await run_for_value(executor, "const kept = 1;")
    monkeypatch.setattr(TimelineRecorder, method_name, raise_once)
    with pytest.raises(AttributeError, match="host bug") as exception_info:
        await executor.run("2;").result
    assert exception_info.traceback[-1].name == "raise_once"
    assert await run_for_value(executor, "kept;") == 1
