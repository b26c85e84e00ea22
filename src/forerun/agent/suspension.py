"""Resumes a suspended run from the conversation's messages alone, so that another process can do it.

The result text of a suspended run ends with a marker. That is the only state, and it works in any message format.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableSequence
from typing import Any, NamedTuple

from forerun.agent.reply_runner import ReplyRunner, TurnContext
from forerun.session import Result, Run, StreamingExecutor
from forerun.sources.adapter import IMAGES_HEADING, READER_TYPES, CallOutput

type Decisions = Mapping[str, bool | str]

RESULT_HEADING = "The result of your code:\n"  # for a result in a user message
_MARKER = re.compile(r"\n\[Suspended run: ([^\n]*), approval: ([0-9a-f]+)(?:, format: (\w+))?\]\Z")


class Marker(NamedTuple):
    run_id: str
    approval_id: str
    """Of the first pending approval. No text that was written before the run can contain it."""
    reader_name: str | None
    """The `ReplyReader` that builds messages in the conversation's format, if an SDK's reply had the code."""


def format_result(run_id: str, result: Result, reader_name: str | None = None) -> str:
    """Return the text of `result` for the model."""
    if not result.pending_approvals:
        return str(result)
    return add_marker(str(result), Marker(run_id, result.pending_approvals[0].id, reader_name))


def add_marker(text: str, marker: Marker) -> str:
    suffix = f", format: {marker.reader_name}" if marker.reader_name else ""
    return f"{text}\n[Suspended run: {marker.run_id}, approval: {marker.approval_id}{suffix}]"


def replace_result(suspended_text: str, marker: Marker, result: Result) -> str:
    """Return the text that replaces `suspended_text` once its run has continued."""
    heading = RESULT_HEADING if suspended_text.startswith(RESULT_HEADING) else ""
    return heading + format_result(marker.run_id, result, marker.reader_name)


def find_marker[T](executor: StreamingExecutor, texts: Iterable[tuple[T, object]]) -> tuple[T, Marker] | None:
    """Find the result of the executor's suspended run in `texts`: pairs of a location and a text, oldest first.

    The first text that names a pending approval is the result, and any other is a copy, such as in a user's message.
    """
    approval_ids = {request.id for request in executor.pending_approvals}
    for location, text in texts:
        match = _MARKER.search(text) if isinstance(text, str) and text.endswith("]") else None
        if match and match[2] in approval_ids:
            return location, Marker(*match.groups())
    return None


async def resume_tool_calls(
    executor: StreamingExecutor,
    messages: MutableSequence[Any],
    decisions: Decisions,
    *,
    on_run: Callable[[Run], object] | None = None,
) -> Result:
    """Continue the suspended run with `decisions`, by approval id, and replace its result in `messages`."""
    return await resume_run(executor, messages, decisions, TurnContext(on_run=on_run))


async def resume_run(
    executor: StreamingExecutor, messages: MutableSequence[Any], decisions: Decisions, context: TurnContext
) -> Result:
    await executor.start()
    if not executor.pending_approvals:
        raise RuntimeError("The executor has no pending approvals. Continue an interrupted run with executor.resume().")
    if not (found := find_marker(executor, _walk_values(messages))):
        raise ValueError("messages has no result of the suspended run. Add turn.messages to it before resuming.")
    (container, key), marker = found
    reply = ReplyRunner(executor, context)
    try:
        await reply.resume(marker.run_id, decisions)
    finally:  # After a cancellation too, the model must be told what ran.
        if result := reply.get_results().get(marker.run_id):
            container[key] = replace_result(container[key], marker, result)
            if result.images and marker.reader_name:
                reader = READER_TYPES[marker.reader_name]()
                _append_user_message(messages, reader.build_user_message(CallOutput(IMAGES_HEADING, result.images)))
    return reply.get_results()[marker.run_id]


def _walk_values(container: Any) -> Iterator[tuple[tuple[Any, Any], object]]:
    """Yield each value in nested lists and dicts, after its container and its key there."""
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        if isinstance(value, dict | list):
            yield from _walk_values(value)
        else:
            yield (container, key), value


def _append_user_message(messages: MutableSequence[Any], message: dict[str, Any]) -> None:
    """Bedrock and Google require alternating roles, so the blocks join a user message that ends the conversation."""
    key = "parts" if "parts" in message else "content"
    match messages[-1]:
        case {"role": "user"} as last_message if isinstance(last_message.get(key), list):
            last_message[key].extend(message[key])
        case _:
            messages.append(message)
