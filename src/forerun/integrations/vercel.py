"""The Vercel AI SDK: parses the request of `useChat`, and encodes a turn as a UI message stream."""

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
    escape_json,
)
from forerun.sources.adapter import TOOL_NAME

__all__ = ["HEADERS", "ChatRequest", "encode_turn", "parse_request"]

HEADERS = SSE_HEADERS | {"x-vercel-ai-ui-message-stream": "v1"}

_FINISH_REASONS = {"completed": "stop", "suspended": "tool-calls", "truncated": "length", "failed": "error"}


def parse_request(body: object) -> ChatRequest:
    """Read the last user message, or the approval responses in the last assistant message.

    Raises `ValueError` if `body` has neither. The client's copy of the conversation is not read, since the client
    could have changed it.
    """
    match body:
        case {"trigger": "regenerate-message"}:
            raise ValueError("An answer cannot be regenerated, because its tool calls would run a second time.")
        case {"id": str(chat_id), "messages": [*_, {"role": "user", "parts": list(parts)}]}:
            if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in parts):
                raise ValueError("The user message must contain only text.")
            return ChatRequest(chat_id, "\n".join(part["text"] for part in parts))
        case {"id": str(chat_id), "messages": [*_, {"role": "assistant", "parts": list(parts)}]}:
            if decisions := dict(_parse_decisions(parts)):
                return ChatRequest(chat_id, decisions=decisions)
    raise ValueError("The request must have an id, and end in a user message or in a message with approval responses.")


async def encode_turn(turn: AsyncIterable[events.TurnEvent]) -> AsyncIterator[str]:
    """Yield the body of the response, which needs `HEADERS`. The turn continues if the client disconnects."""
    async for text in _VercelEncoder().encode_events(turn):
        yield text
    yield "data: [DONE]\n\n"


def _parse_decisions(parts: list[object]) -> Iterator[tuple[str, bool | str]]:
    for part in parts:
        match part:
            case {"state": "approval-responded", "approval": {"id": str(id), "approved": False, "reason": str(reason)}}:
                yield id, reason or False
            case {"state": "approval-responded", "approval": {"id": str(id), "approved": bool(approved)}}:
                yield id, approved


class _VercelEncoder(TurnEncoder):
    def __init__(self) -> None:
        super().__init__()
        self._text_count = 0
        self._text_id: str | None = None
        self._is_step_open = False

    def start_turn(self) -> Iterator[Chunk]:
        yield {"type": "start"}

    def encode_event(self, event: events.TurnEvent) -> Iterator[Chunk]:
        match event:
            case events.CodeDelta(run_id, text):
                yield _build_input_delta(run_id, escape_json(text))
            case events.TextDelta(text):
                if self._text_id is None:
                    self._text_count += 1
                    self._text_id = f"text-{self._text_count}"
                    yield {"type": "text-start", "id": self._text_id}
                yield {"type": "text-delta", "id": self._text_id, "delta": text}
            case events.ReplyStarted():
                yield from self._end_step()
                self._is_step_open = True
                yield {"type": "start-step"}
            case events.RunStarted(run_id, is_resumed=True, code=code):
                yield _build_input(run_id, TOOL_NAME, {"code": code})
            case events.RunStarted(run_id):
                yield from self._end_text()
                yield {"type": "tool-input-start", **_describe_tool(run_id, TOOL_NAME)}
                yield _build_input_delta(run_id, ARGUMENTS_PREFIX)
            case events.CodeEnded(run_id, code):
                yield _build_input_delta(run_id, ARGUMENTS_SUFFIX)
                yield _build_input(run_id, TOOL_NAME, {"code": code})
            case events.OutputDelta(run_id, text):
                yield {"type": "data-output", "data": {"toolCallId": run_id, "text": text}, "transient": True}
            case events.ViewPatched(patches=patches):
                yield {"type": "data-view-patch", "data": patches, "transient": True}
            case events.RunEnded(run_id, text, error, view=view):
                # A suspended run has an output too: the client sends its approvals only when no other call is open.
                yield _build_error(run_id, text) if error else _build_output(run_id, text)
                if view is not None:
                    yield {"type": "data-view", "id": "view", "data": view}
            case events.TurnEnded():
                yield from self._end_turn(event)

    def start_call(self, tool_call_id: str, name: str, args: list[Any]) -> Iterator[Chunk]:
        yield _build_input(tool_call_id, name, {"args": args})

    def end_call(self, tool_call_id: str, event: events.CallEnded) -> Iterator[Chunk]:
        if event.outcome == "ok":
            yield _build_output(tool_call_id, event.result)
        elif tool_call_id in self.denied_call_ids:
            yield {"type": "tool-output-denied", "toolCallId": tool_call_id}
        else:
            yield _build_error(tool_call_id, describe_call_failure(event))

    def _end_text(self) -> Iterator[Chunk]:
        if self._text_id is not None:
            yield {"type": "text-end", "id": self._text_id}
            self._text_id = None

    def _end_step(self) -> Iterator[Chunk]:
        yield from self._end_text()
        if self._is_step_open:
            yield {"type": "finish-step"}

    def _end_turn(self, event: events.TurnEnded) -> Iterator[Chunk]:
        for approval in event.pending_approvals:
            if id := self.get_tool_call_id(approval.id):
                descriptor = {"name": approval.name, "arguments": approval.arguments}
                yield {
                    "type": "tool-approval-request",
                    "approvalId": approval.id,
                    "toolCallId": id,
                    "approvalDescriptor": descriptor,
                }
        yield from self._end_step()
        if event.status == "cancelled":
            yield {"type": "abort", "reason": event.message}
            return
        if event.status == "failed":
            yield {"type": "error", "errorText": event.message}
        chunk: Chunk = {"type": "finish", "finishReason": _FINISH_REASONS[event.status]}
        if usage := event.usage:
            chunk["messageMetadata"] = {
                "usage": {"inputTokens": usage.input_tokens, "outputTokens": usage.output_tokens}
            }
        yield chunk


def _describe_tool(id: str, name: str) -> Chunk:
    """With `providerExecuted`, the client does not try to run the tool."""
    return {"toolCallId": id, "toolName": name, "dynamic": True, "providerExecuted": True}


def _build_input_delta(id: str, text: str) -> Chunk:
    return {"type": "tool-input-delta", "toolCallId": id, "inputTextDelta": text}


def _build_input(id: str, name: str, input: object) -> Chunk:
    return {"type": "tool-input-available", **_describe_tool(id, name), "input": input}


def _build_output(id: str, output: object) -> Chunk:
    return {"type": "tool-output-available", "toolCallId": id, "output": output, "providerExecuted": True}


def _build_error(id: str, text: str) -> Chunk:
    return {"type": "tool-output-error", "toolCallId": id, "errorText": text, "providerExecuted": True}
