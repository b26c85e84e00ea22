"""Splits a context into data, tools and namespaces."""

import dataclasses
import inspect
from collections.abc import Mapping
from types import ModuleType, SimpleNamespace
from typing import Any

from forerun.reserved_words import RESERVED_WORDS
from forerun.tools.definition import Tool, tool
from forerun.tools.identifiers import is_identifier
from forerun.tools.namespaces import find_methods, get_module_members
from forerun.values import ConversionError
from forerun.values.converters import get_public_attributes, is_data_type
from forerun.values.format import MAX_DEPTH
from forerun.values.library_types import is_instance

type Path = tuple[str, ...]

_FRAMEWORK_TOOLS = [("langchain_core.tools.base", "BaseTool"), ("pydantic_ai.tools", "Tool")]
_CALLABLE_CLIENTS = [("sqlite3", "Connection")]  # Its `__call__` is internal: it compiles a statement.


class Context:
    """`data` is the context without its tools, so a namespace that has only tools is an empty dict in it."""

    def __init__(self, context: Mapping[str, object]) -> None:
        if not isinstance(context, Mapping):
            raise TypeError(f"context must be a dict of names and values, not {type(context).__name__}")
        for name in context:
            if not isinstance(name, str) or not is_identifier(name) or name in RESERVED_WORDS or name == "undefined":
                raise ValueError(f"context name {name!r} cannot be a variable in JavaScript; choose another")
        self.tools: dict[Path, Tool[..., Any]] = {}
        self._data_only_ids: set[int] = set()
        self.data = self._split_members(context, (), {id(context)})

    def _split_members(self, members: Mapping[str, object], path: Path, ancestor_ids: set[int]) -> dict[str, object]:
        data = {}
        for name, value in members.items():
            if isinstance(value, Tool):
                self.tools[*path, name] = value
            elif inspect.isclass(value):
                raise TypeError(f"{_format_path((*path, name))} is a class; pass an instance, or tool(the class)")
            elif is_instance(value, _FRAMEWORK_TOOLS):
                raise TypeError(
                    f"{_format_path((*path, name))} is an agent framework's tool; pass its function, "
                    "or give it to an agent that has forerun's capability or middleware"
                )
            elif callable(value) and not is_instance(value, _CALLABLE_CLIENTS):
                self.tools[*path, name] = tool(value)
            else:
                data[name] = self._split_value(value, (*path, name), ancestor_ids)
        return data

    def _split_value(self, value: object, path: Path, ancestor_ids: set[int]) -> object:
        if id(value) in ancestor_ids:
            raise ConversionError(f"{_format_path(path)} is a circular reference")
        # The encoder reports excessive depth and unsupported types.
        if id(value) in self._data_only_ids or len(path) > MAX_DEPTH:
            return value
        members = _get_members(value, path)
        if members is None:
            return value
        tool_count = len(self.tools)
        data = self._split_members(members, path, ancestor_ids | {id(value)})
        if len(self.tools) == tool_count and members is value and all(data[name] is members[name] for name in data):
            self._data_only_ids.add(id(value))
            return value
        return data


def _format_path(path: Path) -> str:
    return ".".join(("context", *path))


def _get_members(value: Any, path: Path) -> Mapping[str, object] | None:
    """Return the members of a namespace, or None if `value` is data."""
    if isinstance(value, Mapping):
        return value if all(type(key) is str for key in value) else None
    if isinstance(value, SimpleNamespace):
        return get_public_attributes(value)
    if isinstance(value, ModuleType):
        return get_module_members(value)
    is_dataclass = dataclasses.is_dataclass(value)
    if is_data_type(type(value)) and not is_dataclass:
        return None
    methods, library_names = find_methods(value)
    # Constructors and other class-level helpers do not make a dataclass a service.
    if is_dataclass and not any(isinstance(m, Tool) or getattr(m, "__self__", None) is value for m in methods.values()):
        methods = {}
    if library_names and not methods:
        raise ConversionError(
            f"{_format_path(path)} is of type {type(value).__name__}, whose methods belong to a library, so none is a "
            f"tool. Name the ones that the code may call, as in namespace(obj, include=[{library_names[0]!r}]), "
            "or convert it to plain data"
        )
    return methods or None
