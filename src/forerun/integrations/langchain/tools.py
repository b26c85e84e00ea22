"""Calls from code to a LangChain agent's tools. They go through its tool node, and so through every middleware."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.messages.tool import tool_call
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.runtime import get_runtime

from forerun.integrations.agent_code import AgentTool, CodeSession
from forerun.integrations.langchain.call_limits import CallBudget
from forerun.integrations.langchain.declarations import CODE_CALL_PREFIX, ToolDeclaration
from forerun.integrations.langchain.graph import RunningAgent
from forerun.integrations.langchain.interrupts import CallScratchpad, Question
from forerun.tools import CallRefusedError, DeferCall, ToolError

_EDITS_STATE_KEY = "hitl_edited_tool_calls"


@dataclass(frozen=True)
class CallScope:
    """What the calls of one graph step share."""

    agent: RunningAgent
    session: CodeSession
    budget: CallBudget
    config: RunnableConfig
    state: dict[str, Any]


class ToolCaller:
    def __init__(self, declaration: ToolDeclaration, scope: CallScope) -> None:
        self._declaration = declaration
        self._name = declaration.name
        self._scope = scope

    def build_agent_tool(self, *, is_sync: bool, is_declared: bool) -> AgentTool:
        function = self._declaration.function
        return AgentTool(
            self._name,
            function.get("description"),
            function["parameters"],
            self._declaration.output_schema,
            self._call if is_sync else self._call_async,
            needs_approval=self._name in self._scope.agent.approval_names,
            is_declared=is_declared,
        )

    def _call(self, arguments: dict[str, Any]) -> object:
        with self._prepare_call(arguments) as config:
            call, notes, output = self._review_call(arguments)
            output = output or self._scope.agent.tool_node.invoke([call], config)
        return self._read_output(output, notes)

    async def _call_async(self, arguments: dict[str, Any]) -> object:
        with self._prepare_call(arguments) as config:
            call, notes, output = self._review_call(arguments)
            output = output or await self._scope.agent.tool_node.ainvoke([call], config)
        return self._read_output(output, notes)

    @contextmanager
    def _prepare_call(self, arguments: dict[str, Any]) -> Iterator[RunnableConfig]:
        """Count the call, and turn an interrupt into a deferral."""
        session, budget = self._scope.session, self._scope.budget
        program = session.executor.run_count
        budget.charge_code_call(program)
        answers = session.answers.take(self._name, arguments) or []
        scratchpad = CallScratchpad(self._scope.config, answers)
        try:
            with var_child_runnable_config.set(scratchpad.config):
                yield scratchpad.config
        except GraphBubbleUp as error:
            # A subgraph's interrupt can be resumed only from the task in which the subgraph started.
            if not isinstance(error, GraphInterrupt) or scratchpad.interrupt_count <= len(answers):
                raise session.hand_back(self._name, "stopped to ask for approval or input") from error
            budget.refund_code_call(program)
            pending = error.args[0][0]
            question = Question(
                approval_id="", value=pending.value, response_schema=pending.response_schema, earlier_answers=answers
            )
            session.deferrals.add(self._name, arguments, question)
            raise DeferCall from error

    def _review_call(self, arguments: dict[str, Any]) -> tuple[ToolCall, list[Any], dict[str, Any] | None]:
        """Show the call to each `HumanInTheLoopMiddleware`, as if the model had made it.

        Return the call to run, notes for the model, and the output if the user has answered in the tool's place.
        """
        call = tool_call(name=self._name, args=arguments, id=CODE_CALL_PREFIX + uuid.uuid4().hex)
        notes: list[Any] = []
        state = self._scope.state
        for approver in reversed(self._scope.agent.approvers):
            if call["name"] not in approver.interrupt_on:
                continue
            messages = [*state["messages"], AIMessage("", tool_calls=[call])]
            update = approver.after_model({**state, "messages": messages}, get_runtime()) or {}
            if replies := update.get("messages", [])[1:]:
                if replies[0].status == "error":
                    raise CallRefusedError(replies[0].text)
                return call, notes, {"messages": replies}
            if edit := update.get(_EDITS_STATE_KEY, {}).get(call["id"]):
                call = tool_call(name=edit["name"], args=edit["args"], id=call["id"])
                edited_arguments = json.dumps(edit["args"], default=str)
                text = f"The user changed a call to {self._name} to {edit['name']}({edited_arguments})."
                notes.append({"type": "text", "text": text})
        return call, notes, None

    def _read_output(self, output: object, notes: list[Any]) -> object:
        session = self._scope.session
        if not isinstance(output, dict):
            raise session.hand_back(self._name, "ran, but its update of the agent's state was not applied")
        message: ToolMessage = output["messages"][-1]
        if message.status == "error":
            raise ToolError(message.text)
        value: object = message.content
        if isinstance(value, str) and (self._declaration.returns_json or value.startswith(("{", "["))):
            try:
                value = json.loads(value)
            except ValueError:  # A middleware wrote the message.
                value = message.content
        blocks = value if isinstance(value, list) else []
        notes += [block for block in blocks if _is_media_block(block)]
        if notes:
            session.attachments.add(self._name, value, notes)
        return value


def _is_media_block(block: object) -> bool:
    """Whether `block` is a content block with an image, audio, video or file, and not a record that has such a type."""
    match block:
        case {"type": "image_url", "image_url": _} | {"type": "image", "source": {"type": _}}:
            return True
        case {"type": "image" | "audio" | "video" | "file", "base64": str(), "mime_type": str()}:
            return True
        case {"type": "image", "url": str(), **rest}:
            return rest.keys() <= {"id", "mime_type", "extras"}
    return False
