import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from forerun import BlockingExecutor, StreamingExecutor, tool


@pytest.fixture
def get_spans(monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)  # the public setter works once in a process
    return exporter.get_finished_spans


async def test_run_span_is_child_of_caller_and_parent_of_calls(get_spans):
    async with StreamingExecutor(context={"mail": {"read": lambda id: id}}) as executor:
        with trace.get_tracer("test").start_as_current_span("request"):
            await executor.run("1;\nawait mail.read(1);").result
    spans_by_name = {span.name: span for span in get_spans()}
    request, run, call = spans_by_name["request"], spans_by_name["forerun.run"], spans_by_name["execute_tool mail.read"]
    assert set(spans_by_name) == {
        "request",
        "forerun.run",
        "forerun.text",
        "forerun.statement",
        "execute_tool mail.read",
    }
    assert (run.parent, call.parent) == (request.context, run.context)
    assert request.start_time <= run.start_time < call.start_time < call.end_time <= run.end_time
    assert run.status.is_ok
    assert dict(call.attributes) == {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "mail.read",
        "code.line.number": 2,
        "forerun.call.outcome": "ok",
        "forerun.call.early": False,
    }


async def test_failures_are_marked_and_no_content_is_recorded(get_spans):
    def log_in(password):
        raise PermissionError(password)

    context = {"logIn": log_in, "send": tool(lambda: 1, approve=lambda _: False)}
    source = """await send().catch(() => console.log("swordfish"));
        await logIn("swordfish").catch(() => { throw { name: "swordfish", message: "swordfish" }; });"""
    async with StreamingExecutor(context=context) as executor:
        await executor.run(source).result
    failed = {span.name: span.attributes["error.type"] for span in get_spans() if not span.status.is_ok}
    assert failed == {"forerun.run": "runtime", "execute_tool logIn": "PermissionError"}
    assert "refused" in [span.attributes.get("forerun.call.outcome") for span in get_spans()]
    assert not [span for span in get_spans() if "swordfish" in span.to_json()]


def test_long_run_exports_bounded_number_of_spans(get_spans):
    with BlockingExecutor() as executor, trace.get_tracer("test").start_as_current_span("request"):
        assert executor.run("1;" * 500).result.error is None
    assert len(get_spans()) <= 102
    assert len({span.context.trace_id for span in get_spans()}) == 1
