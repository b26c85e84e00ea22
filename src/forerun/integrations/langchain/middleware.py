"""The hooks of the middleware, for sync and async agents."""

import threading
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any

from langchain.agents.middleware import (
    AgentMiddleware,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
)
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.config import get_config
from langgraph.types import Command

from forerun import Run
from forerun.integrations.agent_options import CodeOptions
from forerun.integrations.langchain.declarations import preserve_result_type
from forerun.integrations.langchain.graph import RunningAgent, get_running_loop
from forerun.integrations.langchain.interrupts import find_suspended_call
from forerun.integrations.langchain.invocation import Invocation
from forerun.integrations.langchain.state import State, find_session
from forerun.tool_name import TOOL_NAME

type _ToolResult = ToolMessage | Command[Any]


class ForerunMiddleware(AgentMiddleware[Any, Any, Any]):
    """Gives the model a `run_typescript` tool, whose code runs while it streams and can call the agent's tools.

    Args:
        tools: The names of the tools to move into the code. By default, all that can run there.
        prefetch: The names of tools that may start before the program reaches them.
        speculate: The names of tools that may also start inside a branch whose condition is not known yet.
        after_complete: The names of tools that wait until the whole program has arrived.
        on_run: Gets each `Run` as it starts.
        options: For the `StreamingExecutor`, such as `context`, `store` and the limits.
    """

    state_schema = State

    def __init__(
        self,
        *,
        tools: Collection[str] | None = None,
        prefetch: Collection[str] = (),
        speculate: Collection[str] = (),
        after_complete: Collection[str] = (),
        on_run: Callable[[Run], object] | None = None,
        **options: Any,
    ) -> None:
        self._options = CodeOptions(tools, prefetch, after_complete, on_run, options, speculate)
        self._lock = threading.Lock()
        self._invocations: dict[object, Invocation] = {}  # By LangGraph's loop.

        def get_result(code: str, runtime: ToolRuntime[Any, Any]) -> tuple[str, Any]:
            invocation = self._get_invocation(runtime.state, runtime.tool_call_id)
            return invocation.call_sync(invocation.get_result, code, runtime)

        async def get_result_async(code: str, runtime: ToolRuntime[Any, Any]) -> tuple[str, Any]:
            return await self._get_invocation(runtime.state, runtime.tool_call_id).get_result(code, runtime)

        code_tool = StructuredTool.from_function(
            get_result,
            get_result_async,
            TOOL_NAME,
            "Run TypeScript.",
            response_format="content_and_artifact",
            extras={"eager_input_streaming": True},
        )
        self.tools = [code_tool]

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        invocation = self._get_invocation(request.state)
        request = invocation.call_sync(invocation.prepare_request, request)
        try:
            with invocation.listen():
                response = handler(request)
        except Exception as error:
            invocation.call_sync(invocation.handle_error, error)
            raise
        return invocation.call_sync(invocation.finish_response, response, request.state)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ExtendedModelResponse[Any]:
        invocation = self._get_invocation(request.state)
        request = await invocation.prepare_request(request)
        try:
            with invocation.listen():
                response = await handler(request)
        except Exception as error:
            await invocation.handle_error(error)
            raise
        return await invocation.finish_response(response, request.state)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolResult]
    ) -> _ToolResult:
        return handler(preserve_result_type(request))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolResult]]
    ) -> _ToolResult:
        return await handler(preserve_result_type(request))

    def _get_invocation(self, state: Mapping[str, Any], call_id: str | None = None) -> Invocation:
        config = get_config()
        loop = get_running_loop(config)
        with self._lock:
            if loop not in self._invocations:
                agent = RunningAgent(loop)
                if agent.unknown_reviewers and self._options.tools is None:
                    raise ValueError(
                        f"{', '.join(agent.unknown_reviewers)} may check the model's tool calls, and would not see "
                        "calls from code. Name the tools that code may call without that check: "
                        "ForerunMiddleware(tools=[...])."
                    )
                marker = find_session(state, config)
                step = state.get("forerun_step")
                if call_id and (suspended_call := find_suspended_call(config)):
                    marker["run_count"] = suspended_call["run_count"]
                elif step and call_id in step["unrun_call_ids"]:
                    # This call has not run yet, so a further program in the session is an attempt that crashed.
                    marker["run_count"] = step["run_count"] + step["unrun_call_ids"].index(call_id)
                self._invocations[loop] = Invocation(agent, self._options, marker, config)
                agent.stack.callback(self._invocations.pop, loop)
            return self._invocations[loop]
