import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

EXTRAS = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["optional-dependencies"]
WITHOUT_EXTRAS = """
import sys

class Absent:
    def find_spec(name, *_):
        if name in ("mcp", "pydantic_ai", "langchain", "uvicorn"):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)

sys.meta_path.insert(0, Absent)
from forerun.cli import main
"""


@pytest.mark.parametrize(
    ("code", "extra"),
    [
        ("import forerun.integrations.mcp", "mcp"),
        ("import forerun.integrations.pydantic_ai", "pydantic-ai"),
        ("import forerun.integrations.assistant", "pydantic-ai"),
        ("import forerun.integrations.langchain", "langchain"),
        ("main(['chat', '--model', 'test'])", "chat"),
        ("main(['serve'])", "web"),
    ],
)
def test_missing_library_names_its_extra(code, extra):
    process = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS + code], input="", capture_output=True, text=True)
    message = process.stderr.splitlines()[-1].partition(". Did you mean")[0]  # Python 3.15 appends a suggestion.
    assert message.endswith(f'pip install ".[{extra}]"')
    assert extra in EXTRAS
