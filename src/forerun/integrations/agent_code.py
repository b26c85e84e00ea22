"""The session behind one invocation of a framework's agent."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from forerun import ApprovalRequest, Result, Tool, ToolError, threads
from forerun.agent.runner import CallRunner
from forerun.integrations.agent_options import CodeOptions as CodeOptions
from forerun.integrations.call_notes import CallNotes
from forerun.integrations.unfinished_turns import TurnMarker
from forerun.reserved_words import RESERVED_WORDS
from forerun.sources.adapter import CallStart, Part
from forerun.tool_name import TOOL_NAME
from forerun.tools import CURRENT_CALL
from forerun.tools.identifiers import to_identifier
from forerun.values import Image

_TEMPORARY_VARIABLES = "Variables are cleared when you give your answer, and when you wait for an approval."
_VARIABLES_LOST = "The variables from earlier in this conversation have expired. Define them again."
_PROGRAM_LOST = (
    "The program was waiting for an approval, but its session has expired, so it cannot continue. The calls that "
    "waited were not run. The calls before them have run."
)


@dataclass(frozen=True)
class AgentTool:
    """One of the agent's tools. `call` takes its arguments as a dict. Two tools are equal if their declarations are."""

    name: str
    description: str | None
    schema: Mapping[str, Any]
    output_schema: Mapping[str, Any] | None
    call: Callable[[dict[str, Any]], object] = field(compare=False)
    needs_approval: bool = False
    is_declared: bool = True
    """False for a tool that the model finds through the framework's own search."""


class CodeOutput(NamedTuple):
    """What the model gets for one call of the code tool, unless there are `pending_approvals`."""

    text: str
    images: list[Image]
    attachments: list[Any]
    """Content that the agent's tools addressed to the model, in the framework's own format."""
    pending_approvals: list[ApprovalRequest]

    @classmethod
    def from_text(cls, text: str) -> CodeOutput:
        return cls(text, [], [], [])


class CodeSession:
    """An executor for one invocation. With a `session_id`, it continues the conversation's session in the store.

    `run_count` is how many of the session's programs the conversation's history accounts for, if that is known.
    If it is not, `detect_retry` reports the programs of earlier invocations that never reached `mark_succeeded`.
    """

    def __init__(
        self,
        options: CodeOptions,
        session_id: str | None = None,
        *,
        run_count: int | None = None,
        max_concurrency: int | None = None,
        detect_retry: bool = False,
    ) -> None:
        calling_tool = CURRENT_CALL.get(None)
        if calling_tool and calling_tool.session_id == session_id:  # A nested agent would wait for its caller's lock.
            session_id, run_count = None, None
        limit = options.executor.get("max_concurrency") or max_concurrency
        overrides = {"max_concurrency": min(limit, max_concurrency)} if limit and max_concurrency else {}
        self.executor = options.create_executor(session_id, **overrides)
        self.runner = CallRunner(self.executor, options.on_run)
        self.deferrals = CallNotes()
        """For each deferred call, the framework's description of what it asks."""
        self.answers = CallNotes()
        """For each approved call, the framework's answer, which its next invocation takes."""
        self.attachments = CallNotes()
        """For each call, its result and the content for the model that came with it."""
        self._options = options
        self._known_run_count = run_count
        needs_marker = detect_retry and run_count is None
        self._turn_marker = TurnMarker(options.store, session_id) if needs_marker and session_id else None
        self._has_started = False
        self._is_open = False
        self._notice = ""
        self._direct_names = {TOOL_NAME}
        self._tools: dict[str, AgentTool] | None = None
        self._description: str | None = None

    @property
    def run_count(self) -> int | None:
        return self.executor.run_count if self._is_open else self._known_run_count

    @property
    def description(self) -> str:
        if self._description is None:
            declared = {name: tool for name, tool in (self._tools or {}).items() if tool.is_declared}
            executor = self.executor
            if len(declared) < len(self._tools or ()):
                executor = self._options.create_executor(None, context=self._build_context(declared))
            self._description = executor.instructions(
                fence=None, extra="" if self.executor.session_id else _TEMPORARY_VARIABLES
            )
        return self._description

    def start(self) -> None:
        """Open the session while the model is being asked. A pool's worker is taken only when code arrives."""
        if not self._options.executor.get("pool"):
            self._begin_opening()

    def feed(self, part: Part) -> None:
        if type(part) is CallStart and part.name == TOOL_NAME:
            self._begin_opening()
        self.runner.feed(part)

    def check_names(self, known_names: Collection[str]) -> None:
        self._options.warn_about_unknown_names(known_names)

    def offer(self, tools: Iterable[AgentTool]) -> set[str]:
        """Make `tools` callable from the code, and return the names of those that now are."""
        reserved = RESERVED_WORDS.union(self._options.executor.get("context") or (), ["undefined"])
        by_variable: dict[str, AgentTool] = {}
        for tool in tools:
            is_selected = self._options.tools is None or tool.name in self._options.tools
            if is_selected and tool.name not in self._direct_names and to_identifier(tool.name) not in reserved:
                by_variable.setdefault(to_identifier(tool.name), tool)
        # During a run, this is another attempt at the same step.
        if by_variable == self._tools or not self.executor.running:
            if by_variable != self._tools:
                self.executor.set_context(self._build_context(by_variable))
                self._description = None
            self._tools = by_variable
        return {tool.name for tool in by_variable.values()}

    def get_tool_name(self, request: ApprovalRequest) -> str:
        """Return the framework's name for the tool of `request`."""
        tool = (self._tools or {}).get(request.name)
        return tool.name if tool else request.name

    def hand_back(self, name: str, reason: str) -> ToolError:
        """From the next step on, the model calls this tool itself. Return the error that tells it so."""
        self._direct_names.add(name)
        return ToolError(f"{name} {reason}. It cannot be used from code: call it directly, as a tool of its own.")

    async def collect_outputs(self) -> dict[str, CodeOutput]:
        """Wait for the current reply's code, and return each call's output by id."""
        return {
            call_id: self._build_output(result) for call_id, result in (await self.runner.wait_for_results()).items()
        }

    async def run_code(self, call_id: str, code: str) -> CodeOutput:
        """Run a call that did not stream."""
        self._begin_opening()
        await self.runner.run_whole(call_id, code)
        return self._build_output(next(call.result for call in reversed(self.runner.calls) if call.id == call_id))

    async def resume(self, call_id: str, answers: Mapping[str, object]) -> CodeOutput:
        """Continue the suspended program. An answer for a call that no longer waits is ignored.

        `answers` is by approval id. A str denies the call, and anything else is passed to it through `self.answers`.
        """
        await asyncio.shield(self._begin_opening())
        executor, run_count = self.executor, self._known_run_count or self.executor.run_count
        self.runner.unreported.clear()
        if not 0 < run_count <= executor.run_count:
            return CodeOutput.from_text(_PROGRAM_LOST)
        if run_count < executor.run_count or not executor.has_unfinished_run:
            return CodeOutput.from_text(
                f"The program has already ended.\n\n{await executor.describe_runs(run_count - 1)}"
            )
        pending = executor.pending_approvals
        decisions: dict[str, bool | str] = {}
        for request in pending:
            if isinstance(answer := answers.get(request.id), str):
                decisions[request.id] = answer
            elif answer is not None:
                decisions[request.id] = True
                self.answers.add(self.get_tool_name(request), request.arguments, answer)
        if pending and not decisions:
            return CodeOutput("", [], [], pending)
        self.runner.begin()
        try:
            return self._build_output(await asyncio.shield(self.runner.resume(call_id, decisions).outcome))
        finally:
            self.answers.clear()

    def mark_reported(self, call_id: str) -> None:
        """The call's output has been passed to the framework."""
        self.runner.unreported.pop(call_id, None)

    async def mark_succeeded(self) -> None:
        """The invocation has ended without an error, so the next one is not its retry."""
        if self._turn_marker and self._has_started:
            try:
                await asyncio.shield(self._begin_opening())
                if not self.runner.unreported:
                    await self._turn_marker.clear()
            except Exception:  # The answer must not be lost. A marker that remains causes only a redundant report.
                logging.getLogger("forerun").exception("The end of the turn could not be stored.")

    async def aclose(self) -> None:
        try:
            await self.runner.aclose()
        finally:
            await self.executor.aclose()
            if self.runner.starting:  # A failure to start matters only to code, and any code has already raised it.
                await asyncio.gather(self.runner.starting, return_exceptions=True)

    def _begin_opening(self) -> asyncio.Task[object]:
        if not self.runner.starting:
            self.runner.starting = asyncio.create_task(self._open())
        return self.runner.starting

    async def _open(self) -> None:
        await self.executor.start()
        self._has_started = True
        known_count = self._known_run_count
        if self._turn_marker:
            known_count = await self._turn_marker.set_default(self.executor.run_count)
        if known_count is not None and self.executor.run_count > known_count:
            # The history lacks these programs, as after a crash or a retry. The model must not repeat their calls.
            self.runner.unreported[""] = await self.executor.describe_runs(known_count)
        elif known_count and not self.executor.run_count:
            self._notice = _VARIABLES_LOST
        self._is_open = True

    def _build_output(self, result: Result | None) -> CodeOutput:
        assert result is not None
        self._known_run_count = self.executor.run_count
        text, self._notice = "\n".join(filter(None, [str(result), self._notice])), ""
        attachments: list[Any] = []
        # A discarded prefetch also leaves a note, so only the notes of the program's own calls are taken.
        for call in result.calls if self.attachments else ():
            if call.outcome == "ok" and (tool := (self._tools or {}).get(call.name)):
                attachments += self.attachments.take_by_identity(tool.name, call.result) or []
        return CodeOutput(text, result.images, attachments, result.pending_approvals)

    def _build_context(self, tools: Mapping[str, AgentTool]) -> dict[str, object]:
        options = self._options
        context = dict(options.executor.get("context") or {})
        for variable, tool in tools.items():
            context[variable] = Tool.from_schema(
                partial(self._call_tool if threads.is_async(tool.call) else self._call_sync_tool, variable),
                tool.schema,
                output_schema=tool.output_schema,
                description=tool.description or "",
                prefetch=tool.name in options.prefetch and not tool.needs_approval,
                speculate=tool.name in options.speculate and not tool.needs_approval,
                after_complete=tool.name in options.after_complete,
            )
        return context

    # The tool is looked up at each call, because each step offers it with that step's context.
    def _call_sync_tool(self, variable: str, arguments: dict[str, Any]) -> object:
        return (self._tools or {})[variable].call(arguments)

    async def _call_tool(self, variable: str, arguments: dict[str, Any]) -> object:
        result = self._call_sync_tool(variable, arguments)
        return await result if inspect.isawaitable(result) else result
