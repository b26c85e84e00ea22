"""Dataclasses to frames and back: the class name, the fields in order, and the field `payload` if there is one."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from json.encoder import encode_basestring_ascii
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from forerun.protocol.framing import Header, ProtocolError

type SignedInt = Annotated[int, "may be negative"]

_MAX_SAFE_INTEGER = 2**53 - 1
_FORMATTERS: dict[type, Callable[[Any], str]] = {
    str: encode_basestring_ascii,
    int: int.__repr__,
    float: float.__repr__,
    bool: {True: "true", False: "false"}.__getitem__,
    NoneType: {None: "null"}.__getitem__,
}


class Frame:
    """Defines equality and `repr` once, because generating them for each dataclass slows `import forerun`."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


class FieldSchema(NamedTuple):
    name: str
    types: tuple[type, ...]
    choices: tuple[str | None, ...] = ()
    minimum: int = 0


class FrameSchema[T](NamedTuple):
    frame_class: type[T]
    fields: tuple[FieldSchema, ...]
    has_payload: bool


class FrameCodec[T]:
    """Encodes and validates one family of dataclasses. Numbers are non-negative unless annotated `SignedInt`."""

    def __init__(self, frame_classes: Iterable[type[T]]) -> None:
        self.schemas = {frame_class.__name__: _build_schema(frame_class) for frame_class in frame_classes}

    def encode(self, frame: T) -> bytes:
        tag = type(frame).__name__
        schema = self.schemas[tag]
        header = f'["{tag}"'
        for field in schema.fields:
            value = getattr(frame, field.name)
            header = f"{header},{_FORMATTERS[type(value)](value)}"
        if schema.has_payload and (payload := frame.payload):  # type: ignore[attr-defined]
            return b"%b]\t%b\n" % (header.encode(), payload)
        return b"%b]\n" % header.encode()

    def decode(self, header: Header, payload: bytes) -> T:
        """Raises ProtocolError, and no other exception, if the frame matches no dataclass."""
        tag, *values = header
        schema = self.schemas.get(tag)
        if schema is None:
            raise ProtocolError(f"unknown frame tag {tag!r:.60}")
        if len(values) != len(schema.fields):
            raise ProtocolError(f"{tag} has {len(values)} fields, expected {len(schema.fields)}")
        for index, (name, types, choices, minimum) in enumerate(schema.fields):
            value_type = type(value := values[index])
            if (
                value_type not in types
                or (choices and value not in choices)
                or ((value_type is int or value_type is float) and not minimum <= value <= _MAX_SAFE_INTEGER)
            ):
                raise ProtocolError(f"{tag}.{name} has the invalid value {value!r:.60}")
        if schema.has_payload:
            values.append(payload)
        return schema.frame_class(*values)


def _build_schema[T](frame_class: type[T]) -> FrameSchema[T]:
    annotations = {field.name: field.type for field in fields(frame_class)}  # type: ignore[arg-type]
    has_payload = annotations.pop("payload", None) is not None
    return FrameSchema(frame_class, tuple(_build_field(*item) for item in annotations.items()), has_payload)


def _build_field(name: str, annotation: Any) -> FieldSchema:
    if annotation is SignedInt:
        return FieldSchema(name, (int,), minimum=-_MAX_SAFE_INTEGER)
    types = get_args(annotation) if get_origin(annotation) is Union else (annotation,)
    if get_origin(types[0]) is Literal:
        choices = (*get_args(types[0]), *[None] * (NoneType in types))
        return FieldSchema(name, (str, *types[1:]), choices)
    return FieldSchema(name, (*types, int) if float in types else types)
