"""JSON schemas for annotations, describing values as the code sees them. Importing this module loads pydantic."""

from enum import Enum
from typing import Any, Never, NoReturn

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue

from forerun.tools.signatures.annotations import Annotation
from forerun.tools.signatures.records import is_mapped_class, list_fields
from forerun.values import library_types as library

_ANY_SCHEMA = {"type": "any"}


class Template(str):
    """A TypeScript type with a placeholder for each argument. A server's schema cannot contain this class."""


def build_schema(annotation: Annotation, mode: JsonSchemaMode, *, as_json: bool = False) -> dict[str, Any]:
    """Return the schema of what may be passed ("validation") or of what is returned ("serialization").

    With `as_json`, it describes the value after a conversion to JSON, in which a datetime is a string.
    """
    if annotation.hint in (NoReturn, Never):
        return {}
    try:
        wrapper = annotation.adapter.json_schema(mode=mode, schema_generator=_JsonGenerator if as_json else _Generator)
    except Exception:  # One annotation that pydantic cannot use must not fail the whole prompt.
        return {}
    schema: dict[str, Any] = wrapper["prefixItems"][0] | {"$defs": wrapper.get("$defs", {})}
    return schema


def is_public_default(default: object, is_choice: bool) -> bool:
    """Whether a default value may appear in the prompt. Free text may not: it could be a key or a password."""
    return isinstance(default, int | float | Enum) or (is_choice and isinstance(default, str))


class _JsonGenerator(GenerateJsonSchema):
    """Leaves out private fields and secret defaults, and describes tables as records."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default", "skipped-discriminator"}  # noqa: RUF012

    def is_instance_schema(self, schema: Any) -> JsonSchemaValue:
        kind = schema["cls"]
        if self.mode == "validation" or not isinstance(kind, type):
            return {}
        if is_mapped_class(kind):
            keys = [field.key for field in list_fields(kind)]
            return {"type": "object", "properties": dict.fromkeys(keys, True), "required": keys}
        if library.is_subclass(kind, library.FRAME):
            return {"type": "array", "items": {"type": "object"}}
        return {"type": "object"} if library.is_subclass(kind, library.ROW) else {}

    def dataclass_args_schema(self, schema: Any) -> JsonSchemaValue:
        def is_visible(field: Any) -> bool:
            is_required_input = self.mode == "validation" and field["schema"]["type"] != "default"
            return not field["name"].startswith("_") or (is_required_input and field.get("init", True))

        return super().dataclass_args_schema(schema | {"fields": list(filter(is_visible, schema["fields"]))})

    def typed_dict_schema(self, schema: Any) -> JsonSchemaValue:
        if self.mode == "serialization":
            schema = schema | {"fields": {name: field for name, field in schema["fields"].items() if name[:1] != "_"}}
        return super().typed_dict_schema(schema)

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        if is_public_default(schema.get("default"), schema["schema"]["type"] == "literal"):
            return super().default_schema(schema)
        return self.generate_inner(schema["schema"])

    def field_is_required(self, field: Any, total: bool) -> bool:
        is_always_sent = self.mode == "serialization" and field["type"] != "typed-dict-field"
        return is_always_sent or super().field_is_required(field, total)

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}


class _Generator(_JsonGenerator):
    """Adds `tsType`, a template over the schemas in `tsArguments`, for the types that JSON lacks."""

    def _build_native(self, name: str, also_accepted: str, *arguments: JsonSchemaValue) -> JsonSchemaValue:
        template = f"{name} | {also_accepted}" if self.mode == "validation" else name
        return {"tsType": Template(template), "tsArguments": list(arguments)}

    def datetime_schema(self, schema: Any) -> JsonSchemaValue:
        return self._build_native("Date", "string")

    def date_schema(self, schema: Any) -> JsonSchemaValue:
        return self._build_native("Date", "string") | {"format": "date"}

    def bytes_schema(self, schema: Any) -> JsonSchemaValue:
        return self._build_native("Uint8Array", "string")

    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        return self._build_native("string", "number") | {"format": "decimal"}

    def set_schema(self, schema: Any) -> JsonSchemaValue:
        items = self.generate_inner(schema.get("items_schema", _ANY_SCHEMA))
        return self._build_native("Set<{0}>", "Array<{0}>", items)

    frozenset_schema = set_schema

    def dict_schema(self, schema: Any) -> JsonSchemaValue:
        keys, values = (self.generate_inner(schema.get(part, _ANY_SCHEMA)) for part in ("keys_schema", "values_schema"))
        if self._is_string(keys):
            return {"type": "object", "additionalProperties": values}
        return self._build_native("Map<{0}, {1}>", "{{ [key: string]: {1} }}", keys, values)

    ordered_dict_schema = frozendict_schema = dict_schema

    def counter_schema(self, schema: Any) -> JsonSchemaValue:
        return self.dict_schema({"values_schema": {"type": "int"}, **schema})

    def _is_string(self, schema: JsonSchemaValue) -> bool:
        schema = self.resolve_ref_schema(schema)
        if "anyOf" in schema:
            return all(map(self._is_string, schema["anyOf"]))
        return not schema or schema.get("type") == "string" or schema.get("format") == "decimal"

    def ser_schema(self, schema: Any) -> JsonSchemaValue | None:
        # Models are dumped in pydantic's Python mode, where these serialisers do not run.
        return None if schema.get("when_used", "").startswith("json") else super().ser_schema(schema)
