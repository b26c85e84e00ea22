"""ollama's `chat` and `generate`. A tool call arrives in one piece and has no id."""

import json
from collections.abc import Mapping
from typing import Any

from forerun.sources.calls import ToolCall
from forerun.sources.finish_reasons import end_from_finish_reason
from forerun.sources.parts import CallDelta, CallStart, Part, TextDelta
from forerun.sources.providers.base import (
    CallOutput,
    Message,
    ReplyReader,
    Usage,
    encode_base64,
    generate_call_id,
    get_field,
)


class OllamaReader(ReplyReader):
    def __init__(self) -> None:
        self._thinking: list[str] = []

    @staticmethod
    def accepts_event(event: Any) -> bool:
        return get_field(event, "done") is not None and any(
            get_field(event, name) is not None for name in ("message", "response")
        )

    def read(self, event: Any) -> list[Part]:
        parts: list[Part] = []
        message = get_field(event, "message") or event
        if thinking := get_field(message, "thinking"):
            self._thinking.append(thinking)
        if text := get_field(message, "content") or get_field(message, "response"):
            parts.append(TextDelta(text))
        for call in get_field(message, "tool_calls") or ():
            id, function = generate_call_id(), get_field(call, "function")
            arguments = json.dumps(dict(get_field(function, "arguments") or {}))
            parts += [CallStart(id, id, get_field(function, "name")), CallDelta(id, arguments)]
        if get_field(event, "done"):
            counts = {name: get_field(event, name) or 0 for name in ("prompt_eval_count", "eval_count")}
            self.usage = Usage(counts["prompt_eval_count"], counts["eval_count"], details=counts)
            parts.append(end_from_finish_reason(get_field(event, "done_reason") or "no done_reason"))
        return parts

    def build_messages(self, text: str, calls: Mapping[str, ToolCall], outputs: Mapping[str, CallOutput]) -> list[Any]:
        reply: Message = {"role": "assistant", "content": text}
        if self._thinking:
            reply["thinking"] = "".join(self._thinking)
        if calls:
            reply["tool_calls"] = [
                {"function": {"name": call.name, "arguments": json.loads(call.arguments)}} for call in calls.values()
            ]
        results = [
            self.build_user_message(output) | {"role": "tool", "tool_name": calls[id].name}
            for id, output in outputs.items()
        ]
        return [reply, *results] if text or calls else []

    def build_user_message(self, output: CallOutput) -> Any:
        images = {"images": [encode_base64(image) for image in output.images]} if output.images else {}
        return {"role": "user", "content": output.text, **images}
