"""LangGraph's `interrupt()` for calls from code.

LangGraph runs a node again after each interrupt, and matches resume values to `interrupt()` calls by position, in
the task's scratchpad. A program is not run again: it continues in its session. So each call from code gets a
scratchpad of its own, and the `run_typescript` task asks on its behalf.
"""

import itertools
from dataclasses import replace
from typing import Any, TypedDict

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.types import Command, interrupt

from forerun import ApprovalRequest
from forerun.integrations.langchain.graph import get_running_loop
from forerun.values import to_json_data

_SCRATCHPAD = "__pregel_scratchpad"
_SEND = "__pregel_send"
_RESUME_CHANNEL = "__resume__"
_MARKER_KEY = "forerun_suspended_call"


class Question(TypedDict):
    """What one deferred call asks. It is stored in checkpoints."""

    approval_id: str
    value: Any
    response_schema: dict[str, Any] | None
    earlier_answers: list[Any] | None
    """The call's resume values so far, or None for a tool of `context`, which only takes a yes or a no."""


class CallRecord(TypedDict):
    text: str
    content: list[Any]
    """Images and other blocks for the model."""
    questions: list[Question]
    """Not empty if the program is suspended."""
    run_count: int
    """How many programs the session had started, this one included."""


class CallScratchpad:
    """Gives one call from code its own resume values. `config` is the call's configuration."""

    def __init__(self, config: RunnableConfig, answers: list[Any]) -> None:
        self.interrupt_count = 0
        configurable = config["configurable"]
        send = configurable[_SEND]
        scratchpad = replace(
            configurable[_SCRATCHPAD],
            resume=list(answers),
            interrupt_counter=self._count_interrupt,
            get_null_resume=_get_no_resume,
        )
        overrides = {
            _SCRATCHPAD: scratchpad,
            _SEND: lambda writes: send([w for w in writes if w[0] != _RESUME_CHANNEL]),
        }
        self.config: RunnableConfig = {**config, "configurable": configurable | overrides}

    def _count_interrupt(self) -> int:
        self.interrupt_count += 1
        return self.interrupt_count - 1


def build_default_question(request: ApprovalRequest) -> Question:
    """Ask in the format of `HumanInTheLoopMiddleware`."""
    arguments = to_json_data(request.arguments)
    description = f"Tool execution requires approval\n\nTool: {request.name}\nArgs: {arguments}"
    value = {
        "action_requests": [{"name": request.name, "args": arguments, "description": description}],
        "review_configs": [{"action_name": request.name, "allowed_decisions": ["approve", "reject"]}],
    }
    return Question(approval_id=request.id, value=value, response_schema=None, earlier_answers=None)


def find_suspended_call(config: RunnableConfig) -> CallRecord | None:
    """Return the record with which this task last paused."""
    entries = config["configurable"][_SCRATCHPAD].resume
    return next((entry[_MARKER_KEY] for entry in reversed(entries) if _is_marker(entry)), None)


def pause_graph(config: RunnableConfig, record: CallRecord) -> None:
    """Ask the record's questions. It goes into the task's resume list, which binds the next answer to their ids."""
    configurable = config["configurable"]
    scratchpad = configurable[_SCRATCHPAD]
    scratchpad.resume.append({_MARKER_KEY: record})
    configurable[_SEND]([(_RESUME_CHANNEL, scratchpad.resume)])
    # A resume value that is already there was given before these questions were asked.
    _interrupt_at(config, len(scratchpad.resume), record["questions"], get_null_resume=_get_no_resume)


def read_answers(config: RunnableConfig, questions: list[Question]) -> dict[str, Any]:
    """Return the resume value of each question that was asked, by approval id. Pause again if there is none."""
    entries = config["configurable"][_SCRATCHPAD].resume
    marker_index = max(index for index, entry in enumerate(entries) if _is_marker(entry))
    overrides = {} if _has_new_resume_value(config) else {"get_null_resume": _get_no_resume}
    answer = _interrupt_at(config, marker_index + 1, questions, **overrides)
    batch = _select_batch(questions)
    if not _is_review(batch[0]):
        return {batch[0]["approval_id"]: answer}
    decisions = answer.get("decisions") if isinstance(answer, dict) else None
    if not isinstance(decisions, list) or len(decisions) != len(batch):
        del entries[marker_index + 1 :]  # The graph can be resumed again, with a correct value.
        config["configurable"][_SEND]([(_RESUME_CHANNEL, entries)])
        raise ValueError(f'Expected a resume value {{"decisions": [...]}} with {len(batch)} decisions, got {answer!r}')
    return {item["approval_id"]: {"decisions": [decision]} for item, decision in zip(batch, decisions, strict=True)}


def _has_new_resume_value(config: RunnableConfig) -> bool:
    """The checkpoint keeps the last `Command(resume=value)`, and LangGraph would apply it to the next question too."""
    loop = get_running_loop(config)
    while loop.is_nested:  # Only the root graph has the caller's input.
        loop = get_running_loop(loop.config)
    stored_value = config["configurable"][_SCRATCHPAD].get_null_resume(False)
    return isinstance(loop.input, Command) and loop.input.resume == stored_value


def _interrupt_at(config: RunnableConfig, index: int, questions: list[Question], **overrides: Any) -> Any:
    configurable = config["configurable"]
    scratchpad = replace(configurable[_SCRATCHPAD], interrupt_counter=lambda: index, **overrides)
    batch = _select_batch(questions)
    value = batch[0]["value"]
    if _is_review(batch[0]):
        value = {key: [item["value"][key][0] for item in batch] for key in ("action_requests", "review_configs")}
    with var_child_runnable_config.set({**config, "configurable": configurable | {_SCRATCHPAD: scratchpad}}):
        return interrupt(value, response_schema=batch[0]["response_schema"])


def _select_batch(questions: list[Question]) -> list[Question]:
    """Reviews by `HumanInTheLoopMiddleware` are asked together. Any other interrupt has a format of its own."""
    return list(itertools.takewhile(_is_review, questions)) or questions[:1]


def _is_review(question: Question) -> bool:
    value = question["value"]
    is_request = isinstance(value, dict) and value.keys() == {"action_requests", "review_configs"}
    return is_request and len(value["action_requests"]) == len(value["review_configs"]) == 1


def _is_marker(entry: object) -> bool:
    return isinstance(entry, dict) and _MARKER_KEY in entry


def _get_no_resume(consume: bool = False) -> None:
    return None
