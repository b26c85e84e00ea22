"""Creates executors, runs programs, and controls the order of streams and tools with gates."""

import asyncio
import gc
import random

import psutil
import pytest

from forerun import StreamingExecutor


@pytest.fixture
async def create_executor():
    """A factory of executors that are closed after the test, which fails if the event loop logged an error."""
    executors, loop_errors = [], []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: loop_errors.append(context))

    def create(**options):
        executors.append(StreamingExecutor(**options))
        return executors[-1]

    yield create
    for executor in executors:
        await executor.aclose()
    gc.collect(1)
    assert loop_errors == []


async def run_for_value(executor, source):
    result = await executor.run(source).result
    assert result.error is None, str(result)
    return result.value


async def run_for_error(executor, source):
    result = await executor.run(source).result
    assert result.error is not None, str(result)
    return result.error


def get_outcomes(run_or_result):
    return [(call.name, call.outcome) for call in run_or_result.calls]


def get_worker_processes():
    """Return this process's workers, oldest first. Requires `isolated_resources`, which turns spare workers off."""
    workers = (child for child in psutil.Process().children() if child.name().startswith("deno"))
    return sorted(workers, key=psutil.Process.create_time)


class Gate:
    """`wait` is a tool, an approver or a pause in a stream. It returns `value` once the test calls `open`."""

    def __init__(self, value=True):
        self.reached, self.opened, self.cancelled = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self.value = value

    def open(self):
        self.opened.set()

    async def wait(self, *_):
        self.reached.set()
        try:
            await self.opened.wait()
        except asyncio.CancelledError:
            self.cancelled.set()
            raise
        return self.value


async def stream_items(*items):
    """Yield each item, except that a Gate pauses the stream."""
    for item in items:
        if isinstance(item, Gate):
            await item.wait()
        else:
            yield item


async def stream_with_pause(head, event, tail=""):
    """Yield `head`, and then `tail` once `event` is set."""
    yield head
    async with asyncio.timeout(20):
        await event.wait()
    yield tail


async def stream_random_chunks(text, seed):
    """Yield `text` in chunks of random length, with gaps in which the worker can run."""
    generator = random.Random(seed)
    max_length = generator.choice([1, 4, 12, 60])
    start = 0
    while start < len(text):
        end = start + generator.randint(1, max_length)
        yield text[start:end]
        start = end
        await asyncio.sleep(0.001 if generator.random() < 0.001 * max_length else 0)


class RecordingTool:
    """A tool that appends its argument to `values` and returns it."""

    def __init__(self):
        self.values = []
        self.called = asyncio.Event()

    async def __call__(self, value=None):
        self.values.append(value)
        self.called.set()
        return value


@pytest.fixture
def record():
    return RecordingTool()
