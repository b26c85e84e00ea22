import contextvars
import gc
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from forerun import BlockingExecutor, Pool, ToolError

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("isolated_resources")]


def get_resource_usage():
    gc.collect()
    process = psutil.Process()
    loops = [thread for thread in threading.enumerate() if thread.name == "forerun-loop"]
    return process.children(), process.num_fds(), loops


def test_runs_variables_and_tools_work_without_await():
    async def double(n: int):
        return 2 * n

    with BlockingExecutor(context={"double": double, "negate": lambda n: -n}) as executor:
        executor.set("n", 4)
        run = executor.run("const m = await double(await negate(n));\nconsole.log(m);\nm + 1;")
        assert [(event.line, event.logs) for event in run.events if event.logs] == [(2, "-8\n")]
        assert (run.result.value, executor.get("m"), executor.running) == (-7, -8, False)
        assert [call.name for call in run.calls] == ["negate", "double"]
        assert "double(n: number)" in executor.instructions()
        with pytest.raises(KeyError):
            executor.get("missing")
        executor.set_context({"three": lambda: 3})
        assert executor.run("await three();").result.value == 3


def test_run_continues_while_caller_and_stream_are_blocked():
    called, finish = threading.Event(), threading.Event()

    def generate_source():
        yield "await ping();"
        finish.wait()
        yield "2;"

    with BlockingExecutor(context={"ping": lambda: called.set()}) as executor:
        run = executor.run(generate_source())
        assert called.wait(20)
        assert run.source == "await ping();"
        with pytest.raises(RuntimeError):
            executor.run("1;")
        finish.set()
        assert run.result.value == 2


def test_tools_see_context_variables_of_each_run():
    user = contextvars.ContextVar("user")
    with BlockingExecutor(context={"who": lambda: user.get()}) as executor:
        for name in ("ann", "bo"):
            user.set(name)
            assert executor.run("await who();").result.value == name


async def test_executor_works_inside_running_event_loop():
    with BlockingExecutor() as executor:
        assert executor.run("1 + 1").result.value == 2


def test_async_tool_that_uses_its_executor_gets_error():
    async def reenter():
        try:
            executor.get("n")
        except RuntimeError as error:
            raise ToolError(str(error)) from error

    with BlockingExecutor(context={"reenter": reenter}) as executor:
        assert "wait for itself" in executor.run("await reenter();").result.error.message


def test_close_cancels_run_and_releases_resources():
    before = get_resource_usage()
    with BlockingExecutor() as executor:
        run = executor.run("console.log(1); for (;;);")
        assert next(run.events).logs == "1\n"
    assert get_resource_usage() == before
    assert run.result.error.type == "cancelled"
    executor.close()
    for use in (lambda: executor.run("1;"), lambda: executor.get("a")):
        with pytest.raises(RuntimeError, match="closed"):
            use()


def test_unclosed_executor_releases_resources_when_collected():
    before = get_resource_usage()
    assert BlockingExecutor().run("1;").result.value == 1
    assert get_resource_usage() == before


def test_invalid_options_leak_no_resources():
    before = get_resource_usage()
    with pytest.raises(TypeError, match="pool"):
        BlockingExecutor(pool=Pool())
    with pytest.raises(ValueError, match="timeout"):
        BlockingExecutor(timeout=-1)
    assert get_resource_usage() == before


@pytest.mark.parametrize("wait", [lambda run: run.result, lambda run: list(run.events)], ids=["result", "events"])
def test_ctrl_c_cancels_run_and_keeps_session(wait):
    def interrupt():
        assert waiting.wait(20)
        threading.Timer(0.05, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT)).start()

    before, waiting = get_resource_usage(), threading.Event()
    with BlockingExecutor(context={"interrupt": interrupt}) as executor:
        run = executor.run("let kept = 7; await interrupt(); await new Promise((r) => setTimeout(r, 1e5));")
        with pytest.raises(KeyboardInterrupt):
            waiting.set()
            wait(run)
        assert run.result.error.type == "cancelled"
        assert executor.get("kept") == 7
    assert get_resource_usage() == before


def test_script_that_ends_during_run_exits_without_output():
    script = "import forerun; run = forerun.BlockingExecutor().run('console.log(1); for (;;);'); next(run.events)"
    process = subprocess.run([sys.executable, "-X", "dev", "-c", script], capture_output=True, timeout=20)
    assert (process.returncode, process.stderr) == (0, b"")


def test_ui_methods_block():
    with BlockingExecutor(ui=True) as executor:
        assert (
            executor.run("let n = 0; mount(() => <Button onClick={() => console.log(++n)}>Add</Button>);").result.error
            is None
        )
        updates = executor.ui.updates()
        assert "Add" in str(next(updates))
        (button,) = (node for node in executor.ui.snapshot().values() if node["type"] == "Button")
        assert executor.ui.act(button["props"]["onClick"]).logs == "1\n"


FORK_SCRIPT = """
import os, forerun
executor = forerun.BlockingExecutor()
executor.set("kept", 7)
if os.fork() == 0:
    try:
        executor.run("1;")
    except RuntimeError as error:
        print(error)
    with forerun.BlockingExecutor() as own:
        print(own.run("6;").result.value, flush=True)
    os._exit(0)
os.wait()
print(executor.get("kept"))
"""


def test_forked_process_gets_error_and_can_create_own_executor():
    process = subprocess.run([sys.executable, "-c", FORK_SCRIPT], capture_output=True, text=True, timeout=60)
    assert process.stdout.endswith("Make one in the process that uses it.\n6\n7\n")


UNCANCELLABLE_TOOL_SCRIPT = """
import asyncio, forerun
async def retry_forever():
    while True:
        try:
            await asyncio.sleep(100)
        except BaseException:
            pass
with forerun.BlockingExecutor(context={"retry": retry_forever}, tool_timeout=0.01) as executor:
    print(executor.run("await retry();").result.error.type)
"""


def test_close_returns_when_tool_swallows_cancellation():
    process = subprocess.run([sys.executable, "-c", UNCANCELLABLE_TOOL_SCRIPT], capture_output=True, timeout=60)
    assert (process.returncode, process.stdout, process.stderr) == (0, b"timeout\n", b"")


def test_events_can_be_read_after_close():
    with BlockingExecutor() as executor:
        run = executor.run("console.log(1);")
        assert run.result.error is None
    assert "".join(event.logs for event in run.events) == "1\n"
