"""Questions about resolved type hints."""

import dataclasses
import typing
from collections import abc
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Union, get_args, get_origin

from forerun.values.library_types import MODEL, is_subclass

# These cross as arrays. pydantic would validate their items late or never.
ITERABLE_TYPES = (
    abc.Iterable,
    abc.Iterator,
    abc.Generator,
    abc.Collection,
    abc.AsyncIterable,
    abc.AsyncIterator,
    abc.AsyncGenerator,
)


def get_class(hint: Any) -> Any:
    """Return `list` for `list[int]`, and any other hint unchanged."""
    return get_origin(hint) or hint


def is_subclass_hint(hint: Any, bases: Any) -> bool:
    kind = get_class(hint)
    return isinstance(kind, type) and issubclass(kind, bases)


def is_alias(hint: Any) -> bool:
    """Whether `hint` comes from a `type` statement or its backport, with or without arguments."""
    return type(get_class(hint)).__name__ == "TypeAliasType"


def is_untyped(hint: Any) -> bool:
    return hint is Any or hint is object


def is_typed_dict(kind: Any) -> bool:
    return isinstance(kind, type) and hasattr(kind, "__required_keys__")


def is_named_tuple(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")


def is_model(kind: Any) -> bool:
    """Whether `kind` is a pydantic model or a pydantic dataclass."""
    return isinstance(kind, type) and (is_subclass(kind, MODEL) or "__pydantic_fields__" in vars(kind))


def is_protocol(kind: Any) -> bool:
    return isinstance(kind, type) and typing.is_protocol(kind)


def is_record(hint: Any) -> bool:
    """Whether `hint` has named fields: a model, a dataclass, a TypedDict or a NamedTuple."""
    kind = get_class(hint)
    if not isinstance(kind, type):
        return False
    return dataclasses.is_dataclass(kind) or is_model(kind) or is_typed_dict(kind) or is_named_tuple(kind)


def is_mapping(hint: Any) -> bool:
    return is_subclass_hint(hint, Mapping) and not is_typed_dict(get_class(hint))


def iterate_members(hint: Any, *, unwrap_annotated: bool = True) -> Iterator[Any]:
    """Yield the members of a union, or `hint` itself."""
    origin = get_origin(hint)
    if origin is Union:
        for member in get_args(hint):
            yield from iterate_members(member, unwrap_annotated=unwrap_annotated)
    elif origin is Annotated and unwrap_annotated:
        yield from iterate_members(get_args(hint)[0])
    else:
        yield hint


def iterate_metadata(hint: Any) -> Iterator[Any]:
    """Yield the `Annotated` metadata of `hint` and of its union members."""
    for member in iterate_members(hint, unwrap_annotated=False):
        if get_origin(member) is Annotated:
            inner, *metadata = get_args(member)
            yield from iterate_metadata(inner)
            yield from metadata


def iterate_nested_hints(hint: Any) -> Iterator[Any]:
    """Yield `hint` and its type arguments, at any depth."""
    yield hint
    for argument in get_args(hint):
        yield from iterate_nested_hints(argument)
