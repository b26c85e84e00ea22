"""One run's source text to batches of encoded instructions, for a live run and for a replay alike. No I/O."""

from typing import Literal

from forerun.compiler import Compiler, Dialect
from forerun.journal.entries import Configured
from forerun.protocol.instructions import encode_instructions
from forerun.session.records import RunError
from forerun.syntax import Parser, ParserEvent, ParserLimitError
from forerun.syntax.node_kinds import NodeKind

MAX_STATEMENTS = 50_000

type BoundaryKind = Literal["proven", "unproven"]


class SourceCompiler:
    def __init__(self, configuration: Configured) -> None:
        dialect = Dialect(
            configuration.jsx_factory, configuration.jsx_fragment, configuration.has_prefetch, configuration.has_ui
        )
        self._parser = Parser(jsx=bool(configuration.jsx_factory), buffers_chunks=not dialect.has_prediction)
        self._compiler = Compiler(self._parser, dialect)
        self.source = self._parser.source
        self.events: list[ParserEvent] = []
        """The parser events that have not been compiled."""
        self.last_statement_end = 0
        """The end offset of the last statement for which the worker will send StatementDone."""
        self.predicts_open_code = dialect.has_prediction
        self._event_count = 0

    @property
    def has_unterminated_statement(self) -> bool:
        """The source ended in a statement that has no `;`, with no proof that it is complete."""
        return self._parser.unterminated_offset is not None

    @property
    def has_unmounted_jsx(self) -> bool:
        return self._compiler.has_unmounted_jsx

    def feed(self, text: str) -> None:
        if events := self._parser.feed(text):
            self._add_events(events)

    def add_boundary(self, kind: BoundaryKind) -> None:
        """End the current statement. More text may follow."""
        self._add_events(self._parser.finish(is_complete=kind == "proven"))

    def get_error(self) -> RunError | None:
        if error := self._parser.error:
            line, column = self.source.get_location(error.offset)
            if isinstance(error, ParserLimitError):
                return RunError("limit", error.message, None, line, column)
            return RunError("parse", error.message, "SyntaxError", line, column)
        if self._event_count > MAX_STATEMENTS:
            return RunError("limit", f"The program has more than {MAX_STATEMENTS:,} statements outside functions.")
        return None

    def count_uncompiled_characters(self) -> int:
        return self.source.length - min((node.start for _, node in self.events), default=self.source.length)

    def compile_events(self) -> bytes:
        events, self.events = self.events, []
        if self._event_count > MAX_STATEMENTS:
            return b""
        return encode_instructions(self._compiler.compile_events(events))

    def compile_open_code(self) -> bytes:
        """Return the predictor's instructions for the unfinished statement."""
        instructions = self._compiler.compile_open_code()
        return encode_instructions(instructions) if instructions else b""

    def compile_end(self) -> bytes:
        """Return the instructions that call the entry function and validate the whole program."""
        return encode_instructions(self._compiler.compile_end())

    def close(self) -> None:
        self._parser.close()

    def _add_events(self, events: list[ParserEvent]) -> None:
        self.events += events
        self._event_count += len(events)
        ends = (node.end for _, node in reversed(events) if node.kind is not NodeKind.EMPTY_STATEMENT or node.children)
        self.last_statement_end = next(ends, self.last_statement_end)
