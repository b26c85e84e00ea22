"""The base class of the SDK readers, and the helpers that they share."""

import base64
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from forerun.sources.calls import ToolCall
from forerun.sources.parts import CallDelta, CallStart, Part

type Message = dict[str, Any]

IMAGES_HEADING = "The result's images:"  # for images that cannot be inside the result's own message


@dataclass(frozen=True, slots=True)
class Usage:
    """Token counts. `input_tokens` includes cached tokens, and `output_tokens` includes reasoning."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_input_tokens: int = 0
    details: dict[str, Any] = field(default_factory=dict, compare=False)
    """The provider's own usage object. It is empty in a sum of several replies."""

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_input_tokens + other.cached_input_tokens,
        )


class ImageData(Protocol):
    @property
    def media_type(self) -> str: ...
    @property
    def data(self) -> bytes: ...


@dataclass(frozen=True, slots=True)
class CallOutput:
    """The result of a tool call, for the model."""

    text: str
    images: Sequence[ImageData] = ()


class ReplyReader(ABC):
    """Reads the events of one reply, and then builds the messages that continue the conversation.

    Only known event types produce parts. That leaves out reasoning, hosted tools and an SDK's derived events.
    """

    usage: Usage | None = None

    @staticmethod
    @abstractmethod
    def accepts_event(event: Any) -> bool:
        """Whether a stream of this API can start with `event`."""

    @abstractmethod
    def read(self, event: Any) -> list[Part]:
        """Return the parts in `event`. The finish reason becomes an `End`, through `end_from_finish_reason`."""

    @abstractmethod
    def build_messages(self, text: str, calls: Mapping[str, ToolCall], outputs: Mapping[str, CallOutput]) -> list[Any]:
        """Return the reply and then `outputs`, in the request format of the API. Both mappings are by call id.

        `text` is the reply's text. A call that is not in `calls` is incomplete, and must be left out.
        """

    @abstractmethod
    def build_user_message(self, output: CallOutput) -> Any:
        """Return `output` as a user message, for code that was in a fence."""


class IndexedCalls:
    """Reads call deltas with an index, and at first an id and a name. Some servers reuse or omit the index or id."""

    def __init__(self) -> None:
        self._provider_ids: dict[object, str | None] = {}
        self._used_ids: set[str] = set()

    def read_delta(
        self, index: object, id: str | None, name: str | None, arguments: object, *, freeform: bool = False
    ) -> list[Part]:
        parts: list[Part] = []
        if name and (index not in self._provider_ids or (id and id != self._provider_ids[index])):
            self._provider_ids[index] = id
            id = id if id and id not in self._used_ids else generate_call_id()
            self._used_ids.add(id)
            parts.append(CallStart(index, id, name, freeform))
        if arguments:
            parts.append(CallDelta(index, arguments if isinstance(arguments, str) else json.dumps(arguments)))
        return parts


def generate_call_id() -> str:
    return f"call_{os.urandom(12).hex()}"


def get_field(value: object, name: str) -> Any:
    """Read a field of an SDK object or of a dict: the SDKs leave what they do not model as dicts."""
    return value.get(name) if type(value) is dict else getattr(value, name, None)


def dump_object(value: Any, **options: Any) -> Message:
    """Convert an SDK object to a new dict of JSON values, without its null fields."""
    if isinstance(value, Mapping):
        return dict(value)
    return dict(value.model_dump(mode="json", exclude_none=True, warnings=False, **{"by_alias": True, **options}))


def encode_base64(image: ImageData) -> str:
    return base64.b64encode(image.data).decode()


def build_data_url(image: ImageData) -> str:
    return f"data:{image.media_type};base64,{encode_base64(image)}"
