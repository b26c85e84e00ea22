"""Which members of an object or a module are tools."""

import functools
import inspect
import sys
from collections.abc import Iterable
from types import FunctionType, MethodDescriptorType, ModuleType
from typing import Any, Unpack

from forerun.tools.definition import Tool, ToolOptions, tool
from forerun.values.converters import get_public_attributes

_PACKAGE_DIRECTORY_NAMES = {"site-packages", "dist-packages"}


def namespace(
    source: object, /, *, include: Iterable[str], **options: Unpack[ToolOptions]
) -> dict[str, Tool[..., Any]]:
    """Return the named methods of an object, or functions of a module, as a namespace for `context`.

    This is the way to expose methods that a library defines. `options` are as for `tool`, and apply to each.
    """
    if isinstance(include, str):
        raise TypeError(f"namespace(include=...) takes a list of names, not the str {include!r}")
    tools = {}
    for name in include:
        member = getattr(source, name, None)
        if not callable(member):
            raise ValueError(f"namespace(include=...) names {name!r}, which is not a method of {type(source).__name__}")
        tools[name] = tool(member, **options)
    if not tools:
        raise ValueError("namespace(include=...) needs at least one name")
    return tools


def get_module_members(module: ModuleType) -> dict[str, object]:
    """Return the module's `__all__` without classes, or else the public functions that it defines."""
    if hasattr(module, "__all__"):
        exported = {name: getattr(module, name) for name in module.__all__}
        return {name: member for name, member in exported.items() if not inspect.isclass(member)}
    return {
        name: member
        for name, member in get_public_attributes(module).items()
        if callable(member) and not inspect.isclass(member) and getattr(member, "__module__", None) == module.__name__
    }


def find_methods(instance: object) -> tuple[dict[str, object], list[str]]:
    """Return the host's public methods and Tool attributes, and the names of the library methods that are left out.

    No property is evaluated.
    """
    instance_attributes = inspect.getattr_static(instance, "__dict__", None) and vars(instance)
    definitions: dict[str, tuple[type | None, Any]] = {
        name: (base, member) for base in reversed(type(instance).__mro__) for name, member in vars(base).items()
    }
    definitions |= {name: (None, member) for name, member in (instance_attributes or {}).items()}
    methods, library_names = {}, []
    for name, (owner, member) in sorted(definitions.items()):
        if name.startswith("_"):
            continue
        if isinstance(member, Tool):
            methods[name] = getattr(instance, name)
        elif inspect.ismemberdescriptor(member):  # A slot.
            if isinstance(attribute := getattr(instance, name, None), Tool):
                methods[name] = attribute
        elif owner and isinstance(member, MethodDescriptorType):  # Written in C.
            library_names.append(name)
        elif owner and (function := _get_function(member)):
            # A library can also add its own functions to the host's class, as a class decorator does.
            if is_library_module(owner.__module__) or is_library_module(function.__module__):
                library_names += [] if isinstance(member, classmethod | staticmethod) else [name]
            else:
                methods[name] = getattr(instance, name)
    return methods, library_names


def _get_function(member: Any) -> FunctionType | None:
    if isinstance(member, functools.partialmethod | functools.singledispatchmethod):
        member = member.func
    if callable(member) or isinstance(member, classmethod):
        member = inspect.unwrap(member)
    return member if isinstance(member, FunctionType) else None


@functools.cache
def is_library_module(name: str | None) -> bool:
    """Whether a module belongs to the standard library or to an installed package other than the host application.

    An application can be installed too. It is recognised as a package that imports forerun.
    """
    import sysconfig
    from pathlib import Path

    package = (name or "").partition(".")[0]
    file_name = getattr(sys.modules.get(name or ""), "__file__", None)
    if not file_name:
        return package in sys.stdlib_module_names
    path = Path(file_name)
    if _PACKAGE_DIRECTORY_NAMES.isdisjoint(path.parts):
        if path.is_relative_to(sysconfig.get_path("stdlib")):
            return True
        # `pip install --target`, as on AWS Lambda, puts libraries beside the application.
        root = next((parent.parent for parent in reversed(path.parents) if parent.name == package), path.parent)
        if not any(root.glob(f"{package}-*.dist-info", case_sensitive=False)):
            return False
    return not _is_application(package)


def _is_application(package: str) -> bool:
    if package in ("forerun", "__main__"):
        return True
    modules = [module for name, module in list(sys.modules.items()) if module and name.partition(".")[0] == package]
    return any(_is_from_forerun(member) for module in modules for member in list(vars(module).values()))


def _is_from_forerun(member: Any) -> bool:
    # `isinstance` would read `__class__`, which resolves a lazy proxy.
    kind = type(member)
    if kind is ModuleType:
        return bool(member.__name__.partition(".")[0] == "forerun")
    owner = member if kind is FunctionType or issubclass(kind, type) else kind
    return str(getattr(owner, "__module__", "")).startswith("forerun.")
