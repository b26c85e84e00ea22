"""The code reaches only what it was given. The targets are this test's own files and servers."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from deno import find_deno_bin

import forerun
from forerun import SandboxError
from forerun.sandbox import command
from tests.support.runs import run_for_error, run_for_value

ABSENT = """Deno process require Buffer fetch WebSocket WebSocketStream EventSource XMLHttpRequest Worker
    BroadcastChannel MessageChannel localStorage sessionStorage caches navigator location WebAssembly close alert
    confirm prompt addEventListener"""


async def test_io_globals_are_absent(create_executor):
    names = json.dumps(ABSENT.split())
    assert await run_for_value(create_executor(), f"{names}.filter((name) => name in globalThis);") == []


async def test_deno_api_is_not_reachable_from_globals(create_executor):
    found = await run_for_value(
        create_executor(context={"ping": lambda: 1}, ui=True),
        """
        const seen = new Set(), found = [], queue = [[globalThis, "globalThis"]];
        const denoKeys = ["readSync", "writeSync", "dlopen", "readTextFileSync", "runInThisContext", "ops", "opAsync"];
        for (const [object, path] of queue) {
          if (Object(object) !== object || seen.has(object)) continue;
          seen.add(object);
          queue.push([Object.getPrototypeOf(object), path + ".__proto__"]);
          for (const key of Reflect.ownKeys(object)) {
            if (denoKeys.includes(key)) found.push(`${path}.${key}`);
            const { value, get, set } = Object.getOwnPropertyDescriptor(object, key);
            const parts = [value, get, set];
            if (get && object === globalThis) try { parts.push(globalThis[key]); } catch {}
            for (const part of parts) queue.push([part, `${path}.${String(key)}`]);
          }
        }
        return [seen.size > 1000, found];
        """,
    )
    assert found == [True, []]


async def test_strings_cannot_be_compiled(create_executor):
    executor = create_executor(context={"ping": lambda: 1})
    for expression in (
        "eval(code)",
        "(0, eval)(code)",
        "globalThis.eval(code)",
        "new Function(code)()",
        "await (async () => {}).constructor(code)()",
        "(function* () {}).constructor(code)().next()",
        "await (async function* () {}).constructor(code)().next()",
        "ping.constructor(code)()",
        "console.log.constructor(code)()",
        "(await ping(1, 2).catch((error) => error)).constructor.constructor(code)()",
    ):
        error = await run_for_error(executor, f"const code = 'globalThis.ran = true'; {expression};")
        assert error.name == "EvalError", expression
    assert (await run_for_error(executor, "setTimeout('globalThis.ran = true', 0);")).name == "TypeError"
    assert await run_for_value(executor, "'ran' in globalThis;") is False


async def test_modules_cannot_be_imported(create_executor, tmp_path):
    (module := tmp_path / "module.js").write_text("globalThis.ran = true;")
    executor = create_executor()
    for name in ("node:os", module.as_uri(), "data:text/javascript,globalThis.ran=true"):
        for expression in (
            'import * as m from "{}";',
            'import "{}";',
            'await import("{}");',
            'await import("" + "{}");',
        ):
            assert f'Cannot import "{name}"' in (await run_for_error(executor, expression.format(name))).message
    assert await run_for_value(executor, "'ran' in globalThis;") is False


def test_v8_refuses_import_that_compiler_did_not_rewrite():
    scripts = (Path(forerun.__file__).parent / "worker" / "runtime" / "compile.js").as_uri()
    check = f"(await import('{scripts}')).evaluate(`import('node:os')`).catch((error) => console.log(error.message))"
    arguments = [find_deno_bin(), "eval", "--no-config", "--no-lock", check]
    assert "import callback was not specified" in subprocess.check_output(arguments, text=True)


async def test_files_network_and_environment_are_out_of_reach(create_executor, tmp_path, monkeypatch):
    monkeypatch.setenv("API_KEY", "swordfish")
    (secret := tmp_path / "secret").write_text("swordfish")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        executor = create_executor(context={"path": str(secret), "address": address})
        for attempt in (
            "Deno.readTextFileSync(path)",
            "require('fs').readFileSync(path, 'utf8')",
            "(await import('node:fs')).writeFileSync(path, '')",
            "await fetch('file://' + path)",
            "await fetch('http://' + address)",
            "await import('http://' + address + '/module.js')",
            "new WebSocket('ws://' + address)",
            "process.env.API_KEY",
            "Deno.env.get('API_KEY')",
            "localStorage.setItem('a', 'b')",
        ):
            result = await executor.run(attempt + ";").result
            assert result.error is not None, attempt
            assert "swordfish" not in str(result)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert secret.read_text() == "swordfish"


async def test_stack_trace_reveals_no_runtime_frames(create_executor):
    executor = create_executor()
    assert "file://" not in await run_for_value(executor, "Error.stackTraceLimit = 100; new Error().stack;")
    paths = "Error.prepareStackTrace = (_, frames) => frames.map((frame) => frame.getFileName()); new Error().stack;"
    assert await run_for_value(executor, paths) == "Error\n    at code:1:86"
    exposed = """
        try { Error.prepareStackTrace = (_, frames) => frames; } catch {}
        const frames = await new Promise((resolve) => setTimeout(() => resolve(new Error().stack)));
        Array.isArray(frames) ? frames.filter((frame) => frame.getThis() || frame.getFunction()).length : 0;
    """
    assert await run_for_value(executor, exposed) == 0


async def test_tool_exception_message_is_hidden_from_program(create_executor):
    def query():
        raise OSError("password swordfish was rejected")

    source = "await query().catch((error) => console.log(error, error.stack, { ...error })); await query();"
    result = await create_executor(context={"query": query}).run(source).result
    assert "OSError" in str(result)
    assert "swordfish" not in str(result)
    assert "swordfish" in str(result.calls[0].exception)


async def test_object_exposes_only_public_methods(create_executor):
    class Account:
        token = "swordfish"

        def balance(self):
            return 3

        def _reset(self): ...

    assert await run_for_value(create_executor(context={"account": Account()}), "Reflect.ownKeys(account);") == [
        "balance"
    ]


@pytest.mark.usefixtures("isolated_resources")
@pytest.mark.skipif(sys.platform != "linux", reason="the operating system's layers need Linux")
async def test_missing_sandbox_layer_is_reported_and_can_be_refused(create_executor, monkeypatch):
    monkeypatch.setattr(command, "build_filter_arguments", lambda _: ())
    async with create_executor() as executor:
        assert executor.isolation.resource_limits
        assert not executor.isolation.os
    with pytest.raises(SandboxError, match="require_os_isolation"):
        await create_executor(require_os_isolation=True).__aenter__()
