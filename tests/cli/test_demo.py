import io

import pytest
from rich.console import Console

from forerun.cli import demo, main
from forerun.cli.race import REPLY, start_race


def test_demo_is_labelled_runs_its_code_and_is_plain_when_piped(capsys):
    assert main(["demo", "--speed", "20"]) == 0
    out = capsys.readouterr().out
    assert out.startswith("Replay of a scripted reply")
    assert 'Booked "Review the new checkout" at 09:30 and told design@example.com.' in out
    assert out.count("calendar.book ") == 2
    assert "\x1b" not in out


async def test_both_runs_do_the_same_and_only_one_waits_for_the_text():
    async with start_race(speed=20) as runs:
        streaming, waiting = [await run.result for run in runs]
    assert streaming.logs == waiting.logs
    assert [(call.name, call.args) for call in streaming.calls] == [(call.name, call.args) for call in waiting.calls]
    assert not any(call.early for call in waiting.calls)
    assert waiting.calls[0].started > len(REPLY) / 4 / (80 * 20)


@pytest.mark.parametrize(("width", "height"), [(40, 12), (80, 23), (80, 49), (160, 23), (160, 49)])
async def test_frame_fits_the_screen(width, height):
    console = Console(file=io.StringIO(), width=width)
    async with start_race(speed=100) as runs:
        for run in runs:
            await run.result
        assert len(console.render_lines(demo._render_frame(runs, width, height, 1))) <= height
