import random

import pytest

from forerun.protocol import framing
from forerun.protocol.framing import FrameReader, ProtocolError
from tests.support.scripted_worker import encode_test_frame

FRAMES = [
    (["ready"], b""),
    (["call", 7, -1.5e300, True, False, None], b'{"a": "\xf0\x9f\x99\x82"}'),
    (['tab\t line\n quote" slash\\ \u2028 lone \ud800 🙂 ],['], b"x" * 300),
    ([0], b""),
]


def read_frames(chunks):
    reader, frames = FrameReader(), []
    for chunk in chunks:
        reader.feed(chunk)
        while frame := reader.next_frame():
            frames.append(frame)
        assert not reader.pending
    return frames


@pytest.mark.parametrize("seed", range(20))
def test_frames_are_read_at_any_chunk_boundary(seed):
    data = b"".join(encode_test_frame(*frame) for frame in FRAMES)
    cuts = sorted(random.Random(seed).sample(range(len(data)), seed * seed))
    assert read_frames(data[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)) == FRAMES


@pytest.mark.parametrize(
    "line",
    [
        *(b"", b"[]", b"{}", b'"a"', b"[[1]]", b"[{}]", b"[NaN]", b"[1,]", b"[1]x", b"[1-1]", b'["\xff"]', b'["\\x"]'),
        *(b"[" + b"9" * 5000 + b"]", b"[" * 100_000, b"[" + b"0," * 1024 + b"0]", b'["' + b"\\" * 100_001),
    ],
    ids=lambda line: repr(line[:12]),
)
def test_header_must_be_small_flat_array(line):
    with pytest.raises(ProtocolError, match="malformed frame header"):
        read_frames([line + b"\n"])


@pytest.mark.parametrize("ending", [b"", b"\n"])
def test_frame_size_limit_is_exact(monkeypatch, ending):
    monkeypatch.setattr(framing, "MAX_FRAME_BYTES", 100)
    assert read_frames([b"[1]\t" + b"x" * 96, b"\n"]) == [([1], b"x" * 96)]
    with pytest.raises(ProtocolError, match="larger than"):
        read_frames([b"[1]\t" + b"x" * 97 + ending])
