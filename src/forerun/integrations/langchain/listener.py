"""Converts LangChain's callbacks to the parts of a reply. A middleware has no other way to see the deltas."""

from collections.abc import Callable
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler

from forerun.sources.adapter import CallCollector, LangChainReader, Part


class Listener(BaseCallbackHandler):
    """One model call can hold several replies, when a middleware inside it retries or falls back."""

    run_inline = True

    def __init__(self, on_reply: Callable[[], object], on_part: Callable[[Part], object]) -> None:
        self.has_streamed = False
        self._on_reply = on_reply
        self._on_part = on_part
        self._reader = LangChainReader()
        self.calls = CallCollector()

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        self.has_streamed, self._reader, self.calls = False, LangChainReader(), CallCollector()
        self._on_reply()

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **kwargs: Any) -> None:
        if message := getattr(chunk, "message", None):
            self.has_streamed = True
            for part in self._reader.read(message):
                self.calls.feed(part)
                self._on_part(part)

    # A model streams, even under `invoke`, when one of its handlers has these two methods.
    def tap_output_iter(self, run_id: object, output: Any) -> Any:
        return output

    tap_output_aiter = tap_output_iter
