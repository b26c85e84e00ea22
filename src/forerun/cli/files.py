"""Reads the source of `forerun run` from a file or a pipe."""

import codecs
import itertools
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from forerun.cli.terminal import UsageError
from forerun.sources import End


def open_source(name: str) -> tuple[object, bool]:
    """Return the text or a stream of it, and whether its end proves that it is complete.

    A file or the user's Ctrl-D does. A pipe does not, named or not, since it also ends when its writer dies.
    """
    if name == "-":
        if sys.stdin is None:
            raise UsageError("standard input is closed. Name a file, or pipe the code in")
        if os.isatty(0):
            print("forerun: type TypeScript, and end it with Ctrl-D.", file=sys.stderr)
        return _read_pipe(0), os.isatty(0) or os.path.isfile(0)
    if Path(name).is_fifo():
        return _read_pipe(name), False
    return _read_file(name), True


def _read_file(name: str) -> str:
    try:
        data = Path(name).read_bytes()
        return data.decode(json.detect_encoding(data))  # UTF-8, 16 or 32, with or without a byte order mark
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{name}:{line}: {_describe_decode_error(error)}") from error


def _read_pipe(pipe: str | int) -> Iterator[str | End]:
    # Unbuffered, and not sys.stdin: a thread that is blocked on a buffer holds a lock that Python needs to exit.
    with open(pipe, "rb", buffering=0, closefd=pipe != 0) as file:
        chunks = iter(lambda: os.read(file.fileno(), 2**16), b"")
        first = next(chunks, b"")
        try:
            yield from codecs.iterdecode(itertools.chain([first], chunks if first else ()), json.detect_encoding(first))
        except UnicodeDecodeError as error:
            yield End("stream", _describe_decode_error(error))


def _describe_decode_error(error: UnicodeDecodeError) -> str:
    return f"The byte 0x{error.object[error.start]:02x} is not valid {error.encoding}. Save the text as UTF-8."
