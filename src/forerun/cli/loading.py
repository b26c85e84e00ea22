"""Turns `--tools` arguments into a context."""

import importlib
import os
import sys
import traceback
from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path
from types import ModuleType

from forerun.cli.terminal import UsageError
from forerun.tools import Tool
from forerun.tools.namespaces import get_module_members
from forerun.values.converters import get_public_attributes

TOOLS_HELP = "Python tools for the code: MODULE or FILE.py for its functions, or either with :NAME (may be repeated)"


def load_tools(specs: list[str]) -> dict[str, object]:
    """Merge what each spec names into one context.

    `module` or `file.py` gives its `__all__`, else the public functions defined in it. `module:name` gives a dict's
    entries, or any other object under that name.
    """
    context: dict[str, object] = {}
    for spec in specs:
        for name, value in _load_spec(spec).items():
            if context.setdefault(name, value) is not value:
                raise UsageError(f"--tools {spec}: an earlier --tools already gives the name {name!r}")
    return context


def _load_spec(spec: str) -> Mapping[str, object]:
    source, colon, attribute = spec.rpartition(":")
    if not colon or spec.endswith(".py"):  # C:\tools.py has a colon too
        source, attribute = spec, ""
    try:
        module = _import_module(source)
        if attribute:
            value = attrgetter(attribute)(module)
            return value if isinstance(value, Mapping) else {attribute.rpartition(".")[2]: value}
        members = _get_exported_tools(module)
    except (Exception, SystemExit) as error:
        raise UsageError(f"--tools {spec}: {type(error).__name__}: {error}{_format_location(error)}") from error
    if not members:
        raise UsageError(f"--tools {spec}: it defines no public function. To use a dict or an object, add :NAME")
    return members


def _import_module(source: str) -> ModuleType:
    if not source.endswith(".py"):
        if source.startswith(".") or os.path.dirname(source):
            raise ValueError("expected a module's name, such as app.tools, or a path that ends in .py")
        sys.path.insert(0, os.getcwd())  # as `python -m` does
        return importlib.import_module(source)
    path = Path(source).resolve(strict=True)
    sys.path.insert(0, str(path.parent))  # as `python file.py` does, so that it can import the modules beside it
    if "." in path.stem:
        raise ValueError("Python cannot import a file that has another dot in its name; rename it")
    module = importlib.import_module(path.stem)
    if Path(getattr(module, "__file__", None) or "").resolve() != path:
        raise ImportError(f"another module is already called {path.stem!r}; rename the file")
    return module


def _get_exported_tools(module: ModuleType) -> dict[str, object]:
    """As for a module in a context, and also `send = tool(imported_function, ...)`."""
    members = get_module_members(module)
    if not hasattr(module, "__all__"):
        members |= {name: value for name, value in get_public_attributes(module).items() if isinstance(value, Tool)}
    return members


def _format_location(error: BaseException) -> str:
    """The last line that ran at the top level of a module."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    return f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
