"""The structure of the worker's source."""

import re

import pytest

from forerun.sandbox import bundles
from forerun.sandbox.bundles import WORKER_DIRECTORY

CORE_LAYERS = ["platform", "protocol", "runtime", "interpreter", "tools", "run"]
SOURCES = [path for path in WORKER_DIRECTORY.rglob("*.js") if "vendor" not in path.parts]


def get_imports(path):
    specifiers = re.findall(r'^(?:import|export)\b[^;]*?"(\.[^"]+)";', path.read_text(), re.MULTILINE)
    return [(path.parent / specifier).resolve() for specifier in specifiers]


def get_layer(path):
    return path.relative_to(WORKER_DIRECTORY).parts[0]


def collect_modules(path, importers=()):
    assert path not in importers, f"import cycle: {[module.name for module in (*importers, path)]}"
    return {path}.union(*(collect_modules(imported, (*importers, path)) for imported in get_imports(path)))


def test_core_imports_go_one_way():
    imports = [(path, imported) for path in SOURCES for imported in get_imports(path) if get_layer(path) in CORE_LAYERS]
    assert len(imports) > 100
    for path, imported in imports:
        assert get_layer(imported) in CORE_LAYERS[: CORE_LAYERS.index(get_layer(path)) + 1], (
            f"{path} imports {imported}"
        )


def test_plain_worker_loads_exactly_the_core_without_cycles():
    modules = collect_modules(WORKER_DIRECTORY / "main.js") - {WORKER_DIRECTORY / "main.js"}
    assert modules == {path for path in SOURCES if get_layer(path) in CORE_LAYERS}


def test_only_one_module_uses_deno():
    users = [path for path in SOURCES if re.search(r"\bDeno(\.\w|\[|\))", re.sub(r"//.*| \* .*", "", path.read_text()))]
    assert users == [WORKER_DIRECTORY / "platform" / "deno.js"]


@pytest.mark.parametrize("script", sorted(WORKER_DIRECTORY.glob("main*.js")), ids=lambda script: script.name)
def test_bundle_is_used_only_while_it_matches_the_source(script, monkeypatch):
    assert bundles.select_script(script).name.endswith(".bundle.js")
    monkeypatch.setattr(bundles, "compute_source_checksum", lambda: "edited")
    assert bundles.select_script(script) == script


@pytest.mark.usefixtures("isolated_resources")
async def test_worker_runs_from_its_modules_without_a_bundle(create_executor, monkeypatch):
    monkeypatch.setattr(bundles, "compute_source_checksum", lambda: "edited")
    result = await create_executor(context={"double": lambda n: n * 2}).run("\nawait double(2);").result
    assert (result.value, result.calls[0].line) == (4, 2)
