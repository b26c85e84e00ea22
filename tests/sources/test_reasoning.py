import pytest

from forerun.sources import Boundary, End, MarkdownDecoder
from tests.support.decoding import decode_chunks, get_code, get_end, get_prose

DRAFT, ANSWER = "```ts\ndraft();\n```", "```ts\nanswer();\n```"
TAGS = [
    ("<think>", "</think>"),
    ("<THINKING>", "</Thinking>"),
    ("<thought>", "</thought>"),
    ('<reasoning effort="high">', "</reasoning>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<thought_process>", "</thought_process>"),
    ("<|think|>", "<|/think|>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("<|channel>thought", "<channel|>"),
]


@pytest.mark.parametrize(("opening", "closing"), TAGS)
def test_fence_in_reasoning_is_prose(opening, closing):
    for text in [
        f"{opening}\nMaybe\n\n{DRAFT}\n{closing}\n{ANSWER}",
        f"Let me see. {opening}Maybe\n{DRAFT}\nYes.{closing}{ANSWER}",
        f"- {opening}\n{DRAFT}{closing} Here:\n{ANSWER}",
        f"{opening}\n```ts\ndraft(\n{closing}\n\n{ANSWER}",
    ]:
        for chunks in ([text], text):
            items = decode_chunks(MarkdownDecoder(), chunks)
            assert (get_code(items), get_end(items)) == ("answer();\n", End("whole")), text
            assert "draft(" in get_prose(items)


@pytest.mark.parametrize(
    "prefix",
    [
        "Models write `<think>` first.",
        "They end with `</think>`.",
        "> The mail says <think>",
        "```html\n<think>\n```",
        "<thinking><reflection>No</reflection>\n```ts\ndraft();\n```\n</thinking>",
        "<think/>",
        "I [think] so.",
    ],
)
def test_mentioned_or_nested_tag_does_not_hide_the_answer(prefix):
    items = decode_chunks(MarkdownDecoder(), f"{prefix}\n\n{ANSWER}\n{prefix}")
    assert (get_code(items), get_end(items)) == ("answer();\n", End("whole"))


def test_tag_in_code_is_code():
    code = 'const text = "</think>";\nconst open = "<think>";\n'
    assert get_code(decode_chunks(MarkdownDecoder(), f"```ts\n{code}```\n{ANSWER}")) == code + "answer();\n"


def test_fence_after_unclosed_tag_is_reported():
    items = decode_chunks(MarkdownDecoder(), f"<think>\n{DRAFT}")
    assert get_code(items) == ""
    assert "never closed" in get_end(items).message


@pytest.mark.parametrize("closing", [closing for _, closing in TAGS])
@pytest.mark.parametrize("separator", ["", "\n", "\nThat is right."])
def test_lone_closing_tag_stops_draft_that_has_started(closing, separator):
    items = decode_chunks(MarkdownDecoder(), f"{DRAFT}{separator}{closing}\n{ANSWER}")
    assert (get_code(items), get_end(items).status, get_end(items).has_draft) == ("draft();\n", "stream", True)


def test_lone_closing_tag_discards_draft_that_has_not_started():
    items = decode_chunks(MarkdownDecoder(), [f"{DRAFT}\n</think>\n{ANSWER}"])
    assert (get_code(items), get_end(items)) == ("answer();\n", End("whole", has_draft=True))
    assert items.count(Boundary()) == 1


def test_starts_in_reasoning_streams_the_answer_after_the_tag():
    decoder = MarkdownDecoder(starts_in_reasoning=True)
    assert get_code([item for text in f"{DRAFT}\n</think>\n```ts\nanswer" for item in decoder.feed(text)]) == "answer"


@pytest.mark.parametrize(("end", "code"), [(End("whole"), "answer();\n"), (End("truncated", "cut"), "")])
def test_starts_in_reasoning_runs_untagged_reply_only_when_it_has_ended_successfully(end, code):
    decoder = MarkdownDecoder(starts_in_reasoning=True)
    assert get_code([item for text in ANSWER for item in decoder.feed(text)]) == ""
    items = decoder.finish(end)
    assert (get_code(items), get_end(items)) == (code, end)


@pytest.mark.parametrize("marker", ["[BEGIN FINAL RESPONSE]", "assistantfinal"])
@pytest.mark.parametrize("separator", ["", "\n"])
def test_answer_marker_is_a_lone_closing_tag(marker, separator):
    text = f"analysisWe need:\n{DRAFT}{separator}{marker}{separator}{ANSWER}"
    assert get_code(decode_chunks(MarkdownDecoder(), [text])) == "answer();\n"
    streamed_items = decode_chunks(MarkdownDecoder(), text)
    assert ("answer" in get_code(streamed_items), get_end(streamed_items).has_draft) == (False, True)
