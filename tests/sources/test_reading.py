import asyncio
import contextvars
import itertools
import threading
from pathlib import Path

import pytest
from pydantic import BaseModel

from forerun.sources import Boundary, Code, End, Prose, from_arguments, from_markdown, read
from forerun.testing import paced
from tests.support.decoding import collect_items, get_code, get_end, get_prose


async def iterate_async(chunks):
    for chunk in chunks:
        yield chunk


@pytest.mark.parametrize("kind", [list, tuple, iter, iterate_async])
async def test_plain_iterator_ends_unproven_unless_assume_complete(kind):
    assert await collect_items(read(kind(["a", None, "", "()"]))) == [Code("a"), Code("()"), End("unproven")]
    assert get_end(await collect_items(read(kind(["a"]), assume_complete=True))) == End("whole")


async def test_str_is_complete():
    assert await collect_items(read("a()")) == [Code("a()"), End("whole")]
    assert await collect_items(read("")) == [End("whole")]


@pytest.mark.parametrize(
    "code",
    ["`a`.length", "``.length", "\n\n  `\n```ts\n`", "~~1.5", "~~~x;", "~~~x\n", "`", " \n", "a\ufeff", "\n\ufeff"],
)
async def test_bare_code_is_left_as_it_is(code):
    for stream in (code, list(code), ["\ufeff", code]):
        assert get_code(await collect_items(read(stream))) == code


@pytest.mark.parametrize(
    "text",
    [
        "```ts\na()\n```",
        "```\na()\n```\n",
        "\ufeff\n  ```typescript\r\na()\r\n```\r\n",
        "~~~js\na()\n~~~",
        "```\na()\n```\nIt prints:\n```\n1\n```",
    ],
)
async def test_fence_around_bare_code_is_removed_and_proves_completion(text):
    for stream in (text, list(text)):
        items = await collect_items(read(stream))
        assert (get_code(items), get_end(items)) == ("a()\n", End("whole"))


async def test_bare_code_is_not_delayed():
    async def generate_chunks():
        yield "`x"
        raise AssertionError("read too far")

    items = read(generate_chunks())
    assert await anext(items) == Code("`x")
    await items.aclose()


async def test_tag_makes_text_markdown():
    items = await collect_items(read("Like\n```ts\na\n```\n```ts run\nb\n```", tag="run"))
    assert (get_code(items), get_prose(items)) == ("b\n", "Like\n```ts\na\n```\n")


async def test_read_accepts_from_markdown_and_from_arguments():
    items = await collect_items(read(from_markdown(iter(["Hi\n```ts\na", "\n```"]))))
    assert items == [Prose("Hi\n"), Code("a"), Code("\n"), Boundary(), End("whole")]
    items = await collect_items(read(from_arguments(['{"source": "a', '"}', "ignored"], field="source")))
    assert items == [Code("a"), Boundary(), End("whole")]


async def test_options_of_run_reach_from_markdown():
    text = "```ts\na;\n```\n```ts run\nb()"
    items = await collect_items(read(from_markdown(iter([text])), tag="run", assume_complete=True))
    assert (get_code(items), get_end(items).status) == ("b()", "whole")


async def test_closing_quote_waits_for_the_end_of_from_arguments():
    truncated = End("truncated", "cut")
    assert await collect_items(from_arguments(['{"code": "a()', '"}', truncated])) == [Code("a()"), truncated]


async def test_stream_can_yield_its_own_end():
    end = End("truncated", "cut")
    assert await collect_items(read(["`", end, "never"], assume_complete=True)) == [Code("`"), end]


class Completion(BaseModel):
    choices: list = []


@pytest.mark.parametrize(
    ("value", "advice"),
    [
        (b"a", "Decode"),
        (None, "NoneType"),
        (3, "int"),
        ({"a": 1}, "dict"),
        (iterate_async, "Call it"),
        (Completion(), "stream=True"),
    ],
)
def test_non_stream_raises_type_error_at_once(value, advice):
    with pytest.raises(TypeError, match=advice):
        read(value)


@pytest.mark.parametrize("kind", [list, iter, iterate_async])
@pytest.mark.parametrize(("chunk", "advice"), [(b"a", "Decode"), (3, "int")])
async def test_chunks_that_are_not_text_fail_the_stream(kind, chunk, advice):
    [end] = await collect_items(read(kind([chunk])))
    assert end.status == "stream"
    assert advice in end.message


@pytest.mark.parametrize("kind", [iter, iterate_async])
async def test_exception_follows_earlier_text_and_is_named_only_by_class(kind):
    error = OSError("lost")

    def generate_chunks():
        yield "a;"
        raise error

    items = await collect_items(read(kind(generate_chunks())))
    assert (get_code(items), get_end(items).status, get_end(items).exception) == ("a;", "stream", error)
    assert get_end(items).message == "The stream failed with OSError."


async def test_blocking_iterator_leaves_the_loop_free_and_sees_context_variables():
    name = contextvars.ContextVar("name")
    name.set("b")
    gate = threading.Event()

    def generate_chunks():
        yield "a"
        assert gate.wait(10)
        yield name.get()

    items = read(generate_chunks())
    await anext(items)
    asyncio.get_running_loop().call_soon(gate.set)
    assert await collect_items(items) == [Code("b"), End("unproven")]


async def test_long_blocking_iterator_loses_nothing():
    chunks = [f"{number};" for number in range(20_000)]
    assert get_code(await collect_items(read(iter(chunks)))) == "".join(chunks)


async def test_endless_blocking_iterator_has_bounded_read_ahead_and_is_closed():
    counter, closed = itertools.count(), threading.Event()

    def generate_chunks():
        try:
            while True:
                yield f"{next(counter)};"
        finally:
            closed.set()

    items = read(generate_chunks())
    await anext(items)
    await items.aclose()
    assert closed.wait(10)
    assert next(counter) < 1000


async def test_closing_reaches_through_a_decoder():
    closed = []

    async def generate_chunks():
        try:
            yield "Hi"
            yield "more"
        finally:
            closed.append(True)

    items = read(from_markdown(generate_chunks()))
    await anext(items)
    await items.aclose()
    assert closed


async def test_paced_gives_tokens_of_one_size():
    assert await collect_items(paced("abcdefg", tokens_per_second=10_000, chars_per_token=3)) == ["abc", "def", "g"]


@pytest.mark.parametrize("options", [{"tokens_per_second": 0}, {"chars_per_token": 0}, {"chars_per_token": 1.5}])
def test_paced_checks_its_options_at_once(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        paced("a", **options)


def test_path_is_rejected():
    with pytest.raises(TypeError, match="Read the file first"):
        read(Path("main.ts"))
