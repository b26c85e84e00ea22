"""The examples in the docs run, and their links and file names resolve."""

import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from forerun.protocol import host_messages, worker_messages

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(
    r"(?:<!-- from (\S+) -->\n)?```python\n(.*?)^```\n(?:```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE
)
EXAMPLES = [
    pytest.param(*match.groups(), id=f"{page.name}-{number}")
    for page in PAGES
    for number, match in enumerate(EXAMPLE.finditer(page.read_text(encoding="utf-8")), 1)
]


@pytest.mark.parametrize(("origin", "code", "output"), EXAMPLES)
def test_example_runs_and_prints_its_output(origin, code, output, tmp_path):
    if origin:  # It needs a model, and its file runs against a loopback server in another test.
        assert code in (ROOT / origin).read_text(encoding="utf-8")
        return
    (tmp_path / "example.py").write_text(code, encoding="utf-8")
    process = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert (process.returncode, process.stderr) == (0, "")
    assert output is None or process.stdout == output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_architecture_names_existing_files():
    paths = re.findall(r"`(\w+/[\w/]*(?:\.[\w.]+)?)`", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))
    generated_paths = {"worker/vendor", "web/static"}
    roots = (ROOT, ROOT / "src/forerun")
    assert len(paths) > 40
    assert {path for path in paths if not any((root / path).exists() for root in roots)} <= generated_paths


def test_architecture_lists_every_message():
    section = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split("## Messages")[1].split("\n## ")[0]
    rows = [line.split("|") for line in section.splitlines() if line.startswith("| ")]
    for column, union in ((2, host_messages.HostMessage), (3, worker_messages.WorkerMessage)):
        listed = {name for row in rows for name in re.findall(r"`(\w+)`", row[column])}
        assert listed == {message.__name__ for message in get_args(union.__value__)}
