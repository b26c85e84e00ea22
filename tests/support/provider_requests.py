"""The rules by which each API rejects a conversation, applied to the request that an SDK really sent."""

import json


def check_conversation(api, messages):
    """Assert that every call has one result directly after it, and that no block is empty or orphaned."""
    check = {
        "openai-chat": check_chat,
        "ollama": check_ollama,
        "openai-responses": check_responses,
        "anthropic": check_anthropic,
        "bedrock": check_bedrock,
        "google": check_google,
        "vertex": check_google,
        "google-interactions": check_interactions,
    }[api]
    check(messages)


def check_chat(messages):
    open_ids = []
    for message in messages:
        if message["role"] == "tool":
            open_ids.remove(message["tool_call_id"])
            continue
        assert not open_ids
        assert message["content"] or message["tool_calls"]
        for call in message.get("tool_calls", ()):
            json.loads(call["function"]["arguments"])
            open_ids.append(call["id"])
    assert not open_ids


def check_ollama(messages):
    call_names = [call["function"]["name"] for message in messages for call in message.get("tool_calls", ())]
    assert call_names == [message["tool_name"] for message in messages if message["role"] == "tool"]


def check_responses(items):
    for item, next_item in zip(items, [*items[1:], {}], strict=True):
        if item.get("type") == "reasoning":
            assert next_item.get("id"), "a reasoning item needs the output item that followed it"
    call_ids = [item["call_id"] for item in items if item.get("type", "").endswith("_call")]
    assert call_ids == [item["call_id"] for item in items if item.get("type", "").endswith("_call_output")]


def check_interactions(steps):
    call_ids = [step["id"] for step in steps if step["type"] == "function_call"]
    assert call_ids == [step["call_id"] for step in steps if step["type"] == "function_result"]


def check_adjacent_results(block_lists, get_call_id, get_result_id):
    for blocks, next_blocks in zip(block_lists, [*block_lists[1:], []], strict=True):
        assert blocks
        assert all(block.get("text", "x").strip() for block in blocks)
        assert [*filter(None, map(get_call_id, blocks))] == [*filter(None, map(get_result_id, next_blocks))]


def check_anthropic(messages):
    contents = [message["content"] for message in messages]
    block_lists = [[{"type": "text", "text": item}] if isinstance(item, str) else item for item in contents]
    check_adjacent_results(block_lists, lambda block: block.get("id"), lambda block: block.get("tool_use_id"))
    for blocks in block_lists:
        assert blocks[-1]["type"] != "thinking"
        assert all(block["signature"] for block in blocks if block["type"] == "thinking")


def check_bedrock(messages):
    check_adjacent_results(
        [message["content"] for message in messages],
        lambda block: block.get("toolUse", {}).get("toolUseId"),
        lambda block: block.get("toolResult", {}).get("toolUseId"),
    )
    assert all("reasoningContent" not in message["content"][-1] for message in messages)


def check_google(contents):
    check_adjacent_results(
        [content["parts"] for content in contents],
        lambda part: part.get("functionCall", {}).get("name"),
        lambda part: part.get("functionResponse", {}).get("name"),
    )
    assert all(part["thoughtSignature"] for content in contents for part in content["parts"] if "functionCall" in part)
