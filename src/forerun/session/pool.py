"""Which worker a session needs, and the public pool of such workers."""

from functools import cache

from forerun.journal.entries import Configured
from forerun.protocol.host_messages import WarmUp, encode_message
from forerun.sandbox import WorkerPool, WorkerSpec, check_max_memory
from forerun.sandbox.bundles import WORKER_DIRECTORY
from forerun.session.deferred_imports import import_run_modules, schedule_run_module_imports

DEFAULT_MAX_MEMORY = 512 * 2**20

# V8 compiles each function of the runtime on first use, so this program exercises the common paths.
_WARMUP_SOURCE = "const a = await echo([1]); for (const b of a) console.log({ b }, `${b}`); a.map((b) => b + 1);"


class Pool(WorkerPool):
    """Keeps `size` workers ready, and never has more than `max_workers` in total. Each serves one session only.

    When the pool is full, the session that has been idle longest gives up its worker and is restored on demand. If no
    worker becomes free within `timeout` seconds, starting a session raises `PoolTimeoutError`.

    A pool belongs to one event loop. Closing it ends all of its workers, including those in use.
    """

    def __init__(
        self,
        *,
        size: int = 4,
        max_workers: int | None = None,
        max_memory: int | None = DEFAULT_MAX_MEMORY,
        require_os_isolation: bool = False,
        timeout: float | None = 30,
    ) -> None:
        check_max_memory(max_memory)
        spec = build_worker_spec(max_memory, has_ui=True, has_predictor=True)
        super().__init__(
            spec, size=size, max_workers=max_workers, timeout=timeout, require_os_isolation=require_os_isolation
        )


@cache
def build_worker_spec(max_memory: int | None, *, has_ui: bool, has_predictor: bool) -> WorkerSpec:
    """A worker cannot load modules once it is confined, so its entry script decides its features."""
    script_name = "main_ui.js" if has_ui else "main_prefetch.js" if has_predictor else "main.js"
    return WorkerSpec(WORKER_DIRECTORY / script_name, max_memory, _build_warmup, on_spawn=schedule_run_module_imports)


@cache
def _build_warmup() -> bytes:
    import_run_modules()
    from forerun.session.source_compiler import SourceCompiler
    from forerun.session.source_reader import join_instructions

    compiler = SourceCompiler(Configured("", "", has_prefetch=False, has_ui=False, timeout=None, payload=b""))
    compiler.feed(_WARMUP_SOURCE)
    compiler.add_boundary("proven")
    payload = join_instructions(compiler.compile_events(), compiler.compile_end())
    compiler.close()
    return encode_message(WarmUp(payload))
