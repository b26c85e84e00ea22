"""The compiler and the worker agree on generated names."""

import re
from pathlib import Path

import forerun
from forerun import StreamingExecutor
from forerun.compiler import generated_names, units

PACKAGE = Path(forerun.__file__).parent


async def test_worker_defines_every_generated_global_and_activation_member(monkeypatch):
    names = [*generated_names.WORKER_GLOBALS, *generated_names.ACTIVATION_MEMBERS]
    members = [name.partition(".")[2] for name in generated_names.ACTIVATION_MEMBERS]
    checks = [f'typeof {name} !== "undefined"' for name in generated_names.WORKER_GLOBALS]
    checks += [f'"{member}" in {generated_names.ACTIVATION}' for member in members]
    # No program may spell these names, so the compiler is made to emit the checks.
    monkeypatch.setattr(
        "forerun.compiler.compiler.capture_value", lambda _: units.capture_value(f"[{','.join(checks)}]")
    )
    async with StreamingExecutor() as executor:
        result = await executor.run("0;").result
    assert dict(zip(names, result.value, strict=True)) == dict.fromkeys(names, True)


def test_compiler_spells_generated_names_only_in_the_table():
    paths = [*(PACKAGE / "compiler").glob("*.py"), *(PACKAGE / "syntax").rglob("*.py")]
    sources = {path.name: re.sub(r'(?s)""".*?"""|#.*?\n', "", path.read_text()) for path in paths}
    assert [name for name, source in sources.items() if "$fr$" in source and name != "await_probes.py"] == []
