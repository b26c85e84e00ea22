"""The public interface: submit turns and decisions in any process, and run them in any other."""

import asyncio
import logging
import uuid
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import asdict
from typing import Any, ClassVar, Self

from dbos import DBOS, DBOSConfig, SetEnqueueOptions, SetWorkflowID

from forerun import SessionStore, StoreError, StreamingExecutor
from forerun.agent.events import TurnEvent, parse_event
from forerun.integrations.dbos.conversation import Conversation, TurnOutcome
from forerun.integrations.dbos.recovery import EXECUTOR_ID_PREFIX, RecoveryMonitor
from forerun.integrations.dbos.turn_attempt import ModelAdapter, TurnAttempt

_QUEUE_NAME = "forerun_turns"
_EVENTS_KEY = "events"
_POLL_SECONDS = 0.05
_logger = logging.getLogger("forerun")


def _build_user_message(text: str) -> object:
    return {"role": "user", "content": text}


class TurnQueue:
    """A durable queue of turns. Entering it with `async with` launches DBOS and makes this process one of its workers.

    The turns of one session run in order. A turn that waits for an approval holds no process.

    Args:
        store: The sessions. DBOS keeps its tables in the same database.
        request: Takes the session's executor and its messages, and returns the SDK's stream or an awaitable of it.
        create_executor: Takes `store` and `session_id` as keywords, and returns a `StreamingExecutor` that uses them.
        build_user_message: Converts a user's text to a message in the SDK's format.
        max_steps: The maximum number of model replies in one turn.
        max_concurrent_turns: The maximum number of turns that this process runs at once.
        shutdown_timeout: The seconds for which closing waits for running turns. Another process finishes the rest.
        dbos_config: Entries that replace the defaults of DBOS's configuration.
    """

    _active: ClassVar[TurnQueue | None] = None  # DBOS is a singleton.

    def __init__(
        self,
        store: SessionStore,
        *,
        request: Callable[[StreamingExecutor, list[Any]], object],
        create_executor: Callable[..., StreamingExecutor] = StreamingExecutor,
        build_user_message: Callable[[str], object] = _build_user_message,
        max_steps: int = 25,
        max_concurrent_turns: int = 100,
        shutdown_timeout: float = 30,
        dbos_config: DBOSConfig | None = None,
    ) -> None:
        if not isinstance(store, SessionStore):
            raise TypeError(f"TurnQueue: store must be a SessionStore, not {type(store).__name__}")
        self._store = store
        self._model = ModelAdapter(request, build_user_message, max_steps)
        self._create_executor = create_executor
        self._max_concurrent_turns = max_concurrent_turns
        self._shutdown_timeout = shutdown_timeout
        self._dbos_config: DBOSConfig = {
            "name": "forerun",
            "system_database_url": store.url,
            # By default it is a hash of the workflows' source, and turns from before a deployment would never run.
            "application_version": "forerun-1",
            "notification_listener_polling_interval_sec": _POLL_SECONDS,
            "log_level": "WARNING",
            **(dbos_config or {}),
        }
        self._turn_tasks: set[asyncio.Task[Any]] = set()

    async def __aenter__(self) -> Self:
        if TurnQueue._active:
            raise RuntimeError("A TurnQueue is already open in this process, and DBOS supports only one.")
        executor_id = f"{EXECUTOR_ID_PREFIX}{uuid.uuid4()}"
        monitor = RecoveryMonitor(self._store, executor_id)
        async with AsyncExitStack() as cleanup:
            TurnQueue._active = self
            cleanup.callback(setattr, TurnQueue, "_active", None)
            await monitor.acquire_own_lock()
            cleanup.push_async_callback(monitor.release_own_lock)
            cleanup.push_async_callback(self._stop_dbos)
            await self._launch_dbos(executor_id)
            cleanup.callback(asyncio.create_task(monitor.run_forever()).cancel)
            self._cleanup = cleanup.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()

    async def submit(self, session_id: str, text: str, *, turn_id: str | None = None) -> str:
        """Queue a user's message, and return the turn's id. Submitting the same `turn_id` again has no effect."""
        if not isinstance(text, str):
            raise TypeError(f"text must be a str, not {type(text).__name__}")
        return await self._enqueue_turn(session_id, turn_id, text, {})

    async def decide(self, session_id: str, decisions: Mapping[str, bool | str], *, turn_id: str | None = None) -> str:
        """Queue decisions on pending approvals, by approval id. Return the id of the turn that continues the run."""
        if not decisions or not all(isinstance(decision, bool | str) for decision in decisions.values()):
            raise ValueError(f"decisions must map one or more approval ids to True, False or a reason: {decisions!r}")
        return await self._enqueue_turn(session_id, turn_id, None, dict(decisions))

    async def wait_for_outcome(self, turn_id: str) -> TurnOutcome:
        """Wait until the turn has ended or is suspended."""
        handle = await DBOS.retrieve_workflow_async(turn_id)  # type: ignore[var-annotated]
        return TurnOutcome.from_dict(await handle.get_result(polling_interval_sec=_POLL_SECONDS))

    async def follow_events(self, turn_id: str) -> AsyncIterator[TurnEvent]:
        """Yield the turn's events from the first, whichever process runs it."""
        async for batch in DBOS.read_stream_async(turn_id, _EVENTS_KEY):
            for event in batch:
                yield parse_event(event)

    async def get_messages(self, session_id: str) -> list[Any]:
        """Return the conversation as of its last checkpoint."""
        return (await Conversation.load(self._store, session_id)).checkpoint.messages

    async def get_last_outcome(self, session_id: str) -> TurnOutcome | None:
        """Return the outcome of the session's last turn, or None if it is running or there is none."""
        outcome = (await Conversation.load(self._store, session_id)).checkpoint.outcome
        return TurnOutcome.from_dict(outcome) if outcome else None

    async def _launch_dbos(self, executor_id: str) -> None:
        # DBOS's migrations fail on SQLite if several processes run them at once.
        lock = await self._store.acquire_lock("dbos-launch", lock_timeout=None)
        try:
            DBOS(config={**self._dbos_config, "executor_id": executor_id})
            DBOS.launch()  # On the event loop's thread, so that DBOS runs the turns on this loop.
            await DBOS.register_queue_async(
                _QUEUE_NAME,
                worker_concurrency=self._max_concurrent_turns,
                partition_concurrency=1,
                polling_interval_sec=2 * _POLL_SECONDS,
            )
        finally:
            await lock.release()

    async def _stop_dbos(self) -> None:
        if self._turn_tasks:
            await asyncio.wait(self._turn_tasks, timeout=self._shutdown_timeout)
        await asyncio.to_thread(DBOS.destroy)
        for task in self._turn_tasks:
            task.cancel()
        await asyncio.gather(*self._turn_tasks, return_exceptions=True)

    async def _enqueue_turn(
        self, session_id: str, turn_id: str | None, prompt: str | None, decisions: dict[str, bool | str]
    ) -> str:
        if TurnQueue._active is not self:
            raise RuntimeError("The TurnQueue is not open. Use it inside `async with`.")
        await asyncio.to_thread(self._store.get_metadata, session_id, "")  # Validates `session_id`.
        turn_id = turn_id or str(uuid.uuid4())
        with SetWorkflowID(turn_id), SetEnqueueOptions(queue_partition_key=session_id):
            await DBOS.enqueue_workflow_async(_QUEUE_NAME, _run_turn_workflow, session_id, turn_id, prompt, decisions)
        DBOS.wake_queue(_QUEUE_NAME)
        return turn_id

    async def _run_turn(
        self, session_id: str, turn_id: str, prompt: str | None, decisions: dict[str, bool | str]
    ) -> dict[str, Any]:
        task = asyncio.current_task()
        assert task
        self._turn_tasks.add(task)
        task.add_done_callback(self._turn_tasks.discard)
        async with self._create_executor(store=self._store, session_id=session_id) as executor:
            conversation = await Conversation.load(self._store, session_id)
            attempt = TurnAttempt(executor, conversation, self._model, _publish_events)
            return await attempt.run_turn(turn_id, prompt, decisions)


async def _publish_events(events: Sequence[TurnEvent]) -> None:
    await DBOS.write_stream_async(_EVENTS_KEY, [event.to_dict() for event in events])


# An attempt continues from the checkpoint, so it is safe to retry after the session was busy or the database was down.
@DBOS.step(
    name="forerun.attempt_turn", retries_allowed=True, max_attempts=6, should_retry=lambda e: isinstance(e, StoreError)
)
async def _attempt_turn(*arguments: Any) -> dict[str, Any]:
    assert TurnQueue._active
    return await TurnQueue._active._run_turn(*arguments)


@DBOS.workflow(name="forerun.turn")
async def _run_turn_workflow(*arguments: Any) -> dict[str, Any]:
    try:
        return await _attempt_turn(*arguments)
    except Exception as error:
        _logger.exception("A queued turn failed.")
        return asdict(TurnOutcome("failed", message=f"The turn failed with {type(error).__name__}."))
