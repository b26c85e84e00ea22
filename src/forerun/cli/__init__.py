"""The `forerun` command.

Each subcommand is a module with `add_arguments(parser)` and `async run_command(options)`, which returns the exit
status.
"""

import argparse
import asyncio
import importlib
import io
import os
import sys
from collections.abc import Sequence

from forerun.cli.terminal import UsageError
from forerun.extras import describe_missing_module
from forerun.printable import escape_control_characters
from forerun.sandbox import SandboxError

_COMMANDS = {
    "run": "run TypeScript from a file, or from standard input as it arrives",
    "demo": "replay a scripted reply at a model's pace and watch it run",
    "chat": "chat in the terminal with a model that acts by writing code",
    "serve": "serve a chat page with live code, interfaces and timelines",
    "mcp": "serve run_typescript over MCP, on stdio or HTTP",
}
_EXTRAS = {
    "chat": ("pydantic_ai", "openai", "anthropic", "mcp"),
    "web": ("starlette", "uvicorn", "websockets", "platformdirs", "sqlalchemy"),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a character that the locale lacks must not end a run
    try:
        options = _create_parser(argv).parse_args(argv)
        status: int = asyncio.run(options.run_command(options))
    except (UsageError, SandboxError) as error:
        return _report_failure(str(error))
    except ModuleNotFoundError as error:
        for extra, packages in _EXTRAS.items():
            if error.name in packages:
                return _report_failure(describe_missing_module(error.name, extra))
        raise
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `forerun run | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush would fail too
        return 141
    except OSError as error:  # such as a full disk
        return _report_failure(str(error))
    return status


def _create_parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="forerun", description="Run TypeScript while a model is still writing it.")
    parser.add_argument("--version", action=_VersionAction, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name in argv[:1]:  # the others need not be imported
            module = importlib.import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run_command)
    return parser


class _VersionAction(argparse.Action):
    """Looks the version up only when asked, since that takes longer than starting a worker."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"forerun {version('forerun')}")
        parser.exit()


def _report_failure(message: str) -> int:
    print(f"forerun: {escape_control_characters(message)}", file=sys.stderr)
    return 2
