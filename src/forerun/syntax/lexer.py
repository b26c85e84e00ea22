"""Characters to tokens, one token ahead. Where the text runs out, the lexer waits in `wait_for_chunk`."""

import re
import unicodedata
from abc import ABC, abstractmethod
from typing import NoReturn

from forerun.reserved_words import GENERATED_PREFIX
from forerun.syntax.source import ParseError, Source

# Token kinds. Those up to STRING can be property keys. UNREAD means that the next token has not been requested.
NAME, PRIVATE, NUMBER, STRING, PUNCTUATOR, END, UNREAD = range(7)

_WHITE_SPACE = " \t\v\f\xa0\u1680\u2000-\u200a\u202f\u205f\u3000\ufeff"
_LINE_TERMINATORS = "\n\r\u2028\u2029"
_SPACE = re.compile(f"[{_WHITE_SPACE}]*([{_LINE_TERMINATORS}][{_WHITE_SPACE}{_LINE_TERMINATORS}]*)?")
_REST_OF_LINE = re.compile(f"[^{_LINE_TERMINATORS}]*")
_COMMENT_TEXT = re.compile(f"[^*{_LINE_TERMINATORS}]*")
_WORD = re.compile(f"[^\\x00-#%-/:-@\\[-^`{{-\\x7f{_WHITE_SPACE}{_LINE_TERMINATORS}]*")
_ESCAPE_DIGITS = re.compile(r"[0-9a-fA-F]*")
_ESCAPE = re.compile(r"\\u(?:([0-9a-fA-F]{4})|\{0*(10[0-9a-fA-F]{4}|[0-9a-fA-F]{1,5})\})")
_DIGITS = r"[0-9](?:_?[0-9])*"
_INTEGER = r"(?:0|[1-9](?:_?[0-9])*)"
_NUMBER = re.compile(
    rf"(?:0x[0-9a-f](?:_?[0-9a-f])*|0o[0-7](?:_?[0-7])*|0b[01](?:_?[01])*|{_INTEGER})n?"
    rf"|(?:{_INTEGER}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:e[+-]?{_DIGITS})?",
    re.IGNORECASE,
)
_STRING_TEXT = {'"': re.compile(r'[^"\\\n\r]*'), "'": re.compile(r"[^'\\\n\r]*")}
_TEMPLATE_TEXT = re.compile(r"[^`\\$]*")
_REGEX_TEXT = re.compile(rf"[^/\\\[\]{_LINE_TERMINATORS}]*")

# `>` stays single, since it closes type arguments and tags; `rescan_greater_than` extends it in an operator.
_SINGLE_PUNCTUATORS = frozenset(";,(){}[]:~`>@")
_OPERATORS = frozenset(
    """
    = == === => ! != !== + ++ += - -- -= * ** *= **= / /= % %= & && &= &&= | || |= ||= ^ ^= < <= << <<= ? ?? ??=
    >> >>> >= >>= >>>=
    """.split()
)
# The commonest tokens in one match. Each alternative needs the character that proves the token complete.
_COMMON_TOKEN = re.compile(
    r"""[ \t]*+(\r?\n\s*+)?+(?:
        ([A-Za-z_]\w*+)(?=[\x00-\x23%-/:-@\[\]^`{-~])
      | ([;,(){}\[\]:~`>@] | \.(?=[A-Za-z_]) | (?:={1,3}|=>|!|!==|[-+*<?]|\+=|&&|\|\||\?\?)(?=[\w\s"'`({\[]))
      | ("[^"\\\n\r]*+" | '[^'\\\n\r]*+')
      | ((?:0|[1-9][0-9]*+)(?=[\s,;)\]}]))
    )""",
    re.VERBOSE | re.ASCII,
)
_COMMON_TOKEN_KINDS = (UNREAD, UNREAD, NAME, PUNCTUATOR, STRING, NUMBER)  # By group index.
_LOOKBEHIND = 24  # Characters kept in the window before the current offset.
_CONTINUING_WORDS = ("instanceof", "implements", "extends", "of")


def _is_identifier_part(char: str) -> bool:
    # Python's Unicode tables may be older than the engine's, which decides about unassigned characters.
    return (
        f"a{char}".isidentifier()
        or char in "$\u200c\u200d\u309b\u309c\u30fb\uff65"
        or unicodedata.category(char) in ("Cn", "Lm", "Lo")
    )


class Lexer(ABC):
    """`token` is the text of a punctuator or of a word without escapes, and `value` is a word, unescaped."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.kind = UNREAD
        self.token = self.value = ""
        self.start = self.end = self.previous_end = 0
        self.follows_newline = False
        self._window = ""
        self._window_start = 0

    @abstractmethod
    def wait_for_chunk(self) -> str:
        """Return the next chunk, or "" at the end of the input."""

    def raise_error(self, message: str, offset: int | None = None) -> NoReturn:
        raise ParseError(message, self.start if offset is None else offset)

    # Characters

    def _refill_window(self, offset: int) -> bool:
        chunk = self.wait_for_chunk()
        dropped = max(0, min(offset - self._window_start, len(self._window)) - _LOOKBEHIND)
        self._window = self._window[dropped:] + chunk
        self._window_start += dropped
        return bool(chunk)

    def rewind_window(self, offset: int) -> None:
        if offset < self._window_start:
            self._window = self.source.slice(offset, self._window_start) + self._window
            self._window_start = offset

    def get_char(self, offset: int) -> str:
        while offset - self._window_start >= len(self._window):
            if not self._refill_window(offset):
                return ""
        return self._window[offset - self._window_start]

    def scan_run(self, pattern: re.Pattern[str], offset: int) -> int:
        """Return the end of a run of the pattern's characters. A long run is resumed, never rescanned."""
        while True:
            match = pattern.match(self._window, offset - self._window_start)
            assert match
            end = match.end()
            offset = self._window_start + end
            if end < len(self._window) or not self._refill_window(offset):
                return offset

    def get_text(self, start: int, end: int) -> str:
        if start < self._window_start:
            return self.source.slice(start, end)
        return self._window[start - self._window_start : end - self._window_start]

    # Tokens

    def consume_without_lookahead(self) -> None:
        """Consume this token without waiting for the next: a statement must not wait for what follows its `;`."""
        self.previous_end = self.start = self.end
        self.kind = UNREAD
        self.token = ""
        self.follows_newline = False

    def ensure_token(self) -> None:
        """Fetch the token that `consume_without_lookahead` or `next_token` left unread."""
        if self.kind == UNREAD:
            previous_end, follows_newline = self.previous_end, self.follows_newline
            self.next_token()
            self.previous_end = previous_end
            self.follows_newline |= follows_newline

    def next_token(self, after_operand: bool = False) -> None:
        """Advance. After an operand, the first letters of a new line can already prove that the statement has ended."""
        offset = self.previous_end = self.end
        window_start = self._window_start
        match = _COMMON_TOKEN.match(self._window, offset - window_start)
        if match is None or (after_operand and match[1]):
            return self._read_token(offset, after_operand)
        group = match.lastindex or 0
        self.kind = kind = _COMMON_TOKEN_KINDS[group]
        self.follows_newline = match[1] is not None
        start, end = match.span(group)
        self.start = window_start + start
        self.end = window_start + end
        if kind == NAME:
            self.token = self.value = match[group]
        else:
            self.token = match[group] if kind == PUNCTUATOR else ""
        return None

    def _read_token(self, offset: int, after_operand: bool) -> None:
        self.follows_newline = False
        while True:
            window = self._window
            match = _SPACE.match(window, offset - self._window_start)
            assert match
            index = match.end()
            offset = self._window_start + index
            if match.lastindex:
                self.follows_newline = True
            if index >= len(window):
                if self._refill_window(offset):
                    continue
                return self._set_token(END, "", offset, offset)
            char = window[index]
            if char not in "/<-" or not self._is_comment_start(char, offset):
                break
            offset = self._skip_comment(offset)
        if char in _SINGLE_PUNCTUATORS:
            return self._set_token(PUNCTUATOR, char, offset, offset + 1)
        if char in _OPERATORS:
            return self._read_operator(char, offset)
        if char == ".":
            return self._read_dot(offset)
        if char in _STRING_TEXT:
            return self._read_string(char, offset)
        if "0" <= char <= "9":
            return self._read_number(offset)
        if char == "#":
            return self._read_private_name(offset)
        if after_operand and self.follows_newline and self._is_statement_start(offset):
            return self._set_token(UNREAD, "", offset, offset)
        return self._read_word(offset)

    def _set_token(self, kind: int, token: str, start: int, end: int) -> None:
        self.kind = kind
        self.token = token
        self.start = start
        self.end = end

    def _is_statement_start(self, offset: int) -> bool:
        words = list(_CONTINUING_WORDS)
        length = 0
        while words:
            char = self.get_char(offset + length)
            if not (char.isascii() and char.isalpha()):
                return False
            words = [word for word in words if word[length : length + 1] == char]
            length += 1
        return True

    def _is_comment_start(self, first: str, start: int) -> bool:
        """The engine also skips the rest of a line from `<!--`, and from a `-->` that begins one."""
        second = self.get_char(start + 1)
        if first == "/":
            return second in ("/", "*")
        if first == "<":
            return second == "!" and self.get_char(start + 2) == "-" and self.get_char(start + 3) == "-"
        return self.follows_newline and second == "-" and self.get_char(start + 2) == ">"

    def _skip_comment(self, start: int) -> int:
        if self.get_char(start + 1) != "*":
            return self.scan_run(_REST_OF_LINE, start)
        offset = start + 2
        while char := self.get_char(offset := self.scan_run(_COMMENT_TEXT, offset)):
            offset += 1
            if char != "*":
                self.follows_newline = True
            elif self.get_char(offset) == "/":
                return offset + 1
        return self.raise_error("Unterminated comment: expected '*/'", start)

    def _read_operator(self, token: str, start: int) -> None:
        end = start + len(token)
        while (char := self.get_char(end)) and token + char in _OPERATORS:
            token += char
            end += 1
        if token == "?" and char == "." and not self.get_char(end + 1).isdigit():
            token, end = "?.", end + 1
        self._set_token(PUNCTUATOR, token, start, end)

    def rescan_greater_than(self) -> None:
        self._read_operator(self.token, self.start)

    def rescan_first_character(self) -> None:
        """Keep only the first character of an operator, as in the `<<` of `Array<<T>() => T>`."""
        self._set_token(PUNCTUATOR, self.token[0], self.start, self.start + 1)

    def _read_dot(self, start: int) -> None:
        char = self.get_char(start + 1)
        if "0" <= char <= "9":
            self._read_number(start)
        elif char == "." and self.get_char(start + 2) == ".":
            self._set_token(PUNCTUATOR, "...", start, start + 3)
        else:
            self._set_token(PUNCTUATOR, ".", start, start + 1)

    def _read_number(self, start: int) -> None:
        end = self.scan_run(_WORD, start)
        if self.get_char(end) == "." and not self.get_text(start, end).strip("0123456789_"):
            end = self.scan_run(_WORD, end + 1)
        text = self.get_text(start, end).lower()
        if text.endswith("e") and not text.startswith("0x") and self.get_char(end) in ("+", "-"):
            end = self.scan_run(_WORD, end + 1)
        if not _NUMBER.fullmatch(text := self.get_text(start, end)):
            self.raise_error(f"Invalid number '{text[:40]}'", start)
        self._set_token(NUMBER, "", start, end)

    def _read_string(self, quote: str, start: int) -> None:
        offset = start + 1
        while (char := self.get_char(offset := self.scan_run(_STRING_TEXT[quote], offset))) == "\\":
            escaped = self.get_char(offset + 1)
            offset += 1 + len(escaped) + (escaped == "\r" and self.get_char(offset + 2) == "\n")
        if char != quote:
            self.raise_error(f"Unterminated string: expected a closing {quote} on the same line", start)
        self._set_token(STRING, "", start, offset + 1)

    def _read_private_name(self, start: int) -> None:
        if start == 0 and self.get_char(1) == "!":
            self.end = self.scan_run(_REST_OF_LINE, 0)
            return self.next_token()
        if not (self.get_char(start + 1) == "\\" or _is_identifier_part(self.get_char(start + 1) or " ")):
            self.raise_error("Unexpected character '#': comments start with //", start)
        self._read_word(start + 1)
        return self._set_token(PRIVATE, "", start, self.end)

    def _read_word(self, start: int) -> None:
        end = self.scan_run(_WORD, start)
        escaped = False
        while self.get_char(end) == "\\":
            escaped = True
            if self.get_char(end + 1) != "u":
                self.raise_error("Unexpected character '\\'", end)
            braced = self.get_char(end + 2) == "{"
            end = self.scan_run(_ESCAPE_DIGITS, end + 2 + braced)
            end = self.scan_run(_WORD, end + (braced and self.get_char(end) == "}"))
        word = self.get_text(start, end)
        if escaped:
            word = _ESCAPE.sub(lambda match: chr(int(match[1] or match[2], 16)), word)
        if escaped or not word.isidentifier():
            for index, char in enumerate(word or self.get_char(start)):
                if not _is_identifier_part(char):
                    self.raise_error(f"Unexpected character {char!r}", start + (0 if escaped else index))
            if word[0] in "\u200c\u200d\u30fb\uff65" or (f"a{word[0]}".isidentifier() and not word[0].isidentifier()):
                self.raise_error(f"A name cannot start with {word[0]!r}", start)
            if GENERATED_PREFIX in word:
                self.raise_error(f"Names that contain '{GENERATED_PREFIX}' are reserved", start)
        self.value = word
        self._set_token(NAME, "" if escaped else word, start, end)

    def rescan_template_text(self) -> bool:
        """From the current '`' or '}', extend the token over a template's text. True if '${' ends it."""
        offset = self.end
        while char := self.get_char(offset := self.scan_run(_TEMPLATE_TEXT, offset)):
            offset += 1
            if char == "\\":
                offset += len(self.get_char(offset))
            elif char == "`" or self.get_char(offset) == "{":
                self.end = offset + (char == "$")
                return char == "$"
        return self.raise_error("Unterminated template: expected a closing `")

    def rescan_regular_expression(self) -> None:
        """From the current '/' or '/=', extend the token over a regular expression."""
        offset = self.start + 1
        in_class = False
        while (char := self.get_char(offset := self.scan_run(_REGEX_TEXT, offset))) != "/" or in_class:
            if char == "\\":
                offset += 1
                char = self.get_char(offset)
            elif char in ("[", "]"):
                in_class = char == "["
            if char in _LINE_TERMINATORS:
                self.raise_error("Unterminated regular expression: expected a closing /")
            offset += 1
        self.end = self.scan_run(_WORD, offset + 1)
