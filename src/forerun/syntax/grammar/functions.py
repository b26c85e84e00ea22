"""Function declarations, function expressions, methods and arrow functions."""

from forerun.syntax.grammar.base import FunctionContext
from forerun.syntax.grammar.productions import Grammar
from forerun.syntax.lexer import NAME, STRING
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import OPEN_END, Definition, Function, Identifier, Node, Scoped
from forerun.syntax.scopes import Members


class FunctionGrammar(Grammar):
    def is_function_start(self) -> bool:
        if self.token != "async":
            return self.token == "function"
        next_token = self.peek_token()
        return next_token.token == "function" and not next_token.follows_newline

    def parse_function_declaration(self) -> Node:
        start, outer_context = self.start, self.context
        context = self._parse_function_keywords()
        identifier = self.parse_identifier()
        parameters = self._parse_function_signature(context)
        if self.token != "{":  # An overload.
            self._exit_function(outer_context)
            if not (self.token in (";", "}") or self.follows_newline or self.is_ambient):
                self.raise_expected("'{'")
            return self.erase_statement(start)
        self.declare_identifier(identifier, "function")
        self.open_node(Definition(NodeKind.FUNCTION_DECLARATION, start, OPEN_END, [identifier]))
        function = self._parse_function_block(start, identifier.name, parameters, outer_context)
        self.consume_without_lookahead()
        return self.add_rewrite(self.close_node(function.end, function))

    def parse_function_expression(self) -> Node:
        """The closing brace stays current."""
        start, outer_context = self.start, self.context
        context = self._parse_function_keywords()
        self.enter_scope("block", start)
        name = ""
        if self.kind == NAME:
            name = self.parse_identifier_name()
            self.scope.names[name] = "const"
        function = self._parse_function_block(start, name, self._parse_function_signature(context), outer_context)
        self.exit_scope()
        return function

    def parse_method_modifiers(self) -> tuple[FunctionContext, bool]:
        """`async`, `*`, `get` or `set` before a key. The flag says whether there was any."""
        start, context = self.start, FunctionContext()
        if self.token in ("async", "get", "set"):
            next_token = self.peek_token()
            is_async = self.token == "async"
            precedes_key = (
                next_token.kind <= STRING or next_token.token == "[" or (is_async and next_token.token == "*")
            )
            if precedes_key and not (is_async and next_token.follows_newline):
                context.is_async, context.is_accessor = is_async, not is_async
                self.next_token()
        context.is_generator = self.accept_token("*")
        return context, self.start != start

    def parse_method(
        self, start: int, context: FunctionContext, properties: list[Node] | None = None
    ) -> Function | None:
        """From the type parameters to the closing brace, which stays current. None for a signature without a body."""
        outer_context = self.context
        parameters = self._parse_function_signature(context, properties)
        if self.token == "{":
            return self._parse_function_block(start, "", parameters, outer_context)
        self._exit_function(outer_context)
        return None

    def parse_function_body(self, members: Members | None = None) -> Scoped:
        """The braces and statements of a function, or of a namespace. The closing brace stays current."""
        scope = self.enter_scope("function", self.start, has_body=members is None)
        scope.members = members
        kind = NodeKind.FUNCTION_BODY if members is None else NodeKind.NAMESPACE_BODY
        body = self.open_node(Scoped(kind, self.start, scope=scope))
        self.expect_token("{")
        while self.has_next_item("}"):
            body.children.append(self.parse_statement())
            self.ensure_token()
        self.exit_scope()
        self.close_node(self.end)
        return self.add_rewrite(body)

    def _parse_function_keywords(self) -> FunctionContext:
        """`async function*`."""
        is_async = self.accept_token("async")
        self.expect_token("function")
        return FunctionContext(is_async, self.accept_token("*"))

    def _parse_function_signature(self, context: FunctionContext, properties: list[Node] | None = None) -> list[Node]:
        """`<T>(a: T): R`. It enters the function, which the caller must exit."""
        self.context = context
        self.enter_scope("parameters", self.start)
        self.parse_type_parameters()
        parameters = self.parse_parameters(properties)
        self.parse_return_type_annotation()
        return parameters

    def _parse_function_block(
        self, start: int, name: str, parameters: list[Node], outer_context: FunctionContext
    ) -> Function:
        function = self._open_function(start, name, parameters)
        body = self.parse_function_body()
        self._exit_function(outer_context)
        self.close_node(body.end, body)
        return function

    def _open_function(self, start: int, name: str, parameters: list[Node]) -> Function:
        context = self.context
        function = Function(NodeKind.FUNCTION, start, OPEN_END, parameters, name, len(parameters), context.is_async)
        function.is_generator, function.is_accessor = context.is_generator, context.is_accessor
        return self.open_node(function)

    def _exit_function(self, outer_context: FunctionContext) -> None:
        self.exit_scope()
        self.context = outer_context

    # Arrow functions

    def parse_arrow_function(self, no_in: bool, before_colon: bool) -> Node | None:
        """The arrow function that starts at the current `(`, `<` or `async`, if there is one.

        Only its head is parsed speculatively, so its body is reported as open code.
        """
        if not self._may_start_arrow():
            return None
        start, outer_context = self.start, self.context

        def parse_head() -> tuple[list[Node], Node | None]:
            self.context = FunctionContext(is_async=self.accept_token("async"), super_calls=outer_context.super_calls)
            self.enter_scope("parameters", start)
            self.parse_type_parameters()
            parameters = [self.parse_binding_pattern("parameter")] if self.kind == NAME else self.parse_parameters()
            has_return_type = self.token == ":"
            self.parse_return_type_annotation()
            self.check_token("=>")
            if not (has_return_type and before_colon):
                return parameters, None
            # In `a ? (b) : c => d`, the `: c` is a return type only if another colon follows.
            function = self._parse_arrow_body(start, parameters, outer_context, no_in, before_colon)
            self.check_token(":")
            return parameters, function

        if not (head := self.try_parse("arrow", parse_head)):
            return None
        return head[1] or self._parse_arrow_body(start, head[0], outer_context, no_in, before_colon)

    def _may_start_arrow(self) -> bool:
        if self.token == "(" or (self.token == "<" and not self.is_jsx_enabled):
            return True
        first = self.peek_token()
        if self.token == "async":
            if first.follows_newline or first.token == "function":
                return False
            return self.peek_token(2).token == "=>" if first.kind == NAME else first.token in ("(", "<")
        # `<T,>`, `<T = A>`, `<T extends A>` and `<const T` are not tags.
        if first.kind != NAME:
            return False
        second = self.peek_token(2).token
        if second == "extends":
            return self.peek_token(3).token not in ("=", ">", "/")
        return first.token == "const" or second in (",", "=")

    def parse_unparenthesized_arrow(self, parameter: Identifier, no_in: bool, before_colon: bool) -> Node:
        """`a => ...`, once `a` has been parsed as a reference."""
        outer_context, self.context = self.context, FunctionContext(super_calls=self.context.super_calls)
        parameter.scope = self.enter_scope("parameters", parameter.start)
        self.declare_identifier(parameter, "parameter")
        return self._parse_arrow_body(parameter.start, [parameter], outer_context, no_in, before_colon)

    def _parse_arrow_body(
        self, start: int, parameters: list[Node], outer_context: FunctionContext, no_in: bool, before_colon: bool
    ) -> Node:
        if self.follows_newline:
            self.raise_error("Expected '=>' on the same line as the parameters")
        self._open_function(start, "", parameters).is_arrow = True
        self.next_token()
        has_block = self.token == "{"
        body = self.parse_function_body() if has_block else self._parse_expression_body(no_in, before_colon)
        self._exit_function(outer_context)
        function = self.close_node(body.end, body)
        if has_block:
            self.next_token(after_operand=True)
        return function

    def _parse_expression_body(self, no_in: bool, before_colon: bool) -> Node:
        scope = self.enter_scope("function", self.start, has_body=True)
        self.open_node(Scoped(NodeKind.EXPRESSION_BODY, self.start, scope=scope))
        value = self.parse_assignment(no_in, before_colon)
        self.exit_scope()
        return self.add_rewrite(self.close_node(value.end, value))
