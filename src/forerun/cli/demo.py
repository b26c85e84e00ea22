"""`forerun demo`: draws the race as it happens."""

import argparse
import asyncio

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from forerun.cli.race import REPLY, REQUEST, TOKENS_PER_SECOND, Race, start_race
from forerun.cli.terminal import UsageError
from forerun.drawing import draw

_FRAME_SECONDS = 0.05
_CODE_LINE_COUNT = REPLY.count("\n")
_CODE_WIDTH = max(map(len, REPLY.splitlines())) + 3
_MIN_TIMELINE_WIDTH = 56
_INITIAL_SCALE_SECONDS = 6.5  # seconds across the width, until a run takes longer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--speed", type=float, default=1, help="speed up the reply and the tools by this factor")


async def run_command(options: argparse.Namespace) -> int:
    console, speed = Console(highlight=False, markup=False), options.speed
    if not 0.01 <= speed <= 1000:
        raise UsageError(f"--speed must be from 0.01 to 1000, not {speed:g}")
    pace = f"{TOKENS_PER_SECOND * speed:g} tokens a second"
    console.print(f"Replay of a scripted reply at {pace}: no model is called.", style="bold")
    console.print("The code really runs, against sample tools, and the times are measured.", style="dim")
    console.print(f"\n> {REQUEST}\n")
    async with start_race(speed) as runs:
        results = asyncio.gather(*(run.result for run in runs))
        if console.is_interactive:
            with Live(console=console, auto_refresh=False, transient=True) as live:
                while not results.done():
                    frame = _render_frame(runs, console.width, console.height - 1, _INITIAL_SCALE_SECONDS / speed)
                    live.update(frame, refresh=True)
                    await asyncio.wait([results], timeout=_FRAME_SECONDS)
        streaming, waiting = await results
    console.print(_render_frame(runs, console.width, 1000, 0))
    for result in (streaming, waiting):
        if result.error:
            console.print(str(result), style="red")
            return 1
    streaming_seconds, waiting_seconds = streaming.timeline.duration, waiting.timeline.duration
    text_end = max(span.end or streaming_seconds for span in streaming.timeline.spans if span.kind == "text")
    console.print(f"\n{streaming.logs}")
    console.print(f"Done in {streaming_seconds:.2f} s instead of {waiting_seconds:.2f} s.", style="bold green")
    streaming_wait, waiting_wait = streaming_seconds - text_end, waiting_seconds - text_end
    console.print(f"The wait after the last token was {streaming_wait:.2f} s instead of {waiting_wait:.2f} s.")
    return 0


def _render_frame(runs: Race, width: int, height: int, seconds: float) -> RenderableType:
    """The code beside the timelines or above them. On a short screen, calls share rows and the code scrolls."""
    is_side_by_side = width >= _CODE_WIDTH + _MIN_TIMELINE_WIDTH
    row_count = 9 if height >= 23 + (0 if is_side_by_side else _CODE_LINE_COUNT) else 6 if height >= 23 else 2
    timelines = runs.get_timelines()
    seconds = max(seconds, 0.001, *(timeline.duration for timeline in timelines.values()))
    parts: list[RenderableType] = []
    for number, (title, timeline) in enumerate(timelines.items(), 1):
        parts.append(Text.assemble((title, "bold"), f"  {timeline.duration:.2f} s"))
        parts.append(draw(timeline, seconds=seconds, max_rows=row_count, axis=number == len(timelines)))
    if not is_side_by_side:
        return Group(_render_code(runs, max(height - 2 * row_count - 5, 1)), "", *parts)
    columns = Table.grid(expand=True)
    columns.add_column(width=_CODE_WIDTH)
    columns.add_column(ratio=1)
    columns.add_row(_render_code(runs, height), Group(*parts))
    return columns


def _render_code(runs: Race, height: int) -> Text:
    """The newest lines, with a mark beside the statement that is running."""
    source, current = runs.streaming.source, runs.streaming.current
    first, last = (source.count("\n", 0, offset) for offset in current) if current else (-1, -1)
    lines = Syntax("", "typescript", theme="ansi_dark").highlight(source).split()
    marked = [
        Text.assemble(("> " if first <= row <= last else "  ", "bold yellow"), line) for row, line in enumerate(lines)
    ]
    blank = [Text()] * (min(height, _CODE_LINE_COUNT) - len(marked))
    return Text("\n", no_wrap=True, overflow="crop").join(marked[-height:] + blank)
