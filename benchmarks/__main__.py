"""Runs each section in a process of its own, and prints Markdown."""

import argparse
import os
import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

SECTIONS = {
    "core": "forerun's own overhead",
    "interfaces": "each interface beside wait-then-run, and the gains from overlap and from prefetch",
    "sandboxes": "forerun beside pydeno",
    "peers": "langchain-quickjs and pydantic-ai's CodeMode",
    "load": "concurrent sessions, event loop stalls and leaks",
    "durable": "the cost of a store, and of restoring a session",
    "prediction": "the CPU time of prefetch and previews",
    "ui": "from the last character to paint, in chromium",
}
PLAIN_TEXT = {"load", "ui"}


def run_section(section):
    opening, closing = ("```text\n", "```\n") if section in PLAIN_TEXT else ("", "")
    print(f"\n## {section}: {SECTIONS[section]}\n\n{opening}", end="", flush=True)
    process = subprocess.run([sys.executable, "-u", "-m", f"benchmarks.{section}"], cwd=Path(__file__).parents[1])
    print(closing, end="")
    return process.returncode == 0


def main():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        epilog="\n".join(f"{name:12}{description}" for name, description in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="section", help="by default, all of those below")
    selected = parser.parse_args().sections or SECTIONS
    if unknown := [name for name in selected if name not in SECTIONS]:
        parser.error(f"no section {unknown[0]!r}: choose from {', '.join(SECTIONS)}")
    print(f"# forerun {version('forerun')}\n")
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}, Deno {version('deno')}")
    if failed := [section for section in selected if not run_section(section)]:
        sys.exit(f"\nFailed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
