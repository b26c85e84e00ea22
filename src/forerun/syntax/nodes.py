"""The syntax tree. node_kinds.py says which class each kind has.

`children` is in source order, and the named fields are views of it. An open node, which the parser has not finished,
is the finished node without its trailing children.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.scopes import DeclarationKind, Scope

OPEN_END = -1
"""The `end` of an open node."""

type Use = Literal["read", "call", "typeof", "write", "init"]


class Child[T: Node]:
    """A named field that reads `children[index]`."""

    def __init__(self, index: int) -> None:
        self._index = index

    def __get__(self, node: Node, owner: type) -> T:
        return node.children[self._index]  # type: ignore[return-value]


class Children:
    """A named field that reads `children[start:stop]`."""

    def __init__(self, start: int, stop: int | None = None) -> None:
        self._slice = slice(start, stop)

    def __get__(self, node: Node, owner: type) -> list[Node]:
        return node.children[self._slice]


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """A span of the source, from `start` to `end`."""

    kind: NodeKind
    start: int
    end: int = OPEN_END
    children: list[Node] = field(default_factory=list)

    @property
    def is_open(self) -> bool:
        return self.end == OPEN_END

    def strip_parentheses(self) -> Node:
        """Return the node without parentheses and type assertions: the `f` of `(f as F)!`."""
        node = self
        while node.kind is NodeKind.PARENTHESIZED:
            node = node.children[0]
        return node


@dataclass(slots=True, eq=False, repr=False)
class Scoped(Node):
    """A node whose translation depends on the scope that it opens, or else on the scope that contains it."""

    scope: Scope = field(kw_only=True)


@dataclass(slots=True, eq=False, repr=False)
class Named(Node):
    """A node that has a name, or may have one."""

    name: str = ""


class PropertyKey(Named):
    """`a`, `#a`, `"a"` or `1`. For a string, `name` is the text between the quotes, with its escapes."""

    __slots__ = ()


class Identifier(Node):
    """A reference to a variable, or its declaration if `declaration_kind` is set."""

    __slots__ = ("declaration_kind", "name", "scope", "shorthand", "use")

    def __init__(self, start: int, end: int, name: str, scope: Scope) -> None:
        self.kind = NodeKind.IDENTIFIER
        self.start = start
        self.end = end
        self.children = NO_CHILDREN
        self.name = name
        self.scope = scope
        self.use: Use = "read"
        self.declaration_kind: DeclarationKind | None = None
        self.shorthand: Literal["plain", "default"] | None = None  # `{a}` and `{a = 1}`.


NO_CHILDREN: list[Node] = []
"""Shared by leaves, and never modified."""


class Wrapper(Node):
    __slots__ = ()
    argument = Child[Node](0)


@dataclass(slots=True, eq=False, repr=False)
class Unary(Wrapper):
    """A prefix or postfix operator and its argument."""

    operator: str = ""


class Await(Scoped):
    __slots__ = ()
    argument = Child[Node](0)


@dataclass(slots=True, eq=False, repr=False)
class Binary(Node):
    """A binary operator or an assignment."""

    operator: str = ""
    left = Child[Node](0)
    right = Child[Node](1)


class Conditional(Node):
    __slots__ = ()
    test = Child[Node](0)
    consequent = Child[Node](1)
    alternate = Child[Node](2)


class Member(Node):
    """`property` is a PROPERTY_NAME in `a.b`, and any expression in `a[b]`."""

    __slots__ = ()
    object = Child[Node](0)
    property = Child[Node](1)


class Call(Node):
    __slots__ = ()
    callee = Child[Node](0)
    arguments = Children(1)


class TaggedTemplate(Node):
    __slots__ = ()
    tag = Child[Node](0)
    template = Child[Node](1)


class Property(Node):
    __slots__ = ()
    key = Child[Node](0)
    value = Child[Node](1)


@dataclass(slots=True, eq=False, repr=False)
class Function(Named):
    """Any function, arrow function, method or accessor. It opens with all of its parameters."""

    parameter_count: int = 0
    is_async: bool = False
    is_generator: bool = False
    is_arrow: bool = False
    is_accessor: bool = False
    body = Child[Scoped](-1)

    @property
    def parameters(self) -> list[Node]:
        return self.children[: self.parameter_count]


class JsxElement(Scoped):
    """`tag` is a JSX_TAG_NAME, or an expression such as `Card` or `motion.div`."""

    __slots__ = ()
    tag = Child[Node](0)
    attributes = Child[Node](1)
    contents = Children(2)


@dataclass(slots=True, eq=False, repr=False)
class JsxText(Node):
    """Text between tags, or an attribute's string."""

    text: str = ""  # With entities decoded and, between tags, with white space trimmed.


@dataclass(slots=True, eq=False, repr=False)
class VariableDeclaration(Node):
    """The children are patterns, and ASSIGNMENT nodes for those with an initialiser."""

    keyword: str = ""  # `var`, `let`, `const`, `using`, `await using`, or `import` in `import a = B.c`.


class Definition(Node):
    """A function or class declaration."""

    __slots__ = ()
    identifier = Child[Identifier](0)
    value = Child[Node](1)


@dataclass(slots=True, eq=False, repr=False)
class Container(Scoped):
    """An enum or namespace declaration."""

    is_exported: bool = False
    identifier = Child[Identifier](0)
    contents = Children(1)


@dataclass(slots=True, eq=False, repr=False)
class Import(Node):
    """The children are specifiers."""

    module: str = ""  # A string literal, with its quotes.


@dataclass(slots=True, eq=False, repr=False)
class ImportSpecifier(Node):
    """One name that an import declares."""

    imported: str | None = None  # A string literal, with its quotes, or None for the whole module.
    local = Child[Identifier](0)


@dataclass(slots=True, eq=False, repr=False)
class Erasure(Node):
    """A span that the translation leaves out, such as a type annotation."""

    replacement: str = " "


@dataclass(slots=True, eq=False, repr=False)
class Statement(Scoped):
    """A statement, or a clause such as `else` or `case 1:` among the children of its compound statement."""

    label: str = ""  # Of a LABELED statement, a `break` or a `continue`.
    labels: tuple[str, ...] = ()  # Those that name this compound statement.
    jump_target: Statement | None = None  # Of a `break` or a `continue`.
    rewrite_start: int = 0  # With `rewrite_end`, the range of `Parser.rewrite_nodes` that lies in it.
    rewrite_end: int = 0


class Loop(Statement):
    __slots__ = ()
    init = Child[Node](0)
    update = Child[Node](2)
    target = Child[Node](0)
    iterable = Child[Node](1)

    @property
    def test(self) -> Node:
        return self.children[0 if self.kind is NodeKind.WHILE else 1]

    @property
    def body(self) -> Node:
        return self.children[0 if self.kind is NodeKind.DO_WHILE else -1]


class ParserEvent(NamedTuple):
    """Progress outside functions: a compound statement's header or clause, or the end of any statement."""

    type: Literal["opened", "clause", "finished"]
    node: Statement


def walk_descendants(node: Node) -> Iterator[Node]:
    """Yield every node below `node`, in no particular order."""
    pending = [node]
    while pending:
        children = pending.pop().children
        yield from children
        pending += children


def get_bound_names(node: Node) -> list[Identifier]:
    """Return the identifiers that a declaration or a pattern binds."""
    names, pending = [], [node]
    while pending:
        node = pending.pop()
        if isinstance(node, Identifier):
            names.append(node)
        elif isinstance(node, Binary):
            pending.append(node.left)
        elif isinstance(node, Property):
            pending.append(node.value)
        else:
            pending += reversed(node.children)
    return names
