"""The entries of a transcript. Each has a JSON state, which the page renders and the store keeps.

`get_state` returns the same object until the entry changes, so comparing two states of a transcript is cheap.
"""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from forerun import Result
from forerun.agent import events
from forerun.printable import escape_control_characters
from forerun.values import to_json_data
from forerun.web.chat.markdown import parse_markdown

MAX_SPANS = 300
MAX_ARGUMENT_CHARACTERS = 200

type State = dict[str, Any]

_ERROR_LINE = re.compile(r"\(line (\d+)(?:, column \d+)?\)\Z")


class FixedEntry:
    """An entry that no longer changes: a message of the user's, a notice, or anything loaded from the store."""

    def __init__(self, state: State) -> None:
        self._state = state

    def get_state(self) -> State:
        return self._state


class ProseEntry:
    def __init__(self) -> None:
        self._markdown = ""
        self._state: State | None = None

    def append_text(self, text: str) -> None:
        self._markdown += text
        self._state = None

    def get_state(self) -> State:
        self._state = self._state or {"kind": "prose", "parts": parse_markdown(self._markdown)}
        return self._state


class CodeEntry:
    """The code of a run, or with Markdown fences, the part of it between two pieces of prose."""

    def __init__(self, first_line: int = 1) -> None:
        self.first_line = first_line
        self.lines = [""]
        self._fields: State = {"currentLines": None, "failedLine": None}
        self._state: State | None = None

    def append_text(self, text: str) -> None:
        first, *rest = escape_control_characters(text.replace("\r", "")).split("\n")
        self.lines[-1] += first
        self.lines += rest
        self._state = None

    def update_fields(self, **fields: object) -> None:
        self._fields |= fields
        self._state = None

    def get_state(self) -> State:
        self._state = self._state or {
            "kind": "code",
            "firstLine": self.first_line,
            "lines": [*self.lines],
            **self._fields,
        }
        return self._state


class RunEntry:
    """What a run did: its output, calls, error, views and timeline. It follows the run's code."""

    def __init__(self, get_time: Callable[[], float]) -> None:
        self.code_entries: list[CodeEntry] = []
        self.view_ids: list[str] = []
        self.is_writing = False
        self._get_time = get_time
        self._start_time = get_time()
        self._code = ""
        self._logs = ""
        self._calls: dict[int, State] = {}
        self._decisions: dict[int, bool] = {}  # By call id.
        self._spans: list[tuple[str, str, float, float | None]] = []  # Kind, label, start and end.
        self._span_indexes: dict[int | str, int] = {}  # By call id, or "text" or "statement".
        self._final_state: State | None = None

    def append_code(self, text: str) -> None:
        if not self.is_writing and not self._code:
            self.is_writing = True
            self._open_span("text", "text", "")
        self._code += text
        self.code_entries[-1].append_text(text)

    def apply_event(self, event: events.TurnEvent) -> None:
        match event:
            case events.CodeEnded():
                self.is_writing = False
                self._close_span("text")
            case events.StatementStarted():
                last_line = event.line + self._code.count("\n", event.start, max(event.start, event.end - 1))
                self._update_code(currentLines=[event.line, last_line])
                if "statement" not in self._span_indexes:
                    self._open_span("statement", "statement", f"line {event.line}")
            case events.StatementEnded():
                self._update_code(currentLines=None)
                self._close_span("statement")
                self._span_indexes.pop("statement", None)
            case events.OutputDelta():
                self._logs += escape_control_characters(event.text)
            case events.ApprovalRequested(_, call_id, approval):
                self._update_call(call_id, describe_call(approval.name, approval.args, "waiting"), isApproved=None)
            case events.ApprovalResolved(_, call_id, is_approved):  # In a resumed run, this is the call's first event.
                self._decisions[call_id] = is_approved
            case events.CallStarted():
                self._update_call(event.call_id, describe_call(event.name, event.args, "running"))
                self._open_span(event.call_id, "early" if event.is_prefetch else "call", event.name)
            case events.CallEnded():
                self._update_call(event.call_id, describe_call(event.name, event.args, event.outcome))
                self._close_span(event.call_id, "discarded" if event.outcome == "discarded" else None)
            case events.RunEnded():
                self._finish_run(event.error)

    def get_state(self) -> State:
        return self._final_state or {
            "kind": "run",
            "isRunning": True,
            "logs": self._logs,
            "calls": [call for call in self._calls.values() if call["outcome"] != "discarded"],
            "viewIds": [*self.view_ids],
            "spans": [list(span) for span in self._spans],
            "seconds": self._get_elapsed_seconds(),
        }

    def _finish_run(self, error: str | None) -> None:
        # A call that still waits belongs to a suspended run, and appears again when that continues.
        self._calls = {call_id: call for call_id, call in self._calls.items() if call["outcome"] != "waiting"}
        is_cancelled = bool(error and error.startswith("cancelled:"))
        error = None if is_cancelled else error and escape_control_characters(error)
        self.is_writing = False
        self._final_state = self.get_state() | {"isRunning": False, "error": error, "isStopped": is_cancelled}
        line = _ERROR_LINE.search(error or "")
        self._update_code(currentLines=None, failedLine=line and int(line[1]))

    def _update_code(self, **fields: object) -> None:
        for entry in self.code_entries:
            entry.update_fields(**fields)

    def _update_call(self, call_id: int, call: State, **fields: object) -> None:
        if call_id in self._decisions:
            fields["isApproved"] = self._decisions[call_id]
        self._calls[call_id] = self._calls.get(call_id, {}) | call | fields

    def _open_span(self, key: int | str, kind: str, label: str) -> None:
        if len(self._spans) < MAX_SPANS:
            self._span_indexes[key] = len(self._spans)
            self._spans.append((kind, escape_control_characters(label), self._get_elapsed_seconds(), None))

    def _close_span(self, key: int | str, new_kind: str | None = None) -> None:
        if (index := self._span_indexes.get(key)) is not None:
            kind, label, start, end = self._spans[index]
            self._spans[index] = new_kind or kind, label, start, self._get_elapsed_seconds() if end is None else end

    def _get_elapsed_seconds(self) -> float:
        return round(self._get_time() - self._start_time, 3)


type Entry = FixedEntry | ProseEntry | CodeEntry | RunEntry


def describe_call(name: str, args: Iterable[object], outcome: str) -> State:
    text = ", ".join(json.dumps(argument, ensure_ascii=False) for argument in args)
    if len(text) > MAX_ARGUMENT_CHARACTERS:
        text = text[:MAX_ARGUMENT_CHARACTERS] + "…"
    return {"name": escape_control_characters(name), "arguments": escape_control_characters(text), "outcome": outcome}


def describe_handler_result(result: Result) -> State:
    """Return the entry for what a view's handler or timer did between turns."""
    calls = [call for call in result.calls if call.outcome != "discarded"]
    # "It did not run" would read as false beside another call of the same tool, so the call's own row says it.
    refusals = {str(call.exception) for call in calls if call.outcome == "refused" and call.exception}
    errors = [error for error in result.errors if not (error.message in refusals and "not approved" in error.message)]
    return {
        "kind": "handler",
        "logs": escape_control_characters(result.logs),
        "calls": [describe_call(call.name, map(to_json_data, call.args), call.outcome) for call in calls],
        "error": escape_control_characters(
            "\n".join(f"{error.name or error.type}: {error.message}" for error in errors)
        ),
    }


def mark_interrupted(state: State) -> State:
    """Return a stored entry as it stands once the server that was running it has stopped."""
    if state.get("currentLines"):
        return state | {"currentLines": None}
    if not state.get("isRunning"):
        return state
    calls = [call for call in state["calls"] if call["outcome"] != "waiting"]
    calls = [call | {"outcome": "unknown"} if call["outcome"] == "running" else call for call in calls]
    return state | {"isRunning": False, "isStopped": True, "calls": calls}
