"""Amazon Bedrock's ConverseStream, through boto3. Each event is a dict with one key."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from forerun.sources.calls import ToolCall, parse_arguments
from forerun.sources.finish_reasons import end_from_error_event, end_from_finish_reason
from forerun.sources.parts import CallDelta, CallStart, Part, TextJoiner
from forerun.sources.providers.base import CallOutput, Message, ReplyReader, Usage


class BedrockReader(ReplyReader):
    def __init__(self) -> None:
        self._joiner = TextJoiner()
        # By block index:
        self._starts: dict[int, Message] = {}
        self._deltas: defaultdict[int, list[Message]] = defaultdict(list)

    @staticmethod
    def accepts_event(event: Any) -> bool:
        return type(event) is dict and not event.keys().isdisjoint(
            ("messageStart", "contentBlockStart", "contentBlockDelta")
        )

    def read(self, event: Any) -> list[Part]:
        match event:
            case {"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}:
                self._deltas[index].append(delta)
                if text := delta.get("text"):
                    return [self._joiner.join(text)]
                if "toolUse" in delta:
                    return [CallDelta(index, delta["toolUse"]["input"])]
                if "reasoningContent" in delta:
                    self._joiner.interrupt()
            case {"contentBlockStart": {"contentBlockIndex": index, "start": start}}:
                self._joiner.interrupt()
                self._starts[index], self._deltas[index] = start, []
                if (tool := start.get("toolUse")) and tool.get("type") != "server_tool_use":
                    return [CallStart(index, tool["toolUseId"], tool["name"])]
            case {"messageStop": {"stopReason": reason}}:
                return [end_from_finish_reason(reason)]
            case {"metadata": {"usage": usage}}:
                cached_tokens = usage.get("cacheReadInputTokens", 0)
                input_tokens = usage["inputTokens"] + usage.get("cacheWriteInputTokens", 0) + cached_tokens
                self.usage = Usage(input_tokens, usage["outputTokens"], cached_tokens, usage)
            case _:
                errors = [error for name, error in event.items() if name.endswith("Exception")]
                return [end_from_error_event(error.get("message")) for error in errors]
        return []

    def build_messages(self, text: str, calls: Mapping[str, ToolCall], outputs: Mapping[str, CallOutput]) -> list[Any]:
        blocks = (_build_block(self._starts.get(index, {}), deltas, calls) for index, deltas in self._deltas.items())
        content = [block for block in blocks if block]
        while content and "reasoningContent" in content[-1]:  # The API rejects reasoning as the last block.
            content.pop()
        results = [
            {"toolResult": {"toolUseId": id, "content": _build_content(output)}} for id, output in outputs.items()
        ]
        return [{"role": role, "content": part} for role, part in (("assistant", content), ("user", results)) if part]

    def build_user_message(self, output: CallOutput) -> Any:
        return {"role": "user", "content": _build_content(output)}


def _build_block(start: Message, deltas: list[Message], calls: Mapping[str, ToolCall]) -> Message | None:
    if tool := start.get("toolUse"):
        if call := calls.get(tool["toolUseId"]):
            return {"toolUse": tool | {"input": json.loads(call.arguments)}}
        arguments = parse_arguments("".join(delta["toolUse"]["input"] for delta in deltas) or "{}")
        is_hosted = tool.get("type") == "server_tool_use" and arguments is not None
        return {"toolUse": tool | {"input": arguments}} if is_hosted else None
    if result := start.get("toolResult"):
        return {"toolResult": result | {"content": [item for delta in deltas for item in delta["toolResult"]]}}
    if reasoning := [delta["reasoningContent"] for delta in deltas if "reasoningContent" in delta]:
        if redacted := b"".join(delta.get("redactedContent", b"") for delta in reasoning):
            return {"reasoningContent": {"redactedContent": redacted}}
        reasoning_text = {"text": "".join(delta.get("text", "") for delta in reasoning)}
        if signature := "".join(delta.get("signature", "") for delta in reasoning):
            reasoning_text["signature"] = signature
        return {"reasoningContent": {"reasoningText": reasoning_text}}
    text = "".join(delta.get("text", "") for delta in deltas)
    return {"text": text} if text.strip() else None


def _build_content(output: CallOutput) -> list[Message]:
    images = [
        {"image": {"format": image.media_type.removeprefix("image/"), "source": {"bytes": image.data}}}
        for image in output.images
    ]
    return [{"text": output.text}, *images]
