"""Drives scripted_worker.js, a worker that runs any JavaScript with every global accessible."""

import asyncio
import json
from pathlib import Path

from forerun.sandbox import Worker, WorkerSpec

SCRIPT = Path(__file__).with_name("scripted_worker.js")
SCRIPTED_SPEC = WorkerSpec(SCRIPT, max_memory=None)


def encode_test_frame(header, payload=b""):
    return json.dumps(header, separators=(",", ":")).encode() + (b"\t" + payload if payload else b"") + b"\n"


class ScriptedWorker:
    """A worker with a queue of its frames, followed by its exit."""

    def __init__(self, worker):
        self.worker = worker
        self.received = asyncio.Queue()
        worker.attach(lambda *frame: self.received.put_nowait(frame), self.received.put_nowait)

    @classmethod
    async def start(cls, max_memory=256 * 2**20, **options):
        return cls(await Worker.start(WorkerSpec(SCRIPT, max_memory), **options))

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.worker.aclose()

    def send_source(self, source):
        self.worker.send(encode_test_frame(["run", source]))

    async def run_source(self, source):
        """Return the header of the response, or the Exit."""
        self.send_source(source)
        response = await self.received.get()
        return response[0] if isinstance(response, tuple) else response
