"""OpenTelemetry spans for a finished run. The executor calls this whenever the application has imported that API."""

import heapq

from opentelemetry import trace

from forerun.session.result import Result

_MAX_STATEMENT_SPANS = 100  # A program may have any number of statements, so only the longest are exported.


def export_spans(result: Result, started_ns: int) -> None:
    """Record a run that began at `started_ns` (as from `time.time_ns`) as a child of the current span.

    Code, arguments, results, output and error messages can all hold secrets, so none of them is recorded.
    """
    tracer = trace.get_tracer("forerun")
    run = tracer.start_span("forerun.run", start_time=started_ns)
    if not run.is_recording():
        return
    timeline, parent = result.timeline, trace.set_span_in_context(run)

    def end_span(span: trace.Span, end: float | None, error_type: str | None) -> None:
        if error_type:
            span.set_attribute("error.type", error_type)
            span.set_status(trace.StatusCode.ERROR)
        span.end(started_ns + round((timeline.duration if end is None else end) * 1e9))

    def start_child(name: str, start: float, attributes: dict[str, str | int | None]) -> trace.Span:
        known = {key: value for key, value in attributes.items() if value is not None}
        return tracer.start_span(name, parent, attributes=known, start_time=started_ns + round(start * 1e9))

    statements = (span for span in timeline.spans if span.kind in ("text", "statement"))
    for statement in heapq.nlargest(
        _MAX_STATEMENT_SPANS, statements, key=lambda span: (span.end or timeline.duration) - span.start
    ):
        end_span(
            start_child(f"forerun.{statement.kind}", statement.start, {"code.line.number": statement.line or None}),
            statement.end,
            None,
        )
    for call in result.calls:
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call.name,
            "code.line.number": call.line,
            "forerun.call.outcome": call.outcome,
            "forerun.call.early": call.early,
        }
        start = next(time for time in (call.started, call.ended, timeline.duration) if time is not None)
        error_type = type(call.exception).__name__ if call.outcome == "error" else None
        end_span(start_child(f"execute_tool {call.name}", start, attributes), call.ended, error_type)
    run.set_attributes({"forerun.source.length": len(result.source), "forerun.calls": len(result.calls)})
    end_span(run, None, result.error.type if result.error else None)
