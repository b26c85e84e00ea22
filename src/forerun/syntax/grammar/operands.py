"""Primary expressions, and the member accesses and calls that follow them."""

from forerun.syntax.grammar.base import FunctionContext
from forerun.syntax.grammar.productions import Grammar
from forerun.syntax.lexer import NAME, NUMBER, PRIVATE, STRING
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import (
    NO_CHILDREN,
    OPEN_END,
    Call,
    Identifier,
    Member,
    Node,
    Property,
    PropertyKey,
    TaggedTemplate,
    Wrapper,
)
from forerun.syntax.source import ParserLimitError

MAX_SUBSCRIPTS = 25_000  # V8 compiles a chain recursively, and overflows its stack at about 28,000.

_SUBSCRIPT_STARTS = frozenset((".", "?.", "(", "[", "`", "!", "<", "<<"))
_METHOD_MODIFIERS = frozenset(("async", "get", "set", "*"))
_KEYWORD_LEAVES = {
    "true": NodeKind.LITERAL,
    "false": NodeKind.LITERAL,
    "null": NodeKind.LITERAL,
    "this": NodeKind.THIS,
    "super": NodeKind.SUPER,
}


class OperandGrammar(Grammar):
    def parse_subscripts(self, allows_calls: bool = True) -> Node:
        """A primary expression with its suffixes: `a?.b[c]!<T>(d)`."""
        node = self._parse_primary()
        start, is_optional, subscript_count = node.start, False, 0
        while (token := self.token) in _SUBSCRIPT_STARTS:
            subscript_count += 1
            if subscript_count > MAX_SUBSCRIPTS:
                message = f"An expression chains more than {MAX_SUBSCRIPTS:,} calls and properties: use a loop"
                raise ParserLimitError(message, self.start)
            if token == ".":
                self.next_token()
                node = self._parse_member_name(node)
            elif token == "(" and allows_calls:
                _set_call_use(node)
                call = self.open_node(Call(NodeKind.CALL, start, OPEN_END, [node]))
                if node.kind is NodeKind.SUPER:
                    self.context.super_calls.append(call)
                node = self._parse_elements(call, ")")
            elif token == "?.":
                is_optional = True
                self.next_token()
                node = Wrapper(NodeKind.OPTIONAL_CHAIN, start, self.previous_end, [node])
                if self.token not in ("(", "[", "<"):
                    node = self._parse_member_name(node)
            elif token == "[":
                self.open_node(Member(NodeKind.MEMBER, start, OPEN_END, [node]))
                self.next_token()
                node = self._close_operand("]", self.parse_expression())
            elif token == "`":
                if is_optional:  # The translation would hide this from V8.
                    self.raise_error("A tagged template cannot follow '?.'")
                _set_call_use(node)
                self.open_node(TaggedTemplate(NodeKind.TAGGED_TEMPLATE, start, OPEN_END, [node]))
                template = self._parse_template()
                node = self.add_rewrite(self.close_node(template.end, template))
            elif token == "!" and not self.follows_newline:
                self.erase_span(self.start, self.end)
                node = Wrapper(NodeKind.PARENTHESIZED, start, self.end, [node])
                self.next_token(after_operand=True)
            elif token[0] == "<" and self.try_parse("instantiation", self._parse_instantiation, may_be_flat=True):
                node = Wrapper(NodeKind.PARENTHESIZED, start, self.previous_end, [node])
            else:
                break
        return node

    def _close_operand(self, closer: str, last_child: Node | None = None) -> Node:
        """Close the top node at `closer`, before the lexer waits for the token after it."""
        self.check_token(closer)
        node = self.close_node(self.end, last_child)
        self.next_token(after_operand=True)
        return node

    def _parse_member_name(self, target: Node) -> Node:
        if self.kind > PRIVATE:
            self.raise_expected("a property name")
        name = self.value if self.kind == NAME else f"#{self.value}"
        key = PropertyKey(NodeKind.PROPERTY_NAME, self.start, self.end, NO_CHILDREN, name)
        self.next_token(after_operand=True)
        return Member(NodeKind.MEMBER, target.start, key.end, [target, key])

    def _parse_instantiation(self) -> bool:
        """The `<T>` of `f<T>(x)`. The token after it distinguishes it from two comparisons."""
        start = self.start
        self.parse_type_arguments()
        if self.get_char(self.end) in ("=", ">"):
            self.raise_error("This '>' starts an operator")
        self.next_token()
        can_follow = self.token in ("(", "`") or (
            self.token not in ("+", "-", "<", ">")
            and (self.follows_newline or self.is_binary_operator() or not self.is_expression_start())
        )
        if not can_follow:
            self.raise_error("This '>' is a comparison", start)
        self.erase_span(start)
        return True

    def _parse_elements(self, node: Node, closer: str) -> Node:
        """The arguments or array elements of the open `node`, with both brackets."""
        children = node.children
        self.next_token()
        while self.has_next_item(closer):
            if self.token == "," and closer == "]":
                children.append(Node(NodeKind.ELISION, self.start, self.start))
            else:
                children.append(self._parse_spread() if self.token == "..." else self.parse_assignment())
            self.expect_separator(closer)
        return self._close_operand(closer)

    def _parse_spread(self) -> Node:
        self.open_node(Wrapper(NodeKind.SPREAD, self.start))
        self.next_token()
        argument = self.parse_assignment()
        return self.close_node(argument.end, argument)

    def _parse_primary(self) -> Node:
        token, start = self.token, self.start
        node: Node
        if token in ("function", "async") and self.is_function_start():
            node = self.parse_function_expression()
        elif self.is_identifier():
            node = Identifier(start, self.end, self.value, self.scope)
            self.rewrite_nodes.append(node)
        elif self.kind in (STRING, NUMBER):
            node = Node(NodeKind.LITERAL, start, self.end, NO_CHILDREN)
        elif token == "(":
            self.open_node(Wrapper(NodeKind.PARENTHESIZED, start))
            self.next_token()
            return self._close_operand(")", self.parse_expression())
        elif token == "[":
            return self._parse_elements(self.open_node(Node(NodeKind.ARRAY, start)), "]")
        elif token == "{":
            return self._parse_object()
        elif token == "`":
            return self._parse_template()
        elif token in _KEYWORD_LEAVES:
            node = Node(_KEYWORD_LEAVES[token], start, self.end, NO_CHILDREN)
        elif token == "new":
            return self.parse_nested(self._parse_new)
        elif token == "class":
            node = self.parse_class_expression()
        elif token == "<" and self.is_jsx_enabled:
            return self._parse_jsx_operand()
        elif token in ("/", "/="):
            self.rescan_regular_expression()
            node = Node(NodeKind.REGULAR_EXPRESSION, start, self.end)
        elif self.kind == PRIVATE:
            node = Node(NodeKind.PRIVATE_NAME, start, self.end)
        elif token == "import":
            if self.peek_token().token != "(":
                self.raise_error("'import.meta' is not available: the code is not a module")
            node = self.add_rewrite(Node(NodeKind.IMPORT_CALLEE, start, self.end))
        else:
            self.raise_expected("an expression")
        self.next_token(after_operand=True)
        return node

    def _parse_jsx_operand(self) -> Node:
        node = self.parse_jsx_element()
        self.next_token(after_operand=True)
        if self.token == "<":
            self.raise_error("Adjacent JSX elements need a parent: put them in <>...</>")
        return node

    def _parse_new(self) -> Node:
        node = self.open_node(Call(NodeKind.NEW, self.start))
        self.next_token()
        if self.accept_token("."):
            self.open_nodes[-1] = Node(NodeKind.NEW_TARGET, node.start)
            return self._close_operand("target")
        node.children.append(self.parse_subscripts(allows_calls=False))
        return self._parse_elements(node, ")") if self.token == "(" else self.close_node(self.previous_end)

    def _parse_template(self) -> Node:
        template = self.open_node(Node(NodeKind.TEMPLATE, self.start))
        while self.rescan_template_text():
            self.next_token()
            template.children.append(self.parse_expression())
            self.check_token("}")
        return self._close_operand(self.token)

    def _parse_object(self) -> Node:
        children = self.open_node(Node(NodeKind.OBJECT, self.start)).children
        self.next_token()
        while self.has_next_item("}"):
            children.append(self._parse_spread() if self.token == "..." else self._parse_property())
            self.expect_separator("}")
        return self._close_operand("}")

    def _parse_property(self) -> Node:
        start = self.start
        context, is_method = self.parse_method_modifiers() if self.token in _METHOD_MODIFIERS else (None, False)
        may_be_shorthand = self.is_identifier()
        key = self.parse_property_key()
        self.open_node(Property(NodeKind.PROPERTY, start, OPEN_END, [key]))
        value: Node
        if is_method or self.token in ("(", "<"):
            value = self.parse_method(start, context or FunctionContext()) or self.raise_expected("'{'")
            self.next_token()
        elif may_be_shorthand and self.token != ":":
            value = self.parse_initializer(self.create_shorthand_identifier(key))
        else:
            self.expect_token(":")
            value = self.parse_assignment()
        return self.close_node(value.end, value)

    def parse_property_key(self) -> Node:
        """`a`, `"a"`, `1`, `#a` or `[a]`."""
        start = self.start
        if self.accept_token("["):
            argument = self.parse_opaque(self.parse_assignment)
            self.expect_token("]")
            return Wrapper(NodeKind.COMPUTED_KEY, start, self.previous_end, [argument])
        if self.kind > STRING:
            self.raise_expected("a property name")
        if self.kind <= PRIVATE:
            key = PropertyKey(NodeKind.PROPERTY_NAME, start, self.end, NO_CHILDREN, self.value)
        else:
            name = self.get_text(start + 1, self.end - 1) if self.kind == STRING else self.get_text(start, self.end)
            key = PropertyKey(NodeKind.LITERAL, start, self.end, NO_CHILDREN, name)
        self.next_token()
        return key


def _set_call_use(callee: Node) -> None:
    callee = callee.strip_parentheses()
    if callee.kind is NodeKind.OPTIONAL_CHAIN:
        callee = callee.children[0].strip_parentheses()
    if isinstance(callee, Identifier):
        callee.use = "call"
