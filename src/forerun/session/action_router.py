"""Delivers a UI action: to the run in progress, else by resuming a suspended run, else as a run of its own."""

import asyncio
from typing import Any

from forerun.protocol.framing import to_json
from forerun.protocol.worker_messages import ActionAck
from forerun.session.control.controller import RunController
from forerun.session.reporting.channel import RunChannel
from forerun.session.result import Result
from forerun.session.session_state import SessionState
from forerun.session.state import RunState
from forerun.session.workers.manager import WorkerManager
from forerun.sources import read


class ActionRouter:
    def __init__(self, session: SessionState, manager: WorkerManager) -> None:
        self._session = session
        self._manager = manager
        self._lock = asyncio.Lock()  # An action that crosses with the end of a run must not be overtaken.

    async def dispatch_action(self, action: dict[str, Any]) -> Result | None:
        """Return the result of the run that the action started or resumed, or None if it joined one in progress."""
        from forerun.ui import ActionError

        async with self._lock:
            ack, channel = await self._send_action(to_json(action).encode(), is_tick="tick" in action)
        result = await channel.create_waiter() if channel else None
        if ack and ack.refusal:
            raise ActionError.from_refusal(ack.refusal)
        return result

    async def _send_action(self, payload: bytes, *, is_tick: bool) -> tuple[ActionAck | None, RunChannel | None]:
        manager = self._manager
        while not manager.is_closed:
            run = manager.current_run or next(iter(manager.queued_runs), None)
            if run is None:
                run = RunController.create(self._session, manager, is_handler=True)
                pending_ack = run.send_action(payload)
                run.source.start_reading(read(""), is_buffered=True)
                manager.enqueue_run(run)
            elif run.state is RunState.SUSPENDED and run.report.channel.outcome is not None:
                if is_tick:  # Only the user may continue an unfinished run.
                    return None, None
                run.suspension.resume({}, is_background=True)
                pending_ack = run.send_action(payload)
            else:
                is_active = run.state in (RunState.QUEUED, RunState.RUNNING, RunState.DRAINING)
                if is_active and (ack := await run.send_action(payload)):
                    return ack, None
                await run.wait_until_inactive()
                continue
            channel = run.report.channel
            return await pending_ack, channel
        return ActionAck("stale"), None
