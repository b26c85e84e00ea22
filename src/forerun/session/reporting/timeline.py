"""Records which statement of a run is executing, and when each one did."""

from time import perf_counter

from forerun.session.records import Call, Span, Timeline
from forerun.syntax import Source

_LABEL_LENGTH = 80
_MAX_STATEMENT_SPANS = 2000  # Later statements extend the last span.


class TimelineRecorder:
    def __init__(self, source: Source, elapsed_seconds: float = 0.0) -> None:
        self.current_statement: tuple[int, int] | None = None
        """The offsets of the innermost statement that is running."""
        self._source = source
        self._origin = perf_counter() - elapsed_seconds
        self._statements: list[tuple[int, int, float, float]] = []
        self._statement_start_time = 0.0
        self._last_statement_offset = 0
        self._source_start_time: float | None = None
        self._source_end_time: float | None = None

    def get_elapsed_seconds(self) -> float:
        return perf_counter() - self._origin

    def get_current_line(self) -> int:
        return self._source.get_location(self._last_statement_offset)[0]

    def record_source_start(self) -> None:
        if self._source_start_time is None:
            self._source_start_time = self.get_elapsed_seconds()

    def record_source_end(self) -> None:
        if self._source_end_time is None:
            self._source_end_time = self.get_elapsed_seconds()

    def set_current_statement(self, offsets: tuple[int, int] | None) -> None:
        if offsets == self.current_statement:
            return
        now = perf_counter() - self._origin
        if self.current_statement and len(self._statements) < _MAX_STATEMENT_SPANS:
            self._statements.append((*self.current_statement, self._statement_start_time, now))
        elif self.current_statement:
            self._statements[-1] = (*self._statements[-1][:3], now)
        if offsets:
            self._last_statement_offset = offsets[0]
        self.current_statement, self._statement_start_time = offsets, now

    def build_timeline(self, calls: list[Call]) -> Timeline:
        spans = []
        if self._source_start_time is not None:
            spans.append(Span("text", "text", self._source_start_time, self._source_end_time))
        spans += [self._build_statement_span(*statement) for statement in self._statements]
        if self.current_statement:
            spans.append(self._build_statement_span(*self.current_statement, self._statement_start_time, None))
        for call in calls:
            if call.started is not None and call.outcome == "discarded":
                spans.append(Span("discarded", call.name, call.started, call.ended, call.line))
            elif call.started is not None:
                spans.append(Span("early" if call.early else "call", call.name, call.started, call.ended, call.line))
        spans.sort(key=lambda span: span.start)
        return Timeline(spans, self.get_elapsed_seconds())

    def _build_statement_span(self, start: int, end: int, start_time: float, end_time: float | None) -> Span:
        label = self._source.slice(start, min(end, start + _LABEL_LENGTH)).partition("\n")[0].strip()
        return Span("statement", label, start_time, end_time, self._source.get_location(start)[0])
