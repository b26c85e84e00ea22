"""Compiles a prop's Python type into its TypeScript declaration and the validator of its values."""

import contextlib
import math
from collections import abc
from dataclasses import dataclass
from types import NoneType
from typing import Any, Literal, NewType, TypeAliasType, Union, get_args, get_origin, get_type_hints, is_typeddict

import orjson

from forerun.ui.addresses import Origins, check_image, check_link

LinkURL = NewType("LinkURL", str)
ImageURL = NewType("ImageURL", str)

MAX_DATA_DEPTH = 32


@dataclass(frozen=True)
class Prop:
    """`convert` returns the value for the page, or raises a ValueError that reads "must ...".

    For a handler, `convert` validates the value of a user action.
    """

    declaration: str
    convert: abc.Callable[[Any, Origins], object]
    is_handler: bool = False


def compile_prop(annotation: Any) -> Prop:
    if isinstance(annotation, Prop):
        return annotation
    if isinstance(annotation, TypeAliasType):
        return compile_prop(annotation.__value__)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return create_choice_prop(arguments)
    if origin is Union:
        return _create_union_prop([compile_prop(argument) for argument in arguments])
    if origin is list:
        return create_array_prop(compile_prop(arguments[0]))
    if origin is dict and arguments[0] is str:
        return _create_record_prop(compile_prop(arguments[1]))
    if origin is abc.Callable and arguments and arguments[0] is not ... and len(arguments[0]) <= 1:
        return _create_handler_prop(compile_prop(arguments[0][0]) if arguments[0] else None)
    if is_typeddict(annotation):
        fields = {name: compile_prop(field) for name, field in get_type_hints(annotation).items()}
        return _create_object_prop(fields, annotation.__required_keys__)
    if isinstance(annotation, abc.Hashable) and annotation in _SIMPLE_PROPS:
        return _SIMPLE_PROPS[annotation]
    raise TypeError(
        f"{annotation!r} cannot be the type of a prop. Use str, int, float, bool, object, LinkURL, ImageURL, Literal, "
        "a union, list[T], dict[str, T], a TypedDict, or Callable with at most one argument."
    )


def convert_text(value: object, _origins: Origins = ()) -> str:
    if type(value) not in (str, int, float):
        raise ValueError("must be a string")
    return str(value)


def _convert_number(value: object, _origins: Origins = ()) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(convert_text(value))):  # accepts colSpan="2"
            return int(number) if number.is_integer() and abs(number) < 2**53 else number
    raise ValueError("must be a number")


def _convert_integer(value: object, _origins: Origins) -> int:
    if not isinstance(number := _convert_number(value), int):
        raise ValueError("must be a whole number")
    return number


def _convert_null(value: object, _origins: Origins) -> None:
    if value is not None:
        raise ValueError("must be null")


def _convert_json(value: object, origins: Origins, depth: int = 0) -> object:
    if depth > MAX_DATA_DEPTH:
        raise ValueError(f"must be nested at most {MAX_DATA_DEPTH} deep")
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _convert_json(item, origins, depth + 1)
    return value


def create_choice_prop(choices: tuple[object, ...]) -> Prop:
    declaration = " | ".join(orjson.dumps(choice).decode() for choice in choices)

    def convert(value: object, _origins: Origins) -> object:
        for choice in choices:
            if str(choice) == str(value):
                return choice
        raise ValueError(f"must be {declaration}")

    return Prop(declaration, convert)


def _create_union_prop(members: list[Prop]) -> Prop:
    declaration = " | ".join(member.declaration for member in members)

    def convert(value: object, origins: Origins) -> object:
        candidates = []
        for member in members:
            with contextlib.suppress(ValueError):
                candidates.append(member.convert(value, origins))
        # bool converts any value by truthiness, which in a union would accept everything.
        candidates = [candidate for candidate in candidates if type(candidate) is not bool or type(value) is bool]
        if not candidates:
            raise ValueError(f"must be {declaration}")
        return next((candidate for candidate in candidates if type(candidate) is type(value)), candidates[0])

    return Prop(declaration, convert)


def _create_container_prop(
    container_type: type, declaration: str, convert: abc.Callable[[Any, Origins], object]
) -> Prop:
    def convert_container(value: object, origins: Origins) -> object:
        if not isinstance(value, container_type):
            raise ValueError(f"must be {declaration}")
        try:
            return convert(value, origins)
        except ValueError as error:
            raise ValueError(f"must be {declaration}, and a part of it {error}") from None

    return Prop(declaration, convert_container)


def create_array_prop(item: Prop) -> Prop:
    declaration = f"({item.declaration})[]" if "|" in item.declaration else f"{item.declaration}[]"
    return _create_container_prop(
        list, declaration, lambda values, origins: [item.convert(value, origins) for value in values]
    )


def _create_record_prop(item: Prop) -> Prop:
    def convert(values: dict[str, object], origins: Origins) -> object:
        return {key: item.convert(value, origins) for key, value in values.items()}

    return _create_container_prop(dict, f"Record<string, {item.declaration}>", convert)


def _create_object_prop(fields: dict[str, Prop], required: frozenset[str]) -> Prop:
    def convert(values: dict[str, object], origins: Origins) -> object:
        if missing := required - values.keys():
            raise ValueError(f"lacks {min(missing)}")
        # Other keys are dropped, so a tool's records can be passed unchanged.
        present_names = [name for name in fields if values.get(name) is not None]
        return {name: fields[name].convert(values[name], origins) for name in present_names}

    members = "; ".join(f"{name}{'?' * (name not in required)}: {field.declaration}" for name, field in fields.items())
    return _create_container_prop(dict, f"{{ {members} }}", convert)


def _create_handler_prop(argument: Prop | None) -> Prop:
    if argument is None:
        return Prop("() => void", lambda _value, _origins: None, is_handler=True)
    return Prop(f"(value: {argument.declaration}) => void", argument.convert, is_handler=True)


_SIMPLE_PROPS: dict[object, Prop] = {
    str: Prop("string", convert_text),
    float: Prop("number", _convert_number),
    int: Prop("number", _convert_integer),
    bool: Prop("boolean", lambda value, _origins: bool(value)),
    NoneType: Prop("null", _convert_null),
    object: Prop("unknown", _convert_json),
    LinkURL: Prop("string", lambda value, _origins: check_link(convert_text(value))),
    ImageURL: Prop("string", lambda value, origins: check_image(convert_text(value), origins)),
}
