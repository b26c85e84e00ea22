"""Errors for a refused view and a refused user action."""

from collections.abc import Sequence
from typing import Literal, Self

from forerun.ui.patches import Patch

_REFUSAL_MESSAGES = {
    "stale": "That control is no longer on the screen, or is disabled.",
    "busy": "That control's previous action is still waiting for a tool.",
}


class ViewError(Exception):
    """The code rendered something that is not allowed. `patches` bring a renderer up to date without it."""

    def __init__(self, message: str, patches: Sequence[Patch] = ()) -> None:
        super().__init__(message)
        self.patches = list(patches)


class ActionError(ValueError):
    """A user action was refused, and no handler ran.

    `reason` is "stale" if the control is gone, disabled or now stands for another item, "busy" if its previous handler
    still waits for a tool, and "invalid" if the value does not have the handler's type.
    """

    def __init__(self, message: str, reason: Literal["stale", "busy", "invalid"] = "invalid") -> None:
        super().__init__(message)
        self.reason = reason

    @classmethod
    def from_refusal(cls, reason: Literal["stale", "busy"]) -> Self:
        return cls(_REFUSAL_MESSAGES[reason], reason)
