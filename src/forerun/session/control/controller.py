"""Starts, stops and finishes one run, through the states of `session/state.py`."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Coroutine
from typing import Any, Protocol, Self

from forerun.journal import entries
from forerun.journal.history import RecordedRun
from forerun.protocol import host_messages as host
from forerun.protocol import worker_messages as worker
from forerun.protocol.framing import ProtocolError
from forerun.sandbox import Exit, Worker
from forerun.session import error_messages
from forerun.session.calls.scheduler import CallScheduler
from forerun.session.control.dispatch import dispatch_message
from forerun.session.control.link import WorkerLink
from forerun.session.control.source import RunSource
from forerun.session.control.suspension import Suspension
from forerun.session.control.ui_actions import UiActionQueue
from forerun.session.control.watchdog import Watchdog
from forerun.session.records import RunError
from forerun.session.reporting.result_builder import ResultBuilder
from forerun.session.result import Result
from forerun.session.session_state import SessionState
from forerun.session.source_compiler import SourceCompiler
from forerun.session.state import RUN_TRANSITIONS, RunState, RunTrigger, SourceState, StateMachine
from forerun.syntax import Source

# For the worker to unwind before it is killed, and for cancelled tools and the stream to close.
_STOP_TIMEOUT_SECONDS = 1.0
# Every later restore would repeat the computation, so a stored run that exceeds a longer `timeout` is rolled back.
_MAX_REPLAYED_TIMEOUT_SECONDS = 5.0

_logger = logging.getLogger("forerun")
_active_runs: set[RunController] = set()  # The event loop references workers weakly, and a caller may drop its Run.


class RunScheduler(Protocol):
    def release_run(self, run: RunController) -> None: ...
    def requeue_run(self, run: RunController) -> None: ...
    def schedule_runs(self) -> None: ...
    def update_idle_state(self) -> None: ...
    async def release_waiting_worker(self) -> None: ...


class RunController(StateMachine[RunState, RunTrigger]):
    def __init__(
        self,
        session: SessionState,
        scheduler: RunScheduler,
        start: entries.RunStarted,
        text: Source,
        compiler: SourceCompiler | None,
    ) -> None:
        super().__init__(RUN_TRANSITIONS, RunState.QUEUED)
        self.session = session
        self.scheduler = scheduler
        self.is_handler = start.is_handler
        self.is_journaled = False
        """The journal has the run's start, and must get its end."""
        self.host_error: BaseException | None = None
        self.link = WorkerLink(session.journal)
        self.source: RunSource = RunSource(self, compiler)
        self.report: ResultBuilder = ResultBuilder(session, text, start.start_time_ms, is_handler=start.is_handler)
        self.calls: CallScheduler = CallScheduler(session, self.report, start.seed, self)
        self.watchdog: Watchdog = Watchdog(session.options, self._has_no_pending_input, self._stop_at_limit)
        self.actions: UiActionQueue = UiActionQueue()
        self.suspension: Suspension = Suspension(self)
        self._loop = asyncio.get_running_loop()
        self._seed = start.seed
        self._tasks: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._finished = asyncio.Event()
        self._can_requeue = True

    @classmethod
    def create(cls, session: SessionState, scheduler: RunScheduler, *, is_handler: bool) -> Self:
        compiler = SourceCompiler(session.configuration)
        start = entries.RunStarted(0, time.time() * 1000, os.urandom(32).hex(), is_handler, False)
        _active_runs.add(run := cls(session, scheduler, start, compiler.source, compiler))
        return run

    @classmethod
    async def restore(cls, session: SessionState, scheduler: RunScheduler, recorded: RecordedRun) -> Self:
        text = Source()
        text.append("".join(entry.text for entry in recorded.source))
        run = cls(session, scheduler, recorded.start, text, None)
        await run.suspension.restore(recorded)
        return run

    # From the caller

    def send_action(self, payload: bytes) -> asyncio.Future[worker.ActionAck | None]:
        self.report.is_awaiting_user = False
        self.link.send_message(host.UiAction(payload), [entries.ActionReceived(payload)])
        ack = self.actions.expect_ack()
        self.suspension.mark_busy()
        return ack

    def stop(self, error: RunError | None = None) -> None:
        """End the run, and keep the worker if it unwinds in time. Without `error`, the source's error is the cause."""
        is_cancelled = error is not None and error.type == "cancelled"
        if self.state is RunState.SUSPENDED:
            self.fire(RunTrigger.RESUME)
        if self.state is not RunState.QUEUED and not self.allows(RunTrigger.STOP):
            return self.calls.close(interrupts_tools=True) if is_cancelled else None
        self.report.set_stop_error(error)
        self.source.cancel_reading()
        if self.state is RunState.QUEUED:
            return self._end()
        self.fire(RunTrigger.STOP)
        self.record_failure(error)
        self.watchdog.stop()
        self.calls.close(interrupts_tools=is_cancelled)
        if self.link.is_open:
            return self.request_stop()
        self.link.clear_outbox()
        return self.suspension.mark_busy()

    def close(self) -> None:
        """The executor is closing. A run that only waits stays unfinished in the journal; any other is cancelled."""
        is_awaiting_user = self.report.is_awaiting_user and self.source.state is SourceState.VALIDATED
        has_form = self.session.journal.is_durable and is_awaiting_user and not self.calls.table.pending_count
        if not (self.is_journaled and self.allows(RunTrigger.END) and (has_form or not self.link.is_open)):
            return self.stop(error_messages.CANCELLED)
        self.is_journaled, self.session.journal.status = False, "suspended"
        self.calls.pause()
        self.close_channel(self.report.build_partial_result([], error_messages.LEFT_UNFINISHED))
        return self._end()

    async def wait_until_inactive(self) -> None:
        """Wait until the run has finished or has published its suspension."""
        if self.report.channel.outcome is None:
            await self.report.channel.wait_closed()
        if self.state in (RunState.STOPPING, RunState.CLOSING):  # It was abandoned after its channel had closed.
            await self._finished.wait()

    # From the worker manager

    def start(self, process: Worker) -> None:
        session = self.session
        session.last_run_id += 1
        session.run_count += self._can_requeue and not self.is_handler
        session.journal.status, self.is_journaled = "running", True
        fields = session.last_run_id, time.time() * 1000, self._seed, self.is_handler, session.has_last_run_failed
        session.journal.append(entries.RunStarted(*fields))
        self.fire(RunTrigger.START)
        self.link.worker, self.link.unanswered = process, [] if self._can_requeue else None
        self.link.open(host.StartRun(*fields))
        self.watchdog.start(process)
        self.report.add_restored_patches()
        if self.source.state is SourceState.FAILED:
            self.source.start_draining()
        if self.source.task and self.source.task.done():
            self.source.close_compiler()  # While the worker computes, instead of before the result.

    def handle_message(self, message: worker.WorkerMessage) -> None:
        if self.link.is_open:
            self.link.unanswered = None
            self.watchdog.has_received_message = True
            if self.suspension.is_idle:
                self.suspension.mark_busy()
            dispatch_message(self, message)
        elif not self.allows(RunTrigger.END):
            raise ProtocolError(f"{type(message).__name__} is not allowed in {self.state}")
        elif isinstance(message, worker.ViewUpdate):
            dispatch_message(self, message)
        else:
            self.link.hold_message(message)

    def handle_run_ended(self, message: worker.RunEnded) -> None:
        if self.source.state is SourceState.FAILED:
            self.stop()
        elif self.state is not RunState.STOPPING and (message.was_stopped or not self._has_no_pending_input()):
            raise ProtocolError("RunEnded arrived before the source and the calls had ended")
        self.session.handle_run_end(message)
        self._end()

    def handle_exit(self, exit_: Exit) -> None:
        """The worker has ended in the middle of this run, or could not restore it."""
        if not self.allows(RunTrigger.END):
            return None
        if self.session.journal.is_replayable and exit_.reason == "died":
            if self.suspension.is_idle:
                return self.suspension.detach()
            if self.link.unanswered is not None and self.allows(RunTrigger.REQUEUE):
                return self._requeue()
        self.host_error = exit_.error
        self.stop(error_messages.build_exit_error(exit_, self.session.options.max_memory))
        self.report.stop_offset, self.report.is_rolled_back = None, True  # It may have run further than it reported.
        self.actions.settle_all(worker.ActionAck(None))  # Sending them again could repeat their handlers.
        if self.session.ui and not self.session.journal.is_replayable:
            self.report.add_patches(self.session.ui.reset())
        return self._end()

    def handle_startup_error(self, exception: BaseException) -> None:
        if self.state is RunState.QUEUED:
            self.stop(error_messages.build_startup_error(exception))
        elif self.state is RunState.STOPPING and self.report.channel.outcome is None:
            self.report.is_rolled_back = True
            self._end()
        elif self.suspension.needs_worker:
            self.suspension.handle_startup_error(exception)

    # For the run's parts

    def send_message(self, message: host.HostMessage) -> None:
        if self.link.is_open and self.state is not RunState.STOPPING:
            self.link.send_message(message)

    def probe_if_blocked(self) -> None:
        if self.suspension.is_blocked():
            self.link.send_probe()

    def request_stop(self) -> None:
        self.link.send_message(host.StopRun())
        self.start_timer(_STOP_TIMEOUT_SECONDS, self.kill_worker)

    def kill_worker(self) -> None:
        if self.link.worker:
            self.link.worker.kill()

    def record_failure(self, error: RunError | None) -> None:
        if error and self.is_journaled:
            journal = self.session.journal
            journal.append(entries.RunFailed(error.type, error.message, error.name, error.line, error.column))
            journal.schedule_commit()

    def open_channel(self, *, is_background: bool) -> None:
        self.report.open_channel(is_background=is_background)
        _active_runs.add(self)

    def close_channel(self, outcome: Result | BaseException) -> None:
        _active_runs.discard(self)
        self.report.channel.close(outcome)

    def start_timer(self, seconds: float, callback: Callable[[], None]) -> None:
        """Replace the deadline of the current state: DRAINING or STOPPING."""
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_later(seconds, callback)

    def start_task(self, coroutine: Coroutine[Any, Any, None]) -> None:
        task = asyncio.Task(coroutine, loop=self._loop, eager_start=True)
        if not task.done():
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    # Ending

    def _has_no_pending_input(self) -> bool:
        return self.source.state is not SourceState.STREAMING and not self.calls.table.pending_count

    def _stop_at_limit(self, error: RunError) -> None:
        self.stop(error)
        is_expensive = error.type == "timeout" and (self.session.options.timeout or 0) > _MAX_REPLAYED_TIMEOUT_SECONDS
        if is_expensive and self.session.journal.is_durable:
            self.kill_worker()

    def _requeue(self) -> None:
        self.session.journal.append(entries.RunFinished(True, False, False, ""))
        self.is_journaled = self._can_requeue = False
        self.suspension.detach()
        self.fire(RunTrigger.REQUEUE)
        self.scheduler.requeue_run(self)

    def _end(self) -> None:
        self.fire(RunTrigger.END)
        self.link.detach()
        self.link.clear_outbox()
        self.actions.settle_all(None)
        self.watchdog.stop()
        if self._timer:
            self._timer.cancel()
        self.start_task(self._finish())

    async def _finish(self) -> None:
        try:
            await self._wait_for_tasks()
            result = await self.report.build_final_result(has_unmounted_jsx=self.source.has_unmounted_jsx)
            if self.is_journaled:
                await self.report.commit_result(result)
            outcome = self.host_error or result
        except Exception as error:
            outcome = error
        except asyncio.CancelledError:
            outcome = RuntimeError("The event loop was shut down before the run had finished.")
        if isinstance(outcome, BaseException):
            _logger.error("A run failed because of an error in the host", exc_info=outcome)
        self.source.close_compiler()
        self.fire(RunTrigger.FINISH)
        self.close_channel(outcome)
        self._finished.set()
        self.scheduler.release_run(self)

    async def _wait_for_tasks(self) -> None:
        if self.is_journaled:
            self.calls.close(interrupts_tools=False)
            await self.calls.table.wait_until_empty()
        if tasks := [task for task in (self.source.task, *self.calls.tasks) if task and not task.done()]:
            await asyncio.wait(tasks, timeout=_STOP_TIMEOUT_SECONDS)
        await self.source.close_stream()
