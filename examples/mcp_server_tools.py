"""Call an MCP server's tools from TypeScript. This file starts itself as the server, so it needs no network.

pip install ".[mcp]"
python examples/mcp_server_tools.py
"""

import asyncio
import sys

from mcp import StdioServerParameters
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

from forerun import ApprovalRequest, StreamingExecutor
from forerun.integrations.mcp import connect

CODE = """
const stock = await shop.list_stock();
for (const [item, count] of Object.entries(stock)) {
  if (count < 5) console.log(await shop.order({ item, count: 5 - count }));
}
"""

server = MCPServer("shop")


@server.tool(name="list-stock", annotations=ToolAnnotations(read_only_hint=True))
def list_stock() -> dict[str, int]:
    """How many of each item are left."""
    return {"pens": 12, "paper": 2}


@server.tool()
def order(item: str, count: int) -> str:
    """Order more of an item."""
    return f"Ordered {count} of {item}"


def approve(request: ApprovalRequest) -> bool:
    print("Approving", request.name, request.arguments)
    return True


async def main() -> None:
    command = StdioServerParameters(command=sys.executable, args=[__file__, "serve"])
    async with (
        connect(command, trust_read_only=True, approve=approve) as shop,
        StreamingExecutor(context={"shop": shop}) as executor,
    ):
        print(executor.instructions(), end="\n\n")
        print(await executor.run(CODE).result)


if __name__ == "__main__":
    if sys.argv[1:] == ["serve"]:
        server.run()
    else:
        asyncio.run(main())
