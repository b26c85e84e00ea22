"""The capability's hooks."""

from collections.abc import AsyncIterable, Callable, Collection
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from pydantic_ai import AgentRunResult, DeferredToolRequests, RunContext, UserPromptNode
from pydantic_ai.capabilities import AbstractCapability, WrapRunHandler
from pydantic_ai.exceptions import ApprovalRequired
from pydantic_ai.messages import (
    AgentStreamEvent,
    BinaryContent,
    DeferredToolRequestsEvent,
    FunctionToolCallEvent,
    ModelResponse,
    ModelResponseRejectedEvent,
    ToolReturn,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import FunctionToolset

from forerun import Run
from forerun.integrations.agent_code import CodeOutput, CodeSession
from forerun.integrations.agent_options import CodeOptions
from forerun.integrations.pydantic_ai import approvals, history
from forerun.integrations.pydantic_ai.tools import Approval, ToolCaller
from forerun.integrations.pydantic_parts import EAGER_INPUT, PydanticReader, end_from_response, replace_call_arguments
from forerun.sources.adapter import end_from_exception
from forerun.tool_name import TOOL_NAME
from forerun.values import to_json_data


class Forerun(AbstractCapability[Any]):
    """Gives the model a `run_typescript` tool, whose code runs while it streams and can call the agent's tools.

    Args:
        tools: The names of the tools to move into the code. By default, all that can run there.
        prefetch: The names of tools that may start before the program reaches them.
        speculate: The names of tools that may also start inside a branch whose condition is not known yet.
        after_complete: The names of tools that wait until the whole program has arrived.
        on_run: Gets each `Run` as it starts.
        options: For the `StreamingExecutor`, such as `context`, `store` and the limits.
    """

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

    async def for_run(self, ctx: RunContext[Any]) -> AbstractCapability[Any]:
        return _AgentRun(self._options)


class _AgentRun(AbstractCapability[Any]):
    def __init__(self, options: CodeOptions) -> None:
        self._options = options
        self._opened: tuple[CodeSession, ToolCaller] | None = None
        self._reader: PydanticReader | None = None  # None while the code tool is withheld, or needs approval.
        self._outputs: dict[str, CodeOutput] = {}  # Of the latest response, by call id.
        self._inner_calls: dict[str, list[approvals.InnerCall]] = {}
        self._answers: dict[str, dict[str, Approval | str]] = {}

    def get_model_settings(self) -> Any:
        return EAGER_INPUT

    def get_toolset(self) -> FunctionToolset[Any]:
        toolset = FunctionToolset[Any](id="forerun")
        toolset.add_function(self._get_result, name=TOOL_NAME, description="Run TypeScript.", sequential=True)
        return toolset

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        try:
            result = await handler()
            if self._opened:
                await self._opened[0].mark_succeeded()
            return result
        finally:
            if self._opened:
                await self._opened[0].aclose()

    async def before_node_run(self, ctx: RunContext[Any], *, node: Any) -> Any:
        if isinstance(node, UserPromptNode):
            if node.deferred_tool_results:
                node.deferred_tool_results, self._answers = approvals.extract_answers(node.deferred_tool_results)
            ctx.messages[:] = approvals.restore_history(ctx.messages, self._answers)
        return node

    async def after_node_run(self, ctx: RunContext[Any], *, node: Any, result: Any) -> Any:
        output = getattr(getattr(result, "data", None), "output", None)
        if isinstance(output, DeferredToolRequests):
            approvals.present_inner_calls(output, self._inner_calls)
        return result

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        session, caller = self._get_session(ctx)
        await session.runner.wait_for_results()  # Of an attempt that failed.
        session.runner.begin()
        parameters = request_context.model_request_parameters
        code_tool = next((tool for tool in parameters.function_tools if tool.name == TOOL_NAME), None)
        self._reader = PydanticReader() if code_tool and not code_tool.defer else None
        if not code_tool:
            return request_context
        session.check_names([tool.name for tool in parameters.function_tools])
        # The tools leave only the request. They stay in the run, so calls from code pass all its hooks and checks.
        moved_names = caller.offer(ctx, parameters.function_tools)
        if self._reader:
            session.start()
        tools = [
            replace(tool, description=session.description) if tool is code_tool else tool
            for tool in parameters.function_tools
            if tool.name not in moved_names
        ]
        return replace(request_context, model_request_parameters=replace(parameters, function_tools=tools))

    async def wrap_run_event_stream(
        self, ctx: RunContext[Any], *, stream: AsyncIterable[AgentStreamEvent]
    ) -> AsyncIterable[AgentStreamEvent]:
        async with aclosing(super().wrap_run_event_stream(ctx, stream=stream)) as events:  # type: ignore[type-var]
            async for event in events:
                if isinstance(event, DeferredToolRequestsEvent):
                    # A front end attaches an approval request to a call that it has been told about.
                    for call in event.requests.approvals:
                        for inner_call in self._inner_calls.get(call.tool_call_id, ()):
                            yield FunctionToolCallEvent(inner_call.part, args_valid=True)
                elif self._opened and isinstance(event, ModelResponseRejectedEvent):
                    self._opened[0].runner.cancel()
                elif self._opened and self._reader:
                    for part in self._reader.read(event):
                        self._opened[0].feed(part)
                yield event

    async def on_model_request_error(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        session, _ = self._get_session(ctx)
        session.feed(end_from_exception(error))
        await session.runner.wait_for_results()
        raise error

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        session, _ = self._get_session(ctx)
        session.feed(end_from_response(response))
        self._outputs = await session.collect_outputs()
        calls = {call_id: _build_call_record(output) for call_id, output in self._outputs.items()}
        if calls:
            response = replace_call_arguments(response, session.runner.calls)
        # Programs that the model has not been told about stay outside the count, for the next run to report.
        is_accounted_for = calls or not session.runner.unreported
        run_count = session.run_count if is_accounted_for else history.read_record(ctx.messages)["run_count"]
        return (
            history.add_record(response, {"run_count": run_count, "calls": calls}) if run_count or calls else response
        )

    def _get_session(self, ctx: RunContext[Any]) -> tuple[CodeSession, ToolCaller]:
        if not self._opened:
            is_sequential = ctx.tool_manager and ctx.tool_manager.get_parallel_execution_mode() == "sequential"
            session = CodeSession(
                self._options,
                ctx.conversation_id,
                run_count=history.read_record(ctx.messages)["run_count"],
                max_concurrency=1 if is_sequential else None,
                detect_retry=True,
            )
            self._opened = session, ToolCaller(session)
        return self._opened

    async def _get_result(self, ctx: RunContext[Any], code: str) -> Any:
        """The `run_typescript` tool. Usually the code has already run while it streamed."""
        session, _ = self._get_session(ctx)
        call_id = ctx.tool_call_id or ""
        output = self._outputs.pop(call_id, None)
        if output is None:
            output = await self._continue_call(ctx, call_id, code)
            history.update_last_record(ctx.messages, session.run_count, {call_id: _build_call_record(output)})
        session.mark_reported(call_id)
        if output.pending_approvals:
            self._inner_calls[call_id] = []
            for request in output.pending_approvals:
                name = session.get_tool_name(request)
                metadata = session.deferrals.take(name, request.arguments)
                inner_call = approvals.build_inner_call(
                    call_id, name, request, to_json_data(request.arguments), metadata
                )
                self._inner_calls[call_id].append(inner_call)
            raise ApprovalRequired
        content = [BinaryContent(image.data, media_type=image.media_type) for image in output.images]
        shown_images = {item.data for item in content}
        content += [item for item in output.attachments if getattr(item, "data", None) not in shown_images]
        return ToolReturn(output.text, content=content) if content else output.text

    async def _continue_call(self, ctx: RunContext[Any], call_id: str, code: str) -> CodeOutput:
        """Handle a call whose response came from the history, or that had to be approved before it could run."""
        session, caller = self._get_session(ctx)
        record = history.read_record(ctx.messages)["calls"].get(call_id)
        answers = self._answers.pop(call_id, {})
        if record and not record["is_suspended"]:
            return CodeOutput.from_text(record["text"])
        assert ctx.tool_manager is not None
        caller.offer(ctx, ctx.tool_manager.tool_defs)
        if not (record or answers):
            session.runner.begin()
            return await session.run_code(call_id, code)
        output = await session.resume(call_id, answers)
        if code == approvals.OMITTED_CODE and session.runner.calls and (run := session.runner.calls[-1].run):
            output = output._replace(text=f"{run.source}\n\nIts result:\n{output.text}")
        earlier_content = history.load_content(record.get("content", []) if record else [])
        return output._replace(attachments=earlier_content + output.attachments)


def _build_call_record(output: CodeOutput) -> history.CallRecord:
    if output.pending_approvals:
        return {"text": output.text, "is_suspended": True, "content": history.dump_content(output.attachments)}
    return {"text": output.text, "is_suspended": False}
