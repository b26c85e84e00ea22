"""A conversation with any model that pydantic-ai supports, in which the model acts by writing code."""

from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from forerun import Result, Run, StreamingExecutor
from forerun.agent import TurnStream, Usage, events
from forerun.agent.conversation import SUSPENDED, describe_unknown_tool, end_at_step_limit
from forerun.agent.reply_runner import CANCELLED, ReplyRunner, TurnContext
from forerun.agent.suspension import RESULT_HEADING, Decisions, Marker, find_marker, format_result, replace_result
from forerun.extras import require_extra
from forerun.integrations.pydantic_parts import EAGER_INPUT, PydanticReader, end_from_response, replace_call_arguments
from forerun.sources.adapter import IMAGES_HEADING, End, Outcome, Part, generate_call_id, get_outcome

with require_extra("pydantic-ai"):
    from pydantic_ai.direct import model_request_stream
    from pydantic_ai.messages import (
        BinaryContent,
        InstructionPart,
        ModelMessage,
        ModelMessagesTypeAdapter,
        ModelRequest,
        ModelRequestPart,
        ModelResponse,
        ToolReturnPart,
        UserPromptPart,
    )
    from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse, infer_model
    from pydantic_ai.settings import ModelSettings
    from pydantic_ai.tools import ToolDefinition

    from forerun.integrations.handler_reports import append_handler_reports

_RECOVERY_HEADING = "Part of the conversation was lost. These programs of yours ran in it:\n\n"
_RUN_COUNT_KEY = "forerun_run_count"  # in a request's metadata: the session's number of runs at that point


class _ResultLocation(NamedTuple):
    message_index: int
    part_index: int
    marker: Marker


class Assistant:
    """Returns the output and errors of the model's code to it, until it answers without code.

    The model calls the code tool, or with `fences=True` writes Markdown fences, which needs no support for tools.
    `messages` is the conversation so far. It records what ran even if a reply fails or the answer is cancelled.
    To restore a conversation, pass those messages, or the result of `dump_messages`, as `messages`.
    """

    def __init__(
        self,
        executor: StreamingExecutor,
        model: Model | str,
        *,
        fences: bool = False,
        instructions: str = "",
        max_steps: int = 25,
        model_settings: ModelSettings | None = None,
        messages: Iterable[ModelMessage | dict[str, Any]] = (),
    ) -> None:
        if max_steps < 1:
            raise ValueError(f"Assistant(): max_steps must be at least 1, got {max_steps!r}")
        self.messages: list[ModelMessage] = []
        self.load_messages(messages)
        self.executor = executor
        self._model = infer_model(model)
        self._fences = fences
        self._instructions = instructions
        self._max_steps = max_steps
        self._settings = EAGER_INPUT | (model_settings or {})
        self._context: TurnContext | None = None  # of the answer in progress

    def dump_messages(self) -> list[dict[str, Any]]:
        """Return `messages` as JSON data."""
        return list(ModelMessagesTypeAdapter.dump_python(self.messages, mode="json"))

    def load_messages(self, messages: Iterable[ModelMessage | dict[str, Any]]) -> None:
        """Replace `messages` with pydantic-ai messages, or with the result of `dump_messages`."""
        self.messages = ModelMessagesTypeAdapter.validate_python(list(messages))
        self._is_restored = bool(self.messages)

    async def ask(
        self,
        prompt: str,
        *,
        on_text: Callable[[str], object] | None = None,
        on_run: Callable[[Run], object] | None = None,
    ) -> End:
        """Answer one message. `on_text` gets the model's prose as it arrives, and `on_run` each run as it starts.

        Returns how the answer ended: with a `message`, it is incomplete. A failed request raises the model's error.
        """
        return await self._answer(prompt, TurnContext(on_text, on_run))

    async def resume(
        self,
        decisions: Decisions | None = None,
        *,
        on_text: Callable[[str], object] | None = None,
        on_run: Callable[[Run], object] | None = None,
    ) -> End:
        """Continue a suspended answer with `decisions`, by approval id, or an interrupted answer without any."""
        return await self._resume(decisions, TurnContext(on_text, on_run))

    def stream(self, prompt: str) -> TurnStream[End]:
        """Start `ask` in the background, and return its stream of events."""
        return TurnStream(self.executor, lambda context: self._answer(prompt, context), lambda end: end)

    def stream_resume(self, decisions: Decisions | None = None) -> TurnStream[End]:
        """Start `resume` in the background, and return its stream of events."""
        return TurnStream(self.executor, lambda context: self._resume(decisions, context), lambda end: end)

    def cancel(self) -> None:
        """Stop the answer in progress and the run of a view's handler. `messages` records what ran."""
        if self._context:
            self._context.cancel()
        self.executor.cancel_handler()

    def record_handler_results(self) -> list[Result]:
        """Add what the views' handlers have done to `messages`, and return their results.

        Each answer starts with this. Call it yourself before storing the messages. During an answer it does nothing.
        """
        return [] if self._context else self._append_handler_results()

    def _append_handler_results(self) -> list[Result]:
        if results := self.executor.take_handler_results():
            append_handler_reports(self.messages, results)
        return results

    @contextmanager
    def _track_answer(self, context: TurnContext) -> Iterator[None]:
        if self._context:
            raise RuntimeError("The assistant is still answering. Wait for that answer, or cancel it and await it.")
        self._context = context
        try:
            yield
        finally:
            self._context = None

    async def _answer(self, prompt: str, context: TurnContext) -> End:
        with self._track_answer(context):
            reports = await self._describe_lost_runs()
            self._append_handler_results()
            self._add_request([UserPromptPart(text) for text in (*reports, prompt)])
            return await self._request_replies(context)

    async def _resume(self, decisions: Decisions | None, context: TurnContext) -> End:
        with self._track_answer(context):
            await self.executor.start()
            location = self._find_suspended_result()
            run_id = location.marker.run_id if location else generate_call_id()
            reply = ReplyRunner(self.executor, context)
            try:
                await reply.resume(run_id, decisions)
            finally:
                if result := reply.get_results().get(run_id):
                    self._record_resumed_result(location, run_id, result)
            return SUSPENDED if reply.get_results()[run_id].pending_approvals else await self._request_replies(context)

    async def _request_replies(self, context: TurnContext) -> End:
        for _ in range(self._max_steps):
            if context.is_cancelled:
                return CANCELLED
            reply = ReplyRunner(self.executor, context, fences=self._fences)
            streams: list[StreamedResponse] = []
            context.emit(events.ReplyStarted())
            try:
                end = await reply.run(self._read_parts(streams.append))
            finally:
                response = streams[0].get() if streams else ModelResponse([])
                has_answers = self._record_reply(reply, response)
                context.emit(events.ReplyEnded(_convert_usage(response)))
            if end.exception:
                raise end.exception
            if any(result.pending_approvals for result in reply.get_results().values()):
                return SUSPENDED
            if not (has_answers or get_outcome(end) is Outcome.PAUSED):
                return end
        return CANCELLED if context.is_cancelled else end_at_step_limit(self._max_steps)

    async def _read_parts(self, on_open: Callable[[StreamedResponse], object]) -> AsyncGenerator[list[Part]]:
        reader = PydanticReader()
        async with model_request_stream(
            self._model,
            list(self.messages),
            model_settings=self._settings,
            model_request_parameters=self._build_request_parameters(),
        ) as stream:
            on_open(stream)
            async for event in stream:
                yield list(reader.read(event))
            yield [end_from_response(stream.get())]

    def _build_request_parameters(self) -> ModelRequestParameters:
        texts = [self._instructions, self.executor.instructions() if self._fences else ""]
        tools = [] if self._fences else [self.executor.tool_definition("anthropic")]
        return ModelRequestParameters(
            function_tools=[
                ToolDefinition(
                    name=tool["name"], description=tool["description"], parameters_json_schema=tool["input_schema"]
                )
                for tool in tools
            ],
            instruction_parts=[InstructionPart(text) for text in texts if text],
        )

    def _record_reply(self, reply: ReplyRunner, response: ModelResponse) -> bool:
        """Append the response and the results of its code. Returns whether the model has anything to read."""
        response = replace(replace_call_arguments(response, reply.runner.calls), state="complete")
        results = reply.get_results()
        images = _build_image_parts(results.values())
        answers: list[ModelRequestPart] = []
        for call in response.tool_calls:
            result = results.pop(call.tool_call_id, None)
            text = format_result(call.tool_call_id, result) if result else describe_unknown_tool(call.tool_name)
            answers.append(ToolReturnPart(call.tool_name, text, call.tool_call_id))
        answers += [UserPromptPart(RESULT_HEADING + format_result(id, result)) for id, result in results.items()]
        if reply.skipped_fence_note:
            answers.append(UserPromptPart(reply.skipped_fence_note))
        if response.parts:
            self.messages.append(response)
        if answers:
            self._add_request([*answers, *images])
        return bool(answers)

    def _find_suspended_result(self) -> _ResultLocation | None:
        texts = (
            ((message_index, part_index), getattr(part, "content", None))
            for message_index, message in enumerate(self.messages)
            if isinstance(message, ModelRequest)
            for part_index, part in enumerate(message.parts)
        )
        found = find_marker(self.executor, texts)
        return _ResultLocation(*found[0], found[1]) if found else None

    def _record_resumed_result(self, location: _ResultLocation | None, run_id: str, result: Result) -> None:
        text, images = format_result(run_id, result), _build_image_parts([result])
        if location and all(isinstance(message, ModelRequest) for message in self.messages[location.message_index :]):
            request: Any = self.messages[location.message_index]
            parts: list[Any] = list(request.parts)
            part = parts[location.part_index]
            parts[location.part_index] = replace(part, content=replace_result(part.content, location.marker, result))
            self.messages[location.message_index] = replace(request, parts=[*parts, *images])
        else:  # The model has replied since, or the process ended before the reply was recorded.
            report = f"This code of yours has continued:\n```ts\n{result.source}\n```\n{RESULT_HEADING}{text}"
            self._add_request([UserPromptPart(report), *images])

    async def _describe_lost_runs(self) -> list[str]:
        """A process may have ended after a run and before it stored the messages."""
        if not self._is_restored:
            return []
        await self.executor.start()
        counts = ((message.metadata or {}).get(_RUN_COUNT_KEY) for message in reversed(self.messages))
        known_count = next((count for count in counts if count is not None), self.executor.run_count)
        text = await self.executor.describe_runs(known_count) if known_count < self.executor.run_count else ""
        self._is_restored = False
        return [_RECOVERY_HEADING + text] if text else []

    def _add_request(self, parts: list[ModelRequestPart]) -> None:
        self.messages.append(ModelRequest(parts, metadata={_RUN_COUNT_KEY: self.executor.run_count}))


def _build_image_parts(results: Iterable[Result]) -> list[ModelRequestPart]:
    images = [BinaryContent(image.data, media_type=image.media_type) for result in results for image in result.images]
    return [UserPromptPart([IMAGES_HEADING, *images])] if images else []


def _convert_usage(response: ModelResponse) -> Usage | None:
    usage = response.usage
    return Usage(usage.input_tokens, usage.output_tokens, usage.cache_read_tokens) if usage.has_values() else None
