"""Annotations resolve one at a time, in their own scope."""

import datetime
import functools
import sys
import warnings
from collections.abc import Awaitable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, NewType, NotRequired, ReadOnly, Self, TypedDict, Unpack

import pytest
from fastapi import Depends, Security
from pydantic import AfterValidator, BaseModel, Field

from forerun.tools import ToolError, ToolRegistry, tool
from tests.support.tools import call_tool, make_echo_tool

if TYPE_CHECKING:
    from collections.abc import Sequence

    from sqlalchemy.orm import Session

pytestmark = pytest.mark.filterwarnings("error")


class Order(BaseModel):
    id: int


class Page[T](BaseModel):
    items: list[T]


class Shadowing:
    MAX_COUNT = 5
    type = "calendar"

    @dataclass
    class Filter:
        day: date
        date: date | None = None
        tags: list[str] = ()

        def list(self): ...

    def list(self, filters: list[Filter], count: Annotated[int, Field(le=MAX_COUNT)] = 1) -> list[Order]:
        return filters

    def date(self, day: date, step: Annotated[int, AfterValidator(lambda step: step * 2)]) -> list[int] | None:
        return day, step

    def datetime(self, start: datetime.datetime, days: "list[date]"):  # noqa: UP037
        return start, days

    @staticmethod
    def set(ids: set[int]):
        return ids

    @tool(prefetch=True)
    def dict(self, counts: dict[str, int]):
        return counts


@pytest.mark.parametrize(
    ("name", "args", "expected"),
    [
        (
            "list",
            [[{"day": "2027-03-01", "date": "2027-03-02"}]],
            [Shadowing.Filter(date(2027, 3, 1), date(2027, 3, 2))],
        ),
        ("date", ["2027-03-01", 2], (date(2027, 3, 1), 4)),
        ("datetime", ["2027-03-01T00:00", ["2027-03-02"]], (datetime.datetime(2027, 3, 1), [date(2027, 3, 2)])),
        ("set", [["1"]], {1}),
        ("dict", [{"a": "1"}], {"a": 1}),
    ],
)
async def test_method_name_does_not_shadow_type(name, args, expected):
    assert await ToolRegistry({"s": Shadowing()}).bind(f"s.{name}", args).invoke() == expected


def test_class_constant_is_in_scope_beside_shadowing_method():
    registry = ToolRegistry({"s": Shadowing()})
    assert "count?: number): Promise<Order[]>" in registry.build_declarations()
    with pytest.raises(ToolError, match="less than or equal to 5"):
        registry.bind("s.list", [[], 6])


async def test_unresolved_annotation_warns_and_leaves_others_validated():
    def find(count: int, session: Session, ids: list[Session]) -> Sequence[int]:
        return count, session, ids

    with pytest.warns(UserWarning) as caught:
        registry = ToolRegistry({"orders": {"find": find}})
    locations = ["parameter 'session'", "parameter 'ids'", "the return type"]
    assert [str(warning.message).partition(" uses")[0] for warning in caught] == [
        f"forerun: {location} of orders.find" for location in locations
    ]
    assert "find(count: number, session: any, ids: any[]): Promise<any>" in registry.build_declarations()
    assert await registry.bind("orders.find", ["1", {"a": 1}, [2]]).invoke() == (1, {"a": 1}, [2])


@pytest.mark.parametrize("annotation", ["several words", "date.missing", "Missing | None", "1 +"])
async def test_invalid_string_annotation_is_any(annotation):
    with pytest.warns(UserWarning, match="parameter 'value' of f"):
        assert await call_tool(make_echo_tool(annotation), [1]) == [1]


async def test_future_annotations_resolve_in_module_and_class():
    module = {"__name__": __name__}
    exec(
        "from __future__ import annotations\nfrom datetime import date\n"
        "class Service:\n    class Id(int): ...\n"
        "    def list(self, days: list[date], other: Missing = None): return days",
        module,
    )
    with pytest.warns(UserWarning, match="parameter 'other'"):
        assert await call_tool(module["Service"]().list, ["2027-03-01"]) == [date(2027, 3, 1)]


async def test_unresolved_field_is_any_and_leaves_others_validated():
    @dataclass
    class Query:
        limit: int
        ids: Sequence[int]

    class Request(BaseModel):
        query: Query
        session: Session | None = None

    with pytest.warns(UserWarning, match="parameter 'value' of .*echo: a field's type"):
        request = await call_tool(make_echo_tool(Request), {"query": {"limit": "1", "ids": [2]}})
    assert request.query == Query(1, [2])


type Amount = Annotated[Decimal, Field(gt=0)]
type Many[T] = list[T] | None
type Tree = int | list[Tree]
UserId = NewType("UserId", int)


@pytest.mark.parametrize(
    ("annotation", "valid", "expected", "invalid"),
    [
        (Amount, "1.50", Decimal("1.50"), -1),
        (Many[Order], [{"id": "1"}], [Order(id=1)], [{"id": "x"}]),
        (Tree, [1, ["2"]], [1, [2]], [["x"]]),
        (UserId, "1", 1, "x"),
    ],
)
async def test_alias_is_validated(annotation, valid, expected, invalid):
    assert await call_tool(make_echo_tool(annotation), valid) == expected
    with pytest.raises(ToolError, match="Wrong arguments"):
        await call_tool(make_echo_tool(annotation), invalid)


async def test_read_only_keys_are_validated():
    class Options[T](TypedDict):
        count: ReadOnly[int]
        order: ReadOnly[NotRequired[T]]

    def configure(**options: Unpack[Options[Order]]):
        return options

    assert "options: { count: number; order?: Order }" in ToolRegistry({"f": configure}).build_declarations()
    assert await call_tool(configure, {"count": "1", "order": {"id": 2}}) == {"count": 1, "order": Order(id=2)}
    with pytest.raises(ToolError, match="count: Input should be a valid integer"):
        await call_tool(configure, {"count": "x"})


async def test_sentinel_is_not_part_of_union():
    missing = sentinel("MISSING") if sys.version_info >= (3, 15) else make_backported_sentinel()  # noqa: F821

    def set_count(count: int | missing = missing):
        return count

    assert "count?: number" in ToolRegistry({"f": set_count}).build_declarations()
    assert await call_tool(set_count) is missing
    with pytest.raises(ToolError, match="valid integer"):
        await call_tool(set_count, "text")


def make_backported_sentinel():
    import typing_extensions

    with warnings.catch_warnings(action="ignore"):
        return typing_extensions.Sentinel("MISSING")


class Repository[Key, T]:
    def save(self, key: Key, item: T) -> T:
        return item

    def save_page(self, page: Page[T]) -> Awaitable[list[T]]:
        return page.items


class KeyedByInt[T](Repository[int, T]): ...


class Orders(KeyedByInt[Order]): ...


@pytest.mark.parametrize("repository", [Orders(), KeyedByInt[Order](), Repository[int, Order]()])
async def test_inherited_generic_method_uses_type_arguments(repository):
    registry = ToolRegistry({"orders": repository})
    assert "save(key: number, item: Order): Promise<Order>" in registry.build_declarations()
    assert "Promise<Order[]>" in registry.build_declarations()
    assert await registry.bind("orders.save_page", [{"items": [{"id": "1"}]}]).invoke() == [Order(id=1)]
    with pytest.raises(ToolError, match=r"item\.id: Input should be a valid integer"):
        registry.bind("orders.save", [1, {"id": "x"}])


async def test_unbound_type_variable_uses_its_bound():
    def first[T: Order](items: list[T]) -> T:
        return items[0]

    assert await call_tool(first, [{"id": "1"}]) == Order(id=1)


async def test_self_is_the_instance_type():
    @dataclass
    class Point:
        x: int

        def add(self, other: Self):
            return self.x + other.x

    assert await call_tool(Point(1).add, {"x": "2"}) == 3


def get_user(): ...


type CurrentUser = Annotated[str, Depends(get_user)]


def with_default(user=Depends(get_user)): ...  # noqa: B008
def with_metadata(*, user: Annotated[str, Security(get_user)]): ...
def with_alias(user: CurrentUser | None = None): ...
def with_unresolved_type(user: Annotated[Session, Depends(get_user)]): ...


@pytest.mark.parametrize("function", [with_default, with_metadata, with_alias, with_unresolved_type])
def test_depends_parameter_fails_registration_unless_fixed(function):
    with pytest.raises(TypeError, match=r"parameter 'user' of f is supplied by a framework.*functools\.partial"):
        ToolRegistry({"f": function})
    assert "user" not in ToolRegistry({"f": functools.partial(function, user="ann")}).build_declarations()
