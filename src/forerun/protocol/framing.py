"""The wire format. A frame is one line: a JSON header, then optionally a tab and an opaque payload."""

import json
import re
from typing import Any

import orjson

MAX_FRAME_BYTES = 80 * 2**20
MAX_HEADER_ITEMS = 1024

_MAX_SHORT_HEADER_BYTES = 256

type Header = list[Any]

# Matched before parsing, since megabytes of `[],[],...` would take twenty times their size as Python objects.
_ITEM = r'(?:"(?:[^"\\]++|\\.)*+"|[-+.\deE]{1,32}+|true|false|null)'
_FLAT_ARRAY = re.compile(rf"\[{_ITEM}(?:,{_ITEM}){{0,{MAX_HEADER_ITEMS - 1}}}+\]")

# The standard library's codec, because it carries lone surrogates, which JavaScript strings may hold.
to_json = json.JSONEncoder(separators=(",", ":")).encode
_decode_json = json.JSONDecoder().raw_decode


class ProtocolError(Exception):
    """The worker sent a malformed frame, or a message that is not valid in the current state."""


class FrameReader:
    """Bytes are fed in and frames are pulled out. No byte is searched twice."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._searched = 0

    @property
    def pending(self) -> bool:
        """Whether some bytes have not been searched yet."""
        return len(self._buffer) > self._searched

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def next_frame(self) -> tuple[Header, bytes] | None:
        """Return the next header and payload, or None if no complete frame has arrived."""
        buffer = self._buffer
        end = buffer.find(b"\n", self._searched, MAX_FRAME_BYTES + 1)
        if end < 0:
            self._searched = len(buffer)
            if self._searched > MAX_FRAME_BYTES:
                raise ProtocolError(f"a frame is larger than {MAX_FRAME_BYTES >> 20} MiB")
            return None
        frame = parse_frame(buffer, end)
        del buffer[: end + 1]  # A bytearray drops its head without moving the rest.
        self._searched = 0
        return frame


def parse_frame(data: bytes | bytearray, end: int | None = None) -> tuple[Header, bytes]:
    """Return the header and payload of the frame in `data[:end]`, which excludes the newline."""
    tab = data.find(b"\t", 0, end)
    raw_header = data[: end if tab < 0 else tab]
    payload = b"" if tab < 0 else bytes(memoryview(data)[tab + 1 : end])
    if len(raw_header) <= _MAX_SHORT_HEADER_BYTES and raw_header.count(b"[") == 1 and b"{" not in raw_header:
        try:
            if type(short_header := orjson.loads(raw_header)) is list and short_header:
                return short_header, payload
        except orjson.JSONDecodeError:  # It may hold a lone surrogate.
            pass
    try:
        text = raw_header.decode()
        if not _FLAT_ARRAY.fullmatch(text):
            raise ValueError(f"expected a flat JSON array of 1 to {MAX_HEADER_ITEMS} items")
        header: Header = _decode_json(text)[0]
    except ValueError as error:
        raise ProtocolError(f"malformed frame header {bytes(raw_header[:60])!r}: {error}") from None
    return header, payload
