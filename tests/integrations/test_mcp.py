import asyncio
import json
import socket
import sys
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import uvicorn
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.server import MCPServer, Server
from mcp.server.mcpserver import Image
from mcp.server.mcpserver.exceptions import ToolError as ServerToolError
from pydantic import BaseModel

from forerun import StreamingExecutor
from forerun.integrations.mcp import connect, mcp_tools
from forerun.tools import ToolError, ToolRegistry, UnknownOutcomeError
from forerun.values import undefined
from tests.support.tools import check_types


class Book(BaseModel):
    title: str
    year: int


def create_library():
    server = MCPServer("library")

    @server.tool(name="find-books", annotations=types.ToolAnnotations(read_only_hint=True))
    def find_books(query: str, limit: int = 2) -> list[Book]:
        """Find books by title."""
        return [Book(title=query, year=2000 + n) for n in range(limit)]

    @server.tool(name="books.lend")
    def lend(title: str, until: datetime) -> Book:
        if title == "Ulysses":
            raise ServerToolError("Ulysses is out")
        return Book(title=title, year=until.year)

    @server.tool(name="2nd")
    def untyped():
        return {"shelves": 3}

    @server.tool()
    def cover():
        return ["[front]", Image(data=b"\x89PNG", format="png")]

    return server


def create_paged_server(pages, answer=None):
    """A server with the given pages of tool names, by cursor, whose calls all go to `answer`."""

    async def list_tools(context, params):
        names, next_cursor = pages[params.cursor if params else None]
        schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
        tools = [types.Tool(name=name, input_schema={"type": "object"}, output_schema=schema) for name in names]
        return types.ListToolsResult(tools=tools, next_cursor=next_cursor)

    async def call_tool(context, params):
        return answer()

    return Server("paged", on_list_tools=list_tools, on_call_tool=call_tool)


async def call_tool(tools, name, *args):
    return await ToolRegistry({"server": tools}).bind(f"server.{name}", list(args)).invoke()


async def test_results_arrive_as_values():
    async with connect(create_library()) as tools:
        assert list(tools) == ["find_books", "books_lend", "_2nd", "cover"]
        books = await call_tool(tools, "find_books", {"query": "Emma", "limit": undefined})
        assert books == [{"title": "Emma", "year": 2000}, {"title": "Emma", "year": 2001}]
        lent = await call_tool(tools, "books_lend", {"title": "Emma", "until": datetime(2031, 1, 1, tzinfo=UTC)})
        assert lent == {"title": "Emma", "year": 2031}
        assert await call_tool(tools, "_2nd") == {"shelves": 3}
        assert await call_tool(tools, "cover") == [
            "[front]",
            {"type": "image", "data": b"\x89PNG", "mimeType": "image/png"},
        ]


async def test_failures_are_tool_errors():
    async with connect(create_library()) as tools:
        with pytest.raises(ToolError, match="Ulysses is out"):
            await call_tool(tools, "books_lend", {"title": "Ulysses", "until": "2031-01-01"})
        with pytest.raises(ToolError, match="limit"):
            await call_tool(tools, "find_books", {"query": "a", "limit": "many"})
        with pytest.raises(ToolError, match="until is required"):
            await call_tool(tools, "books_lend", {"title": "Emma"})


async def test_protocol_errors_and_invalid_results():
    def refuse():
        raise MCPError(types.INVALID_PARAMS, "not today")

    def return_invalid_result():
        return types.CallToolResult(content=[], structured_content={"n": "one"})

    for answer, message in [(refuse, "not today"), (return_invalid_result, "may or may not have run")]:
        async with connect(create_paged_server({None: (["a"], None)}, answer)) as tools:
            with pytest.raises(ToolError, match=message):
                await call_tool(tools, "a")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_every_page_is_read(mode):
    async with Client(
        create_paged_server({None: (["a"], "1"), "1": ([], "2"), "2": (["b"], None)}), mode=mode
    ) as client:
        assert list(await mcp_tools(client)) == ["a", "b"]


async def test_repeated_cursor_raises():
    with pytest.raises(ValueError, match="never ends"):
        async with connect(create_paged_server({None: (["a"], "1"), "1": (["b"], "1")})):
            pass


async def test_name_clash_raises_unless_renamed():
    async with Client(create_paged_server({None: (["get-user", "get.user"], None)})) as client:
        with pytest.raises(ValueError, match=r"'get-user' and 'get.user' would both be named 'get_user'"):
            await mcp_tools(client)
        assert list(await mcp_tools(client, rename={"get.user": "getUser"})) == ["get_user", "getUser"]
        with pytest.raises(ValueError, match="does not have"):
            await mcp_tools(client, rename={"typo": "x"})


async def test_hints_count_only_when_trusted():
    def approve(request):
        return False

    async with Client(create_library()) as client:
        untrusted = await mcp_tools(client, approve=approve)
        trusted = await mcp_tools(client, approve=approve, trust_read_only=True)
        speculative = await mcp_tools(client, trust_read_only=True, speculate=True)
    assert (untrusted["find_books"].prefetch, untrusted["find_books"].approve) == (False, approve)
    assert (trusted["find_books"].prefetch, trusted["find_books"].approve) == (True, None)
    assert [name for name, found in speculative.items() if found.prefetch and found.speculate] == ["find_books"]
    assert (trusted["books_lend"].prefetch, trusted["books_lend"].approve) == (False, approve)


async def test_exception_in_block_is_not_wrapped():
    with pytest.raises(KeyError):
        async with connect(create_library()):
            raise KeyError


async def test_declarations_check(tmp_path):
    async with connect(create_library()) as tools:
        declarations = ToolRegistry({"library": tools}).build_declarations()
    assert "Find books by title." in declarations
    program = """
        const books = await library.find_books({ query: "Emma" });
        const year: number = (await library.books_lend({ title: books[0].title, until: "2031-01-01" })).year;
        await library._2nd();
        // @ts-expect-error
        books[0].author;
    """
    check_types(tmp_path, declarations, program)


async def test_server_process_exit_is_unknown_outcome():
    source = """if True:
        import os
        from mcp.server import MCPServer
        server = MCPServer("test")
        @server.tool()
        def add(a: int, b: int) -> int: return a + b
        @server.tool()
        def exit_process(): os._exit(1)
        server.run()
    """
    async with connect(StdioServerParameters(command=sys.executable, args=["-c", source])) as tools:
        assert await call_tool(tools, "add", {"a": 1, "b": 2}) == 3
        with pytest.raises(UnknownOutcomeError, match="may or may not have run"):
            await call_tool(tools, "exit_process")


async def test_http_server_shutdown_is_unknown_outcome():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server = uvicorn.Server(uvicorn.Config(create_library().streamable_http_app(), log_level="critical", ws="none"))
        serving = asyncio.create_task(server.serve([listener]))
        async with connect(url) as tools:
            assert await call_tool(tools, "_2nd") == {"shelves": 3}
            server.should_exit = True
            await serving
            with pytest.raises(UnknownOutcomeError, match="may or may not have run"):
                await call_tool(tools, "_2nd")


async def test_names_keep_the_letters_of_any_script():
    server = MCPServer("names")
    for name in ("検索", "予約", "2ème-essai"):
        server.add_tool(lambda: 1, name=name)
    async with connect(server) as namespace:
        assert list(namespace) == ["検索", "予約", "_2ème_essai"]


async def test_command_line_string_is_refused():
    with pytest.raises(ValueError, match="StdioServerParameters"):
        async with connect("python server.py"):
            pytest.fail("connected")


async def test_mcp_tools_start_while_code_streams():
    approval_requested = asyncio.Event()

    async def approve(request):
        approval_requested.set()
        return True

    async def stream_code():
        yield 'const [book] = await books.find_books({ query: "Emma" });'
        yield "const lent = await books.books_lend({ title: book.title, until: new Date(0) });"
        await approval_requested.wait()
        yield 'console.log(lent); await books.books_lend({ title: "Ulysses", until: new Date(0), dryRun: true });'

    connection = connect(create_library(), trust_read_only=True, approve=approve)
    async with connection as books, StreamingExecutor(context={"books": books}) as executor:
        result = await executor.run(stream_code()).result
    assert "year: 1970" in result.logs
    assert "no key 'dryRun'" in result.error.message


class SessionServer(ThreadingHTTPServer):
    """A server of protocol version 2025-11-25 with the tool `charge`, whose HTTP response comes from `respond`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), SessionHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.session_id, self.session_count, self.charge_count = None, 0, 0
        self.authorizations = set()
        self.respond = lambda: (200, {"result": {"content": []}})


class SessionHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.authorizations.add(self.headers["Authorization"])
        status, fields = 200, {"error": {"code": types.METHOD_NOT_FOUND, "message": "Method not found"}}
        if self.headers["Mcp-Session-Id"] not in (None, server.session_id):
            status, fields = 404, None
        elif "id" not in request:
            status, fields = 202, None
        elif request["method"] == "initialize":
            server.session_count += 1
            server.session_id = str(server.session_count)
            info = {"name": "test", "version": "1"}
            fields = {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}}
        elif request["method"] == "tools/list":
            fields = {"result": {"tools": [{"name": "charge", "inputSchema": {"type": "object"}}]}}
        elif request["method"] == "tools/call":
            server.charge_count += 1
            status, fields = server.respond()
        self.send_response(status)
        if fields:
            self.send_header("Content-Type", "application/json")
        if request["method"] == "initialize":
            self.send_header("Mcp-Session-Id", server.session_id)
        self.end_headers()
        self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **fields}).encode() if fields else b"")

    def do_GET(self):
        self.send_error(405)

    do_DELETE = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def session_server():
    with SessionServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


async def run_charge(tools, code="await charge({});"):
    async with StreamingExecutor(context=tools) as executor:
        return await executor.run(code).result


async def test_expired_session_is_renewed_once_and_no_call_repeats(session_server):
    async with connect(session_server.url, headers={"Authorization": "Bearer key"}) as tools:
        session_server.session_id = None
        result = await run_charge(tools, "await Promise.all([charge({}), charge({}), charge({})]);")
    assert (result.error, session_server.session_count, session_server.charge_count) == (None, 2, 3)
    assert session_server.authorizations == {"Bearer key"}


async def test_expired_session_of_own_client_refuses_call(session_server):
    async with Client(session_server.url) as client:
        tools = await mcp_tools(client)
        session_server.session_id = None
        assert (await run_charge(tools)).calls[0].outcome == "refused"


@pytest.mark.parametrize(
    ("response", "outcome", "message"),
    [
        ((200, {"error": {"code": -32000, "message": "Card declined"}}), "error", "Card declined"),
        ((200, {"result": {"content": [], "isError": True, "structuredContent": {"code": 7}}}), "error", '"code": 7'),
        ((200, {"result": {"content": [{"type": "json"}]}}), "unknown", "may or may not have run"),
        ((504, None), "unknown", "may or may not have run"),
    ],
)
async def test_outcome_reflects_what_server_answered(session_server, response, outcome, message):
    session_server.respond = lambda: response
    async with connect(session_server.url) as tools:
        result = await run_charge(tools)
    assert (result.calls[0].outcome, session_server.charge_count) == (outcome, 1)
    assert message in result.error.message


async def test_timeout_is_unknown_outcome():
    server = MCPServer("slow")
    server.add_tool(asyncio.Event().wait, name="charge")
    async with Client(server, mode="legacy") as client:
        tools = await mcp_tools(client)
        client.session._session_read_timeout_seconds = 0.01
        result = await run_charge(tools)
    assert result.calls[0].outcome == "unknown" and "timed out" in result.error.message
