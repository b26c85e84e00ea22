"""The interface for code that adapts an agent framework to forerun.

An adapter converts the framework's events to `Part` values, and ends each reply with an `End`. An SDK whose stream
is passed to `executor.run` or `run_tool_calls` has a `ReplyReader` in `forerun.sources.providers` instead.
"""

from forerun.sources.calls import CallCollector, CallDecoder, CallRouter, ItemSink, ToolCall
from forerun.sources.finish_reasons import (
    Outcome,
    end_from_exception,
    end_from_finish_reason,
    end_from_metadata,
    get_outcome,
)
from forerun.sources.items import COMPLETE, COMPLETION_UNKNOWN, MISSING_FINISH_REASON, UNREPORTED_FINISH_REASON, End
from forerun.sources.parts import CallDelta, CallEnd, CallStart, Part, TextDelta, TextJoiner
from forerun.sources.providers import READER_TYPES, ReplyReader, create_reader
from forerun.sources.providers.base import IMAGES_HEADING, CallOutput, Message, Usage, generate_call_id
from forerun.sources.providers.langchain import LangChainReader
from forerun.sources.providers.openai_responses import ResponsesReader
from forerun.sources.streams import ChunkStream, drain_stream
from forerun.tool_name import TOOL_NAME

__all__ = [
    "COMPLETE",
    "COMPLETION_UNKNOWN",
    "IMAGES_HEADING",
    "MISSING_FINISH_REASON",
    "READER_TYPES",
    "TOOL_NAME",
    "UNREPORTED_FINISH_REASON",
    "CallCollector",
    "CallDecoder",
    "CallDelta",
    "CallEnd",
    "CallOutput",
    "CallRouter",
    "CallStart",
    "ChunkStream",
    "End",
    "ItemSink",
    "LangChainReader",
    "Message",
    "Outcome",
    "Part",
    "ReplyReader",
    "ResponsesReader",
    "TextDelta",
    "TextJoiner",
    "ToolCall",
    "Usage",
    "create_reader",
    "drain_stream",
    "end_from_exception",
    "end_from_finish_reason",
    "end_from_metadata",
    "generate_call_id",
    "get_outcome",
]
