"""JSON schemas and sample values as TypeScript types."""

import json
import re
import textwrap
from collections.abc import Iterable, Mapping
from datetime import date
from itertools import count, islice
from typing import Any

from forerun.reserved_words import RESERVED_WORDS
from forerun.tools.identifiers import is_identifier
from forerun.tools.signatures.json_arguments import get_keyword, resolve_pointer
from forerun.tools.signatures.schema_model import Template

_PRIMITIVES = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}
_RESERVED_TYPE_NAMES = RESERVED_WORDS | {
    "undefined",
    "Array",
    "Date",
    "Error",
    "Map",
    "Promise",
    "Record",
    "Set",
    "Uint8Array",
}
_CONSTRAINTS = (
    *("format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "default"),
)
_MAX_DEPTH = 20
_SAMPLE_SIZE = 30


def format_comment(text: str) -> str:
    """A doc comment, ending in a newline; nothing for no text."""
    lines = text.strip().replace("*/", "*\\/").splitlines()
    if len(lines) <= 1:
        return f"/** {lines[0]} */\n" if lines else ""
    return "/**\n" + "".join(f" * {line}".rstrip() + "\n" for line in lines) + " */\n"


def format_property_name(name: str) -> str:
    # Unquoted, `new(...)` would declare a constructor.
    return name if is_identifier(name) and name != "new" else json.dumps(name)


def format_object(members: list[str]) -> str:
    """An object type: on one line if it is short."""
    line = "; ".join(members)
    if "\n" not in line and len(line) <= 90:
        return f"{{ {line} }}" if members else "Record<string, never>"
    return "{\n" + textwrap.indent("".join(f"{member};\n" for member in members), "  ") + "}"


def format_union(types: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(types))
    return "any" if "any" in distinct else " | ".join(distinct) or "never"


def format_array(item: str) -> str:
    return f"{item}[]" if item.isidentifier() else f"Array<{item}>"


def describe_constraints(schema: object) -> str:
    """Return what a TypeScript type cannot express: the description and the constraints."""
    if not isinstance(schema, Mapping):
        return ""
    options = [option for option in get_keyword(schema, "anyOf", list) if option != {"type": "null"}]
    if len(options) == 1 and isinstance(options[0], Mapping):
        schema = {**options[0], **schema}
    keywords = [key for key in _CONSTRAINTS if schema.get(key) is not None]
    if "prefixItems" in schema:
        keywords = [key for key in keywords if not key.endswith("Items")]
    limits = ", ".join(f"{key}: {json.dumps(schema[key], ensure_ascii=False)}" for key in keywords)
    return f"{schema.get('description') or ''} {f'({limits})' if limits else ''}".strip()


class TypeWriter:
    """Writes types, and gathers the named ones that they mention in `aliases`."""

    def __init__(self, *, comments: bool = True) -> None:
        self.aliases: dict[str, str] = {}
        self._comments = comments
        self._names: dict[str, str] = {}

    def format_member(self, name: str, type_: str, *, required: bool, note: str = "") -> str:
        comment = format_comment(note) if self._comments else ""
        return f"{comment}{format_property_name(name)}{'' if required else '?'}: {type_}"

    def format_schema(self, schema: Mapping[str, Any], *, suffix: str = "") -> str:
        """The type for a whole schema. `suffix` distinguishes two different types that have the same name."""
        return _Document(self, schema, suffix).format_type(schema, 0)

    def reserve_name(self, preferred_name: str, suffix: str, schema_key: str) -> tuple[str, bool]:
        """Return an unused name, or the one that `schema_key` already has, and whether it is new."""
        key = f"{preferred_name} {schema_key}"
        if key in self._names:
            return self._names[key], False
        stem = "".join(word[:1].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", preferred_name))
        stem = stem if stem[:1].isalpha() else f"Type{stem}"
        candidates = (stem + (suffix if n else "") + (str(n) if n > 1 else "") for n in count())
        name = self._names[key] = next(
            name for name in candidates if name not in self.aliases and name not in _RESERVED_TYPE_NAMES
        )
        self.aliases[name] = ""
        return name, True

    def define_alias(self, name: str, type_: str, note: str) -> None:
        self.aliases[name] = f"{format_comment(note) if self._comments else ''}type {name} = {type_};"


class _Document:
    """One schema, against which `$ref`s resolve. A server wrote it, so any part may be missing or malformed."""

    def __init__(self, types: TypeWriter, root: Mapping[str, Any], suffix: str) -> None:
        self.types = types
        self.root = root
        self.suffix = suffix

    def format_type(self, schema: Any, depth: int) -> str:
        if not isinstance(schema, Mapping) or depth > _MAX_DEPTH:
            return "never" if schema is False else "any"
        depth += 1
        if template := get_keyword(schema, "tsType", Template):
            return str(template).format(*(self.format_type(part, depth) for part in schema["tsArguments"]))
        parts = [
            self.format_base_type(schema, depth),
            *(self.format_type(part, depth) for part in get_keyword(schema, "allOf", list)),
        ]
        if pointer := get_keyword(schema, "$ref", str):
            parts.append(self.format_reference(pointer, depth))
        for keyword in ("anyOf", "oneOf"):
            if options := get_keyword(schema, keyword, list):
                parts.append(format_union(self.format_type(option, depth) for option in options))
        parts = [part for part in parts if part != "any"]
        if len(parts) > 1 and parts[0] == "Record<string, any>":
            del parts[0]
        intersection = " & ".join(f"({part})" for part in parts) if len(parts) > 1 else next(iter(parts), "any")
        return format_union([intersection, "null"]) if schema.get("nullable") else intersection

    def format_base_type(self, schema: Mapping[str, Any], depth: int) -> str:
        choices = [schema["const"]] if "const" in schema else get_keyword(schema, "enum", list)
        if choices:
            return format_union(json.dumps(choice, ensure_ascii=False) for choice in choices)
        implied = "object" if "properties" in schema else "array" if "items" in schema else ""
        kinds = get_keyword(schema, "type", list) or [schema.get("type", implied)]
        return format_union(self.format_kind(str(kind), schema, depth) for kind in kinds)

    def format_kind(self, kind: str, schema: Mapping[str, Any], depth: int) -> str:
        if kind == "object":
            return self.format_object_schema(schema, depth)
        return self.format_array_schema(schema, depth) if kind == "array" else _PRIMITIVES.get(kind, "any")

    def format_array_schema(self, schema: Mapping[str, Any], depth: int) -> str:
        items = schema.get("items", True)
        leading, rest = (
            (items, False)
            if isinstance(items, list)
            else (get_keyword(schema, "prefixItems", list), schema.get("items"))
        )
        if not leading:
            return format_array(self.format_type(items, depth))
        members = [self.format_type(item, depth) for item in leading]
        return f"[{', '.join(members + ([f'...{format_array(self.format_type(rest, depth))}'] if rest else []))}]"

    def format_object_schema(self, schema: Mapping[str, Any], depth: int) -> str:
        additional = schema.get("additionalProperties")
        if not get_keyword(schema, "properties", dict):
            values = self.format_type(additional or True, depth)
            # A type may refer to itself through an index signature, but not through Record.
            return f"Record<string, {values}>" if values.islower() else f"{{ [key: string]: {values} }}"
        required = get_keyword(schema, "required", list)
        members = [
            self.types.format_member(
                name, self.format_type(part, depth), required=name in required, note=describe_constraints(part)
            )
            for name, part in schema["properties"].items()
        ]
        return format_object(members + (["[key: string]: any"] if additional or additional == {} else []))

    def format_reference(self, pointer: str, depth: int) -> str:
        target = resolve_pointer(self.root, pointer)
        if target is None:
            return "any"
        preferred_name = pointer.rpartition("/")[2].strip("#") or "Arguments"
        name, is_new = self.types.reserve_name(
            preferred_name, self.suffix, json.dumps(self.collect_definitions(pointer, {}), sort_keys=True)
        )
        if is_new:
            self.types.define_alias(name, self.format_type(target, depth), describe_constraints(target))
        return name

    def collect_definitions(self, pointer: str, found: dict[str, str]) -> dict[str, str]:
        """The text of a definition and of all that it refers to: two with the same closure are one type."""
        if pointer not in found:
            found[pointer] = json.dumps(resolve_pointer(self.root, pointer), ensure_ascii=False, default=dict)
            for inner in re.findall(r'"\$ref": "([^"]*)"', found[pointer]):
                self.collect_definitions(inner, found)
        return found


def infer_type(value: object, depth: int = 0) -> str:
    """Infer the type of a decoded value from its first members. It shows keys, and never values."""

    def infer_union(values: Iterable[object]) -> str:
        types = {infer_type(item, depth + 1): None for item in islice(values, _SAMPLE_SIZE)}
        return format_union(types) if 0 < len(types) <= 3 else "any"

    match value:
        case None:
            return "null"
        case bool():
            return "boolean"
        case int() | float():
            return "bigint" if isinstance(value, int) and abs(value) >= 2**53 else "number"
        case str():
            return "string"
        case bytes():
            return "Uint8Array"
        case date():
            return "Date"
        case list() | tuple() if depth < 4:
            return format_array(infer_union(value))
        case set() | frozenset() if depth < 4:
            return f"Set<{infer_union(value)}>"
        case dict() if depth < 4:
            if not all(isinstance(key, str) for key in value):
                return f"Map<{infer_union(value)}, {infer_union(value.values())}>"
            if not 0 < len(value) <= _SAMPLE_SIZE:
                return f"Record<string, {infer_union(value.values())}>"
            return format_object(
                [f"{format_property_name(key)}: {infer_type(item, depth + 1)}" for key, item in value.items()]
            )
    return "any"
