"""The push interface: text goes in, events come out, and in between the parser is suspended.

The grammar is ordinary recursive descent. It runs in a greenlet, so it can wait for text at any depth and
resume there in constant time.
"""

import re
from collections.abc import Callable
from typing import Any, cast

from greenlet import getcurrent, greenlet

from forerun.syntax.grammar.classes import ClassGrammar
from forerun.syntax.grammar.compound_statements import CompoundStatementGrammar
from forerun.syntax.grammar.declarations import DeclarationGrammar
from forerun.syntax.grammar.functions import FunctionGrammar
from forerun.syntax.grammar.jsx import JsxGrammar
from forerun.syntax.grammar.modules import ModuleGrammar
from forerun.syntax.grammar.namespaces import NamespaceGrammar
from forerun.syntax.grammar.operands import OperandGrammar
from forerun.syntax.grammar.operators import OperatorGrammar
from forerun.syntax.grammar.patterns import PatternGrammar
from forerun.syntax.grammar.statements import StatementGrammar
from forerun.syntax.grammar.types import TypeGrammar
from forerun.syntax.large_trees import LARGE_SOURCE_LENGTH, release_large_tree, retain_large_tree
from forerun.syntax.lexer import END, UNREAD
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import ParserEvent, Statement
from forerun.syntax.source import ParseError, ParserLimitError, Source

_DECIDING_CHARACTER = re.compile("[;{}):\n\r\u2028\u2029]")
_MAX_BUFFERED_CHARACTERS = 256


class _ParserClosed(Exception):
    """Unwinds the greenlet of a parser that is closed while it waits for text."""


class Parser(
    StatementGrammar,
    CompoundStatementGrammar,
    DeclarationGrammar,
    NamespaceGrammar,
    ModuleGrammar,
    OperatorGrammar,
    OperandGrammar,
    FunctionGrammar,
    PatternGrammar,
    ClassGrammar,
    JsxGrammar,
    TypeGrammar,
):
    """After `error` is set, further text is ignored. Call `close` to free a parser that is still waiting.

    With `buffers_chunks`, a chunk that cannot complete a statement or a header is parsed together with the next. That
    saves most resumptions, and delays open nodes and syntax errors by a few tokens.
    """

    def __init__(self, *, jsx: bool = False, buffers_chunks: bool = False) -> None:
        super().__init__(Source(), jsx)
        self.error: ParseError | None = None
        self.program_start = 0  # After a `#!` line, which is valid only at the start of a script.
        self._chunk = ""
        self._buffers_chunks = self._can_buffer = buffers_chunks
        self._has_large_tree = False
        self._caller = getcurrent()
        self._root = self._suspended = greenlet(self._parse_program)

    def feed(self, text: str) -> list[ParserEvent]:
        if not text:
            return []
        self.source.append(text)
        self._chunk += text
        if self._can_buffer and len(self._chunk) < _MAX_BUFFERED_CHARACTERS and not _DECIDING_CHARACTER.search(text):
            return []
        if self.source.length > LARGE_SOURCE_LENGTH and not self._has_large_tree:
            self._has_large_tree = True
            retain_large_tree()
        events = self._resume_parsing()
        self._can_buffer = self._buffers_chunks and not self._may_end_at_next_token()
        return events

    def finish(self, *, is_complete: bool = False) -> list[ParserEvent]:
        """End one block of code. Another may follow, from a new statement.

        `is_complete` says that the block is known not to be truncated, so that no statement counts as unterminated.
        """
        events = self._resume_parsing() if self._chunk else []
        self.is_input_ended = True
        self.unterminated_offset = None
        events += self._resume_parsing()
        self.is_input_ended = False
        if is_complete:
            self.unterminated_offset = None
        return events

    def close(self) -> None:
        """The nodes must not be used afterwards."""
        if self._suspended:
            self._root.parent = getcurrent()
            self._suspended.throw(_ParserClosed)
        # If a dead thread's main greenlet is held only by garbage that is being collected, greenlet frees it twice.
        del self._root, self._suspended, self._caller
        if self._has_large_tree:
            release_large_tree(self.rewrite_nodes + self.open_nodes)
            self.rewrite_nodes, self.open_nodes = [], []

    def wait_for_chunk(self) -> str:
        if not self._chunk and not self.is_input_ended:
            self._suspend_parsing()
        chunk, self._chunk = self._chunk, ""
        return chunk

    def call_on_new_stack[T](self, parse: Callable[[], T]) -> T:
        return cast(T, self._suspend_parsing(lambda: [parse()])[0])

    def _may_end_at_next_token(self) -> bool:
        """Whether a statement waits for one token of lookahead: after a line break, or for an `else` or a `finally`."""
        if not self.open_nodes:
            return False
        return self.follows_newline or self.open_nodes[-1].kind in (NodeKind.IF, NodeKind.TRY, NodeKind.DO_WHILE)

    def _resume_parsing(self) -> list[ParserEvent]:
        if self.error:
            return []
        if self._caller is not getcurrent():
            self._caller = self._root.parent = getcurrent()
        job = self._suspended.switch()
        while job:
            # A greenlet starts at the recursion depth of the one that first switches to it, so that is done here.
            job = greenlet(job, parent=self._suspended).switch()
        events, self.events = self.events, []
        return events

    def _suspend_parsing(self, job: Callable[[], object] | None = None) -> Any:
        self._suspended = getcurrent()
        return self._caller.switch(job)

    def _parse_program(self) -> None:
        try:
            self.ensure_token()
            self.program_start = self.start
            while True:
                self._parse_code_block()
                self._suspend_parsing()
                self.kind = UNREAD
        except ParserLimitError as error:
            self.error = error.with_traceback(None)
        except ParseError as error:
            self.error = self._choose_error(error)
        except _ParserClosed:
            pass

    def _parse_code_block(self) -> None:
        is_at_start = True
        self.ensure_token()
        while self.kind != END:
            self.has_angle_bracket_cast = False
            statement = (is_at_start and self.parse_entry_function()) or self.parse_statement()
            is_at_start = is_at_start and _is_prologue(statement)
            self.ensure_token()

    def _choose_error(self, error: ParseError) -> ParseError:
        """Of two alternatives that both fail, the one that got further describes the mistake better."""
        if self.furthest_error and self.furthest_error.offset > max(error.offset, self.start):
            error = self.furthest_error
        hint = ". If this is JSX: it is not enabled here" if self.has_angle_bracket_cast else ""
        return ParseError(error.message + hint, error.offset)


def _is_prologue(statement: Statement) -> bool:
    """An import, a type, or a directive such as `"use strict"`."""
    if statement.kind is NodeKind.EXPRESSION_STATEMENT or statement.kind is NodeKind.DECLARATION_STATEMENT:
        return statement.children[0].kind in (NodeKind.LITERAL, NodeKind.IMPORT_DECLARATION)
    return statement.kind is NodeKind.EMPTY_STATEMENT
