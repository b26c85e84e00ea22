"""Values as JSON for a reader: an event stream, a log or a model. This is lossy, and nothing decodes it."""

import json
from base64 import b64decode
from typing import Any

from forerun.values.binary import summarize_bytes
from forerun.values.encoder import encode
from forerun.values.errors import ConversionError

_MAX_HEX_DIGITS = 3000  # Python refuses to print an int of more than 4,300 decimal digits.


def to_json_data(value: object) -> Any:
    """Return `value` as strict JSON data, with the fields that the code would see.

    Dates become ISO text, sets become lists, bytes become a summary, and integers from 2**53 on become digit strings.
    A value that cannot be passed to the code becomes its class name in angle brackets.
    """
    try:
        payload = encode(value)
    except ConversionError:
        return f"<{type(value).__name__}>"
    tree = json.loads(payload)
    return _remove_tags(tree) if b'"$"' in payload or b"\\ud" in payload else tree


def _remove_tags(node: Any) -> Any:
    match node:
        case str():
            return node.encode(errors="replace").decode()  # A lone surrogate is not valid UTF-8.
        case (list() as items) | {"$": "set", "v": items}:
            return [_remove_tags(item) for item in items]
        case {"$": "map" | "object", "v": entries}:
            items = _remove_tags(entries)
            return dict(zip(map(str, items[::2]), items[1::2], strict=True))
        case {"$": "date", "v": [_, text]} | {"$": "float", "v": text}:
            return text
        case {"$": "int", "v": digits}:
            return str(int(digits, 16)) if len(digits) < _MAX_HEX_DIGITS else f"0x{digits}"
        case {"$": "bytes", "v": text}:
            return summarize_bytes(b64decode(text))
        case {"$": "undefined"}:
            return None
        case dict():
            return {_remove_tags(key): _remove_tags(item) for key, item in node.items()}
    return node
