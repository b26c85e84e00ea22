import json
import random
import re

import pytest
from markdown_it import MarkdownIt

from forerun.sources import ArgumentsDecoder, Boundary, Code, End, MarkdownDecoder, Prose
from tests.support.decoding import decode_chunks, get_code, get_end, get_prose, split_at

TRUNCATED = End("truncated", "cut")


def decode_both_ways(text, **options):
    unsplit, by_character = (decode_chunks(MarkdownDecoder(**options), chunks) for chunks in ([text], text))
    assert (get_code(unsplit), get_prose(unsplit)) == (get_code(by_character), get_prose(by_character))
    return unsplit


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Hi\n```ts\na;\n```\nBye", "a;\n"),
        ("~~~JavaScript title=x\na;\n```\n~~~~\n", "a;\n```\n"),
        ("````ts\n```\n````", "```\n"),
        ("```ts\r\na;\r\nb;\rc;\r\n```\r\n", "a;\nb;\nc;\n"),
        ("\ufeff```ts\na;\n```", "a;\n"),
        ("1. Do:\n\n    ```ts\n    a;\n      b;\n\n    ```\n", "a;\n  b;\n\n"),
        ("- ```ts\n\ta;\n  ```", "  a;\n"),
        ("<|START_RESPONSE|>```ts\na;\n```<|END_RESPONSE|>", "a;\n"),
        ("<p>Here it is:</p>```ts\na;\n```", "a;\n"),
        ("<code>```ts</code> opens a fence.\na;\n", ""),
        ("```ts:main.ts\na;\n```", "a;\n"),
        ("<step>\n```ts\na;\n```\n</step>\n<details><summary>Code</summary>\n```ts\nb;\n```", "a;\nb;\n"),
        ("<answer>```ts\na;\n```</answer>\nb;", "a;\n"),
        ("> Quoted\n```ts\na;\n```", "a;\n"),
        ("> ```js\n> a;\n```ts\nb;\n```", "b;\n"),
        ("```ts\na;\n    ```\n``` no\n```", "a;\n    ```\n``` no\n"),
        ("```ts\na;\n```\ntext\n```tsx\nb;\n```", "a;\nb;\n"),
        ("```\na;\n```\n```python\nb\n```\n```json\n1\n```\n```tsv\n1\n```", ""),
        ("````md\n```ts\na;\n```\n````", ""),
        ("    ```ts\n    a;\n    ```", ""),
        ("Use ```ts\na;\n", ""),
        ("```ts `a`\na;\n", ""),
        ("<!--\n\n```ts\na;\n```\n-->", ""),
    ],
)
def test_runnable_fences_become_code(text, code):
    assert get_code(decode_both_ways(text)) == code


def test_prose_keeps_everything_but_the_fences_that_run():
    assert decode_both_ways("One\n```sh\nls\n```\n```ts\na;\n```\nTwo") == [
        *map(Prose, ["One\n", "```sh\n", "ls\n", "```\n"]),
        Code("a;\n"),
        Boundary(),
        Prose("Two"),
        End("whole"),
    ]


@pytest.mark.parametrize(("tag", "code"), [("run", "b\nc\ne\n"), ("ts run", "b\n")])
def test_tag_selects_fences(tag, code):
    fences = {"ts": "a", "ts run": "b", "js x Run": "c", "python run": "d", "run": "e", "ts runs": "f"}
    text = "".join(f"```{info}\n{body}\n```\n" for info, body in fences.items())
    assert get_code(decode_both_ways(text, tag=tag)) == code


@pytest.mark.parametrize("tag", ["", " ", 1])
def test_empty_or_non_string_tag_is_rejected(tag):
    with pytest.raises(TypeError, match="tag must be"):
        MarkdownDecoder(tag=tag)


def test_code_and_prose_are_returned_before_their_line_ends():
    decoder = MarkdownDecoder()
    assert decoder.feed("- Lo") == [Prose("- Lo")]
    assert decoder.feed("ok\n  ``") == [Prose("ok\n")]
    assert decoder.feed("`ts\n   ") == []
    assert decoder.feed("a") == [Code(" a")]
    assert decoder.feed("();") == [Code("();")]
    assert decoder.feed("\n  `") == [Code("\n")]
    assert decoder.feed("x") == [Code("`x")]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("```ts\na\n```\nNow I wi", "whole"),
        ("```ts\na\n```", "whole"),
        ("```ts\na\n```\n```python\nb", "whole"),
        ("```ts\na\n``", "truncated"),
        ("```ts\na\n```\n```ts", "truncated"),
        ("- ```ts\n  a\n.b", "truncated"),
        ("Let me th", "truncated"),
    ],
)
def test_truncated_reply_has_complete_code_only_after_closing_fence(text, status):
    end = get_end(decode_chunks(MarkdownDecoder(), text, TRUNCATED))
    assert (end.status, end.is_partial) == (status, status == "whole")


@pytest.mark.parametrize("end", [End("whole"), End("unproven")])
def test_open_fence_is_no_proof_even_after_success(end):
    items = decode_chunks(MarkdownDecoder(), "```ts\nawait transfer(100)", end)
    assert (get_end(items).status, get_end(items).is_partial) == ("unproven", True)
    assert Boundary() not in items


@pytest.mark.parametrize("text", ["- ```ts\n  q.delete()\n.where(x)\n  ```", "1. ```ts\n   q.delete()\n```ts\nb;\n```"])
def test_fence_ended_by_its_list_item_is_truncated(text):
    items = decode_both_ways(text)
    assert (get_code(items), get_end(items).status) == ("q.delete()\n", "truncated")
    assert "left margin" in get_end(items).message
    assert Boundary() not in items
    in_a_call = decode_chunks(ArgumentsDecoder(), json.dumps({"code": "```ts\n```\n" + text}))
    assert in_a_call[-2:] == [Prose(in_a_call[-2].text), get_end(items)]


def test_underindented_closing_fence_closes_the_fence():
    assert decode_both_ways("1. ```ts\n   a()\n```\n") == [Code("a()\n"), Boundary(), End("whole")]


@pytest.mark.parametrize(
    ("skipped", "reason"),
    [
        ("Here:```ts\nno;\n", "starts a line"),
        ("Here:\n    ```TypeScript\n    no;\n    ```\n", "starts a line"),
        ("Use ```ts no; ``` here\n", "starts a line"),
        ("<pre>\n```ts\nno;\n```\n</pre>\n", "<pre>"),
        ("<div><blockquote>\n\n```ts\nno;\n```\n</blockquote>\n", "<blockquote>"),
        ("> ```js\n> no;\n> ```\n", "block quotation"),
        ("- > > ```js\n  > > no;\n", "block quotation"),
        ("> 1. ```js\n>    no;\n>    ```\n", "block quotation"),
        ("````md\n```ts\nno;\n```\n````\n", "another fence"),
    ],
)
def test_skipped_fence_is_reported_beside_fences_that_run(skipped, reason):
    items = decode_both_ways(f"```ts\na;\n```\n{skipped}\n```ts\nb;\n```")
    assert (get_code(items), get_prose(items), get_end(items).status) == ("a;\nb;\n", skipped + "\n", "whole")
    assert reason in get_end(items).message


def test_fence_without_required_tag_is_reported():
    assert 'lacks "run"' in get_end(decode_both_ways("```ts\na;\n```", tag="run")).message


def test_fence_of_another_language_is_not_reported():
    assert get_end(decode_both_ways("> ```json\n> 1\n> ```\nSee ```tsv")) == End("whole")


def test_fence_after_underindented_closing_fence_runs():
    assert get_code(decode_both_ways("1. ```ts\n   a;\n```\n2. ```ts\n   b;\n   ```")) == "a;\nb;\n"


def test_failed_stream_is_reported_even_after_a_closed_fence():
    failed = End("stream", "lost")
    assert decode_chunks(MarkdownDecoder(), ["```ts\na\n```\n"], failed) == [Code("a\n"), Boundary(), failed]


def test_deep_nesting_is_plain_text():
    assert get_code(decode_both_ways("- " * 500 + "```ts\n" + "  " * 500 + "a;\n")) == ""


PREFIXES = ["", "", "", "", " ", "  ", "   ", "    ", "\t", "- ", "* ", "1. ", "2) ", "10.  ", "-", "-     ", "> ", ">"]
BODIES = [
    *["```ts", "```ts", "```", "```", "````js x", "````", "~~~ts", "~~~", "~~~ ts `", "```ts `", "```py", "``", "``` "],
    *["", "", "text", "a;\tb", "# h", "---", "===", "***", "- - -", "<!--", "-->"],
]


def get_commonmark_code(text):
    code, lines, quote_depth = "", text.splitlines(), 0
    for token in MarkdownIt("commonmark").parse(text):
        quote_depth += token.nesting * (token.tag == "blockquote")
        if token.type != "fence" or quote_depth:
            continue
        first, after = token.map
        is_left_open = after - first == 1 + token.content.count("\n") and after < len(lines)
        if is_left_open and re.fullmatch(f"{token.markup}+", lines[after].strip()):
            return None  # CommonMark opens another fence at an underindented closing fence, and forerun does not.
        if token.info.split()[:1] in (["ts"], ["js"]):
            code += token.content
            if is_left_open:
                break  # Nothing runs after a fence that its list item ended.
    return code


def test_agrees_with_markdown_it():
    rng = random.Random(1)
    code_case_count = 0
    for _ in range(3000):
        lines = ["".join(rng.choices(PREFIXES, k=rng.randrange(3))) + rng.choice(BODIES) for _ in range(7)]
        text = "".join(line + rng.choice(["\n", "\n", "\r\n"]) for line in lines)
        if (expected := get_commonmark_code(text)) is None:
            continue
        code_case_count += bool(expected)
        assert get_code(decode_chunks(MarkdownDecoder(), split_at(text, rng.sample(range(999), 12)))) == expected, text
    assert code_case_count > 500


@pytest.mark.parametrize("info", ["{ts}", "{.typescript}"])
def test_fence_with_language_in_braces_is_reported(info):
    assert "must start with the language" in get_end(decode_both_ways(f"```{info}\na;\n```")).message
