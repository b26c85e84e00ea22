"""An MCP server's tools as a namespace for `context`."""

import json
from base64 import b64decode
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial
from typing import Any, Unpack

from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError, SessionNotFoundError

from forerun.integrations.mcp.connection import Connection, list_tools
from forerun.tools import CallRefusedError, Tool, ToolError, UnknownOutcomeError
from forerun.tools.definition import ToolOptions
from forerun.tools.identifiers import to_identifier

type Namespace = dict[str, Tool[..., Any]]
type _CallTool = Callable[[str, dict[str, Any]], Awaitable[types.CallToolResult]]

# The SDK's message for an HTTP error without a JSON-RPC body, such as a gateway's timeout.
_HTTP_ERROR_MESSAGE = "Server returned an error response"


@asynccontextmanager
async def connect(
    server: Any,
    *,
    headers: Mapping[str, str] | None = None,
    trust_read_only: bool = False,
    rename: Mapping[str, str] | None = None,
    **options: Unpack[ToolOptions],
) -> AsyncIterator[Namespace]:
    """Connect to a URL, `StdioServerParameters` or anything else that `mcp.Client` takes, and yield its tools.

    `headers` are sent with each request to a URL. The other arguments are as for `mcp_tools`.
    """
    is_url = isinstance(server, str)
    if is_url and not server.lower().startswith(("http://", "https://")):
        raise ValueError("connect() takes a str as an http(s) URL. To start a command, pass mcp.StdioServerParameters.")
    if headers and not is_url:
        raise ValueError("connect(headers=...) applies only to a URL")
    create_client = partial(_open_http_client, server, headers or {}) if is_url else partial(Client, server)
    async with aclosing(Connection(create_client, can_renew=is_url)) as connection:
        yield _build_namespace(await connection.list_tools(), connection.call_tool, trust_read_only, rename, options)


async def mcp_tools(
    client: Client,
    *,
    trust_read_only: bool = False,
    rename: Mapping[str, str] | None = None,
    **options: Unpack[ToolOptions],
) -> Namespace:
    """Return the tools of an open client, by the names that the code uses.

    Args:
        trust_read_only: Trust this server's `readOnlyHint`: such tools are prefetched and need no approval.
            `speculate=True` then applies only to them.
        rename: Names for the code, by the server's names. Otherwise `get-user` becomes `get_user`.
        options: As for `tool`, such as `approve`.
    """
    return _build_namespace(await list_tools(client), client.call_tool, trust_read_only, rename, options)


@asynccontextmanager
async def _open_http_client(url: str, headers: Mapping[str, str]) -> AsyncIterator[Client]:
    async with create_mcp_http_client(headers=dict(headers)) as http_client:
        # A failed request should fail that call, and leave the connection usable.
        transport = streamable_http_client(url, http_client=http_client, keep_open_on_network_error=True)
        async with Client(transport) as client:
            yield client


def _build_namespace(
    definitions: list[types.Tool],
    call_tool: _CallTool,
    trust_read_only: bool,
    rename: Mapping[str, str] | None,
    options: ToolOptions,
) -> Namespace:
    rename = rename or {}
    if unknown_names := rename.keys() - {definition.name for definition in definitions}:
        raise ValueError(f"rename= mentions tools that the MCP server does not have: {sorted(unknown_names)}")
    read_options = options | ToolOptions(prefetch=True, after_complete=False, approve=None)
    other_options = options | ToolOptions(speculate=False) if trust_read_only else options
    namespace: Namespace = {}
    server_names: dict[str, str] = {}
    for definition in definitions:
        name = rename.get(definition.name) or to_identifier(definition.name)
        if name in server_names:
            raise ValueError(
                f"The MCP tools {server_names[name]!r} and {definition.name!r} would both be named {name!r}; "
                f"pass rename={{{definition.name!r}: 'another_name'}}"
            )
        server_names[name] = definition.name
        is_read = trust_read_only and definition.annotations is not None and definition.annotations.read_only_hint
        namespace[name] = _build_tool(call_tool, definition, read_options if is_read else other_options)
    return namespace


def _build_tool(call_tool: _CallTool, definition: types.Tool, options: ToolOptions) -> Tool[..., Any]:
    schema = definition.output_schema or {}
    # Servers wrap what is not an object as {"result": ...}, because older protocol versions allow only objects.
    is_wrapped = list(schema.get("properties", ())) == schema.get("required") == ["result"]
    if is_wrapped:
        definitions: dict[str, Any] = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
        schema = {"allOf": [schema["properties"]["result"]], **definitions}

    async def call(arguments: dict[str, Any]) -> object:
        try:
            result = await call_tool(definition.name, arguments)
        except ToolError:
            raise
        except Exception as error:
            raise _convert_error(definition.name, error) from error
        if result.is_error:
            raise ToolError(_get_error_text(result) or f"{definition.name} failed")
        if result.structured_content is not None:
            return result.structured_content["result"] if is_wrapped else result.structured_content
        values = [_convert_block(block) for block in result.content]
        return values[0] if len(values) == 1 else values or None

    description: ToolOptions = {"description": definition.description or definition.title or ""}
    return Tool.from_schema(call, definition.input_schema, output_schema=schema, **(description | options))


def _convert_error(name: str, error: Exception) -> ToolError:
    """Only the server's own answer shows that a call failed. After anything else, it may have run."""
    match error:
        case SessionNotFoundError():
            return CallRefusedError(f"The MCP session has expired, so {name} did not run")
        case RequestTimeoutError():
            reason = "The MCP request timed out"
        case ConnectionClosedError():
            reason = "The MCP connection closed"
        case MCPError() if (
            error.code in (types.REQUEST_TIMEOUT, types.PARSE_ERROR) or error.message == _HTTP_ERROR_MESSAGE
        ):
            reason = error.message.removesuffix(".")
        case MCPError():
            return ToolError(error.message)
        case _:
            reason = "The MCP server gave no valid result"
    return UnknownOutcomeError(f"{reason}, so {name} may or may not have run. Check before you call it again")


def _get_error_text(result: types.CallToolResult) -> str:
    text = "\n".join(block.text for block in result.content if isinstance(block, types.TextContent))
    return text or (json.dumps(result.structured_content) if result.structured_content else "")


def _convert_block(block: types.ContentBlock) -> object:
    if isinstance(block, types.TextContent):
        # Servers without structured output put their JSON in text.
        if block.text.lstrip().startswith(("{", "[")):
            with suppress(ValueError):
                return json.loads(block.text)
        return block.text
    fields = block.model_dump(mode="json", by_alias=True, exclude_none=True)
    if isinstance(block, types.ImageContent | types.AudioContent):
        fields["data"] = b64decode(block.data)
    elif isinstance(block, types.EmbeddedResource) and isinstance(block.resource, types.BlobResourceContents):
        fields["resource"]["blob"] = b64decode(block.resource.blob)
    return fields
