"""LiteLLM, whose chunks have the Chat Completions format in classes of its own."""

import asyncio

import pytest

from forerun import run_tool_calls
from tests.support.providers import STALL, TIMEOUT_SECONDS, code_call, text, thinking


@pytest.fixture(params=["completion", "acompletion"])
def open_stream(request, provider, monkeypatch):
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # Otherwise the import downloads a price list.
    litellm = pytest.importorskip("litellm")
    options = {"api_base": provider.url, "api_key": "none", "stream": True}
    return lambda: getattr(litellm, request.param)("openai/m", [{"role": "user", "content": "Go"}], **options)


async def test_messages_keep_reasoning(provider, executor, open_stream):
    provider.reply(thinking("Let me multiply."), code_call("6 * 7"))
    reply, result = (await run_tool_calls(executor, open_stream())).messages
    assert (reply["reasoning_content"], result["content"]) == ("Let me multiply.", "Value: 42")


async def test_failed_run_disconnects_from_silent_server(provider, executor, open_stream):
    provider.reply(text("```ts\nnull.x;", STALL))
    assert (await executor.run(open_stream()).result).error.name == "TypeError"
    assert await asyncio.to_thread(provider.hung_up.wait, TIMEOUT_SECONDS / 2)
