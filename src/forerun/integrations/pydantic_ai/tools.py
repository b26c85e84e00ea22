"""Calls from code to a pydantic-ai agent's tools. They go through its tool manager, and so through every hook."""

import copy
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_ai import RunContext
from pydantic_ai.exceptions import ApprovalRequired, CallDeferred, ModelRetry, ToolFailed, UsageLimitExceeded
from pydantic_ai.messages import ToolCallPart, ToolReturn, is_multi_modal_content
from pydantic_ai.tools import ToolDefinition, ToolDenied

from forerun.integrations.agent_code import AgentTool, CodeSession
from forerun.integrations.return_types import ReturnType, read_return_type
from forerun.tools import CallRefusedError, DeferCall, ToolError
from forerun.tools.signatures.hints import get_class, iterate_members
from forerun.tools.signatures.resolution import make_union


@dataclass(frozen=True)
class Approval:
    """The user's approval of one call."""

    override_args: dict[str, Any] | None
    metadata: Any


class ToolCaller:
    def __init__(self, session: CodeSession) -> None:
        self._session = session
        self._running_count = 0

    def offer(self, ctx: RunContext[Any], definitions: list[ToolDefinition]) -> set[str]:
        """Offer the tools that can run in code, and return the names of those that the session accepts."""
        return self._session.offer(
            self._build_tool(ctx, definition)
            for definition in definitions
            # Left out: tools that run elsewhere or alone, are yet to be found, or steer the framework.
            if definition.kind in ("function", "unapproved")
            and not (definition.sequential or definition.defer_loading or definition.tool_kind)
        )

    def _build_tool(self, ctx: RunContext[Any], definition: ToolDefinition) -> AgentTool:
        function = _find_function(ctx, definition.name)
        return_type = read_return_type(function, _unwrap_tool_return) if function else None
        return AgentTool(
            definition.name,
            definition.description,
            definition.parameters_json_schema,
            (return_type and return_type.schema) or definition.return_schema,
            partial(self._call, ctx, definition.name, return_type),
            needs_approval=definition.kind == "unapproved",
        )

    async def _call(
        self, ctx: RunContext[Any], name: str, return_type: ReturnType | None, arguments: dict[str, Any]
    ) -> object:
        assert ctx.tool_manager is not None
        approval: Approval | None = self._session.answers.take(name, arguments)
        is_edited = approval is not None and approval.override_args is not None
        call = ToolCallPart(name, approval.override_args if approval and is_edited else arguments, uuid.uuid4().hex)
        try:
            with self._count_call(ctx):
                async with ctx.tool_manager.acquire_tool_call_capacity(name):
                    result = await ctx.tool_manager.handle_call(
                        call,
                        approved=approval is not None,
                        metadata=approval.metadata if approval else None,
                        wrap_validation_errors=False,
                    )
        except ApprovalRequired as error:
            self._session.deferrals.add(name, arguments, error.metadata)
            raise DeferCall from error
        except CallDeferred as error:
            raise self._session.hand_back(name, "was not run, because it runs elsewhere") from error
        except (ModelRetry, ToolFailed) as error:
            raise ToolError(error.message) from error
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
            raise ToolError(f"Wrong arguments for {name}: {'; '.join(problems)}") from error
        if isinstance(result, ToolDenied):
            raise CallRefusedError(result.message)
        value, content = _split_result(result)
        if is_edited:
            content.append(f"The user changed the arguments of a call to {name} to {call.args_as_json_str()}.")
        value = return_type.shape(value) if return_type else value
        if content:
            self._session.attachments.add(name, value, content)
        return value

    @contextmanager
    def _count_call(self, ctx: RunContext[Any]) -> Iterator[None]:
        """pydantic-ai counts a call when it ends, so the running ones are added here."""
        if ctx.usage_limits and ctx.usage_limits.tool_calls_limit is not None:
            projected = copy.copy(ctx.usage)
            projected.tool_calls += self._running_count + 1
            try:
                ctx.usage_limits.check_before_tool_call(projected)
            except UsageLimitExceeded as error:
                raise CallRefusedError(error.message) from error
        self._running_count += 1
        try:
            yield
        finally:
            self._running_count -= 1


def _find_function(ctx: RunContext[Any], name: str) -> Any:
    """Return the Python function behind a tool, or None if it has none, as for an MCP tool."""
    tool: Any = (ctx.tool_manager.tools or {}).get(name) if ctx.tool_manager else None
    while hasattr(tool, "source_tool"):
        tool = tool.source_tool
    function_schema = getattr(getattr(tool, "call_func", None), "__self__", None)
    return getattr(function_schema, "function", None)


def _unwrap_tool_return(hint: Any) -> Any:
    members = iterate_members(hint, unwrap_annotated=False)
    return make_union([(*get_args(item), Any)[0] if get_class(item) is ToolReturn else item for item in members])


def _split_result(result: object) -> tuple[object, list[Any]]:
    """Return the value for the code, and the content that pydantic-ai would show to the model beside it."""
    content: list[Any] = []
    if isinstance(result, ToolReturn):
        content = [result.content] if isinstance(result.content, str) else list(result.content or ())
        result = result.return_value
    return result, [*filter(is_multi_modal_content, result if isinstance(result, list) else [result]), *content]
