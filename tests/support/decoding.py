"""Helpers for splitting text into chunks and for inspecting a decoder's items."""

import itertools

from forerun.sources import Code, End, Prose


def split_text(text, size=4):
    return [text[start : start + size] for start in range(0, len(text), size)]


def split_at(text, offsets):
    bounds = [0, *sorted(offset % (len(text) + 1) for offset in offsets), len(text)]
    return [text[start:end] for start, end in itertools.pairwise(bounds)]


def decode_chunks(decoder, chunks, *end):
    """Return the items up to the first `End`, which is where a run stops reading."""
    items = [item for chunk in chunks for item in decoder.feed(chunk)] + decoder.finish(*end)
    return items[: next(index for index, item in enumerate(items) if isinstance(item, End)) + 1]


def get_code(items):
    return "".join(item.text for item in items if isinstance(item, Code))


def get_prose(items):
    return "".join(item.text for item in items if isinstance(item, Prose))


def get_end(items):
    assert [item for item in items if isinstance(item, End)] == [items[-1]]
    return items[-1]


async def collect_items(items):
    return [item async for item in items]
