"""A suspended program's calls as pydantic-ai's deferred tool requests.

To pydantic-ai, the deferred call is `run_typescript`. The application must see and answer the calls inside it, under
their own names and arguments. So each request is replaced on the way out, and each answer on the way back in.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple, cast

from pydantic_ai import DeferredToolRequests, DeferredToolResults
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolCallPart
from pydantic_ai.tools import ToolApproved, ToolDenied

from forerun import ApprovalRequest
from forerun.integrations.pydantic_ai.tools import Approval
from forerun.tool_name import TOOL_NAME

OMITTED_CODE = "// The program continues after an approval. Its source is in the result."
_SEPARATOR = "-forerun-"  # Between the id of the `run_typescript` call and the approval id.


class InnerCall(NamedTuple):
    part: ToolCallPart
    metadata: dict[str, Any] | None


def build_inner_call(
    code_call_id: str, name: str, request: ApprovalRequest, arguments: Any, metadata: Any
) -> InnerCall:
    return InnerCall(ToolCallPart(name, arguments, f"{code_call_id}{_SEPARATOR}{request.id}"), metadata)


def present_inner_calls(requests: DeferredToolRequests, inner_calls: dict[str, list[InnerCall]]) -> None:
    """Replace, in place, each `run_typescript` request that has an entry in `inner_calls`."""
    approvals = []
    for call in requests.approvals:
        if call.tool_call_id not in inner_calls:
            approvals.append(call)
            continue
        requests.metadata.pop(call.tool_call_id, None)
        requests.validated_args.pop(call.tool_call_id, None)
        for part, metadata in inner_calls[call.tool_call_id]:
            approvals.append(part)
            requests.validated_args[part.tool_call_id] = part.args_as_dict()
            if metadata:
                requests.metadata[part.tool_call_id] = metadata
    requests.approvals = approvals


def extract_answers(results: DeferredToolResults) -> tuple[DeferredToolResults, dict[str, dict[str, Approval | str]]]:
    """Return the results for pydantic-ai, and the answers by code call id and approval id. A str is a denial."""
    approvals, metadata = dict(results.approvals), dict(results.metadata)
    answers: dict[str, dict[str, Approval | str]] = {}
    for call_id, result in results.to_tool_call_results().items():
        code_call_id, separator, approval_id = call_id.rpartition(_SEPARATOR)
        if separator and isinstance(result, ToolApproved | ToolDenied):
            call_metadata = metadata.pop(call_id, None)
            answer = result.message if isinstance(result, ToolDenied) else Approval(result.override_args, call_metadata)
            answers.setdefault(code_call_id, {})[approval_id] = answer
            del approvals[call_id]
            approvals[code_call_id] = True
    return replace(results, approvals=approvals, metadata=metadata), answers


def restore_history(messages: list[ModelMessage], answered_call_ids: Collection[str]) -> list[ModelMessage]:
    """Undo what a front end that keeps the history has done to it.

    It sends the inner calls back as if the model had made them, and pydantic-ai's UI adapters then drop the
    `run_typescript` call, which has no result yet.
    """
    restored = []
    for message in messages:
        call_ids = [getattr(part, "tool_call_id", None) or "" for part in message.parts]
        if not any(_SEPARATOR in call_id for call_id in call_ids):
            restored.append(message)
            continue
        parts: list[Any] = [part for part, id in zip(message.parts, call_ids, strict=True) if _SEPARATOR not in id]
        if isinstance(message, ModelResponse):
            code_call_ids = dict.fromkeys(call_id.rpartition(_SEPARATOR)[0] for call_id in call_ids)
            missing_ids = [id for id in code_call_ids if id in answered_call_ids and id not in call_ids]
            parts += [ToolCallPart(TOOL_NAME, {"code": OMITTED_CODE}, call_id) for call_id in missing_ids]
        if parts:
            restored.append(replace(cast(Any, message), parts=parts))
    return restored
