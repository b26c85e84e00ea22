"""The session of one agent run: which tools move into the code, and how the code calls them."""

import asyncio
import copy
import inspect
import json
import logging
from contextvars import ContextVar
from functools import partial
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    ModelSettings,
    RunConfig,
    RunContextWrapper,
    RunHooks,
    Tool,
    ToolOutputImage,
    ToolOutputText,
)
from agents.tool import (
    default_tool_error_function,
    invoke_function_tool,
    resolve_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext
from openai.types.responses import ResponseCompletedEvent

from forerun import ToolError, UnknownOutcomeError
from forerun.agent.suspension import Marker, add_marker, find_marker
from forerun.integrations.agent_code import AgentTool, CodeOutput, CodeSession
from forerun.integrations.openai_agents import approvals
from forerun.sources.adapter import TOOL_NAME, generate_call_id

CURRENT_SESSION: ContextVar[AgentSession] = ContextVar("forerun_agent_session")

_RESULT_LOST = "The result of this code is not available. It may have run, so check before calling its tools again."
_CANNOT_DEFER = "Its approval was deferred, and this agent run cannot be continued later."


class AgentSession:
    def __init__(self, session: CodeSession, run_config: RunConfig, hooks: RunHooks[Any] | None) -> None:
        self._session = session
        self.runner = self._session.runner
        self._run_config = run_config
        self._hooks = hooks
        self._has_checked_names = False
        self._reply_calls = self.runner.calls  # Resuming gives the runner a new list.
        self._deferrable_names: set[str] = set()
        self._decisions: dict[str, bool | str] = {}  # for the next call that resumes the program

    def set_agent(self, context: RunContextWrapper[Any], agent: Agent[Any]) -> None:
        self._context, self._agent = context, agent

    async def prepare_request(self, request: dict[str, Any]) -> ResponseCompletedEvent | None:
        """Adapt the model's `request`, or return the synthetic response that replaces it. See approvals.py."""
        # If the provider stores the conversation, each item is sent once, so no request can be left out.
        is_stored = request.get("previous_response_id") or request.get("conversation_id")
        names = {tool.name for tool in request["tools"] if approvals.is_approval_tool(tool)}
        self._deferrable_names = names if self._session.executor.session_id and not is_stored else set()
        tools = [tool for tool in request["tools"] if not approvals.is_approval_tool(tool)]
        request["tools"] = await self._begin_reply(tools, request["model_settings"])
        if not names or isinstance(request["input"], str):
            return None
        outputs = approvals.get_last_outputs(request["input"])
        request["input"] = approvals.remove_synthetic_items(request["input"])
        if decisions := list(approvals.read_decisions(outputs)):
            self._decisions = {approval_id: decision for _, approval_id, decision in decisions}
            return approvals.build_resume_response(decisions[0][0])
        if outputs and self.runner.starting:
            await asyncio.shield(self.runner.starting)
        executor = self._session.executor
        found = find_marker(executor, ((None, item.get("output")) for item in outputs))
        return approvals.build_approval_response(found[1].run_id, executor.pending_approvals) if found else None

    async def _begin_reply(self, tools: list[Tool], settings: ModelSettings) -> list[Tool]:
        """Move tools into the code, and return those that the model's request keeps."""
        await self.runner.wait_for_results()  # of an attempt that failed
        self.runner.begin()
        self._reply_calls = self.runner.calls
        self._session.start()
        if not self._has_checked_names and not self._agent.handoffs:
            self._session.check_names([tool.name for tool in tools])
        self._has_checked_names = True
        moved_names = self._session.offer(
            AgentTool(
                tool.name,
                tool.description,
                _restore_optional_parameters(tool.params_json_schema),
                tool.output_json_schema,
                partial(self._call_tool, tool),
            )
            for tool in tools
            if isinstance(tool, FunctionTool) and tool.name != settings.tool_choice and self._can_run_in_code(tool)
        )
        code_tool = copy.copy(CODE_TOOL)
        code_tool.description = self._session.description
        return [code_tool if tool.name == TOOL_NAME else tool for tool in tools if tool.name not in moved_names]

    async def get_result(self, call_id: str) -> object:
        """The code has been running since the model began to write it. It is never started here."""
        code_call_id = approvals.get_code_call_id(call_id)
        if code_call_id != call_id:
            output = await self._session.resume(call_id, self._decisions)
        elif call := next((call for call in self._reply_calls if call.id == call_id), None):
            await self.runner.wait_for_results()  # Resuming below must not overlap the reply's other calls.
            result = call.outcome.result()
            output = CodeOutput(str(result), result.images, [], result.pending_approvals)
        else:
            return _RESULT_LOST
        while denied_ids := [call.id for call in output.pending_approvals if call.name not in self._deferrable_names]:
            logging.getLogger("forerun").error(
                "A deferred call was denied. DEFER needs session_id, and no previous_response_id or conversation_id."
            )
            output = await self._session.resume(call_id, dict.fromkeys(denied_ids, _CANNOT_DEFER))
        self._session.mark_reported(call_id)
        if output.pending_approvals:
            return add_marker(output.text, Marker(code_call_id, output.pending_approvals[0].id, None))
        images = [ToolOutputImage(image_url=image.to_data_url()) for image in output.images]
        return [ToolOutputText(text=output.text), *images] if images else output.text

    async def aclose(self) -> None:
        await self._session.aclose()

    def _can_run_in_code(self, tool: FunctionTool) -> bool:
        """A tool stays with the SDK if its run loop has to approve it, check it, find it or stop after it."""
        behavior = self._agent.tool_use_behavior
        may_end_run = (
            tool.name in behavior["stop_at_tool_names"] if isinstance(behavior, dict) else behavior != "run_llm_again"
        )
        has_guardrails = tool.tool_input_guardrails or tool.tool_output_guardrails
        is_restricted = tool.defer_loading or tool.allowed_callers or tool.qualified_name != tool.name
        return not (may_end_run or tool.needs_approval or has_guardrails or is_restricted or tool._is_agent_tool)

    async def _call_tool(self, tool: FunctionTool, arguments: dict[str, Any]) -> object:
        agent, text = self._agent, json.dumps(arguments)
        context = ToolContext.from_agent_context(
            self._context,
            generate_call_id(),
            agent=agent,
            tool_name=tool.name,
            tool_arguments=text,
            run_config=self._run_config,
        )
        all_hooks: list[Any] = [hooks for hooks in (self._hooks, agent.hooks) if hooks]
        for hooks in all_hooks:
            await hooks.on_tool_start(context, agent, tool)
        result = await _invoke_tool(tool, context, text)
        for hooks in all_hooks:
            await hooks.on_tool_end(context, agent, tool, result)
        return result


async def _invoke_tool(tool: FunctionTool, context: ToolContext[Any], arguments: str) -> object:
    """The SDK returns a failure or a timeout as text, which the code would take for a result. Here it raises."""
    format_error = resolve_function_tool_failure_error_function(tool)
    raising_tool = set_function_tool_failure_error_function(copy.copy(tool), None)
    raising_tool.timeout_seconds = None
    try:
        async with asyncio.timeout(tool.timeout_seconds) as timeout:
            return await invoke_function_tool(function_tool=raising_tool, context=context, arguments=arguments)
    except Exception as error:
        if timeout.expired():
            raise UnknownOutcomeError(f"{tool.name} timed out after {tool.timeout_seconds:g} s.") from error
        if isinstance(error, ToolError) or format_error in (None, default_tool_error_function):
            raise
        assert format_error is not None
        message = format_error(context, error)
        raise ToolError(await message if inspect.isawaitable(message) else message) from error


def _restore_optional_parameters(schema: dict[str, Any]) -> dict[str, Any]:
    """A strict schema lists every parameter as required, even one that has a default."""
    properties = schema.get("properties", {})
    optional_names = {
        n for n, item in properties.items() if "default" in item or {"type": "null"} in item.get("anyOf", ())
    }
    return schema | {"required": [name for name in schema.get("required", ()) if name not in optional_names]}


def _register_agent(context: RunContextWrapper[Any], agent: Any) -> bool:
    """The SDK calls `is_enabled` before each request, with the context and agent that a model never receives."""
    if session := CURRENT_SESSION.get(None):
        session.set_agent(context, agent)
    return session is not None


async def _get_code_result(context: ToolContext[Any], arguments: str) -> object:
    return await CURRENT_SESSION.get().get_result(context.tool_call_id)


CODE_TOOL = FunctionTool(
    name=TOOL_NAME,
    description="Run TypeScript.",
    params_json_schema={"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]},
    on_invoke_tool=_get_code_result,
    is_enabled=_register_agent,
)
