"""JSON parsing and serialisation in chunks, for large values in a background thread.

A JSON library holds the GIL for a whole call, so one call on 10 MB blocks the event loop even from another thread.
These functions bound the size of each call, and the interpreter switches threads between calls.
"""

import json
import time
from collections.abc import Iterator
from itertools import batched
from typing import Any

import orjson

_CHUNK_CHARACTERS = 64 * 1024
_CHUNK_ITEMS = 1000
_MAX_SPLIT_DEPTH = 4
# By an item's first character: the text that probably separates two such items.
_SEPARATORS = {"{": ",{", "[": ",[", '"': ',"'}

_decode_prefix = json.JSONDecoder().raw_decode


def iterate_chunks[T: (str, bytes, list[Any])](data: T, size: int) -> Iterator[T]:
    """Yield slices of `data`. Between them, hand the GIL to any waiting thread without the usual 5 ms delay."""
    for start in range(0, len(data), size):
        if start:
            time.sleep(0)
        yield data[start : start + size]


def dump_json(tree: object) -> bytes:
    try:
        return orjson.dumps(tree)
    except orjson.JSONEncodeError:  # A lone surrogate, which only an escape sequence can represent.
        return json.dumps(tree, separators=(",", ":"), ensure_ascii=False).encode(errors="backslashreplace")


def load_json(payload: bytes | str) -> Any:
    try:
        return orjson.loads(payload)
    except orjson.JSONDecodeError:  # orjson rejects lone surrogates. Invalid JSON fails again.
        return json.loads(payload if isinstance(payload, str) else payload.decode())


def dump_json_in_chunks(tree: Any, depth: int = 0) -> bytes:
    kind = type(tree)
    if kind not in (list, tuple, dict) or (depth >= _MAX_SPLIT_DEPTH and len(tree) <= _CHUNK_ITEMS):
        return dump_json(tree)
    if len(tree) > _CHUNK_ITEMS:
        chunks = batched(tree.items() if kind is dict else tree, _CHUNK_ITEMS, strict=False)
        parts = [dump_json(kind(chunk))[1:-1] for chunk in chunks]
    elif kind is dict:
        parts = [b"%b:%b" % (dump_json(key), dump_json_in_chunks(item, depth + 1)) for key, item in tree.items()]
    else:
        parts = [dump_json_in_chunks(item, depth + 1) for item in tree]
    return (b"{%b}" if kind is dict else b"[%b]") % b",".join(parts)


def load_json_in_chunks(payload: bytes) -> Any:
    """Parse JSON that has no whitespace between its tokens. Raise ValueError if it is invalid."""
    text = payload.decode()
    time.sleep(0)
    try:
        value, end = _ChunkedParser(text).parse_value(0)
    except IndexError:
        raise ValueError("unexpected end of JSON") from None
    if end != len(text):
        raise ValueError(f"unexpected text at offset {end}")
    return value


class _ChunkedParser:
    """Each method takes an offset and returns the result with its end offset."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._window = text[:_CHUNK_CHARACTERS]
        self._window_start = 0

    def parse_value(self, offset: int) -> tuple[Any, int]:
        if self._text[offset] not in "[{":
            return _decode_prefix(self._text, offset)
        if offset - self._window_start > _CHUNK_CHARACTERS // 2:
            self._window, self._window_start = self._text[offset : offset + _CHUNK_CHARACTERS], offset
        try:
            value, end = _decode_prefix(self._window, offset - self._window_start)
        except ValueError:  # The container extends past the window.
            return self._parse_large_container(offset)
        return value, self._window_start + end

    def _parse_large_container(self, offset: int) -> tuple[Any, int]:
        text = self._text
        opener, closer = "[]" if text[offset] == "[" else "{}"
        container: Any = [] if opener == "[" else {}
        extend = container.extend if opener == "[" else container.update
        next_bulk_offset = 0
        while True:
            offset += 1
            items = None
            if offset >= next_bulk_offset:
                time.sleep(0)
                next_bulk_offset = offset + _CHUNK_CHARACTERS
                # If the slice is valid between the brackets, the comma after it belongs to this container.
                end = text.rfind(_SEPARATORS.get(text[offset], ","), offset + 1, next_bulk_offset)
                if end > 0 and (items := _try_load_json(opener + text[offset:end] + closer)):
                    offset = next_bulk_offset = end
            if not items:
                items, offset = self._parse_element(offset) if opener == "[" else self._parse_member(offset)
            extend(items)
            if text[offset] == closer:
                return container, offset + 1
            if text[offset] != ",":
                raise ValueError(f"expected ',' or {closer!r} at offset {offset}")

    def _parse_element(self, offset: int) -> tuple[list[Any], int]:
        value, end = self.parse_value(offset)
        return [value], end

    def _parse_member(self, offset: int) -> tuple[dict[str, Any], int]:
        key, end = self.parse_value(offset)
        if type(key) is not str or self._text[end] != ":":
            raise ValueError(f"expected a key and ':' at offset {offset}")
        value, end = self.parse_value(end + 1)
        return {key: value}, end


def _try_load_json(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
