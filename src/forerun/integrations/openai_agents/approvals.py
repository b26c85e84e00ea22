"""A suspended program's calls as the SDK's interruptions.

The SDK asks only about calls in a model's response. So in place of the next request, the model wrapper returns a
synthetic response with one call for each pending approval. Once those have their outputs, it returns another, with a
call of the code tool that resumes the program. The model sees neither: only the program's last result.
"""

import json
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Any

from agents import FunctionTool
from agents.models.fake_id import FAKE_RESPONSES_ID
from agents.tool_context import ToolContext
from openai.types.responses import Response, ResponseCompletedEvent, ResponseFunctionToolCall

from forerun import ApprovalRequest
from forerun.agent.conversation import describe_unknown_tool
from forerun.agent.runner import as_arguments
from forerun.sources.adapter import TOOL_NAME
from forerun.tools import ToolRegistry
from forerun.values import to_json_data

type InputItem = dict[str, Any]

_SYNTHETIC_ID = re.compile(r"forerun_(?P<step>ask|resume)_(?P<key>[0-9a-f]+)_(?P<code_call_id>.*)", re.DOTALL)
_APPROVED = "The call was approved."


def create_approval_tools(context: Mapping[str, object] | None) -> list[FunctionTool]:
    """One for each tool that may defer, since the SDK remembers `always_approve` by a tool's name."""
    return [
        FunctionTool(
            name=name,
            description="",
            params_json_schema={"type": "object", "properties": {}},
            on_invoke_tool=_confirm_approval,
            strict_json_schema=False,
            needs_approval=_is_synthetic_call,
        )
        for name, tool in ToolRegistry(context).tools.items()
        if tool.approve
    ]


def is_approval_tool(tool: object) -> bool:
    return isinstance(tool, FunctionTool) and tool.needs_approval is _is_synthetic_call


def build_approval_response(code_call_id: str, requests: Iterable[ApprovalRequest]) -> ResponseCompletedEvent:
    return _build_response(
        (f"forerun_ask_{request.id}_{code_call_id}", request.name, json.dumps(to_json_data(dict(request.arguments))))
        for request in requests
    )


def build_resume_response(code_call_id: str) -> ResponseCompletedEvent:
    return _build_response([(f"forerun_resume_{secrets.token_hex(8)}_{code_call_id}", TOOL_NAME, as_arguments(""))])


def get_code_call_id(call_id: str) -> str:
    """Return the id of the model's call that `call_id` continues, which for any other call is itself."""
    return match["code_call_id"] if (match := _SYNTHETIC_ID.fullmatch(call_id)) else call_id


def get_last_outputs(items: list[InputItem]) -> list[InputItem]:
    """Return the outputs that end the input. After a user's message there are none."""
    return list(takewhile(lambda item: item.get("type", "").endswith("_output"), reversed(items)))


def read_decisions(outputs: list[InputItem]) -> Iterator[tuple[str, str, bool | str]]:
    """Yield the code call's id, the approval's id, and True or the reason for the denial."""
    for item in outputs:
        if (match := _SYNTHETIC_ID.fullmatch(item.get("call_id", ""))) and match["step"] == "ask":
            yield match["code_call_id"], match["key"], item["output"] == _APPROVED or str(item["output"])


def remove_synthetic_items(items: list[InputItem]) -> list[InputItem]:
    """Return `items` without the synthetic calls, and with each resumed program's last output in place of its first."""
    kept_items: list[InputItem] = []
    last_outputs: dict[int, object] = {}  # by index in `kept_items`
    for item in items:
        if not (match := _SYNTHETIC_ID.fullmatch(item.get("call_id") or "")):
            kept_items.append(item)
        elif match["step"] == "resume" and "output" in item:
            code_call_id = match["code_call_id"]  # Some servers reuse ids, so this is the latest call with that id.
            indexes = [index for index, kept in enumerate(kept_items) if kept.get("call_id") == code_call_id]
            last_outputs |= dict.fromkeys(indexes[-1:], item["output"])
    return [item | {"output": last_outputs[i]} if i in last_outputs else item for i, item in enumerate(kept_items)]


def _build_response(calls: Iterable[tuple[str, str, str]]) -> ResponseCompletedEvent:
    output = [
        ResponseFunctionToolCall(type="function_call", id=FAKE_RESPONSES_ID, call_id=id, name=name, arguments=arguments)
        for id, name, arguments in calls
    ]
    response = Response.model_construct(id=FAKE_RESPONSES_ID, object="response", status="completed", output=output)
    return ResponseCompletedEvent(type="response.completed", response=response, sequence_number=0)


async def _is_synthetic_call(context: object, arguments: object, call_id: str) -> bool:
    return get_code_call_id(call_id) != call_id


async def _confirm_approval(context: ToolContext[Any], arguments: str) -> str:
    """A model may call the tool directly, although no request offers it."""
    is_synthetic = await _is_synthetic_call(context, arguments, context.tool_call_id)
    return _APPROVED if is_synthetic else describe_unknown_tool(context.tool_name)
