import asyncio
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.providers import code_call, freeform_call, text

EXAMPLES = Path(__file__).parents[2] / "examples"
CODE = 'console.log(await temperature({ city: "Rome" }) - await temperature({ city: "Oslo" }));'


@pytest.fixture
def run_example(provider, monkeypatch, capfd):
    for name, value in provider.environment().items():
        monkeypatch.setenv(name, value)

    async def run_example(name):
        await asyncio.to_thread(runpy.run_path, str(EXAMPLES / name), run_name="__main__")
        return capfd.readouterr().out

    return run_example


async def test_fences(provider, run_example):
    provider.reply(text(f"```ts\n{CODE}\n```"))
    assert "13.5" in await run_example("openai_fences.py")


@pytest.mark.parametrize(
    "name", ["anthropic_tool_calls.py", "openai_responses.py", "pydantic_ai_agent.py", "langchain_agent.py"]
)
async def test_agents(provider, run_example, name):
    provider.reply(freeform_call(CODE) if name == "openai_responses.py" else code_call(CODE))
    provider.reply(text("Much warmer."))
    assert (await run_example(name)).endswith("Much warmer.\n")
    assert "13.5" in provider.sent()


def test_mcp():
    output = subprocess.check_output([sys.executable, EXAMPLES / "mcp_server_tools.py"], text=True)
    assert "Approving shop.order" in output
    assert "Ordered 3 of paper" in output
