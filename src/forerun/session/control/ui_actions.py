"""The UI actions that a run has sent to its worker, until each is acknowledged."""

import asyncio
from collections import deque

from forerun.protocol.framing import ProtocolError
from forerun.protocol.worker_messages import ActionAck


class UiActionQueue:
    def __init__(self) -> None:
        self.may_get_replayed_acks = False
        """A restored run may acknowledge an action that another executor had sent."""
        self._pending_acks: deque[asyncio.Future[ActionAck | None]] = deque()

    def __len__(self) -> int:
        return len(self._pending_acks)

    def expect_ack(self) -> asyncio.Future[ActionAck | None]:
        """The future's value is None if the run ended before the action reached it."""
        self._pending_acks.append(asyncio.get_running_loop().create_future())
        return self._pending_acks[-1]

    def handle_ack(self, ack: ActionAck) -> None:
        if not (self._pending_acks or self.may_get_replayed_acks):
            raise ProtocolError("ActionAck arrived with no action pending")
        if self._pending_acks and not (future := self._pending_acks.popleft()).done():
            future.set_result(ack)

    def settle_all(self, outcome: ActionAck | BaseException | None) -> None:
        while self._pending_acks:
            if (future := self._pending_acks.popleft()).done():
                continue
            if isinstance(outcome, BaseException):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)
