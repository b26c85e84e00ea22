"""No argument is misread: unknown keys, rounded integers, non-finite numbers, strict models and time zones."""

import enum
import math
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple, TypedDict
from uuid import UUID
from zoneinfo import ZoneInfo

import pydantic.dataclasses
import pytest
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, NaiveDatetime, RootModel, model_validator

from forerun.tools import Tool, ToolError, ToolRegistry
from forerun.values import decode, encode
from tests.support.tools import call_tool, make_echo_tool

ROUNDED = float(1234567890123456789)


class ModelRequest(BaseModel):
    path: str
    dry_run: bool = False


@dataclass
class DataclassRequest:
    path: str
    dry_run: bool = False


@pydantic.dataclasses.dataclass
class PydanticDataclassRequest:
    path: str
    dry_run: bool = False


class DictRequest(TypedDict, total=False):
    path: str
    dry_run: bool


class CustomInitRequest(ModelRequest):
    def __init__(self, **fields):
        super().__init__(**fields)


class IgnoringRequest(ModelRequest, extra="ignore"): ...


class Batch[T](BaseModel):
    groups: dict[str, list[T | None]]


RECORD_TYPES = [
    ModelRequest,
    DataclassRequest,
    PydanticDataclassRequest,
    DictRequest,
    CustomInitRequest,
    IgnoringRequest,
]


@pytest.mark.parametrize("kind", RECORD_TYPES)
async def test_unknown_key_is_refused_at_any_depth(kind):
    misspelt, valid = {"path": "a", "dryRun": True}, {"path": "a", "dry_run": True}
    for annotation, wrap in [
        (kind, lambda item: item),
        (Batch[kind], lambda item: {"groups": {"g": [None, item]}}),
        (RootModel[tuple[int, kind]], lambda item: [1, item]),
    ]:
        assert "dry_run" in repr(await call_tool(make_echo_tool(annotation), wrap(valid)))
        with pytest.raises(ToolError, match=r"there is no key 'dryRun' \(did you mean 'dry_run'\?\)"):
            await call_tool(make_echo_tool(annotation), wrap(misspelt))


async def test_unknown_key_of_named_tuple_is_refused():
    class Request(NamedTuple):
        path: str
        dry_run: bool = False

    with pytest.raises(ToolError, match="dryRun"):
        await call_tool(make_echo_tool(Request), {"path": "a", "dryRun": True})


async def test_host_class_keeps_its_own_validation():
    await call_tool(make_echo_tool(ModelRequest), {"path": "a"})
    assert ModelRequest(path="a", other=1) == ModelRequest(path="a")


async def test_type_that_allows_extra_keys_accepts_them():
    class Open(BaseModel, extra="allow"):
        inner: ModelRequest | None = None

    assert (await call_tool(make_echo_tool(Open), {"other": 1})).other == 1
    assert await call_tool(make_echo_tool(IgnoringRequest), {"path": "a", "other": 1}) == IgnoringRequest(path="a")
    with pytest.raises(ToolError, match=r"value\.inner: there is no key 'other'"):
        await call_tool(make_echo_tool(Open), {"inner": {"path": "a", "other": 1}})


async def test_aliases_and_before_validators_define_known_keys():
    class Request(BaseModel):
        dry_run: bool = Field(False, alias="dryRun")
        size: int = Field(0, validation_alias=AliasChoices("n", "count"))

        @model_validator(mode="before")
        @classmethod
        def drop_legacy_key(cls, data):
            return {key: value for key, value in data.items() if key != "legacy"}

    request = await call_tool(make_echo_tool(Request), {"dryRun": True, "count": 2, "legacy": 1})
    assert (request.dry_run, request.size) == (True, 2)
    with pytest.raises(ToolError, match=r"no key 'dry_run' \(did you mean 'dryRun'\?\)"):
        await call_tool(make_echo_tool(Request), {"dry_run": True})
    with pytest.raises(ToolError, match="'count' and 'n' name the same field"):
        await call_tool(make_echo_tool(Request), {"n": 1, "count": 2})


async def test_private_and_derived_dataclass_fields_cannot_be_set():
    @dataclass
    class Request:
        path: str
        _is_admin: bool = False
        size: int = field(init=False, default=0)

    assert "_is_admin" not in ToolRegistry({"f": make_echo_tool(Request)}).build_declarations()
    for key in ("_is_admin", "size"):
        with pytest.raises(ToolError, match=f"no key '{key}'"):
            await call_tool(make_echo_tool(Request), {"path": "a", key: 1})


async def test_union_selects_member_that_has_every_key():
    class Basic(BaseModel):
        path: str

    assert await call_tool(
        make_echo_tool(Basic | DataclassRequest), {"path": "a", "dry_run": True}
    ) == DataclassRequest("a", True)


def delete_untyped(path, dry_run=False): ...
def delete_by_filter(filters: dict | None = None, *, dry_run: bool = False): ...


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (delete_untyped, ["a", {"dryRun": True}]),
        (delete_untyped, [{"path": "a", "dryRun": True}]),
        (delete_by_filter, [{"dryRun": True}]),
    ],
)
async def test_misspelt_keyword_is_not_bound_to_untyped_parameter(function, args):
    with pytest.raises(ToolError, match=r"no parameter 'dryRun' \(did you mean 'dry_run'\?\)"):
        await call_tool(function, *args)


REQUEST_SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}, "dry_run": {"type": "boolean"}}}
REFERENCE = {"$ref": "#/$defs/request"}


def make_schema_tool(schema):
    root = {"type": "object", "properties": {"value": schema}, "$defs": {"request": REQUEST_SCHEMA}}
    return Tool.from_schema(lambda arguments: arguments["value"], root)


@pytest.mark.parametrize(
    ("schema", "wrap"),
    [
        (REQUEST_SCHEMA, lambda item: item),
        ({"anyOf": [REFERENCE, {"type": "null"}]}, lambda item: item),
        ({"allOf": [REFERENCE, {"properties": {"n": {}}}]}, lambda item: {**item, "n": 1}),
        ({"type": "array", "items": REFERENCE}, lambda item: [item]),
        ({"prefixItems": [{}, REFERENCE]}, lambda item: [{"any": 1}, item]),
        ({"type": "object", "additionalProperties": REFERENCE}, lambda item: {"any": item}),
        ({"patternProperties": {"^x-": REFERENCE}}, lambda item: {"x-a": item}),
        (
            {"properties": {"child": {"$ref": "#/properties/value"}, "r": REFERENCE}},
            lambda item: {"child": {"r": item}},
        ),
        (
            {
                "oneOf": [
                    {"properties": {"kind": {"const": "a"}, "dryRun": {}, "path": {}}},
                    {"allOf": [REFERENCE], "properties": {"kind": {"const": "b"}}},
                ]
            },
            lambda item: {**item, "kind": "b"},
        ),
    ],
)
async def test_schema_tool_refuses_unknown_key_at_any_depth(schema, wrap):
    valid = wrap({"path": "a", "dry_run": True})
    assert await call_tool(make_schema_tool(schema), {"value": valid}) == valid
    with pytest.raises(ToolError, match=r"args\.value.*: there is no key 'dryRun' \(did you mean 'dry_run'\?\)"):
        await call_tool(make_schema_tool(schema), {"value": wrap({"path": "a", "dryRun": True})})


@pytest.mark.parametrize(
    "schema",
    [
        {},
        True,
        {"type": "object"},
        {"type": "object", "properties": {}},
        REQUEST_SCHEMA | {"additionalProperties": True},
        REQUEST_SCHEMA | {"additionalProperties": {}},
        REQUEST_SCHEMA | {"if": {}, "then": {"properties": {"other": {}}}},
        {"$ref": "other.json"},
        {"allOf": [{"$ref": "#/properties/value"}], "properties": ["malformed"], "anyOf": 1},
    ],
)
async def test_open_schema_accepts_unknown_key(schema):
    assert await call_tool(make_schema_tool(schema), {"value": {"other": 1}}) == {"other": 1}


async def test_schema_tool_without_properties_refuses_keys():
    with pytest.raises(ToolError, match="no key 'force'"):
        await call_tool(Tool.from_schema(print, {"type": "object", "properties": {}}), {"force": True})


class Account(BaseModel):
    id: int


@pytest.mark.parametrize(
    ("annotation", "wrap"),
    [
        *((annotation, lambda n: n) for annotation in (int, int | None, int | str, int | float, Decimal, Any)),
        (list[int], lambda n: [n]),
        (pydantic.JsonValue, lambda n: {"ids": [n]}),
        (Account, lambda n: {"id": n}),
        (dict, lambda n: {"ids": [n]}),
        (dict[int, str], lambda n: {n: "a"}),
    ],
)
async def test_rounded_integer_is_refused_and_bigint_is_exact(annotation, wrap):
    assert "1234567890123456789" in repr(await call_tool(make_echo_tool(annotation), wrap(1234567890123456789)))
    with pytest.raises(ToolError, match="Write it as a bigint"):
        await call_tool(make_echo_tool(annotation), wrap(ROUNDED))


@pytest.mark.parametrize(("schema", "number"), [({"type": "integer"}, 1e30), ({"type": "number"}, ROUNDED), ({}, 1e18)])
async def test_schema_tool_refuses_rounded_integer(schema, number):
    assert await call_tool(make_schema_tool(schema), {"value": 2**63 + 1}) == 2**63 + 1
    with pytest.raises(ToolError, match=r"args\.value: a number above 2\*\*53"):
        await call_tool(make_schema_tool(schema), {"value": number})


async def test_large_float_is_accepted_where_no_digit_can_be_lost():
    assert await call_tool(make_echo_tool(float), ROUNDED) == ROUNDED
    assert await call_tool(make_echo_tool(Any), {"mass": 5.97e24}) == {"mass": 5.97e24}


class Refund(BaseModel):
    amount: float


@pytest.mark.parametrize("number", [math.nan, math.inf, -math.inf, "NaN"])
async def test_non_finite_float_is_refused(number):
    for annotation, value in [
        (float, number),
        (float | None, number),
        (list[float], [number]),
        (Refund, {"amount": number}),
    ]:
        with pytest.raises(ToolError, match="should be a finite number"):
            await call_tool(make_echo_tool(annotation), value)


async def test_annotation_can_allow_non_finite_float():
    class Bounds(BaseModel, allow_inf_nan=True):
        upper: float

    assert await call_tool(make_echo_tool(Annotated[float, Field(allow_inf_nan=True)]), math.inf) == math.inf
    assert (await call_tool(make_echo_tool(Bounds), {"upper": math.inf})).upper == math.inf


class Currency(enum.Enum):
    NOK = "NOK"


class StrictPayment(BaseModel):
    model_config = ConfigDict(strict=True)
    amount: Decimal
    currency: Currency
    id: UUID
    due: date
    pair: tuple[int, float]
    tags: set[str]
    counts: dict[int, int]
    request: DataclassRequest
    kind: Literal["card"]


STRICT_INPUT = {
    "amount": "1.50",
    "currency": "NOK",
    "id": str(UUID(int=1)),
    "due": "2027-03-01",
    "pair": [1, 2],
    "tags": ["a"],
    "counts": {"1": 2},
    "request": {"path": "a"},
    "kind": "card",
}


async def test_strict_model_accepts_declared_values_and_stays_strict():
    payment = await call_tool(make_echo_tool(StrictPayment), STRICT_INPUT)
    assert (payment.amount, payment.pair, payment.counts) == (Decimal("1.50"), (1, 2.0), {1: 2})
    with pytest.raises(ToolError, match=r"pair\[0\]: Input should be a valid integer"):
        await call_tool(make_echo_tool(StrictPayment), STRICT_INPUT | {"pair": ["1", 2]})


def decode_date(instant, timezone):
    return decode(b'{"$":"date","v":%d}' % (instant.timestamp() * 1000), timezone=timezone)


def test_naive_values_and_dates_use_session_time_zone():
    for value, expected in [
        (datetime(2027, 7, 1, 9), datetime(2027, 7, 1, 7)),
        (date(2027, 1, 2), datetime(2027, 1, 1, 23)),
    ]:
        milliseconds = int(expected.replace(tzinfo=UTC).timestamp() * 1000)
        assert b"[%d," % milliseconds in encode(value, timezone="Europe/Oslo")
    assert decode_date(datetime(2027, 7, 1, 7, tzinfo=UTC), "Europe/Oslo").isoformat() == "2027-07-01T09:00:00+02:00"


@pytest.mark.parametrize("timezone", ["UTC", "Europe/Oslo", "America/New_York"])
async def test_local_or_utc_midnight_is_date(timezone):
    for zone in (UTC, ZoneInfo(timezone)):
        midnight = decode_date(datetime(2027, 3, 1, tzinfo=zone), timezone)
        assert await call_tool(make_echo_tool(date), midnight, timezone=timezone) == date(2027, 3, 1)
        schema_tool = make_schema_tool({"type": "string", "format": "date"})
        assert await call_tool(schema_tool, {"value": midnight}, timezone=timezone) == "2027-03-01"
    with pytest.raises(ToolError, match="zero time"):
        await call_tool(make_echo_tool(date), datetime(2027, 3, 1, 12, tzinfo=UTC), timezone=timezone)


async def test_naive_datetime_parameter_receives_local_time():
    instant = datetime(2027, 7, 1, 7, tzinfo=UTC)
    assert await call_tool(make_echo_tool(NaiveDatetime), instant, timezone="Europe/Oslo") == datetime(2027, 7, 1, 9)


@pytest.mark.parametrize("timezone", ["Mars/Olympus", "", "../etc", "Europe", None])
def test_invalid_time_zone_is_refused(timezone):
    with pytest.raises(ValueError, match="timezone must be an IANA name"):
        ToolRegistry({}, timezone=timezone)
