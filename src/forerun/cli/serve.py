"""`forerun serve`: a chat page on this machine, with a model or with scripted replies."""

import argparse
import json
import os
import secrets
import socket
import sys
from contextlib import AsyncExitStack, aclosing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from forerun import SessionStore, StreamingExecutor
from forerun.cli.chat_options import (
    add_assistant_arguments,
    create_assistant,
    create_context_factory,
    get_timezone,
    open_context,
)
from forerun.cli.samples import create_sample_tools
from forerun.cli.terminal import UsageError, redirect_log
from forerun.journal.store import StoreError
from forerun.ui import UI

if TYPE_CHECKING:
    from forerun.web import ChatApp

_MAX_MESSAGE_BYTES = 2**20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_assistant_arguments(parser)
    add = parser.add_argument
    add("--origin", action="append", default=[], help="let views show images from this origin")
    add("--port", type=int, metavar="N", help="the port on 127.0.0.1 (default: the last one, else a free one)")
    add("--data-dir", type=Path, metavar="PATH", help="where conversations are kept (default: your data directory)")


async def run_command(options: argparse.Namespace) -> int:
    import platformdirs
    import uvicorn
    import websockets  # noqa: F401  Without it uvicorn would start, and refuse every socket.

    data_directory: Path = options.data_dir or platformdirs.user_data_path("forerun", appauthor=False)
    data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    async with AsyncExitStack() as stack:
        stack.enter_context(redirect_log(partial(print, file=sys.stderr)))
        listener, token = _listen_on_loopback(options.port, data_directory / "addresses.json")
        stack.enter_context(listener)
        app = await stack.enter_async_context(aclosing(await _create_app(options, stack, data_directory, token)))

        class Server(uvicorn.Server):
            # After SIGTERM uvicorn raises the signal again, so nothing after `serve` would save the conversations.
            async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
                await super().shutdown(sockets)
                await stack.aclose()

        print(f"Open http://127.0.0.1:{listener.getsockname()[1]}/?token={token}", flush=True)
        # At this level uvicorn logs no addresses, which hold the token.
        config = uvicorn.Config(app, log_level="warning", lifespan="off", ws_max_size=_MAX_MESSAGE_BYTES)
        await Server(config).serve([listener])
    return 0


def _listen_on_loopback(requested_port: int | None, addresses_path: Path) -> tuple[socket.socket, str]:
    """Return the socket and its token. Both are remembered, so that an open page reconnects after a restart."""
    tokens: dict[str, str] = {}  # By port.
    with suppress(FileNotFoundError, ValueError):
        tokens = dict(json.loads(addresses_path.read_bytes()))
    for port in [*map(int, tokens), 0] if requested_port is None else [requested_port]:
        try:
            listener = socket.create_server(("127.0.0.1", port))
            break
        except (OSError, OverflowError) as error:
            if requested_port is not None or not port:
                raise UsageError(f"--port {port}: {error}") from error
    key = str(listener.getsockname()[1])
    if key not in tokens:
        tokens[key] = secrets.token_urlsafe()
        with open(addresses_path, "w", opener=partial(os.open, mode=0o600)) as file:
            json.dump(tokens, file)
    return listener, tokens[key]


async def _create_app(options: argparse.Namespace, stack: AsyncExitStack, data_directory: Path, token: str) -> ChatApp:
    from forerun.cli.scenarios import SCENARIOS
    from forerun.web import Access, ChatApp

    try:
        ui = UI(origins=options.origin)
    except ValueError as error:
        raise UsageError(f"--origin: {error}") from error
    if not (options.tools or options.mcp or options.mcp_config):
        create_samples = partial(create_sample_tools, approve=lambda _request: True)
        create_context = create_context_factory(create_samples, options.ask, options.allow)
    elif options.model:
        create_context = await open_context(options, stack)
    else:
        raise UsageError("tools need a model: name one with --model PROVIDER:NAME, or set FORERUN_MODEL")
    if options.model:  # A wrong name or a missing key should show here, not on the page.
        create_assistant(options, StreamingExecutor())
    try:
        return ChatApp(
            create_context,
            assistant=partial(create_assistant, options) if options.model else None,
            replays=() if options.model else SCENARIOS,
            store=SessionStore(data_directory / "conversations.db"),
            user=lambda _connection: "model" if options.model else "replays",
            label=options.model or "",
            ui=ui,
            options={"timezone": get_timezone(options)},
            access=Access(token=token),
        )
    except (StoreError, ValueError) as error:
        raise UsageError(str(error).removeprefix("StreamingExecutor: ")) from error
