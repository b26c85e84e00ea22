"""Events from inside the statement that is still being written, for prefetch and previews.

The parser keeps a stack of open nodes. `OpenCodeTracker` compares that stack with what it has already reported, so a
node that opens and closes between two calls costs no event, and a parser that nobody observes does no extra work.

    mount(<p>{getName(1)     NodeOpened: EXPRESSION_STATEMENT, CALL (ChildCompleted: mount), JSX_ELEMENT (...)
                             ProvisionalChild: getName(1)
    .first}                  ChildCompleted: getName(1).first
     is he                   NodeOpened: JSX_TEXT, TextAppended: " is he"
    re</p>);                 RootDiscarded
"""

from dataclasses import dataclass

from forerun.syntax.jsx_text import decode_jsx_text, strip_undecided_suffix
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import Node
from forerun.syntax.parser import Parser


@dataclass(frozen=True, slots=True)
class NodeOpened:
    """Push `node`, as the next child of the top node. Its children follow as events."""

    node: Node


@dataclass(frozen=True, slots=True)
class ChildCompleted:
    """The top node's next child, in its final form. It replaces the provisional child, which it contains."""

    node: Node


@dataclass(frozen=True, slots=True)
class NodeClosed:
    """Pop `node`, which becomes the provisional child of the node below it."""

    node: Node


@dataclass(frozen=True, slots=True)
class ProvisionalChild:
    """A finished node that begins the top node's next child. A suffix such as `.length` may still enclose it."""

    node: Node


@dataclass(frozen=True, slots=True)
class TextAppended:
    """More of the value of the top node, which is a JSX_TEXT."""

    text: str


@dataclass(frozen=True, slots=True)
class RootDiscarded:
    """Empty the stack: the statement or header has ended, and the parser has reported it or an error."""


type OpenCodeEvent = NodeOpened | ChildCompleted | NodeClosed | ProvisionalChild | TextAppended | RootDiscarded


class OpenCodeTracker:
    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._nodes: list[Node] = []  # Reported as open, outermost first.
        self._child_counts: list[int] = []  # How many children of each have been reported.
        self._provisional_child: Node | None = None
        self._text_node: Node | None = None
        self._text_end = 0  # The source offset up to which `_text_node` has been read.
        self._undecided_text: list[str] = []
        self._has_text = False

    def read_events(self, root_index: int) -> list[OpenCodeEvent]:
        """Return what has changed since the last call, at a cost proportional to the change.

        `root_index` is the number of compound statements that are open and already running, which enclose the root.
        """
        parser, nodes = self._parser, self._nodes
        stack = [] if parser.error else parser.open_nodes
        events: list[OpenCodeEvent] = []
        if nodes and (root_index >= len(stack) or stack[root_index] is not nodes[0]):
            events.append(RootDiscarded())
            nodes.clear()
            self._child_counts.clear()
        while nodes and not nodes[-1].is_open:
            self._report_children(events)
            self._child_counts.pop()
            self._provisional_child = nodes.pop()
            events.append(NodeClosed(self._provisional_child))
        if nodes:
            self._report_children(events)
        if root_index < len(stack):
            self._report_new_nodes(stack, root_index + len(nodes), events)
        return events

    def _report_children(self, events: list[OpenCodeEvent]) -> None:
        children = self._nodes[-1].children
        if len(children) > self._child_counts[-1]:
            events += map(ChildCompleted, children[self._child_counts[-1] :])
            self._child_counts[-1] = len(children)

    def _report_new_nodes(self, stack: list[Node], start: int, events: list[OpenCodeEvent]) -> None:
        end = start
        while end < len(stack) and stack[end].kind is not NodeKind.OPAQUE:
            end += 1
        last_event = self._read_top_node(stack[-1]) if end == len(stack) else None
        # A node waits until it has contents. Until then its kind may change, as when `a` turns out to be a label.
        while not last_event and end > start and not stack[end - 1].children:
            end -= 1
        for node in stack[start:end]:
            events.append(NodeOpened(node))
            self._nodes.append(node)
            self._child_counts.append(0)
            self._report_children(events)
        if last_event:
            events.append(last_event)

    def _read_top_node(self, top: Node) -> OpenCodeEvent | None:
        if top.kind is NodeKind.JSX_TEXT:
            return self._read_text(top)
        node = self._parser.last_closed_node
        next_child_start = top.children[-1].end if top.children else top.start
        if node is None or node is self._provisional_child or node.start < next_child_start:
            return None
        self._provisional_child = node
        return ProvisionalChild(node)

    def _read_text(self, node: Node) -> TextAppended | None:
        if node is not self._text_node:
            self._text_node, self._text_end, self._undecided_text, self._has_text = node, node.start, [], False
        source = self._parser.source
        chunk = source.slice(self._text_end, source.length)
        self._text_end = source.length
        self._undecided_text.append(chunk)
        if not chunk.strip(" \t\r\n"):
            return None
        text = "".join(self._undecided_text)
        decided_text = strip_undecided_suffix(text)
        self._undecided_text = [text[len(decided_text) :]]
        if not decided_text:
            return None
        is_continuation, self._has_text = self._has_text, True
        return TextAppended(decode_jsx_text(decided_text, is_continuation=is_continuation))
