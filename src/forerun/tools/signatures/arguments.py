"""What both kinds of signature share: bound arguments, validation errors and the checks on untyped values."""

from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any, NamedTuple

from forerun.values.format import MAX_SAFE_INTEGER, format_path_segment, undefined

SESSION_TIMEZONE: ContextVar[str] = ContextVar("forerun.timezone", default="UTC")
"""Set during validation. Validators are shared between sessions, so the zone cannot be part of them."""

ROUNDED_INTEGER = (
    "a number above 2**53 may have lost digits. Write it as a bigint, with an n after the digits, "
    "or pass the value that a tool returned"
)

MISSPELLING_SIMILARITY = 0.85

_MAX_PLAIN_NOTATION = 1e21  # JavaScript prints a smaller number without an exponent.
_EXACT_DIGIT_COUNT = 15  # A double preserves this many significant digits.


class Arguments(NamedTuple):
    positional: list[Any]
    keywords: dict[str, Any]


class ArgumentError(Exception):
    """The arguments do not match the signature. Each of `args` is one problem, worded for the model."""


def replace_undefined(value: Any, *, omit_properties: bool = False) -> Any:
    """Return a copy with None for `undefined`. With `omit_properties`, drop undefined properties as JSON does."""
    if type(value) is list:
        return [replace_undefined(item, omit_properties=omit_properties) for item in value]
    if type(value) is dict:
        return {
            key: item if type(item) is str else replace_undefined(item, omit_properties=omit_properties)
            for key, item in value.items()
            if not (omit_properties and item is undefined)
        }
    return None if value is undefined else value


def trim_arguments(args: list[Any], *, min_count: int, max_count: float) -> list[Any]:
    """Drop trailing undefined arguments, and the index and array that `ids.map(getUser)` adds."""
    match args:
        case [item, int(index), list(array)] if max_count < 3 and 0 <= index < len(array) and array[index] == item:
            return args[:1]
    end = len(args)
    while end > min_count and args[end - 1] is undefined:
        end -= 1
    return args[:end]


def is_unsafe_integer(value: object) -> bool:
    """Whether `value` is a JavaScript number too large to hold every integer."""
    return type(value) is float and MAX_SAFE_INTEGER < abs(value) < float("inf")


def find_rounded_integer(value: Any) -> str | None:
    """Return the path to a number that may be a rounded integer literal, in a value with no declared type.

    A short mantissa with a large exponent, such as 6.02e23, is a float that arrived as written.
    """
    kind = type(value)
    if kind is float and is_unsafe_integer(value):
        is_exact = abs(value) >= _MAX_PLAIN_NOTATION and float(f"{value:.{_EXACT_DIGIT_COUNT}g}") == value
        return None if is_exact else ""
    if kind in (dict, list, tuple, set, frozenset):
        for key, item in value.items() if kind is dict else enumerate(value):
            if type(item) is not str and (path := find_rounded_integer(item)) is not None:
                return format_path_segment(key) + path
            if kind is dict and type(key) is not str and find_rounded_integer(key) is not None:
                return ".keys()"
    return None


def find_nearest_name(name: object, known_names: Iterable[str], *, min_similarity: float = 0.6) -> str | None:
    """Return the known name that is most like `name`, ignoring case and separators."""
    import difflib

    by_normalized = {_normalize_name(known): known for known in known_names}
    matches = difflib.get_close_matches(_normalize_name(str(name)[:200]), by_normalized, 1, min_similarity)
    return by_normalized[matches[0]] if matches else None


def describe_unknown_name(noun: str, name: object, known_names: Iterable[str]) -> str:
    nearest = find_nearest_name(name, known_names)
    return f"there is no {noun} {name!r}" + (f" (did you mean {nearest!r}?)" if nearest else "")


def _normalize_name(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
