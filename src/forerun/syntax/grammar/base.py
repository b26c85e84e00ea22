"""The parser's state and primitives: expectations, backtracking, open nodes, rewrite nodes and scopes."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from forerun.reserved_words import KEYWORDS
from forerun.syntax.lexer import END, NAME, Lexer
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import Erasure, Identifier, Node, ParserEvent, Statement
from forerun.syntax.scopes import DeclarationKind, Scope, ScopeKind
from forerun.syntax.source import ParseError, ParserLimitError, Source

MAX_NESTING = 500
LEVELS_PER_STACK = 24
_MAX_RESCANS_PER_CHARACTER = 8
_RESCAN_ALLOWANCE = 50_000

_OPAQUE_NODE = Node(NodeKind.OPAQUE, 0)


class NestingLimitError(ParserLimitError):
    """The text nests more than MAX_NESTING levels deep."""


@dataclass(slots=True, eq=False, repr=False)
class FunctionContext:
    """The function, or the top level, that the parser is in."""

    is_async: bool = False
    is_generator: bool = False
    is_accessor: bool = False
    compound_statements: list[Statement] = field(default_factory=list)  # Open, with their headers parsed.
    super_calls: list[Node] = field(default_factory=list)


class Token(NamedTuple):
    kind: int
    token: str
    value: str
    start: int
    end: int
    previous_end: int
    follows_newline: bool


class ParserBase(Lexer):
    def __init__(self, source: Source, is_jsx_enabled: bool) -> None:
        super().__init__(source)
        self.is_jsx_enabled = is_jsx_enabled
        self.events: list[ParserEvent] = []
        self.rewrite_nodes: list[Node] = []  # Those that the compiler must translate, inner ones first.
        self.open_nodes: list[Node] = []
        self.last_closed_node: Node | None = None
        self.scope = self.top_level_scope = Scope("function", -1, None)
        self.context = self.top_level_context = FunctionContext(is_async=True)
        self.default_export: Identifier | None = None
        self.is_ambient = False  # Inside `declare`.
        self.furthest_error: ParseError | None = None  # Of the alternatives that were tried and rejected.
        self.has_angle_bracket_cast = False  # In the current top-level statement.
        self.export_offset = -1  # The start of the declaration after the last `export`.
        self.is_input_ended = False
        self.unterminated_offset: int | None = None  # The end of the first statement that end of input terminated.
        self.depth = 0
        self.rescanned_count = 0  # Characters that backtracking has made the lexer read again.
        self._furthest_offset = 0
        self._failures: dict[tuple[str, int], ParseError] = {}

    @abstractmethod
    def call_on_new_stack[T](self, parse: Callable[[], T]) -> T: ...

    # Expectations

    def raise_expected(self, expected: str) -> NoReturn:
        self.ensure_token()
        if self.token == "@":
            self.raise_error("Decorators are not supported: call the function instead")
        if self.kind == END:
            self.raise_error(f"Expected {expected} but the text ended", self.previous_end)
        self.raise_error(f"Expected {expected} but found '{self.get_text(self.start, min(self.end, self.start + 40))}'")

    def accept_token(self, token: str) -> bool:
        if self.token != token:
            return False
        self.next_token()
        return True

    def check_token(self, token: str) -> None:
        """Require `token`, and leave it current."""
        if self.token != token:
            self.raise_expected(f"'{token}'")

    def expect_token(self, token: str) -> None:
        if self.token != token:
            self.raise_expected(f"'{token}'")
        self.next_token()

    def has_next_item(self, closer: str) -> bool:
        """Return whether a list continues. `closer` stays current."""
        if self.token == closer:
            return False
        if self.kind == END:
            self.raise_expected(f"'{closer}'")
        return True

    def expect_separator(self, closer: str) -> None:
        if self.token == ",":
            self.next_token()
        elif self.token != closer:
            self.raise_expected(f"',' or '{closer}'")

    def expect_semicolon(self) -> None:
        if self.token == ";":
            return self.consume_without_lookahead()
        if not (self.follows_newline or self.token == "}" or self.kind == END):
            self.raise_expected("';'")
        if self.is_input_ended and self.unterminated_offset is None:
            self.unterminated_offset = self.previous_end
        # Made explicit, because the translation of the next line may begin with a parenthesis.
        self.rewrite_nodes.append(Node(NodeKind.INSERTED_SEMICOLON, self.previous_end, self.previous_end))
        return None

    def parse_identifier_name(self) -> str:
        """Any word, reserved or not."""
        name = self.value
        if self.kind != NAME:
            self.raise_expected("a name")
        self.next_token()
        return name

    def is_identifier(self) -> bool:
        name = self.value
        return self.kind == NAME and name not in KEYWORDS and not (name == "await" and self.context.is_async)

    def parse_identifier(self) -> Identifier:
        if not self.is_identifier():
            self.raise_expected("a name that is not a reserved word" if self.kind == NAME else "a name")
        identifier = Identifier(self.start, self.end, self.value, self.scope)
        self.next_token()
        return identifier

    # Backtracking

    def _save_token(self) -> Token:
        return Token(self.kind, self.token, self.value, self.start, self.end, self.previous_end, self.follows_newline)

    def _restore_token(self, token: Token) -> None:
        self.kind, self.token, self.value, self.start, self.end, self.previous_end, self.follows_newline = token
        self.rewind_window(max(self.start, self.end - 4))

    def peek_token(self, distance: int = 1) -> Token:
        current = self._save_token()
        for _ in range(distance):
            self.next_token()
        token = self._save_token()
        self._restore_token(current)
        return token

    def raise_memoized_failure(self, alternative: str, start: int) -> None:
        if error := self._failures.get((alternative, start)):
            raise type(error)(error.message, error.offset)

    def parse_memoized[T](self, alternative: str, parse: Callable[[], T]) -> T:
        """Parse, or repeat an earlier failure at this offset, so that nested speculation is not exponential."""
        key = alternative, self.start
        self.raise_memoized_failure(*key)
        try:
            return parse()
        except ParseError as error:
            self._failures[key] = type(error)(error.message, error.offset)
            raise

    def try_parse[T](self, alternative: str, parse: Callable[[], T], may_be_flat: bool = False) -> T | None:
        """Try one alternative for ambiguous text. If it fails, restore the parser's state and return None.

        `may_be_flat` makes the nesting limit an ordinary failure: `a < b, a < b, ...` nests only as type arguments.
        """
        token, rewrite_count, open_count = self._save_token(), len(self.rewrite_nodes), len(self.open_nodes)
        state = self.scope, self.context, self.depth, self.is_ambient, self.unterminated_offset
        last_closed_node = self.last_closed_node
        self.open_nodes.append(_OPAQUE_NODE)
        try:
            return self.parse_memoized(alternative, parse)
        except ParserLimitError as error:
            if not (may_be_flat and isinstance(error, NestingLimitError) and state[2] < MAX_NESTING // 2):
                raise
        except ParseError as error:
            if not self.furthest_error or error.offset > self.furthest_error.offset:
                self.furthest_error = ParseError(error.message, error.offset)
        finally:
            del self.open_nodes[open_count:]
            self.last_closed_node = last_closed_node
        self.rescanned_count += self.start - token.start
        self._furthest_offset = max(self._furthest_offset, self.start)
        if self.rescanned_count > _MAX_RESCANS_PER_CHARACTER * self._furthest_offset + _RESCAN_ALLOWANCE:
            # As in `(a = (b = (c = ...)))`.
            message = "The code nests too many parentheses that could start a function: flatten it"
            raise ParserLimitError(message, token.start)
        self._restore_token(token)
        del self.rewrite_nodes[rewrite_count:]
        self.scope, self.context, self.depth, self.is_ambient, self.unterminated_offset = state
        return None

    # Nesting

    def parse_nested[T](self, parse: Callable[[], T]) -> T:
        """Every cycle of the grammar passes through here, so Python's recursion limit is never reached."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise NestingLimitError(f"The code nests more than {MAX_NESTING} levels deep: flatten it", self.start)
        result = parse() if self.depth % LEVELS_PER_STACK else self.call_on_new_stack(parse)
        self.depth -= 1
        return result

    # Open nodes

    def open_node[T: Node](self, node: T) -> T:
        self.open_nodes.append(node)
        return node

    def close_node(self, end: int, last_child: Node | None = None) -> Node:
        node = self.last_closed_node = self.open_nodes.pop()
        if last_child:
            node.children.append(last_child)
        node.end = end
        return node

    def parse_opaque[T](self, parse: Callable[[], T]) -> T:
        """Like `parse_nested`, for text whose nodes are not reported as open code: a type, a pattern or a class."""
        last_closed_node = self.last_closed_node
        self.open_nodes.append(_OPAQUE_NODE)
        result = self.parse_nested(parse)
        self.open_nodes.pop()
        self.last_closed_node = last_closed_node
        return result

    # Rewrite nodes

    def add_rewrite[T: Node](self, node: T) -> T:
        self.rewrite_nodes.append(node)
        return node

    def erase_span(self, start: int, end: int | None = None, replacement: str = " ") -> Erasure:
        """Remove the text from `start`, by default to the end of the previous token, with its rewrite nodes."""
        nodes = self.rewrite_nodes
        while nodes and nodes[-1].start >= start and nodes[-1].end > start:
            nodes.pop()
        end = self.previous_end if end is None else end
        return self.add_rewrite(Erasure(NodeKind.ERASED, start, end, [], replacement))

    def erase_token(self, token: str) -> bool:
        """Like `accept_token`, and remove the token from the output."""
        if self.token != token:
            return False
        self.erase_span(self.start, self.end)
        self.next_token()
        return True

    def erase_statement(self, start: int, has_semicolon: bool = True) -> Erasure:
        if has_semicolon:
            self.expect_semicolon()
        return self.erase_span(start, replacement=";")

    # Scopes

    def enter_scope(self, kind: ScopeKind, start: int, has_body: bool = False) -> Scope:
        scope = self.scope = Scope(kind, start, self.scope)
        if has_body:
            scope.body_start = start
        return scope

    def exit_scope(self) -> None:
        assert self.scope.parent
        self.scope = self.scope.parent

    def declare_identifier(self, identifier: Identifier, kind: DeclarationKind) -> Identifier:
        """Declare it in the scope where it was parsed."""
        if identifier.name in ("eval", "arguments") and kind != "parameter":  # A type's parameter may have any name.
            self.raise_error(f"'{identifier.name}' cannot be declared in strict mode", identifier.start)
        identifier.scope.declare_name(identifier.name, kind, identifier.start)
        identifier.declaration_kind = kind
        identifier.use = "write" if kind == "var" else "init"
        return identifier
