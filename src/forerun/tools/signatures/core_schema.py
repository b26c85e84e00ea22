"""Rewrites a pydantic core schema so that no argument is misread. Importing this module loads pydantic.

The rewritten schema rejects unknown keys, NaN and rounded integers at any depth, and accepts in strict mode the
values that the TypeScript declaration specifies. The host's own classes and their validators are not changed.
"""

import inspect
from collections.abc import Callable, Iterator
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

from pydantic_core import PydanticCustomError, SchemaValidator, ValidationError, core_schema

from forerun.tools.signatures.arguments import (
    MISSPELLING_SIMILARITY,
    ROUNDED_INTEGER,
    SESSION_TIMEZONE,
    describe_unknown_name,
    find_nearest_name,
    find_rounded_integer,
    is_unsafe_integer,
)
from forerun.values.dates import load_timezone, to_calendar_date

type Schema = dict[str, Any]

UNKNOWN_KEY_ERROR = "forerun_unknown_key"
ROUNDED_INTEGER_ERROR = "forerun_rounded_integer"
BOOLEAN_ERROR = "forerun_boolean"

_CHILD_KEYS = """schema items_schema keys_schema values_schema extras_schema lax_schema strict_schema python_schema
    arguments_schema choices steps fields definitions""".split()
_FIELD_LISTS = ("model-fields", "typed-dict", "dataclass-args")
# JavaScript has these types natively, so strict mode keeps its meaning for them.
_NATIVE_SCALARS = ("int", "float", "str", "bool")


def build_validator(schema: Any) -> SchemaValidator:
    # A model's prebuilt validator would take the place of its rewritten schema.
    return SchemaValidator(_rewrite(schema, {}), _use_prebuilt=False)


def _rewrite(original: Schema, config: Schema) -> Any:
    """Return a rewritten copy of a schema. `config` belongs to the nearest enclosing class."""
    config = original.get("config", config)
    schema = dict(original)
    kind = schema["type"]
    for key in _CHILD_KEYS:
        if key in schema:
            schema[key] = _rewrite_children(schema[key], config)
    if kind not in _NATIVE_SCALARS:
        schema["strict"] = False
    if schema.get("keys_schema", {}).get("type") in ("float", "function-before"):
        # An object's keys are strings, whatever their declared type.
        schema["keys_schema"].get("schema", schema["keys_schema"])["strict"] = False

    match kind:
        case "float":
            schema.setdefault("allow_inf_nan", config.get("allow_inf_nan", False))
            return _prepend_validator(_reject_boolean, schema)
        case "int" | "decimal" | "fraction":
            return _prepend_validator(_reject_unsafe_integer, schema)
        case "any":
            return _prepend_validator(_reject_rounded_integers, schema)
        case "dict" if original.get("keys_schema", {}).get("type") == "int":
            return _prepend_validator(_reject_rounded_keys, schema)
        case "union":
            return _rewrite_union(original, schema)
        case "tagged-union" if "int" in schema["choices"]:  # pydantic's JsonValue
            return _prepend_validator(_reject_rounded_number, schema)
        case "date":
            return _prepend_validator(_convert_to_date, schema)
        case "datetime" if schema.get("tz_constraint") == "naive":
            return _prepend_validator(_convert_to_local_time, schema)
        case "model" if schema.get("custom_init"):
            validate = partial(_validate_with_custom_init, schema["cls"])
            reference = schema.pop("ref", None)
            return core_schema.no_info_wrap_validator_function(validate, schema | {"custom_init": False}, ref=reference)
        case _ if kind in _FIELD_LISTS:
            return _rewrite_field_list(schema, config)
    return schema


def _rewrite_children(children: Any, config: Schema) -> Any:
    if isinstance(children, list | tuple):
        return type(children)(_rewrite_children(child, config) for child in children)
    if not isinstance(children, dict):
        return children
    if isinstance(children.get("type"), str):
        return _rewrite(children, config)
    return {name: _rewrite_children(child, config) for name, child in children.items()}


def _prepend_validator(function: Callable[[Any], Any], schema: Schema) -> Any:
    return core_schema.no_info_before_validator_function(function, schema, ref=schema.pop("ref", None))


def _rewrite_union(original: Schema, schema: Schema) -> Any:
    # An error's location includes the member's label, which would otherwise name the validators added here.
    labels = [_get_label(choice) for choice in original["choices"]]
    schema["choices"] = [
        choice if isinstance(choice, tuple) else (choice, label)
        for choice, label in zip(schema["choices"], labels, strict=True)
    ]
    # In `int | float`, the float would accept what the int rejects.
    return _prepend_validator(_reject_rounded_number, schema) if "int" in labels else schema


def _get_label(choice: Any) -> str:
    if isinstance(choice, tuple):
        return str(choice[1])
    if "cls" in choice:
        return str(getattr(choice["cls"], "__name__", choice["type"]))
    return str(choice.get("schema_ref", choice["type"])).partition(":")[0].rpartition(".")[2]


def _rewrite_field_list(schema: Schema, config: Schema) -> Any:
    fields = schema["fields"]
    fields = fields if isinstance(fields, dict) else {field["name"]: field for field in fields}
    keys_by_field = [set(_iterate_input_keys(name, field, config)) for name, field in fields.items()]
    synonyms = [keys for keys in keys_by_field if len(keys) > 1]
    configured = config.get("extra_fields_behavior")
    behavior = "allow" if schema.get("extra_behavior") == "allow" else configured or "forbid"
    return _prepend_validator(partial(_check_keys, frozenset().union(*keys_by_field), synonyms, behavior), schema)


def _iterate_input_keys(name: str, field: Schema, config: Schema) -> Iterator[str]:
    is_private = name.startswith("_") and field["type"] == "dataclass-field" and field["schema"]["type"] == "default"
    if is_private or field.get("init") is False:
        return
    alias = field.get("validation_alias") if config.get("validate_by_alias", True) else None
    if alias is None or config.get("validate_by_name"):
        yield name
    if isinstance(alias, str):
        yield alias
    elif alias:  # A path, or a list of paths.
        yield from (path[0] for path in (alias if isinstance(alias[0], list) else [alias]))


def _check_keys(known_keys: frozenset[str], synonyms: list[set[str]], extra_behavior: str, value: Any) -> Any:
    if type(value) is not dict:
        return value
    for keys in synonyms:  # A field's name and its aliases, of which pydantic would read only one.
        if len(given := sorted(keys & value.keys())) > 1:
            problem = f"{' and '.join(map(repr, given))} name the same field"
            raise PydanticCustomError(UNKNOWN_KEY_ERROR, "{problem}", {"problem": problem})
    if known_keys.issuperset(value):
        return value
    for key in value:
        if key in known_keys:
            continue
        if extra_behavior == "allow":
            _reject_rounded_integers({key: value[key]})
        # A type that explicitly ignores extra keys still must not ignore a misspelt field.
        elif extra_behavior == "forbid" or find_nearest_name(
            key, known_keys - value.keys(), min_similarity=MISSPELLING_SIMILARITY
        ):
            problem = describe_unknown_name("key", key, known_keys)
            raise PydanticCustomError(UNKNOWN_KEY_ERROR, "{problem}", {"problem": problem})
    return value


def _validate_with_custom_init(model: Any, value: Any, validate: Callable[[Any], Any]) -> Any:
    """A custom `__init__` uses the class's own validator, so the rewritten schema runs first, for its checks alone."""
    if type(value) is not dict:
        return validate(value)
    own_parameters = inspect.signature(model.__init__).parameters.keys() - model.model_fields.keys()
    try:
        validate({key: item for key, item in value.items() if key not in own_parameters})
    except ValidationError as error:
        if {UNKNOWN_KEY_ERROR, ROUNDED_INTEGER_ERROR, BOOLEAN_ERROR, "finite_number"} & {
            item["type"] for item in error.errors()
        }:
            raise
    return model.model_validate(value)


def _reject_boolean(value: Any) -> Any:
    """pydantic would read `true` as the amount 1."""
    if type(value) is bool:
        raise PydanticCustomError(BOOLEAN_ERROR, "Input should be a number, not a boolean")
    return value


def _reject_rounded_keys(value: Any) -> Any:
    """JavaScript rounds the key of `{ 1234567890123456789: x }`, and then converts it to a string."""
    for key in value if type(value) is dict else ():
        is_long_integer = type(key) is str and 16 <= len(key) <= 22 and key.removeprefix("-").isdecimal()
        if is_long_integer and is_unsafe_integer(float(key)) and Decimal(repr(float(key))) == int(key):
            problem = f"the key {key} is above 2**53 and may have lost digits. Pass a Map with bigint keys"
            raise PydanticCustomError(ROUNDED_INTEGER_ERROR, "{problem}", {"problem": problem})
    return value


def _reject_unsafe_integer(value: Any) -> Any:
    if type(value) is float and is_unsafe_integer(value):
        raise PydanticCustomError(ROUNDED_INTEGER_ERROR, ROUNDED_INTEGER)
    return _reject_boolean(value)


def _reject_rounded_number(value: Any) -> Any:
    return _reject_rounded_integers(value) if type(value) is float else value


def _reject_rounded_integers(value: Any) -> Any:
    if (path := find_rounded_integer(value)) is not None:
        raise PydanticCustomError(ROUNDED_INTEGER_ERROR, ROUNDED_INTEGER, {"path": path})
    return value


def _convert_to_date(value: Any) -> Any:
    return (to_calendar_date(value, SESSION_TIMEZONE.get()) or value) if type(value) is datetime else value


def _convert_to_local_time(value: Any) -> Any:
    if type(value) is datetime and value.tzinfo:
        return value.astimezone(load_timezone(SESSION_TIMEZONE.get())).replace(tzinfo=None)
    return value
