import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forerun.sources import ArgumentsDecoder, Boundary, Code, End
from tests.support.decoding import decode_chunks, get_code, get_end, split_at

TEXT = st.lists(st.sampled_from([*'a "\\/\n\t\x00{}[],:ué😀\u2028', "\ud83d", "\ude00", "code"])).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)
OTHERS = st.dictionaries(TEXT.filter(lambda key: key != "code"), VALUES, max_size=2)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(OTHERS, TEXT, OTHERS, st.booleans(), st.sampled_from([None, 1]), st.lists(st.integers(0, 999)))
def test_agrees_with_json_loads(before, code, after, ascii_only, indent, offsets):
    text = json.dumps({**before, "code": code, **after}, ensure_ascii=ascii_only, indent=indent)
    for chunks in (text, split_at(text, offsets)):
        items = decode_chunks(ArgumentsDecoder(), chunks)
        assert (get_code(items), get_end(items)) == (json.loads(text)["code"], End("whole"))


def test_prefix_is_truncated_until_the_closing_quote():
    code = 'say("😀\\n");\n'
    text = json.dumps({"code": code, "why": "x"})
    for length in range(len(text)):
        items = decode_chunks(ArgumentsDecoder(), text[:length])
        assert code.startswith(get_code(items))
        assert get_end(items).status == ("whole" if length > text.index('", "why') else "truncated")


def test_code_is_returned_at_once_and_closing_quote_is_a_boundary():
    decoder = ArgumentsDecoder("source")
    assert decoder.feed('{"code": 1, "s\\u006furce": "a;\\') == [Code("a;")]
    assert decoder.feed("n\\ud83d") == [Code("\n")]
    assert decoder.feed('\\ude00"') == [Code("😀"), Boundary()]
    assert decoder.feed("}") == [End("whole")]
    assert decoder.finish() == []


def test_raw_line_breaks_are_taken_as_written():
    assert get_code(decode_chunks(ArgumentsDecoder(), ['{"code": "a;\n\tb;\\n"}'])) == "a;\n\tb;\n"


def test_fence_around_code_is_removed():
    assert get_code(decode_chunks(ArgumentsDecoder(), json.dumps({"code": "```ts\na;\n```"}))) == "a;\n"


def test_closed_fence_in_open_string_is_truncated():
    assert get_end(decode_chunks(ArgumentsDecoder(), '{"code": "```ts\\na;\\n```\\n')).status == "truncated"


@pytest.mark.parametrize(
    ("text", "code", "expected_message"),
    [
        ('{"code": "a;", "code": "b;"}', "a;", '"code" twice'),
        ('{"code": ["a;"]}', "", "not a string"),
        ('{"input": {"code": "a;"}}', "", 'no "code"'),
        ("{}", "", 'no "code"'),
        ("await a();", "", "not a valid JSON object"),
        ('{"code": "say("hi");"}', "say(", "not a valid JSON object"),
        ('{"code": "a;/\\d/"}', "a;/", "invalid escape, \\d"),
        ('{"code": "\\u12x"}', "", "invalid escape"),
    ],
)
def test_invalid_arguments_report_the_cause(text, code, expected_message):
    for chunks in ([text], text):
        items = decode_chunks(ArgumentsDecoder(), chunks)
        assert (get_code(items), get_end(items).status) == (code, "stream")
        assert expected_message in get_end(items).message
