"""Starts a run's tool calls in program order, although their approvals are requested concurrently.

A call that is held (by `after_complete`, by `approve`, or while large arguments are decoded) blocks the calls after it.
A deferred call may wait for days, so it blocks only later calls that have no approval of their own.
"""

import asyncio
from bisect import insort
from operator import attrgetter

from forerun.session.calls.table import CallState, ToolCall

_get_index = attrgetter("index")


class CallOrder:
    def __init__(self) -> None:
        self.calls: list[ToolCall] = []
        """The calls that have not been released, by `index`."""

    def add_call(self, call: ToolCall) -> None:
        insort(self.calls, call, key=_get_index)

    def remove_call(self, call: ToolCall) -> None:
        if call in self.calls:
            self.calls.remove(call)
            if self.calls:
                self.wake_next_call()

    def get_next_call(self) -> ToolCall | None:
        """Return the call that starts next, which may still be authorizing. None if only a decision can help."""
        is_behind_deferred_call = False
        for call in self.calls:
            if call.state is CallState.DEFERRED:
                # A call that its own tool deferred had already been released, so later calls do not wait for it.
                is_behind_deferred_call |= call.tool is None or call.tool.approve is not None
            elif not is_behind_deferred_call or call.is_approved or call.state is CallState.AUTHORIZING:
                return call
        return None

    def wake_next_call(self) -> None:
        if (call := self.get_next_call()) and call.waiter and not call.waiter.done():
            call.waiter.set_result(None)

    def release_call(self, call: ToolCall) -> bool:
        """Remove the call and return True if it is the next one."""
        is_next = self.get_next_call() is call
        if is_next:
            self.remove_call(call)
        return is_next

    async def wait_for_release(self, call: ToolCall) -> None:
        """Calls leave one at a time, so a call that arrives meanwhile cannot overtake one that has been woken."""
        while not self.release_call(call):
            call.waiter = asyncio.get_running_loop().create_future()
            self.wake_next_call()
            await call.waiter
