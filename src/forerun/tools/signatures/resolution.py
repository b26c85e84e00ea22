"""Annotations to plain type hints: evaluated one at a time, in their own scope, with type variables substituted."""

import builtins
import inspect
import sys
import types
import typing
from annotationlib import Format, ForwardRef, call_annotate_function, call_evaluate_function, get_annotations
from collections import abc
from collections.abc import Mapping
from dataclasses import InitVar, dataclass, field, replace
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from forerun.tools.signatures.hints import ITERABLE_TYPES, get_class, is_alias

_QUALIFIERS = (typing.Required, typing.NotRequired, typing.ReadOnly, typing.Final)
_SENTINEL_CLASS_NAMES = ("sentinel", "Sentinel")  # Python 3.15's built-in, and the backport in typing_extensions

type TypeArguments = Mapping[Any, Any]


@dataclass(eq=False, repr=False)
class Scope:
    """Where annotations were written. `unresolved` collects the source text of each part that became Any."""

    globals: dict[str, Any]
    locals: Mapping[str, Any] = field(default_factory=dict)
    type_arguments: TypeArguments = field(default_factory=dict)
    unresolved: list[str] = field(default_factory=list)
    enclosing_aliases: tuple[object, ...] = ()

    def resolve(self, hint: Any) -> Any:
        """Return `hint` without forward references, type variables, aliases, qualifiers or sentinels."""
        if hint is None:
            return types.NoneType
        if isinstance(hint, str | ForwardRef):
            return self._resolve_reference(hint)
        if isinstance(hint, TypeVar) or hint is typing.Self:
            return self._resolve_type_variable(hint)
        if isinstance(hint, typing.NewType):
            return self.resolve(hint.__supertype__)
        if isinstance(hint, InitVar):
            return self.resolve(hint.type)
        if is_alias(hint):
            return self._resolve_alias(hint)
        if inspect.isroutine(hint) or isinstance(hint, types.ModuleType):
            return self._mark_unresolved(hint.__name__)
        if any(get_class(hint) is kind for kind in ITERABLE_TYPES):
            return types.GenericAlias(list, self.resolve((*get_args(hint), Any)[0]))
        if get_args(hint):
            return self._resolve_generic(hint)
        return self._resolve_generic_model(hint) if isinstance(hint, type) else hint

    def _resolve_reference(self, hint: str | ForwardRef) -> Any:
        text = hint if isinstance(hint, str) else hint.__forward_arg__
        try:
            if isinstance(hint, ForwardRef) and (getattr(hint, "__owner__", None) or hint.__forward_module__):
                value = hint.evaluate(format=Format.FORWARDREF)
            else:
                value = ForwardRef(text).evaluate(globals=self.globals, locals=self.locals, format=Format.FORWARDREF)
        except Exception:  # The annotation has a meaning only for a type checker.
            return self._mark_unresolved(text)
        if value == text or (isinstance(value, ForwardRef) and text not in self.globals):
            return self._mark_unresolved(text)
        if text in self.enclosing_aliases:  # As in `Json = list["Json"] | str`.
            return Any
        return replace(self, enclosing_aliases=(*self.enclosing_aliases, text)).resolve(value)

    def _resolve_type_variable(self, variable: Any) -> Any:
        if variable in self.type_arguments:
            return self.type_arguments[variable]
        if variable is typing.Self:
            return Any
        try:
            limits = variable.__constraints__ or (variable.__bound__ or Any,)
        except NameError as error:
            return self._mark_unresolved(str(error.name))
        inner = replace(self, type_arguments={**self.type_arguments, variable: Any})
        return make_union([inner.resolve(limit) for limit in limits])

    def _resolve_alias(self, hint: Any) -> Any:
        alias = get_class(hint)
        arguments = tuple(map(self.resolve, get_args(hint)))
        if alias in self.enclosing_aliases:  # A recursive alias stays a reference.
            return alias[arguments] if arguments else alias
        try:
            value = _evaluate_alias(alias)
        except Exception:
            return self._mark_unresolved(alias.__name__)
        module = sys.modules.get(alias.__module__ or "")
        type_arguments = dict(zip(alias.__type_params__, arguments, strict=False))
        aliases = (*self.enclosing_aliases, alias)
        return Scope(vars(module) if module else {}, {}, type_arguments, self.unresolved, aliases).resolve(value)

    def _resolve_generic(self, hint: Any) -> Any:
        origin, arguments = get_origin(hint), get_args(hint)
        if origin in (Literal, abc.Callable, type):
            return hint
        if origin in _QUALIFIERS:
            return self.resolve(arguments[0])
        if origin is Annotated:
            return Annotated[self.resolve(arguments[0]), *arguments[1:]]
        if origin is Union:
            members = [member for member in arguments if type(member).__name__ not in _SENTINEL_CLASS_NAMES]
            return make_union([self.resolve(member) for member in members])
        resolved = tuple(map(self.resolve, arguments))
        if resolved == arguments:
            return hint
        return origin[resolved if len(resolved) > 1 else resolved[0]]

    def _resolve_generic_model(self, kind: Any) -> Any:
        """pydantic's `Page[T]` is a class, not a generic alias."""
        variables = vars(kind).get("__pydantic_generic_metadata__", {}).get("parameters", ())
        if not any(variable in self.type_arguments for variable in variables):
            return kind
        return kind[tuple(map(self.resolve, variables))]

    def _mark_unresolved(self, text: str) -> Any:
        self.unresolved.append(text)
        return Any


def make_union(members: list[Any]) -> Any:
    return Union[*members] if members else Any


def _evaluate_alias(alias: Any) -> Any:
    if isinstance(alias, typing.TypeAliasType):
        return call_evaluate_function(alias.evaluate_value, Format.FORWARDREF, owner=alias)
    return alias.__value__


def find_type_arguments(hint: Any) -> dict[Any, Any]:
    """Map the type variables of a class and of its generic bases: `{T: Order}` for `class A(Repository[Order])`.

    The result has one entry for each class, since two classes can use the same variable.
    """
    by_class: dict[Any, Any] = {}

    def visit(base: Any, scope: Scope) -> None:
        kind = get_class(base)
        if not isinstance(kind, type) or (by_class.get(kind) and not get_args(base)):
            return
        arguments = map(scope.resolve, get_args(base))
        by_class[kind] = dict(zip(vars(kind).get("__parameters__", ()), arguments, strict=False))
        for parent in types.get_original_bases(kind):
            if get_class(parent) not in (object, typing.Generic, typing.Protocol):
                visit(parent, Scope(_get_module_globals(kind), {}, by_class[kind]))

    visit(hint, Scope(_get_module_globals(get_class(hint))))
    return by_class


def create_function_scope(function: Any, instance_type: Any) -> Scope:
    """Return the scope of the annotations of `function`, a method of `instance_type` if that is not None."""
    module_globals = getattr(function, "__globals__", None) or _get_module_globals(function)
    names: dict[str, Any] = {}
    type_arguments = {}
    if instance_type is not None:
        kind = get_class(instance_type)
        owner = next((base for base in kind.__mro__ if _defines_method(base, function)), kind)
        names = _get_class_names(owner, module_globals)
        type_arguments = {**find_type_arguments(instance_type).get(owner, {}), typing.Self: instance_type}
    names |= {variable.__name__: variable for variable in getattr(function, "__type_params__", ())}
    return Scope(module_globals, names, type_arguments)


def read_unshadowed_annotations(function: Any) -> dict[str, Any]:
    """Evaluate a method's annotations without the class members that shadow types. Return {} if none does.

    Python evaluates annotations lazily in the class's final namespace, so in a class with a method named `list`,
    `list[int]` subscripts that method. The author meant the built-in.
    """
    annotate = getattr(function, "__annotate__", None)
    if not isinstance(annotate, types.FunctionType) or "__classdict__" not in annotate.__code__.co_freevars:
        return {}
    cells = dict(zip(annotate.__code__.co_freevars, annotate.__closure__ or (), strict=True))
    class_names = cells["__classdict__"].cell_contents
    used_names = (*annotate.__code__.co_names, *cells)
    shadowing = {
        name for name in used_names if name in class_names and _is_shadowing(name, class_names, annotate.__globals__)
    }
    if not shadowing:
        return {}
    cells["__classdict__"] = types.CellType({name: item for name, item in class_names.items() if name not in shadowing})
    unshadowed = types.FunctionType(annotate.__code__, annotate.__globals__, closure=tuple(cells.values()))
    return call_annotate_function(unshadowed, Format.FORWARDREF, owner=function)


def resolve_fields(hint: Any) -> dict[str, Any]:
    """Return the resolved hint of each annotated attribute of a class, inherited ones included."""
    kind = get_class(hint)
    type_arguments = find_type_arguments(hint)
    fields: dict[str, Any] = {}
    # A TypedDict's MRO omits its bases, whose fields it copies.
    for base in reversed(kind.__mro__) if not hasattr(kind, "__required_keys__") else type_arguments:
        module_globals = _get_module_globals(base)
        names = {base.__name__: base, **_get_class_names(base, module_globals)}
        scope = Scope(module_globals, names, {**type_arguments.get(base, {}), typing.Self: hint})
        annotations = get_annotations(base, format=Format.FORWARDREF) | read_unshadowed_annotations(base)
        fields |= {name: scope.resolve(annotation) for name, annotation in annotations.items()}
    return fields


def _defines_method(kind: type, function: Any) -> bool:
    member = vars(kind).get(getattr(function, "__name__", ""))
    return member is not None and inspect.unwrap(member) is function


def _get_module_globals(owner: object) -> dict[str, Any]:
    module = sys.modules.get(getattr(owner, "__module__", None) or "")
    return vars(module) if module else {}


def _get_class_names(kind: type, module_globals: Mapping[str, Any]) -> dict[str, Any]:
    members = vars(kind)
    names = {name: member for name, member in members.items() if not _is_shadowing(name, members, module_globals)}
    return {variable.__name__: variable for variable in kind.__type_params__} | names


def _is_shadowing(name: str, class_names: Mapping[str, Any], module_globals: Mapping[str, Any]) -> bool:
    """Whether a class member that is not a type has the name of a type or a module."""
    member = class_names[name]
    if _is_type(member):
        return False
    outer = module_globals.get(name, getattr(builtins, name, None))
    return _is_type(outer) or isinstance(outer, types.ModuleType) or (outer is None and hasattr(member, "__get__"))


def _is_type(value: object) -> bool:
    return isinstance(value, type) or get_origin(value) is not None or is_alias(value)
