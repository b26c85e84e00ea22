"""Methods that a library defines are tools only if the host names them."""

import dataclasses
import importlib
import logging
import smtplib
import sys

import pytest
from sqlalchemy import orm

from forerun.tools import ToolRegistry, namespace, tool


def test_inherited_library_methods_are_not_tools():
    class Mailer(smtplib.SMTP):
        def send_receipt(self): ...

        def noop(self): ...

        quit = tool(smtplib.SMTP.quit)

    assert list(ToolRegistry({"m": Mailer(local_hostname="test")}).tools) == ["m.noop", "m.quit", "m.send_receipt"]


@pytest.mark.parametrize(
    "make_object", [orm.Session, logging.getLogger, lambda: pytest.importorskip("polars").LazyFrame()]
)
def test_library_object_fails_registration(make_object):
    with pytest.raises(
        TypeError, match=r"context\.a\.b is of type \w+, whose methods belong to a library.*namespace\("
    ):
        ToolRegistry({"a": {"b": make_object()}})


def test_dataclass_with_only_library_methods_does_not_become_data():
    @dataclasses.dataclass
    class Client(logging.Filter):
        key: str

    with pytest.raises(TypeError, match="belong to a library"):
        ToolRegistry({"client": Client("secret")})


async def test_namespace_exposes_only_named_methods():
    logger = logging.getLogger("tests.namespace")
    registry = ToolRegistry({"log": namespace(logger, include=["isEnabledFor"], prefetch=True)})
    assert [(name, found.prefetch) for name, found in registry.tools.items()] == [("log.isEnabledFor", True)]
    assert await registry.bind("log.isEnabledFor", [logging.CRITICAL]).invoke() is True


@pytest.mark.parametrize(
    ("include", "message"), [(["missing"], "not a method"), ([], "at least one"), ("info", "list")]
)
def test_namespace_rejects_invalid_include(include, message):
    with pytest.raises((TypeError, ValueError), match=message):
        namespace(logging.getLogger(), include=include)


@pytest.mark.parametrize(
    ("directory", "package", "header", "has_metadata", "is_library"),
    [
        ("site-packages", "installed_library", "", True, True),
        ("site-packages", "installed_application", "from forerun import StreamingExecutor", True, False),
        ("task", "vendored_library", "", True, True),
        ("task", "local_application", "", False, False),
    ],
)
def test_application_is_distinguished_from_library(
    tmp_path, monkeypatch, directory, package, header, has_metadata, is_library
):
    root = tmp_path / directory
    (root / package).mkdir(parents=True)
    (root / package / "__init__.py").write_text(header)
    (root / package / "services.py").write_text("class Base:\n    def delete(self): ...")
    if has_metadata:
        (root / f"{package}-1.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(root)

    class Service(importlib.import_module(f"{package}.services").Base):
        def read(self): ...

    assert ("s.delete" not in ToolRegistry({"s": Service()}).tools) == is_library
    del sys.modules[package], sys.modules[f"{package}.services"]
