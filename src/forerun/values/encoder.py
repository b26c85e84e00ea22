"""Python values to payloads for the worker."""

import contextlib
import json
import math
from base64 import b64encode
from collections.abc import Callable, Set, Sized
from datetime import date
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from forerun import threads
from forerun.values.chunked_json import dump_json, dump_json_in_chunks, iterate_chunks
from forerun.values.converters import BINARY_TYPES, Converter, find_converter
from forerun.values.dates import to_timestamp
from forerun.values.errors import ConversionError, UnsupportedValue
from forerun.values.format import (
    MAX_DEPTH,
    MAX_ITEMS,
    MAX_SAFE_INTEGER,
    MAX_VALUE_BYTES,
    TOO_DEEP,
    TOO_LARGE,
    TOO_MANY_ITEMS,
    format_path_segment,
    undefined,
)

_CONTAINER_TYPES = frozenset({dict, list, tuple})
_FIXED_SIZE_TYPES = frozenset({int, float, bool, type(None)})
_MIN_SAFE_INTEGER = -MAX_SAFE_INTEGER
_MIN_CACHED_ITEMS = 256
_LIST_CHUNK_ITEMS = 500
_LARGE_ITEM_COUNT = 5000
_CHARACTERS_PER_ITEM = 200  # A string of this length costs about as much to encode as one item.
_BASE64_CHUNK_BYTES = 3 * 2**16


class EmptyMap(dict[Any, Any]):
    """An empty dict that is encoded as a Map. Any other empty dict becomes an object."""


def encode(
    value: object, root: str = "value", *, timezone: str = "UTC", shape: Callable[[object], object] | None = None
) -> bytes:
    """Return one line of UTF-8 for `value`, after applying `shape` to it.

    A ConversionError names the path, from `root`, to the part that cannot be encoded.
    """
    if type(value) is list and len(value) > _LARGE_ITEM_COUNT:
        with contextlib.suppress(Exception):  # The general path then reports the failure, with the item's index.
            return _encode_long_list(value, _Encoder(timezone), shape)
    encoder = _Encoder(timezone)
    try:
        tree = encoder.convert(shape(value) if shape else value, 0)
    except UnsupportedValue as error:
        raise ConversionError(error.format_message(root)) from error.__cause__
    except RecursionError:
        raise ConversionError(f"{root} has a circular reference or {TOO_DEEP}") from None
    except Exception as error:  # From the host's class: a Mapping that raises, or a dataclass field that is unset.
        message = f"{root} cannot be passed to the code: reading it raised {type(error).__name__}"
        raise ConversionError(message) from error
    is_large = encoder.item_count + encoder.character_count // _CHARACTERS_PER_ITEM > 4 * _LARGE_ITEM_COUNT
    payload = dump_json_in_chunks(tree) if is_large else dump_json(tree)
    if len(payload) > MAX_VALUE_BYTES:
        raise ConversionError(TOO_LARGE)
    return payload


def _encode_long_list(items: list[object], encoder: _Encoder, shape: Callable[[object], object] | None) -> bytes:
    """Free the intermediate objects after each chunk: together they would trigger full garbage collections."""
    parts = []
    for chunk in iterate_chunks(items, _LIST_CHUNK_ITEMS):
        tree = encoder.convert(shape(chunk) if shape else chunk, 0)
        if type(tree) is not list:
            raise TypeError("shape did not return a list")
        parts.append(dump_json(tree)[1:-1])
        encoder.clear_cache()
    payload = b"[%b]" % b",".join(parts)
    if len(payload) > MAX_VALUE_BYTES:
        raise ConversionError(TOO_LARGE)
    return payload


async def encode_async(value: object, root: str = "value", *, timezone: str = "UTC") -> bytes:
    """Like `encode`, but a large value is encoded in a thread. A small one does not suspend the caller."""
    return await threads.call(partial(encode, value, root, timezone=timezone), in_thread=is_large_value(value))


def is_large_value(value: object) -> bool:
    """Estimate, in bounded time, whether encoding `value` would block the event loop for several milliseconds."""
    budget = _LARGE_ITEM_COUNT
    pending: list[Any] = [value]
    for item in pending:
        kind = type(item)
        if kind in _FIXED_SIZE_TYPES:
            continue
        children: Any = ()
        if kind is str or kind is bytes:
            budget -= len(item) // _CHARACTERS_PER_ITEM
        elif kind in _CONTAINER_TYPES:
            children = item.values() if kind is dict else item
        elif isinstance(item, Sized):  # A frame, an array or a custom collection: assume wide rows.
            budget -= 20 * _get_length(item)
        elif slots := getattr(kind, "__dataclass_fields__", None):
            children = [getattr(item, name, None) for name in slots]
        elif hasattr(kind, "__pydantic_fields__"):
            children = vars(item).values()
        budget -= len(children)
        if budget < 0:
            return True
        pending += children
    return False


def _get_length(value: Sized) -> int:
    try:
        return len(value)
    except Exception:  # A zero-dimensional array has no length. `encode` reports any real failure.
        return 0


class _CachedNode(NamedTuple):
    owner: object  # The reference keeps its id from being reused.
    node: object
    depth: int
    item_count: int
    character_count: int


class _Encoder:
    """Builds a tree of JSON's own types. orjson alone would turn NaN into null and dates into text."""

    __slots__ = ("_cache", "_converters", "_timezone", "character_count", "item_count")

    def __init__(self, timezone: str) -> None:
        self.item_count = 0
        self.character_count = 0
        self._timezone = timezone
        self._converters: dict[type, Converter | None] = {}
        # Large containers by id, so that a repeated `x = [x, x]` exceeds the limit without being expanded.
        self._cache: dict[int, _CachedNode] = {}

    def clear_cache(self) -> None:
        self._cache.clear()

    def convert(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind in _CONTAINER_TYPES:
            return self._convert_container(value, value, depth)
        if kind is str:
            self._add_size(0, len(value))
            return value
        if kind is int:
            return value if _MIN_SAFE_INTEGER <= value <= MAX_SAFE_INTEGER else self._tag_text("int", f"{value:x}")
        if kind is float:
            return value if math.isfinite(value) else _make_tag("float", json.dumps(value))
        if value is None or kind is bool:
            return value
        return self._convert_other(value, depth)

    def _convert_other(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if value is undefined:
            return _make_tag("undefined", 0)
        if kind is EmptyMap and not value:
            return _make_tag("map", [])
        if kind not in self._converters:
            self._converters[kind] = find_converter(kind)
        if converter := self._converters[kind]:
            content = converter(value)
            if type(content) in _CONTAINER_TYPES:
                return self._convert_container(value, content, depth)
            return self.convert(content, depth)
        if isinstance(value, date):
            return _make_tag("date", [to_timestamp(value, self._timezone), value.isoformat()])
        if isinstance(value, BINARY_TYPES):
            return self._convert_bytes(value)
        if isinstance(value, Set):
            if len(value) > MAX_ITEMS:
                raise UnsupportedValue(TOO_MANY_ITEMS, has_path=False)
            return _make_tag("set", self._convert_keys(value, depth))
        hint = "is an await missing?" if hasattr(kind, "__await__") else "convert it to plain data"
        raise UnsupportedValue(f"is of type {kind.__name__}, which cannot be passed to the code; {hint}")

    def _convert_bytes(self, value: Any) -> Any:
        if memoryview(value).nbytes > MAX_VALUE_BYTES:
            raise UnsupportedValue(TOO_LARGE, has_path=False)
        chunks = [b64encode(chunk).decode() for chunk in iterate_chunks(bytes(value), _BASE64_CHUNK_BYTES)]
        return self._tag_text("bytes", "".join(chunks))

    def _convert_container(self, owner: object, content: Any, depth: int) -> Any:
        """Convert an exact dict, list or tuple, and copy it only if an item changes.

        This loop dominates the time for a large value, so it handles the common scalars inline.
        """
        if self._cache and (cached := self._cache.get(id(owner))) and cached.depth >= depth:
            self._add_size(cached.item_count, cached.character_count)
            return cached.node
        if depth >= MAX_DEPTH:
            raise UnsupportedValue(TOO_DEEP)
        items_before, characters_before = self.item_count, self.character_count
        self.item_count += len(content)
        if self.item_count > MAX_ITEMS:
            raise UnsupportedValue(TOO_MANY_ITEMS, has_path=False)
        node, character_count = content, 0
        is_dict = type(content) is dict
        has_special_keys = is_dict and "$" in content
        try:
            for key, item in content.items() if is_dict else enumerate(content):
                if is_dict:
                    if type(key) is str:
                        character_count += len(key)
                    else:
                        has_special_keys = True
                kind = type(item)
                if kind is str:
                    character_count += len(item)
                    continue
                if (kind is int or kind is float) and _MIN_SAFE_INTEGER <= item <= MAX_SAFE_INTEGER:
                    continue
                if item is None or kind is bool:
                    continue
                if kind in _CONTAINER_TYPES:
                    converted = self._convert_container(item, item, depth + 1)
                else:
                    converted = self.convert(item, depth + 1)
                if converted is not item:
                    if node is content:
                        node = dict(content) if is_dict else list(content)
                    node[key] = converted
        except UnsupportedValue as error:
            error.ancestors.append((owner, f".keys()[{key}]" if isinstance(owner, Set) else format_path_segment(key)))
            raise
        if character_count:
            self._add_size(0, character_count)
        if has_special_keys:
            node = self._convert_mapping(node, depth)
        if self.item_count - items_before > _MIN_CACHED_ITEMS:
            size = self.item_count - items_before, self.character_count - characters_before
            self._cache[id(owner)] = _CachedNode(owner, node, depth, *size)
        return node

    def _convert_mapping(self, node: dict[Any, Any], depth: int) -> Any:
        """Return an object if every key converts to a string, as a UUID does, and otherwise a Map."""
        keys = self._convert_keys(node.keys(), depth)
        entries = zip(keys, node.values(), strict=True)
        if any(type(key) is not str for key in keys):
            return _make_tag("map", list(chain.from_iterable(entries)))
        return _make_tag("object", list(chain.from_iterable(entries))) if "$" in keys else dict(entries)

    def _convert_keys(self, members: Set[Any], depth: int) -> list[Any]:
        keys: list[Any] = self._convert_container(members, list(members), depth)
        primitives = [identity for key in keys if (identity := _get_key_identity(key)) is not None]
        if len(set(primitives)) < len(primitives):
            raise UnsupportedValue("has different keys that are equal once in JavaScript, so one would be lost")
        return keys

    def _tag_text(self, kind: str, text: str) -> Any:
        self._add_size(0, len(text))
        return _make_tag(kind, text)

    def _add_size(self, item_count: int, character_count: int) -> None:
        self.item_count += item_count
        self.character_count += character_count
        if self.item_count > MAX_ITEMS or self.character_count > MAX_VALUE_BYTES:
            raise UnsupportedValue(TOO_MANY_ITEMS if self.item_count > MAX_ITEMS else TOO_LARGE, has_path=False)


def _make_tag(kind: str, data: object) -> dict[str, object]:
    return {"$": kind, "v": data}


def _get_key_identity(node: Any) -> object:
    """Return what a Set or Map compares a converted key by, or None for an object, which equals only itself."""
    if type(node) is dict:
        return (node["$"], node["v"]) if node.get("$") in ("int", "float") else None
    return None if type(node) in _CONTAINER_TYPES else (type(node) is bool, node)
