"""How `forerun run` shows a run: as text, or as lines of JSON."""

import json
import math
import re
import sys
from base64 import b64encode
from collections import Counter
from datetime import date
from typing import Any, TextIO

from forerun import Call, Event, Result, RunError, Span
from forerun.printable import escape_control_characters


class PlainReport:
    """The program's output goes to `output`, and all else to standard error."""

    def __init__(self, output: TextIO, name: str) -> None:
        self._output = output
        self._file_name = name

    def print_event(self, event: Event) -> None:
        if event.logs:
            print(escape_control_characters(event.logs), end="", file=self._output, flush=True)

    def print_result(self, result: Result) -> None:
        notes = [
            *(self._format_error(error, result.source) for error in result.errors),
            *result.notes,
        ]
        if result.error and result.calls:
            counts = Counter(f"{call.name} ({call.outcome})" for call in result.calls)
            notes.append("Calls so far: " + ", ".join(f"{count} x {call}" for call, count in counts.items()))
        if result.value is not None:
            notes.append("=> " + json.dumps(_to_strict_json(result.value), ensure_ascii=False))
        for note in notes:
            print(escape_control_characters(note), file=sys.stderr)

    def _format_error(self, error: RunError, source: str) -> str:
        location = ":".join(str(part) for part in (self._file_name, error.line, error.column) if part)
        text = f"{location}: {error.name or error.type}: {error.message}"
        lines = re.split(r"\r\n?|\n", source)
        if error.line and error.column and error.line <= len(lines):
            from rich.cells import cell_len

            line, column = lines[error.line - 1].replace("\t", " "), error.column - 1
            start = max(column - 60, 0)
            indent = " " * cell_len(escape_control_characters(line[start:column]))
            text += f"\n  {line[start : start + 100].rstrip()}\n  {indent}^"
        return text


class JsonReport:
    """One object for each event, then one for the result."""

    def __init__(self, output: TextIO) -> None:
        self._output = output

    def print_event(self, event: Event) -> None:
        self._write_line("event", _select_fields(event, "statement", "line", "logs", "error", "prose"))

    def print_result(self, result: Result) -> None:
        fields = _select_fields(result, "logs", "value", "error", "errors", "calls")
        self._write_line("result", fields | {"timeline": result.timeline.spans, "duration": result.timeline.duration})

    def _write_line(self, kind: str, fields: dict[str, object]) -> None:
        print(json.dumps(_to_strict_json({"type": kind} | fields)), file=self._output, flush=True)


def _select_fields(record: object, *names: str) -> dict[str, object]:
    return {name: getattr(record, name) for name in names}


def _to_strict_json(value: Any) -> object:
    """Return the closest value that strict JSON has."""
    match value:
        case float() if not math.isfinite(value):
            return json.dumps(value)  # "NaN", "Infinity" or "-Infinity"
        case int() if value.bit_length() > 10_000:  # Python refuses to write thousands of decimal digits
            return hex(value)
        case None | str() | int() | float():
            return value
        case dict() if all(isinstance(key, str) for key in value):
            return {key: _to_strict_json(item) for key, item in value.items()}
        case dict():
            return _to_strict_json(list(value.items()))
        case list() | tuple() | set() | frozenset():
            return [_to_strict_json(item) for item in value]
        case bytes():
            return b64encode(value).decode()
        case date():
            return value.isoformat()
        case Call():
            return _to_strict_json(
                _select_fields(value, "name", "args", "outcome", "early", "line", "started", "ended")
            )
        case RunError():
            return _select_fields(value, "type", "name", "message", "line", "column")
        case Span():
            return _select_fields(value, "kind", "label", "start", "end", "line")
    return repr(value)
