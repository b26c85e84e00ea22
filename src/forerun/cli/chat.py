"""`forerun chat`: a terminal assistant that acts by writing code."""

import argparse
import asyncio
import signal
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from forerun import ConversionError, StreamingExecutor
from forerun.agent.events import TurnEnded
from forerun.cli.chat_options import add_assistant_arguments, create_assistant, get_timezone, open_context
from forerun.cli.chat_screen import Screen
from forerun.cli.terminal import UsageError, redirect_log

if TYPE_CHECKING:
    from forerun.integrations.assistant import Assistant

_EXIT_STATUSES = {"completed": 0, "cancelled": 130}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", nargs="?", metavar="PROMPT", help="answer this one message and exit")
    add_assistant_arguments(parser)


async def run_command(options: argparse.Namespace) -> int:
    if not options.model:
        raise UsageError("name a model with --model PROVIDER:NAME, or set FORERUN_MODEL")
    async with AsyncExitStack() as stack:
        screen, create_context = Screen(), await open_context(options, stack)
        stack.enter_context(redirect_log(screen.print_error))
        try:
            executor = StreamingExecutor(context=create_context(screen.ask_approval), timezone=get_timezone(options))
        except (ConversionError, ValueError) as error:
            raise UsageError(str(error).removeprefix("StreamingExecutor: ")) from error
        assistant = create_assistant(options, executor)
        await stack.enter_async_context(executor)
        if options.prompt is not None:
            return await _answer_prompt(assistant, options.prompt, screen)
        status = 0
        while (prompt := await screen.read_line("> ")) is not None:
            if prompt.strip():
                status = await _answer_prompt(assistant, prompt, screen)
        return status


async def _answer_prompt(assistant: Assistant, prompt: str, screen: Screen) -> int:
    """Return the exit status. Ctrl-C stops this answer, not the conversation."""
    turn, loop, status = assistant.stream(prompt), asyncio.get_running_loop(), 1
    previous_handler = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(turn.cancel))
    try:
        async for event in turn:
            screen.print_event(event)
            if isinstance(event, TurnEnded):
                status = _EXIT_STATUSES.get(event.status, 1)
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    return status
