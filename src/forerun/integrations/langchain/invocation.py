"""One invocation of an agent. A sync agent's executor lives on an event loop in a thread of its own."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace
from typing import Any

from anyio.from_thread import BlockingPortal, start_blocking_portal
from langchain.agents.middleware import ExtendedModelResponse, ModelRequest, ModelResponse
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs, var_child_runnable_config
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.types import Command

from forerun.integrations.agent_code import CodeOutput, CodeSession
from forerun.integrations.agent_options import CodeOptions
from forerun.integrations.langchain import interrupts
from forerun.integrations.langchain.binding import hook_tool_binding
from forerun.integrations.langchain.call_limits import CallBudget
from forerun.integrations.langchain.declarations import get_declaration
from forerun.integrations.langchain.graph import RunningAgent
from forerun.integrations.langchain.interrupts import CallRecord
from forerun.integrations.langchain.listener import Listener
from forerun.integrations.langchain.replies import restore_tool_calls
from forerun.integrations.langchain.state import (
    METADATA_KEY,
    SessionMarker,
    Step,
    build_content,
    build_marker,
    build_tool_output,
    insert_media_messages,
)
from forerun.integrations.langchain.tools import CallScope, ToolCaller
from forerun.sources.adapter import (
    COMPLETE,
    MISSING_FINISH_REASON,
    CallStart,
    End,
    Part,
    end_from_exception,
    end_from_metadata,
)
from forerun.tool_name import TOOL_NAME


class Invocation:
    def __init__(
        self, agent: RunningAgent, options: CodeOptions, marker: SessionMarker, config: RunnableConfig
    ) -> None:
        self._agent = agent
        self._session_id = marker["session_id"]
        self._reported_run_count = marker["run_count"]
        self._session = CodeSession(
            options, self._session_id, run_count=marker["run_count"], max_concurrency=config.get("max_concurrency")
        )
        self._session.check_names(agent.tool_node.tools_by_name)
        self._budget = CallBudget(agent.call_limits)
        self._moved_names: set[str] = set()
        self._admissions: dict[str, bool] = {}  # By call id: whether the call limit allows it.
        self._is_closed = False
        self._portal: BlockingPortal | None = None
        if isinstance(agent.stack, AsyncExitStack):
            agent.stack.push_async_callback(self._aclose)
        else:
            self._portal = agent.stack.enter_context(start_blocking_portal())
            agent.stack.callback(self.call_sync, self._aclose)

    def call_sync[T](self, function: Callable[..., Awaitable[T]], *args: object) -> T:
        """For a sync agent: run one of the async methods to completion."""
        assert self._portal is not None
        return self._portal.call(function, *args)

    # The model's node

    async def prepare_request(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        """Tools move into the code last, so one that any other middleware withholds is withheld from code too."""
        scope = self._create_scope(get_config(), request.state)
        loop, context = asyncio.get_running_loop(), contextvars.copy_context()
        searchable_tools = await self._list_searchable_tools(request)

        def call_soon(function: Callable[..., object], *args: object) -> None:
            # In the node's own context: a model that a tool calls must not report to this listener.
            if not self._is_closed:
                loop.call_soon_threadsafe(function, *args, context=context)

        def move_tools(tools: Sequence[Any]) -> Sequence[Any]:
            arguments = tools, searchable_tools, scope
            return self._portal.call(self._move_tools, *arguments) if self._portal else self._move_tools(*arguments)

        self._listener = Listener(lambda: call_soon(self._begin_reply, scope), lambda part: call_soon(self._feed, part))
        self._begin_reply(scope)
        accepts_images = (getattr(request.model, "profile", None) or {}).get("image_inputs", True)
        messages = insert_media_messages(request.messages) if accepts_images else request.messages
        return hook_tool_binding(request.override(messages=messages), move_tools)

    @contextmanager
    def listen(self) -> Iterator[None]:
        with var_child_runnable_config.set(merge_configs(get_config(), {"callbacks": [self._listener]})):
            yield

    async def handle_error(self, error: Exception) -> None:
        await self._end_reply(end_from_exception(error))

    async def finish_response(
        self, response: ModelResponse[Any], state: Mapping[str, Any]
    ) -> ExtendedModelResponse[Any]:
        """Wait for the reply's code. LangChain repairs a truncated call, so its parsed arguments are not trusted."""
        session, runner = self._session, self._session.runner
        reply = next((message for message in response.result if isinstance(message, AIMessage)), AIMessage(""))
        end = end_from_metadata(reply.response_metadata) or (
            MISSING_FINISH_REASON if self._listener.has_streamed else COMPLETE
        )
        outputs = await self._end_reply(end)
        truncated = {
            call.id: call.arguments for call, is_complete in self._listener.calls.finish(end) if not is_complete
        }
        kept_ids = {call["id"] for call in (*reply.tool_calls, *reply.invalid_tool_calls)}  # Middleware may drop calls.
        restored = restore_tool_calls(
            reply, {call.id: call.code for call in runner.calls if call.id in kept_ids}, truncated
        )
        unrun_call_ids = []
        if not outputs:
            runner.begin()
        for call in restored.tool_calls:
            call_id, code = call["id"] or "", call["args"].get("code")
            if not self._admit_call(call_id) or call["name"] != TOOL_NAME or call_id in outputs:
                continue
            if end.status != "whole":
                outputs[call_id] = CodeOutput.from_text(f"{end.message} None of this code was run.")
            elif self._agent.reviews_code or not isinstance(code, str):
                unrun_call_ids.append(call_id)
            else:
                outputs[call_id] = await session.run_code(call_id, code)
        if runner.unreported.keys() <= kept_ids:
            self._reported_run_count = session.run_count or 0
        step = Step(
            session_id=self._session_id,
            run_count=self._reported_run_count,
            results={call_id: self._build_record(output) for call_id, output in outputs.items()},
            unrun_call_ids=unrun_call_ids,
            tool_names=sorted(self._moved_names),
        )
        if build_marker(step)["run_count"]:
            restored.response_metadata = {**restored.response_metadata, METADATA_KEY: build_marker(step)}
        messages = [restored if message is reply else message for message in response.result]
        update = {"forerun_step": step, **self._budget.build_state_update(state)}
        return ExtendedModelResponse(replace(response, result=messages), Command(update=update))

    # The tool node

    async def get_result(self, code: str, runtime: ToolRuntime[Any, Any]) -> tuple[str, dict[str, Any] | None]:
        """Return a call's output. Its code runs here only if it had to be reviewed first, or is being resumed."""
        call_id, config, step = runtime.tool_call_id or "", runtime.config, runtime.state.get("forerun_step")
        record: CallRecord | None = step["results"].get(call_id) if step else None
        suspended_call = interrupts.find_suspended_call(config)
        if suspended_call or record is None:
            tools = [tool for tool in runtime.tools if step and tool.name in step["tool_names"]]
            self._offer_tools(tools, [], self._create_scope(config, runtime.state))
            self._budget.reset(runtime.state)
            if suspended_call:
                record = await self._resume(call_id, config, suspended_call)
            else:
                record = self._build_record(await self._session.run_code(call_id, code))
        self._session.mark_reported(call_id)
        if record["questions"]:
            interrupts.pause_graph(config, record)
        return build_tool_output(record)

    async def _resume(self, call_id: str, config: RunnableConfig, record: CallRecord) -> CallRecord:
        questions = record["questions"]
        answers = interrupts.read_answers(config, questions)
        decisions: dict[str, object] = {}
        for question in questions:
            if question["approval_id"] not in answers:
                continue
            answer = answers[question["approval_id"]]
            if question["earlier_answers"] is not None:
                decisions[question["approval_id"]] = [*question["earlier_answers"], answer]
            else:
                decision = answer["decisions"][0]
                decisions[question["approval_id"]] = decision.get("type") == "approve" or str(
                    decision.get("message", "")
                )
        output = await self._session.resume(call_id, decisions)
        resumed = self._build_record(output, {question["approval_id"]: question for question in questions})
        resumed["content"][:0] = record["content"]
        return resumed

    def _build_record(self, output: CodeOutput, asked: Mapping[str, interrupts.Question] = {}) -> CallRecord:
        questions = []
        for request in output.pending_approvals:
            question = self._session.deferrals.take(self._session.get_tool_name(request), request.arguments)
            question = question or asked.get(request.id) or interrupts.build_default_question(request)
            questions.append(question | {"approval_id": request.id})
        run_count = self._session.run_count or 0
        return CallRecord(text=output.text, content=build_content(output), questions=questions, run_count=run_count)

    # The reply

    def _begin_reply(self, scope: CallScope) -> None:
        self._session.runner.begin()
        self._budget.reset(scope.state)
        self._admissions = {}

    def _admit_call(self, call_id: str) -> bool:
        if call_id not in self._admissions:
            self._admissions[call_id] = self._budget.admit_model_call()
        return self._admissions[call_id]

    def _feed(self, part: Part) -> None:
        if type(part) is CallStart and not self._admit_call(part.id):
            part = replace(part, name="")
        if not self._agent.reviews_code:
            self._session.feed(part)

    async def _end_reply(self, end: End) -> dict[str, CodeOutput]:
        await asyncio.sleep(0)  # The listener's last parts are still queued on the loop.
        self._session.feed(end)
        return await self._session.collect_outputs()

    # The tools

    def _create_scope(self, config: RunnableConfig, state: Any) -> CallScope:
        return CallScope(self._agent, self._session, self._budget, config, state)

    async def _list_searchable_tools(self, request: ModelRequest[Any]) -> list[BaseTool]:
        """With `loading=None`, a `ToolSearchMiddleware` hides tools that the model is meant to call from code."""
        tools: list[BaseTool] = []
        for search in self._agent.tool_searches:
            if search.loading is None:
                tools += search._catalog(
                    request.tools, await search._asupplied(request.state, request.runtime)
                ).values()
        return tools

    def _move_tools(self, tools: Sequence[Any], searchable_tools: list[BaseTool], scope: CallScope) -> Sequence[Any]:
        if not any(_get_name(tool) == TOOL_NAME for tool in tools):
            self._offer_tools([], [], scope)
            return tools
        self._offer_tools(tools, searchable_tools, scope)
        if not self._agent.reviews_code:
            self._session.start()
        update = {"description": self._session.description}
        return [
            tool.model_copy(update=update) if _get_name(tool) == TOOL_NAME else tool
            for tool in tools
            if _get_name(tool) not in self._moved_names
        ]

    def _offer_tools(self, tools: Sequence[Any], searchable_tools: list[BaseTool], scope: CallScope) -> None:
        offered = []
        for index, tool in enumerate([*tools, *searchable_tools]):
            name = _get_name(tool)
            if name not in self._agent.tool_node.tools_by_name or name in self._agent.direct_names or name == TOOL_NAME:
                continue
            declaration = get_declaration(tool)
            if declaration.can_run_in_code:
                caller = ToolCaller(declaration, scope)
                offered.append(
                    caller.build_agent_tool(is_sync=self._portal is not None, is_declared=index < len(tools))
                )
        self._moved_names = self._session.offer(offered)

    async def _aclose(self) -> None:
        self._is_closed = True
        await self._session.aclose()


def _get_name(tool: object) -> str:
    return tool.name if isinstance(tool, BaseTool) else ""
