"""The return type of a Python function that a framework owns."""

import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Any

from forerun.tools.signatures.annotations import Annotation
from forerun.tools.signatures.hints import is_untyped
from forerun.tools.signatures.python import PythonSignature
from forerun.tools.signatures.results import ResultShape
from forerun.tools.signatures.schema_model import build_schema


class ReturnType:
    def __init__(self, hint: Any) -> None:
        self.hint = hint
        self._shape = ResultShape([hint])

    @cached_property
    def schema(self) -> dict[str, Any] | None:
        """The schema of the value as the code receives it, with a Date for a datetime."""
        return None if is_untyped(self.hint) else build_schema(Annotation(self.hint), "serialization")

    @cached_property
    def json_schema(self) -> dict[str, Any] | None:
        """The schema of the value after a conversion to JSON."""
        return None if is_untyped(self.hint) else build_schema(Annotation(self.hint), "serialization", as_json=True)

    def shape(self, value: object) -> object:
        """Keep only the declared fields. A dict with none of them is a hook's replacement for the result."""
        shaped = self._shape.apply(value)
        return value if type(value) is dict and value and not shaped else shaped


_cache: weakref.WeakKeyDictionary[object, ReturnType] = weakref.WeakKeyDictionary()


def read_return_type(function: Callable[..., Any], unwrap: Callable[[Any], Any] = lambda hint: hint) -> ReturnType:
    """`unwrap` removes the framework's own wrapper types from the hint."""
    function_type = PythonSignature(function).function_type
    if function_type not in _cache:
        _cache[function_type] = ReturnType(unwrap(function_type.returns.hint))
    return _cache[function_type]
