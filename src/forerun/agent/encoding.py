"""What the encoders for front-end protocols share."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Any

from forerun.agent import events

type Chunk = dict[str, Any]

SSE_HEADERS = {"content-type": "text/event-stream", "cache-control": "no-cache", "x-accel-buffering": "no"}
KEEP_ALIVE_SECONDS = 15  # Proxies close a response that has been idle for 30 to 60 s, and a tool may take longer.
ARGUMENTS_PREFIX, ARGUMENTS_SUFFIX = '{"code":"', '"}'

# ASCII output, because text from a program may contain a lone surrogate, which UTF-8 cannot encode.
dump_json = json.JSONEncoder(separators=(",", ":")).encode

_OUTCOME_MESSAGES = {
    "error": "The call failed.",
    "refused": "The call was not run.",
    "unknown": "The call was interrupted, and may have taken effect.",
    "discarded": "The call was a prefetch, and its result was not used.",
}


@dataclass(frozen=True, slots=True)
class ChatRequest:
    """What a front end asks for: an answer to `prompt`, or with `decisions` the rest of a suspended answer."""

    conversation_id: str
    """Chosen by the client. Check that it belongs to the user before using it."""
    prompt: str = ""
    decisions: dict[str, bool | str] | None = None
    request_id: str = ""


class TurnEncoder(ABC):
    """Converts turn events to a protocol's chunks. A call from code is a tool call with the id `run_id:call_id`."""

    def __init__(self) -> None:
        self.denied_call_ids: set[str] = set()
        """Calls whose approval an earlier response requested, and the user denied."""
        self._tool_call_ids: dict[str, str] = {}  # by approval id
        self._started_call_ids: set[str] = set()
        self._ended_call_ids: set[str] = set()

    async def encode_events(self, turn: AsyncIterable[events.TurnEvent]) -> AsyncIterator[str]:
        """Yield server-sent events, and a comment after each `KEEP_ALIVE_SECONDS` without an event."""
        yield _format_chunks(self.start_turn())
        iterator = aiter(turn)
        while True:
            # A timeout around the read would cancel the iterator. An eager task costs little if the event is there.
            reading = asyncio.Task(_read_event(iterator), loop=asyncio.get_running_loop(), eager_start=True)
            try:
                while not reading.done():
                    await asyncio.wait([reading], timeout=KEEP_ALIVE_SECONDS)
                    if not reading.done():
                        yield ": keep-alive\n\n"
            finally:
                reading.cancel()
            if (event := reading.result()) is None:
                return
            if text := _format_chunks(self._encode_event(event)):
                yield text

    @abstractmethod
    def start_turn(self) -> Iterator[Chunk]: ...

    @abstractmethod
    def encode_event(self, event: events.TurnEvent) -> Iterator[Chunk]:
        """Encode any event that is not about a call from code."""

    @abstractmethod
    def start_call(self, tool_call_id: str, name: str, args: list[Any]) -> Iterator[Chunk]: ...

    @abstractmethod
    def end_call(self, tool_call_id: str, event: events.CallEnded) -> Iterator[Chunk]: ...

    def get_tool_call_id(self, approval_id: str) -> str | None:
        """Returns None for an approval that an earlier response requested."""
        return self._tool_call_ids.get(approval_id)

    def _encode_event(self, event: events.TurnEvent) -> Iterator[Chunk]:
        if not isinstance(event, _CALL_EVENTS):
            if type(event) is events.ReplyStarted:  # Some servers use the same tool call id in every reply.
                self._started_call_ids.clear()
                self._ended_call_ids.clear()
            yield from self.encode_event(event)
            return
        id = f"{event.run_id}:{event.call_id}"
        is_started = id in self._started_call_ids
        self._started_call_ids.add(id)
        match event:
            case events.ApprovalRequested(approval=approval):
                self._tool_call_ids[approval.id] = id
                yield from () if is_started else self.start_call(id, approval.name, approval.args)
            case events.ApprovalResolved(is_approved=False) if not is_started:
                self.denied_call_ids.add(id)
            case events.CallStarted() if not is_started:
                yield from self.start_call(id, event.name, event.args)
            case events.CallEnded() if id not in self._ended_call_ids:
                self._ended_call_ids.add(id)
                yield from () if is_started else self.start_call(id, event.name, event.args)
                yield from self.end_call(id, event)


# After a suspension, `ApprovalResolved` is a call's first event, and the client already has that call.
_CALL_EVENTS = (events.CallStarted, events.CallEnded, events.ApprovalRequested, events.ApprovalResolved)


def describe_call_failure(event: events.CallEnded) -> str:
    return event.error if event.error and event.outcome != "unknown" else _OUTCOME_MESSAGES[event.outcome]


def escape_json(text: str) -> str:
    return dump_json(text)[1:-1]


async def _read_event(iterator: AsyncIterator[events.TurnEvent]) -> events.TurnEvent | None:
    return await anext(iterator, None)


def _format_chunks(chunks: Iterator[Chunk]) -> str:
    return "".join([f"data: {dump_json(chunk)}\n\n" for chunk in chunks])
