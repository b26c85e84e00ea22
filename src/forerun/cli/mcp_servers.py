"""The MCP servers that `--mcp` and `--mcp-config` name."""

import argparse
import asyncio
import json
import os
import re
import shlex
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, NamedTuple

from forerun.reserved_words import RESERVED_WORDS
from forerun.tools import Tool
from forerun.tools.identifiers import to_identifier

_CONNECT_TIMEOUT_SECONDS = 120  # `npx` and `uvx` may first have to download the server.
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
# Editors allow comments and trailing commas in this file. A string is matched first, so that it is kept.
_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*")|,(?=\s*[}\]])')


class ServerConfig(NamedTuple):
    name: str
    source: str
    """The option that defines the server, for error messages."""
    url: str = ""
    is_sse: bool = False
    headers: dict[str, str] | None = None
    command: tuple[str, ...] = ()
    environment: dict[str, str] | None = None
    working_directory: str | None = None


def add_mcp_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--mcp", action="append", default=[], metavar="NAME=SERVER", help="an MCP server's URL or command line")
    add("--mcp-config", action="append", default=[], metavar="FILE", help='a JSON file with an "mcpServers" object')


async def connect_servers(
    specs: list[str], config_paths: list[str], stack: AsyncExitStack
) -> dict[str, dict[str, Tool[..., Any]]]:
    """Connect to every server concurrently, and return their tools by server name. Raise ValueError for the user."""
    configs: dict[str, ServerConfig] = {}
    for config in [*map(parse_server_spec, specs), *(item for path in config_paths for item in read_config(path))]:
        if configs.setdefault(config.name, config) is not config:
            raise ValueError(f"{config.source}: another MCP server is already named {config.name!r}")
    try:
        async with asyncio.TaskGroup() as group:
            tasks = {name: group.create_task(_connect_server(config, stack)) for name, config in configs.items()}
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return {name: task.result() for name, task in tasks.items()}


def parse_server_spec(spec: str) -> ServerConfig:
    name, _, target = spec.partition("=")
    source, target = f"--mcp {spec}", target.strip()
    if not (name.isidentifier() and target):
        raise ValueError(f"{source}: expected NAME=URL or NAME=COMMAND, where NAME is what the code calls it")
    if target.lower().startswith(("http://", "https://")):
        return ServerConfig(name, source, url=target)
    lexer = shlex.shlex(target, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":  # A backslash separates directories, and an apostrophe is an ordinary character.
        lexer.escape, lexer.quotes = "", '"'
    try:
        return ServerConfig(name, source, command=tuple(lexer))
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def read_config(path: str) -> list[ServerConfig]:
    """Read a file in the format of Claude Desktop, Claude Code, Cursor or VS Code."""
    try:
        data = Path(path).expanduser().read_bytes()
        text = data.decode(json.detect_encoding(data))
        document = json.loads(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)))
    except (OSError, ValueError) as error:
        raise ValueError(f"--mcp-config {path}: {error}") from None
    servers = document.get("mcpServers", document.get("servers")) if isinstance(document, dict) else None
    if not isinstance(servers, dict):
        raise ValueError(f'--mcp-config {path}: expected a JSON object with an "mcpServers" object')
    configs = []
    for name, entry in servers.items():
        source = f"--mcp-config {path}, server {name!r}"
        try:
            if not (isinstance(entry, dict) and entry.get("disabled") is True):
                configs.append(_parse_entry(name, source, entry))
        except ValueError as error:
            raise ValueError(f"{source}: {error}") from None
    return configs


def _parse_entry(name: str, source: str, entry: Any) -> ServerConfig:
    name = to_identifier(name) + "_" * (name in RESERVED_WORDS)
    match entry:
        case {"command": str(command)}:
            arguments = [_expand_variables(item) for item in _get_field(entry, "args", list)]
            environment = {key: _expand_variables(item) for key, item in _get_field(entry, "env", dict).items()}
            directory = _expand_variables(_get_field(entry, "cwd", str)) or None
            command_line = (_expand_variables(command), *arguments)
            return ServerConfig(
                name, source, command=command_line, environment=environment, working_directory=directory
            )
        case {"url": str(url)} | {"serverUrl": str(url)} | {"httpUrl": str(url)}:
            headers = {key: _expand_variables(item) for key, item in _get_field(entry, "headers", dict).items()}
            return ServerConfig(name, source, _expand_variables(url), entry.get("type") == "sse", headers)
    raise ValueError('expected an object with a "command" or a "url"')


def _get_field(entry: dict[str, Any], key: str, kind: type[Any]) -> Any:
    value = entry.get(key) or kind()
    if not isinstance(value, kind):
        raise ValueError(f'"{key}" must be a {kind.__name__}, not a {type(value).__name__}')
    return value


def _expand_variables(value: object) -> str:
    """Replace `${NAME}`, `${env:NAME}` and `${NAME:-default}`. A number or a boolean becomes its JSON text."""

    def read_variable(match: re.Match[str]) -> str:
        text = os.environ.get(match[1], match[2])
        if text is None:
            raise ValueError(f"the environment variable {match[1]} is not set")
        return text

    return _VARIABLE.sub(read_variable, value) if isinstance(value, str) else json.dumps(value)


async def _connect_server(config: ServerConfig, stack: AsyncExitStack) -> dict[str, Tool[..., Any]]:
    from mcp import StdioServerParameters
    from mcp.client.sse import sse_client

    from forerun.integrations.mcp import connect

    if config.is_sse:
        connection = connect(sse_client(config.url, headers=config.headers))
    elif config.url:
        connection = connect(config.url, headers=config.headers)
    else:
        # The SDK passes on only a few variables, and a stdio server reads its credentials from the environment.
        environment = {**os.environ, **(config.environment or {})}
        command, *args = config.command
        connection = connect(
            StdioServerParameters(command=command, args=args, env=environment, cwd=config.working_directory)
        )
    try:
        async with asyncio.timeout(_CONNECT_TIMEOUT_SECONDS):
            return await stack.enter_async_context(connection)
    except TimeoutError:
        raise ValueError(f"{config.source}: the server did not answer within {_CONNECT_TIMEOUT_SECONDS} s") from None
    except Exception as error:
        raise ValueError(f"{config.source}: {type(error).__name__}: {error}") from error
