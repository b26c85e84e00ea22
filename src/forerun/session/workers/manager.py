"""Owns a session's worker: starts and restores it on demand, lends it to one run at a time, releases it when idle."""

import asyncio
import logging
from collections import deque
from functools import partial
from typing import TYPE_CHECKING

from forerun.journal import JournalError
from forerun.journal.entries import Configured, ContextSet, VariableSet
from forerun.journal.history import History
from forerun.protocol.framing import Header, ProtocolError
from forerun.protocol.host_messages import PollResponse, SetContext, Setup, SetVariable, encode_message
from forerun.protocol.worker_messages import Poll, VariableValue, decode_message
from forerun.sandbox import Exit, Isolation, SandboxError, Worker, WorkerPool
from forerun.session import error_messages
from forerun.session.deferred_imports import import_run_modules
from forerun.session.session_state import SessionState
from forerun.session.state import RunState
from forerun.session.workers.idle_timer import IdleTimer
from forerun.session.workers.startup import acquire_session_worker
from forerun.session.workers.variable_requests import VariableRequests

if TYPE_CHECKING:
    from forerun.session.control.controller import RunController
    from forerun.session.workers.replay import Replay

# A worker that restored a suspended run stays this long, since `resume` usually follows.
_SUSPENDED_IDLE_TIMEOUT_SECONDS = 1.0
# A restore repeats the session's computation, so a session without a store keeps a worker that has computed for longer.
_MAX_RELEASED_CPU_SECONDS = 2.0
_MAX_RESTORE_ATTEMPTS = 3  # A worker may be killed from outside while it replays.
_POLL_RESPONSE = encode_message(PollResponse())

_logger = logging.getLogger("forerun")


class WorkerManager:
    def __init__(self, session: SessionState, pool: WorkerPool | None) -> None:
        self.current_run: RunController | None = None
        """The run that has started and not finished. It may be suspended, and may have released its worker."""
        self.queued_runs: deque[RunController] = deque()
        self.isolation: Isolation | None = None
        self.is_open = not session.journal.is_durable
        """The journal has been read, so that `current_run` is known."""
        self.is_closed = False
        self._session = session
        self._pool = pool
        self._worker: Worker | None = None
        self._has_predictor = False
        self._configuration: Configured | None = None
        self._context: ContextSet | None = None
        self._startup: asyncio.Task[None] | None = None
        self._startup_waiter_count = 0
        self._replay: Replay | None = None
        self._requests = VariableRequests()
        self._live_workers: set[Worker] = set()
        self._idle_timer = IdleTimer(pool, self._should_release, self._drop_worker)

    async def get_worker(self) -> Worker:
        """Return the worker, after starting and restoring one if necessary."""
        self._startup_waiter_count += 1
        try:
            while not (self._worker and self._worker.is_alive):
                if self.is_closed:
                    raise RuntimeError("The executor is closed.")
                if self._worker:
                    await self._worker.aclose()
                    await asyncio.sleep(0)
                    continue
                startup = self._start_worker()
                await asyncio.wait([startup])  # Unlike `await startup`, this leaves it running on cancellation.
                if not startup.cancelled():
                    startup.result()
            return self._worker
        finally:
            self._startup_waiter_count -= 1
            self.update_idle_state()

    async def read_variable(self, name: str | None) -> VariableValue:
        """Request one variable, or with no `name` the list of all."""
        has_retried = False
        while True:
            worker = await self.get_worker()
            self._configure_worker(worker)
            self._idle_timer.set_busy()
            try:
                response = await self._requests.send_request(
                    worker, name, self._session.options.timeout, self._is_watched
                )
            finally:
                self.update_idle_state()
            if isinstance(response, VariableValue):
                return response
            if has_retried or response.reason != "died" or not self._session.journal.is_replayable:
                raise SandboxError(f"The worker ended while it read a variable: {response.detail}")
            has_retried = True

    async def write_variable(self, entry: VariableSet) -> None:
        worker = await self.get_worker()
        self._configure_worker(worker)
        self._session.journal.append(entry)
        worker.send(encode_message(SetVariable(entry.name, entry.payload)))
        await self._session.journal.commit()

    async def release_worker(self) -> bool:
        """Return whether the session is now without a worker."""
        if self._can_release():
            self._drop_worker()
        is_released = not (self._worker or self._startup)
        if is_released:
            await self._close_workers()
        return is_released

    async def release_waiting_worker(self) -> None:
        if not self.queued_runs and self._should_release():
            await self.release_worker()

    def handle_registry_change(self) -> None:
        if self._worker and self._session.configuration.has_prefetch and not self._has_predictor:
            if self._can_release():
                self._drop_worker()
            else:
                self._session.set_registry(self._session.registry, allows_prefetch=False)

    async def aclose(self) -> None:
        self.is_closed = True
        runs = [*self.queued_runs, *filter(None, [self.current_run])]
        for run in runs:
            run.close()
        try:
            if self._startup:
                self._startup.cancel()
                await asyncio.wait([self._startup])
            if not self._session.journal.is_durable:  # A stored run is given time to record where it stopped.
                await self._close_workers()
            for run in runs:
                await run.wait_until_inactive()
        finally:
            self._idle_timer.set_busy()
            self._idle_timer.cancel()
            try:
                await self._close_workers()
            finally:
                await self._session.journal.aclose()

    async def abort(self) -> None:
        """Close from another event loop or a forked process, which cannot drive this manager's runs."""
        self.is_closed = True
        await self._close_workers()

    # The queue of runs

    def enqueue_run(self, run: RunController) -> None:
        if run.state is RunState.QUEUED:
            self.queued_runs.append(run)
            self.schedule_runs()

    def requeue_run(self, run: RunController) -> None:
        self.current_run = None
        self.queued_runs.appendleft(run)

    def release_run(self, run: RunController) -> None:
        if run is self.current_run:
            self.current_run = None
            if run.report.is_rolled_back and self._session.ui and not self.is_closed:
                self._start_worker()  # The views still show what the run had done.
        elif run in self.queued_runs:
            self.queued_runs.remove(run)
            if self._pool and self._startup and not (self.queued_runs or self._startup_waiter_count):
                self._startup.cancel()  # Another session may need that worker.
        self.schedule_runs()

    def schedule_runs(self) -> None:
        """Let the next run start, or get the current run the worker that it needs."""
        if self.is_closed:
            return
        if run := self.current_run:
            if self.queued_runs:
                run.suspension.preempt()
                run.suspension.is_idle &= run.state is not RunState.STOPPING  # An earlier attempt found no worker.
            if run.suspension.needs_worker:
                self._start_worker()
        elif self.queued_runs and (error := self._session.journal.error):
            self.queued_runs[0].stop(error_messages.build_store_error(error))
        elif self.queued_runs and not self._worker:
            self._start_worker()
        elif self.queued_runs and self._worker and self._worker.is_alive:
            self._configure_worker(self._worker)
            self.current_run = self.queued_runs.popleft()
            self.current_run.start(self._worker)
        self.update_idle_state()

    # Starting and restoring

    def _start_worker(self) -> asyncio.Task[None]:
        if not self._startup:
            self._startup = asyncio.create_task(self._acquire_and_restore())
            self._startup.add_done_callback(self._handle_startup_result)
        return self._startup

    async def _acquire_and_restore(self) -> None:
        session, journal = self._session, self._session.journal
        if self.current_run and self.current_run.state is RunState.CLOSING:
            await self.current_run.wait_until_inactive()  # Only its last entry says whether it is replayed.
        attempt_count = 0
        while not self._worker:
            attempt_count += 1
            if not (journal.is_replayable or journal.is_durable):
                journal.clear()
            history = await journal.read_history()
            if not self.is_open:
                session.load_history(history)
                if history.unfinished_run:
                    import_run_modules()
                    from forerun.session.control.controller import RunController

                    self.current_run = await RunController.restore(session, self, history.unfinished_run)
                self.is_open = True
            worker, self._has_predictor = await acquire_session_worker(session, self._pool, history)
            self._live_workers.add(worker)
            self.isolation = worker.isolation
            try:
                await self._restore_worker(worker, history)
            except (JournalError, SandboxError) as error:
                if isinstance(error, SandboxError) and attempt_count < _MAX_RESTORE_ATTEMPTS:
                    continue
                if journal.is_durable or not history.steps:
                    raise
                _logger.warning("A session could not be restored, so its variables are lost: %s", error)
                journal.is_replayable = False
                self._handle_loss(Exit("died", "it could not be restored"))

    async def _restore_worker(self, worker: Worker, history: History) -> None:
        import_run_modules()
        from forerun.session.workers.replay import Replay

        session = self._session
        replay = self._replay = Replay(session, worker, history)
        worker.attach(partial(self._handle_frame, worker), partial(self._handle_exit, worker))
        if session.ui and history.steps:
            session.ui.start_replay()
        try:
            output = await replay.run()
        except BaseException:
            worker.kill()
            raise
        finally:
            self._replay = None
        if session.ui and history.steps:
            session.unreported_patches += session.ui.end_replay()
        if replay.last_run_end:
            session.handle_run_end(replay.last_run_end)
        self._worker, self._configuration, self._context = worker, history.configuration, history.context
        if self.current_run and history.unfinished_run:
            self.current_run.suspension.reattach(worker, output)
        self.schedule_runs()

    def _handle_startup_result(self, startup: asyncio.Task[None]) -> None:
        self._startup = None
        if not startup.cancelled() and (error := startup.exception()):
            runs, self.queued_runs = [*filter(None, [self.current_run]), *self.queued_runs], deque()
            for run in runs:
                run.handle_startup_error(error)
        self.schedule_runs()

    def _configure_worker(self, worker: Worker) -> None:
        """Send and journal the options and the context if they have changed. A started run keeps its own."""
        session = self._session
        if self.current_run:
            return
        if session.configuration is not self._configuration:
            if session.configuration != self._configuration:
                session.journal.append(session.configuration)
                worker.send(encode_message(Setup(session.configuration.payload)))
            self._configuration = session.configuration
        if not self._context or session.registry.manifest is not self._context.payload:
            context = ContextSet(session.registry.manifest)
            if context != self._context:
                session.journal.append(context)
                worker.send(encode_message(SetContext(context.payload)))
            self._context = context

    # The worker's output

    def _handle_frame(self, worker: Worker, header: Header, payload: bytes) -> None:
        message = decode_message(header, payload)
        if type(message) is Poll and (self.current_run or self._requests or self._replay):
            worker.send(_POLL_RESPONSE)
        elif self._replay:
            self._replay.handle_message(message)
        elif type(message) is VariableValue:
            self._requests.handle_response(message)
        elif self.current_run:
            self.current_run.handle_message(message)
        else:
            raise ProtocolError(f"{type(message).__name__} arrived between runs")

    def _handle_exit(self, worker: Worker, exit_: Exit) -> None:
        self._live_workers.discard(worker)
        if self._replay and self._replay.worker is worker:
            self._replay.handle_exit(exit_)
        elif worker is self._worker:
            self._idle_timer.set_busy()
            self._worker = None
            self._requests.handle_exit(exit_)
            self._handle_loss(exit_)
            self.schedule_runs()

    def _handle_loss(self, exit_: Exit) -> None:
        session = self._session
        session.variables_lost |= not session.journal.is_replayable
        if self.current_run and self.current_run.state is not RunState.CLOSING:
            self.current_run.handle_exit(exit_)
        elif session.ui and not session.journal.is_replayable:
            session.unreported_patches += session.ui.reset()

    # Releasing

    def update_idle_state(self) -> None:
        if self.is_closed or not (self._worker and self._can_release()):
            self._idle_timer.set_busy()
        elif self.current_run and self.current_run.state is RunState.SUSPENDED:
            self._idle_timer.set_idle(self._worker, _SUSPENDED_IDLE_TIMEOUT_SECONDS)
        else:
            self._idle_timer.set_idle(self._worker, self._session.options.idle_timeout)

    def _is_watched(self) -> bool:
        return bool(self.current_run and self.current_run.link.is_open)

    def _can_release(self) -> bool:
        is_busy = self.queued_runs or self._requests or self._startup_waiter_count
        if is_busy or (self.current_run and not self.current_run.suspension.is_idle):
            return False
        return self._worker is not None and self._session.journal.is_replayable

    def _should_release(self) -> bool:
        session, worker = self._session, self._worker
        if not (worker and self._can_release()) or (
            session.ui and session.ui.has_subscribers and session.ui.has_timers
        ):
            return False
        return session.journal.is_durable or worker.get_cpu_seconds() <= _MAX_RELEASED_CPU_SECONDS

    def _drop_worker(self) -> None:
        self._idle_timer.set_busy()
        worker, self._worker = self._worker, None
        if self.current_run:
            self.current_run.suspension.detach()
        if worker:
            worker.kill()

    async def _close_workers(self) -> None:
        for worker in list(self._live_workers):
            await worker.aclose()
