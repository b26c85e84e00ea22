import enum
from collections import Counter, OrderedDict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Literal, NoReturn, NotRequired, Protocol, TypedDict
from uuid import UUID

import pytest
from pydantic import BaseModel, Field, SecretStr, TypeAdapter, create_model

from forerun.tools import Tool, ToolError, ToolRegistry, tool
from tests.support.tools import check_types


class Priority(enum.Enum):
    LOW = "low"
    HIGH = "high"


class Event(BaseModel):
    """Something in the calendar."""

    title: str = Field(description="Ends a comment: */")
    start: datetime
    priority: Priority = Priority.LOW
    token: str = "field-secret"
    follow_ups: list[Event] = Field([], alias="follow-ups")


class Page(TypedDict):
    events: list[Event]
    cursor: NotRequired[str]


@dataclass
class Record:
    tags: set[str]
    blob: bytes
    by_id: dict[int, Decimal]
    by_uuid: dict[UUID, tuple[int, str]]
    by_priority: dict[Priority, timedelta]


class Opaque: ...


class Calendar:
    def list(self, day: date, limit: Annotated[int, "How many.", Field(le=50)] = 10, key="argument-secret") -> Page:
        """List a day's events.

        ```ts
        await calendar.list("2024-01-02");
        ```
        """

    @tool(approve=lambda request: True)
    async def new(self, event: Event, default: bool = False, *, notify: Literal["all", "none"]) -> None: ...

    @tool(sync=True)
    def record(self, *ids: int, deep: bool = False) -> Record | None: ...

    def configure(self, options: Opaque, callback: Missing = None, **rest: int) -> object: ...  # noqa: F821


def other_event() -> create_model("Event", code=int): ...


@pytest.mark.filterwarnings("ignore:forerun.*Missing")
def test_declarations_check_with_a_program(tmp_path):
    data = {"user": {"name": "data-secret", "roles": ["a", 1], "since": date.min}, "ids": {1: 2**70}, "none": []}
    registry = ToolRegistry(
        {"calendar": Calendar(), "otherEvent": other_event, "app": {"version": 1, "a-b": {"f": max}}, **data}
    )
    program = """
        const { events, cursor } = await calendar.list(new Date(), 5);
        const hour: number = events[0]["follow-ups"][0].start.getHours();
        const priority: "low" | "high" = events[0].priority;
        await calendar.new({ title: "a", start: "2024-01-02T03:04" }, undefined, { notify: "all" });
        await calendar.new(events[0], true, { notify: "none" });
        const record = calendar.record(1, 2, { deep: true }) ?? calendar.record(1)!;
        const price: string | undefined = record.by_id.get(record.by_uuid["a"][0]);
        const length: string = record.by_priority["low"];
        record.tags.has("a") && record.blob.byteLength;
        (await calendar.configure(1, 2, { x: 1 })).anything;
        const code: number = (await otherEvent()).code + app.version + await app["a-b"].f(1, 2);
        const big: bigint | undefined = ids.get(user.since.getTime() + user.name.length + none.length);
        // @ts-expect-error
        cursor.length;
        // @ts-expect-error
        await calendar.new({ title: "a", start: "" }, true, { notify: "some" });
        // @ts-expect-error
        await calendar.new({ title: "a" }, true, { notify: "all" });
        // @ts-expect-error
        await calendar.list();
    """
    check_types(tmp_path, registry.build_declarations(), program)
    text = registry.instructions(extra="More.")
    assert "@param limit How many. (maximum: 50, default: 10)" in text
    assert "Something in the calendar." in text and "List a day's events." in text and "Asks for approval" in text
    assert "secret" not in text
    assert text.endswith("\n````\n\nMore.")


def test_simple_tool_has_minimal_declaration():
    def send(to: list[str], body: str = "", *, urgent: bool = False) -> int:
        """Send a message."""

    assert ToolRegistry({"send": send}).build_declarations() == (
        "/** Send a message. */\n"
        "declare function send(to: string[], body?: string, options?: {\n"
        "  /** (default: false) */\n"
        "  urgent?: boolean;\n"
        "}): Promise<number>;"
    )


class MethodOnly(Protocol):
    def method(self): ...


@pytest.mark.parametrize(
    ("annotation", "declared"),
    [
        (Counter[int], "Map<number, number>"),
        (OrderedDict[int, str], "Map<number, string>"),
        (dict[Literal["a", "b"], int], "Record<string, number>"),
        (MethodOnly, "any"),
        (NoReturn, "any"),
        (list[bytes], "Uint8Array[]"),
        (SecretStr, "string"),
    ],
)
def test_return_annotation_is_declared(annotation, declared):
    def f() -> annotation: ...

    assert ToolRegistry({"f": f}).build_declarations() == f"declare function f(): Promise<{declared}>;"


def test_any_json_schema_gives_valid_declarations(tmp_path):
    properties = {
        "either": {"type": ["string", "null"]},
        "both": {"allOf": [{"$ref": "#/definitions/a b"}, {"properties": {"y": {"const": 1}}, "required": ["y"]}]},
        "pair": {"type": "array", "items": [{"type": "string"}, {"enum": [1, -2.5, None, {"a": []}]}]},
        "open": {"properties": {"a": {"type": "string"}}, "additionalProperties": {"type": "number"}},
        "self": {"$ref": "#"},
        "sibling": {"$ref": "#/properties/either"},
        "json": {"$ref": "#/definitions/json"},
        "elsewhere": {"$ref": "other.json#/a"},
        "dangling": {"$ref": "#/nope"},
        "old": {"type": "string", "nullable": True, "required": True, "pattern": "a*/"},
        "sloppy": {"type": "object", "properties": ["a"], "anyOf": None, "enum": 3, "$ref": 1, "tsType": "{9}"},
        "$ref": {"type": "string"},
        "yes": True,
        "no": False,
    }
    json = {"$ref": "#/definitions/json"}
    definitions = {
        "a b": {"properties": {"x": {"type": "integer"}}},
        "json": {"anyOf": [{"type": "string"}, {"items": json}, {"type": "object", "additionalProperties": json}]},
    }
    schema = {"type": "object", "properties": properties, "definitions": definitions}
    nothing = {"type": "object", "properties": {}}
    registry = ToolRegistry(
        {"f": Tool.from_schema(print, schema, description=""), "g": Tool.from_schema(print, nothing)}
    )
    program = """
        await f({ either: null, both: { x: 1, y: 1 }, pair: ["a", -2.5], open: { a: "", b: 1 }, self: { old: null } });
        await f({ json: { a: ["b"] } });
        await f();
        await g();
        await g({});
        // @ts-expect-error
        await f({ both: { x: 1 } });
        // @ts-expect-error
        await f({ self: { sibling: 1 } });
    """
    check_types(tmp_path, registry.build_declarations(), program)


@pytest.mark.parametrize(
    ("provider", "freeform", "shape"),
    [
        ("openai-chat", False, "openai.types.chat.ChatCompletionFunctionToolParam"),
        ("openai-responses", False, "openai.types.responses.FunctionToolParam"),
        ("openai-responses", True, "openai.types.responses.CustomToolParam"),
        ("anthropic", False, "anthropic.types.ToolParam"),
    ],
)
def test_tool_definitions_have_each_providers_shape(provider, freeform, shape):
    definition = ToolRegistry({"otherEvent": other_event}).tool_definition(provider, freeform=freeform, extra="More.")
    module, _, name = shape.rpartition(".")
    assert TypeAdapter(getattr(pytest.importorskip(module), name)).validate_python(definition) == definition
    inner = definition.get("function", definition)
    assert inner["name"] == "run_typescript"
    assert "declare function otherEvent" in inner["description"] and inner["description"].endswith("More.")
    assert definition.get("eager_input_streaming", False) == (provider == "anthropic")


def test_unknown_providers_are_refused():
    with pytest.raises(ValueError, match="not 'openai'"):
        ToolRegistry({}).tool_definition("openai")
    with pytest.raises(ValueError, match="freeform"):
        ToolRegistry({}).tool_definition("anthropic", freeform=True)


def test_instructions_name_fence_tag():
    assert "```ts run" in ToolRegistry({}).instructions(fence="ts run")
    assert "```" not in ToolRegistry({}).instructions(fence=None)


def test_instructions_state_time_zone():
    assert "The time zone is UTC." in ToolRegistry({}).instructions()
    assert "The time zone is Europe/Oslo." in ToolRegistry({}, timezone="Europe/Oslo").instructions()


async def test_large_tool_set_is_searchable(tmp_path):
    def make_tool(text):
        return tool(lambda id: None, description=text)

    crm = {f"getThing{n}": make_tool(f"Get thing number {n} of a customer.") for n in range(300)}
    billing = {"refundInvoice": make_tool("Pay a customer back."), "list_currencies": make_tool("All of them.")}
    registry = ToolRegistry({"crm": crm, "billing": billing, "limit": 3})

    async def call_by_name(name, *args):
        return await registry.bind(name, list(args)).invoke()

    assert len(registry.instructions()) < 2000 and "- crm (300): getThing0" in registry.instructions()
    assert "Pay a customer back" in registry.instructions(declare=["billing"])
    assert "Pay a customer back" in await call_by_name("searchTools", "refunding customer invoices", 1)
    assert "list_currencies" in await call_by_name("searchTools", "currency")
    assert "No tool matches" in await call_by_name("searchTools", "zebra")
    assert (await call_by_name("describeTools", "billing", ["crm.getThing1"])).count("Promise<") == 3
    with pytest.raises(ToolError, match="no tool or namespace named 'bill'"):
        await call_by_name("describeTools", "bill")
    check_types(tmp_path, registry.build_declarations(), 'const text: string = await searchTools("a", limit);')
