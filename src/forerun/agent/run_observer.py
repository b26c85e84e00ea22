"""Converts what the runs of a reply report into turn events."""

from collections.abc import Callable
from functools import partial
from typing import Any

from forerun.agent import events
from forerun.session import Call, Result, Run, StreamingExecutor, run_events
from forerun.sources import Code, End, Item
from forerun.tools import ApprovalRequest, describe_failure
from forerun.values import decode, to_json_data

# Converting a larger value for display would stall the event loop.
_MAX_RESULT_BYTES = 256 * 1024


def describe_approval(request: ApprovalRequest) -> events.Approval:
    arguments = {name: to_json_data(value) for name, value in request.arguments.items()}
    return events.Approval(request.id, request.name, [to_json_data(value) for value in request.args], arguments)


class RunObserver:
    def __init__(self, executor: StreamingExecutor, emit: Callable[[events.TurnEvent], None]) -> None:
        self._executor = executor
        self._emit = emit
        self._open_code: dict[str, list[str]] = {}  # by run id
        self._started_run_ids: set[str] = set()
        self._patched_run_id: str | None = None

    def handle_call_start(self, run_id: str) -> None:
        self._open_code[run_id] = []
        self._started_run_ids.add(run_id)
        self._emit(events.RunStarted(run_id))

    def handle_items(self, run_id: str, items: list[Item]) -> None:
        for item in items:
            if type(item) is Code and run_id in self._open_code:
                self._open_code[run_id].append(item.text)
                self._emit(events.CodeDelta(run_id, item.text))
            elif type(item) is End:
                self._end_code(run_id)

    def handle_run_start(self, run_id: str, run: Run) -> None:
        if run_id not in self._started_run_ids:
            self._emit(events.RunStarted(run_id, is_resumed=True, code=run.source))
        run.subscribe(partial(self._handle_run_event, run_id))

    def handle_result(self, run_id: str, result: Result) -> None:
        self._end_code(run_id)
        error = str(result.error) if result.error else None
        view = self._executor.ui.snapshot() if self._patched_run_id == run_id else None
        self._emit(events.RunEnded(run_id, str(result), error, bool(result.pending_approvals), view))

    def _end_code(self, run_id: str) -> None:
        if (fragments := self._open_code.pop(run_id, None)) is not None:
            self._emit(events.CodeEnded(run_id, "".join(fragments)))

    def _handle_run_event(self, run_id: str, event: run_events.RunEvent) -> None:
        match event:
            case run_events.StatementStarted():
                self._emit(events.StatementStarted(run_id, event.start, event.end, event.line))
            case run_events.StatementEnded():
                self._emit(events.StatementEnded(run_id, event.start, event.end, event.line))
            case run_events.OutputDelta():
                self._emit(events.OutputDelta(run_id, event.text))
            case run_events.CallStarted(call_id, call):
                self._emit(events.CallStarted(run_id, call_id, call.name, _describe_args(call), call.early))
            case run_events.CallEnded(call_id, call) if call.outcome != "held" and call.outcome != "running":
                error = describe_failure(call.exception)[1] if call.exception else None
                args, result = _describe_args(call), _describe_result(call)
                self._emit(events.CallEnded(run_id, call_id, call.name, args, call.outcome, result, error))
            case run_events.ApprovalRequested(call_id, request):
                self._emit(events.ApprovalRequested(run_id, call_id, describe_approval(request)))
            case run_events.ApprovalResolved(call_id, is_approved):
                self._emit(events.ApprovalResolved(run_id, call_id, is_approved))
            case run_events.ViewPatched(patches):
                if self._patched_run_id != run_id:  # Handlers and timers change the tree between runs.
                    self._patched_run_id = run_id
                    patches = [{"op": "replace", "path": "", "value": self._executor.ui.snapshot()}]
                self._emit(events.ViewPatched(run_id, patches))


def _describe_args(call: Call) -> list[Any]:
    return [to_json_data(argument) for argument in call.args]


def _describe_result(call: Call) -> Any:
    """`call.result` may have fields that the tool's return annotation hides, so the encoded result is used."""
    if (payload := call.encoded_result) is None:
        return None
    return to_json_data(decode(payload)) if len(payload) <= _MAX_RESULT_BYTES else f"<{len(payload):,} bytes>"
