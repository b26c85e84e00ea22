"""One call of a tool, with validated arguments."""

import asyncio
import io
import zlib
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Literal

from forerun import threads
from forerun.tools.approval import DEFER, ApprovalRequest, Defer
from forerun.tools.definition import Tool
from forerun.tools.errors import CallRefusedError, ToolError
from forerun.tools.signatures.arguments import Arguments
from forerun.values import ConversionError
from forerun.values.encoder import encode, is_large_value
from forerun.values.format import MAX_ITEMS

_ITEMS_PER_YIELD = 1000
_PLAIN_TYPES = frozenset({str, int, float, bool, type(None), list, dict})


@dataclass(slots=True, eq=False, repr=False)
class BoundCall:
    """A call that is ready for approval and invocation."""

    name: str
    tool: Tool[..., Any]
    args: list[Any]
    """The arguments as the code passed them, with None for undefined."""
    arguments: Arguments
    timezone: str
    _encoded: tuple[object, bytes | ConversionError] | None = None

    def build_approval_request(self, request_id: str) -> ApprovalRequest:
        # A decision can arrive after a deployment. If that changed a default, it was made about another call.
        if defaults := self.tool.signature.get_constant_defaults():
            request_id += f"{zlib.crc32(ascii(defaults).encode()):08x}"
        return ApprovalRequest(
            self.name, self.args, self.tool.signature.get_arguments_by_name(self.arguments), request_id
        )

    async def request_approval(self, request: ApprovalRequest) -> Literal[True] | Defer:
        """Run the tool's `approve` callback, if any. Raise ToolError unless it returns True or DEFER."""
        approve = self.tool.approve
        if approve is None:
            return True
        try:
            decision: object = await threads.call(partial(approve, request), in_thread=not threads.is_async(approve))
        except ToolError:
            raise
        except Exception as error:
            raise ToolError(f"{self.name} was not run: asking for approval raised {type(error).__name__}") from error
        if decision is True or decision is DEFER:  # Truthiness is not enough: `input()` returns "no".
            return decision
        raise CallRefusedError(f"{self.name} was not approved, so it did not run")

    async def invoke(self) -> object:
        """Run the tool and return its result. An iterator is read into a list."""
        in_thread = self.tool.in_thread
        result = await threads.call(self._call_and_encode if in_thread else self._call, in_thread=in_thread)
        if type(result) in _PLAIN_TYPES:
            return result
        return await _collect_async_items(result) if isinstance(result, AsyncIterator) else _collect_items(result)

    async def encode_result(self, result: object) -> bytes:
        """Return the payload for `result`, shaped by the return annotation. Raise ConversionError if there is none."""
        if self._encoded and self._encoded[0] is result:
            if isinstance(outcome := self._encoded[1], ConversionError):
                raise outcome
            return outcome
        if is_large_value(result):
            return await threads.call(partial(self._encode, result), in_thread=True)
        return self._encode(result)

    def _call(self) -> object:
        return self.tool.function(*self.arguments.positional, **self.arguments.keywords)

    def _call_and_encode(self) -> object:
        """Generators and lazily loaded attributes run host code, which belongs in the tool's own thread."""
        result = _collect_items(self._call())
        try:
            self._encoded = result, self._encode(result)
        except ConversionError as error:
            self._encoded = result, error
        return result

    def _encode(self, result: object) -> bytes:
        return encode(result, "result", timezone=self.timezone, shape=self.tool.signature.shape_result)


def _collect_items(result: object) -> object:
    """Read an iterator into a list. Of an infinite one, read just enough for the encoder to refuse it."""
    if isinstance(result, Iterator) and not isinstance(result, io.IOBase):
        return list(islice(result, MAX_ITEMS + 1))
    return result


async def _collect_async_items(result: AsyncIterator[object]) -> list[object]:
    items = []
    async for item in result:
        items.append(item)
        if len(items) > MAX_ITEMS:
            break
        if len(items) % _ITEMS_PER_YIELD == 0:  # The iterator may never suspend, and a timeout must be able to fire.
            await asyncio.sleep(0)
    return items
