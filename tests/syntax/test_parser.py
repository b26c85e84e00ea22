"""The parser alone: when it reports statements and errors, and that nothing else ever comes out of it."""

import gc
import os
import random
import threading
from contextlib import closing

import pytest

from forerun.compiler import Compiler, Dialect
from forerun.syntax import Parser, ParserLimitError
from forerun.syntax.large_trees import LARGE_SOURCE_LENGTH
from tests.core.test_language import PROGRAMS
from tests.support.parsing import split_text
from tests.support.program_generator import PRELUDE, ProgramGenerator

FUZZ_CASES = int(os.environ.get("FORERUN_FUZZ", 1500))


def parse_chunks(chunks, jsx=False):
    """The finished statements' spans, the error, and the compiled program."""
    parser = Parser(jsx=jsx)
    compiler = Compiler(parser, Dialect(prefetch=True))
    spans = []
    try:
        for chunk in [*chunks, None]:
            events = parser.finish() if chunk is None else parser.feed(chunk)
            spans += [(node.start, node.end) for event, node in events if event == "finished"]
            compiler.compile_events(events)
            compiler.compile_open_code()
        error = parser.error and (parser.error.message, parser.error.offset)
        return spans, error, None if error else compiler.compile_whole_program()
    finally:
        parser.close()


def feed_until_first_event(text, jsx=False):
    """How much of the text has been fed when the first statement or error comes out."""
    parser = Parser(jsx=jsx)
    try:
        for length, character in enumerate(text, 1):
            if any(event == "finished" for event, _ in parser.feed(character)) or parser.error:
                return text[:length], parser.error
        return None, None
    finally:
        parser.close()


@pytest.mark.parametrize(
    "marked",
    [
        "a();| b()",
        "function f() {}| (b)",
        "class A {}| b",
        "enum E { A }| b",
        "interface I {}| b",
        "{}| b",
        "a()\n++b|",
        "a()\n.b()\n[0];|",
        "const f = () => {}\nl|et b",
        "a\ninstanceof B;|",
        "`${a};`;|",
        "/;/.test(a);|",
    ],
)
def test_statement_is_reported_as_soon_as_it_is_complete(marked):
    head, tail = marked.split("|")
    fed, error = feed_until_first_event(head + tail + " ")
    assert error is None
    assert fed == head


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("const = |1", "Expected a name but found '='"),
        ("f(a b)|", "Expected ',' or ')' but found 'b'"),
        ("'open\n|", "Unterminated string"),
        ("@sealed| class A {}", "Decorators are not supported"),
        ("let a, a;|", "'a' has already been declared"),
        ("break;|", "must stand inside a loop"),
        ("function f() { await g(|", "'await' is only valid"),
        ("1 = |2", "Invalid assignment target"),
    ],
)
def test_error_is_reported_as_soon_as_it_is_certain(marked, message):
    head, tail = marked.split("|")
    fed, error = feed_until_first_event(head + tail)
    assert head.startswith(fed)
    assert message in error.message


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("let a; function |a() { if (x < y) {} }", "'a' has already been declared"),
        ("|(a + b) = 1", "Invalid assignment target"),
        ("(a, |a) => 1", "'a' has already been declared"),
        ("(a: 1) |{}", "Expected '=>'"),
        ("a = |\\u200Db", "cannot start with"),
        ("const |package = 1", "reserved word"),
        ("<a |b='c'>d</a>", "JSX: it is not enabled"),
        ("jsx = |<a>{(1)}", "Expected '</a>'"),
        ("jsx = <a/>|<b/>", "need a parent"),
        ("xs.map(x => |await (x))", "'await' is only valid"),
        ("() => { for |await (x of y); }", "'await' is only valid"),
        ("enum E { A = |await 1 }", "'await' is only valid"),
        ("|await a ** 2", "parentheses"),
        ("a?.b.c|`d`", "cannot follow '?.'"),
        ("enum E { A = 'a', |B }", "needs a value"),
        ("class A { m(|private a) {} }", "reserved word"),
        ("class A { accessor |[a] }", "computed name"),
        ("import { a as |1 } from 'm'", "Expected a name"),
        ("namespace N { export |{ a } }", "Expected a declaration"),
        ("namespace N { () => f } namespace N { export let |f }", "'f' is used in an earlier block"),
    ],
)
def test_error_names_its_cause_and_offset(marked, message):
    _, (actual_message, offset), _ = parse_chunks(marked.replace("|", ""), jsx=marked.startswith("jsx"))
    assert message in actual_message
    assert offset == marked.index("|")


@pytest.mark.parametrize(("opener", "closer"), [("(a = ", ")"), ("({[", "]: 1})"), ("a ? (b) : c => ", "")])
def test_nested_speculation_cannot_multiply_the_work(opener, closer):
    long = "`" + "a" * 10_000 + "`"
    assert parse_chunks([opener * 5 + long + closer * 5])[1] is None
    assert "flatten it" in parse_chunks([opener * 50 + long + closer * 50])[1][0]


@pytest.mark.parametrize("opener", ["(", "[", "{", "a=>", "`${", "-", "if(a)", "a?b(", "a<(", "new ", "<a>", "({a:"])
def test_deep_nesting_is_refused(opener):
    parser = Parser(jsx=True)
    parser.feed(opener.replace("-", "- ") * 5000)
    assert isinstance(parser.error, ParserLimitError)
    parser.close()


def test_damaged_text_gives_a_result_or_a_parse_error_however_it_is_cut():
    samples = [source for source, _ in PROGRAMS.values()] + [PRELUDE, "<a b='c' {...d}>e {f} <G.H /></a>"]
    samples += [ProgramGenerator(seed).generate_program()[:400] for seed in range(10)]
    fragments = [*"(){}[]<>`'\"/\\*#@$?:;,.=!&|\n\r\0\ud800é", "${", "=>", "async ", "await ", "class ", " as ", "\\u{"]
    failure_count = 0
    for seed in range(FUZZ_CASES):
        choice = random.Random(seed)
        text = choice.choice(samples)
        for _ in range(choice.randint(1, 3)):
            at, other = choice.randrange(len(text) + 1), choice.choice(samples)
            start = choice.randrange(len(other))
            filler = choice.choice(["", choice.choice(fragments), other[start : start + choice.randint(1, 20)]])
            text = text[:at] + filler + text[at + choice.randint(0, 4) :]
        size = choice.randint(1, 7)
        expected = parse_chunks([text], jsx=seed % 2)
        assert parse_chunks([text[at : at + size] for at in range(0, len(text), size)], jsx=seed % 2) == expected, repr(
            text
        )
        failure_count += expected[1] is not None
    assert 0 < failure_count < FUZZ_CASES


@pytest.mark.parametrize("seed", range(40))
def test_buffering_chunks_delays_no_statement(seed):
    samples = [source for source, _ in PROGRAMS.values()]
    text = ProgramGenerator(seed).generate_program() if seed % 4 == 0 else samples[seed % len(samples)]
    for variant in (text, text.replace(";\n", "\n")):
        with closing(Parser()) as eager, closing(Parser(buffers_chunks=True)) as buffering:
            for chunk in split_text(variant, 1 + seed % 5):
                expected, actual = ([n.end for t, n in p.feed(chunk) if t == "finished"] for p in (eager, buffering))
                assert actual == expected, eager.source.slice(0, eager.source.length)[-80:]


@pytest.mark.parametrize(
    "text", ["[" + "a < b, " * 2000 + "];", "a = " * 2000 + "1;", "a ? b : " * 2000 + "c;"], ids=range(3)
)
def test_flat_input_is_not_refused_as_deep(text):
    assert parse_chunks(split_text(text, 1000))[1] is None


def test_large_source_defers_full_collections_only_until_the_parser_is_closed():
    thresholds = gc.get_threshold()
    with closing(Parser()) as parser:
        parser.feed(f"f('{'a' * LARGE_SOURCE_LENGTH}');")
        assert gc.get_threshold()[2] > thresholds[2]
    for thread in threading.enumerate():
        if thread.name == "forerun-free-tree":
            thread.join()
    assert gc.get_threshold() == thresholds
