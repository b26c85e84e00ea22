"""An MCP server that offers `run_typescript`, with one executor for each client."""

from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from forerun import StreamingExecutor
from forerun.integrations.mcp.client_session import AskUser, ClientSession, build_text_result
from forerun.integrations.mcp.elicitation import PendingCall, Response
from forerun.tool_name import TOOL_NAME

_NO_SESSION = "Variables do not last between calls, because this MCP client's protocol version has no sessions."

type _Request = ServerRequestContext[Any, Any]


def create_server(context: Mapping[str, object] | None = None, **options: Any) -> Server[Any]:
    """Return a server for any transport of the MCP SDK. `options` are for each client's `StreamingExecutor`."""
    if "session_id" in options:
        raise TypeError("create_server() gives each client its own session, so it takes no session_id")
    create_executor = partial(StreamingExecutor, context=context, **options)
    definition = create_executor().tool_definition("anthropic")
    tool = types.Tool(name=TOOL_NAME, description=definition["description"], input_schema=definition["input_schema"])
    waiting_calls: dict[str, PendingCall] = {}

    async def list_tools(request: _Request, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool])

    async def call_tool(request: _Request, params: types.CallToolRequestParams) -> Response:
        if params.name != TOOL_NAME:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool named {params.name!r}")
        if params.request_state is not None:  # This request repeats an earlier one, so its code must not run again.
            if call := waiting_calls.pop(params.request_state, None):
                return await call.wait_for_response(params.input_responses or {})
            message = "The answer came too late, so the calls that waited were denied. The calls before them have run."
            return build_text_result(message, is_error=True)
        code = (params.arguments or {}).get("code")
        if not isinstance(code, str) or len(params.arguments or {}) > 1:
            return build_text_result(f"{TOOL_NAME} takes one argument, `code`, which is a string.", is_error=True)
        session = get_session(request)
        run = partial(session.run_code if session else run_without_session, code)
        return await PendingCall(run, request, waiting_calls).wait_for_response()

    def get_session(request: _Request) -> ClientSession | None:
        if request.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS:
            # The SDK gives a handler no public access to the connection, which ends with the client's session.
            connection = request.session._connection
            if "forerun" not in connection.state:
                connection.state["forerun"] = ClientSession(create_executor())
                connection.exit_stack.push_async_callback(connection.state["forerun"].aclose)
            session: ClientSession = connection.state["forerun"]
            return session
        if request.request is not None:  # An HTTP request that identifies no client.
            return None
        sessions: list[ClientSession] = request.lifespan_context  # Other transports have one client for each lifespan.
        if not sessions:
            sessions.append(ClientSession(create_executor()))
        return sessions[0]

    async def run_without_session(code: str, ask_user: AskUser) -> types.CallToolResult:
        async with aclosing(ClientSession(create_executor(), _NO_SESSION)) as session:
            return await session.run_code(code, ask_user)

    server = Server(
        "forerun",
        version=version("forerun"),
        lifespan=_close_sessions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.add_request_handler("server/discover", types.RequestParams, _discover)
    return server


async def _discover(request: _Request, params: object) -> types.DiscoverResult:
    """Over HTTP, advertise only the protocol versions that have sessions, so that a client selects one."""
    versions = MODERN_PROTOCOL_VERSIONS if request.request is None else HANDSHAKE_PROTOCOL_VERSIONS
    capabilities = types.ServerCapabilities(tools=types.ToolsCapability())
    return types.DiscoverResult(supported_versions=list(versions), capabilities=capabilities)


@asynccontextmanager
async def _close_sessions(server: object) -> AsyncIterator[list[ClientSession]]:
    sessions: list[ClientSession] = []
    try:
        yield sessions
    finally:
        for session in sessions:
            await session.aclose()
