import enum
import math
import random
from collections import Counter, OrderedDict, deque, namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import PurePosixPath
from uuid import UUID

import pytest
from pydantic import AnyUrl, BaseModel, Field, SecretStr, computed_field

from forerun.values import MAX_VALUE_BYTES, ConversionError, decode, encode, undefined
from tests.support.tools import evaluate_javascript

ID = UUID(int=1)


class Colour(enum.Enum):
    RED = "red"


class Level(enum.IntEnum):
    HIGH = 3


@dataclass
class Point:
    x: int
    seen: set


class User(BaseModel):
    full_name: str = Field(alias="fullName")
    password: str = Field("hidden", exclude=True)
    joined: date = date(2020, 1, 2)

    @computed_field
    def initial(self) -> str:
        return self.full_name[0]


def nest_in_lists(depth, leaf=0):
    for _ in range(depth):
        leaf = [leaf]
    return leaf


ROUND_TRIPS = [
    *(None, True, 0, -1.5, 1e300, 2.0**60, 5e-324, -0.0, math.inf, -math.inf, math.nan),
    *(2**53 - 1, 2**53, -(2**53), 2**64, -(10**400)),
    *("", "tab\tline\n\r\u2028\0", "é😀", "\ud800", "a\udc00\\", '{"$":"undefined","v":0}'),
    *(b"", bytes(range(256))),
    datetime(2024, 2, 29, 1, 2, 3, 456789),
    datetime(1969, 12, 31, 23, 59, 59, 999999, tzinfo=timezone(timedelta(hours=5, minutes=30))),
    *(datetime.min, datetime.max, date(2024, 2, 29)),
    *(set(), {1}, {(1, "a")}, {frozenset({2})}, {b"x"}),
    *({1: "a", "1": "b", None: 2, 1.5: 3}, {(1, 2): [b"x"]}, {date(2020, 1, 1): 1}, {2**70: 1}),
    *({"__proto__": {"x": 1}}, {"__proto__": b"x"}, {"__proto__": 1, "$": 2}, {"toJSON": 1, "length": 2}),
    *({"$": "bytes", "v": "AA=="}, {"a": 1, "$": {"$": None}}, {"\ud800": [math.nan]}),
    *(nest_in_lists(100), nest_in_lists(100, b"x"), nest_in_lists(99, {1: b"x"})),
]

ALTERED_PROTOTYPES = """
    const fail = () => { throw new Error("a prototype was used"); };
    const define = Object.defineProperty;
    const [plain, arrays] = [Object.prototype, Array.prototype];
    const classes = [Array, Map, Set, WeakMap, Date, String, Number, BigInt, RegExp, Function, Uint8Array, Object];
    const methods = [JSON, ...classes, ...classes.map((c) => c.prototype)].flatMap((owner) =>
      Reflect.ownKeys(owner)
        .filter((key) => key !== "prototype" && Object.getOwnPropertyDescriptor(owner, key).writable)
        .filter((key) => typeof owner[key] === "function")
        .map((key) => ({ owner, key })));
    for (let i = 0; i < methods.length; i++) methods[i].owner[methods[i].key] = fail;
    plain.toJSON = arrays.toJSON = fail;
    for (let i = 0, names = ["$", "v", "0", "1", "key", "depth", "root", "get"]; i < names.length; i++) {
      define(plain, names[i], { __proto__: null, get: fail, set: fail });
    }
    globalThis.Map = globalThis.Set = globalThis.Date = globalThis.JSON = globalThis.BigInt = undefined;
"""


@pytest.mark.parametrize("setup", ["", ALTERED_PROTOTYPES], ids=["plain", "altered prototypes"])
def test_values_round_trip(setup):
    returned = evaluate_javascript(["x"] * len(ROUND_TRIPS), ROUND_TRIPS, setup)
    assert list(map(repr, returned)) == list(map(repr, ROUND_TRIPS))


def generate_value(rng, depth=0):
    kind = rng.randrange(6 if depth < 4 else 2)
    size = range(rng.randrange(4))
    keys = ["$", "v", "__proto__", "a", "\udfff", '"', "constructor"]
    if kind < 2:
        return rng.choice([rng.getrandbits(rng.randrange(1, 80)), rng.random(), rng.randbytes(3), None, *keys])
    if kind == 2:
        return [generate_value(rng, depth + 1) for _ in size]
    if kind == 3:
        return {rng.choice(keys): generate_value(rng, depth + 1) for _ in size}
    if kind == 4:
        return {generate_value(rng, 4): generate_value(rng, depth + 1) for _ in size}
    return {generate_value(rng, 4) for _ in size}


def test_generated_values_round_trip():
    rng = random.Random(1)
    values = [generate_value(rng) for _ in range(1000)]
    assert evaluate_javascript(["x"] * len(values), values) == values
    assert not any(b"\t" in payload or b"\n" in payload for payload in map(encode, values + ROUND_TRIPS))


def test_python_values_convert_to_javascript():
    cases = [
        (undefined, "x === undefined", True),
        (None, "x === null", True),
        (2**53 - 1, "typeof x", "number"),
        (2**53, "typeof x", "bigint"),
        (bytearray(b"ab"), "[x instanceof Uint8Array, ...x]", [True, 97, 98]),
        (datetime(2024, 1, 2, 3, 4, 5, 678999), "x.toISOString()", "2024-01-02T03:04:05.678Z"),
        (datetime(2024, 1, 2, tzinfo=timezone(timedelta(hours=2))), "x.toISOString()", "2024-01-01T22:00:00.000Z"),
        (date(2024, 1, 2), "x.toISOString()", "2024-01-02T00:00:00.000Z"),
        (date(2024, 1, 2), "(x.setUTCDate(3), x)", datetime(2024, 1, 3, tzinfo=UTC)),
        ({1: "a"}, "x.get(1)", "a"),
        ({"__proto__": {"a": 1}}, "[x.a, Object.keys(x)]", [None, ["__proto__"]]),
        ({ID: 1, Colour.RED: 2}, "x", {str(ID): 1, "red": 2}),
        ([SecretStr("key")], "x", ["**********"]),
        (frozenset({1}), "x.has(1)", True),
        (Point(1, {2}), "x", {"x": 1, "seen": {2}}),
        (User(fullName="Ada"), "x", {"fullName": "Ada", "joined": date(2020, 1, 2), "initial": "A"}),
        ([Colour.RED, Level.HIGH, Decimal("0.10"), ID], "x", ["red", 3, "0.10", str(ID)]),
        ([time(9, 30), timedelta(minutes=90), PurePosixPath("a/b")], "x", ["09:30:00", "PT1H30M", "a/b"]),
        (AnyUrl("https://example.com/a"), "x", "https://example.com/a"),
        ([(1,), deque([2]), range(2), namedtuple("Pair", "a b")(1, 2)], "x", [[1], [2], [0, 1], [1, 2]]),
        ([OrderedDict(a=1), Counter("aa"), {"a": 1}.keys()], "x", [{"a": 1}, {"a": 2}, {"a"}]),
    ]
    values, expressions, expected = zip(*cases, strict=True)
    assert evaluate_javascript(expressions, values) == list(expected)


def test_javascript_values_convert_to_python():
    cases = {
        "[undefined, , { a: undefined }]": [None, None, {"a": None}],
        "[5n, 2 ** 60, 1e21]": [5, 2.0**60, 1e21],
        "new Date(1500)": datetime(1970, 1, 1, 0, 0, 1, 500000, tzinfo=UTC),
        "new (class { a = 1; #b = 2; method() {} })()": {"a": 1},
        "Object.create(null)": {},
        "new (class { #a = 5; card = 1; toJSON() { return { a: this.#a }; } })()": {"a": 5},
        "{ key: { toJSON: (key) => key }, self: { a: 1, toJSON() { delete this.toJSON; return this; } } }": {
            "key": "key",
            "self": {"a": 1},
        },
        "[new (class extends Map { toJSON() { return 1; } })(), new (class extends Date {})(0)]": [
            1,
            datetime(1970, 1, 1, tzinfo=UTC),
        ],
        "Object.assign(new RangeError('bad', { cause: 1 }), { code: 7 })": {
            "name": "RangeError",
            "message": "bad",
            "code": 7,
            "cause": 1,
        },
        "new Uint8Array([1, 2, 3]).subarray(1)": b"\2\3",
        "[new ArrayBuffer(1), new DataView(new Uint8Array([1, 2]).buffer, 1)]": [b"\0", b"\2"],
        "new Float64Array([0.5, 2])": [0.5, 2],
        "[new URL('https://example.com/a'), Temporal.PlainDate.from('2024-01-02')]": [
            "https://example.com/a",
            "2024-01-02",
        ],
        "new Map([[[1, [2]], 'a']])": {(1, (2,)): "a"},
        "((shared) => [shared, shared])({})": [{}, {}],
    }
    assert list(map(repr, evaluate_javascript(list(cases)))) == list(map(repr, cases.values()))


def test_unsupported_javascript_value_error_names_path():
    cases = {
        "{ a: [0, { 'b c': () => {} }] }": 'value.a[1]["b c"] is a function',
        "[Promise.resolve()]": "value[0] is a Promise; is an await missing?",
        "new Map([['k', Symbol()]])": "value.values()[0] is a symbol",
        "((a) => (a.b = { a }, a))({})": "value.b.a is a circular reference",
        "{ when: new Date(NaN) }": "value.when is an Invalid Date",
        "new Date(8e15)": "outside the years 1 to 9999",
        "[/a/]": "value[0] is of type RegExp",
        "[].values()": "is of type Array Iterator",
        "new WeakMap()": "is of type WeakMap",
        "new (class { #hidden = 1; })()": "no public fields",
        "new Set([{}])": "value.keys()[0] is an object, which cannot be a key",
        "new Set([[{}]])": "cannot be a key",
        **dict.fromkeys(
            [
                "new Set([1, true])",
                "new Set([2n ** 60n, 2 ** 60])",
                "new Set([null, undefined])",
                "new Set([new Date(1), new Date(1)])",
                "new Set([new Uint8Array(1), new ArrayBuffer(1)])",
                "new Set([new Set([1, 2]), new Set([2, 1])])",
                "new Map([[[0], 'a'], [[false], 'b']])",
            ],
            "value.keys()[1] equals an earlier key",
        ),
        "Array(101).fill().reduce((inner) => [inner], 0)": "limit of 100 levels",
        "Array(60).fill().reduce((inner) => [inner, inner], 0)": "limit of 5000000",
        "new Array(2 ** 32 - 1)": "limit of 5000000",
        "Array(1000).fill('x'.repeat(2 ** 20))": "limit of 64 MiB",
        "'€'.repeat(22 * 2 ** 20)": "limit of 64 MiB",
        "new ArrayBuffer(65 * 2 ** 20)": "limit of 64 MiB",
    }
    for (expression, expected), message in zip(cases.items(), evaluate_javascript(list(cases)), strict=True):
        assert message.startswith("TypeError: ") and expected in message, expression


def make_circular():
    value = {"a": [list(range(1000))]}
    value["a"].append(value)
    return value


def make_exponential(times):
    value = [0]
    for _ in range(times):
        value = [value, value]
    return value


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: {"a": [0, {"b c": object()}]}, 'result.a[1]["b c"] is of type object'),
        (lambda: {1: Point(print, set())}, "result[1].x is of type builtin_function_or_method"),
        (lambda: [iter([])], "result[0] is of type list_iterator"),
        (lambda: {1j}, "result.keys()[0] is of type complex"),
        (make_circular, "result.a[1] is a circular reference"),
        (lambda: {"ids": {ID, str(ID)}}, "result.ids has different keys that are equal"),
        (lambda: {Colour.RED: 1, "red": 2}, "result has different keys that are equal"),
        (lambda: {float("nan"), float("nan")}, "result has different keys that are equal"),
        (lambda: nest_in_lists(101), "limit of 100 levels"),
        (lambda: make_exponential(60), "limit of 5,000,000"),
        (lambda: range(10**12), "limit of 5,000,000"),
        (lambda: Point.__new__(Point), "reading it raised AttributeError"),
        (lambda: ["x" * 2**20] * 10**5, "limit of 64 MiB"),
        (lambda: "€" * (22 * 2**20), "limit of 64 MiB"),
    ],
)
def test_unsupported_python_value_error_names_path(make, message):
    with pytest.raises(ConversionError) as raised:
        encode(make(), "result")
    assert message in str(raised.value)


@pytest.mark.parametrize(
    "payload",
    [
        *(b"", b"{", b'"\xff"', b"1" * 5000, b'{"$":"nope","v":1}', b'{"$":[]}', b'{"$":"int","v":"zz"}'),
        *(b'{"$":"bytes","v":"!"}', b'{"$":"date","v":100000000000000000000}', b'{"$":"date","v":"soon"}'),
        *(b'{"$":"map","v":[1]}', b'{"$":"set","v":[{}]}', b'{"$":"set","v":[1,true]}'),
        *(b"[" * 101 + b"]" * 101, b"[" * 10**6, b'{"$":"set","v":[' * 101 + b"]}" * 101),
    ],
    ids=lambda payload: repr(payload[:30]),
)
def test_malformed_payloads_are_refused(payload):
    with pytest.raises(ConversionError):
        decode(payload)


def test_payloads_past_the_limits_are_refused_before_parsing():
    with pytest.raises(ConversionError, match="64 MiB"):
        decode(b" " * (MAX_VALUE_BYTES + 1))
    with pytest.raises(ConversionError, match="5,000,000"):
        decode(b"[" + b"[]," * 5_000_001)


def test_commas_in_text_are_not_items():
    text = 'a,"b",' * 2_600_000
    assert decode(encode([text])) == [text]


def test_colliding_keys_are_refused():
    members = b",".join(b'{"$":"int","v":"%x"}' % (n * (2**61 - 1)) for n in range(5000))
    with pytest.raises(ConversionError, match="same hash"):
        decode(b'{"$":"set","v":[%b]}' % members)


def test_encoding_does_not_mutate_value():
    shared = [b"x"] * 300
    value = {"a": shared, "b": [shared, shared], "c": {(1, (2,)): 3}}
    assert decode(encode(value)) == value and shared[0] == b"x"
    with pytest.raises(ConversionError, match="100 levels"):
        encode([shared, nest_in_lists(99, shared)])


def test_undefined_can_be_kept():
    assert decode(encode([undefined, None]), keep_undefined=True) == [undefined, None]
