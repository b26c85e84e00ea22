"""Run TypeScript while a language model is still writing it, in a sandbox, with Python functions as tools."""

from importlib import import_module
from typing import TYPE_CHECKING

from forerun.journal import JournalError, MemoryStore
from forerun.sandbox import Isolation, PoolTimeoutError, SandboxError
from forerun.session import Call, Event, Pool, Result, Run, RunError, Span, StreamingExecutor, Timeline, Variable
from forerun.tools import (
    DEFER,
    ApprovalRequest,
    CurrentCall,
    Tool,
    ToolError,
    UnknownOutcomeError,
    get_current_call,
    namespace,
    tool,
)
from forerun.values import ConversionError, Image, undefined

# A session's first result does not depend on these modules, so they are imported on first use.
_LAZY_EXPORTS = {
    "forerun.agent": ("Turn", "TurnStream", "resume_tool_calls", "run_tool_calls", "stream_tool_calls", "stream_turn"),
    "forerun.blocking": ("BlockingExecutor",),
    "forerun.journal.store": ("LeaseLostError", "SessionBusyError", "SessionInfo", "SessionStore", "StoreError"),
}

if TYPE_CHECKING:
    from forerun.agent import Turn, TurnStream, resume_tool_calls, run_tool_calls, stream_tool_calls, stream_turn
    from forerun.blocking import BlockingExecutor
    from forerun.journal.store import LeaseLostError, SessionBusyError, SessionInfo, SessionStore, StoreError
else:

    def __getattr__(name: str) -> object:
        for module_name, names in _LAZY_EXPORTS.items():
            if name in names:
                return getattr(import_module(module_name), name)
        raise AttributeError(f"module 'forerun' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "DEFER",
    "ApprovalRequest",
    "BlockingExecutor",
    "Call",
    "ConversionError",
    "CurrentCall",
    "Event",
    "Image",
    "Isolation",
    "JournalError",
    "LeaseLostError",
    "MemoryStore",
    "Pool",
    "PoolTimeoutError",
    "Result",
    "Run",
    "RunError",
    "SandboxError",
    "SessionBusyError",
    "SessionInfo",
    "SessionStore",
    "Span",
    "StoreError",
    "StreamingExecutor",
    "Timeline",
    "Tool",
    "ToolError",
    "Turn",
    "TurnStream",
    "UnknownOutcomeError",
    "Variable",
    "get_current_call",
    "namespace",
    "resume_tool_calls",
    "run_tool_calls",
    "stream_tool_calls",
    "stream_turn",
    "tool",
    "undefined",
]
