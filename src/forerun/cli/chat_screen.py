"""The terminal of `forerun chat`: prose, code and output as they arrive, and questions in between."""

import asyncio
import io
import sys
from typing import Any, Literal

from rich.console import Console

from forerun import ApprovalRequest, threads
from forerun.agent import events
from forerun.printable import escape_control_characters

type _TextKind = Literal["prose", "code", "output", "error", "question"]

_MARGINS = {"code": "| ", "output": "  ", "error": "! "}
_STYLES = {"code": "cyan", "output": "dim", "error": "red", "question": "bold"}


class Screen:
    def __init__(self) -> None:
        self._console = Console()
        # Unbuffered, since a thread that is blocked on sys.stdin holds a lock that Python needs in order to exit.
        self._input = io.FileIO(sys.stdin.fileno(), closefd=False)
        self._pending_read: asyncio.Task[Any] | None = None  # It cannot be cancelled, so the next question reuses it.
        self._open_line_kind: _TextKind | None = None
        self._deferred_text: list[tuple[_TextKind, str]] | None = (
            None  # While a question is open, which it would cover.
        )
        self._question_lock = asyncio.Lock()
        self._has_run_output = False

    def print_event(self, event: events.TurnEvent) -> None:
        match event:
            case events.TextDelta(text):
                self._write_text("prose", text)
            case events.CodeDelta(_, text):
                self._write_text("code", text)
            case events.OutputDelta(_, text):
                self._has_run_output = True
                self._write_text("output", text)
            case events.CallEnded(outcome="unknown"):
                self.print_error(f"{event.name} was interrupted, and may have taken effect.")
            case events.RunEnded(_, text, error):
                if error and not error.startswith("cancelled:"):
                    self.print_error(error)
                elif not (error or self._has_run_output):
                    self._write_text("output", text + "\n")
                self._has_run_output = False
            case events.TurnEnded("cancelled"):
                self.print_error("Stopped.")
            case events.TurnEnded("truncated", message):  # The log has already reported a failure.
                self.print_error(message)
            case events.ReplyEnded() | events.TurnEnded():
                self._end_line()

    def print_error(self, text: str) -> None:
        self._write_text("error", text + "\n")

    async def read_line(self, question: str, *, discards_typeahead: bool = False) -> str | None:
        """Return a line from the user, or None at the end of input."""
        async with self._question_lock:
            if discards_typeahead and sys.stdin.isatty():
                self._discard_typeahead()
            self._write_text("question", question)
            self._deferred_text = []
            try:
                if not self._pending_read:
                    self._pending_read = asyncio.create_task(threads.call(self._input.readline, in_thread=True))
                line, self._pending_read = await asyncio.shield(self._pending_read), None
                if line and sys.stdin.isatty():
                    self._open_line_kind = None  # The terminal echoed the line break.
                return line.decode(sys.stdin.encoding, "replace").rstrip("\r\n") if line else None
            finally:
                deferred_text, self._deferred_text = self._deferred_text, None
                self._end_line()
                for kind, text in deferred_text:
                    self._write_text(kind, text)

    async def ask_approval(self, request: ApprovalRequest) -> bool:
        arguments = ", ".join(f"{name}={value!r}" for name, value in request.arguments.items())
        answer = await self.read_line(f"Allow {request.name}({arguments})? [y/N] ", discards_typeahead=True)
        return (answer or "").strip().lower() in ("y", "yes")

    def _discard_typeahead(self) -> None:
        if self._pending_read and self._pending_read.done():
            self._pending_read = None
        if sys.platform != "win32":
            import termios

            termios.tcflush(sys.stdin, termios.TCIFLUSH)

    def _write_text(self, kind: _TextKind, text: str) -> None:
        if self._deferred_text is not None:
            self._deferred_text.append((kind, text))
            return
        for line in escape_control_characters(text).splitlines(keepends=True):
            if self._open_line_kind != kind:
                self._end_line()
                line = _MARGINS.get(kind, "") + line
            self._console.out(line, end="", style=_STYLES.get(kind), highlight=False)
            self._open_line_kind = None if line.endswith("\n") else kind

    def _end_line(self) -> None:
        if self._open_line_kind and self._deferred_text is None:
            self._console.out()
            self._open_line_kind = None
