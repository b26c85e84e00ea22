"""Lets a run that waits only for a decision or a user give up its worker, and continues it on the same or another one.

The worker must confirm with Idle that it has nothing left to do. From then on the journal describes the run exactly, so
a replay can recreate it. While a run is suspended, the messages of any worker that it has are held, not handled.
"""

import asyncio
import time
from typing import TYPE_CHECKING

from forerun.journal.history import RecordedRun
from forerun.protocol import host_messages as host
from forerun.protocol import worker_messages as worker
from forerun.protocol.framing import ProtocolError
from forerun.sandbox import Exit, Worker
from forerun.session import error_messages
from forerun.session.calls.scheduler import Decisions
from forerun.session.recorded_runs import build_error_record
from forerun.session.records import RunError
from forerun.session.state import RunState, RunTrigger, SourceState, SourceTrigger
from forerun.session.workers.replay import ReplayOutput

if TYPE_CHECKING:
    from forerun.session.control.controller import RunController

# A controller needs these even from the replayed part of its run.
_STATUS_MESSAGE_TYPES = (
    worker.SourceValidated,
    worker.SourceInvalid,
    worker.LateDeclaration,
    worker.LimitExceeded,
    worker.FatalError,
)


class Suspension:
    def __init__(self, run: RunController) -> None:
        self.is_idle = False
        """The run waits only for a user or a decision, so its worker may be released."""
        self._run = run
        self._decisions: Decisions | None = None
        self._error_on_resume: RunError | None = None
        self._repeated_messages: list[worker.WorkerMessage] | None = None
        self._is_preempted = False

    @property
    def needs_worker(self) -> bool:
        """The run has released its worker, and has work to do."""
        return not (self._run.link.worker or self.is_idle) and self._run.state in (RunState.RUNNING, RunState.STOPPING)

    async def restore(self, recorded: RecordedRun) -> None:
        """Suspend a new controller at the end of the journal of a run that another executor did not finish."""
        run = self._run
        run.fire(RunTrigger.SUSPEND)
        run.is_journaled = self.is_idle = run.actions.may_get_replayed_acks = True
        self._repeated_messages = []
        if recorded.completion:
            run.source.fire(SourceTrigger.COMPLETE)
            run.source.truncation_reason = recorded.completion.truncation_reason
        is_resumable = bool(recorded.completion) and not recorded.failure
        call_error = await run.calls.restore(recorded.calls, is_resumable=is_resumable)
        self._error_on_resume = build_error_record(recorded.failure) if recorded.failure else call_error
        run.report.channel.close(run.report.build_partial_result(run.calls.pending_approvals, None))

    # Becoming idle

    def is_blocked(self) -> bool:
        """Whether, as far as the host knows, only a decision or the user can let the run continue."""
        run = self._run
        is_waiting = run.calls.is_blocked_on_decisions if run.calls.table.pending_count else run.report.is_awaiting_user
        is_live = is_waiting and run.state is RunState.RUNNING and run.link.is_open and not run.actions
        return is_live and run.source.state is SourceState.VALIDATED

    def handle_user_wait(self, *, has_timer: bool) -> None:
        self._run.session.journal.schedule_commit()
        if self._is_preempted:
            self.preempt()
        elif not has_timer:
            self._run.probe_if_blocked()

    def handle_idle(self, probe_id: int) -> None:
        run = self._run
        if probe_id != run.link.probe_id:  # The worker had not read everything that has been sent.
            return run.probe_if_blocked()
        run.link.probe_id = None
        if self.is_blocked() and run.calls.table.pending_count:
            self._suspend(None)
        elif self.is_blocked() and not run.watchdog.has_wake_timer:
            self.is_idle = True
            run.scheduler.update_idle_state()
        return None

    def detach(self) -> None:
        self._run.link.detach()
        self._run.watchdog.stop()
        self._run.calls.detach()

    def _suspend(self, error: RunError | None) -> None:
        run = self._run
        run.fire(RunTrigger.SUSPEND)
        run.link.is_open, self.is_idle = False, True
        run.watchdog.stop()
        run.calls.pause()
        run.start_task(self._publish_suspension(error))

    async def _publish_suspension(self, error: RunError | None) -> None:
        run = self._run
        run.session.journal.status = "suspended"
        try:
            await run.session.journal.commit()
        except Exception as exception:
            return run.stop(error_messages.build_store_error(exception))
        await run.scheduler.release_waiting_worker()
        if run.state is RunState.SUSPENDED:
            run.close_channel(run.report.build_partial_result(run.calls.pending_approvals, error))
            run.scheduler.schedule_runs()
        return None

    # Continuing

    def resume(self, decisions: Decisions, *, is_background: bool) -> None:
        """The decisions are applied only once a worker has replayed the run without a difference."""
        run = self._run
        if run.state is RunState.SUSPENDED:
            run.fire(RunTrigger.RESUME)
            if run.report.channel.outcome is not None:
                run.open_channel(is_background=is_background)
        run.report.channel.is_background = is_background
        self._decisions = decisions
        self.mark_busy()

    def preempt(self) -> None:
        """Another run is queued. Cancel this one if it is suspended, or when it blocks on input after a UI action."""
        run = self._run
        self._is_preempted = run.report.channel.is_background
        if run.state is RunState.SUSPENDED and run.report.channel.outcome is not None:
            run.stop(error_messages.ABANDONED)
        elif self._is_preempted and run.report.is_awaiting_user and run.state is RunState.RUNNING:
            run.stop(error_messages.PREEMPTED if run.is_handler else error_messages.ABANDONED)

    def mark_busy(self) -> None:
        run, self.is_idle = self._run, False
        if run.state is RunState.QUEUED:
            return
        if run.link.worker and (self._decisions is not None or not run.link.is_open):
            asyncio.get_running_loop().call_soon(self._continue_run)  # The caller can subscribe first.
        run.scheduler.schedule_runs()

    def reattach(self, process: Worker, output: ReplayOutput) -> None:
        """A new worker has replayed the run up to the end of its journal."""
        self._run.link.worker = process
        if self._repeated_messages is not None:
            self._repeated_messages = output.repeated
        status_messages = [message for message in output.repeated if isinstance(message, _STATUS_MESSAGE_TYPES)]
        for message in (*status_messages, *output.live):
            self._run.handle_message(message)
        if not self.is_idle:
            self._continue_run()

    def handle_startup_error(self, exception: BaseException) -> None:
        """No worker is available, so the run goes back to waiting."""
        run, self.is_idle = self._run, True
        run.actions.settle_all(exception)
        run.link.clear_outbox()
        if self._decisions is not None and run.state is RunState.RUNNING:
            self._decisions = None
            self._suspend(error_messages.build_startup_error(exception))

    def _continue_run(self) -> None:
        run = self._run
        if not (process := run.link.worker) or run.state not in (RunState.RUNNING, RunState.STOPPING):
            return
        try:
            if not run.link.is_open:
                self._open_link(process)
            decisions, self._decisions = self._decisions, None
            if decisions is not None and run.state is RunState.RUNNING:
                run.calls.resume(decisions)
                if run.source.state is SourceState.STREAMING and run.state is RunState.RUNNING:
                    run.source.fail_as_interrupted()
            for message in run.link.take_held_messages():
                run.handle_message(message)
            run.probe_if_blocked()
        except ProtocolError as error:
            process.kill(Exit("protocol", str(error)))

    def _open_link(self, process: Worker) -> None:
        run = self._run
        run.session.journal.status = "running"
        repeated_messages, self._repeated_messages = self._repeated_messages or [], None
        for message in repeated_messages:
            run.report.restore_message(message)
        run.report.add_restored_patches()
        if self._error_on_resume and run.state is RunState.RUNNING:
            run.stop(self._error_on_resume)
        run.link.open(host.ResumeRun(time.time() * 1000))
        if run.state is RunState.STOPPING:
            run.request_stop()
        else:
            run.link.send_message(host.Wake())  # The worker repeats Waiting if it has a timer.
            run.watchdog.start(process)
