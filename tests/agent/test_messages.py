"""Provider-specific fields that the next request needs."""

import json

import pytest

from forerun import run_tool_calls


def build_chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def build_anthropic_events(blocks, stop_reason):
    """`blocks` has a tuple for each block: its start, its deltas and the extra fields of its stop event."""
    for index, (start, deltas, stop_fields) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index, **stop_fields}
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}}


def build_tool_block(block_type, name, stop_fields=None):
    deltas = [{"type": "input_json_delta", "partial_json": '{"query": "Oslo"}'}]
    return {"type": block_type, "id": "id_1", "name": name, "input": {}}, deltas, stop_fields or {}


async def test_chat_message_keeps_vendor_fields(executor):
    signature = {"google": {"thought_signature": "sealed"}}
    call = {"index": 0, "id": "a", "function": {"name": "run_typescript", "arguments": '{"code": "1;"}', "seal": "s"}}
    detail = {"type": "reasoning.text", "index": 0}
    encrypted = {"type": "reasoning.encrypted", "data": "secret", "index": 1}
    events = [
        build_chunk(reasoning_content="ha", channel="final", reasoning_details=[detail | {"text": "A"}]),
        build_chunk(reasoning_content="ha", channel="final", reasoning_details=[detail | {"text": "dd"}]),
        build_chunk(reasoning_details=[detail | {"signature": "signed"}, encrypted]),
        build_chunk(tool_calls=[call | {"extra_content": signature}]),
        build_chunk("tool_calls"),
    ]
    message = (await run_tool_calls(executor, events)).messages[0]
    assert (message["reasoning_content"], message["channel"]) == ("haha", "final")
    assert message["reasoning_details"] == [detail | {"text": "Add", "signature": "signed"}, encrypted]
    assert message["tool_calls"][0]["extra_content"] == signature
    assert message["tool_calls"][0]["function"]["seal"] == "s"


async def test_chat_message_keeps_thinking_in_list_valued_content(executor):
    def build_thinking(text):
        return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}

    events = [
        build_chunk(content=[build_thinking("H")]),
        build_chunk(content=[build_thinking("m."), "Hi"]),
        build_chunk("stop"),
    ]
    [message] = (await run_tool_calls(executor, events)).messages
    assert message["content"] == [build_thinking("Hm."), {"type": "text", "text": "Hi"}]


async def test_anthropic_message_keeps_citations_and_compaction(executor):
    citation = {"type": "char_location", "cited_text": "4 degrees"}
    summary = {"content": "Summary.", "encrypted_content": "sealed"}
    text_deltas = [
        {"type": "text_delta", "text": "It is"},
        {"type": "citations_delta", "citation": citation},
        {"type": "text_delta", "text": " cold."},
    ]
    blocks = [
        ({"type": "compaction", "content": None}, [{"type": "compaction_delta", **summary}], {}),
        ({"type": "text", "text": ""}, text_deltas, {}),
    ]
    [message] = (await run_tool_calls(executor, build_anthropic_events(blocks, "end_turn"))).messages
    text_block = {"type": "text", "text": "It is cold.", "citations": [citation]}
    assert message["content"] == [{"type": "compaction", **summary}, text_block]


@pytest.mark.parametrize(("stop_reason", "is_paused"), [("pause_turn", True), ("max_tokens", False)])
async def test_hosted_call_without_result_is_kept_only_in_a_paused_reply(executor, stop_reason, is_paused):
    events = build_anthropic_events([build_tool_block("server_tool_use", "web_search")], stop_reason)
    turn = await run_tool_calls(executor, events)
    assert (turn.is_final, turn.end.is_error, "Oslo" in str(turn.messages)) == (not is_paused, not is_paused, is_paused)


@pytest.mark.parametrize(
    ("stop_reason", "stop_fields"), [("schema_enforcement_failed", {}), ("end_turn", {"incomplete": True})]
)
async def test_discarded_anthropic_call_is_not_returned(executor, stop_reason, stop_fields):
    events = build_anthropic_events([build_tool_block("tool_use", "delete", stop_fields)], stop_reason)
    turn = await run_tool_calls(executor, events)
    assert (turn.other_calls, turn.messages) == ([], [])


async def test_code_that_arrives_with_a_withdrawal_does_not_start(mail, executor):
    part = {"function_call": {"name": "run_typescript", "args": {"code": 'await send("ada");'}}}
    turn = await run_tool_calls(executor, [{"candidates": [{"content": {"parts": [part]}, "finish_reason": "SAFETY"}]}])
    [result] = turn.results.values()
    assert (mail.sent, "withdrew" in str(result)) == ([], True)


async def test_vertex_partial_arguments_become_nested_json(executor):
    fragments = [
        {"json_path": "$.title", "string_value": 'A "'},
        {"json_path": "$.title", "string_value": 'b"'},
        {"json_path": "$.rows[0].name", "string_value": "Os"},
        {"json_path": "$.rows[0].name", "string_value": "lo"},
        {"json_path": "$.rows[1]['row count']", "number_value": 2.0},
        {"json_path": "$.draft", "bool_value": False},
    ]
    calls = [{"name": "save", "will_continue": True}, {"partial_args": fragments, "will_continue": True}, {}]
    candidate = {"content": {"parts": [{"function_call": call} for call in calls]}, "finish_reason": "STOP"}
    [other_call] = (await run_tool_calls(executor, [{"candidates": [candidate]}])).other_calls
    expected = {"title": 'A "b"', "rows": [{"name": "Oslo"}, {"row count": 2}], "draft": False}
    assert json.loads(other_call.arguments) == expected
