"""The AG-UI protocol: parses a `RunAgentInput`, and encodes a turn as its server-sent events."""

from collections.abc import AsyncIterable, AsyncIterator, Iterator
from typing import Any

from forerun.agent import events
from forerun.agent.encoding import (
    ARGUMENTS_PREFIX,
    ARGUMENTS_SUFFIX,
    SSE_HEADERS,
    ChatRequest,
    Chunk,
    TurnEncoder,
    describe_call_failure,
    dump_json,
    escape_json,
)
from forerun.sources.adapter import TOOL_NAME

__all__ = ["HEADERS", "ChatRequest", "encode_turn", "parse_request"]

HEADERS = SSE_HEADERS

_VIEW_ACTIVITY = "forerun.view"
_DECISION_SCHEMA = {
    "type": "object",
    "properties": {"approved": {"type": "boolean"}, "reason": {"type": "string"}},
    "required": ["approved"],
}


def parse_request(body: object) -> ChatRequest:
    """Read the last user message, or the `resume` entries. Raises `ValueError` if `body` has neither.

    The client's copy of the conversation is not read, since the client could have changed it.
    """
    match body:
        case {"threadId": str(thread_id), "runId": str(run_id), "resume": [_, *_] as entries}:
            return ChatRequest(thread_id, decisions=dict(map(_parse_decision, entries)), request_id=run_id)
        case {"threadId": str(thread_id), "runId": str(run_id), "messages": [*_, {"role": "user", "content": content}]}:
            return ChatRequest(thread_id, _parse_content(content), request_id=run_id)
    raise ValueError("The request must have threadId, runId, and either resume entries or a user message at its end.")


def encode_turn(turn: AsyncIterable[events.TurnEvent], request: ChatRequest) -> AsyncIterator[str]:
    """Return the body of the response, which needs `HEADERS`. The turn continues if the client disconnects."""
    return _AgUiEncoder(request).encode_events(turn)


def _parse_decision(entry: object) -> tuple[str, bool | str]:
    match entry:
        case {"interruptId": str(id), "status": "cancelled"}:
            return id, False
        case {"interruptId": str(id), "status": "resolved", "payload": {"approved": False, "reason": str(reason)}}:
            return id, reason or False
        case {"interruptId": str(id), "status": "resolved", "payload": {"approved": bool(approved)} | bool(approved)}:
            return id, approved
    raise ValueError('A resume entry must be cancelled, or be resolved with the payload {"approved": true or false}.')


def _parse_content(content: object) -> str:
    match content:
        case str():
            return content
        case list() if all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in content):
            return "\n".join(part["text"] for part in content)
    raise ValueError("The user message must contain only text.")


class _AgUiEncoder(TurnEncoder):
    def __init__(self, request: ChatRequest) -> None:
        super().__init__()
        self._ids = {"threadId": request.conversation_id, "runId": request.request_id}
        self._view = {"messageId": f"{request.conversation_id}:view", "activityType": _VIEW_ACTIVITY}
        self._message_count = 0
        self._text_id: str | None = None

    def start_turn(self) -> Iterator[Chunk]:
        yield {"type": "RUN_STARTED", **self._ids}

    def encode_event(self, event: events.TurnEvent) -> Iterator[Chunk]:
        match event:
            case events.CodeDelta(run_id, text):
                yield {"type": "TOOL_CALL_ARGS", "toolCallId": run_id, "delta": escape_json(text)}
            case events.TextDelta(text):
                if self._text_id is None:
                    self._text_id = self._create_message_id()
                    yield {"type": "TEXT_MESSAGE_START", "messageId": self._text_id, "role": "assistant"}
                yield {"type": "TEXT_MESSAGE_CONTENT", "messageId": self._text_id, "delta": text}
            case events.RunStarted(run_id, is_resumed=False):
                yield from self._end_text()
                yield from self._start_tool_call(run_id, TOOL_NAME, ARGUMENTS_PREFIX)
            case events.CodeEnded(run_id):
                yield {"type": "TOOL_CALL_ARGS", "toolCallId": run_id, "delta": ARGUMENTS_SUFFIX}
                yield {"type": "TOOL_CALL_END", "toolCallId": run_id}
            case events.OutputDelta(run_id, text):
                yield {"type": "CUSTOM", "name": "forerun.output", "value": {"toolCallId": run_id, "text": text}}
            case events.ViewPatched(patches=[{"op": "replace", "path": "", "value": tree}]):
                yield {"type": "ACTIVITY_SNAPSHOT", **self._view, "content": tree}
            case events.ViewPatched(patches=patches):
                yield {"type": "ACTIVITY_DELTA", **self._view, "patch": patches}
            case events.RunEnded(run_id, text, is_suspended=False):
                yield self._build_result(run_id, text)
            case events.ReplyEnded():
                yield from self._end_text()
            case events.TurnEnded():
                yield from self._end_text()
                yield self._build_last_event(event)

    def start_call(self, tool_call_id: str, name: str, args: list[Any]) -> Iterator[Chunk]:
        yield from self._start_tool_call(tool_call_id, name, dump_json({"args": args}))
        yield {"type": "TOOL_CALL_END", "toolCallId": tool_call_id}

    def end_call(self, tool_call_id: str, event: events.CallEnded) -> Iterator[Chunk]:
        detail = {"result": event.result} if event.outcome == "ok" else {"error": describe_call_failure(event)}
        yield self._build_result(tool_call_id, dump_json({"outcome": event.outcome, **detail}))

    def _start_tool_call(self, id: str, name: str, arguments: str) -> Iterator[Chunk]:
        yield {"type": "TOOL_CALL_START", "toolCallId": id, "toolCallName": name}
        yield {"type": "TOOL_CALL_ARGS", "toolCallId": id, "delta": arguments}

    def _end_text(self) -> Iterator[Chunk]:
        if self._text_id is not None:
            yield {"type": "TEXT_MESSAGE_END", "messageId": self._text_id}
            self._text_id = None

    def _build_result(self, id: str, content: str) -> Chunk:
        return {
            "type": "TOOL_CALL_RESULT",
            "messageId": self._create_message_id(),
            "toolCallId": id,
            "content": content,
        }

    def _build_last_event(self, event: events.TurnEnded) -> Chunk:
        chunk: Chunk = {"type": "RUN_FINISHED", **self._ids}
        if event.status in ("failed", "truncated"):
            chunk = {"type": "RUN_ERROR", "message": event.message, "code": event.status}
        elif event.status == "suspended":
            chunk["outcome"] = {
                "type": "interrupt",
                "interrupts": [*map(self._build_interrupt, event.pending_approvals)],
            }
        elif event.status == "cancelled":
            chunk["outcome"] = {"type": "cancelled"}
        if usage := event.usage:
            counts = {"inputTokens": usage.input_tokens, "outputTokens": usage.output_tokens}
            chunk["usage"] = [counts | {"totalTokens": usage.total_tokens}]
        return chunk

    def _build_interrupt(self, approval: events.Approval) -> Chunk:
        interrupt = {
            "id": approval.id,
            "reason": "tool_call",
            "message": f"Allow the call to {approval.name}?",
            "responseSchema": _DECISION_SCHEMA,
            "metadata": {"name": approval.name, "arguments": approval.arguments},
        }
        return interrupt | {"toolCallId": id} if (id := self.get_tool_call_id(approval.id)) else interrupt

    def _create_message_id(self) -> str:
        self._message_count += 1
        return f"{self._ids['runId']}:{self._message_count}"
