"""Each layer is effective with the others removed. The targets are this test's own files, servers and processes."""

import asyncio
import gc
import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from forerun.sandbox import Isolation, SandboxError, command, isolation, process
from tests.support.scripted_worker import ScriptedWorker

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the operating system's layers need Linux")

ATTEMPTS = {
    "read": "Deno.readTextFileSync(t.secret)",
    "list": "[...Deno.readDirSync(t.directory)]",
    "write": "Deno.writeTextFileSync(t.directory + '/new', 'x')",
    "remove": "Deno.removeSync(t.spare)",
    "environ": "Deno.readFileSync(`/proc/${t.pid}/environ`)",
    "tcp": "await Deno.connect({ hostname: '127.0.0.1', port: t.tcp })",
    "listen": "Deno.listen({ hostname: '127.0.0.1', port: 0 })",
    "program": "new Deno.Command('/bin/sh', { args: ['-c', ':'] }).outputSync()",
    "stat": "Deno.statSync(t.secret)",
    "chmod": "Deno.chmodSync(t.secret, 0o600)",
    "udp": "await Deno.listenDatagram({ transport: 'udp', hostname: '127.0.0.1', port: 0 })"
    ".send(new Uint8Array(1), { transport: 'udp', hostname: '127.0.0.1', port: t.udp })",
    "unix": "await Deno.connect({ transport: 'unix', path: t.unix })",
    "itself": "new Deno.Command(t.deno, { args: ['--version'], cwd: '/', stdin: 'inherit' }).outputSync()",
    "signal": "Deno.kill(t.pid, 'SIGCONT')",
}
LANDLOCK_ALWAYS_STOPS = {"read", "list", "write", "remove", "environ", "program"}


@pytest.fixture
def targets(tmp_path_factory):
    directory = tmp_path_factory.mktemp("t")
    (directory / "secret").write_text("secret")
    (directory / "spare").write_text("spare")
    with ExitStack() as stack:
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        unix = stack.enter_context(socket.create_server(str(directory / "unix"), family=socket.AF_UNIX))
        other_process = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={}))
        yield {
            **{name: str(directory / name) for name in ("secret", "spare")},
            "directory": str(directory),
            "tcp": tcp.getsockname()[1],
            "udp": udp.getsockname()[1],
            "unix": unix.getsockname(),
            "pid": other_process.pid,
            "deno": process.find_deno(),
        }


@pytest.fixture
def remove_layers(monkeypatch):
    from forerun.sandbox import linux

    def build_unrestricted_command(*arguments):
        deno, _, *flags = command.build_command(*arguments)
        return [deno, "run", "--allow-all", *(flag for flag in flags if not flag.startswith(("--allow-", "--deny-")))]

    def remove_layers(*layers):
        monkeypatch.setattr(command, "_DENO_FLAGS", (*command._DENO_FLAGS, "--unstable-net"))
        if "deno" in layers:
            monkeypatch.setattr(process, "build_command", build_unrestricted_command)
        if "landlock" in layers:
            monkeypatch.setattr(linux, "_restrict_thread", lambda *_: False)
        if "seccomp" in layers:
            monkeypatch.setattr(command, "build_filter_arguments", lambda _: ())
        if "limits" in layers:
            monkeypatch.setattr(process.Process, "limit_resources", lambda _: False)

    return remove_layers


async def find_successful_attempts(targets, required_layer=None):
    succeeded = set()
    for name, attempt in ATTEMPTS.items():
        async with await ScriptedWorker.start() as scripted:
            if required_layer and not getattr(scripted.worker.isolation, required_layer):
                pytest.skip(f"this kernel does not provide {required_layer}")
            response = await scripted.run_source(f"const t = {json.dumps(targets)}; {attempt};")
            if response == ["ok", None]:
                succeeded.add(name)
    return succeeded


async def test_every_attempt_succeeds_without_layers(remove_layers, targets):
    remove_layers("deno", "landlock", "seccomp", "limits")
    assert await find_successful_attempts(targets) == set(ATTEMPTS)


async def test_deno_permissions_alone_block_every_attempt(remove_layers, targets):
    remove_layers("landlock", "seccomp", "limits")
    assert await find_successful_attempts(targets) == set()


async def test_os_layers_alone_block_every_attempt(remove_layers, targets):
    remove_layers("deno")
    assert await find_successful_attempts(targets, required_layer="os") == set()


async def test_seccomp_alone_blocks_every_attempt(remove_layers, targets):
    remove_layers("deno", "landlock", "limits")
    assert await find_successful_attempts(targets, required_layer="seccomp") == set()


async def test_landlock_alone_blocks_file_access(remove_layers, targets):
    remove_layers("deno", "seccomp", "limits")
    assert not await find_successful_attempts(targets, required_layer="landlock") & LANDLOCK_ALWAYS_STOPS


async def test_worker_retains_no_permission():
    names = json.dumps(["read", "write", "net", "env", "sys", "run", "ffi", "import"])
    async with await ScriptedWorker.start() as scripted:
        granted = (
            f"return {names}.filter((name) => Deno.permissions.requestSync({{ name }}).state !== 'denied').join();"
        )
        assert await scripted.run_source(granted) == ["ok", ""]


async def test_worker_inherits_no_variable_or_descriptor(monkeypatch, tmp_path):
    monkeypatch.setenv("API_KEY", "secret")
    with open(tmp_path / "open", "w") as file:
        os.set_inheritable(file.fileno(), True)
        async with await ScriptedWorker.start() as scripted:
            child = psutil.Process(scripted.worker.pid)
            assert not {"API_KEY", "PATH"} & set(child.environ())
            assert child.open_files() == []


async def test_engine_features_work_under_all_layers():
    async with await ScriptedWorker.start() as scripted:
        assert await scripted.run_source("""
            await new Promise((resolve) => setTimeout(resolve, 700)); // past what Deno sets up late
            await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign"]);
            const digest = await crypto.subtle.digest("SHA-256", crypto.getRandomValues(new Uint8Array(8)));
            const hour = new Date(0).toLocaleTimeString("de", { timeZone: "Asia/Tokyo" });
            const recurse = () => recurse() + 1;
            try { recurse(); } catch (error) { return [digest.byteLength, hour, error.name].join(); }
        """) == ["ok", "32,09:00:00,RangeError"]


async def test_python_is_not_confined_along_with_the_worker(tmp_path):
    async with await ScriptedWorker.start():
        assert (tmp_path / "here").write_text("x") == 1
        assert await asyncio.to_thread((tmp_path / "there").write_text, "x") == 1
        assert gc.isenabled()


@pytest.mark.parametrize("layer", ["landlock", "seccomp"])
async def test_missing_layer_is_logged_once_or_refused(remove_layers, layer, caplog):
    remove_layers(layer)
    isolation._warn_once.cache_clear()
    for _ in range(2):
        async with await ScriptedWorker.start() as scripted:
            assert not getattr(scripted.worker.isolation, layer)
    (record,) = caplog.records
    assert (record.name, record.levelname) == ("forerun", "WARNING")
    assert f"{layer}=False" in record.getMessage()
    with pytest.raises(SandboxError, match=f"require_os_isolation.*{layer}=False"):
        await ScriptedWorker.start(require_os_isolation=True)


async def test_rejected_filter_is_not_reported_as_active(monkeypatch):
    number, program = command.build_filter_arguments(os.uname().machine)
    monkeypatch.setattr(
        command, "build_filter_arguments", lambda _: (number, program[:16])
    )  # has no return instruction
    async with await ScriptedWorker.start() as scripted:
        assert not scripted.worker.isolation.seccomp
        assert await scripted.run_source("return Deno.permissions.querySync({ name: 'ffi' }).state;") == [
            "ok",
            "prompt",
        ]


def test_os_property_requires_every_layer():
    assert Isolation(landlock=True, seccomp=True, resource_limits=True).os
    assert not Isolation(landlock=True, seccomp=True).os
