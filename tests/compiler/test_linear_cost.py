"""Ten times the text costs ten times the work. Work is counted, never timed."""

import sys
from collections import Counter

import pytest

from forerun.protocol.instructions import encode_instructions
from forerun.syntax import Parser, Source
from tests.support.parsing import compile_chunks, split_text


def write_statements(count):
    return "".join(f"const a{index} = await read({index}, [b, 'x']);\n" for index in range(count))


SHAPES = {
    "statements": write_statements,
    "one function": lambda count: f"async function main() {{\n{write_statements(count)}}}",
    "nested loops": lambda count: (
        "for (const a of b) {\n" * (count // 4) + write_statements(count) + "}" * (count // 4)
    ),
    "call chain": lambda count: "a" + ".then((b) => f(b))" * count + ";",
    "operator chain": lambda count: "a" + " + f(b) * c" * count + ";",
    "conditional chain": lambda count: "a = " + "f(b) ? c : " * count + "d;",
    "else-if chain": lambda count: "function f() {" + "if (g(a)) b(); else " * count + "c(); }",
    "comparisons": lambda count: "[" + "a < b, " * count * 3 + "];",
    "string": lambda count: "f('" + "word " * count * 8 + "');",
    "template": lambda count: "f(`" + "word ${g(a)} " * count + "`);",
    "comment": lambda count: "f(/*" + "word * " * count * 8 + "*/);",
    "type": lambda count: "f<{" + "a: B<C>; " * count + "}>();",
    "jsx elements": lambda count: "mount(<ul>" + "<li a={b}>c {d}</li>\n" * count + "</ul>);",
    "jsx text": lambda count: "mount(<p>" + "a &amp; b\n" * count * 2 + " " * count * 8 + "</p>);",
}


def count_work(text, monkeypatch):
    counts = Counter()
    read_slice, refill_window = Source.slice, Parser._refill_window

    def count_slice(source, start, end):
        counts["sliced characters"] += end - start
        return read_slice(source, start, end)

    def count_refill(parser, offset):
        counts["buffered characters"] += len(parser._window)
        return refill_window(parser, offset)

    def count_call(frame, event, argument):
        counts["calls"] += 1

    with monkeypatch.context() as patch:
        patch.setattr(Source, "slice", count_slice)
        patch.setattr(Parser, "_refill_window", count_refill)
        sys.setprofile(count_call)
        try:
            instructions, parser = compile_chunks(split_text(text, 4), prefetch=True, ui=True)
        finally:
            sys.setprofile(None)
    assert parser.error is None
    counts["output bytes"] = len(encode_instructions(instructions))
    return counts


@pytest.mark.parametrize("shape", SHAPES)
def test_work_is_linear_in_the_text(shape, monkeypatch):
    small, large = (count_work(SHAPES[shape](count), monkeypatch) for count in (24, 240))
    assert {name: large[name] / small[name] for name in small if large[name] > 13 * small[name]} == {}
