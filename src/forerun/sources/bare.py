"""Decodes text that should be bare code, but that a model may have wrapped in a fence."""

import re
from typing import TYPE_CHECKING

from forerun.sources.items import COMPLETE, Code, End, Item
from forerun.sources.languages import LANGUAGES

if TYPE_CHECKING:
    from forerun.sources.markdown import MarkdownDecoder

# No working program starts with three backticks: that would call an empty string. `~~~x` is one, though.
_FENCE = re.compile(rf"```|~{{3,}}[ \t]*(?:(?:{'|'.join(LANGUAGES)})(?:[ \t][\w \t]*)?)?[\r\n]", re.IGNORECASE)
_UNDECIDED = re.compile(r"`{0,2}|~{1,2}|~{3,40}[\w \t]{0,40}")


class BareDecoder:
    """Passes code through, or reads the text as Markdown if it starts with a fence."""

    def __init__(self, *, assume_complete: bool = False, starts_in_reasoning: bool = False) -> None:
        self._assume_complete = assume_complete
        self._starts_in_reasoning = starts_in_reasoning
        self._leading_whitespace: list[str] = []
        self._head = ""
        self._is_bare = False
        self._markdown: MarkdownDecoder | None = None

    def feed(self, text: str) -> list[Item]:
        if not text:
            return []
        if self._is_bare:
            return [Code(text)]
        if self._markdown:
            return self._markdown.feed(text)
        if not self._head:
            if not self._leading_whitespace:
                text = text.removeprefix("\ufeff")
            rest = text.lstrip(" \t\r\n")
            self._leading_whitespace.append(text[: len(text) - len(rest)])
            text = rest
        self._head += text
        if _FENCE.match(self._head):
            from forerun.sources.markdown import MarkdownDecoder  # Bare code does not pay for the import.

            self._markdown = MarkdownDecoder(
                expect_code=True, assume_complete=self._assume_complete, starts_in_reasoning=self._starts_in_reasoning
            )
            return self._markdown.feed(self._head)
        return [] if _UNDECIDED.fullmatch(self._head) else self._release_head()

    def finish(self, end: End = COMPLETE) -> list[Item]:
        if self._markdown:
            return self._markdown.finish(end)
        return [end] if self._is_bare else [*self._release_head(), end]

    def _release_head(self) -> list[Item]:
        self._is_bare = True
        text = "".join(self._leading_whitespace) + self._head
        return [Code(text)] if text else []
