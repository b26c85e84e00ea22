"""The supported Python types beyond JSON's own, each with a function that reduces it to simpler ones."""

import dataclasses
import enum
from collections.abc import Callable, Mapping, Sequence, Set, ValuesView
from datetime import date, time, timedelta
from types import NoneType, SimpleNamespace
from typing import Any, Literal

from forerun.values import library_types as library
from forerun.values.errors import UnsupportedValue
from forerun.values.format import MAX_ITEMS, TOO_MANY_ITEMS
from forerun.values.library_types import is_subclass
from forerun.values.tables import convert_column, convert_frame, convert_row

BINARY_TYPES = (bytes, bytearray, memoryview)

type Converter = Callable[[Any], object]


def is_data_type(kind: type) -> bool:
    """Whether instances of `kind` can be passed to the code."""
    return issubclass(kind, (NoneType, date, Set, *BINARY_TYPES)) or find_converter(kind) is not None


def find_converter(kind: type) -> Converter | None:
    """Return the converter for instances of `kind`. The encoder itself handles dates, sets and binary data."""
    if is_subclass(kind, library.MISSING_VALUE):
        return lambda _: None
    if issubclass(kind, enum.Enum):
        return lambda member: member.value
    if is_subclass(kind, library.MODEL):
        return dump_model
    if is_subclass(kind, library.SECRET):
        return lambda _: library.SECRET_MASK
    if dataclasses.is_dataclass(kind):
        if hasattr(kind, "__pydantic_serializer__"):
            return dump_model
        names = [field.name for field in dataclasses.fields(kind) if not field.name.startswith("_")]
        return lambda instance: {name: getattr(instance, name) for name in names}
    if issubclass(kind, (date, Set, *BINARY_TYPES)):
        return None
    if is_subclass(kind, library.TEXT):
        return str
    for names_of_classes, converter in _LIBRARY_CONVERTERS:
        if is_subclass(kind, names_of_classes):
            return converter
    return next((converter for base, converter in _STANDARD_CONVERTERS if issubclass(kind, base)), None)


def get_public_attributes(value: object) -> dict[str, object]:
    return {name: member for name, member in vars(value).items() if not name.startswith("_")}


def dump_model(model: Any, declared_class: Any = None, *, warnings: bool | Literal["error"] = False) -> object:
    """Serialise a pydantic model or dataclass, with only the fields of `declared_class` if that is given.

    With `warnings="error"`, a field's value that does not match its annotation raises UnsupportedValue.
    """
    kind = type(model)
    try:
        if declared_class in (None, kind):
            content = _dump_own_fields(model, warnings)
        else:
            content = declared_class.__pydantic_serializer__.to_python(model, by_alias=True, warnings=warnings)
            if type(content) is dict and _restricts_fields(kind):
                own_content: Any = _dump_own_fields(model, False)
                content = {name: item for name, item in content.items() if name in own_content}
    except ValueError as error:
        raise UnsupportedValue(f"is a {kind.__name__} that pydantic cannot serialise") from error
    _remove_private_fields(model, content)
    return content


def _dump_own_fields(model: Any, warnings: bool | Literal["error"]) -> object:
    if _overrides_dump(type(model)):
        return model.model_dump(by_alias=True)
    return model.__pydantic_serializer__.to_python(model, by_alias=True, warnings=warnings)


def _overrides_dump(kind: Any) -> bool:
    return not getattr(kind, "model_dump", dump_model).__module__.startswith(("pydantic.", "forerun."))


def _restricts_fields(kind: Any) -> bool:
    """Whether a subclass may hide a field that its base class shows."""
    return _overrides_dump(kind) or any(field.exclude for field in getattr(kind, "__pydantic_fields__", {}).values())


def _remove_private_fields(original: Any, content: Any) -> None:
    """pydantic dumps a dataclass's `_private` fields. Walk the dump beside the original, and delete them."""
    kind = type(original)
    if getattr(kind, "__pydantic_root_model__", False):
        _remove_private_fields(original.root, content)
    elif type(content) is dict:
        is_mapping = isinstance(original, Mapping)
        if not is_mapping and dataclasses.is_dataclass(kind):
            for name in kind.__dataclass_fields__:
                if name.startswith("_"):
                    content.pop(name, None)
        for key, item in content.items():
            if type(item) in (dict, list, tuple):
                child = original.get(key) if is_mapping else getattr(original, _find_field_name(kind, key), None)
                _remove_private_fields(child, item)
    elif type(content) in (list, tuple) and isinstance(original, Sequence):
        for child, item in zip(original, content, strict=False):
            if type(item) in (dict, list, tuple):
                _remove_private_fields(child, item)


def _find_field_name(kind: type, alias: object) -> str:
    fields = getattr(kind, "__pydantic_fields__", {})
    if alias in fields:
        return str(alias)
    return next((name for name, field in fields.items() if field.serialization_alias == alias), str(alias))


def _convert_numpy(value: Any) -> object:
    if value.size > MAX_ITEMS:
        raise UnsupportedValue(TOO_MANY_ITEMS, has_path=False)
    if value.dtype.kind in "mM":  # `tolist` turns nanoseconds into integers, and microseconds into datetimes.
        is_coarse = str(value.dtype).endswith("[D]")
        return (value if is_coarse else value.astype(f"{value.dtype.kind}8[us]")).tolist()
    if value.dtype.kind not in "biufUSOT" or value.dtype.char == "g":
        raise UnsupportedValue(f"has the dtype {value.dtype}, which cannot be passed to the code")
    return value.tolist()


def _convert_collection(value: Any) -> object:
    if len(value) > MAX_ITEMS:
        raise UnsupportedValue(TOO_MANY_ITEMS, has_path=False)
    return dict(value) if isinstance(value, Mapping) else list(value)


def _format_time(value: time | timedelta) -> str:
    from pydantic_core import to_jsonable_python

    return str(to_jsonable_python(value))


_LIBRARY_CONVERTERS: list[tuple[library.ClassNames, Converter]] = [
    (library.ROW, convert_row),
    (library.FRAME, convert_frame),
    (library.COLUMN, convert_column),
    (library.NUMPY, _convert_numpy),
]
_STANDARD_CONVERTERS: list[tuple[Any, Converter]] = [
    (str, str.__str__),
    (int, int),
    (float, float),
    (time | timedelta, _format_time),
    (SimpleNamespace, get_public_attributes),
    (Mapping | Sequence | ValuesView, _convert_collection),
]
