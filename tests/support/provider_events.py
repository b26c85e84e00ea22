"""A scripted reply as the events of each streaming API. Every reply uses 1 input token and 2 output tokens."""

import base64
import json
import struct
import zlib
from uuid import uuid4

from tests.support.decoding import split_text

SIGNATURE = "sealed"
BASE64_SIGNATURE = base64.b64encode(SIGNATURE.encode()).decode()
RESPONSES_USAGE = {
    "input_tokens": 1,
    "output_tokens": 2,
    "total_tokens": 3,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens_details": {"reasoning_tokens": 0},
}


def build_deltas(block, build_event):
    for chunk in block.chunks:
        yield from map(build_event, split_text(chunk, 7)) if isinstance(chunk, str) else [chunk]


def join_chunks(block):
    return "".join(chunk for chunk in block.chunks if isinstance(chunk, str))


def build_chat_events(reply):
    base = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}

    def build_chunk(delta, reason=None):
        return base | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    def build_call_chunk(index, function, **first):
        return build_chunk({"tool_calls": [{"index": index, "function": function, **first}]})

    yield build_chunk({"role": "assistant", "content": ""})
    index = 0
    for block in reply.blocks:
        if block.id:
            yield build_call_chunk(index, {"name": block.name, "arguments": ""}, id=block.id, type="function")
            yield from build_deltas(
                block, lambda fragment, index=index: build_call_chunk(index, {"arguments": fragment})
            )
            index += 1
        else:
            key = "content" if block.kind == "text" else "reasoning_content"
            yield from build_deltas(block, lambda fragment, key=key: build_chunk({key: fragment}))
    reasons = {"success": "tool_calls" if reply.has_calls else "stop", "length": "length", "filter": "content_filter"}
    if reply.ending in reasons:
        yield build_chunk({}, reasons[reply.ending])
        yield base | {"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 2, "total_tokens": 3}}
    elif reply.ending == "error":
        yield {"error": {"message": "Overloaded", "type": "server_error"}}


def build_responses_item(index, block, content):
    item = {"id": f"item_{index}", "status": "in_progress" if content is None else "completed"}
    tool = item | {"call_id": block.id, "name": block.name}
    part = {"type": "output_text", "text": content, "annotations": []}
    return {
        "text": item | {"type": "message", "role": "assistant", "content": [] if content is None else [part]},
        "thinking": {"id": item["id"], "type": "reasoning", "summary": [], "encrypted_content": SIGNATURE},
        "call": tool | {"type": "function_call", "arguments": content or ""},
        "freeform": tool | {"type": "custom_tool_call", "input": content or ""},
    }[block.kind]


def build_responses_events(reply):
    output = []
    response = {
        "id": f"resp_{uuid4().hex}",
        "object": "response",
        "created_at": 1,
        "model": "m",
        "output": output,
        "tools": [],
    }
    yield {"type": "response.created", "response": response | {"status": "in_progress"}}
    for index, block in enumerate(reply.blocks):
        location = {"output_index": index, "item_id": f"item_{index}", "content_index": 0, "summary_index": 0}
        yield {
            "type": "response.output_item.added",
            "output_index": index,
            "item": build_responses_item(index, block, None),
        }
        if block.kind == "text":
            part = {"type": "output_text", "text": "", "annotations": []}
            yield {"type": "response.content_part.added", "part": part, **location}
        kinds = {"text": "output_text", "thinking": "reasoning_summary_text", "call": "function_call_arguments"}
        delta = {
            "type": f"response.{kinds.get(block.kind, 'custom_tool_call_input')}.delta",
            "logprobs": [],
            **location,
        }
        yield from build_deltas(block, lambda fragment, delta=delta: delta | {"delta": fragment})
        if reply.is_finished(block) or reply.ending in ("length", "filter"):
            status = {} if reply.is_finished(block) else {"status": "incomplete"}
            output.append(build_responses_item(index, block, join_chunks(block)) | status)
            yield {"type": "response.output_item.done", "output_index": index, "item": output[-1]}
    if reply.ending == "success":
        yield {"type": "response.completed", "response": response | {"status": "completed", "usage": RESPONSES_USAGE}}
    elif reason := {"length": "max_output_tokens", "filter": "content_filter"}.get(reply.ending):
        details = {"status": "incomplete", "incomplete_details": {"reason": reason}}
        yield {"type": "response.incomplete", "response": response | details}
    elif reply.ending == "error":
        error = {"code": "server_error", "message": "Overloaded"}
        yield {"type": "response.failed", "response": response | {"status": "failed", "error": error}}


def build_anthropic_events(reply):
    usage = {"input_tokens": 1, "output_tokens": 2}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    for index, block in enumerate(reply.blocks):
        start, kind, key = {
            "text": ({"type": "text", "text": ""}, "text_delta", "text"),
            "thinking": ({"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking"),
            "call": (
                {"type": "tool_use", "id": block.id, "name": block.name, "input": {}},
                "input_json_delta",
                "partial_json",
            ),
        }[block.kind]

        def build_delta(fragment, index=index, kind=kind, key=key):
            return {"type": "content_block_delta", "index": index, "delta": {"type": kind, key: fragment}}

        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from build_deltas(block, build_delta)
        if block.kind == "thinking":
            yield build_delta(SIGNATURE, kind="signature_delta", key="signature")
        if reply.is_finished(block) or reply.ending in ("length", "filter"):
            yield {"type": "content_block_stop", "index": index}
    reasons = {"success": "tool_use" if reply.has_calls else "end_turn", "length": "max_tokens", "filter": "refusal"}
    if reply.ending in reasons:
        yield {"type": "message_delta", "delta": {"stop_reason": reasons[reply.ending]}, "usage": usage}
        yield {"type": "message_stop"}
    elif reply.ending == "error":
        yield {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


def build_whole_call(block, build_event):
    """For an API that sends a call in one piece. It sends nothing of a call that is cut off."""
    try:
        yield build_event(json.loads(join_chunks(block)))
    except ValueError:
        return
    finally:
        yield from (chunk for chunk in block.chunks if not isinstance(chunk, str))


def build_partial_calls(block):
    """Vertex AI streams the values of the arguments, not their JSON."""
    yield {"name": block.name, "willContinue": True}
    key, _, first_fragment = block.chunks[0].removeprefix('{"').partition('": "')
    is_closed = join_chunks(block).endswith('"}')
    for chunk in (first_fragment, *block.chunks[1:]):
        if not isinstance(chunk, str):
            yield chunk
        elif value := json.loads(f'"{chunk.removesuffix('"}')}"'):
            yield {
                "partialArgs": [{"jsonPath": f"$.{key}", "stringValue": value, "willContinue": True}],
                "willContinue": True,
            }
    if is_closed:
        yield {"partialArgs": [{"jsonPath": f"$.{key}", "stringValue": ""}], "willContinue": True}
        yield {}


def build_google_events(reply, *, streams_arguments=False):
    def build_chunk(*parts, **candidate):
        return {"candidates": [{"content": {"role": "model", "parts": parts}, **candidate}]}

    signature = {"thoughtSignature": BASE64_SIGNATURE}
    for block in reply.blocks:
        if not block.id:
            flags = {"thought": True} if block.kind == "thinking" else {}
            yield from build_deltas(block, lambda fragment, flags=flags: build_chunk({"text": fragment, **flags}))
        elif streams_arguments:
            for call in build_partial_calls(block):
                is_event = isinstance(call, dict)
                yield build_chunk({"functionCall": call} | (signature if "name" in call else {})) if is_event else call
        else:
            yield from build_whole_call(
                block,
                lambda args, name=block.name: build_chunk({"functionCall": {"name": name, "args": args}, **signature}),
            )
    if reason := {"success": "STOP", "length": "MAX_TOKENS", "filter": "SAFETY"}.get(reply.ending):
        usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "thoughtsTokenCount": 1}
        yield build_chunk({"text": ""}, finishReason=reason) | {"usageMetadata": usage}
    elif reply.ending == "error":
        yield {"error": {"code": 503, "message": "Overloaded", "status": "UNAVAILABLE"}}


def build_interactions_events(reply):
    yield {"event_type": "interaction.created", "interaction": {"id": "i", "status": "in_progress"}}
    for index, block in enumerate(reply.blocks):
        call = {"type": "function_call", "id": block.id, "name": block.name, "arguments": {}}
        step = {"text": {"type": "model_output"}, "thinking": {"type": "thought"}, "call": call}[block.kind]

        def build_delta(fragment, index=index, kind=block.kind):
            text = {"type": "text", "text": fragment}
            delta = {
                "text": text,
                "thinking": {"type": "thought_summary", "content": text},
                "signature": {"type": "thought_signature", "signature": fragment},
                "call": {"type": "arguments_delta", "arguments": fragment},
            }[kind]
            return {"event_type": "step.delta", "index": index, "delta": delta}

        yield {"event_type": "step.start", "index": index, "step": step}
        yield from build_deltas(block, build_delta)
        if block.kind == "thinking":
            yield build_delta(BASE64_SIGNATURE, kind="signature")
        yield {"event_type": "step.stop", "index": index}
    success = "requires_action" if reply.has_calls else "completed"
    if status := {"success": success, "length": "incomplete", "filter": "failed"}.get(reply.ending):
        usage = {"total_input_tokens": 1, "total_output_tokens": 2}
        yield {"event_type": "interaction.completed", "interaction": {"id": "i", "status": status, "usage": usage}}
    elif reply.ending == "error":
        yield {"event_type": "error", "error": {"code": "503", "message": "Overloaded"}}


def build_bedrock_events(reply):
    yield {"messageStart": {"role": "assistant"}}
    for index, block in enumerate(reply.blocks):

        def build_delta(fragment, index=index, kind=block.kind):
            delta = {
                "text": {"text": fragment},
                "thinking": {"reasoningContent": {"text": fragment}},
                "signature": {"reasoningContent": {"signature": fragment}},
                "call": {"toolUse": {"input": fragment}},
            }[kind]
            return {"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}

        if block.id:
            start = {"toolUse": {"toolUseId": block.id, "name": block.name}}
            yield {"contentBlockStart": {"contentBlockIndex": index, "start": start}}
        yield from build_deltas(block, build_delta)
        if block.kind == "thinking":
            yield build_delta(SIGNATURE, kind="signature")
        yield {"contentBlockStop": {"contentBlockIndex": index}}
    success = "tool_use" if reply.has_calls else "end_turn"
    if reason := {"success": success, "length": "max_tokens", "filter": "content_filtered"}.get(reply.ending):
        yield {"messageStop": {"stopReason": reason}}
        yield {
            "metadata": {"usage": {"inputTokens": 1, "outputTokens": 2, "totalTokens": 3}, "metrics": {"latencyMs": 1}}
        }
    elif reply.ending == "error":
        yield {"modelStreamErrorException": {"message": "Overloaded"}}


def build_ollama_events(reply):
    def build_chunk(**message):
        return {"model": "m", "message": {"role": "assistant", "content": "", **message}, "done": False}

    for block in reply.blocks:
        if block.id:
            yield from build_whole_call(
                block,
                lambda args, name=block.name: build_chunk(tool_calls=[{"function": {"name": name, "arguments": args}}]),
            )
        else:
            key = "content" if block.kind == "text" else "thinking"
            yield from build_deltas(block, lambda fragment, key=key: build_chunk(**{key: fragment}))
    if reason := {"success": "stop", "length": "length", "filter": "unload"}.get(reply.ending):
        yield build_chunk() | {"done": True, "done_reason": reason, "prompt_eval_count": 1, "eval_count": 2}
    elif reply.ending == "error":
        yield {"error": "Overloaded"}


def encode_sse(event, number):
    name = event.get("type") or event.get("event_type")
    if name and name.startswith("response."):
        event = event | {"sequence_number": number}
    return (f"event: {name}\n" if name else "").encode() + f"data: {json.dumps(event)}\n\n".encode()


def encode_json_line(event, number):
    return json.dumps(event).encode() + b"\n"


def encode_aws_event(event, number):
    """Amazon's binary event stream: lengths, their checksum, string headers, the payload and a checksum of it all."""
    [(name, payload)] = event.items()
    message_type = "exception" if name.endswith("Exception") else "event"
    fields = {":message-type": message_type, f":{message_type}-type": name, ":content-type": "application/json"}
    headers = b"".join(
        struct.pack(f">B{len(key)}sBH", len(key), key.encode(), 7, len(value)) + value.encode()
        for key, value in fields.items()
    )
    body = headers + json.dumps(payload).encode()
    prelude = struct.pack(">II", len(body) + 16, len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + body
    return message + struct.pack(">I", zlib.crc32(message))
