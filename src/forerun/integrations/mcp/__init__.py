"""MCP in both directions: a server's tools as a namespace for `context`, and forerun itself as a server."""

from forerun.extras import require_extra

with require_extra("mcp"):
    from forerun.integrations.mcp.client import connect, mcp_tools
    from forerun.integrations.mcp.server import create_server

__all__ = ["connect", "create_server", "mcp_tools"]
