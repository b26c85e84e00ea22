"""Binding patterns and parameter lists."""

from forerun.syntax.grammar.productions import Grammar
from forerun.syntax.lexer import NAME
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import Identifier, Node, Property, PropertyKey, Wrapper
from forerun.syntax.scopes import DeclarationKind

_PROPERTY_MODIFIERS = frozenset(("public", "private", "protected", "readonly", "override"))


class PatternGrammar(Grammar):
    def parse_binding_pattern(self, kind: DeclarationKind) -> Node:
        """`a`, `[a, , ...b]` or `{a, b: c = 1, ...d}`, whose names are declared as `kind`."""
        if self.token == "[":
            return self.parse_opaque(lambda: self._parse_array_pattern(kind))
        if self.token == "{":
            return self.parse_opaque(lambda: self._parse_object_pattern(kind))
        return self.add_rewrite(self.declare_identifier(self.parse_identifier(), kind))

    def parse_initializer(self, target: Node, no_in: bool = False) -> Node:
        """An optional `= value` after `target`."""
        if self.token != "=":
            return target
        assignment = self.open_assignment(target, "=")
        self.next_token()
        return self.close_assignment(assignment, self.parse_assignment(no_in))

    def create_shorthand_identifier(self, key: Node) -> Identifier:
        assert isinstance(key, PropertyKey)
        identifier = Identifier(key.start, key.end, key.name, self.scope)
        identifier.shorthand = "default" if self.token == "=" else "plain"
        return self.add_rewrite(identifier)

    def _parse_rest_element(self, kind: DeclarationKind) -> Node:
        start = self.start
        self.next_token()
        target = self.parse_binding_pattern(kind)
        return Wrapper(NodeKind.SPREAD, start, target.end, [target])

    def _parse_array_pattern(self, kind: DeclarationKind) -> Node:
        start, elements = self.start, []
        self.next_token()
        while self.has_next_item("]"):
            if self.token == ",":
                elements.append(Node(NodeKind.ELISION, self.start, self.start))
            elif self.token == "...":
                elements.append(self._parse_rest_element(kind))
            else:
                elements.append(self.parse_initializer(self.parse_binding_pattern(kind)))
            self.expect_separator("]")
        self.next_token()
        return Node(NodeKind.ARRAY, start, self.previous_end, elements)

    def _parse_object_pattern(self, kind: DeclarationKind) -> Node:
        start, properties = self.start, []
        self.next_token()
        while self.has_next_item("}"):
            is_rest = self.token == "..."
            properties.append(self._parse_rest_element(kind) if is_rest else self._parse_binding_property(kind))
            self.expect_separator("}")
        self.next_token()
        return Node(NodeKind.OBJECT, start, self.previous_end, properties)

    def _parse_binding_property(self, kind: DeclarationKind) -> Node:
        may_be_shorthand = self.is_identifier()
        key = self.parse_property_key()
        if may_be_shorthand and self.token != ":":
            target: Node = self.declare_identifier(self.create_shorthand_identifier(key), kind)
        else:
            self.expect_token(":")
            target = self.parse_binding_pattern(kind)
        value = self.parse_initializer(target)
        return Property(NodeKind.PROPERTY, key.start, value.end, [key, value])

    def parse_parameters(self, properties: list[Node] | None = None) -> list[Node]:
        """`(this: T, private a?: A = 1, ...b)`. A constructor's parameter properties are appended to `properties`."""
        return self.parse_opaque(lambda: self._parse_parameter_list(properties))

    def _parse_parameter_list(self, properties: list[Node] | None) -> list[Node]:
        parameters = []
        self.expect_token("(")
        if self.token == "this":
            start = self.start
            self.next_token()
            self.parse_type_annotation()
            self.expect_separator(")")
            self.erase_span(start)
        while self.has_next_item(")"):
            is_property = False
            while properties is not None and self.token in _PROPERTY_MODIFIERS and self.peek_token().kind == NAME:
                is_property = self.erase_token(self.token)
            is_rest = self.token == "..."
            target = self._parse_rest_element("parameter") if is_rest else self.parse_binding_pattern("parameter")
            if is_property and properties is not None:
                properties.append(target)
            self.erase_token("?")
            self.parse_type_annotation()
            parameters.append(self.parse_initializer(target))
            self.expect_separator(")")
        self.next_token()
        return parameters
