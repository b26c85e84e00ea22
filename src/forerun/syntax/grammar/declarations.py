"""The choice between declarations, variable declarations, and the declarations that only declare types."""

from forerun.reserved_words import KEYWORDS
from forerun.syntax.grammar.base import FunctionContext
from forerun.syntax.grammar.productions import DECLARATION_WORDS, Grammar
from forerun.syntax.lexer import NAME, STRING
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import Identifier, Node, VariableDeclaration
from forerun.syntax.scopes import DeclarationKind

_AMBIENT_WORDS = DECLARATION_WORDS | {"global"}
_MUTABLE_KINDS: dict[str, DeclarationKind] = {"var": "var", "let": "let"}


class DeclarationGrammar(Grammar):
    def parse_declaration(self) -> Node | None:
        """The declaration that starts here, if one does. One with no effect at run time is an `Erasure`."""
        token, start = self.token, self.start
        if token == "const" and self.peek_token().token == "enum":
            self.next_token()
            return self.parse_opaque(lambda: self.parse_enum_declaration(start))
        if keyword := self.peek_variable_keyword():
            declaration = self.parse_variable_declaration(keyword)
            self.expect_semicolon()
            return declaration
        if self.is_function_start():
            return self.parse_function_declaration()
        if token == "class":
            return self.parse_class_declaration()
        if token == "enum":
            return self.parse_opaque(lambda: self.parse_enum_declaration(start))
        if token == "export":
            return self.parse_export_declaration()
        return None if token in ("await", "async", "using") else self._parse_contextual_declaration()

    def _parse_contextual_declaration(self) -> Node | None:
        """Words that declare only before certain others: `type A` does, and `type = 1` does not."""
        token, start = self.token, self.start
        next_token = self.peek_token()
        if token == "import":
            return None if next_token.token in ("(", ".") else self.parse_opaque(self.parse_import_declaration)
        if next_token.follows_newline:
            return None
        has_name = next_token.kind == NAME and next_token.value not in KEYWORDS
        if token == "abstract" and next_token.token == "class":
            self.erase_token("abstract")
            return self.parse_class_declaration()
        if token == "declare" and next_token.token in _AMBIENT_WORDS:
            return self.parse_opaque(self._parse_ambient_declaration)
        if token in ("namespace", "module") and (has_name or (self.is_ambient and next_token.kind == STRING)):
            self.next_token()
            return self.parse_opaque(lambda: self.parse_namespace_declaration(start))
        if token in ("interface", "type") and has_name:
            return self.parse_opaque(self._parse_type_declaration)
        return None

    def _parse_type_declaration(self) -> Node:
        """`type A<T> = B` or `interface A<T> extends B {}`."""
        start, is_alias = self.start, self.token == "type"
        self.next_token()
        self.next_token()
        self.parse_type_parameters()
        if is_alias:
            self.expect_token("=")
            self.parse_type()
            return self.erase_statement(start)
        while self.accept_token("extends") or self.accept_token(","):
            self.parse_type_reference()
        self.parse_type_members()
        self.consume_without_lookahead()
        return self.erase_statement(start, has_semicolon=False)

    def _parse_ambient_declaration(self) -> Node:
        """`declare ...`."""
        start, outer_state = self.start, (self.context, self.is_ambient)
        self.context, self.is_ambient = FunctionContext(), True
        self.enter_scope("function", start)
        self.next_token()
        if self.accept_token("global"):
            self.parse_function_body()
            self.consume_without_lookahead()
        elif not self.parse_declaration():
            self.raise_expected("a declaration")
        self.exit_scope()
        self.context, self.is_ambient = outer_state
        return self.erase_statement(start, has_semicolon=False)

    def peek_variable_keyword(self) -> str:
        """Return `var`, `let`, `const`, `using` or `await using` if that starts here, else ""."""
        if self.token in ("var", "let", "const"):
            return self.token
        is_awaited = self.token == "await" and self.context.is_async
        if self.token != "using" and not is_awaited:
            return ""
        next_token = self.peek_token()
        if is_awaited:
            if next_token.token != "using" or next_token.follows_newline:
                return ""
            next_token = self.peek_token(2)
        if next_token.kind != NAME or next_token.follows_newline or next_token.value in KEYWORDS:
            return ""
        if next_token.token == "of" and not is_awaited and self.peek_token(2).token not in ("=", ":"):
            return ""
        return "await using" if is_awaited else "using"

    def parse_variable_declaration(self, keyword: str, is_in_for_header: bool = False) -> VariableDeclaration:
        declaration = self.open_node(VariableDeclaration(NodeKind.VARIABLE_DECLARATION, self.start, keyword=keyword))
        for _ in keyword.split():
            self.next_token()
        while True:
            target = self.parse_binding_pattern(_MUTABLE_KINDS.get(keyword, "const"))
            if not self.follows_newline:
                self.erase_token("!")
            self.parse_type_annotation()
            declarator = self.parse_initializer(target, no_in=is_in_for_header)
            declaration.children.append(declarator)
            if is_in_for_header and self.token in ("of", "in") and declaration.children == [target]:
                declaration.kind = NodeKind.FOR_BINDING
                break
            needs_value = keyword not in _MUTABLE_KINDS or not isinstance(target, Identifier)
            if declarator is target and needs_value and not self.is_ambient:
                self.raise_expected("'=' and a value")
            if not self.accept_token(","):
                break
        self.close_node(self.previous_end)
        return self.add_rewrite(declaration)
