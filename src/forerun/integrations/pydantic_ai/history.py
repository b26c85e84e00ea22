"""What forerun keeps in a response's metadata, so that a run that resumes from the history repeats nothing."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NotRequired, TypedDict

from pydantic import TypeAdapter
from pydantic_ai.messages import ModelMessage, ModelResponse, UserContent

_METADATA_KEY = "forerun"


class CallRecord(TypedDict):
    text: str
    is_suspended: bool
    content: NotRequired[list[Any]]
    """For a suspended program, the content for the model so far, as JSON."""


class ResponseRecord(TypedDict):
    run_count: int | None
    """How many programs of the session the history accounts for, up to and including this response."""
    calls: dict[str, CallRecord]


def read_record(messages: Sequence[ModelMessage]) -> ResponseRecord:
    """Return the record of the last response."""
    response = next((message for message in reversed(messages) if isinstance(message, ModelResponse)), None)
    record: ResponseRecord | None = (response.metadata or {}).get(_METADATA_KEY) if response else None
    return record or ResponseRecord(run_count=None, calls={})


def add_record(response: ModelResponse, record: ResponseRecord) -> ModelResponse:
    return replace(response, metadata={**(response.metadata or {}), _METADATA_KEY: record})


def update_last_record(messages: list[ModelMessage], run_count: int | None, calls: dict[str, CallRecord]) -> None:
    """Replace the last response with a copy, because an earlier run's result may share the original."""
    index = max(index for index, message in enumerate(messages) if isinstance(message, ModelResponse))
    response = messages[index]
    assert isinstance(response, ModelResponse)
    messages[index] = add_record(response, {"run_count": run_count, "calls": read_record([response])["calls"] | calls})


def dump_content(content: list[Any]) -> list[Any]:
    return list(_get_content_adapter().dump_python(content, mode="json")) if content else []


def load_content(data: list[Any]) -> list[Any]:
    return _get_content_adapter().validate_json(TypeAdapter(Any).dump_json(data)) if data else []


@cache
def _get_content_adapter() -> TypeAdapter[list[Any]]:
    return TypeAdapter(list[UserContent], config={"ser_json_bytes": "base64", "val_json_bytes": "base64"})
