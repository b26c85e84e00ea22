"""Statements that contain others. Outside functions, each header and clause is reported as soon as it is parsed."""

from forerun.syntax.grammar.productions import MISPLACED_AWAIT, Grammar
from forerun.syntax.lexer import NAME
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import Loop, Node, ParserEvent, Scoped, Statement
from forerun.syntax.source import ParserLimitError

MAX_IF_CLAUSES = 10_000  # To V8 each `else if` is one more level, and it overflows its stack before 20,000.


class CompoundStatementGrammar(Grammar):
    def parse_compound_statement(self) -> Statement:
        match self.token:
            case "{":
                statement = self._parse_block_statement()
            case "if":
                statement = self._parse_if_statement()
            case "for":
                statement = self._parse_for_statement()
            case "while":
                statement = self._parse_while_statement()
            case "do":
                statement = self._parse_do_while_statement()
            case "switch":
                statement = self._parse_switch_statement()
            case _:
                statement = self._parse_try_statement()
        self.context.compound_statements.pop()
        return statement

    def parse_labeled_statement(self, statement: Statement, label: str) -> Statement:
        """From the `:`. `statement` was opened as an expression statement."""
        if any(outer.label == label for outer in self.context.compound_statements):
            self.raise_error(f"Label '{label}' has already been declared", statement.start)
        statement.kind, statement.label = NodeKind.LABELED, label
        self._end_header(statement)
        self.consume_without_lookahead()
        self._parse_substatement(statement)
        self.context.compound_statements.pop()
        return statement

    # Shared steps

    def _end_header(self, statement: Statement) -> None:
        """From here on, the statement can be a jump target, and outside functions it can start to run."""
        enclosing = self.context.compound_statements
        if enclosing and enclosing[-1].kind is NodeKind.LABELED:
            statement.labels = (*enclosing[-1].labels, enclosing[-1].label)
        enclosing.append(statement)
        statement.rewrite_end = len(self.rewrite_nodes)
        if self.context is self.top_level_context:
            self.events.append(ParserEvent("opened", statement))

    def _close_clause(self, statement: Statement, clause: Statement, child: Node | None = None) -> None:
        """The clause ends with the current token, which the caller consumes."""
        self.close_node(self.end, child)
        self.last_closed_node = None
        clause.rewrite_end = len(self.rewrite_nodes)
        statement.children.append(clause)
        if self.context is self.top_level_context:
            self.events.append(ParserEvent("clause", clause))

    def _parse_keyword_clause(self, statement: Statement, kind: NodeKind) -> None:
        self._close_clause(statement, self.open_statement(Statement, kind))
        self.consume_without_lookahead()

    def _parse_condition_clause(self, statement: Statement, kind: NodeKind) -> None:
        self._close_clause(statement, self.open_statement(Statement, kind), self._parse_condition())
        self.consume_without_lookahead()

    def _parse_condition(self) -> Node:
        """A keyword and `(test)`. The closing parenthesis stays current."""
        self.next_token()
        self.expect_token("(")
        test = self.parse_expression()
        self.check_token(")")
        return test

    def _parse_substatement(self, statement: Statement) -> Statement:
        child = self.parse_statement(may_declare=False)
        statement.children.append(child)
        return child

    def _parse_required_block(self, statement: Statement) -> Statement:
        self.ensure_token()
        self.check_token("{")
        return self._parse_substatement(statement)

    # Blocks and branches

    def _parse_block_statement(self) -> Statement:
        self.enter_scope("block", self.start, has_body=True)
        block = self.open_statement(Statement, NodeKind.BLOCK)
        self._end_header(block)
        self.next_token()
        while self.has_next_item("}"):
            block.children.append(self.parse_statement())
            self.ensure_token()
        self.exit_scope()
        self.consume_without_lookahead()
        return block

    def _parse_if_statement(self) -> Statement:
        """An `else if` is one more clause, not one more level."""
        statement = self.open_statement(Statement, NodeKind.IF)
        self._end_header(statement)
        while self.token == "if":
            if len(statement.children) >= 2 * MAX_IF_CLAUSES:  # Each clause is followed by its statement.
                message = f"An 'if' has more than {MAX_IF_CLAUSES:,} conditions: use a Map or a switch"
                raise ParserLimitError(message, self.start)
            self._parse_condition_clause(statement, NodeKind.IF_CLAUSE)
            self._parse_substatement(statement)
            self.ensure_token()
            if not self.accept_token("else"):
                return statement
        clause = self.open_statement(Statement, NodeKind.ELSE_CLAUSE)
        self._close_clause(statement, clause)
        clause.end = clause.start  # The current token belongs to the statement after `else`.
        self._parse_substatement(statement)
        return statement

    def _parse_switch_statement(self) -> Statement:
        statement = self.open_statement(Statement, NodeKind.SWITCH)
        self._end_header(statement)
        self._parse_condition_clause(statement, NodeKind.DISCRIMINANT_CLAUSE)
        self.ensure_token()
        self.check_token("{")
        statement.scope = self.enter_scope("block", self.start)
        self._parse_keyword_clause(statement, NodeKind.CASE_BLOCK_CLAUSE)
        self.ensure_token()
        has_default = False
        while self.has_next_item("}"):
            if self.token in ("case", "default"):
                if self.token == "default" and has_default:
                    self.raise_error("A switch can have only one 'default'")
                has_default |= self.token == "default"
                self._parse_case_clause(statement)
            elif statement.children[-1].kind is NodeKind.CASE_BLOCK_CLAUSE:
                self.raise_expected("'case' or 'default'")
            else:
                statement.children.append(self.parse_statement())
            self.ensure_token()
        self.exit_scope()
        self.consume_without_lookahead()
        return statement

    def _parse_case_clause(self, statement: Statement) -> None:
        has_test = self.token == "case"
        clause = self.open_statement(Statement, NodeKind.CASE_CLAUSE if has_test else NodeKind.DEFAULT_CLAUSE)
        self.next_token()
        test = self.parse_expression() if has_test else None
        self.check_token(":")
        self._close_clause(statement, clause, test)
        self.consume_without_lookahead()

    def _parse_try_statement(self) -> Statement:
        statement = self.open_statement(Statement, NodeKind.TRY)
        self._end_header(statement)
        self.consume_without_lookahead()
        self._parse_required_block(statement)
        self.ensure_token()
        if self.token not in ("catch", "finally"):
            self.raise_expected("'catch' or 'finally'")
        if self.token == "catch":
            self._parse_catch_clause(statement)
            self.ensure_token()
        if self.token == "finally":
            self._parse_keyword_clause(statement, NodeKind.FINALLY_CLAUSE)
            block = self._parse_required_block(statement)
            self.add_rewrite(Scoped(NodeKind.FINALLY_BLOCK, block.start, block.end, scope=self.scope))
        return statement

    def _parse_catch_clause(self, statement: Statement) -> None:
        self.enter_scope("catch", self.start)
        clause, parameter = self.open_statement(Statement, NodeKind.CATCH_CLAUSE), None
        if self.peek_token().token == "(":
            self.next_token()
            self.next_token()
            parameter = self.parse_binding_pattern("parameter" if self.kind == NAME else "let")
            self.parse_type_annotation()
            self.check_token(")")
        self._close_clause(statement, clause, parameter)
        self.consume_without_lookahead()
        block = self._parse_required_block(statement)
        self.exit_scope()
        children = [*clause.children, block]
        self.add_rewrite(Scoped(NodeKind.CATCH_HANDLER, clause.start, block.end, children, scope=self.scope))

    # Loops

    def _parse_loop_body(self, loop: Loop) -> None:
        """From the last token of the header."""
        self._end_header(loop)
        self.consume_without_lookahead()
        self._parse_substatement(loop)

    def _parse_while_statement(self) -> Statement:
        loop = self.open_statement(Loop, NodeKind.WHILE)
        loop.children.append(self._parse_condition())
        self._parse_loop_body(loop)
        return loop

    def _parse_do_while_statement(self) -> Statement:
        loop = self.open_statement(Loop, NodeKind.DO_WHILE)
        self._parse_loop_body(loop)
        self.ensure_token()
        self.check_token("while")
        loop.children.append(self.parse_opaque(self._parse_condition))
        self.next_token(after_operand=True)
        self.follows_newline = True  # The semicolon is optional here, even on one line.
        unterminated_offset = self.unterminated_offset
        self.expect_semicolon()
        self.unterminated_offset = unterminated_offset
        return loop

    def _parse_for_statement(self) -> Statement:
        scope = self.enter_scope("block", self.start)
        loop = self.open_statement(Loop, NodeKind.FOR)
        self.next_token()
        if self.token == "await" and not self.context.is_async:
            self.raise_error(MISPLACED_AWAIT)
        is_awaited = self.accept_token("await")
        self.expect_token("(")
        first = self.parse_opaque(self._parse_for_init)  # The kind of loop is not known before its end.
        loop.children.append(first)
        if self.token in ("of", "in") and first.kind is not NodeKind.VARIABLE_DECLARATION:
            is_of = self.token == "of"
            loop.kind = NodeKind.FOR_AWAIT if is_awaited else NodeKind.FOR_OF if is_of else NodeKind.FOR_IN
            if first.kind is not NodeKind.FOR_BINDING:
                self.convert_to_target(first, allows_patterns=True)
            self.next_token()
            loop.children.append(self.parse_assignment() if is_of else self.parse_expression())
        else:
            if is_awaited:
                self.raise_expected("'of'")
            for closer in (";", ")"):
                self.expect_token(";")
                loop.children.append(self._parse_optional_expression(closer))
        self.check_token(")")
        scope.body_start = self.end
        self._parse_loop_body(loop)
        self.exit_scope()
        return loop

    def _parse_for_init(self) -> Node:
        if keyword := self.peek_variable_keyword():
            return self.parse_variable_declaration(keyword, is_in_for_header=True)
        return self._parse_optional_expression(";", no_in=True)

    def _parse_optional_expression(self, closer: str, no_in: bool = False) -> Node:
        return Node(NodeKind.ELISION, self.start, self.start) if self.token == closer else self.parse_expression(no_in)
