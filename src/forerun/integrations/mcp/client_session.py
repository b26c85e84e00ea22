"""One MCP client's executor, which runs its calls in order."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping

from mcp import types

from forerun import ApprovalRequest, Result, Run, SandboxError, StreamingExecutor
from forerun.sources.adapter import COMPLETE, CallDecoder

type AskUser = Callable[[list[ApprovalRequest]], Awaitable[Mapping[str, bool | str]]]


class ClientSession:
    """`notice` is appended to every result."""

    def __init__(self, executor: StreamingExecutor, notice: str = "") -> None:
        self._executor = executor
        self._notice = notice
        self._lock = asyncio.Lock()  # First in, first out. It also spans a run's approvals.
        self._unreported: list[str] = []

    async def run_code(self, code: str, ask_user: AskUser) -> types.CallToolResult:
        async with self._lock:
            try:
                result = await self._wait_for_result(self._executor.run(_stream_items(code)))
                while result.pending_approvals:
                    decisions = await ask_user(result.pending_approvals)
                    result = await self._wait_for_result(self._executor.resume(decisions))
            except SandboxError as error:
                return build_text_result(str(error), is_error=True)
            text = "\n\n".join(filter(None, [*self._unreported, str(result), self._notice]))
            self._unreported.clear()
        response = build_text_result(text, is_error=result.error is not None)
        for image in result.images:
            response.content.append(types.ImageContent(data=image.to_base64(), mime_type=image.media_type))
        return response

    async def aclose(self) -> None:
        await asyncio.shield(self._executor.aclose())

    async def _wait_for_result(self, run: Run) -> Result:
        try:
            return await asyncio.shield(run.result)
        except asyncio.CancelledError:
            # A cancelled request gets no response, so the next one reports what this run did.
            run.cancel()
            if (result := await run.result).calls:
                self._unreported.append(f"An earlier call was cancelled. Its result:\n{result}\n\nThis call's result:")
            raise


def build_text_result(text: str, *, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)


async def _stream_items(code: str) -> AsyncIterator[object]:
    """Decode `code` as a tool call's argument, which may be wrapped in a Markdown fence."""
    decoder = CallDecoder(freeform=True)
    for item in (*decoder.feed(code), *decoder.finish(COMPLETE)):
        yield item
