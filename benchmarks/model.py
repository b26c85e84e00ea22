"""A scripted model, which writes one program on a fixed schedule and records when it receives the result."""

import asyncio
import gc
import math
import time
from contextlib import contextmanager
from functools import cached_property, partial
from time import perf_counter
from types import SimpleNamespace

from tests.support.decoding import split_text
from tests.support.providers import Provider, code_call, text

TOKENS_PER_SECOND = 80
UNPACED = math.inf
SETUP_SECONDS_PER_TRIAL = 0.3


class Model:
    """Each token of four characters has a fixed time, so the delay of a slow reader counts against it."""

    def __init__(self, code, rate=TOKENS_PER_SECOND, *, start_delay=0):
        self.code = code
        self.tokens = split_text(code, 4)
        self.rate = rate
        self.writing_seconds = len(self.tokens) / rate
        self._earliest_start = perf_counter() + start_delay

    @cached_property
    def start_time(self):
        """Fixed when the first token is requested."""
        return max(perf_counter(), self._earliest_start)

    def receive_output(self, output):
        self.output = output
        self.wait_seconds = perf_counter() - self.start_time - self.writing_seconds

    async def stream_tokens(self, prefix="", suffix="", escape=str):
        """`prefix` and `suffix` take no time, so that every interface has the same schedule."""
        yield prefix
        for count, token in enumerate(self.tokens, 1):
            await asyncio.sleep(self._get_delay(count))
            yield escape(token)
        yield suffix

    def __iter__(self):
        for count, token in enumerate(self.tokens, 1):
            self._sleep_until_token(count)
            yield token

    @contextmanager
    def serve_reply(self, tool_name="run_typescript", *, fenced=False):
        """Yield a loopback provider that writes the code as a tool call, or in a fence.

        A second request counts as receiving the result.
        """
        with Provider() as provider:
            chunks = []
            for count, token in enumerate(self.tokens, 1):
                chunks += [_create_gate(partial(self._sleep_until_token, count)), token]
            block = text("```ts\n", *chunks, "```") if fenced else code_call(*chunks)
            block.name = tool_name
            provider.reply(block)
            provider.reply(
                text(_create_gate(lambda: self.receive_output(str(provider.get_conversation()[-1]))), "Done.")
            )
            yield provider

    def _get_delay(self, token_count):
        return self.start_time + token_count / self.rate - perf_counter()

    def _sleep_until_token(self, token_count):
        if (seconds := self._get_delay(token_count)) > 0:
            time.sleep(seconds)


def _create_gate(action):
    def wait(_timeout):
        action()
        return True

    return SimpleNamespace(wait=wait)


async def run_staggered(trials, gap):
    """Run (driver, code) pairs concurrently, and return their models.

    All are set up first. The models then start `gap` seconds apart, so that few need a core at the same time.
    """
    gc.collect()
    gc.freeze()  # A full collection of the frameworks' objects takes 0.2 s, and would stall every trial.
    setup_seconds = len(trials) * SETUP_SECONDS_PER_TRIAL
    models = [Model(code, start_delay=setup_seconds + index * gap) for index, (_, code) in enumerate(trials)]
    await asyncio.gather(*(driver(model) for (driver, _), model in zip(trials, models, strict=True)))
    return models


async def time_unpaced(driver, code, answer):
    """Return the seconds from the first token to the result, when the tokens come as fast as they are read."""
    await driver(model := Model(code, UNPACED))
    return check_output(model, answer).wait_seconds


def check_output(model, answer):
    if answer not in model.output:
        raise RuntimeError(f"Expected {answer!r}, but the program gave: {model.output}")
    return model
