"""The message dataclasses, their codec, and the TypeScript declarations that the worker is checked against.

Regenerate the declarations with `python tests/protocol/test_messages.py`.
"""

import json
import re
from pathlib import Path
from types import NoneType

import pytest

import forerun
from forerun.protocol.framing import FrameReader, ProtocolError
from forerun.protocol.host_messages import HOST_CODEC
from forerun.protocol.worker_messages import WORKER_CODEC, decode_message

DECLARATIONS_PATH = Path(forerun.__file__).parent / "worker/protocol/messages.d.ts"
TYPESCRIPT_TYPES = {int: "number", float: "number", str: "string", bool: "boolean", NoneType: "null"}
SAMPLE_VALUES = {int: 7, float: 1.5, str: 'tab\t "quote" \ud800 🙂\n', bool: True}


def format_field(field):
    name = re.sub(r"_(\w)", lambda match: match[1].upper(), field.name)
    types = map(json.dumps, field.choices) if field.choices else map(TYPESCRIPT_TYPES.get, field.types)
    return f"{name}: {' | '.join(dict.fromkeys(types))}"


def generate_declarations():
    lines = [
        "// Generated from protocol/{host,worker}_messages.py by tests/protocol/test_messages.py.",
        "// deno-fmt-ignore-file",
    ]
    for union_name, codec in (("HostMessage", HOST_CODEC), ("WorkerMessage", WORKER_CODEC)):
        for tag, schema in codec.schemas.items():
            elements = ", ".join([f'tag: "{tag}"', *map(format_field, schema.fields)])
            comment = schema.frame_class.__doc__ + " Has a payload." * schema.has_payload
            lines += ["", f"/** {comment} */", f"export type {tag} = [{elements}];"]
        lines += ["", f"export type {union_name} =", "\n".join(f"  | {tag}" for tag in codec.schemas) + ";"]
    return "\n".join(lines) + "\n"


def test_typescript_declarations_match_dataclasses():
    assert DECLARATIONS_PATH.read_text() == generate_declarations()


@pytest.mark.parametrize("codec", [HOST_CODEC, WORKER_CODEC], ids=["host", "worker"])
def test_every_message_round_trips(codec):
    for schema in codec.schemas.values():
        values = [field.choices[-1] if field.choices else SAMPLE_VALUES[field.types[0]] for field in schema.fields]
        message = schema.frame_class(*values, *[b'{"key":1}'] * schema.has_payload)
        reader = FrameReader()
        reader.feed(codec.encode(message))
        assert codec.decode(*reader.next_frame()) == message


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ([7], "unknown frame tag 7"),
        (["StopRun"], "unknown frame tag 'StopRun'"),
        (["Output"], "Output has 0 fields, expected 1"),
        (["Output", 1], "Output.text has the invalid value 1"),
        (["Idle", True], "Idle.probe_id has the invalid value True"),
        (["Idle", 1.5], "Idle.probe_id has the invalid value 1.5"),
        (["Idle", 2**53], "Idle.probe_id has the invalid value"),
        (["Waiting", -1, "timer"], "Waiting.delay_ms has the invalid value -1"),
        (["Waiting", float("inf"), "timer"], "Waiting.delay_ms has the invalid value inf"),
        (["Waiting", 1, "other"], "Waiting.reason has the invalid value 'other'"),
    ],
)
def test_invalid_header_raises_protocol_error_with_reason(header, reason):
    with pytest.raises(ProtocolError, match=reason):
        decode_message(header, b"")


if __name__ == "__main__":
    DECLARATIONS_PATH.write_text(generate_declarations())
