"""Converts pydantic-ai's events and responses to reply parts, for the capability and the assistant."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from forerun.agent.runner import CodeCall, as_arguments
from forerun.extras import require_extra
from forerun.sources.adapter import (
    COMPLETION_UNKNOWN,
    MISSING_FINISH_REASON,
    CallDelta,
    CallStart,
    End,
    Part,
    TextJoiner,
    end_from_finish_reason,
    end_from_metadata,
)

with require_extra("pydantic-ai"):
    from pydantic_ai.messages import (
        ModelResponse,
        PartDeltaEvent,
        PartStartEvent,
        TextPart,
        TextPartDelta,
        ToolCallPart,
        ToolCallPartDelta,
    )

# Without this, Anthropic buffers the code until it is complete. Other models ignore it.
EAGER_INPUT: Any = {"anthropic_eager_input_streaming": True}


class PydanticReader:
    """Reads one response."""

    def __init__(self) -> None:
        self._joiner = TextJoiner()
        self._calls: dict[int, tuple[str, list[str]]] = {}  # by index: the id, and the arguments so far

    def read(self, event: object) -> Iterator[Part]:
        match event:
            case PartDeltaEvent(delta=ToolCallPartDelta() as delta) if event.index in self._calls:
                yield self._add_arguments(event.index, _format_arguments(delta.args_delta))
            case PartDeltaEvent(delta=TextPartDelta(content_delta=text)) | PartStartEvent(part=TextPart(content=text)):
                if text:
                    yield self._joiner.join(text)
            case PartStartEvent(part=ToolCallPart() as part):
                self._joiner.interrupt()
                yield from self._start_call(event.index, part)
            case PartStartEvent():
                self._joiner.interrupt()

    def _start_call(self, index: int, part: ToolCallPart) -> Iterator[Part]:
        text = _format_arguments(part.args)
        id, fragments = self._calls.get(index, (None, []))
        if id != part.tool_call_id:
            self._calls[index] = part.tool_call_id, []
            yield CallStart(index, part.tool_call_id, part.tool_name)
            yield self._add_arguments(index, text)
        elif text.startswith(received_text := "".join(fragments)):  # The part was sent again: only what it adds is new.
            yield self._add_arguments(index, text[len(received_text) :])
        else:
            del self._calls[index]

    def _add_arguments(self, index: int, text: str) -> CallDelta:
        self._calls[index][1].append(text)
        return CallDelta(index, text)


def _format_arguments(arguments: str | dict[str, Any] | None) -> str:
    if not arguments:
        return ""
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def end_from_response(response: ModelResponse) -> End:
    # The provider's own reason comes first, since pydantic-ai drops a reason that it does not know.
    if end := end_from_metadata(response.provider_details or {}):
        return end
    if response.finish_reason is None:
        return COMPLETION_UNKNOWN if response.state == "complete" else MISSING_FINISH_REASON
    # When a Chat Completions stream ends without a finish reason, pydantic-ai reports "stop". xAI's model is the only
    # other one that reaches a server and omits the provider's reason.
    if response.finish_reason == "stop" and response.provider_url and response.provider_name != "xai":
        return MISSING_FINISH_REASON
    return end_from_finish_reason(response.finish_reason)


def replace_call_arguments(response: ModelResponse, calls: Sequence[CodeCall]) -> ModelResponse:
    """Return `response` with the code that arrived in place of each call's JSON, which may be truncated or invalid."""
    arguments = {call.id: as_arguments(call.code) for call in calls}
    parts = [
        replace(part, args=arguments[part.tool_call_id])
        if isinstance(part, ToolCallPart) and part.tool_call_id in arguments
        else part
        for part in response.parts
    ]
    return replace(response, parts=parts)
