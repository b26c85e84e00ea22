"""Classes. Their members produce rewrite nodes only."""

from forerun.syntax.grammar.base import FunctionContext
from forerun.syntax.grammar.productions import Grammar
from forerun.syntax.lexer import STRING
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import Definition, Identifier, Named, Node, PropertyKey, Wrapper

_ERASED_MODIFIERS = frozenset(("public", "private", "protected", "readonly", "override"))
_MODIFIERS = _ERASED_MODIFIERS | {"static", "declare", "abstract", "accessor"}


class ClassGrammar(Grammar):
    def parse_class_declaration(self) -> Node:
        start = self.start
        identifier = self._parse_class_name() or self.raise_expected("a name")
        value = self.parse_opaque(lambda: self._parse_class_tail(start, identifier))
        self.consume_without_lookahead()
        self.declare_identifier(identifier, "class")
        return self.add_rewrite(Definition(NodeKind.CLASS_DECLARATION, start, value.end, [identifier, value]))

    def parse_class_expression(self) -> Node:
        """The closing brace stays current."""
        start = self.start
        identifier = self._parse_class_name()
        return self.parse_opaque(lambda: self._parse_class_tail(start, identifier))

    def _parse_class_name(self) -> Identifier | None:
        self.expect_token("class")
        return self.parse_identifier() if self.is_identifier() else None

    def _parse_class_tail(self, start: int, identifier: Identifier | None) -> Node:
        """From the type parameters to the closing brace, which stays current."""
        self.enter_scope("block", start)
        if identifier:
            self.scope.names[identifier.name] = "const"
        self.parse_type_parameters()
        is_derived = self._parse_class_heritage()
        body_start = self.end
        self.expect_token("{")
        while self.has_next_item("}"):
            if not self.accept_token(";"):
                self._parse_class_member(body_start, is_derived)
                self.ensure_token()
        self.exit_scope()
        return Named(NodeKind.CLASS, start, self.end, [], identifier.name if identifier else "")

    def _parse_class_heritage(self) -> bool:
        """`extends A<T> implements B, C`. Return whether there is a base class."""
        is_derived = self.accept_token("extends")
        if is_derived:
            self.parse_subscripts()
            self.ensure_token()
            if self.token == "<":
                start = self.start
                self.parse_type_arguments()
                self.next_token()
                self.erase_span(start)
        start = self.start
        if self.accept_token("implements"):
            self.parse_type_reference()
            while self.accept_token(","):
                self.parse_type_reference()
            self.erase_span(start)
        return is_derived

    def _parse_member_modifiers(self) -> dict[str, int]:
        """Return each modifier with its offset. In `static() {}` and `declare = 1` the word is the key."""
        modifiers: dict[str, int] = {}
        while self.token in _MODIFIERS and self.token not in modifiers:
            next_token = self.peek_token()
            is_static = self.token == "static"
            precedes_key = next_token.kind <= STRING or next_token.token in ("[", "*")
            if not (precedes_key or (is_static and next_token.token == "{")):
                break
            if next_token.follows_newline and not is_static:
                break
            modifiers[self.token] = self.start
            if not (self.token in _ERASED_MODIFIERS and self.erase_token(self.token)):
                self.next_token()
        return modifiers

    def _parse_class_member(self, body_start: int, is_derived: bool) -> None:
        start, outer_context = self.start, self.context
        modifiers = self._parse_member_modifiers()
        if "static" in modifiers and self.token == "{":
            self.context = FunctionContext()
            self.parse_function_body()
            self.context = outer_context
            self.next_token()
        elif self.token == "[" and self.is_index_signature() and self.peek_token(2).token == ":":
            self.parse_index_signature()
            self.parse_type_annotation()
            self.erase_statement(start)
        else:
            context, is_method = self.parse_method_modifiers()
            key = self.parse_property_key()
            _ = self.erase_token("?") or self.erase_token("!")
            if is_method or self.token in ("(", "<"):
                self._parse_class_method(start, key, context, body_start, is_derived)
            else:
                self._parse_class_field(start, key, modifiers)

    def _parse_class_method(
        self, start: int, key: Node, context: FunctionContext, body_start: int, is_derived: bool
    ) -> None:
        properties: list[Node] = []
        is_constructor = isinstance(key, PropertyKey) and key.name == "constructor"
        method = self.parse_method(start, context, properties if is_constructor else None)
        if not method:
            self.erase_statement(start)
            return
        if properties:
            self.add_rewrite(Node(NodeKind.PARAMETER_FIELDS, body_start, body_start, properties))
            kind = NodeKind.PARAMETER_ASSIGNMENTS_AFTER_SUPER if is_derived else NodeKind.PARAMETER_ASSIGNMENTS_IN_BODY
            for node in context.super_calls if is_derived else [method.body]:
                self.add_rewrite(Node(kind, node.start, node.end, properties))
        self.next_token()

    def _parse_class_field(self, start: int, key: Node, modifiers: dict[str, int]) -> None:
        self.parse_type_annotation()
        if "accessor" in modifiers:
            if key.kind is NodeKind.COMPUTED_KEY:
                message = "An 'accessor' with a computed name is not supported: write 'get' and 'set'"
                self.raise_error(message, key.start)
            kind = NodeKind.STATIC_AUTO_ACCESSOR if "static" in modifiers else NodeKind.AUTO_ACCESSOR
            self.add_rewrite(Wrapper(kind, modifiers["accessor"], key.end, [key]))
        if self.accept_token("="):
            outer_context, self.context = self.context, FunctionContext()
            self.parse_assignment()
            self.context = outer_context
        if "declare" in modifiers or "abstract" in modifiers:
            self.erase_statement(start)
        else:
            self.expect_semicolon()
