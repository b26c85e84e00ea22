"""The fields that a record type declares, as the code sees them."""

import dataclasses
import inspect
import sys
import typing
from annotationlib import Format, get_annotations
from typing import Any, NamedTuple

from forerun.tools.signatures import hints
from forerun.tools.signatures.resolution import Scope, resolve_fields
from forerun.values.library_types import FIELD_INFO, MODEL, is_instance


class RecordField(NamedTuple):
    name: str
    key: str
    """The property name in the code: the alias, or else `name`."""
    hint: Any


def is_mapped_class(kind: Any) -> bool:
    """Whether `kind` is mapped by the SQLAlchemy ORM."""
    return isinstance(kind, type) and "_sa_class_manager" in vars(kind)


def has_declared_fields(hint: Any) -> bool:
    """Whether a value of this type crosses as an object with fixed keys. A NamedTuple crosses as an array."""
    kind = hints.get_class(hint)
    if hints.is_protocol(kind):
        return bool(list_fields(hint))
    if hints.is_model(kind):
        return (kind.__module__, kind.__name__) not in MODEL  # BaseModel itself stands for any model.
    return is_mapped_class(kind) or (hints.is_record(kind) and not hints.is_named_tuple(kind))


def list_fields(hint: Any) -> list[RecordField]:
    """Return the public fields of a model, dataclass, TypedDict, NamedTuple, protocol or ORM class."""
    kind = hints.get_class(hint)
    if hints.is_model(kind):
        return _list_model_fields(kind)
    if is_mapped_class(kind):
        columns = sys.modules["sqlalchemy"].inspect(kind).column_attrs
        by_name = {column.key: Any for column in columns if not column.deferred}
    else:
        by_name = resolve_fields(hint)
    if dataclasses.is_dataclass(kind) and not is_mapped_class(kind):
        by_name = {field.name: by_name.get(field.name, Any) for field in dataclasses.fields(kind)}
    elif hints.is_protocol(kind):
        by_name |= {name: _get_property_hint(member) for name, member in inspect.getmembers_static(kind, _is_property)}
    fields = []
    for name, field_hint in by_name.items():
        options = [item for item in hints.iterate_metadata(field_hint) if is_instance(item, FIELD_INFO)]
        if (
            name.startswith("_")
            or hints.get_class(field_hint) is typing.ClassVar
            or any(item.exclude for item in options)
        ):
            continue
        alias = next((item.serialization_alias for item in options if item.serialization_alias), None)
        fields.append(RecordField(name, alias or name, field_hint))
    return fields


def _list_model_fields(model: Any) -> list[RecordField]:
    scope = Scope(vars(sys.modules.get(model.__module__, typing)), {model.__name__: model})
    return [
        RecordField(name, field.serialization_alias or name, scope.resolve(field.rebuild_annotation()))
        for name, field in model.__pydantic_fields__.items()
        if not field.exclude and not name.startswith("_")
    ]


def _is_property(member: object) -> bool:
    return isinstance(member, property)


def _get_property_hint(member: Any) -> Any:
    annotation = get_annotations(member.fget, format=Format.FORWARDREF).get("return", Any)
    return Scope(member.fget.__globals__).resolve(annotation)
