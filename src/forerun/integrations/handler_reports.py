"""Reports of what the views' handlers did between turns, in a pydantic-ai conversation."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic_ai.messages import ModelMessage, ModelRequest, UserPromptPart

from forerun import Result

MAX_REPORTS = 20  # A view's timer can call a tool every second, so older reports are reduced to counts.

_HEADING = "The user acted in a view, or its timer fired. The handler's result:\n"
_METADATA_KEY = "forerun_handlers"


def append_handler_reports(messages: list[ModelMessage], results: Sequence[Result]) -> None:
    """Add `results` to the report at the end of `messages`, or append a new report."""
    state = (messages[-1].metadata or {}).get(_METADATA_KEY) if messages else None
    if state:
        messages.pop()
    state = state or {"reports": [], "omitted_count": 0, "omitted_calls": {}}
    reports = [*state["reports"], *map(_build_report, results)]
    omitted, reports = reports[:-MAX_REPORTS], reports[-MAX_REPORTS:]
    omitted_count = state["omitted_count"] + len(omitted)
    omitted_calls = sum((Counter(report["calls"]) for report in omitted), Counter(state["omitted_calls"]))
    texts = [_HEADING + report["text"] for report in reports]
    if omitted_count:
        calls = ", ".join(f"{call} x{count}" for call, count in omitted_calls.items()) or "none"
        texts.insert(0, f"{omitted_count} earlier handler results are omitted. Their tool calls: {calls}.")
    state = {"reports": reports, "omitted_count": omitted_count, "omitted_calls": dict(omitted_calls)}
    messages.append(ModelRequest([UserPromptPart(text) for text in texts], metadata={_METADATA_KEY: state}))


def _build_report(result: Result) -> dict[str, Any]:
    calls = Counter(f"{call.name} ({call.outcome})" for call in result.calls if call.outcome != "discarded")
    return {"text": str(result), "calls": dict(calls)}
