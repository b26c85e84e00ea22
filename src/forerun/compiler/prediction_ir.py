"""The syntax tree as JSON, for the worker's predictor. worker/prediction/ir.js decodes it.

A node is `[kind, value, id, *children]`, and an identifier is the string `"scope:name"`:

    read(id + 1)    ["call", null, 0, "-1:read", ["binary", "+", 0, "7:id", ["number", "1", 0]]]

A node that is sent as open code gets an id. When it occurs again, only the children that have not been sent follow, so
the cost is linear in the source.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from forerun.compiler.await_probes import get_function_key
from forerun.syntax import nodes, open_code
from forerun.syntax.node_kinds import FOR_EACH_KINDS, NodeKind
from forerun.syntax.nodes import Node
from forerun.syntax.source import Source

type EncodedNode = str | list[object]

_MAX_DEPTH = 120
_HEADER_LENGTHS = {NodeKind.WHILE: 1, NodeKind.FOR: 3, **dict.fromkeys(FOR_EACH_KINDS, 2)}
_KINDS_WITHOUT_CHILDREN = frozenset((NodeKind.EMPTY_STATEMENT, NodeKind.NAMESPACE_DECLARATION))
_KEYWORD_VALUES = {"true": True, "false": False, "null": None}
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]+)\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\r\n|.))|\r\n?", re.DOTALL)
_ESCAPED_CHARACTERS = {
    **dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True)),
    **dict.fromkeys(("\r\n", "\r", "\n", "\u2028", "\u2029"), ""),
}
_DEFAULT_EXPORT = re.compile(r"export\s+default\b")
_MAX_WORD_LENGTH = 24
_PARTIAL_WORD = re.compile(rf"(?<![\w'])[A-Za-z0-9\u00c0-\u052f']{{1,{_MAX_WORD_LENGTH}}}\Z")


@dataclass(slots=True)
class _SentNode:
    id: int
    child_count: int = 0


class PredictionEncoder:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._sent_nodes: dict[Node, _SentNode] = {}
        self._open_nodes: list[Node] = []
        self._open_statements: set[Node] = set()
        self._partial_word = ""

    def encode_node(self, node: Node) -> EncodedNode | None:
        """Encode a statement or clause. The body of an open compound statement follows in later calls."""
        if node in self._open_statements:
            self._open_statements.remove(node)
            return self._encode(node.children[-1]) if node.kind is NodeKind.DO_WHILE else None
        if not node.is_open:
            return self._encode(node)
        self._open_statements.add(node)
        return self._encode(node, child_count=_HEADER_LENGTHS.get(node.kind, 0))

    def encode_events(self, events: Iterable[open_code.OpenCodeEvent]) -> list[list[object]]:
        encoded: list[list[object]] = []
        for event in events:
            if isinstance(event, open_code.TextAppended):
                self._partial_word += event.text
            else:
                self._partial_word = ""
                encoded.append(self._encode_event(event))
        if text := self._take_complete_words():
            encoded.append(["text", text])
        return encoded

    def _encode_event(self, event: open_code.OpenCodeEvent) -> list[object]:
        match event:
            case open_code.NodeOpened(node):
                self._open_nodes.append(node)
                return ["open", self._encode(node, child_count=0, is_retained=True)]
            case open_code.ChildCompleted(node):
                self._sent_nodes[self._open_nodes[-1]].child_count += 1
                return ["child", self._encode(node)]
            case open_code.NodeClosed(node):
                self._open_nodes.pop()
                return ["close", self._encode(node)]
            case open_code.ProvisionalChild(node):
                return ["provisional", self._encode(node, is_retained=True)]
            case _:
                self._sent_nodes.clear()
                self._open_nodes.clear()
                return ["discard"]

    def _take_complete_words(self) -> str:
        """Return the pending JSX text, except for a last word that the next chunk may continue."""
        text, end = self._partial_word, self._source.length
        if not text:
            return ""
        found = _PARTIAL_WORD.search(text, max(0, len(text) - _MAX_WORD_LENGTH))
        self._partial_word = found[0] if found and self._source.slice(end - 1, end) == text[-1] else ""
        return text.removesuffix(self._partial_word)

    def _encode(
        self, node: Node, depth: int = 0, child_count: int | None = None, is_retained: bool = False
    ) -> EncodedNode:
        if isinstance(node, nodes.Identifier):
            return f"{node.scope.resolve_name(node.name).start}:{node.name}"
        if depth > _MAX_DEPTH:
            return ["opaque", None, 0]
        children = node.children
        encoded: list[object] = [*self._describe_node(node), 0]
        sent = self._sent_nodes.get(node)
        if not sent and is_retained:
            sent = self._sent_nodes[node] = _SentNode(len(self._sent_nodes) + 1)
        if sent:
            encoded[2] = sent.id
            children = children[sent.child_count : child_count]
            sent.child_count += len(children)
        elif child_count is not None:
            children = children[:child_count]
        if children and node.kind not in _KINDS_WITHOUT_CHILDREN:
            encoded += [self._encode(child, depth + 1) for child in children]
        return encoded

    def _describe_node(self, node: Node) -> tuple[str, object]:
        """Return the node's kind, and what the predictor needs besides its children."""
        kind = node.kind
        if kind is NodeKind.LITERAL:
            return self._describe_literal(self._source.slice(node.start, node.end))
        match node:
            case nodes.Function():
                return kind, {
                    "parameterCount": node.parameter_count,
                    "name": node.name,
                    "isAsync": node.is_async,
                    "isArrow": node.is_arrow,
                    "isGenerator": node.is_generator,
                    "isAccessor": node.is_accessor,
                    "key": None if node.is_open else get_function_key(self._source, node.body),
                }
            case nodes.Named():
                return kind, node.name
            case nodes.JsxText():
                return kind, "" if node.is_open else node.text
            case nodes.Unary() if kind is NodeKind.UPDATE and node.children and node.start == node.argument.start:
                return "postfix update", node.operator
            case nodes.Binary() | nodes.Unary():
                return kind, node.operator
            case nodes.VariableDeclaration():
                return kind, node.keyword
            case nodes.Await():
                return kind, node.start
            case nodes.Loop():
                return kind, {"start": node.start, "labels": node.labels}
            case nodes.Statement() if kind is NodeKind.DECLARATION_STATEMENT:
                head = self._source.slice(node.start, min(node.start + 24, self._source.length))
                return kind, {"isDefaultExport": _DEFAULT_EXPORT.match(head) is not None}
            case nodes.Statement():
                return kind, node.label
        if kind is NodeKind.REGULAR_EXPRESSION:
            return kind, self._source.slice(node.start + 1, node.end).rsplit("/", 1)
        return kind, self._get_template_strings(node) if kind is NodeKind.TEMPLATE and not node.is_open else None

    def _describe_literal(self, text: str) -> tuple[str, object]:
        if text[0] in "'\"":
            return NodeKind.LITERAL, _decode_escapes(text[1:-1])
        if text in _KEYWORD_VALUES:
            return NodeKind.LITERAL, _KEYWORD_VALUES[text]
        return "number", text.replace("_", "")

    def _get_template_strings(self, node: Node) -> list[str]:
        starts = [node.start, *(child.end for child in node.children)]
        ends = [*(child.start for child in node.children), node.end]
        strings = []
        for start, end in zip(starts, ends, strict=True):
            text = self._source.slice(start, end)
            text = text[1:] if start == node.start else text.partition("}")[2]
            strings.append(_decode_escapes(text[:-1] if end == node.end else text.rpartition("${")[0]))
        return strings


def _decode_escapes(text: str) -> str:
    return _ESCAPE.sub(_decode_escape, text)


def _decode_escape(escape: re.Match[str]) -> str:
    if digits := escape[1] or escape[2] or escape[3]:
        return chr(min(int(digits, 16), 0x10FFFF))
    return _ESCAPED_CHARACTERS.get(escape[4], escape[4]) if escape[4] else "\n"
