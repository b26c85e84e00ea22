"""The parts of a model's reply, independent of any provider."""

from dataclasses import dataclass

from forerun.sources.items import End, Prose


@dataclass(slots=True)
class TextDelta:
    """The next fragment of the reply's Markdown."""

    text: str


@dataclass(slots=True)
class CallStart:
    """The start of a tool call. `key` identifies its later parts. A `freeform` call has raw text in place of JSON."""

    key: object
    id: str
    name: str
    freeform: bool = False


@dataclass(slots=True)
class CallDelta:
    """The next fragment of a call's arguments."""

    key: object
    text: str


@dataclass(slots=True)
class CallEnd:
    """The provider has marked a call as complete or as incomplete."""

    key: object
    is_complete: bool = True


# `Prose` is text that is never read as Markdown, such as a refusal.
Part = TextDelta | Prose | CallStart | CallDelta | CallEnd | End


class TextJoiner:
    """Starts a new line where text resumes after another block, such as a web search, so that a fence can open."""

    def __init__(self) -> None:
        self._is_interrupted = False
        self._is_mid_line = False

    def interrupt(self) -> None:
        self._is_interrupted = True

    def join(self, text: str) -> TextDelta:
        if self._is_interrupted and self._is_mid_line:
            text = "\n" + text
        self._is_interrupted, self._is_mid_line = False, text[-1] != "\n"
        return TextDelta(text)
