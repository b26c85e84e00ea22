"""The state of translating one span of the program into one unit.

A variable declared inside the span stays a JavaScript variable. Any other lives in a cell in the worker, and `x`
becomes `$fr$r$x.v`, where `$fr$r$x` is a lazy binding that finds the cell when it is first used.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from forerun.compiler import generated_names as names
from forerun.compiler.edits import Edits
from forerun.syntax import Source
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import Identifier, Use, VariableDeclaration, get_bound_names
from forerun.syntax.scopes import Scope

WHOLE_PROGRAM = -1
"""The `start` of a translation that contains every scope."""

type Rules = dict[NodeKind, Callable[[Translation, Any], None]]
"""For each kind of rewrite node, the function that adds its edits."""


@dataclass(frozen=True, slots=True)
class Dialect:
    """The session's options that change the translation."""

    jsx_factory: str = "React.createElement"
    jsx_fragment: str = "React.Fragment"
    prefetch: bool = False
    ui: bool = False

    @property
    def has_prediction(self) -> bool:
        return self.prefetch or self.ui


class Translation(Edits):
    """The scopes that begin at or after `start` are inside the span."""

    def __init__(self, source: Source, dialect: Dialect, start: int) -> None:
        super().__init__(source)
        self.dialect = dialect
        self.start = start
        self.bindings: dict[str, tuple[str, str]] = {}  # The variable name and mode of each lazy binding.
        self.outer_declarations: list[Identifier] = []  # Of variables whose scope is outside the span.
        self.exit_labels: set[str] = set()  # Of jumps that leave the span, with "" for a jump without a label.

    def get_storage(self, name: str, scope: Scope, use: Use) -> str | None:
        """Return the property that holds a variable, or None if it is a JavaScript variable."""
        owner = scope.resolve_name(name)
        if owner.members is not None and name not in owner.names:
            return f"{names.get_members_name(owner.start)}.{name}"
        if owner.start >= self.start or name == "arguments":
            return None
        return self.get_cell(name, use)

    def get_cell(self, name: str, use: Use) -> str:
        mode = names.BINDING_MODES[use]
        binding = names.get_binding_name(name, mode)
        self.bindings[binding] = name, mode
        return f"{binding}.v"

    def get_reference(self, name: str, scope: Scope, use: Use) -> str:
        storage = self.get_storage(name, scope, use)
        return f"(0,{storage})" if storage and use == "call" else storage or name

    def declare_variable(self, identifier: Identifier) -> str:
        """Return the start of a statement that initialises the variable."""
        storage = self.get_storage(identifier.name, identifier.scope, "init")
        if storage:
            self.outer_declarations.append(identifier)
        return f"{storage}=" if storage else f"let {identifier.name}="

    def becomes_assignment(self, declaration: VariableDeclaration) -> bool:
        identifiers = get_bound_names(declaration)
        if not identifiers:
            return False
        first = identifiers[0]
        if declaration.keyword == "var" and first.scope.is_outside_functions():
            return self.start != WHOLE_PROGRAM
        return self.get_storage(first.name, first.scope, first.use) is not None
