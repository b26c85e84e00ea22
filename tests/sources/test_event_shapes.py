"""Event sequences that only some servers send."""

import subprocess
import sys

import pytest

from forerun.sources import read
from forerun.sources.adapter import end_from_finish_reason, end_from_metadata
from tests.support.decoding import collect_items, get_code, get_end


def build_chunk(delta, reason=None, index=0):
    return {"choices": [{"index": index, "delta": delta, "finish_reason": reason}]}


def build_call_chunk(index, arguments, id=None):
    function = {"arguments": arguments, "name": id and "run_typescript"}
    return build_chunk({"tool_calls": [{"index": index, "id": id, "function": function}]})


def build_block_start(index, **content):
    return {"type": "content_block_start", "index": index, "content_block": content}


STOP = build_chunk({}, "stop")


@pytest.mark.parametrize(
    ("events", "code", "status"),
    [
        pytest.param(
            [
                build_call_chunk(0, '{"code": "a', "x"),
                build_call_chunk(1, '{"code": "b;"}', "y"),
                build_call_chunk(0, ';"}'),
                STOP,
            ],
            "a;\nb;",
            "whole",
            id="interleaved calls",
        ),
        pytest.param(
            [
                build_call_chunk(0, '{"code": "a;"}', "x"),
                build_call_chunk(0, '{"code": "b;"}', "y"),
                build_chunk({}, "stop"),
            ],
            "a;\nb;",
            "whole",
            id="calls that share an index",
        ),
        pytest.param(
            [
                {"choices": []},
                build_chunk({"content": "```ts\nb;"}, "stop", index=1),
                build_chunk({"content": "```ts\na;"}),
            ],
            "a;",
            "truncated",
            id="a second choice",
        ),
        pytest.param([build_chunk({"refusal": "```ts\na;\n```"}, "stop")], "", "whole", id="a refusal"),
        pytest.param(
            [
                build_chunk(
                    {"content": [{"type": "thinking", "thinking": []}, {"type": "text", "text": "```ts\na;"}, "\n```"]}
                ),
                STOP,
            ],
            "a;\n",
            "whole",
            id="list-valued content",
        ),
        pytest.param(
            [build_call_chunk(0, '{"code": "say("', "x"), build_call_chunk(0, 'hi");"}'), STOP],
            "say(",
            "stream",
            id="an unescaped quote",
        ),
        pytest.param(
            [build_chunk({"content": "```ts\nno;\n```\n</think>"}), build_call_chunk(0, '{"code": "a;"}', "x"), STOP],
            "no;\n",
            "stream",
            id="a draft before a call",
        ),
        pytest.param(
            [
                {
                    "type": "response.completed",
                    "response": {
                        "output": [
                            {"type": "custom_tool_call", "call_id": "x", "name": "run_typescript", "input": "a;"}
                        ]
                    },
                }
            ],
            "a;",
            "whole",
            id="a call that is only in the final response",
        ),
        pytest.param(
            [{"response": "```ts\na;\n```", "done": False}, {"response": "", "done": True, "done_reason": "stop"}],
            "a;\n",
            "whole",
            id="ollama's generate",
        ),
        pytest.param([{"type": "error", "message": "No"}], "", "stream", id="an error event"),
        pytest.param(
            [
                build_block_start(0, type="server_tool_use", id="x", name="run_typescript", input={"code": "no();"}),
                build_block_start(1, type="tool_use", id="y", name="run_typescript", input={"code": "a;"}),
                {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
            ],
            "a;",
            "whole",
            id="a hosted tool, and input that is whole at the start",
        ),
        pytest.param(
            [
                build_block_start(0, type="text", text="```ts\na()"),
                build_block_start(1, type="fallback"),
                build_block_start(2, type="text", text=";"),
            ],
            "a()",
            "truncated",
            id="a change of model",
        ),
    ],
)
async def test_unusual_event_sequences(events, code, status):
    items = await collect_items(read(events))
    assert (get_code(items), get_end(items).status) == (code, status)


def test_no_sdk_is_imported():
    check = "import sys, forerun; assert not {'openai', 'anthropic', 'google.genai', 'ollama'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize("reason", ["stop", "STOP", "tool_calls", "end_turn", "eos", "COMPLETE", "completed"])
def test_success_reasons_are_complete(reason):
    end = end_from_finish_reason(reason)
    assert (end.status, end.is_partial, end.message) == ("whole", False, "")


@pytest.mark.parametrize("reason", ["length", "abort", "insufficient_system_resource", "MAX_TOKENS", "a_new_reason"])
def test_other_reasons_are_truncations(reason):
    assert end_from_finish_reason(reason).status == "truncated"


def test_provider_reason_overrides_normalized_reason():
    assert end_from_metadata({"normalized_finish_reason": "stop", "finish_reason": "abort"}).status == "truncated"
    assert end_from_metadata({"done_reason": "stop"}).status == "whole"
    assert end_from_metadata({"model": "m", "status": "in_progress"}) is None
