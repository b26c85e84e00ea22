"""A host process for the kill test: it serves random sessions until it is killed at a seeded point.

It appends one JSON line to the log for each tool effect, each result and each observation of a session's state.
"""

import asyncio
import json
import os
import random
import signal

from forerun import DEFER, SessionBusyError, SessionStore, StreamingExecutor, get_current_call, tool
from forerun.journal.journal import DurableJournal
from forerun.journal.store import StoreError, database_thread

STATEMENTS = [
    'state.push(await charge("{id}"));',
    'state.push(await Promise.all([charge("{id}a"), notify("{id}b"), read("{id}c")]));',
    'for (const part of ["a", "b"]) {{ state.push(await refund("{id}" + part), Date.now()); }}',
    'state.push(await Promise.race([charge("{id}"), new Promise((done) => setTimeout(done, 2, "timer"))]));',
    'state.push((await Promise.allSettled([refund("{id}a"), refund("{id}b")])).map((item) => item.status));',
    'state.push(await read("{id}a"), await read("{id}b"), Math.random(), crypto.randomUUID());',
    'try {{ await charge("{id}a"); }} catch {{ await charge("{id}a"); }} finally {{ state.push(performance.now()); }}',
    'notify("{id}").then((value) => state.push(value));',
]


class Host:
    def __init__(self, log_path, seed):
        self.random = random.Random(seed)
        self.seed = seed
        self.countdown = float("inf")
        self.program_count = 0
        self.log_descriptor = os.open(log_path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self.context = {
            "charge": self.apply_effect,
            "refund": tool(self.apply_effect, approve=lambda _: DEFER),
            "notify": tool(self.apply_effect, idempotent=True),
            "read": tool(self.apply_effect, prefetch=True),
        }

    def write_log(self, **fields):
        os.write(self.log_descriptor, json.dumps(fields).encode() + b"\n")

    def pass_kill_point(self):
        self.countdown -= 1
        if self.countdown == 0:  # Half of the kills come a moment later, at any point in any thread.
            signal.setitimer(signal.ITIMER_REAL, self.random.choice([1e-6, self.random.uniform(1e-6, 0.01)]))

    async def apply_effect(self, effect_id: str):
        call = get_current_call()
        self.pass_kill_point()
        await asyncio.sleep(self.random.uniform(0, 0.002))
        self.write_log(effect=effect_id, tool=call.name, key=call.idempotency_key, session=call.session_id)
        self.pass_kill_point()
        await asyncio.sleep(self.random.uniform(0, 0.002))
        return self.random.random()

    async def generate_program(self):
        self.program_count += 1
        yield "var state = state ?? [];\n"
        for index in range(self.random.randint(1, 3)):
            statement = self.random.choice(STATEMENTS).format(id=f"{self.seed}-{self.program_count}-{index}")
            cut = self.random.randrange(len(statement))
            for chunk in (statement[:cut], statement[cut:] + "\n"):
                yield chunk
                await asyncio.sleep(self.random.choice([0, 0, 0.003]))

    async def log_state(self, executor):
        if not executor.has_unfinished_run:
            has_state = any(variable.name == "state" for variable in await executor.list_variables())
            state = await executor.get("state") if has_state else None
            self.write_log(session=executor.session_id, run_count=executor.run_count, state=state)

    async def serve_session(self, store, session_id, *, is_final=False):
        options = {"context": self.context, "store": store, "session_id": session_id}
        async with StreamingExecutor(**options, lock_timeout=30 if is_final else 0) as executor:
            await self.log_state(executor)
            for _ in range(1 if is_final else 3):
                if executor.has_unfinished_run and not is_final and self.random.random() < 0.8:
                    requests = (request for request in executor.pending_approvals if self.random.random() < 0.8)
                    run = executor.resume({request.id: self.random.random() < 0.8 for request in requests})
                else:
                    run = executor.run("1;" if is_final else self.generate_program())
                result = await run.result
                if any(error.type == "store" for error in result.errors):  # The lease expired on a loaded machine.
                    raise StoreError(str(result.errors[-1].exception))
                self.write_log(session=session_id, errors=[str(error) for error in result.errors])
                await self.log_state(executor)
            if is_final:
                return await executor.describe_runs()
            return None


def serve_until_killed(database_url, log_path, session_ids, seed):
    database_thread.LEASE_SECONDS, database_thread.RENEWAL_INTERVAL_SECONDS = 1.5, 0.2
    host, append_entry = Host(log_path, seed), DurableJournal.append
    host.countdown = host.random.randint(1, 70)
    DurableJournal.append = lambda journal, entry: (append_entry(journal, entry), host.pass_kill_point())[0]

    async def serve():
        store = SessionStore(database_url)
        while True:
            try:
                await host.serve_session(store, host.random.choice(session_ids))
            except SessionBusyError:
                await asyncio.sleep(0.05)
            except StoreError as error:
                host.write_log(store_error=str(error))

    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # Its default action ends the process with no cleanup, like SIGKILL.
    asyncio.run(serve())
