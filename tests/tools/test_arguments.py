import functools
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Annotated, Literal, NotRequired, TypedDict, Unpack

import pytest
from pydantic import BaseModel, Field, field_validator

from forerun.tools import Tool, ToolError, ToolRegistry
from forerun.values import undefined
from tests.support.tools import call_tool


class Filter(BaseModel):
    text: str = ""
    limit: int = 10


@dataclass
class Point:
    x: int


class Node(TypedDict):
    when: date
    children: NotRequired[list[Node]]


def search(query: str, limit: int = 10, *, exact: bool = False):
    return query, limit, exact


def find(filter: Filter | None = None, page: int = 1):
    return filter, page


def save(record):
    return record


def take_untyped(a, b=1, *, c=2):
    return a, b, c


def update(id: int, fields: dict):
    return id, fields


def take_variadic(*args: int, **kwargs: int):
    return args, kwargs


def ping():
    return "pong"


@pytest.mark.parametrize(
    ("function", "args", "expected"),
    [
        (search, ["a"], ("a", 10, False)),
        (search, ["a", 5, {"exact": True}], ("a", 5, True)),
        (search, ["a", {"exact": True}], ("a", 10, True)),
        (search, ["a", {"limit": 5}], ("a", 5, False)),
        (search, ["a", {}], ("a", 10, False)),
        (search, [{"query": "a", "limit": 5, "exact": True}], ("a", 5, True)),
        (search, ["a", undefined, {"exact": undefined}], ("a", 10, False)),
        (search, ["a", undefined, undefined], ("a", 10, False)),
        (search, ["b", 1, ["a", "b"]], ("b", 10, False)),
        (find, [{"text": "a", "limit": undefined}], (Filter(text="a"), 1)),
        (find, [{"filter": {"text": "a"}}], (Filter(text="a"), 1)),
        (find, [{"page": 2}], (None, 2)),
        (find, [{}], (Filter(), 1)),
        (save, [{"record": 1}], {"record": 1}),
        (save, [undefined], None),
        (save, [{"a": [undefined], "b": undefined}], {"a": [None], "b": None}),
        (take_untyped, [0, None], (0, None, 2)),
        (take_untyped, [0, {"c": 3}], (0, 1, 3)),
        (take_untyped, [0, {"other": 3}], (0, {"other": 3}, 2)),
        (take_untyped, [{"c": 3}], ({"c": 3}, 1, 2)),
        (take_untyped, [{"a": 0, "b": 5}], (0, 5, 2)),
        (update, [1, {"id": 2, "fields": 3}], (1, {"id": 2, "fields": 3})),
        (update, [{"id": 1, "fields": {"a": 2}}], (1, {"a": 2})),
        (take_variadic, [1, "2", {"x": "3", "y": undefined}], ((1, 2), {"x": 3})),
        (ping, [{}], "pong"),
        (max, [1, 3, 2], 3),
        (divmod, [{"x": 7, "y": 2}], (3, 1)),
    ],
)
async def test_arguments_bind_to_parameters(function, args, expected):
    assert await call_tool(function, *args) == expected


@pytest.mark.parametrize(
    ("annotation", "given", "expected"),
    [
        (datetime, "2024-01-02T03:04:00Z", datetime(2024, 1, 2, 3, 4, tzinfo=UTC)),
        (date, datetime(2024, 1, 2, tzinfo=UTC), date(2024, 1, 2)),
        (float, 1, 1.0),
        (float | None, 1, 1.0),
        (Decimal, "0.10", Decimal("0.10")),
        (set[int], [1, 1], {1}),
        (dict[int, str], {"1": "a"}, {1: "a"}),
        (list[Point], [{"x": 1}], [Point(1)]),
        ("list[Point] | None", [{"x": 1}], [Point(1)]),
        (list["Point"], [{"x": 1}], [Point(1)]),
        (
            Node | None,
            {"when": "2024-01-02", "children": [{"when": "2024-01-03", "children": undefined}]},
            {"when": date(2024, 1, 2), "children": [{"when": date(2024, 1, 3)}]},
        ),
        (str, "\ud800", "\ud800"),
        (list[str], ["\ud800"], ["\ud800"]),
    ],
)
async def test_argument_is_converted_to_annotated_type(annotation, given, expected):
    def echo(value):
        return value

    echo.__annotations__["value"] = annotation
    result = await call_tool(echo, given)
    assert result == expected and type(result) is type(expected)


def take_constrained(size: Annotated[int, Field(gt=0)], mode: Literal["a", "b"] = Field("a"), points: list[Point] = ()):
    return size, mode


@pytest.mark.parametrize(
    ("function", "args", "message"),
    [
        (search, [], "query is required. Expected f(query: string, limit?: number, options?: { exact?: boolean })"),
        (search, [1, "x"], "query: Input should be a valid string (got 1); limit: Input should be a valid integer"),
        (search, [undefined], "query: Input should be a valid string (got null or undefined)"),
        (search, [{"query": "a", "limt": 1}], "there is no parameter 'limt'"),
        (search, ["a", {"query": "b"}], "query is given twice"),
        (search, ["a", 1, True], "got 3 arguments, but it takes 2 and an object of options"),
        (take_constrained, [0], "size: Input should be greater than 0"),
        (take_constrained, [1, "c"], "mode: Input should be 'a' or 'b'"),
        (take_constrained, [1, "a", [{"x": 1}, {}]], "points[1].x is required"),
        (take_constrained, [1, "a", [{}] * 100], "and 92 more"),
        (find, [{"filter": {"limit": "x"}}], "filter.limit: Input should be a valid integer"),
        (find, [{"page": "x"}], "page: Input should be a valid integer"),
        (take_variadic, [1, "x"], "args[1]: Input should be a valid integer"),
    ],
)
async def test_invalid_argument_error_names_the_problem(function, args, message):
    with pytest.raises(ToolError) as raised:
        await call_tool(function, *args)
    assert message in str(raised.value)


async def test_pydantic_field_default_applies():
    assert await call_tool(take_constrained, 1) == (1, "a")


async def test_partial_keywords_cannot_be_overridden():
    def list_orders(status: str, *, user: str, **filters):
        return user

    list_own_orders = functools.partial(list_orders, user="ada")
    assert await call_tool(list_own_orders, "open") == "ada"
    with pytest.raises(ToolError, match="no parameter 'user'"):
        await call_tool(list_own_orders, "open", {"user": "bob"})
    assert "user" not in ToolRegistry({"orders": list_own_orders}).build_declarations()


async def test_validator_exception_message_is_hidden():
    class Login(BaseModel):
        name: str

        @field_validator("name")
        @classmethod
        def check_name(cls, name):
            raise KeyError("secret")

    def login(details: Login): ...

    with pytest.raises(ToolError, match=r"raised KeyError$"):
        await call_tool(login, {"name": "a"})


async def test_schema_tool_receives_one_json_dict():
    schema = {"type": "object", "properties": {"a": {}, "b": {}}, "required": ["a"]}
    echo = Tool.from_schema(lambda arguments: arguments, schema)
    given = {"a": [date(2024, 1, 2), b"\xff", {1}], "b": undefined}
    assert await call_tool(echo, given) == {"a": ["2024-01-02", "/w==", [1]]}
    assert await call_tool(echo, 5) == {"a": 5}
    for args, message in [
        ([], "a is required"),
        ([1, 2], "takes one object"),
        ([{"a": [float("nan")]}], r"args.a\[0\] is not a finite number"),
        ([{"a": {1: 2}}], "args.a is a Map"),
    ]:
        with pytest.raises(ToolError, match=message):
            await call_tool(echo, *args)


@pytest.mark.parametrize("annotation", [Iterable[int], Collection[int], Iterable[int] | None])
async def test_iterable_argument_is_validated_eagerly_and_reusable(annotation):
    def compute_mean(numbers: annotation):
        return sum(numbers) / len(list(numbers))

    assert await call_tool(compute_mean, [1, "3"]) == 2
    with pytest.raises(ToolError, match=r"numbers\[1\]: Input should be a valid integer"):
        await call_tool(compute_mean, [1, "x"])


class Booking(TypedDict):
    day: date
    seats: NotRequired[int]


async def test_unpacked_keywords_are_declared_and_checked():
    def book(room: str, **options: Unpack[Booking]):
        return room, options

    assert await call_tool(book, "a", {"day": "2027-03-01"}) == ("a", {"day": date(2027, 3, 1)})
    assert await call_tool(book, {"room": "a", "day": "2027-03-01", "seats": 2}) == (
        "a",
        {"day": date(2027, 3, 1), "seats": 2},
    )
    with pytest.raises(ToolError) as caught:
        await call_tool(book, "a", {"days": 1})
    assert str(caught.value) == (
        "Wrong arguments for f: there is no parameter 'days' (did you mean 'day'?); day is required. "
        "Expected f(room: string, options: { day: Date | string; seats?: number });"
    )


def pay(to: str, amount: float):
    return to, amount


def send_untyped(to, cc=None, limit=10):
    return to, cc, limit


def delete_with_extras(path, dry_run=False, **extras):
    return path, dry_run, extras


def set_labels(labels: dict[int, str]):
    return labels


@pytest.mark.parametrize(
    ("function", "args", "message"),
    [
        (pay, ["bob", 1, ["ann", "bob"]], "amount is required"),
        (pay, ["bob", True], "not a boolean"),
        (find, [{"limit": True}], "not a boolean"),
        (send_untyped, [{"to": "ann", "limt": 5}], "did you mean 'limit'"),
        (send_untyped, ["ann", None, {"limt": 5}], "did you mean 'limit'"),
        (delete_with_extras, ["a", {"dryRun": True}], "did you mean 'dry_run'"),
        (delete_with_extras, [{"path": "a", "dryRun": True}], "did you mean 'dry_run'"),
        (set_labels, [{"1234567890123456800": "a"}], "Map with bigint keys"),
    ],
)
async def test_argument_that_would_be_misread_is_refused(function, args, message):
    with pytest.raises(ToolError, match=message):
        await call_tool(function, *args)


@pytest.mark.parametrize(
    ("function", "args", "expected"),
    [
        (send_untyped, ["ann", {"cc": "bob"}], ("ann", "bob", 10)),
        (send_untyped, ["ann", {"limit": 5}], ("ann", None, 5)),
        (send_untyped, ["ann", {"name": "bob"}], ("ann", {"name": "bob"}, 10)),
        (delete_with_extras, ["a", {"paths": 2}], ("a", False, {"paths": 2})),
        (set_labels, [{"1234567890123456789": "a"}], {1234567890123456789: "a"}),
        (set_labels, [{1234567890123456800: "a"}], {1234567890123456800: "a"}),
    ],
)
async def test_unambiguous_argument_reaches_its_parameter(function, args, expected):
    assert await call_tool(function, *args) == expected


@pytest.mark.parametrize("value", [True, "NaN", "-inf"])
async def test_schema_tool_refuses_value_that_receiver_would_coerce_to_number(value):
    properties = {
        "amount": {"anyOf": [{"type": "number"}, {"type": "null"}]},
        "ids": {"type": "array", "items": {"type": "integer"}},
        "note": {"type": ["number", "string", "boolean"]},
        "untyped": {},
    }
    echo = Tool.from_schema(lambda arguments: arguments, {"type": "object", "properties": properties})
    for arguments in ({"amount": value}, {"ids": [value]}):
        with pytest.raises(ToolError, match="must be a finite number"):
            await call_tool(echo, arguments)
    assert await call_tool(echo, {"note": value, "untyped": value}) == {"note": value, "untyped": value}
