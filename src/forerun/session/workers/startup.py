"""Acquires a worker that suits a session."""

import asyncio

from forerun import threads
from forerun.journal.entries import Configured
from forerun.journal.history import History
from forerun.sandbox import Worker, WorkerPool, acquire_worker
from forerun.sandbox.isolation import check_isolation
from forerun.session.pool import build_worker_spec
from forerun.session.session_state import SessionState


async def acquire_session_worker(
    session: SessionState, pool: WorkerPool | None, history: History
) -> tuple[Worker, bool]:
    """Return a worker with every feature that the session uses or has used, and whether it has the predictor."""
    options, registry = session.options, session.registry
    configurations = [session.configuration, *(step for step in history.steps if isinstance(step, Configured))]
    has_ui = any(configuration.has_ui for configuration in configurations)
    has_predictor = bool(pool) or has_ui or any(configuration.has_prefetch for configuration in configurations)
    warmup = asyncio.ensure_future(threads.call(registry.warm, in_thread=True)) if registry.tools else None
    worker = None
    try:
        if pool:
            worker = await pool.acquire()
            check_isolation(worker.isolation, options.require_os_isolation)
        else:
            spec = build_worker_spec(options.max_memory, has_ui=has_ui, has_predictor=has_predictor)
            worker = await acquire_worker(spec, require_os_isolation=options.require_os_isolation)
        if warmup:
            await warmup
    except BaseException:
        if warmup:
            warmup.cancel()
        if worker:
            await worker.aclose()
        raise
    return worker, has_predictor
