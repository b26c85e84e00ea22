"""Seeded sequences of every executor operation, with no waiting in between, against a stored session.

FORERUN_INTERLEAVINGS=500 pytest --timeout=0 tests/session/test_interleavings.py
"""

import asyncio
import os
import random
from collections import Counter
from contextlib import suppress

import pytest

from forerun import DEFER, SandboxError, tool
from forerun.journal import MemoryStore
from forerun.ui import ActionError
from tests.support.runs import get_worker_processes

SEED_COUNT = int(os.environ.get("FORERUN_INTERLEAVINGS", "4"))
OPERATION_COUNT = 30
STATEMENTS = [
    "log.push(await send(ID));",
    "log.push(await Promise.allSettled([refund(ID + 'a'), send(ID + 'b'), refund(ID + 'c')]).then(String));",
    "log.push(await read(1), await read(2), Math.random(), Date.now(), assigned);",
    "send(ID); null.x;",
    "await new Promise((done) => setTimeout(done, 3)); log.push(performance.now());",
    "mount(<Button onClick={async () => log.push(await send(crypto.randomUUID()))}>Send</Button>, { id: 'send' });",
    "mount(<Button onClick={async () => log.push(await refund(crypto.randomUUID()))}>Pay</Button>, { id: 'pay' });",
    "log.push(await ask(<Form><Button type='submit'>OK</Button></Form>));",
    "const = ;",
]


class Scenario:
    def __init__(self, create_executor, seed):
        self.random = random.Random(seed)
        self.create_executor = create_executor
        self.stored = {"store": MemoryStore(), "session_id": "chat"} if seed % 2 else {}
        self.effects, self.runs, self.tasks, self.statement_count = Counter(), [], [], 0

    async def open(self):
        async def send(effect_id: str):
            self.effects[effect_id] += 1
            await self.pause()

        context = {
            "send": send,
            "refund": tool(send, approve=lambda _: DEFER),
            "read": tool(lambda value: value, prefetch=True),
        }
        self.executor = self.create_executor(context=context, ui=True, **self.stored)
        await self.executor.start()

    async def pause(self):
        await asyncio.sleep(self.random.choice([0, 0, 0.001, 0.005, 0.03]))

    async def generate_source(self):
        for statement in self.random.choices(STATEMENTS, k=self.random.randint(1, 3)):
            self.statement_count += 1
            yield statement.replace("(ID", f"('{self.statement_count}'") + "\n"
            await self.pause()

    async def act(self):
        props = [item for node in self.executor.ui.snapshot().values() for item in node.get("props", {}).items()]
        if handlers := [(name, handler) for name, handler in props if name in ("onClick", "onSubmit")]:
            name, handler = self.random.choice(handlers)
            with suppress(ActionError):
                await self.executor.ui.act(handler, {} if name == "onSubmit" else None)

    async def perform_operation(self):
        executor, roll = self.executor, self.random.random()
        if roll < 0.4 and not executor.running:
            if executor.has_unfinished_run and self.random.random() < 0.7:
                decisions = {request.id: self.random.random() < 0.7 for request in executor.pending_approvals[:2]}
                self.runs.append(executor.resume(decisions))
            else:
                self.runs.append(executor.run(self.generate_source()))
        elif roll < 0.55:
            self.tasks.append(asyncio.create_task(self.act()))
        elif roll < 0.62 and self.runs:
            self.runs[-1].cancel()
        elif roll < 0.7:
            await executor.release_worker()
        elif roll < 0.85:
            with suppress(SandboxError):  # A worker was killed.
                await (executor.set("assigned", roll) if roll < 0.77 else executor.list_variables())
        elif roll < 0.89 and (workers := get_worker_processes()):
            workers[-1].kill()
        elif roll < 0.95 and self.stored:
            await executor.aclose()
            await self.open()


@pytest.mark.usefixtures("isolated_resources")
@pytest.mark.parametrize("seed", range(SEED_COUNT))
async def test_operations_never_hang_repeat_an_effect_or_break_the_journal(create_executor, seed, caplog):
    scenario = Scenario(create_executor, seed)
    async with asyncio.timeout(25):
        await scenario.open()
        await scenario.executor.run("var log = [], assigned = 0;").result
        for _ in range(OPERATION_COUNT):
            await scenario.perform_operation()
            await scenario.pause()
        for run in scenario.runs:
            run.cancel()
        results = [await run.result for run in scenario.runs]
        executor = scenario.executor
        while (await executor.run("1;").result).error:  # A worker that was killed may fail one more run.
            pass
        for outcome in await asyncio.gather(*scenario.tasks, return_exceptions=True):
            assert outcome is None or isinstance(outcome, SandboxError), outcome
        expected = await executor.get("log"), await executor.get("assigned"), executor.ui.snapshot()
        assert await executor.release_worker()
        assert (await executor.get("log"), await executor.get("assigned"), executor.ui.snapshot()) == expected
    assert set(scenario.effects.values()) <= {1}
    assert [error for result in results for error in result.errors if "protocol" in error.message] == []
    assert not any(result.variables_lost for result in results)
    assert [record.getMessage() for record in caplog.records if record.name == "forerun"] == []
