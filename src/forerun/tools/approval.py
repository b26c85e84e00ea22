"""The request that an `approve` callback receives, and the decisions that it can return."""

import enum
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Final


class Defer(enum.Enum):
    """The type of `DEFER`."""

    DEFER = "DEFER"

    def __repr__(self) -> str:
        return "DEFER"

    def __bool__(self) -> bool:
        """False, so that a wrapper that tests a decision for truth never approves a deferred call."""
        return False


DEFER: Final = Defer.DEFER
"""Returned by an `approve` callback: suspend the run until `executor.resume()` supplies the decision."""


@dataclass(frozen=True)
class ApprovalRequest:
    """A call that waits for approval."""

    name: str
    args: list[Any]
    """The arguments as the code passed them."""
    arguments: dict[str, Any]
    """What the tool will receive, by parameter name: validated, converted and with defaults filled in."""
    id: str = ""
    """The key of this request in `executor.resume()`."""


type Approver = Callable[[ApprovalRequest], bool | Defer | Awaitable[bool | Defer]]
