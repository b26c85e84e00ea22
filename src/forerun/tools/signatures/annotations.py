"""A resolved annotation and its validator. pydantic is loaded only for a value that needs it."""

import math
from annotationlib import Format, get_annotations
from collections.abc import Mapping
from functools import cached_property
from types import GenericAlias, NoneType
from typing import TYPE_CHECKING, Any

from forerun.tools.signatures import hints
from forerun.tools.signatures.arguments import ROUNDED_INTEGER, ArgumentError, find_rounded_integer, replace_undefined
from forerun.values.format import MAX_SAFE_INTEGER, format_path_segment, undefined

if TYPE_CHECKING:
    from pydantic import TypeAdapter
    from pydantic_core import SchemaValidator

_SCALAR_TYPES = (str, int, float, bool, NoneType)
_MAX_QUOTED_CHARACTERS = 60
_MAX_REPORTED_ERRORS = 1000
_JAVASCRIPT_TYPE_NAMES = {
    "dict": "an object",
    "list": "an array",
    "set": "a Set",
    "datetime": "a Date",
    "date": "a Date",
    "bytes": "a Uint8Array",
}


class Annotation:
    """`label` names the annotated parameter in warnings."""

    def __init__(self, hint: Any, label: str = "") -> None:
        self.hint = hint
        self._label = label
        members = list(hints.iterate_members(hint))
        # Values of these exact types need no conversion. A type with a constraint is wrapped in Annotated.
        bare_members = hints.iterate_members(hint, unwrap_annotated=False)
        self._exact_types = {member for member in bare_members if member in _SCALAR_TYPES}
        self.is_untyped = hints.is_untyped(hint)
        self.needs_pydantic = not self.is_untyped and len(self._exact_types) < len(members)
        self.accepts_object = any(
            hints.is_untyped(member) or hints.is_record(member) or hints.is_mapping(member) for member in members
        )

    @property
    def descriptions(self) -> list[str]:
        """The strings in `Annotated[int, "like this"]`."""
        return [item for item in hints.iterate_metadata(self.hint) if isinstance(item, str)]

    @cached_property
    def field_names(self) -> set[str]:
        """The names and aliases of the fields, if the type is a record or a union of records."""
        names: set[str] = set()
        for kind in map(hints.get_class, filter(hints.is_record, hints.iterate_members(self.hint))):
            names.update(field.alias for field in getattr(kind, "__pydantic_fields__", {}).values() if field.alias)
            names.update(name for base in kind.__mro__ for name in get_annotations(base, format=Format.FORWARDREF))
        return names

    @cached_property
    def adapter(self) -> TypeAdapter[tuple[Any]]:
        from forerun.tools.signatures.adapter import build_adapter

        # Inside a tuple, because pydantic accepts no configuration for a bare model or dataclass.
        return build_adapter(GenericAlias(tuple, self.hint), self._label)

    @cached_property
    def validator(self) -> SchemaValidator:
        from forerun.tools.signatures.core_schema import build_validator

        return build_validator(self.adapter.core_schema)

    @cached_property
    def _contains_record(self) -> bool:
        return any(map(hints.is_record, hints.iterate_nested_hints(self.hint)))

    def validate(self, value: Any, name: str) -> Any:
        """Return `value` converted to the annotated type, or raise an ArgumentError that calls it `name`."""
        kind = type(value)
        if kind in self._exact_types and (kind is not float or math.fabs(value) <= MAX_SAFE_INTEGER):
            return value
        # An undefined field of a record gets its default, like an undefined argument.
        value = replace_undefined(value, omit_properties=self._contains_record)
        if self.is_untyped:
            if (path := find_rounded_integer(value)) is not None:
                raise ArgumentError(f"{name}{path}: {ROUNDED_INTEGER}")
            return value
        if value is None and NoneType in self._exact_types:
            return None
        if kind is int and self.hint is float and abs(value) <= MAX_SAFE_INTEGER:
            return float(value)
        from pydantic_core import ValidationError

        try:
            return self.validator.validate_python((value,))[0]
        except ValidationError as error:
            details = error.errors(include_url=False)[:_MAX_REPORTED_ERRORS]
            raise ArgumentError(*(_describe_error(name, detail) for detail in details)) from None


def _describe_error(name: str, detail: Mapping[str, Any]) -> str:
    path = name + "".join(map(format_path_segment, detail["loc"][1:]))
    if detail["type"] == "missing":
        return f"{path} is required"
    if detail["type"].startswith("forerun_"):
        return f"{path}{detail.get('ctx', {}).get('path', '')}: {detail['msg']}"
    return f"{path}: {detail['msg']} (got {_describe_input(detail['input'])})"


def _describe_input(value: Any) -> str:
    if value is None or value is undefined:
        return "null or undefined"
    if isinstance(value, str):
        return repr(value[:_MAX_QUOTED_CHARACTERS] + "..." * (len(value) > _MAX_QUOTED_CHARACTERS))
    if isinstance(value, float):
        return str(value).replace("nan", "NaN").replace("inf", "Infinity")
    if isinstance(value, int) and value.bit_length() < 200:
        return str(value).lower()
    kind = type(value).__name__
    return _JAVASCRIPT_TYPE_NAMES.get(kind, f"a {kind}")
