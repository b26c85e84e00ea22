"""The options that give the code its tools and, in `forerun chat` and `forerun serve`, its model."""

import argparse
import asyncio
import fnmatch
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

from forerun import DEFER, threads
from forerun.cli.loading import TOOLS_HELP, load_tools
from forerun.cli.mcp_servers import add_mcp_arguments, connect_servers
from forerun.cli.terminal import UsageError
from forerun.tools import ApprovalRequest, Defer, Tool, tool
from forerun.tools.context import Context

if TYPE_CHECKING:
    from forerun import StreamingExecutor
    from forerun.integrations.assistant import Assistant

type AskUser = Callable[[ApprovalRequest], Awaitable[bool | Defer]]
type ContextFactory = Callable[[AskUser], dict[str, Any]]


def add_tool_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tools", action="append", default=[], metavar="MODULE[:NAME]", help=TOOLS_HELP)
    add_mcp_arguments(parser)
    parser.add_argument("--timezone", metavar="NAME", help="the code's IANA time zone (default: this machine's)")


def add_assistant_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", default=os.environ.get("FORERUN_MODEL"), help="PROVIDER:NAME, as pydantic-ai spells it")
    add_tool_arguments(parser)
    add("--ask", action="append", default=[], metavar="TOOL", help="also ask before these tools, such as 'mail.*'")
    add("--allow", action="append", default=[], metavar="TOOL", help="do not ask before these tools")
    add("--fences", action="store_true", help="run Markdown fences, for a model without tool calls")
    add("--instructions", default="", metavar="TEXT", help="text for the system prompt")
    add("--max-steps", type=int, default=25, metavar="N", help="most replies to one message (default: 25)")


def get_timezone(options: argparse.Namespace) -> str:
    if options.timezone:
        return str(options.timezone)
    import tzlocal

    try:
        return tzlocal.get_localzone_name() or "UTC"
    except (LookupError, OSError, ValueError) as error:
        raise UsageError(f"cannot determine the local time zone ({error}). Name one with --timezone") from error


async def load_context(options: argparse.Namespace, stack: AsyncExitStack) -> tuple[dict[str, object], list[str]]:
    """Load `--tools` and connect to the MCP servers. Return the context, and the names of the servers with tools."""
    context, server_names = load_tools(options.tools), []
    connections = [_connect(spec, stack) for spec in options.mcp]
    if config_paths := getattr(options, "mcp_config", None):
        connections.append(connect_servers([], config_paths, stack))
    for servers in await asyncio.gather(*connections, return_exceptions=True):
        if isinstance(servers, BaseException):
            raise UsageError(str(servers)) if isinstance(servers, ValueError) else servers
        for name, tools in servers.items():
            if context.setdefault(name, tools) is not tools:
                raise UsageError(f"the name {name!r} of an MCP server is already in use")
            server_names += [name] if tools else []
    return context, server_names


async def open_context(options: argparse.Namespace, stack: AsyncExitStack) -> ContextFactory:
    """Like `load_context`, with `--ask` and `--allow` applied. MCP tools need approval by default."""
    context, server_names = await load_context(options, stack)
    return create_context_factory(
        lambda: context, [*options.ask, *(f"{name}.*" for name in server_names)], options.allow
    )


def create_context_factory(
    get_context: Callable[[], Mapping[str, object]], ask: Sequence[str], allow: Sequence[str]
) -> ContextFactory:
    """`ask` and `allow` are patterns of dotted tool names, each of which must match a tool."""
    try:
        names = [".".join(path) for path in Context(get_context()).tools]
    except (TypeError, ValueError) as error:
        raise UsageError(str(error)) from error
    for pattern in (*ask, *allow):
        if not fnmatch.filter(names, pattern):
            raise UsageError(f"no tool is named {pattern}. The tools are: {', '.join(names[:20]) or 'none'}")
    return lambda ask_user: _add_approvals(get_context(), ask_user, ask, allow)


def create_assistant(options: argparse.Namespace, executor: StreamingExecutor) -> Assistant:
    from pydantic_ai.exceptions import UserError

    from forerun.integrations.assistant import Assistant

    settings = {"fences": options.fences, "instructions": options.instructions, "max_steps": options.max_steps}
    try:
        return Assistant(executor, options.model, **settings)
    except (ImportError, UserError, ValueError) as error:
        raise UsageError(str(error)) from error


async def _connect(spec: str, stack: AsyncExitStack) -> dict[str, dict[str, Tool[..., Any]]]:
    return await connect_servers([spec], [], stack)


def _add_approvals(
    context: Mapping[str, object], ask_user: AskUser, ask: Sequence[str], allow: Sequence[str]
) -> dict[str, Any]:
    parts = Context(context)
    for path, original in parts.tools.items():
        name = ".".join(path)
        is_asked, is_allowed = (any(fnmatch.fnmatch(name, pattern) for pattern in group) for group in (ask, allow))
        namespace: Any = parts.data
        for key in path[:-1]:
            namespace = namespace[key]
        needs_approval = original.approve or (is_asked and not is_allowed)
        namespace[path[-1]] = _require_approval(original, ask_user, is_allowed) if needs_approval else original
    return parts.data


def _require_approval(original: Tool[..., Any], ask_user: AskUser, is_allowed: bool) -> Tool[..., Any]:
    async def approve(request: ApprovalRequest) -> bool | Defer:
        # The tool's own rule still applies. What it defers, the user decides even under --allow.
        decision = await threads.call(partial(original.approve, request), in_thread=True) if original.approve else True
        if decision is not True and decision is not DEFER:
            return False
        return (is_allowed and decision is True) or await ask_user(request)

    return tool(original, approve=approve, prefetch=False, speculate=False)
