"""Imports and exports."""

import json

from forerun.syntax.grammar.productions import DECLARATION_WORDS, Grammar
from forerun.syntax.lexer import END, NAME, STRING
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import (
    Definition,
    Identifier,
    Import,
    ImportSpecifier,
    Node,
    PropertyKey,
    VariableDeclaration,
    Wrapper,
)

_DEFAULT = '"default"'


class ModuleGrammar(Grammar):
    def parse_export_declaration(self) -> Node:
        start = self.start
        self.erase_token("export")
        self.export_offset = self.start
        if self.scope.members is not None and not self.is_ambient and self.token not in DECLARATION_WORDS:
            self.raise_expected("a declaration")
        if self.token in ("default", "="):
            return self._parse_default_export(start)
        if self.token == "type" and self.peek_token().token in ("{", "*"):
            self.next_token()
        if self.token not in ("{", "*", "as"):
            declaration = self.parse_nested(self.parse_declaration) if self.token in DECLARATION_WORDS else None
            return self.export_from_namespace(declaration or self.raise_expected("a declaration"))
        specifiers = self._parse_specifiers(is_import=False) if self.token == "{" else []
        if self.accept_token("as"):
            self.expect_token("namespace")
            self.parse_identifier_name()
        elif self.accept_token("*") and self.accept_token("as"):
            self._parse_module_export_name()
        if self.accept_token("from"):
            self._parse_module_specifier()
        else:
            for specifier in specifiers:
                if specifier.imported == _DEFAULT:
                    self._set_default_export(specifier.local)
        return self.erase_statement(start)

    def _parse_default_export(self, start: int) -> Node:
        """From `default` or `=`. A value that has no name becomes the constant named `default`."""
        identifier = Identifier(self.start, self.end, "default", self.scope)
        self.next_token()
        if self._is_named_declaration():
            self.erase_span(identifier.start, identifier.end)
            declaration = self.parse_declaration() or self.raise_expected("a declaration")
            if isinstance(declaration, Definition):
                self._set_default_export(declaration.identifier)
            return declaration
        if self.is_identifier() and self._is_last_token_of_statement():
            self._set_default_export(self.parse_identifier())
            return self.erase_statement(start)
        identifier.declaration_kind, identifier.use = "const", "init"
        self._set_default_export(identifier)
        declaration = self.open_node(
            VariableDeclaration(NodeKind.VARIABLE_DECLARATION, identifier.start, keyword="const")
        )
        assignment = self.open_assignment(identifier, "=")
        is_definition = self.token == "class" or self.is_function_start()
        if is_definition:  # It ends at its closing brace, like a declaration.
            value = self.parse_class_expression() if self.token == "class" else self.parse_function_expression()
            self.consume_without_lookahead()
        else:
            value = self.parse_assignment()
        self.close_node(value.end, self.close_assignment(assignment, value))
        self.add_rewrite(Wrapper(NodeKind.DEFAULT_EXPORT, identifier.start, value.end, [identifier]))
        if is_definition:
            self.add_rewrite(Node(NodeKind.INSERTED_SEMICOLON, value.end, value.end))
        else:
            self.expect_semicolon()
        return declaration

    def _is_named_declaration(self) -> bool:
        if self.token == "abstract":
            return self.peek_token().token == "class"
        if self.token in ("class", "interface"):
            name = self.peek_token()
            return name.kind == NAME and name.token not in ("extends", "implements")
        if not self.is_function_start():
            return False
        distance = 2 if self.token == "async" else 1
        return self.peek_token(distance + (self.peek_token(distance).token == "*")).kind == NAME

    def _is_last_token_of_statement(self) -> bool:
        next_token = self.peek_token()
        starts_statement = next_token.follows_newline and next_token.kind == NAME
        return next_token.token == ";" or next_token.kind == END or starts_statement

    def _set_default_export(self, identifier: Identifier) -> None:
        if self.scope is self.top_level_scope:
            self.default_export = identifier

    def parse_import_declaration(self) -> Node:
        start = self.start
        self.next_token()
        is_type_only = self.token == "type" and self.peek_token().token not in ("from", ",", "=")
        if is_type_only:
            self.next_token()
        specifiers: list[ImportSpecifier] = []
        if self.kind != STRING:
            if self.kind == NAME:
                local = self.parse_identifier()
                if self.accept_token("="):
                    return self._parse_import_alias(start, local, is_type_only)
                specifiers.append(_create_specifier(local, _DEFAULT))
                self.accept_token(",")
            if self.accept_token("*"):
                self.expect_token("as")
                specifiers.append(_create_specifier(self.parse_identifier(), None))
            elif self.token == "{":
                specifiers += self._parse_specifiers(is_import=True)
                is_type_only |= not specifiers
            self.expect_token("from")
        return self._finish_import(start, self._parse_module_specifier(), specifiers, is_type_only)

    def _finish_import(self, start: int, module: str, specifiers: list[ImportSpecifier], is_type_only: bool) -> Node:
        if is_type_only:
            return self.erase_statement(start)
        for specifier in specifiers:
            self.declare_identifier(specifier.local, "const")
        node = self.add_rewrite(Import(NodeKind.IMPORT_DECLARATION, start, self.previous_end, [*specifiers], module))
        self.expect_semicolon()
        return node

    def _parse_import_alias(self, start: int, local: Identifier, is_type_only: bool) -> Node:
        """`import a = require("m")` or `import a = B.c`."""
        if self.accept_token("require"):
            self.expect_token("(")
            module = self._parse_module_specifier()
            self.expect_token(")")
            return self._finish_import(start, module, [_create_specifier(local, None)], is_type_only)
        self.add_rewrite(self.declare_identifier(local, "const"))
        assignment = self.close_assignment(self.open_assignment(local, "="), self.parse_subscripts())
        node = VariableDeclaration(NodeKind.VARIABLE_DECLARATION, start, assignment.end, [assignment], "import")
        self.add_rewrite(node)
        self.expect_semicolon()
        return node

    def _parse_specifiers(self, is_import: bool) -> list[ImportSpecifier]:
        """`{ a, b as c, type D }`, without the types. In an export, `imported` is the exported name."""
        specifiers = []
        self.next_token()
        while self.has_next_item("}"):
            is_type = self.token == "type" and self.peek_token().token not in (",", "}", "as")
            if is_type:
                self.next_token()
            first = self._parse_module_export_name() if self.peek_token().token == "as" else None
            if first:
                self.next_token()
            second = self.parse_identifier() if is_import else self._parse_module_export_name()
            external, local = (first or second, second) if is_import else (second, first or second)
            if not is_type:
                is_string = external.kind is NodeKind.LITERAL
                literal = self.get_text(external.start, external.end) if is_string else json.dumps(external.name)
                specifiers.append(
                    _create_specifier(Identifier(local.start, local.end, local.name, self.scope), literal)
                )
            self.expect_separator("}")
        self.next_token()
        return specifiers

    def _parse_module_export_name(self) -> PropertyKey:
        key = self.parse_property_key() if self.kind in (NAME, STRING) else self.raise_expected("a name")
        assert isinstance(key, PropertyKey)
        return key

    def _parse_module_specifier(self) -> str:
        if self.kind != STRING:
            self.raise_expected("a module name in quotes")
        module = self.get_text(self.start, self.end)
        self.next_token()
        if self.token == "with" or (self.token == "assert" and not self.follows_newline):
            self.next_token()
            self.parse_type()  # The attributes have the syntax of an object type.
        return module


def _create_specifier(local: Identifier, imported: str | None) -> ImportSpecifier:
    return ImportSpecifier(NodeKind.IMPORT_SPECIFIER, local.start, local.end, [local], imported)
