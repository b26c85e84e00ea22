import os
import shutil
import subprocess
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
import pytest_asyncio
from fastapi import FastAPI
from fastapi.responses import HTMLResponse, Response

from forerun import StreamingExecutor
from forerun.ui import UI, Component
from forerun.web import STATIC, ViewApp
from tests.support.browser import browser, page
from tests.support.web import Network, Site, serve_app

__all__ = ["browser", "page"]

DIRECTORY = Path(__file__).parent
NODE_MODULES = DIRECTORY.parent / "node_modules"
STARS = Component("Stars", value=int, onRate=Callable[[int], None])

# Has no content security policy, so only the renderer and Python's checks confine the view.
HOST_PAGE = """<!doctype html><meta charset=utf-8><title>Host</title><link rel=icon href="data:,">
<link rel=stylesheet href=/view/static/view.css>
<header id=outside class="hidden p-8"><input id=outside-field></header><main></main>
<script type=module src=/host.js></script>"""
PLAIN_HOST_SCRIPT = """import components from "/view/components.js";
import { connectStore, createView } from "/view/static/view.js";
document.querySelector("main").append(createView(connectStore(`/view/socket${location.search}`), components));"""


@pytest.fixture
async def site():
    async with AsyncExitStack() as stack:
        yield Site(stack)


@pytest.fixture(scope="session")
def react_host_script():
    """Built as a host would build it, with React's development checks."""
    if not (esbuild := shutil.which("esbuild", path=NODE_MODULES / ".bin")):
        pytest.skip("the React host needs: npm install --prefix tests")
    command = [esbuild, "react_host.jsx", "--bundle", "--jsx=automatic", f"--alias:forerun={STATIC}"]
    environment = {**os.environ, "NODE_PATH": str(NODE_MODULES)}
    return subprocess.run(command, cwd=DIRECTORY, env=environment, stdout=subprocess.PIPE, check=True).stdout


@dataclass
class OpenView:
    executor: StreamingExecutor
    network: Network
    url: str

    async def run(self, code):
        result = await self.executor.run(code).result
        assert result.error is None, str(result)
        return result


@pytest_asyncio.fixture(loop_scope="module")
async def open_view(page, request):
    """Opens a new executor's view in `page`, and runs `code`. `host` is "page" (ViewApp's own), "plain" or "react"."""
    async with AsyncExitStack() as stack:

        async def open_view(code="", *, host="page", round_trip_ms=0, origins=(), **tools):
            ui = UI(components=[STARS], origins=origins)
            executor = await stack.enter_async_context(StreamingExecutor(ui=ui, context=tools))
            script = request.getfixturevalue("react_host_script") if host == "react" else PLAIN_HOST_SCRIPT
            host_app, view_app = FastAPI(), ViewApp(executor, components=DIRECTORY / "host_components.js")
            host_app.mount("/view", view_app)
            host_app.add_route("/", lambda _: HTMLResponse(HOST_PAGE))
            host_app.add_route("/host.js", lambda _: Response(script, media_type="text/javascript"))
            network = Network(host_app, round_trip_ms / 1000)
            view = OpenView(executor, network, await stack.enter_async_context(serve_app(network)))
            stack.push_async_callback(page.close)
            if code:
                await view.run(code)
            await page.goto(f"{view.url}{'/view/' if host == 'page' else '/'}?token={view_app.access.token}")
            return view

        yield open_view
