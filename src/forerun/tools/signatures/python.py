"""The signature of a Python function: which argument from the code is bound to which parameter."""

import contextlib
import inspect
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

from forerun.tools.signatures.arguments import (
    MISSPELLING_SIMILARITY,
    ArgumentError,
    Arguments,
    describe_unknown_name,
    find_nearest_name,
    trim_arguments,
)
from forerun.tools.signatures.parameters import OMITTED, FunctionType, Parameter, find_callee, read_function_type
from forerun.values.format import undefined

type _Interpretation = tuple[list[Any], dict[Any, Any]]


class PythonSignature:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._callee = find_callee(function)

    @property
    def docstring(self) -> str:
        return inspect.getdoc(self._callee.target) or inspect.cleandoc(self._callee.function.__doc__ or "")

    # Read at first use, because a decorator runs before the names in the annotations are all defined.
    @cached_property
    def function_type(self) -> FunctionType:
        return read_function_type(self._function, self._callee)

    def check(self, tool_name: str) -> None:
        """Raise TypeError if the function cannot be a tool, and warn about annotations that cannot be resolved."""
        function_type = self.function_type
        for name in function_type.injected_names:
            raise TypeError(
                f"The parameter {name!r} of {tool_name} is supplied by a framework (as with Depends), and the model "
                f"must not choose its value. Supply it yourself: functools.partial(function, {name}=...)"
            )
        if kind := function_type.unsupported_return_type:
            raise TypeError(
                f"The return type of {tool_name} includes {kind.__qualname__}, which cannot be passed to the code. "
                "Return plain data, a dataclass or a pydantic model, or leave this tool out"
            )
        for location, text in function_type.unresolved:
            message = (
                f"forerun: {location} of {tool_name} uses {text!r}, which cannot be resolved at run time, so it is any"
            )
            warnings.warn(message, stacklevel=1)

    def build_validators(self) -> None:
        for parameter in self.function_type.parameters:
            if parameter.annotation.needs_pydantic:
                _ = parameter.annotation.validator

    def shape_result(self, result: object) -> object:
        return self.function_type.result_shape.apply(result)

    def bind(self, args: list[Any]) -> Arguments:
        function_type = self.function_type
        args = trim_arguments(args, min_count=function_type.min_count, max_count=function_type.max_count)
        if not args or type(args[-1]) is not dict:
            return self._bind(args, {})
        preferred, *alternatives = self._list_interpretations(args)
        try:
            return self._bind(*preferred)
        except ArgumentError:
            for alternative in alternatives:
                with contextlib.suppress(ArgumentError):
                    return self._bind(*alternative)
            raise

    def get_constant_defaults(self) -> dict[str, object]:
        return self.function_type.constant_defaults

    def get_arguments_by_name(self, arguments: Arguments) -> dict[str, Any]:
        positional, var_positional = self.function_type.positional, self.function_type.var_positional
        by_name = {parameter.name: value for parameter, value in zip(positional, arguments.positional, strict=False)}
        if var_positional:
            by_name[var_positional.name] = arguments.positional[len(positional) :]
        return by_name | arguments.keywords

    def _list_interpretations(self, args: list[Any]) -> list[_Interpretation]:
        """A trailing object is either one argument or keyword arguments. The more likely interpretation is first."""
        function_type, keys = self.function_type, args[-1].keys()
        as_value: _Interpretation = (args, {})
        as_keywords = (args[:-1], args[-1])
        remaining = function_type.positional[len(args) - 1 :]
        target = remaining[0] if remaining else function_type.var_positional
        # An unannotated flag would accept any object, and treat it as true.
        if target is None or target.is_flag:
            return [as_keywords]
        keyword_names = {parameter.name for parameter in function_type.keyword_only}
        names = keyword_names | {parameter.name for parameter in remaining}
        if not target.annotation.accepts_object:
            prefers_keywords = bool(keys & names) or not target.is_required
        elif not keys or not keys <= names or keys & target.annotation.field_names:
            prefers_keywords = target is function_type.var_positional and function_type.var_keyword is not None
        elif target.annotation.field_names:
            return [as_keywords]
        elif keys <= keyword_names or (target.annotation.is_untyped and not target.is_required):
            prefers_keywords = not target.is_required
        else:
            # {record: 1} may be the value for save(record), but {query, limit} is not for search(query, limit).
            prefers_keywords = len(keys) > 1 and target.name in keys
        if target.annotation.accepts_object and not target.annotation.field_names and not prefers_keywords:
            self._reject_misspelt_keywords(target, keys, names)
        return [as_keywords, as_value] if prefers_keywords else [as_value, as_keywords]

    def _reject_misspelt_keywords(self, target: Parameter, keys: Any, names: set[str]) -> None:
        """An untyped parameter would accept `{path, dryRun}` as its value, and leave `dry_run` at its default."""
        if target.is_required and target.name not in keys:
            return
        if len(keys) > 2 * len(names):  # Too many to be parameter names, and comparing each would be slow.
            return
        matches = {key: find_nearest_name(key, names, min_similarity=MISSPELLING_SIMILARITY) for key in keys}
        if all(matches.values()) and (misspelt := [key for key in keys if key not in names]):
            raise ArgumentError(*(describe_unknown_name("parameter", key, names) for key in misspelt))

    def _bind(self, args: list[Any], keywords: dict[Any, Any]) -> Arguments:
        function_type = self.function_type
        if len(args) > function_type.max_count:
            options = " and an object of options" if function_type.keyword_only or function_type.var_keyword else ""
            count = len(args) + bool(keywords)
            raise ArgumentError(
                f"got {count} argument{'s' * (count > 1)}, but it takes {function_type.max_count}{options}"
            )
        given = {parameter.name: value for parameter, value in zip(function_type.positional, args, strict=False)}
        problems: list[str] = []
        extra_keywords = self._merge_keywords(keywords, given, problems) if keywords else {}

        def validate(parameter: Parameter, value: Any, name: str) -> Any:
            try:
                return parameter.annotation.validate(value, name)
            except ArgumentError as error:
                problems.extend(error.args)

        def get_argument(parameter: Parameter) -> Any:
            value = given.get(parameter.name, undefined)
            if value is undefined and parameter.default_factory is not None:
                return parameter.default_factory()
            if parameter.name in given:
                return validate(parameter, value, parameter.name)
            problems.append(f"{parameter.name} is required")
            return None

        bound = Arguments([get_argument(parameter) for parameter in function_type.positional], {})
        for parameter in function_type.keyword_only:
            if (value := get_argument(parameter)) is not OMITTED:
                bound.keywords[parameter.name] = value
        if rest := function_type.var_positional:
            extra_args = enumerate(args[len(bound.positional) :])
            bound.positional.extend(validate(rest, value, f"{rest.name}[{index}]") for index, value in extra_args)
        if rest := function_type.var_keyword:
            bound.keywords.update({name: validate(rest, value, name) for name, value in extra_keywords.items()})
        if problems:
            raise ArgumentError(*problems)
        return bound

    def _merge_keywords(self, keywords: dict[Any, Any], given: dict[str, Any], problems: list[str]) -> dict[str, Any]:
        """Add `keywords` to the `given` positional arguments, and return the ones for `**kwargs`."""
        function_type = self.function_type
        known_names = {parameter.name for parameter in function_type.positional + function_type.keyword_only}
        extra_keywords = {}
        for name, value in keywords.items():
            if name in known_names and given.get(name, undefined) is undefined:
                given[name] = value
            elif value is undefined:
                continue
            elif name in known_names:
                problems.append(f"{name} is given twice")
            elif (
                function_type.var_keyword
                and isinstance(name, str)
                and name not in self._callee.fixed_keywords
                # `**kwargs` would take `dryRun`, and leave `dry_run` at its default.
                and not find_nearest_name(name, known_names - given.keys() - keywords.keys(), min_similarity=1)
            ):
                extra_keywords[name] = value
            else:
                problems.append(describe_unknown_name("parameter", name, known_names))
        return extra_keywords
