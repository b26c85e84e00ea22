"""OpenAI Chat Completions, and the servers and libraries that use its format."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import groupby
from typing import Any

from forerun.sources.calls import ToolCall
from forerun.sources.finish_reasons import end_from_error_event, end_from_finish_reason
from forerun.sources.items import Prose
from forerun.sources.parts import CallStart, Part, TextDelta
from forerun.sources.providers.base import (
    IMAGES_HEADING,
    CallOutput,
    IndexedCalls,
    Message,
    ReplyReader,
    Usage,
    build_data_url,
    dump_object,
    get_field,
)

_DELTA_FIELDS = frozenset({"role", "content", "refusal", "tool_calls", "function_call", "index"})
_CALL_FIELDS = frozenset({"index", "id", "type", "function", "custom"})
_FUNCTION_FIELDS = frozenset({"name", "arguments", "parsed_arguments"})
# Fields whose deltas are consecutive fragments. Any other string field may repeat its value in each chunk.
_TEXT_FIELDS = frozenset({"reasoning", "reasoning_content", "reasoning_text", "text", "summary", "thinking"})


class ChatReader(ReplyReader):
    """Only the first choice is read. Vendor fields, such as reasoning and signatures, are kept for the next request."""

    def __init__(self) -> None:
        self._calls = IndexedCalls()
        self._call_ids: dict[object, str] = {}  # by index
        self._extra_fields: defaultdict[object, list[Message]] = defaultdict(list)  # by the object that has them
        self._content_parts: list[Message] = []  # the parts of list-valued content that are not text

    @staticmethod
    def accepts_event(event: Any) -> bool:
        return get_field(event, "type") == "chunk" or get_field(event, "choices") is not None

    def read(self, event: Any) -> list[Part]:
        choices = get_field(event, "choices")
        if choices is None:
            if error := get_field(event, "error"):
                return [end_from_error_event(get_field(error, "message"))]
            event = get_field(event, "chunk")  # `.stream()` wraps each chunk
            choices = get_field(event, "choices")
        if usage := get_field(event, "usage"):
            self.usage = Usage(
                get_field(usage, "prompt_tokens") or 0,
                get_field(usage, "completion_tokens") or 0,
                get_field(get_field(usage, "prompt_tokens_details"), "cached_tokens") or 0,
                dump_object(usage),
            )
        parts: list[Part] = []
        for choice in choices or ():
            if not get_field(choice, "index"):
                if delta := get_field(choice, "delta"):
                    self._read_delta(delta, parts)
                if reason := get_field(choice, "finish_reason"):
                    parts.append(end_from_finish_reason(reason))
        return parts

    def _read_delta(self, delta: Any, parts: list[Part]) -> None:
        if content := get_field(delta, "content"):
            parts += [TextDelta(content)] if isinstance(content, str) else self._read_content_parts(content)
        if refusal := get_field(delta, "refusal"):
            parts.append(Prose(refusal))
        self._collect_extra_fields(None, delta, _DELTA_FIELDS)
        for call in get_field(delta, "tool_calls") or ():
            index, function = get_field(call, "index"), get_field(call, "function")
            tool = function or get_field(call, "custom")
            arguments = get_field(tool, "arguments" if function else "input")
            call_parts = self._calls.read_delta(
                index, get_field(call, "id"), get_field(tool, "name"), arguments, freeform=not function
            )
            if call_parts and type(call_parts[0]) is CallStart:
                self._call_ids[index] = call_parts[0].id
            call_id = self._call_ids.get(index, "")
            self._collect_extra_fields(call_id, call, _CALL_FIELDS)
            if function:
                self._collect_extra_fields((call_id, "function"), function, _FUNCTION_FIELDS)
            parts += call_parts

    def _read_content_parts(self, content: list[Any]) -> list[Part]:
        """Mistral models send a list of text, thinking and reference parts."""
        parts: list[Part] = []
        for part in content:
            if isinstance(part, str) or get_field(part, "type") == "text":
                if text := part if isinstance(part, str) else get_field(part, "text"):
                    parts.append(TextDelta(text))
            else:
                self._content_parts.append(dump_object(part))
        return parts

    def _collect_extra_fields(self, key: object, value: Any, known_fields: frozenset[str]) -> None:
        # Vendor fields are extras in openai's models, and declared fields in LiteLLM's.
        fields = value if type(value) is dict else vars(value) | (getattr(value, "__pydantic_extra__", None) or {})
        if extra := {name: item for name, item in fields.items() if item and name not in known_fields}:
            self._extra_fields[key].append(extra)

    def build_messages(self, text: str, calls: Mapping[str, ToolCall], outputs: Mapping[str, CallOutput]) -> list[Any]:
        if not (text or calls):
            return []
        reply = _merge_objects(self._extra_fields[None]) | {"role": "assistant", "content": text or None}
        if self._content_parts:
            reply["content"] = _merge_list_items(self._content_parts) + [{"type": "text", "text": text}] * bool(text)
        if calls:
            reply["tool_calls"] = [self._build_call(call) for call in calls.values()]
        messages = [reply]
        messages += [{"role": "tool", "tool_call_id": id, "content": output.text} for id, output in outputs.items()]
        # A tool message takes only text, and no other message may come before the last tool message.
        images = [image for output in outputs.values() for image in output.images]
        if images and outputs.keys() == calls.keys():
            messages.append(self.build_user_message(CallOutput(IMAGES_HEADING, images)))
        return messages

    def build_user_message(self, output: CallOutput) -> Any:
        images = [{"type": "image_url", "image_url": {"url": build_data_url(image)}} for image in output.images]
        return {"role": "user", "content": [{"type": "text", "text": output.text}, *images] if images else output.text}

    def _build_call(self, call: ToolCall) -> Message:
        call_type, key = ("custom", "input") if call.freeform else ("function", "arguments")
        tool = _merge_objects(self._extra_fields[call.id, call_type]) | {"name": call.name, key: call.arguments}
        return _merge_objects(self._extra_fields[call.id]) | {"id": call.id, "type": call_type, call_type: tool}


def _merge_objects(deltas: list[Message]) -> Message:
    values_by_name: defaultdict[str, list[Any]] = defaultdict(list)
    for delta in deltas:
        for name, value in delta.items():
            if value is not None:
                values_by_name[name].append(dump_object(value) if hasattr(value, "model_dump") else value)
    return {name: _merge_values(name, values) for name, values in values_by_name.items()}


def _merge_values(name: str, values: list[Any]) -> Any:
    if all(isinstance(value, str) for value in values):
        return "".join(values) if name in _TEXT_FIELDS or len(set(values)) > 1 else values[0]
    if all(isinstance(value, list) for value in values):
        return _merge_list_items([item for value in values for item in value])
    return _merge_objects(values) if all(isinstance(value, dict) for value in values) else values[-1]


def _merge_list_items(items: list[Any]) -> list[Any]:
    """Join consecutive fragments of one reasoning block. A signature ends its block."""
    block_index = 0

    def get_block_key(item: Any) -> object:
        nonlocal block_index
        if not (isinstance(item, dict) and ("signature" in item or _TEXT_FIELDS & item.keys())):
            return object()
        key = block_index, item.get("type"), item.get("index")
        block_index += bool(item.get("signature"))
        return key

    groups = [list(group) for _, group in groupby(items, get_block_key)]
    return [_merge_objects(group) if len(group) > 1 else group[0] for group in groups]
