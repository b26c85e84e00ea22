"""A model wrapper that runs the code of each response while it streams."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from agents import Model, ModelBehaviorError, ModelProvider, ModelResponse, OpenAIResponsesModel, Usage

from forerun.agent.runner import as_arguments
from forerun.integrations.openai_agents.session import CODE_TOOL, CURRENT_SESSION
from forerun.sources.adapter import (
    MISSING_FINISH_REASON,
    UNREPORTED_FINISH_REASON,
    End,
    ResponsesReader,
    end_from_exception,
)

_USAGE_FIELDS = {"input_tokens", "input_tokens_details", "output_tokens", "output_tokens_details", "total_tokens"}
_POSITIONAL_PARAMETERS = (
    "system_instructions",
    "input",
    "model_settings",
    "tools",
    "output_schema",
    "handoffs",
    "tracing",
)


def wrap_model(model: Model) -> Model:
    return model if isinstance(model, _CodeModel) else _CodeModel(model)


class CodeModelProvider(ModelProvider):
    def __init__(self, provider: ModelProvider) -> None:
        self._provider = provider

    def get_model(self, model_name: str | None) -> Model:
        return wrap_model(self._provider.get_model(model_name))


class _CodeModel(Model):
    """Holds no state of a run, so an adapted agent can be used again, and concurrently."""

    def __init__(self, model: Model) -> None:
        self._model = model

    async def get_response(self, *args: Any, **request: Any) -> ModelResponse:
        """Streams under `Runner.run` too, since that is what starts the code early."""
        request |= zip(_POSITIONAL_PARAMETERS, args, strict=False)
        if not _offers_code_tool(request):
            return await self._model.get_response(**request)
        responses = [e.response async for e in self.stream_response(**request) if e.type == "response.completed"]
        if not responses:
            raise ModelBehaviorError("The model's stream ended without a final response.")
        usage = Usage(
            requests=1, **responses[-1].usage.model_dump(include=_USAGE_FIELDS) if responses[-1].usage else {}
        )
        return ModelResponse(output=responses[-1].output, usage=usage, response_id=responses[-1].id)

    async def stream_response(self, *args: Any, **request: Any) -> AsyncIterator[Any]:
        request |= zip(_POSITIONAL_PARAMETERS, args, strict=False)
        session = CURRENT_SESSION.get() if _offers_code_tool(request) else None
        if session and (synthetic_event := await session.prepare_request(request)):
            yield synthetic_event
            return
        reader = ResponsesReader()
        try:
            async with aclosing(self._model.stream_response(**request)) as events:  # type: ignore[type-var]
                async for event in events:
                    if session:
                        for part in reader.read(event):
                            session.runner.feed(self._correct_end(part) if isinstance(part, End) else part)
                        if event.type == "response.completed":
                            _replace_arguments(event.response.output, {c.id: c.code for c in session.runner.calls})
                    yield event
        except Exception as error:
            if session:  # The agent's run may end here, which would cancel the calls that are in flight.
                session.runner.feed(end_from_exception(error))
                await session.runner.wait_for_results()
            raise
        finally:
            if session:
                session.runner.feed(MISSING_FINISH_REASON)

    def _correct_end(self, end: End) -> End:
        """For other APIs the SDK makes up the Responses events, and reports success after a truncation too."""
        return end if end.is_error or isinstance(self._model, OpenAIResponsesModel) else UNREPORTED_FINISH_REASON

    def get_live_input_mode(self) -> Any:
        """A request must not be cancelled to steer it, because its code may be running."""
        mode = self._model.get_live_input_mode()
        return "queue" if mode == "steer" else mode

    def get_default_model_settings(self) -> Any:
        return self._model.get_default_model_settings()

    def get_retry_advice(self, request: Any) -> Any:
        return self._model.get_retry_advice(request)

    def _get_request_settings(self, *args: Any, **options: Any) -> Any:
        return self._model._get_request_settings(*args, **options)

    async def _cleanup_on_run_end(self, owner: object) -> None:
        await self._model._cleanup_on_run_end(owner)

    async def close(self) -> None:
        await self._model.close()


def _offers_code_tool(request: dict[str, Any]) -> bool:
    return CURRENT_SESSION.get(None) is not None and any(tool.name == CODE_TOOL.name for tool in request["tools"])


def _replace_arguments(output: list[Any], code_by_call_id: dict[str, str]) -> None:
    """Put the code that arrived in place of each call's JSON, which may be truncated or invalid."""
    for item in output:
        if item.type == "function_call" and item.call_id in code_by_call_id:
            item.arguments = as_arguments(code_by_call_id[item.call_id])
