import io

import pytest
from rich.cells import cell_len
from rich.console import Console

from forerun import Span, StreamingExecutor, Timeline
from forerun.drawing import draw

SPANS = [
    Span("text", "", 0, 2, None),
    Span("statement", "await a();", 0.5, 1.5, 1),
    Span("call", "a", 0.5, 1.5, 1),
    Span("early", "b", 1, 3, 2),
    Span("discarded", "c", 3, None, 3),
]


def render_lines(spans, duration=4, width=65, encoding="utf-8", **options):
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    Console(file=file, width=width).print(draw(Timeline(spans=spans, duration=duration), **options))
    file.seek(0)
    return [line.rstrip() for line in file]


def test_each_span_is_drawn_where_it_falls_and_an_open_one_reaches_the_end():
    assert render_lines(SPANS, width=66, encoding="ascii")[:6] == [
        "text             ....................                       2.00 s",
        "1: await a();         ----------                            1.00 s",
        "a                     ##########                            1.00 s",
        "b                          ====================             2.00 s",
        "c                                              xxxxxxxxxx   1.00 s",
        "                 0         1 s       2 s       3 s       4 s",
    ]
    legend = "░░ text arriving  ── statement  ╳╳ discarded prefetch  ▆▆ call  ▚▚ prefetch"  # noqa: RUF001
    assert render_lines(SPANS, width=80)[-1] == legend


@pytest.mark.parametrize("width", [1, 12, 30, 80, 300])
def test_drawing_fits_any_width(width):
    assert max(map(cell_len, render_lines([*SPANS, Span("call", "読む" * 99, 0, 0, 1)], width=width))) <= width


def test_seconds_sets_the_scale():
    assert render_lines(SPANS[:1], width=66, seconds=8, axis=False)[0].count("░") == 10
    with pytest.raises(ValueError, match="seconds"):
        render_lines(SPANS, seconds=0)


def test_rows_are_shared_when_there_are_too_many():
    spans = [Span(kind, "read", n / 100, n / 50, n) for n in range(100) for kind in ("statement", "call")]
    assert [line[:16].strip() for line in render_lines(spans, axis=False)] == ["100 statements", "read x100"]


def test_label_is_never_markup_or_control_characters():
    (line,) = render_lines([Span("call", "\x1b[2J[red]\na", 0, 1, 1)], width=100, axis=False)
    assert line.startswith(r"\x1b[2J[red] a ")


def test_empty_timeline_has_only_an_axis():
    assert render_lines([], duration=0)[0].split()[0] == "0"


async def test_timeline_of_a_real_run_is_drawn():
    async with StreamingExecutor(context={"ping": lambda: 1}) as executor:
        timeline = (await executor.run("await ping();").result).timeline
    labels = [line[:16].strip() for line in render_lines(timeline.spans, timeline.duration, axis=False)]
    assert labels == ["text", "1: await ping();", "ping"]
