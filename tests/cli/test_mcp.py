"""`forerun mcp`, and the `--mcp` and `--mcp-config` options that the commands share."""

import asyncio
import json
import os
import socket
import sys
from contextlib import AsyncExitStack

import pytest
import uvicorn
from mcp import Client, StdioServerParameters, types
from mcp.server import MCPServer

from forerun.cli import main
from forerun.cli.mcp_servers import connect_servers, parse_server_spec, read_config
from forerun.integrations.mcp import connect

TOOLS = """
print("Loading tools.")

def double(number: int) -> int:
    print("Doubling.", flush=True)
    return 2 * number
"""
SERVER = """
import os
from mcp.server import MCPServer

server = MCPServer("settings")

@server.tool()
def read(name: str) -> str:
    return os.environ.get(name, "unset")

server.run()
"""


async def test_stdio_server_combines_tools_and_configured_servers(tmp_path):
    (tmp_path / "numbers_tools.py").write_text(TOOLS)
    entry = {"command": sys.executable, "args": ["-c", SERVER], "env": {"DERIVED": "${EXPORTED}!"}}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"my-settings": entry}}))
    arguments = ["-m", "forerun", "mcp", "--tools", "numbers_tools.py", "--mcp-config", "mcp.json", "--ask", "double"]
    command = StdioServerParameters(command=sys.executable, args=arguments, cwd=tmp_path, env={"EXPORTED": "yes"})
    questions, protocol_errors = [], []

    async def accept(context, params):
        questions.append(params.message)
        return types.ElicitResult(action="accept")

    async def record_error(message):
        protocol_errors.append(message)

    async with Client(command, elicitation_callback=accept, message_handler=record_error) as client:
        await client.call_tool("run_typescript", {"code": "const total = await double(21);"})
        code = 'console.log(total, await my_settings.read("EXPORTED"), await my_settings.read("DERIVED"));'
        assert (await client.call_tool("run_typescript", {"code": code})).content[0].text == "42 yes yes!"
    assert (questions, protocol_errors) == (['Allow double({"number": 21})?'], [])


async def test_http_server_requires_its_token():
    arguments = ["-m", "forerun", "mcp", "--http", "--port", "0"]
    environment = os.environ | {"FORERUN_MCP_TOKEN": "key"}
    process = await asyncio.create_subprocess_exec(
        sys.executable, *arguments, env=environment, stderr=asyncio.subprocess.PIPE
    )
    try:
        url = (await process.stderr.readline()).decode().split()[-1]
        async with connect(url, headers={"Authorization": "Bearer key"}) as tools:
            assert await tools["run_typescript"]({"code": "console.log(6 * 7);"}) == "42"
        async with AsyncExitStack() as stack:
            with pytest.raises(ValueError, match="--mcp server=http"):
                await connect_servers([f"server={url}"], [], stack)
    finally:
        process.terminate()
        await process.wait()


async def test_config_connects_to_sse_server(tmp_path):
    server = MCPServer("numbers")
    server.add_tool(lambda: "pong", name="ping")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        http_server = uvicorn.Server(uvicorn.Config(server.sse_app(), log_level="critical", ws="none"))
        task = asyncio.create_task(http_server.serve([listener]))
        entry = {"type": "sse", "url": f"http://127.0.0.1:{listener.getsockname()[1]}/sse"}
        (path := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"remote": entry}}))
        async with AsyncExitStack() as stack:
            assert await (await connect_servers([], [str(path)], stack))["remote"]["ping"]({}) == "pong"
        http_server.should_exit = True
        await task


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--port", "1"], "require --http"), (["--http", "--host", "example.invalid"], "FORERUN_MCP_TOKEN")],
)
def test_invalid_options_are_refused(capsys, monkeypatch, arguments, message):
    monkeypatch.delenv("FORERUN_MCP_TOKEN", raising=False)
    assert main(["mcp", *arguments]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("platform", "command_line", "expected"),
    [
        ("linux", r"python 'my server.py' a\ b #1", ("python", "my server.py", "a b", "#1")),
        (
            "win32",
            r'"C:\Program Files\node.exe" C:\Ann' "'" r"s\files.js",
            (r"C:\Program Files\node.exe", r"C:\Ann's\files.js"),
        ),
    ],
)
def test_command_line_is_split_by_platform_rules(monkeypatch, platform, command_line, expected):
    monkeypatch.setattr(sys, "platform", platform)
    assert parse_server_spec(f"files={command_line}").command == expected


CONFIG = """{
  // As an editor saves it.
  "mcpServers": {
    "files": { "command": "npx", "args": ["C:\\\\a,]", 8080,], "cwd": "${MISSING:-/srv}" },
    "old": { "command": "x", "disabled": true },
    /* remote */ "import": { "type": "http", "url": "http://127.0.0.1//mcp", "headers": { "X-Key": "${env:KEY}" } },
  },
}"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_config_file_is_read_as_editors_save_it(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("KEY", "secret")
    (path := tmp_path / "mcp.json").write_text(CONFIG, encoding=encoding, newline="\r\n")
    files, remote = read_config(str(path))
    assert (files.name, files.command, files.working_directory) == ("files", ("npx", "C:\\a,]", "8080"), "/srv")
    assert (remote.name, remote.url, remote.headers) == ("import_", "http://127.0.0.1//mcp", {"X-Key": "secret"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "line 1"),
        ("[]", 'with an "mcpServers" object'),
        ('{"mcpServers": {"a": {}}}', """server 'a': expected an object with a "command" or a "url\""""),
        ('{"mcpServers": {"a": {"command": "x", "args": "y"}}}', '"args" must be a list'),
        ('{"mcpServers": {"a": {"command": "${FORERUN_UNSET}"}}}', "FORERUN_UNSET is not set"),
        ('{"mcpServers": {"a-b": {"command": "x"}, "a_b": {"command": "x"}}}', "already named 'a_b'"),
        ('{"servers": {"a": {"command": "./missing-program"}}}', "server 'a': FileNotFoundError"),
    ],
)
async def test_invalid_config_error_names_cause(tmp_path, content, message):
    (path := tmp_path / "mcp.json").write_text(content)
    async with AsyncExitStack() as stack:
        with pytest.raises(ValueError, match=message):
            await connect_servers([], [str(path)], stack)
