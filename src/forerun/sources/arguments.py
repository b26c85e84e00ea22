"""Decodes the streamed JSON arguments of a tool call into the code in one string field."""

import json
import re

from forerun.sources.bare import BareDecoder
from forerun.sources.items import COMPLETE, Boundary, End, Item

_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_STRUCTURE = re.compile(r'[][{}"]')
_HIGH_SURROGATE = r"\\u[dD][89abAB][0-9a-fA-F]{2}"
_LOW_SURROGATE = r"\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_OPEN_ESCAPE = r"(?:\\(?:u[0-9a-fA-F]{0,3})?)?\Z"
# The prefix that can be decoded now. A high surrogate is buffered until the next character is known.
_DECODABLE = re.compile(
    rf'(?:[^"\\]++|\\["\\/bfnrt]|{_HIGH_SURROGATE}{_LOW_SURROGATE}'
    rf"|(?!{_HIGH_SURROGATE}{_OPEN_ESCAPE})\\u[0-9a-fA-F]{{4}})*+"
)
_UNFINISHED = re.compile(f"(?:{_HIGH_SURROGATE})?{_OPEN_ESCAPE}")
# Unvalidated tool input can contain raw line breaks and tabs, which are unambiguous.
_decode_json = json.JSONDecoder(strict=False).raw_decode


class _InvalidArgumentsError(Exception):
    pass


class ArgumentsDecoder:
    """Streams the string under the top-level key `field`. Other values are skipped.

    The closing quote gives a `Boundary`. The `End` comes from `feed` as soon as the object closes or proves invalid.
    """

    def __init__(self, field: str = "code") -> None:
        self._field = field
        self._code_decoder = BareDecoder(assume_complete=True)
        self._expected = "{"  # the next token of the outer object: "{", "key", ":", "value", "literal" or "comma"
        self._depth = 0  # inside a value that is skipped
        self._string_kind: str | None = None  # which kind is open: "key", "code" or "other"
        self._key: list[str] = []
        self._pending_escape = ""
        self._has_code = False
        self._code_end = COMPLETE
        self._is_finished = False

    def feed(self, text: str) -> list[Item]:
        if self._string_kind == "code" and not self._pending_escape and "\\" not in text and '"' not in text:
            return self._code_decoder.feed(text)
        items: list[Item] = []
        text, self._pending_escape, position = self._pending_escape + text, "", 0
        try:
            while position < len(text) and not self._is_finished:
                if self._string_kind:
                    position = self._read_string(text, position, items)
                elif self._depth:
                    position = self._skip_value(text, position)
                else:
                    position = self._read_punctuation(text, position, items)
        except _InvalidArgumentsError as error:
            self._is_finished, self._string_kind = True, None
            items.append(End("stream", f'The call\'s arguments {error}. Send {{"{self._field}": "..."}} as JSON.'))
        return items

    def finish(self, end: End = COMPLETE) -> list[Item]:
        """Return the last items, or none if `feed` has already returned the `End`."""
        if self._is_finished:
            return []
        inside_code, self._is_finished, self._string_kind = self._string_kind == "code", True, None
        if self._has_code and not inside_code:
            return [self._code_end]
        if not end.is_error:
            end = End("truncated", f'The call\'s arguments ended before their "{self._field}" string was complete.')
        return [*self._code_decoder.finish(end)[:-1], end]

    def _read_string(self, text: str, position: int, items: list[Item]) -> int:
        body = _DECODABLE.match(text, position)
        assert body is not None
        if self._string_kind == "code":
            items += self._code_decoder.feed(_decode_json(f'"{body[0]}"')[0])
        elif self._string_kind == "key":
            self._key.append(_decode_json(f'"{body[0]}"')[0])
        position = body.end()
        if text.startswith('"', position):
            if self._string_kind == "code":
                *rest, end = self._code_decoder.finish()
                assert isinstance(end, End)
                self._code_end, self._is_finished = end, end.is_error
                items += [*rest, end if self._is_finished else Boundary()]
            self._string_kind = None
            return position + 1
        if not _UNFINISHED.match(text, position):
            raise _InvalidArgumentsError(f"contain an invalid escape, {text[position : position + 2]}")
        self._pending_escape = text[position:]
        return len(text)

    def _skip_value(self, text: str, position: int) -> int:
        if not (match := _STRUCTURE.search(text, position)):
            return len(text)
        if match[0] == '"':
            self._string_kind = "other"
        else:
            self._depth += 1 if match[0] in "[{" else -1
        return match.end()

    def _read_punctuation(self, text: str, position: int, items: list[Item]) -> int:
        if not (token := _NOT_SPACE.search(text, position)):
            return len(text)
        match self._expected, token[0]:
            case ("{", "{") | ("comma" | "literal", ","):
                self._expected = "key"
            case "key", '"':
                self._key, self._string_kind, self._expected = [], "key", ":"
            case ":", ":":
                self._expected = "value"
            case "value", first:
                self._open_value(first)
            case "key" | "comma" | "literal", "}":
                if not self._has_code:
                    raise _InvalidArgumentsError(f'have no "{self._field}"')
                self._is_finished = True
                items.append(self._code_end)
            case "literal", character if character.isalnum() or character in "+-.":
                pass
            case _, character:
                raise _InvalidArgumentsError(f"are not a valid JSON object: {character!r} is unexpected")
        return token.end()

    def _open_value(self, first: str) -> None:
        self._expected = "comma" if first in '"[{' else "literal"
        if "".join(self._key) != self._field:
            self._string_kind = "other" if first == '"' else None
            self._depth = int(first in "[{")
        elif self._has_code:
            raise _InvalidArgumentsError(f'have "{self._field}" twice')
        elif first != '"':
            raise _InvalidArgumentsError(f'have a "{self._field}" that is not a string')
        else:
            self._string_kind, self._has_code = "code", True
