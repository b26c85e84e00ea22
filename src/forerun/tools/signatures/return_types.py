"""Finds return types that can never cross, so that a tool fails at registration instead of after it has acted."""

import inspect
import io
from collections import abc
from types import NoneType
from typing import Any, get_args

from forerun.tools.signatures import hints
from forerun.tools.signatures.records import has_declared_fields, is_mapped_class, list_fields
from forerun.values import library_types as library
from forerun.values.converters import is_data_type


def find_unsupported_type(return_hint: Any) -> type | None:
    """Return a class that keeps every result other than None from being passed to the code."""
    members = [
        member for member in hints.iterate_members(return_hint, unwrap_annotated=False) if member is not NoneType
    ]
    is_iterator = len(members) == 1 and hints.is_subclass_hint(members[0], (abc.Iterator, abc.AsyncIterator))
    if is_iterator and not hints.is_subclass_hint(members[0], io.IOBase):  # An iterator is read into a list.
        return None
    return _find_in_union(members, set())


def _find_in_union(members: list[Any], visited: set[type]) -> type | None:
    found = [_find_in_hint(member, visited) for member in members]
    return found[0] if found and all(found) else None


def _find_in_hint(hint: Any, visited: set[type]) -> type | None:
    if any(
        type(item).__module__.startswith("pydantic.functional_serializers") for item in hints.iterate_metadata(hint)
    ):
        return None
    members = list(hints.iterate_members(hint))
    if members != [hint]:
        return _find_in_union(members, visited)
    kind = hints.get_class(hint)
    if kind in (abc.Callable, type):
        return kind  # type: ignore[no-any-return]
    if not isinstance(kind, type) or hints.is_untyped(kind) or hints.is_protocol(kind) or is_mapped_class(kind):
        return None
    if has_declared_fields(hint):
        if kind in visited or _has_custom_serializer(kind):
            return None
        visited.add(kind)
        children = [field.hint for field in list_fields(hint)]
    elif _may_be_data(kind):
        is_collection = issubclass(kind, abc.Collection) and not library.is_subclass(kind, library.NUMPY + library.ROW)
        children = list(get_args(hint)) if is_collection else []
    else:
        return kind
    return next(filter(None, (_find_in_hint(child, visited) for child in children)), None)


def _has_custom_serializer(kind: type) -> bool:
    decorators = getattr(kind, "__pydantic_decorators__", None)
    return bool(decorators and (decorators.field_serializers or decorators.model_serializers))


def _may_be_data(kind: type) -> bool:
    """An instance may belong to a subclass, and a class with a pydantic schema may serialise itself."""
    if is_data_type(kind) or inspect.isabstract(kind) or kind.__module__ in ("numbers", "typing"):
        return True
    if issubclass(kind, BaseException | complex):  # numpy's subclass of complex cannot cross either.
        return False
    return hasattr(kind, "__get_pydantic_core_schema__") or any(map(_may_be_data, type.__subclasses__(kind)))
