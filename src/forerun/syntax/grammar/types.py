"""Types. They produce no nodes: the callers erase their span."""

from forerun.reserved_words import KEYWORDS
from forerun.syntax.grammar.productions import Grammar
from forerun.syntax.lexer import NAME, NUMBER, STRING

_TYPE_KEYWORDS = frozenset(("void", "null", "this", "true", "false", "const"))


class TypeGrammar(Grammar):
    def parse_type_annotation(self) -> None:
        """An optional `: T`."""
        start = self.start
        if self.accept_token(":"):
            self.parse_type()
            self.erase_span(start)

    def parse_return_type_annotation(self) -> None:
        start = self.previous_end  # With any line break before the colon, since none may be left before `=>`.
        if self.accept_token(":"):
            self._parse_return_type()
            self.erase_span(start)

    def parse_type_parameters(self) -> None:
        """An optional `<const T extends A = B, in out U>`."""
        start = self.start
        if not self.accept_token("<"):
            return
        while True:
            while (
                self.token in ("const", "in", "out")
                and self.peek_token().kind == NAME
                and self.peek_token().token != "extends"
            ):
                self.next_token()
            self.parse_identifier()
            if self.accept_token("extends"):
                self.parse_type()
            if self.accept_token("="):
                self.parse_type()
            self.expect_separator(">")
            if self.accept_token(">"):
                break
        self.erase_span(start, self.start if self.token == "(" else None)

    def parse_type_arguments(self) -> None:
        """`<A, B>`, up to the closing `>`, which stays current."""
        self.parse_memoized("type arguments", self._parse_type_list)

    def _parse_type_list(self) -> None:
        self.rescan_first_character()
        self.next_token()
        self.parse_type()
        while self.accept_token(",") and self.token != ">":
            self.parse_type()
        self.check_token(">")

    def parse_type(self, allows_conditional: bool = True) -> None:
        self.parse_opaque(lambda: self._parse_union_or_conditional_type(allows_conditional))

    def _parse_union_or_conditional_type(self, allows_conditional: bool) -> None:
        while True:
            if self.token in ("|", "&"):
                self.next_token()
            self._parse_type_operand(allows_conditional)
            if self.token in ("|", "&"):
                continue
            if not allows_conditional or self.follows_newline or not self.accept_token("extends"):
                return
            self.parse_type(allows_conditional=False)
            self.expect_token("?")
            self.parse_type()
            self.expect_token(":")

    def _parse_return_type(self) -> None:
        """Also `x is T`, `asserts x` and `asserts x is T`."""
        if self.kind == NAME:
            next_token = self.peek_token()
            if (
                self.token == "asserts"
                and next_token.kind == NAME
                and not next_token.follows_newline
                and next_token.token != "is"
            ):
                self.next_token()
                self.next_token()
                if self.follows_newline or not self.accept_token("is"):
                    return
            elif next_token.token == "is" and not next_token.follows_newline:
                self.next_token()
                self.next_token()
        self.parse_type()

    def _parse_type_operand(self, allows_conditional: bool) -> None:
        while self.token in ("keyof", "readonly", "unique"):
            self.next_token()
        if self.token == "abstract" and self.peek_token().token == "new":
            self.next_token()
        if self.accept_token("new") or self.token == "<":
            self._parse_function_type_head()
            return self._parse_return_type()
        if self.token == "(" and self.try_parse("function type", self._parse_function_type_head):
            return self._parse_return_type()
        if self.token == "infer" and self.peek_token().kind == NAME:
            self.next_token()
            self.next_token()
            if self.token == "extends":
                self.try_parse("constraint", lambda: self._parse_infer_constraint(allows_conditional))
            return None
        self._parse_primary_type()
        while not self.follows_newline and self.accept_token("["):
            if self.token != "]":
                self.parse_type()
            self.expect_token("]")
        return None

    def _parse_infer_constraint(self, allows_conditional: bool) -> None:
        self.next_token()
        self.parse_type(allows_conditional=False)
        if allows_conditional and self.token == "?":
            self.raise_error("This 'extends' starts a conditional type")

    def _parse_signature(self) -> None:
        self.enter_scope("parameters", self.start)
        self.parse_type_parameters()
        self.parse_parameters()
        self.exit_scope()

    def _parse_function_type_head(self) -> bool:
        self._parse_signature()
        self.expect_token("=>")
        return True

    def _parse_primary_type(self) -> None:
        if self.accept_token("("):
            self.parse_type()
            self.expect_token(")")
        elif self.token == "{":
            self.parse_type_members()
            self.next_token()
        elif self.accept_token("["):
            self._parse_tuple_type()
        elif self.token == "`":
            while self.rescan_template_text():
                self.next_token()
                self.parse_type()
                self.check_token("}")
            self.next_token()
        elif self.accept_token("-") or self.kind in (STRING, NUMBER):
            if self.kind not in (STRING, NUMBER):
                self.raise_expected("a number")
            self.next_token()
        else:
            self.parse_type_reference()

    def parse_type_reference(self) -> None:
        """`A.B<C>`, `typeof a.b` or `import("m").A`."""
        self.accept_token("typeof")
        if self.accept_token("import"):
            self.expect_token("(")
            while self.has_next_item(")"):
                self.parse_assignment()
                self.expect_separator(")")
        elif self.kind != NAME or (self.value in KEYWORDS and self.value not in _TYPE_KEYWORDS):
            self.raise_expected("a type")
        elif self.token in _TYPE_KEYWORDS and self.token != "this":
            return self.next_token()
        is_primitive = self.token in ("number", "string", "boolean", "bigint", "any", "unknown")  # `a as number < b`
        self.next_token()
        while self.accept_token("."):
            self.parse_property_key()
        if self.token in ("<", "<<") and not self.follows_newline and not is_primitive:
            self.parse_type_arguments()
            self.next_token()
        return None

    def _parse_tuple_type(self) -> None:
        while self.has_next_item("]"):
            self.accept_token("...")
            if self.kind == NAME and self._is_tuple_label():
                self.next_token()
                self.accept_token("?")
                self.next_token()
                self.accept_token("...")
            self.parse_type()
            self.accept_token("?")
            self.expect_separator("]")
        self.next_token()

    def _is_tuple_label(self) -> bool:
        next_token = self.peek_token().token
        return next_token == ":" or (next_token == "?" and self.peek_token(2).token == ":")

    def parse_type_members(self) -> None:
        """`{ ... }` of an object type or an interface, up to the closing brace, which stays current."""
        self.expect_token("{")
        while self.has_next_item("}"):
            self._parse_type_member()
            if not (self.accept_token(";") or self.accept_token(",") or self.follows_newline or self.token == "}"):
                self.raise_expected("';' or '}'")

    def _parse_type_member(self) -> None:
        if self.token in ("+", "-"):
            self.next_token()
        if self.token in ("readonly", "get", "set") and (
            (next_token := self.peek_token()).kind <= STRING or next_token.token == "["
        ):
            self.next_token()
        if self.token == "[" and self.is_index_signature():
            self.parse_index_signature()
        elif self.token not in ("(", "<"):
            self.parse_property_key()
        if self.token in ("+", "-"):
            self.next_token()
        self.accept_token("?")
        if self.token in ("(", "<"):
            self._parse_signature()
            self.parse_return_type_annotation()
        else:
            self.parse_type_annotation()

    def is_index_signature(self) -> bool:
        return self.peek_token().kind == NAME and self.peek_token(2).token in (":", "in")

    def parse_index_signature(self) -> None:
        """`[key: string]` or `[K in Keys as Name]`."""
        for _ in range(3):
            self.next_token()
        self.parse_type()
        if self.accept_token("as"):
            self.parse_type()
        self.expect_token("]")
