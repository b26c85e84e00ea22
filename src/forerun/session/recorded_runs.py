"""Public records, rebuilt from a journal's runs."""

from typing import Any, cast

from forerun.journal.entries import CallEnded, CallStarted, RunFailed
from forerun.journal.history import RecordedCall, RecordedRun
from forerun.session.records import Call, ErrorType, RunError
from forerun.session.result import format_calls
from forerun.values import ConversionError, decode

_MAX_INLINE_DECODE_BYTES = 2**18


def build_error_record(entry: RunFailed) -> RunError:
    return RunError(cast(ErrorType, entry.error_type), entry.message, entry.name, entry.line, entry.column)


def describe_run(run: RecordedRun) -> str:
    """Return a run's source and outcome as text for a model."""
    source = "".join(entry.text for entry in run.source).strip()
    calls = format_calls([build_call_record(call) for call in run.calls])
    if not run.finish:
        outcome = f"It has not finished. {calls}"
    elif run.finish.has_error and run.finish.result_text:  # The text of a failed run lists its calls.
        outcome = run.finish.result_text
    else:
        outcome = f"{run.finish.result_text}\n{calls}".strip()
    return f"```ts\n{source}\n```\n{outcome}"


def build_call_record(recorded: RecordedCall) -> Call:
    """Rebuild a call from the journal. Its result is the value that the code received, and it has no exception."""
    request, progress = recorded.request, recorded.progress
    record = Call(request.name, decode_arguments(request.payload), line=request.line)
    if isinstance(progress, CallEnded):
        record.outcome, record.ended = progress.outcome, (request.elapsed_ms + progress.duration_ms) / 1000
        record.started = None if progress.outcome == "refused" else request.elapsed_ms / 1000
        if progress.payload:
            record.encoded_result, record.result = progress.payload, decode(progress.payload)
    elif isinstance(progress, CallStarted):
        record.outcome, record.started = "unknown", request.elapsed_ms / 1000
    return record


def decode_arguments(payload: bytes) -> list[Any]:
    """Decode the arguments of a call that was never bound, for its record only."""
    try:
        if len(payload) <= _MAX_INLINE_DECODE_BYTES:
            return list(decode(payload))
    except ConversionError:
        pass
    return [f"({len(payload):,} bytes, not read)"]
