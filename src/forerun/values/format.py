"""The wire format of values, and its limits. worker/protocol/values.js is the other end.

A value is one line of JSON. A type that JSON lacks is written as a tag, `{"$": kind, "v": data}`:

    undefined   0
    float       "NaN", "Infinity" or "-Infinity"
    int         hexadecimal digits
    bytes       base64
    date        [milliseconds, ISO text] for one from Python, also when it returns unchanged; otherwise milliseconds
    set         [member, ...]
    map         [key, value, ...]
    object      [key, value, ...], for an object that has a "$" key of its own

A number above MAX_SAFE_INTEGER is written with an exponent, so it is a float in Python.
"""

import enum
import json
from typing import Final

MAX_VALUE_BYTES = 64 * 2**20
MAX_ITEMS = 5_000_000
MAX_DEPTH = 100
MAX_SAFE_INTEGER = 2**53 - 1

LIMITS = {"maxBytes": MAX_VALUE_BYTES, "maxItems": MAX_ITEMS, "maxDepth": MAX_DEPTH}
"""The argument of `setValueLimits` in the worker."""

TOO_LARGE = f"the value is larger than the limit of {MAX_VALUE_BYTES // 2**20} MiB"
TOO_MANY_ITEMS = f"the value has more items than the limit of {MAX_ITEMS:,}"
TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"


class Undefined(enum.Enum):
    """The type of `undefined`, which represents JavaScript's value of that name."""

    undefined = "undefined"

    def __repr__(self) -> str:
        return "undefined"

    def __bool__(self) -> bool:
        return False


undefined: Final = Undefined.undefined


def format_path_segment(key: object) -> str:
    """Format `key` as a JavaScript accessor: `.name`, `["a b"]` or `[0]`."""
    if isinstance(key, str):
        return f".{key}" if key.isidentifier() else f"[{json.dumps(key)}]"
    return f"[{key!r}]"
