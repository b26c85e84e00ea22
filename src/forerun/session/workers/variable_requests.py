"""The requests for variables that a worker has not answered yet."""

import asyncio
from collections.abc import Callable

from forerun.protocol.framing import ProtocolError
from forerun.protocol.host_messages import GetVariable, ListVariables, encode_message
from forerun.protocol.worker_messages import VariableValue
from forerun.sandbox import Exit, Worker


class VariableRequests:
    def __init__(self) -> None:
        self._responses: dict[int, asyncio.Future[VariableValue | Exit]] = {}
        self._request_count = 0

    def __len__(self) -> int:
        return len(self._responses)

    async def send_request(
        self, worker: Worker, name: str | None, timeout: float | None, is_watched: Callable[[], bool]
    ) -> VariableValue | Exit:
        """Request one variable, or with no `name` the list. A getter that never returns gets the worker killed."""
        self._request_count += 1
        request_id = self._request_count
        response: asyncio.Future[VariableValue | Exit] = asyncio.get_running_loop().create_future()
        self._responses[request_id] = response
        worker.send(encode_message(ListVariables(request_id) if name is None else GetVariable(request_id, name)))
        while not (await asyncio.wait([response], timeout=timeout))[0]:
            if not is_watched():
                worker.kill()
        return response.result()

    def handle_response(self, message: VariableValue) -> None:
        if message.request_id not in self._responses:
            raise ProtocolError(f"VariableValue answers the unknown request {message.request_id}")
        self._responses.pop(message.request_id).set_result(message)

    def handle_exit(self, exit_: Exit) -> None:
        while self._responses:
            self._responses.popitem()[1].set_result(exit_)
