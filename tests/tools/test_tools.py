import asyncio
import contextvars
import functools
import subprocess
import sys
import threading
from datetime import date

import pytest

from forerun.tools import DEFER, ApprovalRequest, ToolError, ToolRegistry, describe_failure, get_current_call, tool
from forerun.values import ConversionError, undefined
from tests.support.tools import call_tool

BLOCKED_CALL_COUNT = 64


def refuse(request):
    return False


async def test_decorated_function_is_callable_from_python():
    @tool
    def double(n: int):
        """Twice n."""
        return n * 2

    class Counter:
        step = 3

        @tool(prefetch=True)
        async def add(self, n: int):
            return n + self.step

    assert (double(2), double.__name__, double.__doc__) == (4, "double", "Twice n.")
    assert await Counter().add(1) == await Counter.add(Counter(), n=1) == 4
    registry = ToolRegistry({"counter": Counter()})
    assert registry.tools["counter.add"].prefetch
    assert await registry.bind("counter.add", ["1"]).invoke() == 4


def test_options_are_checked_and_can_be_added():
    reader = tool(print, prefetch=True)
    for options in ({"after_complete": True}, {"approve": refuse}):
        with pytest.raises(ValueError, match="excludes"):
            tool(reader, **options)
    with pytest.raises(TypeError, match="approve"):
        tool(print, approve=True)
    with pytest.raises(TypeError, match="takes a function"):
        tool("name")
    with pytest.raises(TypeError, match="prefech"):
        tool(prefech=True)(print)
    changed = tool(reader, sync=True)
    assert (changed.prefetch, changed.sync, reader.sync) == (True, True, False)


def test_wrapping_a_tool_keeps_its_approval():
    guarded = tool(lambda a, b: None, approve=refuse)

    class Service:
        @classmethod
        @tool(approve=refuse)
        def wipe(cls): ...

    context = {"a": functools.partial(guarded, 1), "b": functools.cache(guarded), "c": Service()}
    assert [found.approve for found in ToolRegistry(context).tools.values()] == [refuse] * 3


async def test_sync_tool_runs_in_thread_with_caller_context():
    user = contextvars.ContextVar("user")
    user.set("ada")

    def get_user_and_thread():
        return user.get(), threading.current_thread() is threading.main_thread()

    assert await call_tool(get_user_and_thread) == ("ada", False)
    assert await call_tool(tool(get_user_and_thread, thread=False)) == ("ada", True)
    assert await call_tool(lambda: asyncio.sleep(0, "awaited")) == "awaited"


@pytest.mark.parametrize(
    ("raised", "expected"), [(KeyError, KeyError), (StopIteration, RuntimeError), (SystemExit, RuntimeError)]
)
async def test_exception_propagates_from_thread(raised, expected):
    def fail():
        raise raised

    with pytest.raises(expected):
        await call_tool(fail)


async def test_blocked_tools_do_not_starve_another_session():
    all_blocked, release = threading.Barrier(BLOCKED_CALL_COUNT + 1), threading.Event()

    def block():
        if not release.is_set():
            all_blocked.wait()
            release.wait()

    registry = ToolRegistry({"block": block})
    blocked = asyncio.gather(*(registry.bind("block", []).invoke() for _ in range(BLOCKED_CALL_COUNT)))
    await call_tool(lambda: all_blocked.wait())
    assert await call_tool(lambda: "free") == "free"
    release.set()
    await blocked
    for thread in threading.enumerate():
        if thread.name == "forerun-tool":
            thread.join(10)
            assert not thread.is_alive()


def test_blocked_tool_does_not_hang_exit_and_scalars_do_not_load_pydantic():
    source = """if True:
        import asyncio, sys, threading
        from forerun.tools import ToolRegistry
        def block(name: str, size: float, limit: int | None = None, rest=0):
            threading.Event().wait()
        async def main():
            registry = ToolRegistry({"block": block})
            registry.warm()
            asyncio.ensure_future(registry.bind("block", [{"name": "a", "size": 1}]).invoke())
            await asyncio.sleep(0)
        asyncio.run(main())
        print(threading.active_count(), "pydantic" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", source], text=True, timeout=60).strip() == "2 False"


async def test_approval_request_has_converted_arguments():
    requests = []

    async def approve(request):
        requests.append(request)
        return True

    def book(day: date, room="A", *guests, notify=True): ...

    bound = ToolRegistry({"book": tool(book, approve=approve)}).bind("book", ["2024-01-02", undefined, "ada"])
    assert await bound.request_approval(bound.build_approval_request("id-1")) is True
    arguments = {"day": date(2024, 1, 2), "room": "A", "guests": ["ada"], "notify": True}
    # The id ends in the checksum of the defaults, which must be the same in every process and release.
    assert requests == [ApprovalRequest("book", ["2024-01-02", None, "ada"], arguments, "id-101c1d93f")]


def refuse_with_reason(request):
    raise ToolError("not on Fridays")


@pytest.mark.parametrize(
    ("approve", "message"),
    [
        (refuse, "f was not approved"),
        (lambda request: "no", "f was not approved"),
        (lambda request: None, "f was not approved"),
        (refuse_with_reason, "not on Fridays"),
        (lambda request: {}["secret"], "raised KeyError$"),
    ],
)
async def test_anything_but_true_refuses(approve, message):
    bound = ToolRegistry({"f": tool(lambda: None, approve=approve)}).bind("f", [])
    with pytest.raises(ToolError, match=message):
        await bound.request_approval(bound.build_approval_request("id-1"))


async def test_defer_is_returned_and_is_not_truthy():
    bound = ToolRegistry({"f": tool(lambda: None, approve=lambda request: DEFER)}).bind("f", [])
    assert await bound.request_approval(bound.build_approval_request("id-1")) is DEFER
    assert not DEFER


def test_speculate_implies_prefetch():
    speculative = tool(print, speculate=True)
    assert (speculative.prefetch, speculative.speculate) == (True, True)
    plain = tool(speculative, prefetch=False, approve=refuse)
    assert (plain.prefetch, plain.speculate) == (False, False)
    with pytest.raises(ValueError, match=r"speculate=True.*excludes"):
        tool(speculative, after_complete=True)


@pytest.mark.parametrize("limit", [0, -1, 1.5, True])
def test_invalid_max_concurrency_is_refused(limit):
    with pytest.raises(ValueError, match="max_concurrency"):
        tool(print, max_concurrency=limit)


def test_get_current_call_raises_outside_tool():
    with pytest.raises(RuntimeError, match="only inside a tool"):
        get_current_call()


def test_only_messages_meant_for_the_model_are_shown():
    assert describe_failure(ToolError("no such row")) == ("ToolError", "no such row")
    assert describe_failure(ConversionError("result.a is odd")) == ("ConversionError", "result.a is odd")
    assert describe_failure(OSError("password=x")) == ("OSError", "The tool raised OSError")


@pytest.mark.parametrize(
    "option", ["prefetch", "speculate", "idempotent", "after_complete", "sync", "thread", "description"]
)
def test_option_of_wrong_type_is_refused(option):
    with pytest.raises(TypeError, match=rf"tool\({option}=\.\.\.\) takes"):
        tool(print, **{option: ["no"]})
