"""Edits to ranges of the source, applied in one pass that records where each copied span came from."""

from bisect import bisect_left
from collections.abc import Iterable

from forerun.protocol.instructions import Unit
from forerun.syntax import Source
from forerun.syntax.nodes import Node

type Fragment = str | Node
"""New text, or a span of the source with its edits."""

_SUFFIX, _PREFIX, _REPLACEMENT = range(3)  # The order of edits at one offset.


class Edits:
    """Inner edits must be added before outer ones, which then enclose them or replace them."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._edits: list[tuple[int, int, int, int, str]] = []  # Start, type, negated end, tie-breaker, text.

    def replace_span(self, start: int, end: int, text: str) -> None:
        self._edits.append((start, _REPLACEMENT, -end, -len(self._edits), text))

    def insert_prefix(self, offset: int, text: str) -> None:
        """Insert text that belongs to what starts at `offset`."""
        self._edits.append((offset, _PREFIX, -offset, -len(self._edits), text))

    def insert_suffix(self, offset: int, text: str) -> None:
        """Insert text that belongs to what ends at `offset`."""
        self._edits.append((offset, _SUFFIX, -offset, len(self._edits), text))

    def wrap_node(self, node: Node, prefix: str, suffix: str) -> None:
        self.insert_prefix(node.start, prefix)
        self.insert_suffix(node.end, suffix)

    def rewrite_node(self, node: Node, fragments: Iterable[Fragment]) -> None:
        """Keep the given parts of `node`, in order, and put the new text in place of what lies between them."""
        offset, text = node.start, ""
        for fragment in fragments:
            if isinstance(fragment, str):
                text += fragment
                continue
            if offset < fragment.start:
                self.replace_span(offset, fragment.start, text)
            else:
                self.insert_prefix(offset, text)
            offset, text = fragment.end, ""
        if offset < node.end:
            self.replace_span(offset, node.end, text)
        else:
            self.insert_suffix(offset, text)

    def render_unit(self, span: Node, fragments: Iterable[Fragment]) -> Unit:
        """Concatenate `fragments`, whose nodes lie within `span`."""
        edits = self._edits
        edits.sort()
        base = span.start
        original = self.source.slice(base, span.end)
        output: list[str] = []
        spans: list[int] = []
        length = 0
        for fragment in fragments:
            if isinstance(fragment, str):
                output.append(fragment)
                length += len(fragment)
                continue
            offset, end = fragment.start, fragment.end
            inner_edits = edits[bisect_left(edits, (offset, _PREFIX)) : bisect_left(edits, (end, _PREFIX))]
            inner_edits.append((end, _SUFFIX, -end, 0, ""))
            for start, _, negated_end, _, text in inner_edits:
                if start < offset:
                    continue
                spans += length, offset, start - offset
                output += original[offset - base : start - base], text
                length += start - offset + len(text)
                offset = -negated_end
        line, lines = self.source.get_line_starts(base, span.end)
        return {"text": "".join(output), "spans": spans, "line": line, "lines": lines}


def join_fragments(groups: Iterable[Iterable[Fragment]], separator: str = ",") -> list[Fragment]:
    fragments: list[Fragment] = []
    for group in groups:
        fragments += separator, *group
    return fragments[1:]
