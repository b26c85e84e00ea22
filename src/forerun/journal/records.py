"""The stored format. A record is one commit: a line with the version and a checksum, then one frame per entry.

    forerun-journal 1 3f2a9c01
    ["CallRequested",1,"refund",3,12.5]<tab>["A-17",250]
    ["CallStarted",1]

The CRC-32 continues from the previous record's, so a record that is missing, repeated or out of order is detected.
"""

import re
import zlib
from collections.abc import Iterable
from typing import get_args

from forerun.journal.entries import Entry
from forerun.journal.errors import JournalError
from forerun.protocol.codec import FrameCodec
from forerun.protocol.framing import ProtocolError, parse_frame

FORMAT_VERSION = 1

_CODEC = FrameCodec[Entry](get_args(Entry.__value__))
_RECORD_HEADER = re.compile(rb"forerun-journal (\d{1,9}) (.*)\n")


def encode_record(entries: Iterable[Entry], previous_checksum: int) -> tuple[bytes, int]:
    """Return the record and its checksum."""
    body = b"".join(map(_CODEC.encode, entries))
    checksum = zlib.crc32(body, previous_checksum)
    return b"forerun-journal %d %08x\n%b" % (FORMAT_VERSION, checksum, body), checksum


def decode_record(record: bytes, previous_checksum: int) -> tuple[list[Entry], int]:
    """Return the record's entries and its checksum. Raises JournalError."""
    header = _RECORD_HEADER.match(record)
    if header is None:
        raise JournalError("is damaged: it has no format header")
    if (version := int(header[1])) != FORMAT_VERSION:
        raise JournalError(
            f"has format version {version}, and this release of forerun reads version {FORMAT_VERSION}. "
            "Upgrade forerun to open it"
        )
    body = record[header.end() :]
    checksum = zlib.crc32(body, previous_checksum)
    if header[2] != b"%08x" % checksum:
        raise JournalError("is damaged: its checksum does not match")
    try:
        return [_CODEC.decode(*parse_frame(line)) for line in body.split(b"\n")[:-1]], checksum
    except ProtocolError as error:
        raise JournalError(f"is damaged: {error}") from None
