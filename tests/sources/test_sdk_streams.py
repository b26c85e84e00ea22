"""`read` over each provider's real SDK, against a loopback server."""

import asyncio
import threading

import pytest

from forerun.sources import Boundary, Code, read
from tests.support.decoding import collect_items, get_code, get_end, get_prose
from tests.support.providers import (
    ALL_APIS,
    APIS,
    CUT_OFFS,
    FAILURES,
    STALL,
    STREAMED_CALL_APIS,
    TIMEOUT_SECONDS,
    call,
    code_call,
    freeform_call,
    text,
    thinking,
)

FORMS = {"async": {}, "sync": {"blocking": True}}
MANAGED_FORMS = {f"{name}-manager": form | {"managed": True} for name, form in FORMS.items()}

every_api = pytest.mark.parametrize("api", ALL_APIS)
every_api_and_form = pytest.mark.parametrize(
    ("api", "form"),
    [
        pytest.param(api, form, id=f"{api}-{name}")
        for api in ALL_APIS
        for name, form in (FORMS | MANAGED_FORMS if api in APIS else FORMS).items()
        if (api, name) != ("bedrock", "async")
    ],
)


@every_api_and_form
async def test_fences_stream_before_the_reply_ends_and_reasoning_is_skipped(provider, api, form):
    gate = threading.Event()
    provider.reply(thinking("```ts\nno();\n```\n"), text("Sure.\n```ts\nfirst();", gate, "\nsecond()\n```\nDone."))
    items = []
    async for item in read(provider.stream(api, **form)):
        items.append(item)
        if get_code(items) == "first();":
            gate.set()
    assert (get_code(items), get_prose(items)) == ("first();\nsecond()\n", "Sure.\nDone.")
    assert (get_end(items).status, get_end(items).is_partial) == ("whole", False)


@every_api_and_form
async def test_open_fence_is_never_complete(provider, api, form):
    statuses = {"success": "unproven"} | dict.fromkeys(CUT_OFFS, "truncated") | dict.fromkeys(FAILURES, "stream")
    for ending, status in statuses.items():
        provider.reply(text("```ts\nawait q.delete()"), ending=ending)
        items = await collect_items(read(provider.stream(api, **form)))
        end = get_end(items)
        assert (get_code(items), end.status) == ("await q.delete()", status), ending
        assert Boundary() not in items
        assert ("Overloaded" in str(end.exception), "Overloaded" in end.message) == (ending == "error", False)


@every_api
@pytest.mark.parametrize("blocks", [[text("```ts\na()\n```\nThat wi")], [code_call("a()\n"), text("That wi")]])
async def test_truncation_after_the_code_leaves_it_complete_and_partial(provider, api, blocks):
    for ending in CUT_OFFS:
        provider.reply(*blocks, ending=ending)
        items = await collect_items(read(provider.stream(api)))
        assert (get_code(items), get_end(items).status, get_end(items).is_partial) == ("a()\n", "whole", True)


@every_api_and_form
@pytest.mark.parametrize("how", ["aclose", "cancel"])
async def test_stopping_disconnects_from_silent_server(provider, api, form, how):
    provider.reply(text("```ts\na;", STALL))
    items, is_reading = read(provider.stream(api, **form)), asyncio.Event()

    async def read_code():
        async for item in items:
            if isinstance(item, Code):
                is_reading.set()
                if how == "aclose":
                    await items.aclose()

    task = asyncio.create_task(read_code())
    await is_reading.wait()
    if how == "cancel":
        await asyncio.to_thread(provider.stalled.wait, TIMEOUT_SECONDS)
        task.cancel()
    await asyncio.wait([task])
    assert await asyncio.to_thread(provider.hung_up.wait, TIMEOUT_SECONDS / 2)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("blocking", [False, True])
async def test_unread_stream_is_closed(provider, api, blocking):
    provider.reply(text(STALL))
    stream = provider.stream(api, blocking=blocking)
    stream = stream if blocking else await stream
    await read(stream).aclose()
    assert stream.response.is_closed


async def test_sdk_still_has_final_message_and_usage(provider):
    provider.reply(text("```ts\na;\n```"))
    async with provider.stream("openai-chat", managed=True) as stream:
        await collect_items(read(stream))
        assert (await stream.get_final_completion()).usage.total_tokens == 3


@pytest.mark.parametrize("api", APIS)
async def test_rejected_request_is_a_stream_error(provider, api):
    [end] = await collect_items(read(provider.stream(api, managed=True)))
    assert (end.status, end.exception.status_code) == ("stream", 400)


@every_api_and_form
async def test_calls_of_the_code_tool_are_one_program(provider, api, form):
    other_call = call('{"code": "no();"}', id="other", name="weather")
    provider.reply(text("On it."), code_call("a() // one"), other_call, code_call("```ts\nb()\n```", id="call_2"))
    items = await collect_items(read(provider.stream(api, **form)))
    assert (get_code(items), get_prose(items), get_end(items).status) == ("a() // one\nb()\n", "On it.", "whole")


@pytest.mark.parametrize("api", STREAMED_CALL_APIS)
async def test_open_code_string_is_truncated(provider, api):
    for ending in ["success", *CUT_OFFS]:
        provider.reply(code_call("await q.delete()", closed=False), ending=ending)
        items = await collect_items(read(provider.stream(api)))
        assert (get_code(items), get_end(items).status) == ("await q.delete()", "truncated")
        assert Boundary() not in items


@every_api
async def test_closing_quote_waits_for_the_finish_reason(provider, api):
    for ending in ["success", *CUT_OFFS, *FAILURES]:
        provider.reply(code_call("await transfer(100)"), ending=ending)
        items = await collect_items(read(provider.stream(api)))
        assert get_code(items) == "await transfer(100)"
        assert (Boundary() in items, get_end(items).is_error) == (ending == "success", ending != "success"), ending


@pytest.mark.parametrize(("ending", "status"), [("success", "whole"), *((cut, "truncated") for cut in CUT_OFFS)])
async def test_freeform_call_is_complete_only_after_success(provider, ending, status):
    provider.reply(freeform_call('a("\\n")'), freeform_call("b()", id="call_2"), ending=ending)
    items = await collect_items(read(provider.stream("openai-responses")))
    assert (get_code(items), get_end(items).status) == ('a("\\n")\nb()', status)


@every_api
async def test_code_that_is_shown_and_then_called_runs_once(provider, api):
    provider.reply(text("```ts\nsend();\n```"), code_call("send();"))
    items = await collect_items(read(provider.stream(api)))
    assert get_code(items) == "send();\n"
    assert "Only the fence ran" in get_end(items).message


@pytest.mark.parametrize("api", ["openai-responses", "anthropic", "google", "google-interactions", "bedrock"])
async def test_text_that_resumes_after_another_block_starts_a_line(provider, api):
    provider.reply(text("Let me think."), thinking("Hm."), text("```ts\na;\n```"))
    assert get_code(await collect_items(read(provider.stream(api)))) == "a;\n"
