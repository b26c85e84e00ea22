"""One conversation while it is loaded: its panes, the requests that change it, and its saving."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from forerun import StreamingExecutor
from forerun.journal.store import SessionBusyError
from forerun.printable import escape_control_characters
from forerun.web.channel import Message, RequestError
from forerun.web.chat.approvals import Approver
from forerun.web.chat.entries import State
from forerun.web.chat.pane import AssistantProtocol, ConversationPane
from forerun.web.chat.replays import Replay, ScriptedAssistant
from forerun.web.chat.storage import ConversationKey, ConversationStorage

MAX_PROMPT_CHARACTERS = 100_000
_SAVE_INTERVAL_SECONDS = 0.1
_HANDLER_POLL_SECONDS = 1

_logger = logging.getLogger("forerun.web")


@dataclass(frozen=True)
class ChatConfig:
    """What all conversations share."""

    create_executor: Callable[[str, Approver], StreamingExecutor]  # From a session id.
    create_assistant: Callable[[StreamingExecutor], AssistantProtocol] | None
    replays: Sequence[Replay]
    label: str
    storage: ConversationStorage


class Conversation:
    """It has no pane before its first message, and two when a replay is compared with wait-then-run."""

    def __init__(self, config: ChatConfig, key: ConversationKey) -> None:
        self.panes: list[ConversationPane] = []
        self.changed = asyncio.Event()
        """Set, and replaced, when `get_state` would return something else."""
        self.is_deleted = False
        self._config = config
        self._key = key
        self._title = ""
        self._replay_title: str | None = None
        self._is_loaded = self._is_owner = False
        self._problem = ""
        self._request_lock = asyncio.Lock()  # Held while loading, and by requests that start or stop a turn.
        self._needs_saving = asyncio.Event()
        self._is_closing = self.is_closed = False
        self._task = asyncio.create_task(self._load_and_keep_saved())

    @property
    def is_busy(self) -> bool:
        return any(pane.is_busy for pane in self.panes)

    @property
    def is_working(self) -> bool:
        """Whether a turn is in progress that does not depend on the user."""
        return any(pane.is_busy and not pane.is_waiting_for_user for pane in self.panes)

    @property
    def has_failed(self) -> bool:
        return bool(self._problem) and not self._is_owner

    def get_state(self) -> State:
        return {
            "isLoaded": self._is_loaded,
            "isDeleted": self.is_deleted,
            "problem": self._problem,
            "replayTitle": self._replay_title,
            "panes": [pane.get_state() for pane in self.panes],
        }

    def get_pane(self, index: object) -> ConversationPane:
        if type(index) is not int or index not in range(len(self.panes)) or not self._is_owner:
            raise RequestError(self._problem or "The conversation is not open.")
        return self.panes[index]

    async def handle_request(self, request: Message) -> None:
        async with self._request_lock:
            if self.has_failed or self._is_closing:
                raise RequestError(self._problem or "The conversation has been closed.")
            match request:
                case {"type": "ask", "text": str(text)}:
                    await self._start_answer(text)
                case {"type": "replay", "index": int(index), "compare": bool(is_compared)}:
                    await self._start_replay(index, is_compared)
                case {"type": "resume", "pane": index}:
                    if not self.get_pane(index).get_state()["canResume"]:
                        raise RequestError("There is no interrupted program to continue.")
                    self.get_pane(index).resume_turn()
                case {"type": "stop"}:
                    await asyncio.gather(*(pane.stop_turn() for pane in self.panes))
                case _:
                    raise RequestError("That is not a request which this page can make.")

    async def aclose(self) -> None:
        """Save the conversation as it stands, and release its workers and its lock."""
        if not self._is_owner:
            self._task.cancel()  # It may be waiting for the lock.
        await asyncio.gather(*(pane.settle_approvals() for pane in self.panes))
        self._is_closing = True
        self._needs_saving.set()
        await asyncio.wait([self._task])
        async with self._request_lock:
            await asyncio.gather(*(pane.aclose() for pane in self.panes))
        self.is_closed = True
        self._notify_change(False)

    # Turns

    async def _start_answer(self, prompt: str) -> None:
        if self._config.create_assistant is None:
            raise RequestError("No model is configured.")
        if self._replay_title is not None:
            raise RequestError("This conversation is a replay. Start a new one to talk to the model.")
        if self.is_busy:
            raise RequestError("Wait for this answer, or stop it.")
        if not prompt.strip() or len(prompt) > MAX_PROMPT_CHARACTERS:
            raise RequestError(f"A message must have between 1 and {MAX_PROMPT_CHARACTERS:,} characters.")
        await self._start_turn(prompt, self._title or prompt, pane_count=1)

    async def _start_replay(self, index: int, is_compared: bool) -> None:
        if index not in range(len(self._config.replays)):
            raise RequestError("There is no such replay.")
        if self.panes:
            raise RequestError("A replay needs a new conversation.")
        replay = self._config.replays[index]
        self._replay_title = replay.title
        await self._start_turn(replay.prompt, replay.title, pane_count=2 if is_compared else 1)

    async def _start_turn(self, prompt: str, title: str, pane_count: int) -> None:
        try:
            if not self.panes:
                self._create_panes(pane_count)
                await self._open_executors()
            self._title = escape_control_characters(title)
            await self._config.storage.write_summary(self._key, self._title)
        except Exception as error:
            raise RequestError(self._report_failure("started", error)) from error
        for pane in self.panes:
            pane.start_turn(prompt)

    def _create_panes(self, pane_count: int) -> None:
        self.panes = [
            ConversationPane(
                partial(self._config.create_executor, self._key.get_session_id(index)),
                partial(self._create_assistant, index),
                self._notify_change,
            )
            for index in range(pane_count)
        ]

    def _create_assistant(self, pane_index: int, pane: ConversationPane) -> AssistantProtocol:
        if self._config.create_assistant and self._replay_title is None:
            return self._config.create_assistant(pane.executor)
        # A stored conversation of the other mode can be read, and its views used, but it has no further turn.
        replays = (replay for replay in self._config.replays if replay.title == self._replay_title)
        replay = next(replays, Replay(title="", prompt="", code=""))
        return ScriptedAssistant(pane.executor, replay, pane.append_draft if pane_index else None)

    async def _open_executors(self) -> None:
        await asyncio.gather(*(pane.executor.start() for pane in self.panes))
        self._is_owner = True

    # Storage

    async def _load_and_keep_saved(self) -> None:
        async with self._request_lock:
            try:
                await self._load_record()
            except Exception as error:
                self._report_failure("opened", error)
            self._is_loaded = True
            self._notify_change(False)
        while not self._is_closing or self._needs_saving.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._needs_saving.wait(), _HANDLER_POLL_SECONDS)
            for pane in self.panes if self._is_owner else ():
                pane.collect_handler_results()  # Those of timers, which no request waits for.
            if self._needs_saving.is_set():
                self._needs_saving.clear()
                is_last_save = self._is_closing
                await self._save_record()
                if is_last_save:
                    return
                await asyncio.sleep(_SAVE_INTERVAL_SECONDS)

    async def _load_record(self) -> None:
        if not (record := await self._config.storage.read_record(self._key)):
            return
        self._title, self._replay_title = record["title"], record["replayTitle"]
        self._create_panes(len(record["panes"]))
        self._apply_record(record)  # The page shows the transcript while the sessions are restored.
        await asyncio.gather(*(pane.executor.start() for pane in self.panes))
        self._apply_record(
            await self._config.storage.read_record(self._key) or record
        )  # The last owner may have saved.
        self._is_owner = True
        for pane in self.panes:
            pane.recover_turn()

    def _apply_record(self, record: State) -> None:
        for pane, pane_record in zip(self.panes, record["panes"], strict=True):
            pane.load_record(pane_record)
        self._notify_change(False)

    async def _save_record(self) -> None:
        if not self._is_owner or self.is_deleted:
            return
        try:
            panes = [pane.dump_record() for pane in self.panes]
            record = {"title": self._title, "replayTitle": self._replay_title, "panes": panes}
            await self._config.storage.write_record(self._key, record)
        except Exception as error:
            self._report_failure("saved", error)
        else:
            self._problem = ""

    def _report_failure(self, action: str, error: Exception) -> str:
        if isinstance(error, SessionBusyError):
            self._problem = "This conversation is open on another server. Close it there, then reload this page."
        else:  # The message can hold secrets of the host's.
            _logger.error("A conversation could not be %s.", action, exc_info=error)
            name = type(error).__name__
            self._problem = f"This conversation could not be {action} ({name}). The server's log has the reason."
        self._notify_change(False)
        return self._problem

    def _notify_change(self, should_save: bool) -> None:
        self.changed.set()
        self.changed = asyncio.Event()
        if should_save:
            self._needs_saving.set()
