"""The host's Python functions as tools: registration, validation, invocation and declarations."""

from forerun.tools.approval import DEFER, ApprovalRequest, Defer
from forerun.tools.current_call import CURRENT_CALL, CurrentCall, get_current_call
from forerun.tools.definition import Tool, tool
from forerun.tools.errors import CallRefusedError, DeferCall, ToolError, UnknownOutcomeError, describe_failure
from forerun.tools.invocation import BoundCall
from forerun.tools.namespaces import namespace
from forerun.tools.registry import ToolRegistry

__all__ = [
    "CURRENT_CALL",
    "DEFER",
    "ApprovalRequest",
    "BoundCall",
    "CallRefusedError",
    "CurrentCall",
    "Defer",
    "DeferCall",
    "Tool",
    "ToolError",
    "ToolRegistry",
    "UnknownOutcomeError",
    "describe_failure",
    "get_current_call",
    "namespace",
    "tool",
]
