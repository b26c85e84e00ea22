"""google-genai's Interactions API, whose function call arguments can stream outside Vertex AI too."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from forerun.sources.calls import ToolCall
from forerun.sources.finish_reasons import end_from_error_event, end_from_finish_reason
from forerun.sources.parts import CallDelta, CallStart, Part, TextJoiner
from forerun.sources.providers.base import (
    CallOutput,
    Message,
    ReplyReader,
    Usage,
    dump_object,
    encode_base64,
    get_field,
)


class InteractionsReader(ReplyReader):
    def __init__(self) -> None:
        self._joiner = TextJoiner()
        # By step index:
        self._steps: dict[int, Any] = {}
        self._text_fragments: defaultdict[int, list[str]] = defaultdict(list)
        self._other_deltas: defaultdict[int, list[Any]] = defaultdict(list)

    @staticmethod
    def accepts_event(event: Any) -> bool:
        return str(get_field(event, "event_type")).startswith(("interaction.", "step.", "error"))

    def read(self, event: Any) -> list[Part]:
        match get_field(event, "event_type"):
            case "step.delta":
                return self._read_delta(get_field(event, "index"), get_field(event, "delta"))
            case "step.start":
                return self._start_step(get_field(event, "index"), get_field(event, "step"))
            case "interaction.completed":
                interaction = get_field(event, "interaction")
                if usage := get_field(interaction, "usage"):
                    counts = dump_object(usage)
                    output_tokens = counts.get("total_output_tokens", 0) + counts.get("total_thought_tokens", 0)
                    cached_tokens = counts.get("total_cached_tokens", 0)
                    self.usage = Usage(counts.get("total_input_tokens", 0), output_tokens, cached_tokens, counts)
                return [end_from_finish_reason(get_field(interaction, "status"))]
            case "error":
                return [end_from_error_event(get_field(get_field(event, "error"), "message"))]
        return []

    def _start_step(self, index: int, step: Any) -> list[Part]:
        self._steps[index] = step
        self._joiner.interrupt()
        match get_field(step, "type"):
            case "function_call":
                start = CallStart(index, get_field(step, "id"), get_field(step, "name"))
                arguments = get_field(step, "arguments")
                return [start, CallDelta(index, json.dumps(arguments))] if arguments else [start]
            case "model_output":
                return [part for item in get_field(step, "content") or () for part in self._read_delta(index, item)]
        return []

    def _read_delta(self, index: int, delta: Any) -> list[Part]:
        match get_field(delta, "type"):
            case "arguments_delta":
                return [CallDelta(index, get_field(delta, "arguments") or "")]
            case "text" if get_field(self._steps.get(index), "type") == "model_output":
                self._text_fragments[index].append(text := get_field(delta, "text"))
                return [self._joiner.join(text)] if text else []
        self._other_deltas[index].append(delta)
        return []

    def build_messages(self, text: str, calls: Mapping[str, ToolCall], outputs: Mapping[str, CallOutput]) -> list[Any]:
        steps = [step for index in self._steps if (step := self._build_step(index, calls))]
        while steps and steps[-1]["type"] == "thought":
            steps.pop()
        return steps + [_build_result(calls[id], output) for id, output in outputs.items()]

    def build_user_message(self, output: CallOutput) -> Any:
        return {"type": "user_input", "content": _build_content(output)}

    def _build_step(self, index: int, calls: Mapping[str, ToolCall]) -> Message | None:
        step, deltas = dump_object(self._steps[index]), [dump_object(delta) for delta in self._other_deltas[index]]
        if step["type"] == "function_call":
            call = calls.get(step["id"])
            return step | {"arguments": json.loads(call.arguments)} if call else None
        if step["type"] == "model_output":
            content = [{"type": "text", "text": text}] if (text := "".join(self._text_fragments[index])) else []
            content += [delta for delta in deltas if "mime_type" in delta]
            return step | {"content": content} if content else None
        for delta in deltas:
            if delta.pop("type") == "thought_summary":
                step["summary"] = [*step.get("summary", ()), delta["content"]]
            else:  # a signature, or the fields of a hosted tool's step
                step |= delta
        return step


def _build_result(call: ToolCall, output: CallOutput) -> Message:
    return {"type": "function_result", "call_id": call.id, "name": call.name, "result": _build_content(output)}


def _build_content(output: CallOutput) -> list[Message]:
    images = [{"type": "image", "mime_type": image.media_type, "data": encode_base64(image)} for image in output.images]
    return [{"type": "text", "text": output.text}, *images]
