"""The public executor: reads a stream, sends its statements to the worker, enforces limits and publishes events."""

from forerun.session.executor import StreamingExecutor
from forerun.session.pool import Pool
from forerun.session.records import Call, Event, RunError, Span, Timeline, Variable
from forerun.session.result import Result
from forerun.session.run import Run

__all__ = ["Call", "Event", "Pool", "Result", "Run", "RunError", "Span", "StreamingExecutor", "Timeline", "Variable"]
