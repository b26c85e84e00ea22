"""The text of one program as it grows, and locations in it."""

import io
import re
from bisect import bisect_right
from threading import Lock

_LINE_BREAK = re.compile(r"\r\n?|\n")


class ParseError(Exception):
    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.message = message
        self.offset = offset


class ParserLimitError(ParseError):
    """The text may be valid, but it exceeds a limit on nesting, chain length or backtracking."""


class Source:
    """Appending and slicing cost only the characters involved, which `str +=` would not."""

    def __init__(self) -> None:
        self.length = 0
        self._unindexed_chunks: list[str] = []
        self._buffer = io.StringIO(newline="")
        self._buffer_length = 0
        self._lock = Lock()  # Long statements are compiled in a thread.
        self._line_starts = [0]
        self._ends_with_carriage_return = False

    def append(self, text: str) -> None:
        self._unindexed_chunks.append(text)
        self.length += len(text)

    def slice(self, start: int, end: int) -> str:
        with self._lock:
            self._index_chunks()
            self._buffer.seek(start)
            return self._buffer.read(max(0, end - start))

    def get_location(self, offset: int) -> tuple[int, int]:
        """Return the line and column of `offset`, both counted from 1."""
        line, line_starts = self.get_line_starts(offset, offset)
        return line, offset - line_starts[0] + 1

    def get_line_starts(self, start: int, end: int) -> tuple[int, list[int]]:
        """Return the number of the line that contains `start`, and the offset of each line from there to `end`."""
        with self._lock:
            self._index_chunks()
            line = bisect_right(self._line_starts, start)
            return line, self._line_starts[line - 1 : bisect_right(self._line_starts, end)]

    def _index_chunks(self) -> None:
        if not (chunk_count := len(self._unindexed_chunks)):
            return
        text = "".join(self._unindexed_chunks[:chunk_count])
        del self._unindexed_chunks[:chunk_count]
        if not text:
            return
        if self._ends_with_carriage_return and text[0] == "\n":
            self._line_starts.pop()
        base = self._buffer_length
        self._line_starts += [base + match.end() for match in _LINE_BREAK.finditer(text)]
        self._ends_with_carriage_return = text[-1] == "\r"
        self._buffer.seek(base)
        self._buffer_length += self._buffer.write(text)
