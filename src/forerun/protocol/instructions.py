"""The compiler's output, which worker/interpreter/program.js consumes.

On the wire an instruction is a JSON object: its `op`, and its fields in camel case. A field that has its default value
is left out. Offsets count code points from the start of the source.
"""

import re
from collections.abc import Iterable
from dataclasses import MISSING, dataclass, fields
from typing import ClassVar, Literal, TypedDict, get_args

import orjson

from forerun.protocol.framing import to_json


class Unit(TypedDict):
    """One statement or header as JavaScript, with the source map that error locations need."""

    text: str
    spans: list[int]  # For each span copied from the source: its offset here, its offset there, and its length.
    line: int  # The line number of `lines[0]`.
    lines: list[int]  # The source offset of each line that the unit covers.


@dataclass(slots=True)
class Declare:
    """A variable that lives outside the unit that declares it. `scope` is -1 for the top level."""

    op: ClassVar = "declare"
    name: str
    kind: str
    scope: int
    offset: int
    line: int
    column: int
    unit: Unit | None = None  # For a function declaration: evaluates to the function.
    fingerprint: str | None = None  # Equal for function declarations with the same text.


@dataclass(slots=True)
class Statement:
    """A complete statement. A `value` is a top-level expression, and `hoisted` marks a function declaration."""

    op: ClassVar = "statement"
    kind: Literal["statement", "value", "empty", "hoisted"]
    start: int
    end: int
    unit: Unit | None = None
    is_silent: bool = False  # A lone `;`, which causes no event.
    is_unterminated: bool = False  # Only the end of the input ended it, so it may be truncated.
    has_assignment: bool = False  # Set only for an unterminated statement.
    ir: object = None  # For prefetch and previews, here and below.


@dataclass(slots=True)
class OpenBlock:
    """The header of a compound statement whose end has not arrived. Its contents follow, up to a `CloseBlock`."""

    op: ClassVar = "open"
    kind: str  # block, label, if, switch, try, while, do, for, for of, for in or for await
    start: int
    header_end: int
    labels: tuple[str, ...] = ()  # Those that name this statement.
    label: str = ""  # Of a `label`.
    names: dict[str, str] | None = None  # The kind of each variable that the header declares.
    init: Unit | None = None
    test: Unit | None = None
    iterable: Unit | None = None
    iterable_text: str = ""  # For the message that it is not iterable.
    bind: Unit | None = None  # Assigns the activation's argument to the loop's target.
    ir: object = None


@dataclass(slots=True)
class Clause:
    """A part of the open compound statement. `unit` evaluates a condition, a discriminant or a case's test."""

    op: ClassVar = "clause"
    kind: str  # when, else, subject, cases, case, default, catch or finally
    start: int
    end: int
    unit: Unit | None = None
    names: dict[str, str] | None = None
    bind: Unit | None = None  # Assigns the activation's argument to the parameter of a `catch`.
    ir: object = None


@dataclass(slots=True)
class CloseBlock:
    op: ClassVar = "close"
    start: int
    end: int
    remaining_iterations: Unit | None = None  # For a loop: runs every iteration after the first.
    is_unterminated: bool = False
    has_assignment: bool = False
    ir: object = None


@dataclass(slots=True)
class OpenCode:
    """What has changed in the statement that is still being written. It is predicted, never executed."""

    op: ClassVar = "openCode"
    events: object


@dataclass(slots=True)
class EntryPoint:
    """Applies at the end of a run that never read the variable `name`: run `unit`, or without one, tell the model."""

    op: ClassVar = "entry"
    name: str
    start: int
    end: int
    unit: Unit | None = None


@dataclass(slots=True)
class Validate:
    """The whole program as one function, which V8 compiles for its early errors and never runs."""

    op: ClassVar = "validate"
    unit: Unit


type Instruction = Declare | Statement | OpenBlock | Clause | CloseBlock | OpenCode | EntryPoint | Validate

_WIRE_FIELDS = {
    instruction_class: [
        (field.name, re.sub(r"_(\w)", lambda match: match[1].upper(), field.name), field.default)
        for field in fields(instruction_class)
    ]
    for instruction_class in get_args(Instruction.__value__)
}


def convert_to_wire(instruction: Instruction) -> dict[str, object]:
    wire: dict[str, object] = {"op": instruction.op}
    for name, key, default in _WIRE_FIELDS[type(instruction)]:
        value = getattr(instruction, name)
        if default is MISSING or value != default:
            wire[key] = value
    return wire


def encode_instructions(instructions: Iterable[Instruction]) -> bytes:
    """Join JSON objects with commas. Each is encoded separately, since the encoder holds the GIL."""
    return b",".join([_encode_json(convert_to_wire(instruction)) for instruction in instructions])


def _encode_json(wire: dict[str, object]) -> bytes:
    try:
        return orjson.dumps(wire)
    except orjson.JSONEncodeError:  # It refuses lone surrogates, and deep nesting.
        return to_json(wire).encode()
