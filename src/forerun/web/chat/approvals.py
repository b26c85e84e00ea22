"""The calls that wait for the user's decision on the page."""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from forerun import ApprovalRequest
from forerun.printable import escape_control_characters
from forerun.tools import Defer
from forerun.web.channel import RequestError
from forerun.web.chat.entries import State

type Approver = Callable[[ApprovalRequest], Awaitable[bool | Defer]]


class ApprovalList:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        # The keys are random, so that a click on a stale page cannot match a request of a restarted server.
        self._requests: dict[str, tuple[State, asyncio.Future[bool | Defer]]] = {}

    def get_state(self) -> list[State]:
        return [state for state, decision in self._requests.values() if not decision.done()]

    async def request_approval(self, request: ApprovalRequest) -> bool | Defer:
        key = secrets.token_hex(8)
        decision: asyncio.Future[bool | Defer] = asyncio.get_running_loop().create_future()
        arguments = [
            [escape_control_characters(name), _format_value(value)] for name, value in request.arguments.items()
        ]
        self._requests[key] = (
            {"key": key, "name": escape_control_characters(request.name), "arguments": arguments},
            decision,
        )
        self._on_change()
        try:
            return await decision
        finally:
            del self._requests[key]
            self._on_change()

    async def request_approvals(self, requests: Sequence[ApprovalRequest]) -> list[bool | Defer]:
        return await asyncio.gather(*map(self.request_approval, requests))

    def decide_requests(self, keys: Sequence[object], is_approved: bool) -> None:
        """Decide all of the requests, or none if one of them is no longer waiting."""
        waiting = {state["key"] for state in self.get_state()}
        if not all(isinstance(key, str) and key in waiting for key in keys):
            raise RequestError("That call is no longer waiting.")
        for key in dict.fromkeys(map(str, keys)):
            self._requests[key][1].set_result(is_approved)

    def resolve_all(self, decision: bool | Defer) -> None:
        for _, future in self._requests.values():
            if not future.done():
                future.set_result(decision)


def _format_value(value: object) -> str:
    """A string as it is, and other data as JSON where that loses nothing."""
    if isinstance(value, str):
        return escape_control_characters(value)
    with suppress(TypeError, ValueError):
        if json.loads(text := json.dumps(value, ensure_ascii=False)) == value:
            return escape_control_characters(text)
    return escape_control_characters(repr(value))
