"""The result of a run, and the text that reports it to a model."""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from forerun.session.records import Call, RunError, Timeline
from forerun.tools import ApprovalRequest
from forerun.values import Image, find_images, summarize_bytes

_MAX_LISTED_ERRORS = 10
_MAX_LISTED_CALLS = 50
_MAX_ARGUMENTS_LENGTH = 200
_CALLS_HEADING = "Tool calls in this run (those that are done need not be repeated):"
_ABANDONED_HEADING = "The previous program was abandoned before its end, and will not continue."
_OUTCOME_DESCRIPTIONS = {
    "held": "waiting",
    "running": "running",
    "ok": "done",
    "error": "failed",
    "refused": "not run",
    "unknown": "unknown: it was still running and may have taken effect, so check before calling it again",
}
_BIGINT_MARKER = os.urandom(8).hex()  # No string in a value can start with it.
_BIGINT_PLACEHOLDER = re.compile(rf'"{_BIGINT_MARKER}(-?\d+n)"')


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    logs: str
    value: Any
    errors: list[RunError]
    """More than one with `continue_on_error`, or when the source also failed."""
    calls: list[Call]
    pending_approvals: list[ApprovalRequest] = field(default_factory=list)
    """The deferred calls for which the run is suspended."""
    abandoned_calls: list[Call] | None = field(default=None, repr=False)
    """The calls of the suspended or interrupted run that this run replaced, if there was one."""
    variables_lost: bool = False
    """The worker ended, during this run or since the last one, and its state could not be restored."""
    prose: str = ""
    source: str = field(default="", repr=False)
    timeline: Timeline = field(repr=False)
    notes: list[str] = field(default_factory=list, repr=False)
    """Diagnostics for the model that are not errors."""
    max_output: int | None = field(default=None, repr=False)

    @property
    def error(self) -> RunError | None:
        return self.errors[0] if self.errors else None

    @property
    def images(self) -> list[Image]:
        """The images in `value`. `str(result)` has only a summary of each."""
        return find_images(self.value)

    def __str__(self) -> str:
        """The text to send back to the model."""
        sections = [self.logs.removesuffix("\n")] if self.logs else []
        if self.value is not None:
            sections.append(f"Value: {_format_value(self.value, self.max_output)}")
        is_silent = not sections
        if self.pending_approvals:
            names = ", ".join(dict.fromkeys(request.name for request in self.pending_approvals))
            sections.append(f"The program is suspended until its calls to {names} are approved or denied.")
        sections += map(self._format_error, self.errors[:_MAX_LISTED_ERRORS])
        if len(self.errors) > _MAX_LISTED_ERRORS:
            sections.append(f"There were {len(self.errors) - _MAX_LISTED_ERRORS} more errors.")
        sections += self.notes
        sections = sections or ["The program ran and printed nothing."]
        calls = [call for call in self.calls if call.outcome != "discarded"]
        has_unknown_outcome = any(call.outcome == "unknown" for call in calls)
        if self.errors or self.pending_approvals or has_unknown_outcome or (is_silent and calls):
            sections.append(format_calls(calls))
        if self.abandoned_calls is not None:
            heading = "Its tool calls (those that are done need not be repeated):"
            sections.append(f"{_ABANDONED_HEADING} {format_calls(self.abandoned_calls, heading)}")
        return "\n".join(sections).encode(errors="replace").decode()  # JavaScript strings may hold lone surrogates.

    def _format_error(self, error: RunError) -> str:
        heading = f"Error: {error}" if error.name not in (None, "Error") else str(error)
        heading = heading if error.name else f"Stopped, {heading}"
        if not error.line or error.earlier_run:
            return heading
        lines = self.source.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        start = max(0, (error.column or 0) - 100)
        excerpt = "".join(lines[error.line - 1 : error.line])[start : start + 200].strip()
        return f"{heading}\n  {error.line} | {excerpt}" if excerpt else heading


def format_calls(calls: list[Call], heading: str = _CALLS_HEADING) -> str:
    if not calls:
        return "No tool was called."
    lines = [heading]
    # A long list keeps the calls with an unknown outcome, then the first and the last calls.
    indexes = sorted(range(len(calls)), key=lambda i: (calls[i].outcome != "unknown", min(i, len(calls) - i)))
    for index in sorted(indexes[:_MAX_LISTED_CALLS]):
        call = calls[index]
        arguments = _format_value(call.args, _MAX_ARGUMENTS_LENGTH)[1:-1].replace("\n", " ")
        lines.append(f"{index + 1}. {call.name}({arguments}): {_OUTCOME_DESCRIPTIONS[call.outcome]}")
    omitted_counts = Counter((calls[index].name, calls[index].outcome) for index in indexes[_MAX_LISTED_CALLS:])
    for (name, outcome), count in omitted_counts.items():
        lines.append(f"Also {count} more of {name}: {_OUTCOME_DESCRIPTIONS[outcome]}")
    return "\n".join(lines)


def _format_value(value: object, limit: int | None) -> str:
    """Return JSON, except that an integer beyond 2**53 is a BigInt literal, which the model can copy exactly."""
    try:
        text = json.dumps(_convert_for_json(value), ensure_ascii=False, default=str)
    except ValueError:  # Python refuses to print an integer of thousands of digits.
        return "(too large to show)"
    return _truncate_middle(_BIGINT_PLACEHOLDER.sub(r"\1", text), limit)


def _truncate_middle(text: str, limit: int | None) -> str:
    if limit is None or len(text) <= limit:
        return text
    return f"{text[: limit // 2]} [{len(text) - limit:,} characters dropped] {text[len(text) - limit // 2 :]}"


def _convert_for_json(value: object) -> object:
    match value:
        case dict():
            return {key if isinstance(key, str | int) else str(key): _convert_for_json(value[key]) for key in value}
        case list() | tuple() | set() | frozenset():
            return [_convert_for_json(item) for item in value]
        case bytes():
            return summarize_bytes(value)
        case int() if abs(value) >= 2**53:
            return f"{_BIGINT_MARKER}{value}n"
    return value
