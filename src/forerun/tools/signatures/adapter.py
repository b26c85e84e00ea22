"""Builds a pydantic TypeAdapter for a hint whose classes may have unresolvable fields."""

import warnings
from typing import Any

from pydantic import ConfigDict, PydanticUndefinedAnnotation, TypeAdapter
from pydantic_core import core_schema

from forerun.tools.signatures import hints
from forerun.tools.signatures.resolution import read_unshadowed_annotations, resolve_fields


class _UnresolvedType(type):
    """Stands in for a name that exists only under TYPE_CHECKING, also in `Name[int]` and `module.Name`."""

    def __getitem__(cls, arguments: object) -> type:
        return cls

    def __getattr__(cls, name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        return cls


class _Unresolved(metaclass=_UnresolvedType):
    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> core_schema.CoreSchema:
        return core_schema.any_schema()


def build_adapter(hint: Any, label: str) -> TypeAdapter[Any]:
    """A field whose annotation cannot be resolved accepts any value, with a warning that starts with `label`."""
    _correct_field_types(hint, set())
    adapter: TypeAdapter[Any] = TypeAdapter(hint, config=ConfigDict(arbitrary_types_allowed=True), _parent_depth=0)
    placeholders: dict[str, Any] = {}
    while not adapter.pydantic_complete:
        try:
            adapter.rebuild(_types_namespace=placeholders)
        except PydanticUndefinedAnnotation as error:
            if not error.name or error.name in placeholders:
                raise
            placeholders[error.name] = _Unresolved
            warnings.warn(
                f"forerun: {label}: a field's type {error.name!r} cannot be resolved, so it is any", stacklevel=1
            )
    return adapter


def _correct_field_types(hint: Any, visited: set[type]) -> None:
    """In a dataclass with a member named `list`, Python records `items: list[int]` wrongly, and pydantic reads that."""
    for nested in hints.iterate_nested_hints(hint):
        kind = hints.get_class(nested)
        if not hints.is_record(kind) or hints.is_model(kind) or kind in visited:
            continue
        visited.add(kind)
        fields = getattr(kind, "__dataclass_fields__", {})
        for base in reversed(kind.__mro__):
            for name, annotation in read_unshadowed_annotations(base).items():
                if name in fields and fields[name] is vars(base).get("__dataclass_fields__", {}).get(name):
                    fields[name].type = annotation
        for field_hint in resolve_fields(nested).values():
            _correct_field_types(field_hint, visited)
