"""Enums and namespaces. Declarations with the same name merge."""

from forerun.syntax.grammar.base import FunctionContext
from forerun.syntax.grammar.productions import Grammar
from forerun.syntax.lexer import NAME, STRING
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import (
    Container,
    Definition,
    Erasure,
    Identifier,
    Node,
    Property,
    PropertyKey,
    Scoped,
    get_bound_names,
)
from forerun.syntax.scopes import Members


class NamespaceGrammar(Grammar):
    def parse_enum_declaration(self, start: int) -> Node:
        self.next_token()
        identifier = self.parse_identifier()
        self._declare_merged(identifier)
        is_exported = start == self.export_offset
        members = self._get_merged_members(identifier, is_exported)
        scope = self.enter_scope("block", start)
        scope.members = members
        children: list[Node] = [identifier]
        outer_context, self.context = self.context, FunctionContext()
        follows_string = False
        self.expect_token("{")
        while self.has_next_item("}"):
            if self.kind not in (NAME, STRING):
                self.raise_expected("a member name")
            key = self.parse_property_key()
            assert isinstance(key, PropertyKey)
            initializer = [self.parse_assignment()] if self.accept_token("=") else []
            if follows_string and not (initializer or self.is_ambient):
                self.raise_error("An enum member that follows a string needs a value", key.start)
            follows_string = bool(initializer) and self._is_string(initializer[0].strip_parentheses())
            self._add_member(members, key)
            children.append(Property(NodeKind.PROPERTY, key.start, self.previous_end, [key, *initializer]))
            self.expect_separator("}")
        self.context = outer_context
        self.exit_scope()
        self.consume_without_lookahead()
        end = self.previous_end
        return self.add_rewrite(Container(NodeKind.ENUM_DECLARATION, start, end, children, is_exported, scope=scope))

    def parse_namespace_declaration(self, start: int) -> Node:
        if self.kind == STRING:  # `declare module "m"`, which the caller erases.
            self.next_token()
            if self.token == "{":
                self.parse_function_body()
                self.consume_without_lookahead()
            return Erasure(NodeKind.ERASED, start, self.previous_end)
        identifier = self.parse_identifier()
        is_exported, rewrite_start = start == self.export_offset, len(self.rewrite_nodes)
        members = self._get_merged_members(identifier, is_exported)
        outer_context, self.context = self.context, FunctionContext()
        if self.token == ".":
            body = self._parse_dotted_namespace(members)
        else:
            body = self.parse_function_body(members)
            self.consume_without_lookahead()
        self.context = outer_context
        if all(child.kind in (NodeKind.EMPTY_STATEMENT, NodeKind.ERASED) for child in body.children):
            return self.erase_statement(start, has_semicolon=False)
        for node in self.rewrite_nodes[rewrite_start:]:
            if isinstance(node, Identifier) and node.scope.resolve_name(node.name).start < body.scope.start:
                members.outer_references.add(node.name)
        self._declare_merged(identifier)
        kind, children = NodeKind.NAMESPACE_DECLARATION, [identifier, *body.children]
        return self.add_rewrite(Container(kind, start, body.end, children, is_exported, scope=body.scope))

    def _parse_dotted_namespace(self, members: Members) -> Scoped:
        """The `.B {}` of `namespace A.B {}`, which exports B from A."""
        scope = self.enter_scope("function", self.start)
        scope.members = members
        self.next_token()
        self.export_offset = self.start
        inner = self.export_from_namespace(self.parse_nested(lambda: self.parse_namespace_declaration(self.start)))
        self.exit_scope()
        return Scoped(NodeKind.NAMESPACE_BODY, inner.start, inner.end, [inner], scope=scope)

    def export_from_namespace(self, declaration: Node) -> Node:
        """In a namespace an exported variable is a property, and any other export is copied to one."""
        members = self.scope.members
        if members is None or isinstance(declaration, Erasure):
            return declaration
        if isinstance(declaration, Definition | Container):
            identifier, start, end = declaration.identifier, declaration.start, declaration.end
            self._add_member(members, identifier)
            self.add_rewrite(Scoped(NodeKind.NAMESPACE_EXPORT, start, end, [identifier], scope=self.scope))
            return declaration
        for identifier in get_bound_names(declaration):
            self._add_member(members, identifier)
            self.scope.names.pop(identifier.name, None)
        return declaration

    def _get_merged_members(self, identifier: Identifier, is_exported: bool) -> Members:
        """Return what earlier declarations of the same enum or namespace export."""
        siblings = self.scope.members if is_exported and self.scope.members else Members()
        return self.scope.merged.setdefault(identifier.name, siblings.get(identifier.name, Members()))

    def _add_member(self, members: Members, key: Identifier | PropertyKey) -> None:
        if key.name in members.outer_references:  # That block may already have run.
            self.raise_error(f"'{key.name}' is used in an earlier block of this namespace: export it there", key.start)
        members.setdefault(key.name, self.scope.merged.get(key.name, Members()))

    def _declare_merged(self, identifier: Identifier) -> None:
        if self.scope.names.get(identifier.name) not in ("merged", "function", "class"):
            self.declare_identifier(identifier, "merged")

    def _is_string(self, node: Node) -> bool:
        is_literal = node.kind in (NodeKind.LITERAL, NodeKind.TEMPLATE)
        return is_literal and self.get_text(node.start, node.start + 1) in "'\"`"
