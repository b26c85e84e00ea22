"""Restores the tool calls of a streamed reply to what the model wrote."""

from langchain_core.messages import AIMessage
from langchain_core.messages.tool import invalid_tool_call, tool_call

from forerun.tool_name import TOOL_NAME


def restore_tool_calls(reply: AIMessage, code_by_id: dict[str, str], truncated_by_id: dict[str, str]) -> AIMessage:
    """Return `reply` with the code that arrived in each call that ran, and with other truncated calls invalid.

    The listener makes the model stream, and only then does LangChain close the JSON of a truncated call.
    """
    calls, invalid_calls = [], [call for call in reply.invalid_tool_calls if call["id"] not in code_by_id]
    remaining_code = dict(code_by_id)
    for call in reply.tool_calls:
        call_id = call["id"] or ""
        if call_id in remaining_code:
            calls.append(tool_call(id=call_id, name=TOOL_NAME, args={"code": remaining_code.pop(call_id)}))
        elif call_id in truncated_by_id:
            arguments = truncated_by_id[call_id]
            invalid_calls.append(
                invalid_tool_call(id=call_id, name=call["name"], args=arguments, error="It was cut off.")
            )
        else:
            calls.append(call)
    calls += [tool_call(id=call_id, name=TOOL_NAME, args={"code": code}) for call_id, code in remaining_code.items()]
    return reply.model_copy(update={"tool_calls": calls, "invalid_tool_calls": invalid_calls})
