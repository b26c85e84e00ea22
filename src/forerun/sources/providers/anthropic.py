"""Anthropic Messages."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from forerun.sources.calls import ToolCall, parse_arguments
from forerun.sources.finish_reasons import Outcome, end_from_error_event, end_from_finish_reason, get_outcome
from forerun.sources.items import End
from forerun.sources.parts import CallDelta, CallEnd, CallStart, Part, TextJoiner
from forerun.sources.providers.base import (
    CallOutput,
    Message,
    ReplyReader,
    Usage,
    dump_object,
    encode_base64,
    get_field,
)

_FALLBACK = End("truncated", "The model's reply was cut off (another model took over).")
_THINKING_TYPES = ("thinking", "redacted_thinking")


@dataclass(slots=True)
class _Block:
    start: Any
    fragments: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by field name
    other_deltas: list[Any] = field(default_factory=list)
    is_stopped: bool = False


class AnthropicReader(ReplyReader):
    def __init__(self) -> None:
        self._joiner = TextJoiner()
        self._blocks: dict[int, _Block] = {}
        self._has_output = False
        self._is_finished = False  # The reply succeeded or was paused.

    @staticmethod
    def accepts_event(event: Any) -> bool:
        return str(get_field(event, "type")).startswith(("message_", "content_block_"))

    def read(self, event: Any) -> list[Part]:
        match get_field(event, "type"):
            case "content_block_delta":
                return self._read_delta(get_field(event, "index"), get_field(event, "delta"))
            case "content_block_start":
                return self._start_block(get_field(event, "index"), get_field(event, "content_block"))
            case "content_block_stop" if block := self._blocks.get(index := get_field(event, "index")):
                block.is_stopped = True
                if get_field(event, "incomplete"):
                    del self._blocks[index]
                    return [CallEnd(index, is_complete=False)]
            case "message_start":
                self._read_usage(get_field(get_field(event, "message"), "usage"))
            case "message_delta":
                self._read_usage(get_field(event, "usage"))
                if reason := get_field(get_field(event, "delta"), "stop_reason"):
                    end = end_from_finish_reason(reason)
                    self._is_finished = get_outcome(end) in (Outcome.SUCCESS, Outcome.PAUSED)
                    return [end]
            case "error":
                return [end_from_error_event(get_field(get_field(event, "error"), "message"))]
        return []

    def _start_block(self, index: int, block: Any) -> list[Part]:
        self._blocks[index] = _Block(block)
        block_type = get_field(block, "type")
        self._has_output |= block_type in ("text", "tool_use")
        if block_type == "text":
            return [self._joiner.join(text)] if (text := get_field(block, "text")) else []
        self._joiner.interrupt()
        if block_type == "tool_use":
            start = CallStart(index, get_field(block, "id"), get_field(block, "name"))
            arguments = get_field(block, "input")
            return [start, CallDelta(index, json.dumps(arguments))] if arguments else [start]
        return [_FALLBACK] if block_type == "fallback" and self._has_output else []

    def _read_delta(self, index: int, delta: Any) -> list[Part]:
        block = self._blocks.get(index) or self._blocks.setdefault(index, _Block({"type": "text", "text": ""}))
        match get_field(delta, "type"):
            case "input_json_delta":
                block.fragments["input"].append(text := get_field(delta, "partial_json"))
                return [CallDelta(index, text)]
            case "text_delta":
                block.fragments["text"].append(text := get_field(delta, "text"))
                return [self._joiner.join(text)] if text else []
            case "thinking_delta":
                block.fragments["thinking"].append(get_field(delta, "thinking"))
            case _:
                block.other_deltas.append(delta)
        return []

    def _read_usage(self, usage: Any) -> None:
        if usage:  # Later counts are cumulative, and replace earlier ones.
            counts = (self.usage.details if self.usage else {}) | dump_object(usage)
            cached_tokens = counts.get("cache_read_input_tokens") or 0
            uncached_tokens = (counts.get("input_tokens") or 0) + (counts.get("cache_creation_input_tokens") or 0)
            self.usage = Usage(uncached_tokens + cached_tokens, counts.get("output_tokens") or 0, cached_tokens, counts)

    def build_messages(self, text: str, calls: Mapping[str, ToolCall], outputs: Mapping[str, CallOutput]) -> list[Any]:
        content = [built for block in self._blocks.values() if (built := _build_block(block, calls))]
        if not self._is_finished:  # The API rejects a hosted call that will never get its result.
            answered_ids = {block.get("tool_use_id") for block in content} | calls.keys()
            content = [block for block in content if "input" not in block or block.get("id") in answered_ids]
        while content and content[-1]["type"] in _THINKING_TYPES:  # It also rejects thinking as the last block.
            content.pop()
        results = [
            {"type": "tool_result", "tool_use_id": id, "content": _build_content(output)}
            for id, output in outputs.items()
        ]
        return [{"role": role, "content": part} for role, part in (("assistant", content), ("user", results)) if part]

    def build_user_message(self, output: CallOutput) -> Any:
        return {"role": "user", "content": _build_content(output)}


def _build_block(block: _Block, calls: Mapping[str, ToolCall]) -> Message | None:
    built = dump_object(block.start)
    if built["type"] == "tool_use":
        call = calls.get(built["id"])
        return built | {"input": json.loads(call.arguments)} if call else None
    for name, fragments in block.fragments.items():
        if name != "input":
            built[name] = (built.get(name) or "") + "".join(fragments)
        elif arguments := "".join(fragments):
            built[name] = parse_arguments(arguments)
    for delta in map(dump_object, block.other_deltas):
        if delta.pop("type") == "citations_delta":
            built["citations"] = [*(built.get("citations") or ()), delta["citation"]]
        else:  # A signature or a compaction summary arrives in one piece.
            built |= delta
    if built["type"] == "text":
        return built if built["text"].strip() else None
    return built if block.is_stopped and built.get("input", {}) is not None else None


def _build_content(output: CallOutput) -> str | list[Message]:
    images = [
        {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": encode_base64(image)}}
        for image in output.images
    ]
    return [{"type": "text", "text": output.text}, *images] if images else output.text
