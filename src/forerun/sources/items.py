"""The items that a source gives a run."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal


@dataclass(slots=True)
class Code:
    """The next fragment of the program."""

    text: str


@dataclass(slots=True)
class Prose:
    """Text around the program, meant for the user."""

    text: str


@dataclass(slots=True)
class Boundary:
    """The code so far is complete, so its last statement may call tools. More code of the same program may follow."""


@dataclass(frozen=True, slots=True)
class End:
    """How the text ended. `message` is for the model, so it never contains the text of `exception`."""

    status: Literal["whole", "unproven", "truncated", "stream"]
    """Complete, without evidence either way, truncated, or interrupted by a stream error."""
    message: str = ""
    exception: BaseException | None = None
    _: KW_ONLY
    is_partial: bool = field(default=False, repr=False)
    """The code may run to its end, but the reply did not end successfully, so `after_complete` calls are refused."""
    has_draft: bool = field(default=False, repr=False)
    """The reply had a closing reasoning tag with no opening tag, so the text before the tag was a draft."""
    finish_reason: str = field(default="", repr=False, compare=False)
    """The provider's own finish reason in lower case, if it sent one."""

    @property
    def is_error(self) -> bool:
        return self.status in ("truncated", "stream")

    def append_message(self, message: str) -> End:
        return replace(self, message=f"{self.message} {message}".strip()) if message else self


Item = Code | Prose | Boundary | End

COMPLETE = End("whole")
COMPLETION_UNKNOWN = End("unproven")
UNREPORTED_FINISH_REASON = End("unproven")
"""The provider sent a finish reason, but a framework has dropped it. So not even a closed JSON string is proof."""
MISSING_FINISH_REASON = End("truncated", "The model's reply ended without a signal that it was complete.")


def end_after_complete_code(reply_end: End) -> End:
    """The `End` of code that was proven complete before its reply ended with `reply_end`."""
    if reply_end.status == "stream":
        return reply_end
    return replace(reply_end, status="whole", is_partial=reply_end.is_partial or reply_end.status == "truncated")
