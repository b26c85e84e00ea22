"""Approvals as MCP elicitations, in both generations of the protocol."""

import asyncio
import json
import secrets
from collections.abc import Callable, Coroutine, Mapping
from typing import Any

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from forerun import ApprovalRequest
from forerun.integrations.mcp.client_session import AskUser
from forerun.values import to_json_data

ANSWER_TIMEOUT_SECONDS = 600  # A client may never answer, and its later calls wait meanwhile.

_NO_ELICITATION = "it needs the user's approval, and this MCP client does not support elicitation"
_NO_ANSWER = "the user did not answer"
_EMPTY_FORM = {"type": "object", "properties": {}}

type Response = types.CallToolResult | types.InputRequiredResult
type _Run = Callable[[AskUser], Coroutine[Any, Any, types.CallToolResult]]


class PendingCall:
    """A call of `run_typescript` that can ask the user. It runs in a task, because it may span several requests.

    From version 2026-07-28 on, a server asks by responding with its questions, and the client repeats the request
    with the answers. Earlier versions let the server send a request of its own.
    """

    def __init__(self, run: _Run, request: ServerRequestContext[Any, Any], waiting: dict[str, PendingCall]) -> None:
        self._request = request
        self._waiting = waiting
        self._questions: asyncio.Future[types.InputRequiredResult] = asyncio.Future()
        self._answers: asyncio.Future[Mapping[str, object]] = asyncio.Future()
        self._task = asyncio.create_task(run(self._ask_user))

    async def wait_for_response(self, answers: Mapping[str, object] | None = None) -> Response:
        if answers is not None:
            self._answers.set_result(answers)
            self._questions = asyncio.Future()
        try:
            futures: list[asyncio.Future[Any]] = [self._task, self._questions]
            await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            self._task.cancel()
            raise
        return self._task.result() if self._task.done() else self._questions.result()

    async def _ask_user(self, approvals: list[ApprovalRequest]) -> dict[str, bool | str]:
        capabilities = self._request.session.client_capabilities
        if not capabilities or capabilities.elicitation is None:
            return {approval.id: _NO_ELICITATION for approval in approvals}
        messages = {approval.id: _format_question(approval) for approval in approvals}
        has_handshake = self._request.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS
        try:
            async with asyncio.timeout(ANSWER_TIMEOUT_SECONDS):
                answers = await (self._ask_by_request(messages) if has_handshake else self._ask_by_response(messages))
        except TimeoutError, MCPError:
            return dict.fromkeys(messages, _NO_ANSWER)
        return {key: getattr(answers.get(key), "action", None) == "accept" for key in messages}

    async def _ask_by_request(self, messages: dict[str, str]) -> Mapping[str, object]:
        session, request_id = self._request.session, self._request.request_id
        return {key: await session.elicit_form(message, _EMPTY_FORM, request_id) for key, message in messages.items()}

    async def _ask_by_response(self, messages: dict[str, str]) -> Mapping[str, object]:
        requests: dict[str, Any] = {
            key: types.ElicitRequest(
                params=types.ElicitRequestFormParams(message=message, requested_schema=_EMPTY_FORM)
            )
            for key, message in messages.items()
        }
        token = secrets.token_urlsafe()
        self._waiting[token], self._answers = self, asyncio.Future()
        self._questions.set_result(types.InputRequiredResult(input_requests=requests, request_state=token))
        try:
            return await self._answers
        finally:
            self._waiting.pop(token, None)


def _format_question(approval: ApprovalRequest) -> str:
    return f"Allow {approval.name}({json.dumps(to_json_data(approval.arguments), ensure_ascii=False)})?"
