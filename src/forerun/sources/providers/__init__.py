"""One module for each model API. Events are recognised by their shape, so no SDK is imported.

To support another SDK, add a module with a `ReplyReader` subclass, and list the class in `_READER_TYPES`.
"""

from forerun.sources.providers.anthropic import AnthropicReader
from forerun.sources.providers.base import ReplyReader
from forerun.sources.providers.bedrock import BedrockReader
from forerun.sources.providers.google import GoogleReader
from forerun.sources.providers.google_interactions import InteractionsReader
from forerun.sources.providers.langchain import LangChainReader
from forerun.sources.providers.ollama import OllamaReader
from forerun.sources.providers.openai_chat import ChatReader
from forerun.sources.providers.openai_responses import ResponsesReader

__all__ = ["READER_TYPES", "ReplyReader", "create_reader"]

_READER_TYPES = (
    ChatReader,
    ResponsesReader,
    AnthropicReader,
    GoogleReader,
    InteractionsReader,
    BedrockReader,
    OllamaReader,
    LangChainReader,
)
READER_TYPES: dict[str, type[ReplyReader]] = {reader_type.__name__: reader_type for reader_type in _READER_TYPES}


def create_reader(first_event: object) -> ReplyReader | None:
    """Create the reader for a stream that starts with `first_event`. Returns None if no reader accepts it."""
    return next((reader_type() for reader_type in _READER_TYPES if reader_type.accepts_event(first_event)), None)
