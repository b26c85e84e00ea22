"""The tools and data of one session."""

import contextlib
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from forerun import threads
from forerun.tool_name import TOOL_NAME
from forerun.tools.context import Context
from forerun.tools.definition import Tool
from forerun.tools.errors import ToolError
from forerun.tools.invocation import BoundCall
from forerun.tools.prompt.instructions import build_instructions, build_tool_definition
from forerun.tools.prompt.search import Catalog
from forerun.tools.signatures.arguments import SESSION_TIMEZONE, ArgumentError, replace_undefined
from forerun.values import ConversionError, decode, encode
from forerun.values.chunked_json import dump_json
from forerun.values.dates import load_timezone
from forerun.values.decoder import LARGE_PAYLOAD_BYTES
from forerun.values.format import LIMITS

MAX_DECLARED_TOOLS = 40
_MAX_REPORTED_PROBLEMS = 8
_MAX_PROBLEM_CHARACTERS = 300
_MAX_USAGE_CHARACTERS = 1000


class ToolRegistry:
    """A validated context. `manifest` tells the worker what to define, and `tools` maps dotted names to tools."""

    def __init__(self, context: Mapping[str, object] | None, *, timezone: str = "UTC") -> None:
        load_timezone(timezone)
        self.timezone = timezone
        self._context = Context({} if context is None else context)
        self._catalog = Catalog(self._context.tools)
        self._search_tools = self._catalog.build_tools() if len(self._context.tools) > MAX_DECLARED_TOOLS else {}
        if clashes := [name for (name,) in self._search_tools if name in (context or ())]:
            raise ValueError(
                f"context has over {MAX_DECLARED_TOOLS} tools, so it gets its own {clashes[0]}; rename yours"
            )
        self.tools: dict[str, Tool[..., Any]] = {}
        entries = []
        for path, tool in (self._context.tools | self._search_tools).items():
            name = ".".join(path)
            if name in self.tools:
                raise ValueError(f"context has two tools with the dotted name {name!r}; rename one")
            tool.signature.check(name)
            self.tools[name] = tool
            entries.append(
                {
                    "name": name,
                    "path": path,
                    "sync": tool.sync,
                    "prefetch": tool.prefetch,
                    "speculate": tool.speculate,
                    "afterComplete": tool.after_complete,
                    "needsApproval": tool.approve is not None,
                }
            )
        self._data = encode(self._context.data, "context", timezone=timezone)
        self.manifest = b'{"data":%b,"tools":%b,"limits":%b}' % (self._data, dump_json(entries), dump_json(LIMITS))

    def warm(self) -> None:
        """Build the validators ahead of the first call. This can be slow, and is safe to call in a thread."""
        for tool in self.tools.values():
            with contextlib.suppress(Exception):  # The call that needs the validator reports the failure.
                tool.signature.build_validators()

    @staticmethod
    def is_large(payload: bytes) -> bool:
        """Whether `bind_payload` suspends its caller for `payload`."""
        return len(payload) > LARGE_PAYLOAD_BYTES

    async def bind_payload(self, name: str, payload: bytes) -> BoundCall:
        """Decode and validate a call's arguments, in a thread if they are large."""
        if self.is_large(payload):
            return await threads.call(partial(self._bind_payload, name, payload), in_thread=True)
        return self._bind_payload(name, payload)

    def _bind_payload(self, name: str, payload: bytes) -> BoundCall:
        args = decode(payload, keep_undefined=True, timezone=self.timezone)
        if type(args) is not list:
            raise ConversionError(f"the arguments of {name} are not a list")
        return self.bind(name, args, has_undefined=b'"$":"undefined"' in payload)

    def bind(self, name: str, args: list[Any], *, has_undefined: bool = True) -> BoundCall:
        """Validate and convert a call's arguments, which come from `decode(payload, keep_undefined=True)`."""
        tool = self.tools.get(name)
        if tool is None:
            raise ToolError(f"There is no tool named {name}")
        try:
            with SESSION_TIMEZONE.set(self.timezone):
                arguments = tool.signature.bind(args)
        except ArgumentError as error:
            raise ToolError(_describe_argument_error(name, tool, error)) from None
        except Exception as error:  # From the tool's own validator, or an annotation that pydantic cannot use.
            raise ToolError(f"{name} was not run: checking its arguments raised {type(error).__name__}") from error
        return BoundCall(name, tool, replace_undefined(args) if has_undefined else args, arguments, self.timezone)

    def build_declarations(self, declare: Iterable[str] = ()) -> str:
        """Return TypeScript declarations. For a large set, they cover only `declare` and the search tools."""
        from forerun.tools.prompt.declarations import build_declarations

        tools = self._context.tools
        selected = self._catalog.select([declare] if isinstance(declare, str) else declare)
        data = decode(self._data)
        if self._search_tools:
            tools = {path: tools[path] for path in selected} | self._search_tools
            namespaces = {path[0] for path in self._context.tools}
            data = {name: value for name, value in data.items() if name not in namespaces}
        return build_declarations(tools, data)

    def instructions(self, *, fence: str | None = "ts", declare: Iterable[str] = (), extra: str = "") -> str:
        """Return text for a system prompt: how to write the code, and what it can use.

        Args:
            fence: The tag of the Markdown fences that will run, or None if the code arrives in a tool call.
            declare: In a large set, the tools or namespaces to declare anyway, by dotted name.
            extra: Text to append.
        """
        outline = self._catalog.build_outline() if self._search_tools else ""
        declarations = self.build_declarations(declare)
        return build_instructions(declarations, fence=fence, outline=outline, timezone=self.timezone, extra=extra)

    def tool_definition(
        self,
        provider: str,
        *,
        name: str = TOOL_NAME,
        freeform: bool = False,
        declare: Iterable[str] = (),
        extra: str = "",
    ) -> dict[str, Any]:
        """Return the definition of the tool that takes code, in the format of `provider`.

        Its description holds the instructions. With `freeform`, the code arrives as raw text and not inside JSON.
        """
        description = self.instructions(fence=None, declare=declare, extra=extra)
        return build_tool_definition(provider, name, description, freeform=freeform)


def _describe_argument_error(name: str, tool: Tool[..., Any], error: ArgumentError) -> str:
    import textwrap

    from forerun.tools.prompt.declarations import format_usage

    problems = [problem[:_MAX_PROBLEM_CHARACTERS] for problem in error.args[:_MAX_REPORTED_PROBLEMS]]
    if len(error.args) > _MAX_REPORTED_PROBLEMS:
        problems.append(f"and {len(error.args) - _MAX_REPORTED_PROBLEMS} more")
    usage = textwrap.shorten(format_usage(name, tool), _MAX_USAGE_CHARACTERS, placeholder=" ...")
    return f"Wrong arguments for {name}: {'; '.join(problems)}. Expected {usage}"
