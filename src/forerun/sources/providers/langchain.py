"""The message chunks of a LangChain chat model."""

from collections.abc import Mapping
from typing import Any

from forerun.sources.calls import ToolCall
from forerun.sources.finish_reasons import end_from_metadata
from forerun.sources.parts import Part, TextDelta
from forerun.sources.providers.base import CallOutput, IndexedCalls, ReplyReader, get_field

_NO_MESSAGES = "forerun builds no messages from LangChain chunks. Use ForerunMiddleware or executor.run()."


class LangChainReader(ReplyReader):
    """A chunk's `tool_calls` repair truncated JSON, so only the raw `tool_call_chunks` are read."""

    def __init__(self) -> None:
        self._calls = IndexedCalls()

    @staticmethod
    def accepts_event(event: Any) -> bool:
        return bool(get_field(event, "type") == "AIMessageChunk")

    def read(self, event: Any) -> list[Part]:
        parts: list[Part] = [TextDelta(str(text))] if (text := event.text) else []
        for call in event.tool_call_chunks:
            parts += self._calls.read_delta(call["index"], call["id"], call["name"], call["args"])
        if event.response_metadata and (end := end_from_metadata(event.response_metadata)):
            parts.append(end)
        return parts

    def build_messages(self, text: str, calls: Mapping[str, ToolCall], outputs: Mapping[str, CallOutput]) -> list[Any]:
        raise TypeError(_NO_MESSAGES)

    def build_user_message(self, output: CallOutput) -> Any:
        raise TypeError(_NO_MESSAGES)
