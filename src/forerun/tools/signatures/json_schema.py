"""The signature of a tool that a JSON schema describes, such as an MCP server's."""

from collections.abc import Mapping
from typing import Any

from forerun.tools.signatures.arguments import ArgumentError, Arguments, replace_undefined, trim_arguments
from forerun.tools.signatures.json_arguments import JsonConverter


class SchemaSignature:
    def __init__(self, schema: Mapping[str, Any], output_schema: Mapping[str, Any] | None) -> None:
        if not isinstance(schema, Mapping) or schema.get("type", "object") != "object":
            raise TypeError('A tool\'s schema must be a JSON schema with "type": "object"')
        self.schema = schema
        self.output_schema = output_schema
        self.docstring = str(schema.get("description", ""))
        self.required: list[str] = list(schema.get("required") or ())
        self.has_no_properties = schema.get("properties") == {} and not schema.get("additionalProperties")
        self._converter = JsonConverter(schema)

    def check(self, tool_name: str) -> None:
        """The constructor has made every check."""

    def build_validators(self) -> None:
        """There is nothing to prepare."""

    def shape_result(self, result: object) -> object:
        return result

    def bind(self, args: list[Any]) -> Arguments:
        # A bare value can only be meant for the one required property, or for the only property.
        candidates = self.required or list(self.schema.get("properties") or ())
        match replace_undefined(trim_arguments(args, min_count=0, max_count=1), omit_properties=True):
            case [] | [None]:
                fields = {}
            case [dict() as fields]:
                pass
            case [value] if len(candidates) == 1:
                fields = {candidates[0]: value}
            case _:
                raise ArgumentError("it takes one object, with the arguments as its properties")
        problems = [f"{name} is required" for name in self.required if name not in fields]
        try:
            fields = self._converter.convert(fields)
        except ArgumentError as error:
            problems[:0] = error.args
        if problems:
            raise ArgumentError(*problems)
        return Arguments([fields], {})

    def get_constant_defaults(self) -> dict[str, object]:
        """The tool applies its own defaults."""
        return {}

    def get_arguments_by_name(self, arguments: Arguments) -> dict[str, Any]:
        return dict(arguments.positional[0])
