"""Decodes streamed Markdown into the code of its TypeScript and JavaScript fences, and the prose around them."""

import re
from dataclasses import replace

from forerun.sources.blocks import BlockTracker, Fence
from forerun.sources.items import COMPLETE, Boundary, Code, End, Item, Prose, end_after_complete_code
from forerun.sources.languages import LANGUAGES
from forerun.sources.reasoning import ReasoningTracker

# The start of a line is buffered until a character shows that the line cannot open, or close, a fence.
_CANNOT_OPEN = re.compile(r"[^ \t>`~*+.)0-9-]")
_CANNOT_CLOSE = re.compile(r"[^ \t`~]")
_RUNNABLE_FENCE = re.compile(rf"(?:```|~~~)[ \t{{.]*+(?:{'|'.join(LANGUAGES)})(?![\w+#-])", re.IGNORECASE)
_FIRST_WORD = re.compile(r"[\w+#-]*")

_QUOTED = "it is inside a block quotation"
_NESTED = "it is inside another fence"
_IN_OPEN_REASONING = "it follows a reasoning tag that was never closed"
_MISPLACED = "a fence runs only if it starts a line, outside indented code, HTML comments, <pre> and <blockquote>"
_MALFORMED_INFO = "its info string must start with the language, such as ts"
_OPEN_FENCE = "The reply ended inside its code fence, so the code may be incomplete. Close each fence."
_CONTAINER_ENDED = End(
    "truncated",
    "A line was not indented like the list item around its fence, which ended the code there. "
    "Write the fence at the left margin.",
)
_DRAFT_STARTED = End(
    "stream",
    "A closing reasoning tag showed that the code which had started was a draft, so the run was stopped. "
    "No code after the tag ran. Send only what is still to be done.",
    has_draft=True,
)


class MarkdownDecoder:
    """Finds fences as CommonMark defines them. Code and prose are returned as they arrive, not line by line.

    Args:
        tag: Words, such as "run" or "ts run", that the info string of a fence must have for it to run.
        expect_code: Also run a first fence that names no language.
        assume_complete: A successful end proves that the code is complete, even inside an open fence.
        starts_in_reasoning: Run no fence before a closing reasoning tag, unless the text ends without one.
    """

    def __init__(
        self,
        *,
        tag: str | None = None,
        expect_code: bool = False,
        assume_complete: bool = False,
        starts_in_reasoning: bool = False,
    ) -> None:
        if tag is not None and not (isinstance(tag, str) and tag.strip()):
            raise TypeError(f'tag must be one or more words, such as "run" or "ts run", got {tag!r}')
        self._tag = tag
        self._tag_words = frozenset((tag or "").lower().split())
        self._expect_code = expect_code
        self._assume_complete = assume_complete
        self._reasoning = ReasoningTracker(starts_in_reasoning=starts_in_reasoning)
        self._possible_answer: list[str] | None = [] if starts_in_reasoning else None  # lines before the closing tag
        self._blocks = BlockTracker()
        self._code_fence: Fence | None = None  # the open fence, if it runs
        self._last_code_fence: Fence | None = None
        self._line: list[str] = []
        self._line_type: type[Code | Prose] | None = None  # known once the line cannot open or close a fence
        self._is_line_buffered = False
        self._ignored_prefix = "\ufeff"  # a byte order mark, later the LF of a split CRLF
        self._skip_reasons: dict[str, None] = {}  # an ordered set
        self._has_returned_code = False
        self._has_draft = False
        self._draft_start = 0  # in the items of the current `feed` or `finish`
        self._error: End | None = None

    @property
    def has_code(self) -> bool:
        return self._last_code_fence is not None

    def feed(self, text: str) -> list[Item]:
        if self._ignored_prefix and text:
            text, self._ignored_prefix = text.removeprefix(self._ignored_prefix), ""
        if "\r" in text:
            self._ignored_prefix = "\n" if text[-1] == "\r" else ""
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        items: list[Item] = []
        if "\n" in text:
            *lines, text = text.split("\n")
            self._draft_start = 0
            for line in lines:
                self._end_line(line, "\n", items)
                if items and items[-1] is _DRAFT_STARTED:
                    return items
        if text:
            self._line.append(text)
            if self._line_type:
                items.append(self._line_type(text))
            elif not self._is_line_buffered:
                self._classify_line(text, items)
        if self._last_code_fence and not self._has_returned_code:
            self._has_returned_code = any(type(item) is Code for item in items)
        return items

    def finish(self, end: End = COMPLETE) -> list[Item]:
        """Return the buffered items and then the code's `End`, given the `end` of the text."""
        items: list[Item] = []
        if self._line:
            self._draft_start = 0
            self._end_line("", "", items)
        if self._error is _DRAFT_STARTED:
            return items if items and items[-1] is _DRAFT_STARTED else [*items, _DRAFT_STARTED]
        if self._possible_answer is not None:
            return [*items, *self._decode_as_answer("".join(self._possible_answer), end)]
        return [*items, self._get_code_end(end)]

    def _get_code_end(self, end: End) -> End:
        fence = self._last_code_fence
        if self._error and end.status != "stream":
            end = self._error
        elif fence and fence.is_closed:
            end = end_after_complete_code(end)
        elif fence and not end.is_error and not (self._assume_complete and end.status == "whole"):
            # A success signal is not enough: LiteLLM reports some failures as "stop".
            end = replace(end, status="unproven", is_partial=True).append_message(_OPEN_FENCE)
        notes = " ".join(f"A code fence in the reply was not run: {reason}." for reason in self._skip_reasons)
        return replace(end, has_draft=self._has_draft).append_message(notes)

    def _decode_as_answer(self, text: str, end: End) -> list[Item]:
        """The closing tag never came. Unless `end` says that the reasoning was cut off, `text` was the answer."""
        if end.is_error:
            return [end]
        decoder = MarkdownDecoder(tag=self._tag, expect_code=self._expect_code, assume_complete=self._assume_complete)
        return [item for item in (*decoder.feed(text), *decoder.finish(end)) if not isinstance(item, Prose)]

    def _classify_line(self, text: str, items: list[Item]) -> None:
        """Release the buffered start of the line if `text` shows that the line is code or prose."""
        fence = self._code_fence
        if not (_CANNOT_CLOSE if fence else _CANNOT_OPEN).search(text):
            return
        head = "".join(self._line)
        if not fence and "```" not in head and "~~~" not in head:
            self._line_type = Prose
            items.append(Prose(head))
        elif fence and not head.lstrip().startswith(fence.marker) and (code := self._blocks.get_code(head)) is not None:
            self._line_type = Code
            items.append(Code(code))
        else:
            self._is_line_buffered = True

    def _end_line(self, text: str, ending: str, items: list[Item]) -> None:
        line = "".join(self._line) + text
        line_type, self._line_type, self._is_line_buffered = self._line_type, None, False
        self._line.clear()
        if line_type and (text or ending):
            items.append(line_type(text + ending))
        if line_type is Code:
            return
        if fence := self._code_fence:
            if (code := self._blocks.get_code(line)) is not None:
                if code or ending:
                    items.append(Code(code + ending))
                return
            self._code_fence = None
            line = self._blocks.end_fence(line)
            if fence.is_closed:
                items.append(Boundary())
                if not line:
                    return
            else:
                self._error = _CONTAINER_ENDED
        if self._possible_answer is not None:
            self._possible_answer.append(line + ending)
        self._read_prose_line(line, items)
        is_opening_fence = self._code_fence and not _CANNOT_OPEN.search(line.partition(self._code_fence.marker)[0])
        if not (line_type or is_opening_fence or self._error is _DRAFT_STARTED):
            items.append(Prose(line + ending))

    def _read_prose_line(self, line: str, items: list[Item]) -> None:
        """Track reasoning and block structure through a line that is outside any fence that runs."""
        if fence := self._blocks.fence:
            if self._blocks.get_code(line) is not None:
                self._report_skipped_fence(line, _NESTED)
                return
            line = self._blocks.end_fence(line)
            if fence.is_closed and not line:
                return
        scanned = self._reasoning.scan_line(line)
        if scanned.closes_reasoning:
            self._blocks, self._possible_answer = BlockTracker(), None
            self._skip_reasons.pop(_IN_OPEN_REASONING, None)
        if scanned.has_lone_closing_tag:
            self._discard_draft(items)
        if self._reasoning.is_open:
            self._report_skipped_fence(line, _IN_OPEN_REASONING)
            return
        self._blocks.advance(scanned.answer)
        if not (fence := self._blocks.fence):
            self._report_skipped_fence(scanned.answer, _MISPLACED)
        elif not self._error and self._is_runnable(fence):
            self._code_fence = self._last_code_fence = fence

    def _discard_draft(self, items: list[Item]) -> None:
        self._has_draft = True
        draft_items = items[self._draft_start :]
        items[self._draft_start :] = [Prose(item.text) for item in draft_items if isinstance(item, Code | Prose)]
        self._draft_start = len(items)
        if self._has_returned_code:
            self._error = _DRAFT_STARTED
            items.append(_DRAFT_STARTED)
        else:
            self._last_code_fence = self._error = None
            self._skip_reasons.clear()

    def _report_skipped_fence(self, line: str, reason: str) -> None:
        if _RUNNABLE_FENCE.search(line):
            self._skip_reasons[reason] = None

    def _is_runnable(self, fence: Fence) -> bool:
        is_expected, self._expect_code = self._expect_code, False
        words = fence.info.lower().split()
        if not words:
            return is_expected
        # The language may be followed by a file name or an attribute, as in "ts:main.ts" or "ts{1}".
        language = match[0] if (match := _FIRST_WORD.match(words[0])) else ""
        if language not in LANGUAGES and words[0] not in self._tag_words:
            self._report_skipped_fence(fence.marker + fence.info, _MALFORMED_INFO)
            return False
        if fence.is_quoted:
            self._skip_reasons[_QUOTED] = None
        elif not self._tag_words.issubset([language, *words]):
            self._skip_reasons[f'its info string lacks "{self._tag}"'] = None
        else:
            return True
        return False
