"""Every release must open the stored fixtures. Add one for each new format version, and never regenerate an old one.

`python -m tests.journal.test_format` writes the fixture of the current version.
"""

import asyncio
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from forerun import DEFER, SessionStore, StreamingExecutor, ToolError, get_current_call, tool
from forerun.journal.records import FORMAT_VERSION
from tests.support.runs import get_outcomes, run_for_value, stream_items

FIXTURE_DIRECTORY = Path(__file__).with_name("fixtures")

CLASSES_PROGRAM = """
class Account { #balance = 0; deposit(amount: number) { return this.#balance += amount; } }
const account = new Account();
for (const amount of await listAmounts(region)) {
  account.deposit(amount);
}
const failure = await listAmounts("nowhere").catch((error) => error.message);
const winner = await Promise.race([listAmounts(region), new Promise((done) => setTimeout(done, 1, "timer"))]);
const volatile = [Math.random(), Date.now(), crypto.randomUUID(), new Date(0).getHours(), winner];
await save(volatile);
"""
VIEW_PROGRAM = """
function Counter() {
  const [count, setCount] = useState(0);
  return <Button onClick={() => setCount(count + 1)}>Clicks: {count}</Button>;
}
mount(<Counter />);
"""


def create_context(calls):
    async def list_amounts(region: str):
        calls.append("listAmounts")
        if region != "north":
            raise ToolError("no such region")
        return [10, 20]

    async def refund(amount: int):
        calls.append("refund")
        return get_current_call().idempotency_key

    return {
        "region": "north",
        "listAmounts": list_amounts,
        "save": lambda values: calls.append("save"),
        "refund": tool(refund, approve=lambda request: request.args[0] <= 100 or DEFER),
    }


def open_executor(database_path, calls):
    options = {"store": SessionStore(database_path), "session_id": "fixture", "timezone": "Asia/Tokyo", "ui": True}
    return StreamingExecutor(context=create_context(calls), **options)


async def write_fixture(database_path):
    async with open_executor(database_path, []) as executor:
        await run_for_value(executor, stream_items(*CLASSES_PROGRAM.splitlines(keepends=True)))
        await executor.set("expected", await executor.get("volatile"))
        await executor.run("account.deposit(1); null.x; account.deposit(1000);").result
        await run_for_value(executor, VIEW_PROGRAM)
        (button,) = (node for node in executor.ui.snapshot().values() if node["type"] == "Button")
        await executor.ui.act(button["props"]["onClick"])
        await executor.run("console.log('before'); [await refund(50), await refund(500)];").result
    with closing(sqlite3.connect(database_path)) as connection:
        (FIXTURE_DIRECTORY / f"version_{FORMAT_VERSION}.sql").write_text("\n".join(connection.iterdump()) + "\n")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
async def test_stored_session_opens_and_resumes(version, tmp_path):
    with closing(sqlite3.connect(tmp_path / "sessions.db")) as connection:
        connection.executescript((FIXTURE_DIRECTORY / f"version_{version}.sql").read_text())
    calls = []
    async with open_executor(tmp_path / "sessions.db", calls) as executor:
        assert calls == []
        assert await executor.get("volatile") == await executor.get("expected")
        assert await executor.get("failure") == "no such region"
        assert "Clicks: 1" in str(executor.ui.snapshot()).replace("', '", "")
        (request,) = executor.pending_approvals
        result = await executor.resume({request.id: True}).result
        assert (result.logs, get_outcomes(result), calls) == ("before\n", [("refund", "ok")] * 2, ["refund"])
        stored_key, new_key = result.value
        assert new_key == stored_key.removesuffix("1") + "2"
        assert await run_for_value(executor, "account.deposit(0);") == 31


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        asyncio.run(write_fixture(Path(directory, "sessions.db")))
