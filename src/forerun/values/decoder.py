"""Payloads from the worker to Python values. A payload is untrusted input."""

import re
from base64 import b64decode
from collections import Counter
from datetime import date, datetime
from functools import partial
from typing import Any

from forerun import threads
from forerun.values.chunked_json import iterate_chunks, load_json, load_json_in_chunks
from forerun.values.dates import from_timestamp
from forerun.values.errors import ConversionError
from forerun.values.format import MAX_DEPTH, MAX_ITEMS, MAX_VALUE_BYTES, TOO_DEEP, TOO_LARGE, TOO_MANY_ITEMS, undefined

LARGE_PAYLOAD_BYTES = 64 * 1024
"""A payload above this size can take several milliseconds to convert, so it is converted in a thread."""

_MAX_HASH_COLLISIONS = 100
_BASE64_CHUNK_CHARACTERS = 2**18
_NON_DELIMITERS = bytes(set(range(256)) - set(b",[{"))
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def decode(payload: bytes, *, keep_undefined: bool = False, timezone: str = "UTC") -> Any:
    """Return the value in `payload`. `undefined` becomes None unless `keep_undefined` is set."""
    is_large = len(payload) > LARGE_PAYLOAD_BYTES
    if is_large:
        _check_size(payload)
    try:
        tree = load_json_in_chunks(payload) if is_large else load_json(payload)
        if not is_large and b'"$"' not in payload and payload.count(b"[") + payload.count(b"{") <= MAX_DEPTH:
            return tree
        return _Reviver(undefined if keep_undefined else None, timezone).revive(tree, 0)
    except ConversionError:
        raise
    except RecursionError:
        raise ConversionError(f"the value {TOO_DEEP}") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise ConversionError("the worker sent a malformed value") from error


async def decode_async(payload: bytes, *, keep_undefined: bool = False, timezone: str = "UTC") -> Any:
    """Like `decode`, but a large payload is decoded in a thread. A small one does not suspend the caller."""
    decode_payload = partial(decode, payload, keep_undefined=keep_undefined, timezone=timezone)
    return await threads.call(decode_payload, in_thread=len(payload) > LARGE_PAYLOAD_BYTES)


def _check_size(payload: bytes) -> None:
    """Count the items before parsing: 64 MiB of `[],` would take gigabytes as Python lists."""
    if len(payload) > MAX_VALUE_BYTES:
        raise ConversionError(TOO_LARGE)
    # An item takes at least two bytes with its separator.
    if len(payload) > 2 * MAX_ITEMS and _has_too_many_items(payload):
        without_strings = _STRING.sub(lambda _: b"0", payload, count=2 * MAX_ITEMS)
        if _has_too_many_items(without_strings):
            raise ConversionError(TOO_MANY_ITEMS)


def count_items(payload: bytes) -> int:
    """Return an upper bound on the number of items, in one pass: each follows a comma or an opening bracket."""
    return len(payload.translate(None, _NON_DELIMITERS))


def _has_too_many_items(text: bytes) -> bool:
    count = count_items(text)
    return count > MAX_ITEMS and count - text.count(b"[]") - text.count(b"{}") > MAX_ITEMS


class _Reviver:
    """Replaces tags in place, and checks the depth."""

    def __init__(self, undefined_value: object, timezone: str) -> None:
        self.undefined_value = undefined_value
        self.timezone = timezone

    def revive(self, node: Any, depth: int) -> Any:
        if type(node) is dict and "$" in node:
            return self._revive_tag(node, depth)
        if type(node) is dict or type(node) is list:
            if depth >= MAX_DEPTH:
                raise ConversionError(f"the value {TOO_DEEP}")
            for key, item in node.items() if type(node) is dict else enumerate(node):
                if type(item) is dict or type(item) is list:
                    node[key] = self.revive(item, depth + 1)
        return node

    def _revive_tag(self, node: dict[str, Any], depth: int) -> object:
        match node["$"], node.get("v"):
            case "undefined", _:
                return self.undefined_value
            case "float", str(text):
                return float(text)
            case "int", str(digits):
                return int(digits, 16)
            case "bytes", str(text):
                return b"".join(
                    [b64decode(chunk, validate=True) for chunk in iterate_chunks(text, _BASE64_CHUNK_CHARACTERS)]
                )
            case "date", int(milliseconds):
                return from_timestamp(milliseconds, self.timezone)
            case "date", [_, str(text)]:
                return (datetime if "T" in text else date).fromisoformat(text)
            case "set", list(members):
                return set(_convert_keys(self.revive(members, depth)))
            case "map" | "object", list(entries):
                self.revive(entries, depth)
                return dict(zip(_convert_keys(entries[::2]), entries[1::2], strict=True))
        raise ValueError("unknown tag")


def _convert_keys(members: list[Any]) -> list[Any]:
    keys = [_make_hashable(member) for member in members]
    # Integers hash to themselves modulo 2^61 - 1, so crafted keys could make building a set quadratic.
    if max(Counter(hash(key) for key in keys).values(), default=0) > _MAX_HASH_COLLISIONS:
        raise ConversionError("a Set or Map has too many keys with the same hash in Python")
    if len(set(keys)) < len(keys):
        raise ConversionError("a Set or Map has different keys that are equal once in Python")
    return keys


def _make_hashable(key: object) -> object:
    if isinstance(key, list):
        return tuple(map(_make_hashable, key))
    if isinstance(key, set):
        return frozenset(key)
    return None if key is undefined else key
