"""Decodes SDK events, Markdown fences and partial JSON arguments into code, and reports how the text ended."""

from importlib import import_module
from typing import TYPE_CHECKING

from forerun.sources.items import Boundary, Code, End, Item, Prose
from forerun.sources.reading import from_arguments, from_markdown, read

if TYPE_CHECKING:
    from forerun.sources.arguments import ArgumentsDecoder
    from forerun.sources.markdown import MarkdownDecoder

_LAZY_MODULES = {"ArgumentsDecoder": "arguments", "MarkdownDecoder": "markdown"}  # Bare code needs neither.

__all__ = [
    "ArgumentsDecoder",
    "Boundary",
    "Code",
    "End",
    "Item",
    "MarkdownDecoder",
    "Prose",
    "from_arguments",
    "from_markdown",
    "read",
]


def __getattr__(name: str) -> object:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY_MODULES[name]}"), name)
