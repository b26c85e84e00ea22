"""Converts arguments to JSON under a JSON schema, and rejects those that the receiver would misread.

A JSON Schema validator does not do this: by default the standard allows unknown keys, which most servers then drop.
Other constraints are left to the receiver. A server wrote the schema, so any part of it may be malformed.
"""

import math
import re
from base64 import b64encode
from collections.abc import Mapping
from datetime import date, datetime, time
from itertools import islice, product
from typing import Any

from forerun.tools.signatures.arguments import (
    ROUNDED_INTEGER,
    SESSION_TIMEZONE,
    ArgumentError,
    describe_unknown_name,
    find_rounded_integer,
    is_unsafe_integer,
)
from forerun.values.dates import to_calendar_date
from forerun.values.format import format_path_segment

_MAX_ALTERNATIVES = 256
_COMBINATORS = {"$ref", "allOf", "anyOf", "oneOf"}
_NON_FINITE_TEXT = re.compile(r"\s*[+-]?(nan|inf|infinity)\s*", re.IGNORECASE)


def get_keyword(schema: Mapping[str, Any], keyword: str, kind: type[Any]) -> Any:
    """Return the value of `keyword`, or an empty `kind` if it is missing or has another type."""
    value = schema.get(keyword)
    return value if isinstance(value, kind) else kind()


def resolve_pointer(root: Mapping[str, Any], pointer: str) -> Any:
    """Return the target of a `$ref`, or None if it is not in `root`."""
    from urllib.parse import unquote

    target: Any = root if pointer.startswith("#") else None
    for segment in pointer.split("/")[1:]:
        key = unquote(segment).replace("~1", "/").replace("~0", "~")
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        target = target.get(key) if isinstance(target, Mapping) else None
    return target


class _Alternative:
    """One branch of a schema's `anyOf` and `oneOf`: the schemas that all apply to a value in that branch."""

    def __init__(self, schemas: tuple[Mapping[str, Any], ...]) -> None:
        self.schemas = schemas
        self.properties: dict[str, list[Any]] = {}
        for schema in self.schemas:
            for name in get_keyword(schema, "required", list):
                self.properties.setdefault(str(name), [])
            for name, child in get_keyword(schema, "properties", dict).items():
                self.properties.setdefault(name, []).append(child)
        self.additional = self.list_values("additionalProperties") + self.list_values("unevaluatedProperties")
        self.patterns = [
            item for schema in self.schemas for item in get_keyword(schema, "patternProperties", dict).items()
        ]
        declares_keys = any(get_keyword(schema, "properties", dict) for schema in self.schemas)
        self.is_open = any(item is not False for item in self.additional) or not (declares_keys or self.additional)

    def list_values(self, keyword: str) -> list[Any]:
        return [schema[keyword] for schema in self.schemas if schema.get(keyword) is not None]

    def allows_type(self, name: str) -> bool:
        return all(name in (kinds if isinstance(kinds, list) else [kinds]) for kinds in self.list_values("type"))

    def allows_key(self, key: str) -> bool:
        return (
            self.is_open
            or key in self.properties
            or any(_matches_pattern(pattern, key) for pattern, _ in self.patterns)
        )

    def matches_constants(self, value: dict[str, Any]) -> bool:
        """Whether the discriminators of `value`, such as `"type": "card"`, select this alternative."""
        for key in value.keys() & self.properties.keys():
            for child in self.properties[key]:
                if isinstance(child, Mapping):
                    choices = [child["const"]] if "const" in child else get_keyword(child, "enum", list)
                    if choices and value[key] not in choices:
                        return False
        return True

    def list_property_schemas(self, key: str) -> list[Any]:
        if key in self.properties:
            return self.properties[key]
        return [child for pattern, child in self.patterns if _matches_pattern(pattern, key)] or self.additional

    def list_item_schemas(self, index: int) -> list[Any]:
        found = []
        for schema in self.schemas:
            items = schema.get("items")
            prefix = items if isinstance(items, list) else get_keyword(schema, "prefixItems", list)
            found.append(prefix[index] if index < len(prefix) else items)
        return found


class JsonConverter:
    def __init__(self, root: Mapping[str, Any]) -> None:
        # A tool that declares no properties takes none. A nested object that declares none is free-form.
        self._root = (
            {"additionalProperties": False, **root}
            if root.get("properties") == {} and len(root.keys() & _COMBINATORS) == 0
            else root
        )
        self._cache: dict[tuple[int, ...], list[_Alternative]] = {}

    def convert(self, arguments: dict[Any, Any]) -> Any:
        return self._convert(arguments, self._get_alternatives([self._root]), "args")

    def _convert(self, value: Any, alternatives: list[_Alternative], path: str) -> Any:
        if isinstance(value, dict):
            return self._convert_object(value, alternatives, path)
        if isinstance(value, list | tuple | set | frozenset):
            arrays = [alternative for alternative in alternatives if alternative.allows_type("array")]
            return [
                item
                if _needs_no_check(item)
                else self._convert_child(item, [a.list_item_schemas(index) for a in arrays], f"{path}[{index}]")
                for index, item in enumerate(value)
            ]
        if isinstance(value, float):
            _check_number(value, alternatives, path)
        elif isinstance(value, bool | str):
            _reject_coercion_to_number(value, alternatives, path)
        elif isinstance(value, bytes):
            return b64encode(value).decode()
        elif isinstance(value, date):
            return _format_date(value, {name for item in alternatives for name in map(str, item.list_values("format"))})
        return value

    def _convert_child(self, value: Any, schemas_by_alternative: list[list[Any]], path: str) -> Any:
        if _needs_no_check(value):
            return value
        distinct = {id(item): item for schemas in schemas_by_alternative for item in self._get_alternatives(schemas)}
        return self._convert(value, list(distinct.values()), path)

    def _convert_object(self, value: dict[Any, Any], alternatives: list[_Alternative], path: str) -> Any:
        if not all(isinstance(key, str) for key in value):
            raise ArgumentError(f"{path} is a Map whose keys are not all strings, which JSON cannot hold")
        objects = [alternative for alternative in alternatives if alternative.allows_type("object")]
        if len(objects) > 1:
            objects = [alternative for alternative in objects if alternative.matches_constants(value)] or objects
        matching = [alternative for alternative in objects if all(map(alternative.allows_key, value))]
        if objects and not matching:
            nearest = max(objects, key=lambda alternative: sum(map(alternative.allows_key, value)))
            unknown_keys = islice((key for key in value if not nearest.allows_key(key)), 20)
            raise ArgumentError(
                *(f"{path}: {describe_unknown_name('key', key, nearest.properties)}" for key in unknown_keys)
            )
        return {
            key: item
            if _needs_no_check(item)
            else self._convert_child(
                item, [a.list_property_schemas(key) for a in matching], path + format_path_segment(key)
            )
            for key, item in value.items()
        }

    def _get_alternatives(self, schemas: list[Any]) -> list[_Alternative]:
        key = tuple(map(id, schemas))
        if key not in self._cache:
            self._cache[key] = [_Alternative(branch) for branch in self._expand({"allOf": schemas}, ())]
        return self._cache[key]

    def _expand(self, schema: Any, ancestors: tuple[int, ...]) -> list[tuple[Mapping[str, Any], ...]]:
        """Return the disjunctive normal form of `schema`, with `$ref` and the combinators resolved."""
        if not isinstance(schema, Mapping) or id(schema) in ancestors:
            return [()]
        ancestors = (*ancestors, id(schema))
        # The keys that a conditional part declares are known keys, whether or not the condition holds.
        conditional = [schema.get("then"), schema.get("else"), *get_keyword(schema, "dependentSchemas", dict).values()]
        parts = get_keyword(schema, "allOf", list) + [part for part in conditional if part]
        if pointer := get_keyword(schema, "$ref", str):
            parts.append(resolve_pointer(self._root, pointer) or {"additionalProperties": True})
        factors: list[list[tuple[Mapping[str, Any], ...]]] = [
            [(schema,)],
            *(self._expand(part, ancestors) for part in parts),
        ]
        for keyword in ("anyOf", "oneOf"):
            if options := get_keyword(schema, keyword, list):
                factors.append([branch for option in options for branch in self._expand(option, ancestors)])
        if math.prod(map(len, factors)) > _MAX_ALTERNATIVES:  # Merge the branches: a key of any of them is known.
            merged = {id(part): part for factor in factors for branch in factor for part in branch}
            return [tuple({key: part[key] for key in part.keys() - {"type"}} for part in merged.values())]
        return [sum(branches, ()) for branches in product(*factors)]


def _matches_pattern(pattern: str, key: str) -> bool:
    try:
        return re.search(pattern, key) is not None
    except re.error:  # ECMAScript syntax that Python lacks, such as \p{L}.
        return True


def _needs_no_check(value: object) -> bool:
    if isinstance(value, str):
        return not _NON_FINITE_TEXT.fullmatch(value)
    return value is None or type(value) is int


def _reject_coercion_to_number(value: bool | str, alternatives: list[_Alternative], path: str) -> None:
    """A receiver that validates with pydantic would read `true` as 1, and the string "NaN" as NaN."""
    own_type = "boolean" if isinstance(value, bool) else "string"
    expects_number = any(item.allows_type("number") or item.allows_type("integer") for item in alternatives)
    if expects_number and not any(item.allows_type(own_type) for item in alternatives):
        raise ArgumentError(f"{path} must be a finite number, not a {own_type}")


def _check_number(value: float, alternatives: list[_Alternative], path: str) -> None:
    if not math.isfinite(value):
        raise ArgumentError(f"{path} is not a finite number")
    if is_unsafe_integer(value):
        kinds = str([alternative.list_values("type") for alternative in alternatives])
        if "integer" in kinds or find_rounded_integer(value) is not None:
            raise ArgumentError(f"{path}: {ROUNDED_INTEGER}")


def _format_date(value: date, formats: set[str]) -> str:
    if isinstance(value, datetime):
        if "date" in formats and "date-time" not in formats:
            value = to_calendar_date(value, SESSION_TIMEZONE.get()) or value
    elif "date-time" in formats and "date" not in formats:
        value = datetime.combine(value, time())
    return value.isoformat()
