"""Entry functions: a default export is called or mounted, and a `main` or `run` that nothing calls is reported.

The worker decides at the end of the run, from whether the program has read the function's variable. A read that
cannot lead to a call, as in an unused `const o = { main }`, is found here and does not count.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from forerun.compiler import generated_names as names
from forerun.compiler.translation import Dialect, Translation
from forerun.compiler.units import build_unit, capture_value
from forerun.protocol.instructions import EntryPoint
from forerun.syntax import Parser
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import (
    Binary,
    Call,
    Definition,
    Function,
    Identifier,
    Node,
    Property,
    Statement,
    VariableDeclaration,
    walk_descendants,
)

_ANONYMOUS = "anonymous function"
_REPORTED_NAMES = ("main", "run", _ANONYMOUS)
_VIEW_FUNCTIONS = ("mount", "ask")
_PLAIN_PROPERTY = re.compile(r"\s*\.\s*(?!call\b|apply\b|bind\b)")


class EntryPointFinder:
    def __init__(self, parser: Parser, dialect: Dialect) -> None:
        self._parser = parser
        self._dialect = dialect
        self._definitions: dict[str, Node] = {}  # The initial value of each top-level variable.
        self._unused_offsets: set[int] = set()  # Of each identifier that is a whole statement, as in `main;`.

    def add_statement(self, statement: Statement) -> None:
        """Record what a top-level declaration or expression statement defines."""
        declaration = statement.children[0]
        if statement.kind is NodeKind.EXPRESSION_STATEMENT:
            expression = declaration.strip_parentheses()
            if isinstance(expression, Function) and expression.is_async:
                self._definitions[_ANONYMOUS] = expression
            elif isinstance(expression, Identifier):
                self._unused_offsets.add(expression.start)
        elif isinstance(declaration, Definition):
            self._definitions[declaration.identifier.name] = declaration.value
        elif isinstance(declaration, VariableDeclaration):
            for declarator in declaration.children:
                if isinstance(declarator, Binary) and isinstance(declarator.left, Identifier):
                    self._definitions[declarator.left.name] = declarator.right.strip_parentheses()

    def is_uncalled_wrapper(self, statement: Statement) -> bool:
        """Whether the first statement is `(async () => {...});`, which is then called."""
        function = statement.children[0].strip_parentheses()
        is_first = statement.start == self._parser.program_start
        return is_first and isinstance(function, Function) and function.is_async and not function.parameter_count

    def build_instructions(self) -> list[EntryPoint]:
        export = self._parser.default_export
        instructions = [self._build_default_export(export)] if export else []
        for name in _REPORTED_NAMES:
            value = self._definitions.get(name)
            if isinstance(value, Function) and not (export and self._resolve_alias(export.name) == name):
                # The worker takes a name with a space for a description, which no program can have read.
                is_only_mentioned = name in self._references and not self._may_be_called(name)
                instructions.append(
                    EntryPoint(f"function `{name}`" if is_only_mentioned else name, value.start, value.end)
                )
        return instructions

    def _build_default_export(self, export: Identifier) -> EntryPoint:
        name = self._resolve_alias(export.name)
        value = self._definitions.get(name)
        translation = Translation(self._parser.source, self._dialect, export.start)
        reference, result = translation.get_cell(export.name, "read"), names.DEFAULT_EXPORT
        if self._dialect.ui and self._is_component(name, value):
            mount, react = translation.get_cell("mount", "read"), translation.get_cell("React", "read")
            expression = f"void(0,{mount})({react}.createElement({reference}))"
        elif value and value.kind is NodeKind.CLASS:
            expression = "void 0"
        else:
            expression = f'typeof {reference}==="function"?await(0,{reference})():{reference}'
            if self._dialect.ui:  # An async component returns its view.
                mount, react = translation.get_cell("mount", "read"), translation.get_cell("React", "read")
                expression = (
                    f"({result}=>{react}.isValidElement({result})?void(0,{mount})({result}):{result})({expression})"
                )
        # The empty span gives errors the location of the export.
        location = Node(NodeKind.ELISION, export.start, export.start)
        unit = build_unit(translation, export, capture_value(location, expression))
        # No program can read the variable `default`, so that name makes the instruction unconditional.
        return EntryPoint(name if self._may_be_called(name) else "default", export.start, export.end, unit)

    def _resolve_alias(self, name: str) -> str:
        """Return `main` for the `start` of `const start = main`, or for the `default` of `export default (main)`."""
        visited_names = {name}
        while isinstance(value := self._definitions.get(name), Identifier) and value.name not in visited_names:
            visited_names.add(name := value.name)
        return name

    def _is_component(self, name: str, value: Node | None) -> bool:
        if isinstance(value, Call) and value.arguments:  # `memo(App)`
            inner = value.arguments[0]
            if isinstance(inner, Identifier):
                return self._is_component(inner.name, None)
            return isinstance(inner, Function) and self._is_component(inner.name, inner)
        if value is None:
            return name[:1].isupper()
        if value.kind is NodeKind.CLASS:
            return self._returns_view(
                [node for node in self._parser.rewrite_nodes if value.start <= node.start < value.end]
            )
        if not isinstance(value, Function) or value.is_async:
            return False
        nodes = list(walk_descendants(value))
        return self._returns_view(nodes) or (name[:1].isupper() and not any(map(is_view_function, nodes)))

    @staticmethod
    def _returns_view(nodes: list[Node]) -> bool:
        return any(node.kind is NodeKind.JSX_ELEMENT for node in nodes) and not any(map(is_view_function, nodes))

    def _may_be_called(self, name: str) -> bool:
        """False if the function `name` is only inspected, or stored in top-level variables that nothing calls."""
        holders = {
            identifier.start: holder
            for holder, value in self._definitions.items()
            for identifier in _find_stored_identifiers(value)
        }
        function = self._definitions.get(name)
        pending_names, visited_names = [name], {name}
        while pending_names:
            for node in self._references.get(pending_names.pop(), ()):
                is_recursive = isinstance(function, Function) and function.start <= node.start < function.end
                if holder := holders.get(node.start):
                    pending_names += {holder} - visited_names
                    visited_names.add(holder)
                elif not (is_recursive or self._is_inspection(node, is_function=node.name == name)):
                    return True
        return False

    def _is_inspection(self, node: Identifier, *, is_function: bool) -> bool:
        """`typeof main`, `main;` or `App.displayName`. A property of any other value may be the function."""
        if node.use == "typeof" or node.start in self._unused_offsets:
            return True
        return is_function and bool(_PLAIN_PROPERTY.match(self._parser.source.slice(node.end, node.end + 40)))

    @cached_property
    def _references(self) -> dict[str, list[Identifier]]:
        """By name. Read it only once the program is complete."""
        references = defaultdict(list)
        for node in self._parser.rewrite_nodes:
            if isinstance(node, Identifier) and not node.declaration_kind:
                references[node.name].append(node)
        return dict(references)


def _find_stored_identifiers(value: Node) -> Iterator[Identifier]:
    """Yield the variables that `value` only stores: the `a` and `b` of `{ a, list: [b], c: f(c) }`."""
    pending = [value]
    while pending:
        node = pending.pop().strip_parentheses()
        if isinstance(node, Identifier):
            yield node
        elif isinstance(node, Property):
            pending.append(node.children[-1])
        elif node.kind in (NodeKind.OBJECT, NodeKind.ARRAY):
            pending += node.children


def is_view_function(node: Node) -> bool:
    return (
        isinstance(node, Identifier) and node.name in _VIEW_FUNCTIONS and node.scope.resolve_name(node.name).start < 0
    )
