"""Runs the race of `forerun demo` and draws it as timeline.svg: python docs/images/timeline.py"""

import asyncio
from html import escape
from pathlib import Path

from forerun.cli.race import start_race

WIDTH, LEFT, RIGHT, ROW = 860, 150, 30, 17
KINDS = {
    "text": ("#9db8e8", "the model writes"),
    "call": ("#e0902c", "tool call"),
    "early": ("#2e9e63", "prefetch"),
}


async def measure_timelines():
    async with start_race() as runs:
        for run in runs:
            if (result := await run.result).error:
                raise SystemExit(str(result))
        return runs.get_timelines()


def render_label(x, y, text, attributes=""):
    return f'<text x="{x:.0f}" y="{y}" {attributes}>{escape(text)}</text>'


def render_bar(x, y, width, kind):
    return f'<rect x="{x:.1f}" y="{y - 10}" width="{width:.1f}" height="12" rx="2" fill="{KINDS[kind][0]}"/>'


def render_line(x, top, bottom, colour):
    return f'<path d="M{x:.1f} {top}V{bottom}" stroke="{colour}"/>'


def render_svg(timelines):
    seconds = max(timeline.duration for timeline in timelines.values())
    scale = (WIDTH - LEFT - RIGHT) / seconds
    shapes, y = [], 28
    for title, timeline in timelines.items():
        end = LEFT + timeline.duration * scale
        shapes.append(render_label(20, y, title, 'font-weight="bold" font-size="15"'))
        shapes.append(
            render_label(end, y, f"done in {timeline.duration:.1f} s", 'font-weight="bold" text-anchor="end"')
        )
        shapes.append(render_line(end, y + 6, y + ROW * len(timeline.spans) + 8, "#1f2328"))
        for span in timeline.spans:
            y += ROW
            shapes.append(render_label(20, y + 3, "text" if span.kind == "text" else span.label, 'fill="#59636e"'))
            shapes.append(render_bar(LEFT + span.start * scale, y + 3, (span.end - span.start) * scale, span.kind))
        y += 2 * ROW
    for second in range(int(seconds) + 1):
        shapes.insert(0, render_line(LEFT + second * scale, 34, y - 18, "#e6e9ed"))
        shapes.append(render_label(LEFT + second * scale, y - 4, f"{second} s", 'fill="#59636e" text-anchor="middle"'))
    for number, (kind, (_, meaning)) in enumerate(KINDS.items()):
        shapes += (
            render_bar(LEFT + 170 * number, y + 22, 20, kind),
            render_label(LEFT + 170 * number + 28, y + 22, meaning),
        )
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 38}" width="{WIDTH}"'
            ' font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">',
            "<title>One scripted reply, run as it arrives and run after it has arrived</title>",
            '<rect width="100%" height="100%" rx="8" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )


if __name__ == "__main__":
    Path(__file__).with_suffix(".svg").write_text(render_svg(asyncio.run(measure_timelines())))
