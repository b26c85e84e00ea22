"""Reads any stream that a run accepts, and yields the run's items.

The decoders that bare code does not need are imported on first use, to keep `import forerun` fast.
"""

from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

from forerun.sources.bare import BareDecoder
from forerun.sources.finish_reasons import end_from_exception
from forerun.sources.items import COMPLETE, COMPLETION_UNKNOWN, MISSING_FINISH_REASON, Boundary, Code, End, Item, Prose
from forerun.sources.streams import ChunkStream, drain_stream

if TYPE_CHECKING:
    from forerun.sources.markdown import MarkdownDecoder


class _Decoder(Protocol):
    def feed(self, chunk: Any, /) -> list[Item]: ...
    def finish(self, end: End) -> list[Item]: ...


@dataclass(slots=True, eq=False, repr=False)
class _ReadOptions:
    """The arguments of `read`, `from_markdown` and `from_arguments`."""

    is_markdown: bool = False
    arguments_field: str | None = None
    tag: str | None = None
    assume_complete: bool = False
    starts_in_reasoning: bool = False

    def create_markdown_decoder(self) -> MarkdownDecoder:
        from forerun.sources.markdown import MarkdownDecoder

        return MarkdownDecoder(
            tag=self.tag, assume_complete=self.assume_complete, starts_in_reasoning=self.starts_in_reasoning
        )

    def create_text_decoder(self) -> _Decoder:
        if self.arguments_field is not None:
            from forerun.sources.calls import CallDecoder

            return CallDecoder(field=self.arguments_field)
        if self.is_markdown or self.tag is not None:
            return self.create_markdown_decoder()
        return BareDecoder(assume_complete=self.assume_complete, starts_in_reasoning=self.starts_in_reasoning)


def read(
    stream: object, *, assume_complete: bool = False, tag: str | None = None, starts_in_reasoning: bool = False
) -> AsyncGenerator[Item]:
    """Yield the code and prose of any stream that a run accepts. The last item is always an `End`.

    Text is bare code, unless it starts with a fence or a `tag` is given. A model SDK's stream is read as a reply.
    Iterating never raises. Closing the generator, or cancelling a read that is in progress, closes the stream.
    """
    options = _ReadOptions(tag=tag, assume_complete=assume_complete, starts_in_reasoning=starts_in_reasoning)
    if isinstance(stream, _ItemStream):
        stream.merge_options(options)
        return stream
    return _ItemStream(stream, options)


def from_markdown(stream: object, *, tag: str | None = None, assume_complete: bool = False) -> AsyncGenerator[Item]:
    """Read a stream of text as Markdown, for `executor.run(from_markdown(stream))`."""
    return _ItemStream(stream, _ReadOptions(is_markdown=True, tag=tag, assume_complete=assume_complete))


def from_arguments(stream: object, *, field: str = "code") -> AsyncGenerator[Item]:
    """Read a stream of text as the JSON arguments of one tool call, whose code is the string `field`."""
    return _ItemStream(stream, _ReadOptions(arguments_field=field))


class _ItemStream(AsyncGenerator[Item]):
    """A generator that closes its stream even if it was never started, which a native generator cannot do."""

    def __init__(self, stream: object, options: _ReadOptions) -> None:
        self._chunks = ChunkStream(stream)
        self._is_str = isinstance(stream, str)
        self._options = options
        self._decoder = options.create_text_decoder()
        self._is_reply = False
        self._items = self._read_items()

    def merge_options(self, options: _ReadOptions) -> None:
        """Add the options of `executor.run` to those of `from_markdown` or `from_arguments`, before any read."""
        self._options = replace(
            self._options,
            tag=options.tag if self._options.tag is None else self._options.tag,
            assume_complete=self._options.assume_complete or options.assume_complete,
            starts_in_reasoning=options.starts_in_reasoning,
        )
        self._decoder = self._options.create_text_decoder()

    def __anext__(self) -> Any:
        return self._items.__anext__()

    def asend(self, value: None) -> Any:
        return self._items.asend(value)

    def athrow(self, *exception: Any) -> Any:
        return self._items.athrow(*exception)

    async def aclose(self) -> None:
        await self._items.aclose()
        await self._chunks.aclose()

    async def _read_items(self) -> AsyncGenerator[Item]:
        code_end: End | None = None
        stream_end = COMPLETE if self._is_str or self._options.assume_complete else COMPLETION_UNKNOWN
        try:
            chunks = await self._chunks.open()
            async for chunk in chunks:
                is_decodable = self._is_reply or type(chunk) is str
                for item in self._decoder.feed(chunk) if is_decodable else self._decode_object(chunk):
                    if type(item) is End:
                        code_end = item
                        break
                    yield item
                if code_end:
                    break
            if self._is_reply or self._chunks.is_from_sdk:
                stream_end = MISSING_FINISH_REASON
            if self._is_reply and code_end and code_end.status == "whole":
                yield Boundary()
                await drain_stream(chunks)
        except Exception as error:
            stream_end = end_from_exception(error)
        finally:
            await self._chunks.aclose()
        for item in [code_end] if code_end else self._decoder.finish(stream_end):
            yield item
            if type(item) is End:
                break

    def _decode_object(self, chunk: object) -> list[Item]:
        if isinstance(chunk, Code | Prose | Boundary):
            return [chunk]
        if isinstance(chunk, End):
            return self._decoder.finish(chunk)
        if isinstance(chunk, str):
            return self._decoder.feed(chunk)
        if chunk is None:  # the value of `delta.content` in a chunk without text
            return []
        from forerun.sources.providers import create_reader
        from forerun.sources.reply import ReplyDecoder

        if reader := create_reader(chunk):
            self._decoder, self._is_reply = ReplyDecoder(reader, self._options.create_markdown_decoder()), True
            return self._decoder.feed(chunk)
        advice = "Decode them first" if isinstance(chunk, bytes | bytearray) else "Pass their text"
        message = f"The stream's chunks are {type(chunk).__name__}, not str or a known SDK's events. {advice}."
        return self._decoder.finish(End("stream", message, TypeError(message)))
