"""Parser events to the instructions, and the JavaScript units in them, that the worker runs."""

from forerun.compiler.compiler import Compiler
from forerun.compiler.translation import Dialect

__all__ = ["Compiler", "Dialect"]
