"""Reads a Python function's parameters and return type."""

import enum
import functools
import inspect
import math
import numbers
import typing
import weakref
from annotationlib import Format
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from forerun.tools.signatures import hints
from forerun.tools.signatures.annotations import Annotation
from forerun.tools.signatures.resolution import create_function_scope, read_unshadowed_annotations, resolve_fields
from forerun.tools.signatures.results import ResultShape
from forerun.tools.signatures.return_types import find_unsupported_type
from forerun.values.library_types import FIELD_INFO, is_instance, is_subclass

Kind = inspect.Parameter

OMITTED = object()
"""The default of a keyword that is not passed at all."""

_UNKNOWN_SIGNATURE = inspect.Signature([Kind("args", Kind.VAR_POSITIONAL)])
# Markers and types of the parameters that a framework supplies, such as the authenticated user.
_INJECTED = [
    ("fastapi.params", "Depends"),
    ("langchain_core.tools.base", "InjectedToolArg"),
    ("langgraph.prebuilt.tool_node", "ToolRuntime"),
    ("pydantic_ai.tools", "RunContext"),
]


class Parameter(NamedTuple):
    name: str
    kind: object
    annotation: Annotation
    default_factory: Callable[[], Any] | None
    is_flag: bool
    """Whether it has no annotation and a bool default."""

    @property
    def is_required(self) -> bool:
        return self.default_factory is None and self.kind not in (Kind.VAR_POSITIONAL, Kind.VAR_KEYWORD)


class Callee(NamedTuple):
    """What is behind a callable's decorators and partials."""

    target: Any
    function: Any
    """The function or class that has the annotations."""
    instance_type: Any
    """For a method, the type of `self`, with its type arguments if it has any."""
    fixed_keywords: frozenset[str]
    """What a partial has fixed, such as a user's id. The model can neither see nor override it."""


class FunctionType:
    """The parameters by kind, the return type, and the problems that registration reports."""

    def __init__(self, function: Callable[..., Any], callee: Callee) -> None:
        self.unresolved: list[tuple[str, str]] = []
        """Pairs of a location, such as "parameter 'x'", and the annotation text that became Any."""
        self.injected_names: list[str] = []
        self.constant_defaults: dict[str, object] = {}
        """The defaults whose repr is the same in every process."""
        self._label = getattr(callee.function, "__qualname__", "tool")
        try:
            signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
        except ValueError:  # Some built-in functions have no signature.
            signature = _UNKNOWN_SIGNATURE
        is_class = inspect.isclass(callee.function)
        scope = create_function_scope(callee.function, callee.instance_type)
        unshadowed = read_unshadowed_annotations(callee.function)

        def resolve(name: str, annotation: Any) -> Any:
            own_scope = replace(scope, unresolved=[])
            hint = Any if annotation is Kind.empty else own_scope.resolve(unshadowed.get(name, annotation))
            location = "the return type" if name == "return" else f"parameter {name!r}"
            self.unresolved += [(location, text) for text in own_scope.unresolved]
            return hint

        self.parameters = [
            parameter
            for name, declared in signature.parameters.items()
            if name not in callee.fixed_keywords
            for parameter in self._build_parameters(declared, resolve(name, declared.annotation))
            if parameter.name not in callee.fixed_keywords
        ]
        self.positional = self._select(Kind.POSITIONAL_ONLY, Kind.POSITIONAL_OR_KEYWORD)
        self.keyword_only = self._select(Kind.KEYWORD_ONLY)
        self.var_positional = next(iter(self._select(Kind.VAR_POSITIONAL)), None)
        self.var_keyword = next(iter(self._select(Kind.VAR_KEYWORD)), None)
        self.min_count = sum(parameter.is_required for parameter in self.positional)
        self.max_count = math.inf if self.var_positional else len(self.positional)
        return_hint = callee.function if is_class else resolve("return", signature.return_annotation)
        while hints.is_subclass_hint(return_hint, typing.Awaitable):
            return_hint = (Any, *get_args(return_hint))[-1]
        self.returns = Annotation(return_hint, f"the return type of {self._label}")
        self.result_shape = ResultShape([return_hint])

    @cached_property
    def unsupported_return_type(self) -> type | None:
        return find_unsupported_type(self.returns.hint)

    def _select(self, *kinds: object) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.kind in kinds]

    def _build_parameters(self, declared: inspect.Parameter, hint: Any) -> Iterator[Parameter]:
        """Yield the parameter, or for `**options: Unpack[SomeTypedDict]` a keyword-only parameter for each key."""
        if declared.kind is not Kind.VAR_KEYWORD or get_origin(hint) is not typing.Unpack:
            yield self._build_parameter(declared.name, declared.kind, hint, declared.default)
            return
        (record,) = get_args(hint)
        if hints.is_untyped(record):
            yield self._build_parameter(declared.name, declared.kind, Any, declared.default)
            return
        required_keys = _find_required_keys(hints.get_class(record))
        for name, field in resolve_fields(record).items():
            yield self._build_parameter(
                name, Kind.KEYWORD_ONLY, field, Kind.empty if name in required_keys else OMITTED
            )

    def _build_parameter(self, name: str, kind: object, hint: Any, default: Any) -> Parameter:
        markers = [default, *hints.iterate_metadata(hint), *map(hints.get_class, hints.iterate_members(hint))]
        if any(is_subclass(marker if isinstance(marker, type) else type(marker), _INJECTED) for marker in markers):
            self.injected_names.append(name)
        default_factory = None if default is Kind.empty else lambda: default
        if is_instance(default, FIELD_INFO):  # limit: int = Field(10, gt=0)
            hint = Annotated[hint, default]
            default_factory = None if default.is_required() else lambda: default.get_default(call_default_factory=True)
        elif default is None and hint is not Any:
            hint = typing.Optional[hint]  # noqa: UP045 (not every annotation supports `|`)
        constant = default.default if is_instance(default, FIELD_INFO) else default
        if isinstance(constant, str | numbers.Number | enum.Enum):
            self.constant_defaults[name] = constant
        annotation = Annotation(hint, f"parameter {name!r} of {self._label}")
        return Parameter(name, kind, annotation, default_factory, is_flag=hint is Any and isinstance(default, bool))


def _find_required_keys(record: Any) -> set[str]:
    """`__required_keys__` misses Required and NotRequired in annotations that are strings."""
    required = set(record.__required_keys__)
    for name, annotation in inspect.get_annotations(record, format=Format.FORWARDREF).items():
        text = getattr(annotation, "__forward_arg__", "")
        if "NotRequired[" in text:
            required.discard(name)
        elif "Required[" in text:
            required.add(name)
    return required


def find_callee(function: Any) -> Callee:
    fixed_keywords: set[str] = set()
    instance = None
    while True:
        if inspect.ismethod(function):
            instance, function = function.__self__, function.__func__
        elif isinstance(function, functools.partial):
            fixed_keywords.update(function.keywords)
            function = function.func
        elif hasattr(function, "__wrapped__") and not inspect.isclass(function):
            function = inspect.unwrap(function, stop=inspect.ismethod)
        else:
            break
    target = function
    if not inspect.isroutine(function) and not inspect.isclass(function):
        instance, function = function, inspect.unwrap(type(function).__call__)
    instance_type = instance
    if instance is not None and not inspect.isclass(instance):
        instance_type = getattr(instance, "__dict__", {}).get("__orig_class__", type(instance))
    return Callee(target, function, instance_type, frozenset(fixed_keywords))


_cache: weakref.WeakKeyDictionary[Any, dict[Any, FunctionType]] = weakref.WeakKeyDictionary()


def read_function_type(function: Any, callee: Callee) -> FunctionType:
    """The result is cached for plain functions and methods, so later sessions reuse their validators."""
    key = function.__func__ if inspect.ismethod(function) else function
    if not inspect.isfunction(key):
        return FunctionType(function, callee)
    by_instance_type = _cache.setdefault(key, {})
    function_type = by_instance_type.get(callee.instance_type) or FunctionType(function, callee)
    if not function_type.unresolved:  # A missing name may be defined by the next registration.
        by_instance_type[callee.instance_type] = function_type
    return function_type
