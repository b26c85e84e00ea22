"""Drives a run step by step, and waits until the worker has predicted all that it can."""

import asyncio
import contextlib
import itertools
import random

from forerun import ToolError, tool

TIMEOUT_SECONDS = 30


class SourceFeeder:
    """A stream that the test writes to. Each chunk has reached the parser when `write` returns."""

    def __init__(self):
        self._queue = asyncio.Queue()

    async def __aiter__(self):
        try:
            while (chunk := await self._queue.get()) is not None:
                yield chunk
                self._queue.task_done()
        finally:
            self._queue.shutdown(immediate=True)  # A run that has failed reads no more.

    async def write(self, text, chunk_length=None):
        chunk_length = chunk_length or len(text)
        self._add_chunks(text[offset : offset + chunk_length] for offset in range(0, len(text), chunk_length))
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await self._queue.join()

    def close(self, last_chunk=""):
        self._add_chunks([last_chunk, None])

    def _add_chunks(self, chunks):
        with contextlib.suppress(asyncio.QueueShutDown):
            for chunk in chunks:
                self._queue.put_nowait(chunk)


async def wait_for_worker(run):
    """Return once the worker has handled every message so far, has run its predictor, and is about to block."""
    link = run._controller.link
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while not link.is_open and not run.result.done():
            await asyncio.sleep(0.001)
        await asyncio.sleep(0)
        link.send_probe()
        while link.probe_id is not None and link.is_open:
            await asyncio.sleep(0.0002)


async def wait_until_stable(run):
    """Return once the replies to the calls so far have caused no further call."""
    states = None
    while states != (states := [call.outcome for call in run.calls]):
        await wait_for_worker(run)
        await wait_for_worker(run)  # A call that the first probe brought has replied before this one.


async def run_in_random_chunks(executor, text, seed, pause_count=6):
    """Stream `text` in random chunks, and let the worker catch up at `pause_count` random offsets."""
    generator = random.Random(seed)
    source = SourceFeeder()
    run = executor.run(source)
    offsets = sorted(generator.sample(range(1, len(text)), min(pause_count, len(text) - 1)))
    for start, end in itertools.pairwise([0, *offsets, len(text)]):
        await source.write(text[start:end], chunk_length=generator.choice([1, 4, 12, 60]))
        await wait_for_worker(run)
    source.close()
    return await run.result


class FakeTools:
    """`read` and `guess` return at once, except for a key that starts with "slow", which waits for `release_slow`."""

    def __init__(self):
        self.started = []
        self.release_slow = asyncio.Event()
        self.context = {
            "read": tool(self.read, prefetch=True),
            "guess": tool(self.guess, speculate=True),
            "write": self.write,
        }

    async def read(self, key):
        self.started.append(key)
        if str(key).startswith("slow"):
            await self.release_slow.wait()
        if key == "bad":
            raise ToolError("bad key")
        return {"id": f"{key}!", "ok": True, "list": [f"{key}0", f"{key}1"]}

    async def guess(self, key):
        return await self.read(key)

    async def write(self, key=None):
        self.started.append("write")

    async def get_started_keys(self, run):
        await wait_until_stable(run)
        return list(self.started)
