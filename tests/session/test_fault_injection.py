"""The worker dies, the stream fails or the run is cancelled at a seeded point. `calls` must stay accurate."""

import asyncio
import random

import pytest

from forerun import ToolError, tool
from tests.support.runs import get_worker_processes, run_for_value

pytestmark = pytest.mark.usefixtures("isolated_resources")

PROGRAM = """
await write(0);
const ids = [1, 2, 3];
for (const id of ids) { await read(id); }
await Promise.all([write(4), write(5), read(6)]);
try { await write(-7); } catch { await write(8); }
async function both() { await approved(9); await write(10); }
const pending = both();
await new Promise((resolve) => setTimeout(resolve, 1));
await pending;
await last(11);
await write(12)
  .then(() => write(13));
"""


class FaultInjector:
    """Tools and a stream that take seeded times, and inject a fault after a seeded number of steps."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.fault = ("kill", "stream", "cancel")[seed % 3]
        self.countdown = self.random.randrange(1, 55)
        self.started_ids, self.outcomes = [], {}
        self.run = None

    async def advance(self):
        self.countdown -= 1
        if self.countdown == 0 and self.fault == "kill":
            get_worker_processes()[-1].kill()
        elif self.countdown == 0 and self.fault == "cancel":
            self.run.cancel()
        await asyncio.sleep(self.random.choice((0, 0, 0.001, 0.003)))
        return True

    async def call_tool(self, id):
        self.started_ids.append(id)
        await self.advance()
        self.outcomes[id] = "error" if id < 0 else "ok"
        if id < 0:
            raise ToolError("no")
        return id

    async def approve(self, _):
        return await self.advance()

    async def generate_source(self):
        offset = 0
        while offset < len(PROGRAM):
            await self.advance()
            if self.fault == "stream" and self.countdown <= 0:
                raise ConnectionResetError
            yield PROGRAM[offset : (offset := offset + self.random.randrange(1, 16))]


@pytest.mark.parametrize("seed", range(24))
async def test_no_call_is_repeated_or_misreported(create_executor, seed):
    injector = FaultInjector(seed)
    context = {
        "write": injector.call_tool,
        "read": tool(injector.call_tool, prefetch=True),
        "approved": tool(injector.call_tool, approve=injector.approve),
        "last": tool(injector.call_tool, after_complete=True),
    }
    async with create_executor(context=context) as executor:
        injector.run = executor.run(injector.generate_source(), assume_complete=True)
        result = await injector.run.result
        reported = [(call.args[0], call.outcome) for call in result.calls]
        started_ids, injector.countdown = list(injector.started_ids), -1
        assert await run_for_value(executor, "await write(99);") == 99

    assert injector.started_ids == [*started_ids, 99], "a call started after its run had ended"
    assert len(set(started_ids)) == len(started_ids), "a call was repeated"
    assert reported == [(call.args[0], call.outcome) for call in result.calls], "the result changed afterwards"
    assert set(started_ids) <= {id for id, _ in reported}, "a call is missing"
    for id, outcome in reported:
        if outcome in ("ok", "error"):
            assert injector.outcomes[id] == outcome
        elif outcome == "refused":
            assert id not in started_ids
        else:
            assert outcome in ("unknown", "discarded")
    if result.error is None:
        assert len(injector.outcomes) == 15
    else:
        assert result.error.type == {"kill": "crash", "stream": "stream", "cancel": "cancelled"}[injector.fault]
    assert not (result.error and injector.fault == "stream" and 11 in started_ids), (
        "a held call ran for a failed source"
    )
