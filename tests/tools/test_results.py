"""A result exposes only what its annotation declares, and tables cross as records."""

import enum
import io
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date, datetime
from types import SimpleNamespace
from typing import Annotated, Any, Literal, NamedTuple, Protocol, TypedDict

import pytest
import sqlalchemy
from pydantic import BaseModel, Field, PlainSerializer, RootModel, SecretStr, SerializeAsAny, computed_field
from sqlalchemy import orm

from forerun.tools import ToolRegistry
from forerun.values import ConversionError, decode, encode
from tests.support.tools import get_visible_result

PUBLIC = {"name": "ann"}


class Status(enum.Enum):
    MISSING = 0


class UserModel(BaseModel):
    name: str


class StoredUserModel(UserModel, extra="allow"):
    password_hash: str = "HASH"


@dataclass(frozen=True)
class UserDataclass:
    name: str


@dataclass(frozen=True)
class StoredUserDataclass(UserDataclass):
    password_hash: str = "HASH"


class UserDict(TypedDict):
    name: str


class UserProtocol(Protocol):
    @property
    def name(self) -> str: ...


class Base(orm.DeclarativeBase): ...


class UserRow(Base):
    __tablename__ = "users"
    name: orm.Mapped[str] = orm.mapped_column(primary_key=True)
    password_hash: orm.Mapped[str]


@dataclass
class Box[T]:
    item: T


class Pair[T](NamedTuple):
    count: int
    item: T


class Envelope[T](TypedDict):
    item: T


class Page[T](BaseModel):
    items: list[T]


type Tree[T] = T | list[Tree[T]]

STORED_USERS = [
    StoredUserModel(name="ann", token="TOKEN"),
    StoredUserDataclass("ann"),
    {"name": "ann", "password_hash": "HASH"},
    SimpleNamespace(name="ann", password_hash="HASH"),
    UserRow(name="ann", password_hash="HASH"),
]


@pytest.mark.parametrize("declared", [UserModel, UserDataclass, UserDict, UserProtocol])
@pytest.mark.parametrize("user", STORED_USERS, ids=lambda user: type(user).__name__)
async def test_undeclared_fields_are_hidden_at_any_depth(declared, user):
    for annotation, result, expected in [
        (declared, user, PUBLIC),
        (declared | str | None, user, PUBLIC),
        (Annotated[declared, "note"], user, PUBLIC),
        (Sequence[declared], (user,), [PUBLIC]),
        (Iterator[declared], iter([user]), [PUBLIC]),
        (Mapping[str, list[declared]], {"a": [user]}, {"a": [PUBLIC]}),
        (tuple[dict, declared], ({"a": 1}, user), [{"a": 1}, PUBLIC]),
        (Box[declared], Box(user), {"item": PUBLIC}),
        (Pair[declared], Pair(1, user), [1, PUBLIC]),
        (Envelope[declared], {"item": user, "debug": 1}, {"item": PUBLIC}),
        (Tree[declared], [[[user]]], [[[PUBLIC]]]),
    ]:
        assert await get_visible_result(annotation, result) == expected, annotation


@pytest.mark.parametrize(("declared", "user"), [(UserModel, STORED_USERS[0]), (UserDataclass, STORED_USERS[1])])
async def test_subclass_fields_are_hidden_inside_model(declared, user):
    assert await get_visible_result(Page[declared], Page[declared](items=[user])) == {"items": [PUBLIC]}
    assert await get_visible_result(Page[declared], Page(items=[user])) == {"items": [PUBLIC]}
    assert await get_visible_result(RootModel[list[declared]], RootModel[list[declared]]([user])) == [PUBLIC]


async def test_subclass_fields_are_hidden_in_set():
    def list_users() -> frozenset[UserDataclass]:
        return frozenset({StoredUserDataclass("ann")})

    bound = ToolRegistry({"f": list_users}).bind("f", [])
    assert await bound.encode_result(await bound.invoke()) == b'{"$":"set","v":[{"name":"ann"}]}'


async def test_union_uses_most_specific_member():
    class Card(TypedDict):
        kind: Literal["card"]
        last_digits: str

    class Cash(TypedDict):
        kind: Literal["cash"]
        change: int

    payment = {"kind": "cash", "last_digits": "1", "change": 2}
    assert await get_visible_result(Card | Cash, payment) == {"kind": "cash", "change": 2}
    assert await get_visible_result(UserDict | dict[str, str], {"error": "no"}) == {"error": "no"}
    assert await get_visible_result(UserDataclass | Literal[Status.MISSING], Status.MISSING) == 0
    assert await get_visible_result(list[SecretStr | str], [SecretStr("KEY"), "a"]) == ["**********", "a"]
    assert "password_hash" in await get_visible_result(UserDataclass | StoredUserDataclass, STORED_USERS[1])


@pytest.mark.parametrize("annotation", [Any, object, BaseModel, SerializeAsAny[UserModel]])
async def test_open_annotation_keeps_runtime_fields(annotation):
    assert "password_hash" in await get_visible_result(annotation, STORED_USERS[0])


async def test_model_serialisation_options_apply():
    class Declared(BaseModel):
        full_name: str = Field(serialization_alias="fullName")
        note: str = "a"

        @computed_field
        def initial(self) -> str:
            return self.full_name[0]

    class Restricted(Declared):
        note: str = Field("secret", exclude=True)

    assert await get_visible_result(Declared, Restricted(full_name="Ann")) == {"fullName": "Ann", "initial": "A"}
    assert await get_visible_result(list[Annotated[complex, PlainSerializer(str)]], [1j]) == ["1j"]


@dataclass
class Client:
    name: str
    key: SecretStr
    _connection: object = field(default_factory=threading.Lock)
    _token: str = "TOKEN"


class Wrapper(BaseModel):
    clients: list[Client] = Field(serialization_alias="all")
    anything: Any


async def test_private_fields_are_hidden_and_secrets_masked():
    client, expected = Client("a", SecretStr("KEY")), {"name": "a", "key": "**********"}
    assert decode(encode(client)) == await get_visible_result(Client, client) == expected
    assert await get_visible_result(Client, {"name": "a", "key": "KEY", "_token": "TOKEN"}) == expected
    wrapper = Wrapper(clients=[client], anything={"a": client})
    assert await get_visible_result(Wrapper, wrapper) == {"all": [expected], "anything": {"a": expected}}

    def get_client() -> Client: ...

    assert "_token" not in ToolRegistry({"f": get_client}).build_declarations()


async def test_empty_dict_declared_with_non_string_keys_is_map():
    def get_counts() -> list[dict[int, int]]:
        return [{}]

    bound = ToolRegistry({"f": get_counts}).bind("f", [])
    assert await bound.encode_result(await bound.invoke()) == b'[{"$":"map","v":[]}]'


async def test_circular_result_raises_conversion_error():
    nested = []
    nested.append(nested)
    with pytest.raises(ConversionError, match="circular reference"):
        await get_visible_result(Tree[UserDict], nested)


@pytest.mark.parametrize(
    "annotation",
    [
        sqlite3.Connection,
        sqlite3.Connection | None,
        list[sqlite3.Connection],
        dict[str, Box[sqlite3.Connection]],
        io.StringIO,
        Callable[[], int],
        complex,
    ],
)
async def test_unsupported_return_type_fails_registration(annotation):
    with pytest.raises(TypeError, match=r"return type of f includes \w+, which cannot be passed"):
        await get_visible_result(annotation, None)


async def test_return_type_that_may_cross_registers():
    class Shape: ...

    @dataclass
    class Circle(Shape):
        radius: int

    assert await get_visible_result(Shape, Circle(1)) == {"radius": 1}
    assert await get_visible_result(sqlite3.Connection | str, "a") == "a"
    assert await get_visible_result(Box[sqlite3.Connection | None], Box(None)) == {"item": None}


async def test_sqlalchemy_rows_cross_as_records():
    engine = sqlalchemy.create_engine("sqlite://")
    Base.metadata.create_all(engine)
    stored = {"name": "ann", "password_hash": "HASH"}
    with orm.Session(engine) as session:
        session.add(UserRow(**stored))
        query = sqlalchemy.select(UserRow.name, UserRow.password_hash)
        assert await get_visible_result(Sequence[sqlalchemy.Row], session.execute(query).all()) == [stored]
        assert await get_visible_result(sqlalchemy.Result, session.execute(query)) == [stored]
        assert await get_visible_result(Any, session.execute(query).mappings().all()) == [stored]
        assert await get_visible_result(list[UserDict], session.execute(query).all()) == [PUBLIC]
        assert await get_visible_result(list[UserRow], session.scalars(sqlalchemy.select(UserRow)).all()) == [stored]
        with pytest.raises(ConversionError, match="2 columns or labels named 'a'"):
            encode(session.execute(sqlalchemy.text("select 1 as a, 2 as a")).one())
    engine.dispose()


@pytest.mark.parametrize(
    ("library", "constructor"), [("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "table")]
)
async def test_frame_crosses_as_records(library, constructor):
    make_frame = getattr(pytest.importorskip(library), constructor)
    columns = {"name": ["ann", None], "id": [2**62 + 1, 2], "score": [0.5, None], "at": [datetime(2027, 3, 1, 9), None]}
    expected = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    frame = make_frame(columns)
    assert await get_visible_result(type(frame), frame) == expected
    assert await get_visible_result(list[UserDict], frame) == [PUBLIC, {"name": None}]
    assert await get_visible_result(Any, frame["id"]) == columns["id"]
    assert decode(ToolRegistry({"frame": frame}).manifest)["data"] == {"frame": expected}
    assert decode(encode(make_frame({"n": list(range(5000))}))) == [{"n": n} for n in range(5000)]

    def get_frame() -> type(frame): ...

    assert "Promise<Array<Record<string, any>>>" in ToolRegistry({"f": get_frame}).build_declarations()


def test_pandas_index_labels_are_kept():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"city": ["Oslo", "Oslo", "Bern"], "total": [1, 2, 3]})
    assert decode(encode(frame.groupby("city")["total"].sum())) == {"Bern": 3, "Oslo": 3}
    assert decode(encode(frame.groupby("city").agg({"total": ["max"]})))[0] == {"city": "Bern", "total_max": 3}
    assert decode(encode(frame[frame.total > 2])) == [{"city": "Bern", "total": 3}]
    assert decode(encode([pandas.NA, pandas.NaT])) == [None, None]


def test_numpy_values_cross():
    numpy = pytest.importorskip("numpy")
    values = [numpy.arange(4).reshape(2, 2), numpy.float32(0.5), numpy.bool(True), numpy.datetime64("2027-03-01")]
    values.append(numpy.array(["2027-03-01T09:00"], "datetime64[ns]"))
    assert decode(encode(values)) == [[[0, 1], [2, 3]], 0.5, True, date(2027, 3, 1), [datetime(2027, 3, 1, 9)]]


class UserPage(BaseModel):
    users: list[UserModel] = []
    owner: UserModel | None = None


@pytest.mark.parametrize("row", [{"name": "ann", "password_hash": "HASH"}, StoredUserDataclass("ann")])
async def test_unvalidated_value_inside_model_is_shaped(row):
    page = UserPage()
    page.users.append(row)
    page.owner = row
    assert await get_visible_result(list[UserPage], [page]) == [{"users": [PUBLIC], "owner": PUBLIC}]
    users = RootModel[list[UserModel]]
    assert await get_visible_result(users, users.model_construct([row])) == [PUBLIC]


async def test_single_record_declared_as_list_is_shaped():
    assert await get_visible_result(list[UserModel], StoredUserModel(name="ann")) == PUBLIC


def test_sqlite_connection_is_not_a_tool():
    with closing(sqlite3.connect(":memory:")) as connection, pytest.raises(ConversionError, match="namespace"):
        ToolRegistry({"database": connection})
