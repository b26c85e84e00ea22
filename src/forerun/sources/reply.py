"""Decodes the events of a model's reply into one program."""

from collections import deque
from dataclasses import replace

from forerun.sources.calls import CallRouter, ItemSink
from forerun.sources.items import (
    MISSING_FINISH_REASON,
    Boundary,
    Code,
    End,
    Item,
    Prose,
    end_after_complete_code,
)
from forerun.sources.markdown import MarkdownDecoder
from forerun.sources.parts import CallStart, TextDelta
from forerun.sources.providers import ReplyReader
from forerun.tool_name import TOOL_NAME

_FENCE_AND_CALL = End("stream", f"The reply has code in a fence and then in a {TOOL_NAME} call. Only the fence ran.")


class ReplyDecoder:
    """Decodes the reply's fences or its calls of the code tool, whichever come first.

    Never both: a model that shows its code and also calls the tool with it means it to run once.
    """

    def __init__(self, reader: ReplyReader, markdown: MarkdownDecoder) -> None:
        self._reader = reader
        self._markdown = markdown
        self._router = CallRouter(TOOL_NAME, self._open_queue)
        self._queues: deque[deque[Item]] = deque()  # one for each unfinished call, since calls may interleave
        self._has_calls = False
        self._needs_separator = False
        self._has_draft = False
        self._notes: list[str] = []

    def feed(self, event: object) -> list[Item]:
        items: list[Item] = []
        for part in self._reader.read(event):
            if type(part) is TextDelta and not self._has_calls:
                items += self._markdown.feed(part.text)
            elif isinstance(part, End):
                items += self.finish(part)
            else:
                if isinstance(part, CallStart) and part.name == TOOL_NAME and not self._has_calls:
                    items += self._finish_markdown()
                self._router.feed(part)
                items += self._drain_queues()
                if isinstance(part, TextDelta | Prose):
                    items.append(Prose(part.text))
        return items

    def finish(self, end: End) -> list[Item]:
        if not self._has_calls:
            return self._markdown.finish(end)
        self._router.feed(end)
        items = self._drain_queues()
        notes = [note for note in dict.fromkeys(n.removeprefix(end.message).strip() for n in self._notes) if note]
        end = end_after_complete_code(end).append_message(" ".join(notes))
        return [*items, replace(end, has_draft=self._has_draft)]

    def _finish_markdown(self) -> list[Item]:
        self._has_calls = True
        *items, end = self._markdown.finish(MISSING_FINISH_REASON)
        assert isinstance(end, End)
        self._has_draft = end.has_draft
        if end.status == "stream":
            return [*items, end]
        return [*items, _FENCE_AND_CALL] if self._markdown.has_code else items

    def _open_queue(self, start: CallStart) -> ItemSink:
        self._queues.append(deque())
        return self._queues[-1].extend

    def _drain_queues(self) -> list[Item]:
        items: list[Item] = []
        while self._queues and self._queues[0]:
            item = self._queues[0].popleft()
            if isinstance(item, End) and item.status == "whole":
                self._queues.popleft()
                self._needs_separator = True
                self._notes.append(item.message)
                item = Boundary()
            elif self._needs_separator and isinstance(item, Code):
                self._needs_separator = False
                item = Code("\n" + item.text)
            items.append(item)
        return items
