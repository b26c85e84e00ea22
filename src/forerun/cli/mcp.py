"""`forerun mcp`: serves `run_typescript` over MCP, on standard input and output or over HTTP."""

import argparse
import contextlib
import os
import secrets
import socket
import sys
from typing import TYPE_CHECKING, Any

from forerun import DEFER, ApprovalRequest
from forerun.cli.chat_options import add_tool_arguments, create_context_factory, get_timezone, load_context
from forerun.cli.terminal import UsageError

if TYPE_CHECKING:
    from mcp.server import Server
    from starlette.types import ASGIApp, Receive, Scope, Send

_TOKEN_VARIABLE = "FORERUN_MCP_TOKEN"
_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_tool_arguments(parser)
    add = parser.add_argument
    add("--ask", action="append", default=[], metavar="TOOL", help="ask the user before these tools, such as 'mail.*'")
    add("--allow", action="append", default=[], metavar="TOOL", help="exceptions to --ask")
    add("--http", action="store_true", help="serve Streamable HTTP at /mcp instead of standard input and output")
    add("--host", help=f"with --http, the address (default: 127.0.0.1). Any other requires ${_TOKEN_VARIABLE}")
    add("--port", type=int, help="with --http, the port (default: 8000), or 0 for any free one")


async def run_command(options: argparse.Namespace) -> int:
    from forerun.integrations.mcp import create_server

    if not options.http and (options.host or options.port is not None):
        raise UsageError("--host and --port require --http")
    async with contextlib.AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(options)) if options.http else None
        with contextlib.redirect_stdout(sys.stderr):  # A module that prints on import would corrupt the protocol.
            context, _ = await load_context(options, stack)
        context = create_context_factory(lambda: context, options.ask, options.allow)(_defer_to_client)
        try:
            server = create_server(context, timezone=get_timezone(options))
        except (TypeError, ValueError) as error:
            raise UsageError(str(error)) from error
        await (_serve_http(server, listener) if listener else _serve_stdio(server))
    return 0


async def _defer_to_client(request: ApprovalRequest) -> Any:
    """The server turns a deferred call into an elicitation."""
    return DEFER


def _listen(options: argparse.Namespace) -> socket.socket:
    host, port = options.host or "127.0.0.1", 8000 if options.port is None else options.port
    if host not in _LOOPBACK_HOSTS and not os.environ.get(_TOKEN_VARIABLE):
        raise UsageError(f"--host {host} lets other machines call your tools. Set {_TOKEN_VARIABLE} to a bearer token")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise UsageError(f"cannot listen on {host}, port {port}: {error}") from error


async def _serve_stdio(server: Server[Any]) -> None:
    from mcp.server.stdio import stdio_server

    async with stdio_server() as (read_stream, write_stream):
        await server.run(read_stream, write_stream, server.create_initialization_options())


async def _serve_http(server: Server[Any], listener: socket.socket) -> None:
    import uvicorn

    host, port = listener.getsockname()[:2]
    app: ASGIApp = server.streamable_http_app(host=host)  # On loopback, this also checks the Host and Origin headers.
    if token := os.environ.get(_TOKEN_VARIABLE):
        app = _require_token(app, token)
    print(f"Serving MCP at http://{f'[{host}]' if ':' in host else host}:{port}/mcp", file=sys.stderr, flush=True)
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=2)
    await uvicorn.Server(config).serve([listener])


def _require_token(app: ASGIApp, token: str) -> ASGIApp:
    from starlette.responses import PlainTextResponse

    async def check_token(scope: Scope, receive: Receive, send: Send) -> None:
        header = dict(scope.get("headers", ())).get(b"authorization", b"")
        if scope["type"] == "lifespan" or secrets.compare_digest(header, f"Bearer {token}".encode()):
            await app(scope, receive, send)
        else:
            await PlainTextResponse("Unauthorized", 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

    return check_token
