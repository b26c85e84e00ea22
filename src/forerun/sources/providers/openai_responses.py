"""OpenAI Responses."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from forerun.sources.calls import ToolCall
from forerun.sources.finish_reasons import end_from_error_event, end_from_finish_reason
from forerun.sources.items import Prose
from forerun.sources.parts import CallDelta, CallEnd, CallStart, Part, TextJoiner
from forerun.sources.providers.base import (
    CallOutput,
    Message,
    ReplyReader,
    Usage,
    build_data_url,
    dump_object,
    get_field,
)

_CALL_TYPES = ("function_call", "custom_tool_call")
# The `.stream()` helper adds what it parsed, which the API does not accept.
_DERIVED_FIELDS = {"parsed_arguments": True, "content": {"__all__": {"parsed"}}}


class ResponsesReader(ReplyReader):
    def __init__(self) -> None:
        self._joiner = TextJoiner()
        self._calls_without_deltas: set[int] = set()
        # By output index:
        self._items: dict[int, Any] = {}
        self._finished_indexes: set[int] = set()
        self._text_fragments: defaultdict[int, list[str]] = defaultdict(list)

    @staticmethod
    def accepts_event(event: Any) -> bool:
        event_type = str(get_field(event, "type"))
        return event_type.startswith("response.") or event_type == "error"

    def read(self, event: Any) -> list[Part]:
        match get_field(event, "type"):
            case "response.output_text.delta" if text := get_field(event, "delta"):
                self._text_fragments[get_field(event, "output_index")].append(text)
                return [self._joiner.join(text)]
            case "response.function_call_arguments.delta" | "response.custom_tool_call_input.delta":
                self._calls_without_deltas.discard(index := get_field(event, "output_index"))
                return [CallDelta(index, get_field(event, "delta"))]
            case "response.refusal.delta":
                return [Prose(get_field(event, "delta"))]
            case "response.output_item.added":
                return self._start_item(get_field(event, "output_index"), get_field(event, "item"))
            case "response.output_item.done":
                return self._finish_item(get_field(event, "output_index"), get_field(event, "item"))
            case "response.completed" | "response.incomplete" as event_type:
                response = get_field(event, "response")
                self._read_usage(get_field(response, "usage"))
                reason = get_field(get_field(response, "incomplete_details"), "reason")
                is_incomplete = event_type == "response.incomplete" or get_field(response, "status") == "incomplete"
                # Some servers send their calls only here.
                output = () if self._items or self._text_fragments else get_field(response, "output") or ()
                parts = [part for index, item in enumerate(output) for part in self._finish_item(index, item)]
                return [*parts, end_from_finish_reason(reason or ("incomplete" if is_incomplete else "completed"))]
            case "response.failed":
                return [end_from_error_event(get_field(get_field(get_field(event, "response"), "error"), "message"))]
            case "error":
                return [end_from_error_event(get_field(get_field(event, "error") or event, "message"))]
        return []

    def _start_item(self, index: int, item: Any) -> list[Part]:
        self._joiner.interrupt()
        self._items[index] = item
        if (item_type := get_field(item, "type")) not in _CALL_TYPES:
            return []
        self._calls_without_deltas.add(index)
        return [CallStart(index, get_field(item, "call_id"), get_field(item, "name"), item_type == "custom_tool_call")]

    def _finish_item(self, index: int, item: Any) -> list[Part]:
        parts = [] if index in self._items else self._start_item(index, item)
        self._items[index] = item
        self._finished_indexes.add(index)
        if index in self._calls_without_deltas:
            parts.append(CallDelta(index, get_field(item, "arguments") or get_field(item, "input") or ""))
        if get_field(item, "type") in _CALL_TYPES:
            parts.append(CallEnd(index, is_complete=get_field(item, "status") != "incomplete"))
        return parts

    def _read_usage(self, usage: Any) -> None:
        if usage:
            self.usage = Usage(
                get_field(usage, "input_tokens") or 0,
                get_field(usage, "output_tokens") or 0,
                get_field(get_field(usage, "input_tokens_details"), "cached_tokens") or 0,
                dump_object(usage),
            )

    def build_messages(self, text: str, calls: Mapping[str, ToolCall], outputs: Mapping[str, CallOutput]) -> list[Any]:
        items: list[Message] = []
        reasoning: list[Message] = []  # The API rejects a reasoning item without the item that followed it.
        for index in self._items:
            item = self._build_item(index, calls)
            if item and item["type"] == "reasoning":
                reasoning.append(item)
            else:
                items += [*reasoning, item] if item else []
                reasoning = []
        if text and not any(item["type"] == "message" for item in items):
            items.append({"role": "assistant", "content": text})
        return items + [_build_output(calls[id], output) for id, output in outputs.items()]

    def build_user_message(self, output: CallOutput) -> Any:
        return {"role": "user", "content": _build_content(output)}

    def _build_item(self, index: int, calls: Mapping[str, ToolCall]) -> Message | None:
        item = dump_object(self._items[index], exclude=_DERIVED_FIELDS)
        if item["type"] in _CALL_TYPES:
            item.pop("status", None)
            call = calls.get(item["call_id"])
            return item | {"input" if call.freeform else "arguments": call.arguments} if call else None
        if index in self._finished_indexes:
            return item
        if item["type"] == "message" and (text := "".join(self._text_fragments[index])):
            return item | {
                "status": "incomplete",
                "content": [{"type": "output_text", "text": text, "annotations": []}],
            }
        return None


def _build_output(call: ToolCall, output: CallOutput) -> Message:
    item_type = "custom_tool_call_output" if call.freeform else "function_call_output"
    return {"type": item_type, "call_id": call.id, "output": _build_content(output)}


def _build_content(output: CallOutput) -> str | list[Message]:
    images = [{"type": "input_image", "image_url": build_data_url(image), "detail": "auto"} for image in output.images]
    return [{"type": "input_text", "text": output.text}, *images] if images else output.text
