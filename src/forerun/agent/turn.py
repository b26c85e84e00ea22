"""One reply of tool calls from a provider's SDK."""

from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from forerun.agent import events
from forerun.agent.reply_runner import ReplyRunner, TurnContext
from forerun.agent.runner import as_arguments
from forerun.agent.suspension import RESULT_HEADING, format_result
from forerun.agent.turn_stream import TurnStream
from forerun.session import Result, Run, StreamingExecutor
from forerun.sources import End, Prose
from forerun.sources.adapter import (
    TOOL_NAME,
    CallCollector,
    CallOutput,
    ChunkStream,
    LangChainReader,
    Outcome,
    Part,
    ReplyReader,
    TextDelta,
    ToolCall,
    Usage,
    create_reader,
    drain_stream,
    get_outcome,
)
from forerun.tools import ApprovalRequest


@dataclass(frozen=True)
class Turn:
    """A reply, and the results of its calls of the code tool."""

    results: dict[str, Result]
    """By call id, in order. Empty if the model answered without code."""
    text: str
    other_calls: list[ToolCall]
    """Complete calls of any other tools. Run them, and pass their results to `build_messages`."""
    end: End
    """How the reply ended."""
    usage: Usage | None
    """None if the provider sent no usage, or the stream was closed before it."""
    _reply: _SdkReply = field(repr=False, compare=False)
    _calls: dict[str, ToolCall] = field(repr=False, compare=False)

    @cached_property
    def messages(self) -> list[Any]:
        """The reply and the results in the API's own format, to add to the conversation."""
        return self.build_messages({})

    @property
    def pending_approvals(self) -> list[ApprovalRequest]:
        return [request for result in self.results.values() for request in result.pending_approvals]

    @property
    def is_final(self) -> bool:
        """False if the model expects another request: it made a call, or the provider paused the reply."""
        is_paused = get_outcome(self.end) is Outcome.PAUSED
        return not (self.results or self.other_calls or self._reply.skipped_fence_note or is_paused)

    def build_messages(self, other_results: Mapping[str, str]) -> list[Any]:
        """Like `messages`, with the results of `other_calls` too, by call id."""
        if unknown_ids := other_results.keys() - {call.id for call in self.other_calls}:
            raise ValueError(f"other_results has ids that are not in other_calls: {sorted(unknown_ids)}")
        if not (reader := self._reply.reader):
            return []
        outputs = {
            id: CallOutput(format_result(id, result, type(reader).__name__), result.images)
            for id, result in self.results.items()
        }
        outputs |= {id: CallOutput(str(text)) for id, text in other_results.items()}
        call_outputs = {id: outputs.pop(id) for id in self._calls if id in outputs}
        fence_outputs = [replace(output, text=RESULT_HEADING + output.text) for output in outputs.values()]
        if note := self._reply.skipped_fence_note:
            fence_outputs.append(CallOutput(note))
        messages = reader.build_messages("".join(self._reply.text_fragments), self._calls, call_outputs)
        return messages + [reader.build_user_message(output) for output in fence_outputs]


async def run_tool_calls(
    executor: StreamingExecutor,
    stream: object,
    *,
    name: str = TOOL_NAME,
    on_text: Callable[[str], object] | None = None,
    on_run: Callable[[Run], object] | None = None,
) -> Turn:
    """Read an SDK's stream, and run each call of the code tool, `name`, as its own run while it arrives.

    `on_text` gets the reply's text as it arrives, and `on_run` each run as it starts. Either may be async.
    A stream that fails before any call raises its error. After that the error is in `Turn.end`, since the model must
    be told what has already run.
    """
    return await run_sdk_reply(executor, ChunkStream(stream), name, TurnContext(on_text, on_run))


def stream_tool_calls(executor: StreamingExecutor, stream: object, *, name: str = TOOL_NAME) -> TurnStream[Turn]:
    """Start `run_tool_calls` in the background, and return its stream of events."""
    chunks = ChunkStream(stream)
    return TurnStream(executor, lambda context: run_sdk_reply(executor, chunks, name, context), lambda turn: turn.end)


async def run_sdk_reply(
    executor: StreamingExecutor, chunks: ChunkStream, name: str, context: TurnContext, *, fences: bool = False
) -> Turn:
    reply, source = ReplyRunner(executor, context, name=name, fences=fences), _SdkReply(chunks)
    context.emit(events.ReplyStarted())
    async with aclosing(chunks):
        end = await reply.run(source.read_parts())
    usage = source.reader.usage if source.reader else None
    context.emit(events.ReplyEnded(usage))
    results = reply.get_results()
    if end.exception and end.status == "stream" and not results:
        raise end.exception
    # A call of the code tool is kept with the code that arrived, as valid JSON, because that code has run.
    code = {call.id: call.code for call in reply.runner.calls}
    calls: dict[str, ToolCall] = {}
    for call, is_complete in source.collector.finish(end):
        if call.id in code:
            calls[call.id] = replace(call, arguments=code[call.id] if call.freeform else as_arguments(code[call.id]))
        elif is_complete and (fences or call.name != name):
            calls[call.id] = call
        elif not end.is_error:
            end = end.append_message(f"A call of {call.name} was left out, because it was incomplete or invalid.")
    other_calls = [call for call in calls.values() if call.id not in code]
    source.skipped_fence_note = reply.skipped_fence_note
    return Turn(results, reply.text, other_calls, end, usage, source, calls)


class _SdkReply:
    def __init__(self, chunks: ChunkStream) -> None:
        self.reader: ReplyReader | None = None
        self.collector = CallCollector()
        self.text_fragments: list[str] = []  # fences included
        self.skipped_fence_note = ""
        self._chunks = chunks

    async def read_parts(self) -> AsyncGenerator[list[Part]]:
        async with aclosing(self._chunks):
            sdk_events = await self._chunks.open()
            async for event in sdk_events:
                reader = self.reader = self.reader or _create_sdk_reader(event)
                if parts := reader.read(event):
                    for part in parts:
                        self.collector.feed(part)
                        if type(part) is TextDelta or type(part) is Prose:
                            self.text_fragments.append(part.text)
                    yield parts
                    if type(parts[-1]) is End:
                        if parts[-1].finish_reason:
                            await drain_stream(sdk_events, reader.read)
                        return


def _create_sdk_reader(first_event: object) -> ReplyReader:
    reader = create_reader(first_event)
    if reader is None or isinstance(reader, LangChainReader):
        raise TypeError(
            "run_tool_calls() takes the events of openai, anthropic, google-genai, Bedrock or ollama, "
            f"not {type(first_event).__name__}"
        )
    return reader
