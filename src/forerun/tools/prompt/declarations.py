"""TypeScript declarations for tools and data."""

from collections.abc import Mapping
from enum import Enum
from typing import Any

from forerun.reserved_words import RESERVED_WORDS
from forerun.tools.context import Path
from forerun.tools.definition import Tool
from forerun.tools.prompt.typescript import (
    TypeWriter,
    describe_constraints,
    format_array,
    format_comment,
    format_object,
    format_property_name,
    format_union,
    infer_type,
)
from forerun.tools.signatures.json_schema import SchemaSignature
from forerun.tools.signatures.parameters import Parameter
from forerun.tools.signatures.python import PythonSignature
from forerun.tools.signatures.schema_model import build_schema, is_public_default


def build_declarations(tools: Mapping[Path, Tool[..., Any]], data: Mapping[str, Any] | None = None) -> str:
    """Declarations for the tools, and for data as `decode` gives it."""
    types = TypeWriter()
    root = _Namespace(data or {})
    for path, tool in tools.items():
        namespace = root
        for name in path[:-1]:
            namespace = namespace.get_child(name)
        namespace.functions[path[-1]] = _format_function(tool, types)
    lines = [f"declare const {name}: {type_};" for name, type_ in root.format_values().items()]
    lines += [f"{doc}declare function {name}{signature};" for name, (doc, signature) in root.functions.items()]
    return "\n".join([*types.aliases.values(), *lines])


def format_usage(name: str, tool: Tool[..., Any]) -> str:
    """A tool's signature and the types in it, without comments."""
    types = TypeWriter(comments=False)
    parameters, _ = _format_parameters(tool.signature, types)
    return " ".join([f"{name}({parameters});", *types.aliases.values()])


class _Namespace:
    def __init__(self, data: Mapping[str, Any]) -> None:
        self.data = data
        self.children: dict[str, _Namespace] = {}
        self.functions: dict[str, tuple[str, str]] = {}

    def get_child(self, name: str) -> _Namespace:
        return self.children.setdefault(name, _Namespace(self.data.get(name, {})))

    def format_values(self) -> dict[str, str]:
        data = {name: infer_type(value) for name, value in self.data.items() if name not in self.children}
        return data | {name: child.format_type() for name, child in self.children.items()}

    def format_type(self) -> str:
        members = [f"{format_property_name(name)}: {type_}" for name, type_ in self.format_values().items()]
        return format_object(
            members + [doc + format_property_name(name) + rest for name, (doc, rest) in self.functions.items()]
        )


def _format_function(tool: Tool[..., Any], types: TypeWriter) -> tuple[str, str]:
    """The doc comment, and the signature from its opening parenthesis on."""
    result = _format_result(tool.signature, types)
    parameters, tags = _format_parameters(tool.signature, types)
    approval = ["Asks for approval, and throws if it is refused."] if tool.approve else []
    doc = format_comment("\n".join([tool.description, *approval, *tags]))
    return doc, f"({parameters}): {result if tool.sync else f'Promise<{result}>'}"


def _format_result(signature: PythonSignature | SchemaSignature, types: TypeWriter) -> str:
    if isinstance(signature, SchemaSignature):
        return types.format_schema(signature.output_schema or {})
    return types.format_schema(build_schema(signature.function_type.returns, "serialization"))


def _format_parameters(signature: PythonSignature | SchemaSignature, types: TypeWriter) -> tuple[str, list[str]]:
    """The parameter list, and `@param` lines for it."""
    if isinstance(signature, SchemaSignature):
        type_ = types.format_schema(signature.schema, suffix="Input")
        if type_ == "Record<string, any>" and signature.has_no_properties:
            type_ = format_object([])
        return f"args{'' if signature.required else '?'}: {type_}", []

    parameters = signature.function_type
    needs_options = any(parameter.is_required for parameter in parameters.keyword_only)
    declared, tags = [], []
    for parameter in parameters.positional:
        type_, note = _format_parameter(parameter, types)
        name = _format_variable(parameter.name)
        if parameter.is_required:
            declared.append(f"{name}: {type_}")
        else:  # TypeScript allows nothing required after an optional parameter.
            declared.append(f"{name}: {format_union([type_, 'undefined'])}" if needs_options else f"{name}?: {type_}")
        if note:
            tags.append(f"@param {name} {note}")

    options = _format_options(signature, types)
    if parameters.var_positional:
        rest = format_array(_format_parameter(parameters.var_positional, types)[0])
        if options:
            rest = format_union([f"[...{rest}, {options}]"] + ([] if needs_options else [rest]))
        declared.append(f"...{_format_variable(parameters.var_positional.name)}: {rest}")
    elif options:
        name = "keywords" if any(parameter.name == "options" for parameter in parameters.positional) else "options"
        declared.append(f"{name}{'' if needs_options else '?'}: {options}")
    return ", ".join(declared), tags


def _format_options(signature: PythonSignature, types: TypeWriter) -> str:
    """The type of the trailing object, if there is one."""
    members = []
    for parameter in signature.function_type.keyword_only:
        type_, note = _format_parameter(parameter, types)
        members.append(types.format_member(parameter.name, type_, required=parameter.is_required, note=note))
    if var_keyword := signature.function_type.var_keyword:
        members.append(f"[key: string]: {'any' if members else _format_parameter(var_keyword, types)[0]}")
    return format_object(members) if members else ""


def _format_parameter(parameter: Parameter, types: TypeWriter) -> tuple[str, str]:
    schema = build_schema(parameter.annotation, "validation")
    default = parameter.default_factory() if parameter.default_factory else None
    if is_public_default(default, "enum" in schema):
        schema["default"] = default.value if isinstance(default, Enum) else default
    return types.format_schema(schema, suffix="Input"), " ".join(
        [*parameter.annotation.descriptions, describe_constraints(schema)]
    ).strip()


def _format_variable(name: str) -> str:
    return f"{name}_" if name in RESERVED_WORDS else name
