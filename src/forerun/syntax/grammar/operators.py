"""Expressions made with operators. Chains are parsed by loops, so their length costs no nesting depth."""

from forerun.syntax.grammar.base import LEVELS_PER_STACK, MAX_NESTING
from forerun.syntax.grammar.productions import MISPLACED_AWAIT, Grammar
from forerun.syntax.lexer import END, PUNCTUATOR, STRING
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import (
    OPEN_END,
    Await,
    Binary,
    Conditional,
    Identifier,
    Named,
    Node,
    Property,
    Unary,
    Wrapper,
)
from forerun.syntax.scopes import Scope
from forerun.syntax.source import ParserLimitError

MAX_OPERATOR_DEPTH = 20_000  # V8 compiles a function on its first call, and would overflow its stack there.

_LEVELS = ("??", "||", "&&", "|", "^", "&", "== != === !==", "< > <= >= in instanceof as satisfies", "<< >> >>>")
_PRECEDENCE = {
    operator: level
    for level, operators in enumerate((*_LEVELS, "+ -", "* / %", "**"), 1)
    for operator in operators.split()
}
_FLATTENED_OPERATORS = frozenset("?? || && | ^ & << >> >>> + - * / %".split())  # V8 stores a run of one as a list.
_ASSIGNMENT_OPERATORS = frozenset("= += -= *= /= %= **= <<= >>= >>>= &= |= ^= &&= ||= ??=".split())
_PREFIX_OPERATORS = frozenset(("!", "~", "+", "-", "++", "--", "typeof", "void", "delete", "await", "<"))
_EXPRESSION_STARTS = _PREFIX_OPERATORS | {"(", "[", "{", "`", "/", "/="}
_ARROW_OR_YIELD_STARTS = frozenset(("(", "<", "async", "yield"))


class OperatorGrammar(Grammar):
    def parse_expression(self, no_in: bool = False) -> Node:
        first = self.parse_assignment(no_in)
        if self.token != ",":
            return first
        sequence = self.open_node(Node(NodeKind.SEQUENCE, first.start, OPEN_END, [first]))
        while self.accept_token(","):
            sequence.children.append(self.parse_assignment(no_in))
        return self.close_node(self.previous_end)

    def parse_assignment(self, no_in: bool = False, before_colon: bool = False) -> Node:
        depth = self.depth + 1
        if depth > MAX_NESTING or not depth % LEVELS_PER_STACK:
            return self.parse_nested(lambda: self._parse_assignment_chain(no_in, before_colon))
        self.depth = depth  # `parse_nested`, inlined for the commonest production.
        node = self._parse_assignment_chain(no_in, before_colon)
        self.depth = depth - 1
        return node

    def _parse_assignment_chain(self, no_in: bool, before_colon: bool) -> Node:
        """`a = b ? c : d = e`: each assignment and conditional stays open until the last operand is parsed."""
        open_count = 0
        while True:
            if self.token in _ARROW_OR_YIELD_STARTS and (node := self._parse_arrow_or_yield(no_in, before_colon)):
                break
            node = self._parse_unary()
            if self.token == "=>":
                if isinstance(node, Identifier):
                    node = self.parse_unparenthesized_arrow(node, no_in, before_colon)
                    break
                self.raise_memoized_failure("arrow", node.start)
            if self.token in _PRECEDENCE:
                node = self._parse_binary(node, no_in)
            if (operator := self.token) in _ASSIGNMENT_OPERATORS:
                self.convert_to_target(node, allows_patterns=operator == "=")
                self.open_assignment(node, operator)
                self.next_token()
            elif operator == "?":
                conditional = self.open_node(Conditional(NodeKind.CONDITIONAL, node.start, OPEN_END, [node]))
                self.next_token()
                conditional.children.append(self.parse_assignment(before_colon=True))
                self.expect_token(":")
            else:
                break
            open_count += 1
        while open_count:
            open_count -= 1
            parent = self.open_nodes[-1]
            node = (
                self.close_assignment(parent, node) if isinstance(parent, Binary) else self.close_node(node.end, node)
            )
        return node

    def open_assignment(self, target: Node, operator: str) -> Binary:
        return self.open_node(Binary(NodeKind.ASSIGNMENT, target.start, OPEN_END, [target], operator))

    def close_assignment(self, assignment: Binary, value: Node) -> Node:
        definition, target = value.strip_parentheses(), assignment.children[0]
        is_anonymous = isinstance(definition, Named) and not definition.name
        if is_anonymous and isinstance(target, Identifier) and assignment.operator in ("=", "&&=", "||=", "??="):
            self.add_rewrite(Wrapper(NodeKind.NAMED_EVALUATION, value.start, value.end, [target]))
        return self.close_node(value.end, value)

    def _parse_arrow_or_yield(self, no_in: bool, before_colon: bool) -> Node | None:
        if self.token != "yield":
            return self.parse_arrow_function(no_in, before_colon)
        if not self.context.is_generator:
            return None
        self.open_node(Node(NodeKind.YIELD, self.start))
        self.next_token()
        has_argument = not self.follows_newline and (self.accept_token("*") or self.is_expression_start())
        argument = self.parse_assignment(no_in) if has_argument else None
        return self.close_node(self.previous_end, argument)

    def is_expression_start(self) -> bool:
        return self.token in _EXPRESSION_STARTS if self.kind == PUNCTUATOR else self.kind != END and self.token != "in"

    def is_binary_operator(self) -> bool:
        return self.token in _PRECEDENCE

    def convert_to_target(self, node: Node, allows_patterns: bool) -> None:
        """Reinterpret an expression as the target of an assignment."""
        pending = [node]
        while pending:
            node = pending.pop()
            inner = node.strip_parentheses()
            if isinstance(inner, Identifier) and inner.name not in ("eval", "arguments"):
                inner.use = "write"
            elif allows_patterns and node.kind in (NodeKind.ARRAY, NodeKind.OBJECT):
                for item in node.children:
                    element = item.children[-1] if isinstance(item, Property) or item.kind is NodeKind.SPREAD else item
                    if element.kind is not NodeKind.ELISION:
                        pending.append(element.children[0] if element.kind is NodeKind.ASSIGNMENT else element)
            elif inner.kind is not NodeKind.MEMBER:
                self.raise_error("Invalid assignment target: expected a variable, a property or a pattern", node.start)

    def _parse_binary(self, operand: Node, no_in: bool) -> Node:
        """Operator precedence parsing. `levels` has the precedence of each BINARY node that this call has open."""
        levels: list[int] = []
        tree_depths: dict[int, tuple[str, int]] = {}  # By precedence: the last operator, and the depth of its chain.
        while True:
            if self.token == ">":
                self.rescan_greater_than()
            operator = self.token
            is_assertion = operator in ("as", "satisfies")
            is_excluded = (no_in and operator == "in") or (is_assertion and self.follows_newline)
            level = 0 if is_excluded else _PRECEDENCE.get(operator, 0)
            continues_chain = level in levels  # Short, or found at once: only `**` repeats a level.
            while levels and levels[-1] >= level + (operator == "**"):
                levels.pop()
                operand = self.close_node(operand.end, operand)
            if not level:
                return operand
            if operator == "**" and operand.kind is NodeKind.AWAIT:  # The translation would hide this from V8.
                self.raise_error("Expected parentheses around the 'await' before '**'", operand.start)
            if is_assertion:
                operand = self._parse_type_assertion(operand)
            else:
                previous_operator, depth = tree_depths.get(level, ("", 0)) if continues_chain else ("", 0)
                depth += operator != previous_operator or operator not in _FLATTENED_OPERATORS
                if depth > MAX_OPERATOR_DEPTH:
                    message = f"An expression chains more than {MAX_OPERATOR_DEPTH:,} operators: use a loop"
                    raise ParserLimitError(message, self.start)
                tree_depths[level] = operator, depth
                levels.append(level)
                self.open_node(Binary(NodeKind.BINARY, operand.start, OPEN_END, [operand], operator))
                self.next_token()
                operand = self._parse_unary()

    def _parse_type_assertion(self, operand: Node) -> Node:
        """`as T` or `satisfies T`."""
        start = self.start
        self.next_token()
        self.parse_type()
        self.erase_span(start)
        if operand.kind is NodeKind.BINARY:  # `a + b as T * c` multiplies the sum.
            self.add_rewrite(Node(NodeKind.INSERTED_PARENTHESES, operand.start, operand.end))
        return Wrapper(NodeKind.PARENTHESIZED, operand.start, self.previous_end, [operand])

    def _parse_unary(self) -> Node:
        operator, start = self.token, self.start
        if operator not in _PREFIX_OPERATORS or (operator == "<" and self.is_jsx_enabled):
            node = self.parse_subscripts()
            if self.token not in ("++", "--") or self.follows_newline:
                return node
            self.convert_to_target(node, allows_patterns=False)
            node = Unary(NodeKind.UPDATE, start, self.end, [node], self.token)
            self.next_token(after_operand=True)
            return node
        if operator == "await":
            return self._parse_await()
        if operator == "<":
            return self._parse_angle_bracket_cast()
        kind = NodeKind.UPDATE if operator in ("++", "--") else NodeKind.UNARY
        self.open_node(Unary(kind, start, OPEN_END, [], operator))
        self.next_token()
        argument = self.parse_nested(self._parse_unary)
        if kind is NodeKind.UPDATE:
            self.convert_to_target(argument, allows_patterns=False)
        elif isinstance(identifier := argument.strip_parentheses(), Identifier):
            if operator == "delete":
                self.raise_error("A variable cannot be deleted in strict mode", start)
            if operator == "typeof":
                identifier.use = "typeof"
        return self.close_node(argument.end, argument)

    def _parse_await(self) -> Node:
        if not self.context.is_async:
            next_token = self.peek_token()
            is_operand = next_token.kind <= STRING or next_token.token in ("(", "[", "`")
            is_operator = next_token.token in _PRECEDENCE or next_token.token == "of"
            if is_operand and not next_token.follows_newline and not is_operator:
                self.raise_error(MISPLACED_AWAIT)
            return self.parse_subscripts()
        scope: Scope | None = self.scope
        while scope and not scope.has_await:
            scope.has_await, scope = True, scope.parent
        self.open_node(Await(NodeKind.AWAIT, self.start, scope=self.scope))
        self.next_token()
        argument = self.parse_nested(self._parse_unary)
        return self.add_rewrite(self.close_node(argument.end, argument))

    def _parse_angle_bracket_cast(self) -> Node:
        """`<T>value`."""
        start, self.has_angle_bracket_cast = self.start, True
        self.open_node(Wrapper(NodeKind.PARENTHESIZED, start))
        self.next_token()
        self.parse_type()
        self.expect_token(">")
        self.erase_span(start, self.start)
        argument = self.parse_nested(self._parse_unary)
        self.add_rewrite(Node(NodeKind.INSERTED_PARENTHESES, start, argument.end))
        return self.close_node(argument.end, argument)
