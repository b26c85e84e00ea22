"""google-genai's `generate_content_stream`. Only the first candidate is read."""

import json
import re
from collections.abc import Mapping
from itertools import groupby
from typing import Any

from forerun.sources.calls import ToolCall
from forerun.sources.finish_reasons import end_from_finish_reason
from forerun.sources.parts import CallDelta, CallStart, Part, TextJoiner
from forerun.sources.providers.base import (
    CallOutput,
    Message,
    ReplyReader,
    Usage,
    dump_object,
    encode_base64,
    generate_call_id,
    get_field,
)

_PATH_SEGMENT = re.compile(r"""\.([^.\[]+)|\[(\d+)\]|\[['"](.*?)['"]\]""")


class GoogleReader(ReplyReader):
    def __init__(self) -> None:
        self._joiner = TextJoiner()
        self._parts: list[tuple[Any, str | None]] = []  # each with its call id, if it starts a call
        self._open_call: _StreamedArguments | None = None

    @staticmethod
    def accepts_event(event: Any) -> bool:
        return any(get_field(event, name) is not None for name in ("candidates", "prompt_feedback", "usage_metadata"))

    def read(self, event: Any) -> list[Part]:
        if usage := get_field(event, "usage_metadata"):
            self.usage = Usage(
                (get_field(usage, "prompt_token_count") or 0) + (get_field(usage, "tool_use_prompt_token_count") or 0),
                (get_field(usage, "candidates_token_count") or 0) + (get_field(usage, "thoughts_token_count") or 0),
                get_field(usage, "cached_content_token_count") or 0,
                dump_object(usage, by_alias=False),
            )
        parts: list[Part] = []
        for candidate in get_field(event, "candidates") or ():
            if not get_field(candidate, "index"):
                for part in get_field(get_field(candidate, "content"), "parts") or ():
                    parts += self._read_part(part)
                if reason := get_field(candidate, "finish_reason"):
                    parts.append(end_from_finish_reason(reason))
        if reason := get_field(get_field(event, "prompt_feedback"), "block_reason"):
            parts.append(end_from_finish_reason(reason))
        return parts

    def _read_part(self, part: Any) -> list[Part]:
        if (call := get_field(part, "function_call")) is not None:
            return self._read_call(part, call)
        self._parts.append((part, None))
        text = get_field(part, "text")
        if text is None or get_field(part, "thought"):
            self._joiner.interrupt()
            return []
        return [self._joiner.join(text)] if text else []

    def _read_call(self, part: Any, call: Any) -> list[Part]:
        parts: list[Part] = []
        self._joiner.interrupt()
        if self._open_call is None:
            id = get_field(call, "id") or generate_call_id()
            self._parts.append((part, id))
            self._open_call = _StreamedArguments(id, dict(get_field(call, "args") or {}))
            parts.append(CallStart(id, id, get_field(call, "name")))
        arguments = self._open_call
        text = "".join(map(arguments.add_fragment, get_field(call, "partial_args") or ()))
        if not get_field(call, "will_continue"):
            text += arguments.finish()
            self._open_call = None
        return [*parts, CallDelta(arguments.call_id, text)]

    def build_messages(self, text: str, calls: Mapping[str, ToolCall], outputs: Mapping[str, CallOutput]) -> list[Any]:
        reply: list[Message] = []
        responses: list[Message] = []
        for part, id in self._parts:
            built = dump_object(part, by_alias=False)
            if id is None:
                reply.append(built)
            elif call := calls.get(id):
                identity = {"name": call.name} | ({"id": id} if built["function_call"].get("id") else {})
                reply.append(built | {"function_call": identity | {"args": json.loads(call.arguments)}})
                if id in outputs:
                    responses.append({"function_response": identity | {"response": {"output": outputs[id].text}}})
        responses += [part for output in outputs.values() for part in _build_image_parts(output)]
        contents = (("model", _join_text_parts(reply)), ("user", responses))
        return [{"role": role, "parts": parts} for role, parts in contents if parts]

    def build_user_message(self, output: CallOutput) -> Any:
        return {"role": "user", "parts": [{"text": output.text}, *_build_image_parts(output)]}


def _build_image_parts(output: CallOutput) -> list[Message]:
    return [{"inline_data": {"mime_type": image.media_type, "data": encode_base64(image)}} for image in output.images]


def _join_text_parts(parts: list[Message]) -> list[Message]:
    """Join consecutive text parts, and drop blank ones. One that has a `thought_signature` must go back unchanged."""
    groups = groupby(
        parts, lambda part: part.get("thought", False) if part.keys() - {"thought"} == {"text"} else object()
    )
    joined = []
    for _, group in groups:
        first, *rest = group
        part = first | {"text": "".join(part["text"] for part in (first, *rest))} if rest else first
        if part.keys() != {"text"} or part["text"].strip():
            joined.append(part)
    return joined


class _StreamedArguments:
    """Converts Vertex AI's `partial_args` to JSON text. Top-level strings stream, and other values come last."""

    def __init__(self, call_id: str, values: Message) -> None:
        self.call_id = call_id
        self._values = values
        self._separator = "{"
        self._open_key: str | int | None = None

    def add_fragment(self, fragment: Any) -> str:
        segments = _PATH_SEGMENT.findall(get_field(fragment, "json_path") or "")
        path = [int(index) if index else name or quoted_name for name, index, quoted_name in segments]
        text = get_field(fragment, "string_value")
        if len(path) == 1 and (text is not None or path[0] == self._open_key):
            prefix = "" if path[0] == self._open_key else self._start_member(path[0]) + '"'
            self._open_key = path[0]
            return prefix + json.dumps(text or "")[1:-1]
        if path:
            number = get_field(fragment, "number_value")
            number = int(number) if isinstance(number, float) and number.is_integer() else number
            candidates = (text, number, get_field(fragment, "bool_value"))
            _set_path(self._values, path, next((value for value in candidates if value is not None), None))
        return ""

    def finish(self) -> str:
        text = "".join(self._start_member(key) + json.dumps(value) for key, value in self._values.items())
        return text + ('"}' if self._open_key is not None else "{}" if self._separator == "{" else "}")

    def _start_member(self, key: str | int) -> str:
        text = '"' * (self._open_key is not None) + f"{self._separator}{json.dumps(key)}:"
        self._separator, self._open_key = ",", None
        return text


def _set_path(container: Any, path: list[str | int], value: object) -> None:
    key, *rest = path
    if isinstance(container, list):
        container += [None] * (int(key) + 1 - len(container))
    previous = container[int(key)] if isinstance(container, list) else container.get(key)
    if rest:
        child = previous if previous is not None else [] if isinstance(rest[0], int) else {}
        _set_path(child, rest, value)
        value = child
    elif isinstance(previous, str):
        value = previous + (value if isinstance(value, str) else "")
    container[key] = value
