"""The choice between statements, and the statements that contain no others."""

from forerun.syntax.grammar.productions import DECLARATION_WORDS, Grammar
from forerun.syntax.lexer import NAME
from forerun.syntax.node_kinds import LOOP_KINDS, NodeKind
from forerun.syntax.nodes import Erasure, Identifier, ParserEvent, Statement, VariableDeclaration

_COMPOUND_STATEMENT_STARTS = frozenset(("{", "if", "switch", "try", "while", "do", "for"))
_BREAKABLE_KINDS = LOOP_KINDS | {NodeKind.SWITCH}
_REWRITTEN_KINDS = LOOP_KINDS | {NodeKind.BLOCK, NodeKind.BREAK, NodeKind.CONTINUE}


class StatementGrammar(Grammar):
    def parse_statement(self, may_declare: bool = True) -> Statement:
        """One statement. The token after it may be left unread."""
        self.ensure_token()
        if self.token in _COMPOUND_STATEMENT_STARTS:
            statement = self.parse_nested(self.parse_compound_statement)
        else:
            statement = self.parse_nested(lambda: self._parse_simple_statement(may_declare))
        self.close_node(self.previous_end)
        if statement.kind in _REWRITTEN_KINDS:
            self.add_rewrite(statement)
        statement.rewrite_end = len(self.rewrite_nodes)
        if self.context is self.top_level_context:
            self.events.append(ParserEvent("finished", statement))
        return statement

    def open_statement[T: Statement](self, node_class: type[T], kind: NodeKind) -> T:
        return self.open_node(node_class(kind, self.start, scope=self.scope, rewrite_start=len(self.rewrite_nodes)))

    def parse_entry_function(self) -> Statement | None:
        """The body of an anonymous `async () => ...` or `async function () {...}`, as a statement of the program."""
        if self.token != "async" or not self.try_parse("entry function", self._parse_entry_function_head):
            return None
        return self.parse_statement()

    def _parse_entry_function_head(self) -> bool:
        start = self.start
        self.next_token()
        if self.follows_newline:
            self.raise_error("A line break cannot follow 'async'")
        is_arrow = not self.accept_token("function")
        self.expect_token("(")
        self.expect_token(")")
        self.parse_return_type_annotation()
        if is_arrow:
            self.expect_token("=>")
        else:
            self.check_token("{")
        self.erase_span(start)
        return True

    def _parse_simple_statement(self, may_declare: bool) -> Statement:
        token = self.token
        if token in ("return", "throw"):
            return self._parse_return_or_throw_statement()
        if token in ("break", "continue"):
            return self._parse_break_or_continue_statement()
        if token in (";", "debugger"):
            return self._parse_empty_statement()
        if token == "with":
            self.raise_error("'with' is not allowed in strict mode")
        statement = self.open_statement(Statement, NodeKind.DECLARATION_STATEMENT)
        if token in DECLARATION_WORDS and (declaration := self.parse_declaration()):
            if not may_declare and not (isinstance(declaration, VariableDeclaration) and declaration.keyword == "var"):
                self.raise_error("A declaration needs a block here: put it in braces", statement.start)
            if isinstance(declaration, Erasure):
                statement.kind = NodeKind.EMPTY_STATEMENT
            statement.children.append(declaration)
            return statement
        statement.kind = NodeKind.EXPRESSION_STATEMENT
        expression = self.parse_expression()
        if self.token == ":" and isinstance(expression, Identifier):
            self.rewrite_nodes.pop()
            return self.parse_labeled_statement(statement, expression.name)
        statement.children.append(expression)
        self.expect_semicolon()
        return statement

    def _parse_break_or_continue_statement(self) -> Statement:
        keyword = self.token
        is_break = keyword == "break"
        statement = self.open_statement(Statement, NodeKind.BREAK if is_break else NodeKind.CONTINUE)
        self.next_token(after_operand=True)
        label = statement.label = self.parse_identifier_name() if self.kind == NAME and not self.follows_newline else ""
        kinds = _BREAKABLE_KINDS if is_break else LOOP_KINDS
        for target in reversed(self.context.compound_statements):
            if target.label == label if label and is_break else target.kind in kinds and label in ("", *target.labels):
                statement.jump_target = target
                self.expect_semicolon()
                return statement
        expected = f"a {'statement' if is_break else 'loop'} labelled '{label}'" if label else "a loop"
        return self.raise_error(f"'{keyword}' must stand inside {expected}", statement.start)

    def _parse_return_or_throw_statement(self) -> Statement:
        is_throw = self.token == "throw"
        statement = self.open_statement(Statement, NodeKind.THROW if is_throw else NodeKind.RETURN)
        self.next_token()
        if is_throw and self.follows_newline:
            self.raise_error("Expected a value on the same line as 'throw'", statement.start)
        if is_throw or not (self.follows_newline or self.token in (";", "}") or self.start == self.end):
            statement.children.append(self.parse_expression())
        self.expect_semicolon()
        return statement

    def _parse_empty_statement(self) -> Statement:
        statement = self.open_statement(Statement, NodeKind.EMPTY_STATEMENT)
        self.accept_token("debugger")
        self.expect_semicolon()
        return statement
