"""The events of a turn. Each is an immutable dataclass of JSON values, with its own `type`.

A turn has one or more replies, a reply has any number of runs, and a run has any number of calls. `run_id` is the id
of the model's tool call. `call_id` is the call's index in its run. Offsets refer to the concatenated `CodeDelta` texts.
"""

from dataclasses import dataclass, field, is_dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal

from forerun.sources.adapter import Usage

if TYPE_CHECKING:
    from pydantic import TypeAdapter


class _Event:
    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """Convert the event to JSON data. `parse_event` converts it back."""
        return _convert_dataclass(self)


@dataclass(frozen=True, slots=True)
class Approval:
    """A call that waits for a decision. `args` is as the code passed them, and `arguments` by parameter name."""

    id: str
    name: str
    args: list[Any]
    arguments: dict[str, Any]


@dataclass(frozen=True, slots=True)
class ReplyStarted(_Event):
    type: Literal["reply_started"] = field(default="reply_started", repr=False)


@dataclass(frozen=True, slots=True)
class TextDelta(_Event):
    """The next fragment of the model's prose."""

    text: str
    type: Literal["text_delta"] = field(default="text_delta", repr=False)


@dataclass(frozen=True, slots=True)
class RunStarted(_Event):
    """The model has started to write a program, or a suspended program continues with its complete `code`."""

    run_id: str
    is_resumed: bool = False
    code: str = ""
    type: Literal["run_started"] = field(default="run_started", repr=False)


@dataclass(frozen=True, slots=True)
class CodeDelta(_Event):
    run_id: str
    text: str
    type: Literal["code_delta"] = field(default="code_delta", repr=False)


@dataclass(frozen=True, slots=True)
class CodeEnded(_Event):
    """No more code follows. It comes once before `RunEnded`, unless the run is resumed."""

    run_id: str
    code: str
    type: Literal["code_ended"] = field(default="code_ended", repr=False)


@dataclass(frozen=True, slots=True)
class StatementStarted(_Event):
    """The innermost running statement."""

    run_id: str
    start: int
    end: int
    line: int
    type: Literal["statement_started"] = field(default="statement_started", repr=False)


@dataclass(frozen=True, slots=True)
class StatementEnded(_Event):
    """A top-level statement has ended."""

    run_id: str
    start: int
    end: int
    line: int
    type: Literal["statement_ended"] = field(default="statement_ended", repr=False)


@dataclass(frozen=True, slots=True)
class OutputDelta(_Event):
    run_id: str
    text: str
    type: Literal["output_delta"] = field(default="output_delta", repr=False)


@dataclass(frozen=True, slots=True)
class CallStarted(_Event):
    run_id: str
    call_id: int
    name: str
    args: list[Any]
    is_prefetch: bool = False
    type: Literal["call_started"] = field(default="call_started", repr=False)


@dataclass(frozen=True, slots=True)
class CallEnded(_Event):
    """A refused call ends without having started. A prefetch that is discarded after it returned ends twice.

    `result` and `error` are what the code receives.
    """

    run_id: str
    call_id: int
    name: str
    args: list[Any]
    outcome: Literal["ok", "error", "refused", "unknown", "discarded"]
    result: Any = None
    error: str | None = None
    type: Literal["call_ended"] = field(default="call_ended", repr=False)


@dataclass(frozen=True, slots=True)
class ApprovalRequested(_Event):
    """The call's `approve` callback is being asked. If it returns `DEFER`, the approval is in `TurnEnded`."""

    run_id: str
    call_id: int
    approval: Approval
    type: Literal["approval_requested"] = field(default="approval_requested", repr=False)


@dataclass(frozen=True, slots=True)
class ApprovalResolved(_Event):
    run_id: str
    call_id: int
    is_approved: bool
    type: Literal["approval_resolved"] = field(default="approval_resolved", repr=False)


@dataclass(frozen=True, slots=True)
class ViewPatched(_Event):
    """JSON Patch operations on the tree of `executor.ui`. The first event of each run replaces the whole tree."""

    run_id: str
    patches: list[dict[str, Any]]
    type: Literal["view_patched"] = field(default="view_patched", repr=False)


@dataclass(frozen=True, slots=True)
class RunEnded(_Event):
    """`text` is `str(result)`, which the model receives. `view` is the tree of `executor.ui`, if the run changed it."""

    run_id: str
    text: str
    error: str | None = None
    is_suspended: bool = False
    view: dict[str, Any] | None = None
    type: Literal["run_ended"] = field(default="run_ended", repr=False)


@dataclass(frozen=True, slots=True)
class ReplyEnded(_Event):
    """The reply's stream and its runs have ended."""

    usage: Usage | None = None
    type: Literal["reply_ended"] = field(default="reply_ended", repr=False)


@dataclass(frozen=True, slots=True)
class TurnEnded(_Event):
    """Always the last event. `message` names an exception only by its class."""

    status: Literal["completed", "suspended", "truncated", "failed", "cancelled"]
    message: str = ""
    usage: Usage | None = None
    pending_approvals: list[Approval] = field(default_factory=list)
    type: Literal["turn_ended"] = field(default="turn_ended", repr=False)


TurnEvent = (
    ReplyStarted
    | TextDelta
    | RunStarted
    | CodeDelta
    | CodeEnded
    | StatementStarted
    | StatementEnded
    | OutputDelta
    | CallStarted
    | CallEnded
    | ApprovalRequested
    | ApprovalResolved
    | ViewPatched
    | RunEnded
    | ReplyEnded
    | TurnEnded
)


def parse_event(data: dict[str, Any]) -> TurnEvent:
    """Convert the result of `to_dict` back to an event. Raises `ValueError` if `data` is not one."""
    return _get_event_adapter().validate_python(data)


@cache
def _get_event_adapter() -> TypeAdapter[TurnEvent]:
    from pydantic import Discriminator, TypeAdapter

    return TypeAdapter(Annotated[TurnEvent, Discriminator("type")])


def _convert_dataclass(value: Any) -> dict[str, Any]:
    """Unlike `dataclasses.asdict`, this does not copy the JSON values in the fields."""
    data = {}
    for name in value.__match_args__:
        item = getattr(value, name)
        if name == "pending_approvals":
            item = [_convert_dataclass(approval) for approval in item]
        data[name] = _convert_dataclass(item) if is_dataclass(item) else item
    return data
