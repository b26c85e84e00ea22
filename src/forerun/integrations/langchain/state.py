"""What forerun keeps in the graph's state and messages, so that a conversation continues in any process."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NotRequired, TypedDict

from langchain.agents.middleware import AgentState
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig

from forerun.integrations.agent_code import CodeOutput
from forerun.integrations.langchain.interrupts import CallRecord

METADATA_KEY = "forerun"
_ARTIFACT_KEY = "forerun_content"


class SessionMarker(TypedDict):
    session_id: str
    run_count: int
    """How many programs of the session the conversation accounts for, at most."""


class Step(TypedDict):
    """What the tool node needs from the model's node."""

    session_id: str
    run_count: int
    """How many programs had started at the end of the model's node."""
    results: dict[str, CallRecord]
    unrun_call_ids: list[str]
    """The calls that run in the tool node, once they have been reviewed."""
    tool_names: list[str]


class State(AgentState[Any]):
    forerun_step: NotRequired[Annotated[Step, PrivateStateAttr]]


def build_marker(step: Step) -> SessionMarker:
    return SessionMarker(session_id=step["session_id"], run_count=step["run_count"] + len(step["unrun_call_ids"]))


def find_session(state: Mapping[str, Any], config: RunnableConfig) -> SessionMarker:
    """Return the conversation's session. Without a checkpointer, only the messages carry it."""
    thread_id = config["configurable"].get("thread_id")
    prefix = "" if thread_id is None else f"{thread_id}:"
    step, messages = state.get("forerun_step"), state["messages"]
    replies = (message for message in reversed(messages) if isinstance(message, AIMessage))
    marker = (
        build_marker(step)
        if step
        else next(filter(None, (r.response_metadata.get(METADATA_KEY) for r in replies)), None)
    )
    if marker and marker["session_id"].startswith(prefix):
        return marker
    # The id must be the same if a crash makes this step run again, and differ if the thread is deleted and reused.
    checkpoint_id = config["configurable"].get("checkpoint_map", {}).get("")
    message_id = messages[0].id if prefix and checkpoint_id and messages else None
    namespace = config["configurable"].get("checkpoint_ns", "").rpartition("|")[0]
    suffix = uuid.uuid5(uuid.NAMESPACE_OID, f"{namespace} {message_id}") if message_id else uuid.uuid4()
    return SessionMarker(session_id=prefix + suffix.hex, run_count=0)


def build_content(output: CodeOutput) -> list[Any]:
    images = [{"type": "image", "base64": image.to_base64(), "mime_type": image.media_type} for image in output.images]
    return images + output.attachments


def build_tool_output(record: CallRecord) -> tuple[str, dict[str, Any] | None]:
    """Return the content and the artifact of a `run_typescript` message."""
    text = "\n".join([record["text"], *(block["text"] for block in record["content"] if block["type"] == "text")])
    media = [block for block in record["content"] if block["type"] != "text"]
    return text, {_ARTIFACT_KEY: media} if media else None


def insert_media_messages(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Add a user message with the media of each group of tool results. Not every API allows media in a tool result."""
    expanded: list[AnyMessage] = []
    blocks: list[Any] = []
    for index, message in enumerate(messages):
        expanded.append(message)
        if isinstance(message, ToolMessage) and isinstance(message.artifact, dict):
            blocks += message.artifact.get(_ARTIFACT_KEY, ())
        if blocks and (index + 1 == len(messages) or not isinstance(messages[index + 1], ToolMessage)):
            expanded.append(HumanMessage([{"type": "text", "text": "From the result of run_typescript:"}, *blocks]))
            blocks = []
    return expanded
