"""Draws a run's timeline in the terminal."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from rich.columns import Columns
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from forerun.printable import escape_control_characters

if TYPE_CHECKING:
    from forerun.session import Span, Timeline


class _SpanStyle(NamedTuple):
    name: str
    glyph: str
    ascii_glyph: str
    style: str


# The glyphs differ too, so that a drawing can be read without colour. In a shared row, later kinds cover earlier ones.
_SPAN_STYLES = {
    "text": _SpanStyle("text arriving", "░", ".", "blue"),
    "statement": _SpanStyle("statement", "─", "-", "dim"),
    "discarded": _SpanStyle("discarded prefetch", "╳", "x", "red"),  # noqa: RUF001
    "call": _SpanStyle("call", "▆", "#", "yellow"),
    "early": _SpanStyle("prefetch", "▚", "=", "green"),
}
_TIME_WIDTH = len(" 100.00 s")


def draw(timeline: Timeline, *, seconds: float | None = None, max_rows: int = 30, axis: bool = True) -> Drawing:
    """Return the timeline of a finished or live run as something that `rich.print` or `rich.live.Live` can show.

    Args:
        seconds: The time that the full width stands for, to give several drawings one scale. By default the run's.
        max_rows: Past this, statements share a row, then calls to one tool do, then all calls.
        axis: Whether the time axis and the legend follow.
    """
    if seconds is not None and not seconds > 0:
        raise ValueError(f"draw(): seconds must be above 0, not {seconds!r}")
    return Drawing(_arrange_rows(timeline.spans, max_rows), timeline.duration, seconds or timeline.duration or 1, axis)


@dataclass(frozen=True)
class Drawing:
    """A rich renderable that fills the width it is given."""

    rows: list[list[Span]]
    now: float
    seconds: float
    axis: bool

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        label_width = min(options.max_width // 4, 40)
        cell_count = max(options.max_width - label_width - _TIME_WIDTH - 1, 1)
        for row in self.rows:
            label = Text(_format_label(row), "" if _is_call(row[0]) else "dim")
            label.truncate(label_width, overflow="crop" if options.ascii_only else "ellipsis", pad=True)
            duration = max(map(self._get_end, row)) - min(span.start for span in row)
            yield Text.assemble(
                label,
                " ",
                self._render_bar(row, cell_count, options),
                (_format_duration(duration).rjust(_TIME_WIDTH), "dim"),
                no_wrap=True,
            )
        if self.axis:
            yield Text(" " * (label_width + 1) + _format_axis(self.seconds, cell_count), "dim", no_wrap=True)
            kinds = {span.kind for row in self.rows for span in row}
            legend = [
                Text.assemble((_get_glyph(span_style, options) * 2, span_style.style), " ", (span_style.name, "dim"))
                for kind, span_style in _SPAN_STYLES.items()
                if kind in kinds
            ]
            yield Columns(legend, padding=(0, 2))

    def _get_end(self, span: Span) -> float:
        return self.now if span.end is None else span.end

    def _render_bar(self, row: Sequence[Span], cell_count: int, options: ConsoleOptions) -> Text:
        bar = [(" ", "")] * cell_count
        for kind, span_style in _SPAN_STYLES.items():
            for span in row:
                if span.kind == kind:
                    first = min(round(span.start / self.seconds * cell_count), cell_count - 1)
                    last = min(max(round(self._get_end(span) / self.seconds * cell_count), first + 1), cell_count)
                    bar[first:last] = [(_get_glyph(span_style, options), span_style.style)] * (last - first)
        return Text.assemble(*bar)


def _arrange_rows(spans: Sequence[Span], max_rows: int) -> list[list[Span]]:
    """Group the spans as finely as fits, with the text on top and the rest in the order they began."""
    ordered = sorted(spans, key=lambda span: (span.kind != "text", span.start))
    keys: tuple[Callable[[Span], Hashable], ...] = (
        lambda span: "text" if span.kind == "text" else id(span),
        lambda span: id(span) if _is_call(span) else span.kind,
        lambda span: ("call", span.label) if _is_call(span) else span.kind,
        lambda span: "call" if _is_call(span) else span.kind,
    )
    for key in keys:
        if len(rows := _group_spans(ordered, key)) <= max_rows:
            break
    return rows


def _group_spans(spans: Iterable[Span], key: Callable[[Span], Hashable]) -> list[list[Span]]:
    rows: dict[Hashable, list[Span]] = {}
    for span in spans:
        rows.setdefault(key(span), []).append(span)
    return list(rows.values())


def _is_call(span: Span) -> bool:
    return span.kind not in ("text", "statement")


def _format_label(row: Sequence[Span]) -> str:
    first = row[0]
    if first.kind == "text":
        return "text"
    label = escape_control_characters(" ".join(first.label[:200].split()))
    if len(row) == 1:
        return label if _is_call(first) else f"{first.line}: {label}"
    if not _is_call(first):
        return f"{len(row)} statements"
    return f"{label} x{len(row)}" if all(span.label == first.label for span in row) else f"{len(row)} calls"


def _get_glyph(span_style: _SpanStyle, options: ConsoleOptions) -> str:
    return span_style.ascii_glyph if options.ascii_only else span_style.glyph


def _format_duration(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def _format_axis(seconds: float, cell_count: int) -> str:
    """Round times, each written where it falls, at least nine cells apart."""
    min_step = seconds / cell_count * 9
    power = 10 ** math.floor(math.log10(min_step))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= min_step)
    scale, unit = (1, "s") if step >= 0.1 else (1000, "ms")
    line = "0"
    for count in range(1, int(seconds / step) + 1):
        line = line.ljust(round(count * step / seconds * cell_count)) + f"{count * step * scale:g} {unit}"
    return line
