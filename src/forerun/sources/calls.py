"""Tool calls among the parts of a reply: the code of the code tool's calls, and the raw arguments of all calls.

A closing JSON quote alone does not prove that code is complete, because vLLM adds one at the token limit. A call is
confirmed when the model goes on to something else, or when the reply ends successfully.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from forerun.sources.arguments import ArgumentsDecoder
from forerun.sources.bare import BareDecoder
from forerun.sources.finish_reasons import Outcome, get_outcome
from forerun.sources.items import COMPLETE, UNREPORTED_FINISH_REASON, Boundary, End, Item, end_after_complete_code
from forerun.sources.parts import CallDelta, CallEnd, CallStart, Part, TextDelta
from forerun.sources.reasoning import has_lone_closing_tag

_INCOMPLETE_CALL = End("truncated", "The provider marked the call as incomplete.")
_AFTER_DRAFT = End(
    "truncated",
    "This code was not run: a call before it was inside your reasoning, and has already run. "
    "Send only what is still to be done.",
)


class CallDecoder:
    """Decodes the code of one call. Nothing is returned after an `End`."""

    def __init__(self, *, freeform: bool = False, field: str = "code") -> None:
        self._decoder = BareDecoder(assume_complete=True) if freeform else ArgumentsDecoder(field)
        self._code_end: End | None = None  # set once the arguments have closed
        self._is_confirmed = False
        self._is_finished = False

    def feed(self, text: str) -> list[Item]:
        if self._is_finished or self._code_end:
            return []
        items = self._decoder.feed(text)
        return items if not items or type(items[-1]) not in (Boundary, End) else self._withhold_end(items)

    def close(self, *, is_complete: bool = True) -> list[Item]:
        """Record that no more arguments follow. An error waits for `finish`, which has the finish reason."""
        if self._is_finished or (self._code_end and is_complete):
            return []
        items = self._decoder.finish(COMPLETE if is_complete else _INCOMPLETE_CALL)
        end = items.pop() if items else None
        self._code_end = end if is_complete and isinstance(end, End) else _INCOMPLETE_CALL
        return [item for item in items if not isinstance(item, Boundary)]

    def confirm(self, *, defer_end: bool) -> list[Item]:
        """Record that the reply has continued past this call. With `defer_end`, the `End` waits for `finish`."""
        if self._is_finished or self._is_confirmed or not self._code_end:
            return []
        if self._code_end.is_error:
            self._is_finished = True
            return [self._code_end]
        self._is_confirmed, self._is_finished = True, not defer_end
        return [Boundary()] if defer_end else [Boundary(), self._code_end]

    def finish(self, end: End) -> list[Item]:
        """Return the last items, given how the reply ended."""
        if self._is_finished:
            return []
        self._is_finished = True
        items: list[Item] = []
        if (code_end := self._code_end) is None:
            *items, last = self._decoder.finish(end)
            assert isinstance(last, End)
            code_end = last
        if end.is_error and not self._is_confirmed:
            return [*items, end]
        if code_end.status != "whole":
            return [*items, code_end]
        if end is UNREPORTED_FINISH_REASON and not self._is_confirmed:
            return [*items, end]
        note = "" if code_end.message == end.message else code_end.message
        return [*items, Boundary(), end_after_complete_code(end).append_message(note)]

    def _withhold_end(self, items: list[Item]) -> list[Item]:
        if isinstance(last := items[-1], End):
            if last.is_error:
                self._is_finished = True
                return [item for item in items if not isinstance(item, Boundary)]
            self._code_end = last
            items.pop()
        while items and isinstance(items[-1], Boundary):
            items.pop()
        return items


type ItemSink = Callable[[list[Item]], object]


class CallRouter:
    """Routes one reply's parts to a decoder for each call of the tool `name`.

    `open_sink` is called at the start of each such call, and returns the function that receives its items.
    """

    def __init__(self, name: str, open_sink: Callable[[CallStart], ItemSink], *, defer_end: bool = False) -> None:
        self._name = name
        self._open_sink = open_sink
        self._defer_end = defer_end
        self._calls: list[tuple[CallDecoder, ItemSink]] = []
        self._calls_by_key: dict[object, tuple[CallDecoder, ItemSink]] = {}
        self._text_after_first_call: list[str] = []

    def feed(self, part: Part) -> None:
        match part:
            case CallDelta() if call := self._calls_by_key.get(part.key):
                call[1](call[0].feed(part.text))
            case CallEnd() if call := self._calls_by_key.get(part.key):
                call[1](call[0].close(is_complete=part.is_complete))
            case TextDelta() if self._calls:
                self._text_after_first_call.append(part.text)
                if part.text.strip():  # A server may flush buffered white space when the reply is cut off.
                    self._confirm_calls()
            case CallStart():
                if call := self._calls_by_key.pop(part.key, None):  # Some servers give all calls the same key.
                    call[1](call[0].close())
                self._confirm_calls()
                if part.name == self._name and has_lone_closing_tag("".join(self._text_after_first_call)):
                    self._open_sink(part)([_AFTER_DRAFT])  # A server has parsed a draft as a call.
                elif part.name == self._name:
                    self._calls.append((CallDecoder(freeform=part.freeform), self._open_sink(part)))
                    self._calls_by_key[part.key] = self._calls[-1]
            case End():
                for decoder, sink in self._calls:
                    sink(decoder.finish(part))

    def _confirm_calls(self) -> None:
        for decoder, sink in self._calls:
            sink(decoder.confirm(defer_end=self._defer_end))


@dataclass(frozen=True)
class ToolCall:
    """`arguments` is JSON text, or the input of a free-form tool."""

    id: str
    name: str
    arguments: str
    freeform: bool = False


@dataclass(slots=True)
class _CollectedCall:
    start: CallStart
    fragments: list[str] = field(default_factory=list)
    is_complete: bool | None = None  # as marked by the provider
    is_last: bool = True  # Nothing of the reply has followed its arguments.


class CallCollector:
    """Collects a reply's calls as the model wrote them, with no repair of their JSON."""

    def __init__(self) -> None:
        self._calls: list[_CollectedCall] = []
        self._calls_by_key: dict[object, _CollectedCall] = {}

    def feed(self, part: Part) -> None:
        match part:
            case CallDelta() if call := self._calls_by_key.get(part.key):
                call.fragments.append(part.text)
                call.is_last = True
            case CallEnd() if call := self._calls_by_key.get(part.key):
                call.is_complete = part.is_complete
            case CallStart() | TextDelta():
                for call in self._calls:
                    call.is_last = False
                if isinstance(part, CallStart):
                    self._calls.append(_CollectedCall(part))
                    self._calls_by_key[part.key] = self._calls[-1]

    def finish(self, end: End) -> Iterator[tuple[ToolCall, bool]]:
        """Yield each call, and whether it is complete and may run."""
        is_discarded = get_outcome(end) is Outcome.DISCARDED
        for collected in self._calls:
            start = collected.start
            call = ToolCall(start.id, start.name, "".join(collected.fragments), start.freeform)
            is_closed = not end.is_error or bool(collected.is_complete)
            if is_closed and not (call.arguments or call.freeform):
                call = replace(call, arguments="{}")
            is_valid = is_closed if call.freeform else parse_arguments(call.arguments) is not None
            may_be_truncated = end.is_error and collected.is_last
            yield call, is_valid and collected.is_complete is not False and not (may_be_truncated or is_discarded)


def parse_arguments(text: str) -> dict[str, object] | None:
    """Returns None unless `text` is a JSON object."""
    try:
        arguments = json.loads(text)
    except ValueError, RecursionError:
        return None
    return arguments if isinstance(arguments, dict) else None
