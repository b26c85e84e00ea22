"""The tags around reasoning that a server has left in the text of a reply."""

import re
from dataclasses import dataclass

_ELEMENT_NAMES = (
    r"(?i:(?:[a-z]+:)?(?:think|antthinking|(?:thinking|thought|reasoning)(?:[_-]process)?|thoughts|reason|"
    r"reflection|analysis|scratch_?pad|(?:inner|internal)_(?:monologue|thoughts?)|chain_of_thought))"
)
# Opening and closing tags that are not XML elements. Unlike those, they are case-sensitive.
_SPECIAL_TAGS = {
    "[THINK]": "[/THINK]",  # Mistral
    "<|think|>": "<|/think|>",
    "<|thinking|>": "<|/thinking|>",
    "<|inner_prefix|>": "<|inner_suffix|>",  # Apertus
    "◁think▷": "◁/think▷",  # Kimi
    "<|begin_of_thought|>": "<|end_of_thought|>",  # OpenThinker
    "<|START_THINKING|>": "<|END_THINKING|>",  # Cohere
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",  # gpt-oss
    "<|channel>thought": "<channel|>",  # Gemma
}
_OPENING = "|".join([rf"<(?P<name>{_ELEMENT_NAMES})(?:\s[^<>]{{0,200}})?(?<!/)>", *map(re.escape, _SPECIAL_TAGS)])
# These have no opening tag in the text: Apriel's, and gpt-oss's from a server that drops special tokens.
_ANSWER_MARKERS = [r"\[BEGIN FINAL RESPONSE\]", "assistantfinal"]
_CLOSING = "|".join([rf"</{_ELEMENT_NAMES} *>", *map(re.escape, _SPECIAL_TAGS.values()), *_ANSWER_MARKERS])
# A code span is matched first, so that a tag which the text only mentions is skipped.
_TAG = re.compile(rf"(?<!`)``?[^`]++``?(?!`)|(?P<opening>{_OPENING})|(?P<closing>{_CLOSING})")
_ANY_CLOSING_TAG = "*"


@dataclass(slots=True)
class ScannedLine:
    answer: str
    """The line's text outside reasoning, from its last closing tag on."""
    closes_reasoning: bool = False
    has_lone_closing_tag: bool = False


def has_lone_closing_tag(text: str) -> bool:
    tracker = ReasoningTracker(starts_in_reasoning=False)
    return any(tracker.scan_line(line).has_lone_closing_tag for line in text.splitlines())


class ReasoningTracker:
    """Tracks whether the text is inside reasoning, a line at a time."""

    def __init__(self, *, starts_in_reasoning: bool) -> None:
        self._closing_tag = _ANY_CLOSING_TAG if starts_in_reasoning else None

    @property
    def is_open(self) -> bool:
        return self._closing_tag is not None

    def scan_line(self, line: str) -> ScannedLine:
        scanned = ScannedLine("" if self.is_open else line)
        if "<" not in line and "[" not in line and "◁" not in line and "assistantfinal" not in line:
            return scanned
        if not self.is_open and line.lstrip(" ").startswith(">"):  # Quoted text is not the model's own.
            return scanned
        answer_start = 0
        for tag in _TAG.finditer(line):
            text = tag[0].lower().replace(" ", "") if tag[0].startswith("</") else tag[0]
            if tag["opening"] and self._closing_tag in (None, _ANY_CLOSING_TAG):
                scanned.answer = "" if self.is_open else line[answer_start : tag.start()]
                self._closing_tag = _SPECIAL_TAGS.get(text) or f"</{tag['name'].lower()}>"
            elif tag["closing"] and self._closing_tag in (None, _ANY_CLOSING_TAG, text):
                scanned.has_lone_closing_tag |= not self.is_open
                scanned.closes_reasoning, self._closing_tag, answer_start = True, None, tag.end()
                scanned.answer = line[answer_start:].lstrip(" \t")
        return scanned
