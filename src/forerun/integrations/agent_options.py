"""The options that the framework integrations share."""

import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from forerun import Run, StreamingExecutor
from forerun.integrations.conversation_store import ConversationStore

_NAME_LIST_OPTIONS = ("tools", "prefetch", "speculate", "after_complete")


@dataclass(frozen=True)
class CodeOptions:
    tools: Collection[str] | None
    prefetch: Collection[str]
    after_complete: Collection[str]
    on_run: Callable[[Run], object] | None
    executor: Mapping[str, Any]
    speculate: Collection[str] = ()
    default_store: ConversationStore = field(default_factory=ConversationStore)

    def __post_init__(self) -> None:
        for option in _NAME_LIST_OPTIONS:
            names = getattr(self, option) or ()
            if isinstance(names, str) or not all(isinstance(name, str) for name in names):
                raise TypeError(f"{option} must be a list of tool names, got {names!r}")
        for option in ("prefetch", "speculate"):
            if conflicts := sorted(set(getattr(self, option)) & set(self.after_complete)):
                raise ValueError(f"{option} starts a call early and after_complete holds it, but both name {conflicts}")
        if "session_id" in self.executor:
            raise TypeError("session_id is not an option here: each conversation gets its own session")
        self.create_executor("validation")  # It checks its options, and starts nothing before its first run.

    @property
    def store(self) -> Any:
        return self.executor.get("store") or self.default_store

    def create_executor(self, session_id: str | None, **overrides: Any) -> StreamingExecutor:
        """Without a `session_id`, the executor's variables end with it."""
        store = self.store if session_id else None
        return StreamingExecutor(**{**self.executor, "store": store, "session_id": session_id, **overrides})

    def warn_about_unknown_names(self, known_names: Collection[str]) -> None:
        """A misspelt name would leave a tool without its option. It is no error, since an agent's tools can vary."""
        for option in _NAME_LIST_OPTIONS:
            if unknown := sorted(set(getattr(self, option) or ()).difference(known_names)):
                warnings.warn(f"forerun: {option} names {unknown}, but the agent has no such tool", stacklevel=1)
