"""What the code is told about a LangChain tool, and the conversion that makes its results match."""

import functools
import inspect
import weakref
from collections.abc import Callable
from typing import Any

from langchain.agents.middleware import ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph.types import Command
from pydantic_core import to_json

from forerun.integrations.return_types import ReturnType, read_return_type
from forerun.tools.signatures.hints import get_class, iterate_nested_hints
from forerun.values.converters import find_converter

CODE_CALL_PREFIX = "forerun-"
"""The start of the id of a call from code."""


class ToolDeclaration:
    def __init__(self, tool: BaseTool) -> None:
        self.name = tool.name
        self.function = convert_to_openai_function(tool)
        self.returns_json = _returns_json(tool)
        return_type = _read_return_type(tool)
        returns_command = Command in map(get_class, iterate_nested_hints(return_type.hint))
        self.can_run_in_code = not (tool.return_direct or returns_command)
        """False for a tool that steers the agent."""
        self.output_schema = return_type.json_schema if self.can_run_in_code and self.returns_json else None


# By id, because a tool is not hashable. Deriving a schema takes about a millisecond for each tool.
_declarations: dict[int, tuple[object, ToolDeclaration]] = {}


def get_declaration(tool: BaseTool) -> ToolDeclaration:
    key, version = id(tool), (tool.name, tool.description, tool.args_schema, tool.return_direct)
    if key not in _declarations or _declarations[key][0] != version:
        _declarations[key] = version, ToolDeclaration(tool)
        weakref.finalize(tool, _declarations.pop, key, None)
    return _declarations[key][1]


def preserve_result_type(request: ToolCallRequest) -> ToolCallRequest:
    """Make a call from code answer in JSON. LangChain would turn a model into its repr, and both 1 and "1" into 1."""
    tool = request.tool
    if not (tool and _returns_json(tool) and (request.tool_call["id"] or "").startswith(CODE_CALL_PREFIX)):
        return request
    return_type = _read_return_type(tool)
    functions = {name: getattr(tool, name) for name in ("func", "coroutine") if getattr(tool, name)}
    update = {name: _wrap_with_json(function, return_type) for name, function in functions.items()}
    return request.override(tool=tool.model_copy(update=update))


def _returns_json(tool: BaseTool) -> bool:
    return isinstance(tool, StructuredTool) and tool.response_format == "content"


def _wrap_with_json(function: Callable[..., Any], return_type: ReturnType) -> Callable[..., Any]:
    def serialize(value: object) -> object:
        if isinstance(value, ToolMessage | Command):
            return value
        return to_json(return_type.shape(value), bytes_mode="base64", fallback=_convert_unknown).decode()

    async def serialize_awaited(value: Any) -> object:
        return serialize(await value)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> object:
        value = function(*args, **kwargs)
        return serialize_awaited(value) if inspect.isawaitable(value) else serialize(value)

    return call


def _convert_unknown(value: Any) -> object:
    if isinstance(value, type({}.keys())):
        return list(value)
    return (find_converter(type(value)) or str)(value)


def _read_return_type(tool: BaseTool) -> ReturnType:
    return read_return_type(getattr(tool, "coroutine", None) or getattr(tool, "func", None) or tool._run)
