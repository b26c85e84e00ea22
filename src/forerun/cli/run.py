"""`forerun run`: runs a file, or standard input as it arrives."""

import argparse
import asyncio
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import TextIO

from forerun import Result, StreamingExecutor
from forerun.cli.chat_options import add_tool_arguments, get_timezone, load_context
from forerun.cli.files import open_source
from forerun.cli.reports import JsonReport, PlainReport
from forerun.cli.terminal import UsageError, redirect_log
from forerun.sources import from_markdown

_EXIT_STATUSES = {
    "runtime": 1,
    **dict.fromkeys(("parse", "late_declaration", "truncated", "stream"), 3),
    **dict.fromkeys(("timeout", "limit"), 4),
    **dict.fromkeys(("crash", "store"), 5),
    "cancelled": 130,
}


def _parse_size(text: str) -> int:
    from pydantic import ByteSize, TypeAdapter

    return int(TypeAdapter(ByteSize).validate_python(text))


_LIMITS: dict[str, tuple[Callable[[str], float], str]] = {
    "timeout": (float, "SECONDS"),
    "tool_timeout": (float, "SECONDS"),
    "max_sleep": (float, "SECONDS"),
    "max_calls": (int, "CALLS"),
    "max_memory": (_parse_size, "SIZE"),
    "max_output": (int, "CHARACTERS"),
    "max_source": (int, "CHARACTERS"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", default="-", metavar="FILE", help="a file, or - for standard input (default)"
    )
    add_tool_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print each event, then the result, as a line of JSON")
    parser.add_argument("--timeline", action="store_true", help="draw the run's timeline on standard error")
    parser.add_argument("--markdown", action="store_true", help="run the fenced code of Markdown (default for .md)")
    parser.add_argument("--jsx", action="store_true", help="allow JSX (default for .tsx and .jsx)")
    parser.add_argument("--continue-on-error", action="store_true", help="continue after a statement that throws")
    parser.add_argument("--assume-complete", action="store_true", help="trust that piped text was not cut off")
    parser.add_argument("--require-os-isolation", action="store_true", help="refuse to run without Linux's layers")
    limits = parser.add_argument_group(
        "limits", "Each takes a number, or 'none' to lift it. A size may have a unit, as in 256MiB."
    )
    for name, (convert, unit) in _LIMITS.items():
        flag = "--" + name.replace("_", "-")
        limits.add_argument(flag, type=_allow_none(convert), metavar=unit, default=argparse.SUPPRESS)
    parser.set_defaults(max_output=64_000_000)  # the library's default is sized for a model's context


async def run_command(options: argparse.Namespace) -> int:
    suffix = Path(options.file).suffix.lower()
    stream, is_complete = open_source(options.file)
    is_complete = is_complete or options.assume_complete
    if options.markdown or suffix in (".md", ".markdown"):
        stream = from_markdown(stream, assume_complete=is_complete)
    async with AsyncExitStack() as stack:
        output = stack.enter_context(_reserve_stdout())
        stack.enter_context(redirect_log(partial(print, file=sys.stderr)))
        context, _ = await load_context(options, stack)
        report = (
            JsonReport(output)
            if options.json
            else PlainReport(output, "<stdin>" if options.file == "-" else options.file)
        )
        try:
            executor = StreamingExecutor(
                context=context,
                timezone=get_timezone(options),
                jsx=options.jsx or suffix in (".tsx", ".jsx"),
                continue_on_error=options.continue_on_error,
                require_os_isolation=options.require_os_isolation,
                **{name: getattr(options, name) for name in _LIMITS if name in options},
            )
        except (TypeError, ValueError) as error:
            raise UsageError(str(error).removeprefix("StreamingExecutor: ")) from error
        result = await _run_source(executor, stream, is_complete, report)
    if result.error and result.error.type == "truncated" and not is_complete:
        print("forerun: if the piped text was complete, add --assume-complete.", file=sys.stderr)
    if options.timeline:
        from rich.console import Console

        from forerun.drawing import draw

        Console(stderr=True).print(draw(result.timeline))
    return 0 if result.error is None else _EXIT_STATUSES[result.error.type]


async def _run_source(
    executor: StreamingExecutor, stream: object, is_complete: bool, report: JsonReport | PlainReport
) -> Result:
    async with executor:
        run = executor.run(stream, assume_complete=is_complete)
        try:
            async for event in run.events:
                report.print_event(event)
        except asyncio.CancelledError:  # Ctrl-C: the report still says which calls have happened
            run.cancel()
        result = await run.result
    report.print_result(result)
    return result


@contextmanager
def _reserve_stdout() -> Iterator[TextIO]:
    """Standard output, for the report alone. What tools and their subprocesses print goes to standard error."""
    output = sys.stdout
    with ExitStack() as stack:
        if output is sys.__stdout__ and output and sys.stderr:
            output = stack.enter_context(open(os.dup(1), "w", encoding=output.encoding, errors=output.errors))
            stack.callback(os.dup2, output.fileno(), 1)
            os.dup2(2, 1)
        stack.enter_context(redirect_stdout(sys.stderr))
        yield output


def _allow_none(convert: Callable[[str], float]) -> Callable[[str], float | None]:
    def parse_limit(text: str) -> float | None:
        return None if text.lower() == "none" else convert(text)

    return parse_limit
