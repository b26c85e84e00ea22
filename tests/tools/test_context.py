import functools
import io
import math
import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from types import ModuleType, SimpleNamespace

import pytest
from pydantic import BaseModel

from forerun.tools import ToolError, ToolRegistry, tool
from forerun.values import ConversionError, decode


def noop(): ...


def get_data(registry):
    return decode(registry.manifest)["data"]


def test_dict_nests_data_and_tools():
    registry = ToolRegistry(
        {"n": 1, "a": {"b": {"f": tool(noop, sync=True)}, "limit": 2}, "s": SimpleNamespace(g=noop, _x=1)}
    )
    flags = {"prefetch": False, "speculate": False, "afterComplete": False, "needsApproval": False}
    assert decode(registry.manifest) == {
        "data": {"n": 1, "a": {"b": {}, "limit": 2}, "s": {}},
        "tools": [
            {"name": "a.b.f", "path": ["a", "b", "f"], "sync": True, **flags},
            {"name": "s.g", "path": ["s", "g"], "sync": False, **flags},
        ],
        "limits": {"maxBytes": 64 * 2**20, "maxItems": 5_000_000, "maxDepth": 100},
    }


def test_object_exposes_only_public_methods():
    class Base:
        def inherited(self): ...

    class Service(Base):
        class Error(Exception): ...

        def __init__(self):
            self.key = "secret"
            self.callback = noop
            self.offered = tool(noop)

        @property
        def expensive(self):
            raise AssertionError

        @functools.cached_property
        def cached(self):
            raise AssertionError

        @staticmethod
        def static(): ...

        @classmethod
        def shared(cls): ...

        @functools.cache  # noqa: B019
        def memoized(self): ...

        def _private(self): ...

    registry = ToolRegistry({"s": Service()})
    assert list(registry.tools) == ["s.inherited", "s.memoized", "s.offered", "s.shared", "s.static"]
    assert get_data(registry) == {"s": {}}


def test_module_exposes_dunder_all_or_own_functions():
    module = ModuleType("sample")
    exec("from os import system\nKEY = 1\ndef f(): ...\ndef _g(): ...\nclass C: ...", vars(module))
    registry = ToolRegistry({"m": module})
    assert (list(registry.tools), get_data(registry)) == (["m.f"], {"m": {}})
    module.__all__ = ["KEY", "_g", "C"]
    registry = ToolRegistry({"m": module})
    assert (list(registry.tools), get_data(registry)) == (["m._g"], {"m": {"KEY": 1}})
    assert "math.sqrt" in ToolRegistry({"math": math}).tools


def test_records_are_data_unless_they_are_services():
    @dataclass
    class Point:
        x: int

        @classmethod
        def origin(cls): ...

        @staticmethod
        def parse(): ...

    @dataclass
    class Client:
        key: str

        def fetch(self): ...

    class User(BaseModel):
        name: str

        def delete(self): ...

    records = {"point": Point(1), "client": Client("secret"), "user": User(name="a")}
    registry = ToolRegistry(records | {"path": PurePosixPath("a")})
    assert list(registry.tools) == ["client.fetch"]
    assert get_data(registry) == {"point": {"x": 1}, "client": {}, "user": {"name": "a"}, "path": "a"}


def make_circular():
    inner = {"f": noop}
    inner["again"] = inner
    return {"a": inner}


def make_exponential():
    value = {}
    for _ in range(60):
        value = {"a": value, "b": value}
    return value


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: [noop], TypeError, "context must be a dict"),
        (lambda: {"my-tool": noop}, ValueError, "'my-tool' cannot be a variable"),
        (lambda: {"delete": noop}, ValueError, "'delete' cannot be a variable"),
        (lambda: {"a": {"b": object()}}, ConversionError, "context.a.b is of type object"),
        (lambda: {"file": io.StringIO()}, ConversionError, "context.file is of type StringIO"),
        (lambda: {"a": [noop]}, ConversionError, "context.a[0] is of type function"),
        (lambda: {"a": {"C": dict}}, TypeError, "context.a.C is a class"),
        (lambda: {"a": {"b.c": noop, "b": {"c": noop}}}, ValueError, "two tools with the dotted name 'a.b.c'"),
        (make_circular, ConversionError, "context.a.again is a circular reference"),
        (make_exponential, ConversionError, "limit of 5,000,000"),
    ],
)
def test_invalid_context_raises_at_registration(make, error, message):
    with pytest.raises(error, match=re.escape(message)):
        ToolRegistry(make())


def test_unknown_tool_name_raises_tool_error():
    with pytest.raises(ToolError, match="no tool named f"):
        ToolRegistry(None).bind("f", [])


def test_framework_tool_in_context_is_rejected():
    pydantic_ai, langchain_tools = pytest.importorskip("pydantic_ai"), pytest.importorskip("langchain_core.tools")
    for framework_tool in (
        pydantic_ai.Tool(noop),
        langchain_tools.StructuredTool.from_function(noop, description="Nothing."),
    ):
        with pytest.raises(TypeError, match=r"context\.a\.f is an agent framework's tool; pass its function"):
            ToolRegistry({"a": {"f": framework_tool}})
