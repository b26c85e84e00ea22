"""Shapes a tool's result by its return annotation, so that only the declared fields reach the code."""

from collections import abc
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from datetime import date
from enum import Enum
from functools import cached_property
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from forerun.tools.signatures import hints
from forerun.tools.signatures.records import RecordField, has_declared_fields, is_mapped_class, list_fields
from forerun.tools.signatures.resolution import Scope
from forerun.values import library_types as library
from forerun.values.converters import BINARY_TYPES, dump_model, find_converter
from forerun.values.encoder import EmptyMap
from forerun.values.errors import UnsupportedValue
from forerun.values.format import MAX_ITEMS, TOO_MANY_ITEMS

_SCALAR_TYPES = frozenset({str, int, float, bool, NoneType})
_MAP_KEY_TYPES = (int, float, bytes, date, tuple, frozenset)  # Keys of these types do not become strings.
_SERIALIZERS = [("pydantic.functional_serializers", name) for name in ("PlainSerializer", "WrapSerializer")]
_SERIALIZE_AS_ANY = [("pydantic.functional_serializers", "SerializeAsAny")]
_MISSING = object()


class ResultShape:
    """The projection of values onto a union of hints. Nested shapes are built on first use, so types may recurse."""

    def __init__(self, union: Iterable[Any]) -> None:
        self._union = list(union)

    @cached_property
    def _members(self) -> list[Any]:
        expanded = (Scope({}).resolve(hint) if hints.is_alias(hint) else hint for hint in self._flatten(self._union))
        return self._flatten(expanded)

    @staticmethod
    def _flatten(union: Iterable[Any]) -> list[Any]:
        return [member for hint in union for member in hints.iterate_members(hint)]

    @cached_property
    def apply(self) -> Callable[[Any], Any]:
        """The function that shapes a value."""
        metadata = [item for hint in self._union for item in hints.iterate_metadata(hint)]
        if any(library.is_instance(item, _SERIALIZE_AS_ANY) for item in metadata):
            return _return_unchanged
        if len(self._union) == 1 and any(library.is_instance(item, _SERIALIZERS) for item in metadata):
            from forerun.tools.signatures.adapter import build_adapter

            adapter = build_adapter(list[self._union[0]], "a result")  # type: ignore[name-defined]
            return lambda value: adapter.dump_python([value], by_alias=True, warnings=False)[0]
        classes = [kind for kind in map(hints.get_class, self._members) if isinstance(kind, type)]
        classes = [kind for kind in classes if kind is not NoneType]
        if classes and all(library.is_subclass(kind, library.SECRET) for kind in classes):
            return _mask_secret
        return self._shape_value if any(map(_needs_shaping, self._members)) else _return_unchanged

    @cached_property
    def _records(self) -> list[_RecordShape]:
        return [_RecordShape(member) for member in self._members if has_declared_fields(member)]

    @cached_property
    def _mappings(self) -> list[tuple[Any, ...]]:
        """The key and value hints of each mapping type."""
        return [(*get_args(member), Any, Any)[:2] for member in self._members if hints.is_mapping(member)]

    @cached_property
    def _key_shape(self) -> ResultShape:
        return ResultShape(key for key, _ in self._mappings)

    @cached_property
    def _value_shape(self) -> ResultShape:
        return ResultShape(value for _, value in self._mappings)

    @cached_property
    def _item_shape(self) -> ResultShape:
        items = [item for member in self._members for item in _list_item_hints(member)]
        return ResultShape(items or self._members)

    @cached_property
    def _tuple_shapes(self) -> list[ResultShape]:
        """The shape of each position, if the only collection type is a tuple of fixed length."""
        match [member for member in self._members if _list_item_hints(member)]:
            case [only] if hints.is_subclass_hint(only, tuple) and ... not in get_args(only):
                return [ResultShape([item]) for item in _list_item_hints(only)]
        return []

    @cached_property
    def _records_by_class(self) -> dict[type, _RecordShape | None]:
        return {}

    def _shape_value(self, value: Any) -> Any:
        kind = type(value)
        if kind in _SCALAR_TYPES:
            return value
        if self._records and kind is not dict:
            if kind not in self._records_by_class:
                self._records_by_class[kind] = self._find_record_by_class(kind)
            if record := self._records_by_class[kind]:
                return record.shape_instance(value)
        if kind is not dict and kind is not list:
            if library.is_instance(value, library.ROW + library.FRAME) and (convert := find_converter(kind)):
                value = convert(value)
            elif isinstance(value, (str, Enum, *BINARY_TYPES)):
                return value
        if isinstance(value, Mapping):
            return self._shape_mapping(value)
        if isinstance(value, Sequence | Set | abc.ValuesView):
            return self._shape_collection(value)
        if self._records and not self._declares_class(kind):  # For example an ORM object, declared as a model.
            return self._select_record(value).shape_fields(value)
        if self._item_shape._records and not self._declares_class(kind):  # One record, declared as a list of them.
            return self._item_shape.apply(value)
        return value

    def _find_record_by_class(self, kind: type) -> _RecordShape | None:
        return next((record for base in kind.__mro__ for record in self._records if record.origin is base), None)

    def _declares_class(self, kind: type) -> bool:
        return any(hints.is_untyped(member) or hints.get_class(member) in kind.__mro__ for member in self._members)

    def _select_record(self, value: object) -> _RecordShape:
        return max(self._records, key=lambda record: record.score(value)) if self._records[1:] else self._records[0]

    def _shape_mapping(self, value: Mapping[Any, Any]) -> Any:
        if self._records:
            record = self._select_record(value)
            # In `User | dict[str, str]`, a dict with all of the fields of User is a User.
            if not (self._mappings or self._declares_class(object)) or record.score(value)[:2] == (True, True):
                return record.shape_fields(value)
        if not value:
            is_map = any(hints.is_subclass_hint(key, _MAP_KEY_TYPES) for key in self._key_shape._members)
            return EmptyMap() if is_map else value
        shape_key, shape_value = self._key_shape.apply, self._value_shape.apply
        if shape_key is not _return_unchanged:
            return {_make_hashable(shape_key(key)): shape_value(item) for key, item in value.items()}
        return value if shape_value is _return_unchanged else {key: shape_value(item) for key, item in value.items()}

    def _shape_collection(self, value: Any) -> Any:
        if len(value) > MAX_ITEMS:
            raise UnsupportedValue(TOO_MANY_ITEMS, has_path=False)
        if len(self._tuple_shapes) == len(value) and isinstance(value, Sequence):
            return [shape.apply(item) for shape, item in zip(self._tuple_shapes, value, strict=True)]
        shape_item = self._item_shape.apply
        if shape_item is _return_unchanged:
            return value
        items = [shape_item(item) for item in value]
        return dict.fromkeys(map(_make_hashable, items)).keys() if isinstance(value, Set) else items


class _RecordShape:
    def __init__(self, hint: Any) -> None:
        self._hint = hint
        self._class = hints.get_class(hint)
        self._is_model = hints.is_model(self._class)
        self.origin = getattr(self._class, "__pydantic_generic_metadata__", {}).get("origin") or self._class
        """The class that instances derive from: `Page` for `Page[User]`."""

    @cached_property
    def _fields(self) -> list[tuple[RecordField, Callable[[Any], Any]]]:
        return [(field, ResultShape([field.hint]).apply) for field in list_fields(self._hint)]

    @cached_property
    def _allows_extra_keys(self) -> bool:
        config = getattr(self._class, "model_config", None) or getattr(self._class, "__pydantic_config__", {})
        has_extra_items = "NoExtraItems" not in repr(getattr(self._class, "__extra_items__", "NoExtraItems"))
        return config.get("extra") == "allow" or has_extra_items

    def score(self, value: object) -> tuple[bool, bool, int]:
        """Rate `value` as this record: whether its literals match, whether it has every field, and how many it has."""
        present = [(field, item) for field, _ in self._fields if (item := _read_field(value, field)) is not _MISSING]
        matches = all(item in get_args(field.hint) for field, item in present if get_origin(field.hint) is Literal)
        required_count = len(getattr(self._class, "__required_keys__", self._fields))
        return matches, len(present) >= required_count, len(present)

    def shape_instance(self, value: object) -> Any:
        if self._is_model:
            try:
                return dump_model(value, self._class, warnings="error")
            except UnsupportedValue:
                return self._shape_mismatched_model(value)
        if is_mapped_class(self._class):
            return self.shape_fields(value)
        return {field.key: shape(getattr(value, field.name)) for field, shape in self._fields}

    def _shape_mismatched_model(self, model: object) -> Any:
        """pydantic dumps all of a value that does not match its field's type, as after `page.users.append(row)`."""
        content = dump_model(model, self._class)
        decorators = self._class.__pydantic_decorators__
        if type(content) is not dict or decorators.model_serializers:
            is_root = getattr(self._class, "__pydantic_root_model__", False) and not decorators.model_serializers
            return self._fields[0][1](model.root) if is_root else content  # type: ignore[attr-defined]
        custom_names = {name for item in decorators.field_serializers.values() for name in item.info.fields}
        for field, shape in self._fields:
            if field.key in content and shape is not _return_unchanged and custom_names.isdisjoint({field.name, "*"}):
                content[field.key] = shape(getattr(model, field.name))
        return content

    def shape_fields(self, value: object) -> dict[str, Any]:
        """Read the declared fields from a mapping or from an instance of another class."""
        shaped = {}
        for field, shape in self._fields:
            if (item := _read_field(value, field)) is not _MISSING:
                shaped[field.key] = shape(item)
        if self._allows_extra_keys and isinstance(value, Mapping):
            declared = getattr(self._class, "__pydantic_fields__", {})
            shaped = {key: item for key, item in value.items() if key not in declared} | shaped
        elif not shaped and self._fields and not isinstance(value, Mapping):
            raise UnsupportedValue(f"has a {type(value).__name__} where its annotation declares {self._class.__name__}")
        return shaped


class _HashableRecord(dict[str, Any]):
    """A shaped record as a set member or a key. Like a JavaScript object, it is compared by identity."""

    __hash__ = object.__hash__  # type: ignore[assignment]


def _return_unchanged(value: Any) -> Any:
    return value


def _mask_secret(value: Any) -> Any:
    return None if value is None else library.SECRET_MASK


def _make_hashable(value: Any) -> Any:
    if type(value) is dict:
        return _HashableRecord(value)
    return tuple(map(_make_hashable, value)) if type(value) is list else value


def _read_field(value: Any, field: RecordField) -> Any:
    if isinstance(value, Mapping):
        return value.get(field.key, value.get(field.name, _MISSING))
    # `hasattr` would hide the error of a failed lazy load.
    return getattr(value, field.name) if hasattr(type(value), field.name) else getattr(value, field.name, _MISSING)


def _list_item_hints(hint: Any) -> list[Any]:
    """Return the hints of the items of a sequence or set type."""
    if hints.is_named_tuple(hints.get_class(hint)):
        return [field.hint for field in list_fields(hint)]
    if hints.is_subclass_hint(hint, (Sequence, Set, abc.ValuesView)):
        return [argument for argument in get_args(hint) if argument is not ...]
    return []


def _needs_shaping(hint: Any) -> bool:
    if hints.is_alias(hint) or has_declared_fields(hint) or hints.is_named_tuple(hints.get_class(hint)):
        return True
    if hints.is_mapping(hint):
        return bool(get_args(hint))
    if hints.is_subclass_hint(hint, object) and library.is_subclass(hints.get_class(hint), library.SECRET):
        return True
    items = _list_item_hints(hint)
    if any(library.is_instance(note, _SERIALIZERS) for item in items for note in hints.iterate_metadata(item)):
        return True
    return any(_needs_shaping(member) for item in items for member in hints.iterate_members(item))
