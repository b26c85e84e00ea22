"""Finish reasons, error events and exceptions of every provider, as an `End`."""

from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, auto

from forerun.sources.items import End


class Outcome(Enum):
    SUCCESS = auto()
    PAUSED = auto()
    """The provider expects the reply back in another request, and then continues it."""
    DISCARDED = auto()
    """The provider has withdrawn the reply, so none of its tool calls may start."""
    TRUNCATED = auto()


# In lower case. Any other reason is a truncation, because only an explicit signal proves success.
_OUTCOMES = {
    "stop": Outcome.SUCCESS,  # Chat Completions, Google, ollama, LangChain, pydantic-ai
    "tool_calls": Outcome.SUCCESS,  # Chat Completions
    "function_call": Outcome.SUCCESS,  # Chat Completions
    "eos": Outcome.SUCCESS,  # Together
    "eos_token": Outcome.SUCCESS,  # Hugging Face
    "completed": Outcome.SUCCESS,  # Responses, Google Interactions
    "requires_action": Outcome.SUCCESS,  # Google Interactions
    "end_turn": Outcome.SUCCESS,  # Anthropic, Bedrock
    "tool_use": Outcome.SUCCESS,  # Anthropic, Bedrock
    "stop_sequence": Outcome.SUCCESS,  # Anthropic, Bedrock, Cohere
    "complete": Outcome.SUCCESS,  # Cohere
    "tool_call": Outcome.SUCCESS,  # Cohere, LangChain, pydantic-ai
    "reason_stop": Outcome.SUCCESS,  # xAI
    "reason_tool_calls": Outcome.SUCCESS,  # xAI
    "pause_turn": Outcome.PAUSED,  # Anthropic
    "compaction": Outcome.PAUSED,  # Anthropic
    "refusal": Outcome.DISCARDED,  # Anthropic
    "schema_enforcement_failed": Outcome.DISCARDED,  # Anthropic
    "content_filter": Outcome.DISCARDED,  # OpenAI
    "content_filtered": Outcome.DISCARDED,  # Bedrock
    "guardrail_intervened": Outcome.DISCARDED,  # Bedrock
    "malformed_model_output": Outcome.DISCARDED,  # Bedrock
    "malformed_tool_use": Outcome.DISCARDED,  # Bedrock
    "safety": Outcome.DISCARDED,  # Google
    "blocklist": Outcome.DISCARDED,  # Google
    "prohibited_content": Outcome.DISCARDED,  # Google
    "spii": Outcome.DISCARDED,  # Google
    "model_armor": Outcome.DISCARDED,  # Google
    "malformed_function_call": Outcome.DISCARDED,  # Google
    "unexpected_tool_call": Outcome.DISCARDED,  # Google
}

# The provider's own reason comes first: a framework may normalise a reason that it does not know to "stop".
_METADATA_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "normalized_finish_reason")

# The strict `.stream()` helpers of openai report a truncation by raising.
_TRUNCATION_ERRORS = {"LengthFinishReasonError": "length", "ContentFilterFinishReasonError": "content_filter"}


class ProviderError(RuntimeError):
    """An error that a provider sent as an event of its stream."""


def get_outcome(end: End) -> Outcome:
    default = Outcome.TRUNCATED if end.is_error else Outcome.SUCCESS
    return _OUTCOMES.get(end.finish_reason, default)


def end_from_finish_reason(reason: object) -> End:
    name = str(reason.name if isinstance(reason, Enum) else reason).lower()
    match _OUTCOMES.get(name):
        case Outcome.SUCCESS:
            return End("whole", finish_reason=name)
        case Outcome.PAUSED:
            return End("whole", f"The provider paused the reply ({name}).", is_partial=True, finish_reason=name)
        case _:
            return End("truncated", f"The model's reply was cut off ({name}).", finish_reason=name)


def end_from_metadata(metadata: Mapping[str, object]) -> End | None:
    """Read a framework's response metadata. Returns None if it has no finish reason."""
    for key in _METADATA_KEYS:
        if reason := metadata.get(key):
            return end_from_finish_reason(reason)
    # The Responses API has a status in place of a finish reason.
    status = metadata.get("status")
    return end_from_finish_reason(status) if status in ("completed", "incomplete", "failed") else None


def end_from_exception(exception: BaseException) -> End:
    """The message has only the class name: an exception's text can contain URLs and credentials."""
    name = type(exception).__name__
    if reason := _TRUNCATION_ERRORS.get(name):
        return replace(end_from_finish_reason(reason), exception=exception)
    return End("stream", f"The stream failed with {name}.", exception)


def end_from_error_event(message: object) -> End:
    return end_from_exception(ProviderError(f"The provider reported an error: {message or 'no details'}"))
