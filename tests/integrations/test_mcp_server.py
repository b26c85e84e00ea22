"""forerun as an MCP server, with the SDK's client."""

import asyncio
import socket
from contextlib import asynccontextmanager

import psutil
import pytest
import uvicorn
from mcp import Client, MCPError, types

from forerun import DEFER, tool
from forerun.integrations.mcp import create_server
from tests.support.processes import wait_until
from tests.support.providers import PNG


async def run_code(client, code):
    result = await client.call_tool("run_typescript", {"code": code})
    return result.content[0].text


@asynccontextmanager
async def serve_http(server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        http_server = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical", ws="none"))
        task = asyncio.create_task(http_server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            http_server.should_exit = True
            await task


@pytest.mark.parametrize("mode", ["auto", "legacy", "2026-07-28"])
async def test_tool_is_declared_and_variables_last(mail, mode):
    async with Client(create_server({"send": mail.send, "picture": PNG}), mode=mode) as client:
        [definition] = (await client.list_tools()).tools
        assert "declare function send(to: string)" in definition.description
        await run_code(client, '```ts\nconst id = await send("ada")\n```')
        result = await client.call_tool("run_typescript", {"code": "console.log(id); picture"})
        assert result.content[0].text.startswith("41\n") and result.content[1].mime_type == "image/png"
        assert not result.is_error


async def test_invalid_requests_are_reported():
    async with Client(create_server()) as client:
        for arguments in ({}, {"code": 1}, {"code": "1", "dryRun": True}, {"code": "null.x;"}):
            assert (await client.call_tool("run_typescript", arguments)).is_error
        with pytest.raises(MCPError, match="no tool named 'other'"):
            await client.call_tool("other", {})


@pytest.mark.usefixtures("isolated_resources")
async def test_each_http_client_has_own_session_that_ends_with_it():
    async with serve_http(create_server()) as url:
        async with Client(url) as first, Client(url) as second:
            await run_code(first, "const secret = 1;")
            assert [await run_code(client, "console.log(typeof secret);") for client in (first, second)] == [
                "number",
                "undefined",
            ]
        await wait_until(lambda: not psutil.Process().children())
        async with Client(url, mode="2026-07-28") as sessionless:
            assert "Variables do not last" in await run_code(sessionless, "const secret = 1;")
            assert (await run_code(sessionless, "console.log(typeof secret);")).startswith("undefined")


async def test_parallel_calls_are_queued_in_order():
    code = "order.push({0}); await new Promise((resolve) => setTimeout(resolve, 5)); order.push({0});"
    async with Client(create_server()) as client:
        await run_code(client, "const order = [];")
        await asyncio.gather(*(run_code(client, code.format(index)) for index in range(4)))
        assert await run_code(client, "console.log(order.join(''));") == "00112233"


async def test_cancelled_call_is_reported_by_next_call(mail):
    async with Client(create_server({"send": mail.send, "block": asyncio.Event().wait})) as client:
        task = asyncio.create_task(run_code(client, 'await send("ada"); await block();'))
        await asyncio.to_thread(mail.first.wait, 20)
        task.cancel()
        await asyncio.wait([task])
        assert 'send("ada")' in await run_code(client, "1;")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_deferred_call_is_elicited(mail, mode):
    async def answer(context, params):
        return types.ElicitResult(action="accept" if "ada" in params.message else "decline")

    server = create_server({"send": tool(mail.send, approve=lambda request: DEFER)})
    async with Client(server, mode=mode, elicitation_callback=answer) as client:
        assert "not approved" in await run_code(client, 'for (const to of ["ada", "bob"]) await send(to);')
    async with Client(server, mode=mode) as client:
        assert "does not support elicitation" in await run_code(client, 'await send("ada");')
    assert mail.sent == ["ada"]
