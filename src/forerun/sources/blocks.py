"""CommonMark's block structure, a line at a time, as far as it decides where fences are."""

import re
from dataclasses import dataclass

MAX_NESTING = 32  # Every line is matched against every open container, so depth must be bounded.

_QUOTE = 0  # An open container is this, or the width of a list item's indentation.
_SPACES = re.compile(" *")
_QUOTE_MARKER = re.compile(" {0,3}> ?")
_LIST_MARKER = re.compile(r"(?:[-+*]|([0-9]{1,9})[.)])(?= |$)")
_OPENING_FENCE = re.compile(r"(`{3,}+)([^`]*)$|(~{3,})(.*)")
_CLOSING_FENCE = re.compile(
    r" {0,3}(`++|~++) *+(?=$|</|<\||<channel|\[/|\[BEGIN FINAL|◁/|assistantfinal)"
)  # A closing tag may follow on the same line.
_HEADING_OR_RULE = re.compile(r"#{1,6}(?: |$)|([-*_])(?: *+\1){2,}+ *$")
_UNDERLINE = re.compile(r"(?:=+|-+) *$")

# HTML whose content is verbatim or quoted. CommonMark hides a fence after any other tag too, but models that write
# `<answer>` mean the fence after it to run.
_HTML_BLOCKS = [
    (re.compile(start, re.IGNORECASE), re.compile(end, re.IGNORECASE))
    for start, end in [
        ("<(?:pre|script|style|textarea)(?: |>|$)", "</(?:pre|script|style|textarea)>"),
        ("<blockquote(?: |>|$)", "</blockquote>"),
        ("<!--", "-->"),
    ]
]
_TAG = r"(?:</?[a-z][\w:-]*+(?: [^<>]*+)?/?>|<\|\w++\|>) *+"  # HTML, or a special token such as `<|START_RESPONSE|>`
# Only tags, or tags and text that end in a tag just before a fence, as in "<p>Here:</p>```ts".
_HTML_TAGS = re.compile(rf"{_TAG}(?:[^<`~]*+{_TAG})*+(?:$|(?=(?:```|~~~)[^<]*+$))", re.IGNORECASE)


@dataclass(slots=True, eq=False)
class Fence:
    marker: str
    indent: int
    info: str
    is_quoted: bool
    is_closed: bool = False  # by a closing fence, as opposed to the end of its list item or quotation

    def match_closing_fence(self, line: str, column: int = 0) -> re.Match[str] | None:
        closing = _CLOSING_FENCE.match(line, column)
        return closing if closing and closing[1].startswith(self.marker) else None


class BlockTracker:
    """Tracks block quotations, list items, paragraphs and verbatim HTML. `fence` is the open fence, if any."""

    def __init__(self) -> None:
        self.fence: Fence | None = None
        self._containers: list[int] = []
        self._item_is_empty = False
        self._in_paragraph = False
        self._html_end: re.Pattern[str] | None = None

    def get_code(self, line: str) -> str | None:
        """Return what `line`, or the start of a line, adds to the open fence, or None if it ends the fence."""
        assert self.fence is not None
        if not (self._containers or self.fence.indent or self.fence.marker in line):
            return line
        expanded = line.expandtabs(4)
        matched_count, column = self._match_containers(expanded)
        if matched_count < len(self._containers) or self.fence.match_closing_fence(expanded, column):
            return None
        return _slice_from_column(line, min(_skip_spaces(expanded, column), column + self.fence.indent))

    def end_fence(self, line: str) -> str:
        """End the open fence at `line`, for which `get_code` returned None. Returns the text left for `advance`."""
        assert self.fence is not None
        fence, self.fence = self.fence, None
        expanded = line.expandtabs(4)
        matched_count, column = self._match_containers(expanded)
        if matched_count < len(self._containers):
            if fence.is_quoted:
                return line
            # A closing fence with too little indentation still shows that the code is complete.
            column = _skip_spaces(expanded, 0)
        if not (closing := fence.match_closing_fence(expanded, column)):
            return line
        del self._containers[matched_count:]
        fence.is_closed = True
        return expanded[closing.end() :]

    def advance(self, line: str) -> None:
        """Read a complete line that is outside any fence, without its line ending."""
        if not (line or self._containers or self._html_end):
            self._in_paragraph = False
            return
        line = line.expandtabs(4)
        matched_count, column = self._match_containers(line)
        self._item_is_empty = False
        if matched_count < len(self._containers):
            self._html_end = None
        if not self._html_end:
            self._open_blocks(line, column, matched_count)
        elif self._html_end.search(line, column):
            self._html_end = None

    def _match_containers(self, line: str) -> tuple[int, int]:
        """Return how many open containers the line continues, and the column after their markers."""
        column = 0
        for depth, width in enumerate(self._containers):
            if width == _QUOTE:
                if not (marker := _QUOTE_MARKER.match(line, column)):
                    return depth, column
                column = marker.end()
                continue
            start = _skip_spaces(line, column)
            if start == len(line):
                if self._item_is_empty and depth == len(self._containers) - 1:
                    return depth, column
            elif start - column < width:
                return depth, column
            column = min(start, column + width)
        return len(self._containers), column

    def _open_blocks(self, line: str, column: int, depth: int) -> None:
        while True:
            start = _skip_spaces(line, column)
            interrupts_paragraph = self._in_paragraph and depth == len(self._containers)
            if start == len(line) or (start - column >= 4 and not self._in_paragraph):
                break
            if start - column < 4:
                if (interrupts_paragraph and _UNDERLINE.match(line, start)) or self._open_leaf(
                    line, column, start, depth
                ):
                    break
                if depth < MAX_NESTING and (
                    opened := self._match_new_container(line, column, start, interrupts_paragraph)
                ):
                    width, column = opened
                    self._containers[depth:] = [width]
                    self._item_is_empty = width != _QUOTE and column == len(line)
                    self._in_paragraph = False
                    depth += 1
                    continue
            # Plain text. It continues an open paragraph even without its containers' markers.
            if not self._in_paragraph:
                del self._containers[depth:]
                self._in_paragraph = True
            return
        del self._containers[depth:]
        self._in_paragraph = False

    def _open_leaf(self, line: str, column: int, start: int, depth: int) -> bool:
        """Open the fence, HTML, heading or thematic break at `start`. Returns False if there is none."""
        indent = start - column
        if line[start] == "<":
            for opening, end in _HTML_BLOCKS:
                if opening.search(line, start):
                    self._html_end = None if end.search(line, start) else end
                    return True
            if tags := _HTML_TAGS.match(line, start):
                start = tags.end()
                if start == len(line):
                    return True
        if fence := _OPENING_FENCE.match(line, start):
            info = (fence[2] or fence[4] or "").strip()
            self.fence = Fence(fence[1] or fence[3], indent, info, is_quoted=_QUOTE in self._containers[:depth])
            return True
        return _HEADING_OR_RULE.match(line, start) is not None

    @staticmethod
    def _match_new_container(line: str, column: int, start: int, interrupts_paragraph: bool) -> tuple[int, int] | None:
        """Return the quotation or list item that opens at `start`, and the column of its content."""
        if quote := _QUOTE_MARKER.match(line, column):
            return _QUOTE, quote.end()
        if not (marker := _LIST_MARKER.match(line, start)):
            return None
        content = _skip_spaces(line, marker.end())
        if interrupts_paragraph and (content == len(line) or int(marker[1] or 1) != 1):
            return None
        if content == len(line):
            return marker.end() + 1 - column, content
        if content - marker.end() > 4:
            content = marker.end() + 1
        return content - column, content


def _skip_spaces(line: str, column: int) -> int:
    spaces = _SPACES.match(line, column)
    assert spaces is not None
    return spaces.end()


def _slice_from_column(line: str, column: int) -> str:
    """Return `line` from `column` on. What is left of a tab that spans the column becomes spaces."""
    index = reached = 0
    while reached < column:
        reached += 4 - reached % 4 if line[index] == "\t" else 1
        index += 1
    return " " * (reached - column) + line[index:]
