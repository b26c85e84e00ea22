"""Large values are converted in chunks, off the event loop, with the same result as small ones."""

import json
import random
import threading
from dataclasses import dataclass
from datetime import date

import pytest
from pydantic import BaseModel, field_validator

from forerun.tools import ToolRegistry
from forerun.values import (
    chunked_json,
    decode,
    decode_async,
    encode,
    encode_async,
    find_images,
    summarize_bytes,
    to_json_data,
)
from forerun.values.encoder import is_large_value

TEXTS = ["", "a", ",{", '",', "],[", "},{", "\\", "\ud800", "é"]


def generate_json(rng, depth=0):
    kind = rng.randrange(4 if depth < 5 else 2)
    size = range(rng.choice([0, 1, 3, 8]))
    if kind < 2:
        return rng.choice([None, True, rng.randrange(10**9), rng.random(), *TEXTS])
    if kind == 2:
        return [generate_json(rng, depth + 1) for _ in size]
    return {rng.choice(TEXTS) + str(index): generate_json(rng, depth + 1) for index in size}


@pytest.mark.parametrize("chunk_size", [4, 16, 100])
def test_chunked_json_equals_standard_json(monkeypatch, chunk_size):
    monkeypatch.setattr(chunked_json, "_CHUNK_CHARACTERS", chunk_size)
    monkeypatch.setattr(chunked_json, "_CHUNK_ITEMS", 2)
    rng = random.Random(chunk_size)
    for _ in range(300):
        value = generate_json(rng)
        payload = chunked_json.dump_json_in_chunks(value)
        assert json.loads(payload.decode()) == chunked_json.load_json_in_chunks(payload) == value
        if isinstance(value, list | dict):
            for invalid in (payload[: rng.randrange(len(payload))], payload + b"]", payload[:-1] + b"," + payload[-1:]):
                with pytest.raises(ValueError):
                    chunked_json.load_json_in_chunks(invalid)


async def test_large_value_round_trips():
    value = {"rows": [{"id": n, "day": date(2027, 3, 1), "tags": {"a"}} for n in range(10_000)], "blob": b"x" * 2**21}
    assert await decode_async(await encode_async(value)) == value


@dataclass(slots=True)
class Report:
    rows: list


def test_size_estimate_sees_nested_collections():
    rows = [0] * 10_000
    assert all(map(is_large_value, [rows, {"a": [1, rows]}, Report(rows), set(range(10_000)), "x" * 2**21]))
    assert not any(map(is_large_value, [1, "x", {"a": [1, 2]}, Report([1])]))


async def test_large_arguments_are_validated_in_thread():
    thread_names = set()

    class Row(BaseModel):
        id: int

        @field_validator("id")
        @classmethod
        def record_thread(cls, value):
            thread_names.add(threading.current_thread().name)
            return value

    def save(rows: list[Row]): ...

    registry = ToolRegistry({"save": save})
    for row_count, expected in [(1, "MainThread"), (10_000, "forerun-tool")]:
        thread_names.clear()
        bound = await registry.bind_payload("save", encode([[{"id": n} for n in range(row_count)]]))
        assert (len(bound.arguments.positional[0]), thread_names) == (row_count, {expected})


PNG = b"\x89PNG\r\n\x1a\n" + bytes(100)


def test_images_are_found_and_binary_data_is_summarised():
    images = find_images(decode(encode({"a": [b"text", PNG], "b": PNG + bytes(4_000_000)})))
    assert [(image.media_type, image.data) for image in images] == [("image/png", PNG)]
    assert summarize_bytes(PNG) == "<image/png, 108 bytes>"
    assert len(summarize_bytes(bytes(10**6))) < 150


def test_json_data_has_only_json_types():
    value = {1: {2**70}, "$": [PNG, date(2027, 3, 1), float("nan"), "\ud800"]}
    assert to_json_data(value) == {"1": [str(2**70)], "$": ["<image/png, 108 bytes>", "2027-03-01", "NaN", "?"]}
    assert to_json_data(threading.Lock()) == "<lock>"
