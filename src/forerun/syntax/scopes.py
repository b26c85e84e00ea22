"""Lexical scopes, and the early errors for conflicting declarations."""

from typing import Literal

from forerun.syntax.source import ParseError

type ScopeKind = Literal["function", "parameters", "catch", "block"]
"""`function` is where `var` stops. `parameters` and `catch` enclose a body, whose names may not repeat theirs."""

type DeclarationKind = Literal["var", "let", "const", "function", "class", "parameter", "merged"]
"""`merged` is an enum or a namespace."""


class Members(dict[str, "Members"]):
    """What all blocks of one enum or namespace export, each with its own members."""

    def __init__(self) -> None:
        self.outer_references: set[str] = set()  # Names that the blocks so far resolved in an enclosing scope.


class Scope:
    """`start` is the scope's offset in the source, or -1 for the top level."""

    __slots__ = ("body_start", "has_await", "hoisted_names", "kind", "members", "merged", "names", "parent", "start")

    def __init__(self, kind: ScopeKind, start: int, parent: Scope | None) -> None:
        self.kind = kind
        self.start = start
        self.parent = parent
        self.names: dict[str, DeclarationKind] = {}
        self.hoisted_names: set[str] = set()  # Of `var` declarations that pass through it.
        self.members: Members | None = None  # Of the enum or namespace whose body this is.
        self.merged: dict[str, Members] = {}  # The members of each enum and namespace declared here.
        self.has_await = False  # At any depth.
        self.body_start: int | None = None  # Where generated code that reads its names can be inserted.

    def declare_name(self, name: str, kind: DeclarationKind, offset: int) -> None:
        scope = self
        has_conflict = False
        if kind == "var":
            while scope.kind != "function" and scope.parent:
                has_conflict |= scope.names.get(name, "parameter") != "parameter"
                scope.hoisted_names.add(name)
                scope = scope.parent
        if scope.kind == "function" and kind in ("var", "function"):
            has_conflict |= scope.names.get(name, "var") not in ("var", "function")
        else:
            parent = scope.parent
            has_conflict = name in scope.names or name in scope.hoisted_names
            if parent and parent.kind in ("parameters", "catch") and kind != "parameter":
                has_conflict |= name in parent.names
        if has_conflict:
            raise ParseError(f"Identifier '{name}' has already been declared", offset)
        scope.names[name] = kind

    def resolve_name(self, name: str) -> Scope:
        """Return the scope that declares `name` in the text so far, else the top-level scope."""
        scope = self
        while scope.parent and name not in scope.names and not (scope.members and name in scope.members):
            scope = scope.parent
        return scope

    def is_outside_functions(self) -> bool:
        scope = self
        while scope.kind != "function" and scope.parent:
            scope = scope.parent
        return scope.parent is None
