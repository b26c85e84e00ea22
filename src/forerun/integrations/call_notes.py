"""Data that an integration keeps about individual tool calls."""

from collections.abc import Callable
from typing import Any


class CallNotes:
    """Notes by tool name and key, such as the call's arguments. Equal calls take their notes in order, once each."""

    def __init__(self) -> None:
        self._entries: dict[str, list[tuple[object, Any]]] = {}

    def __bool__(self) -> bool:
        return any(self._entries.values())

    def add(self, name: str, key: object, note: object) -> None:
        self._entries.setdefault(name, []).append((key, note))

    def take(self, name: str, key: object) -> Any:
        """Remove and return the first note whose key equals `key`, or None."""
        return self._take_first(name, lambda other: other == key)

    def take_by_identity(self, name: str, key: object) -> Any:
        return self._take_first(name, lambda other: other is key)

    def clear(self) -> None:
        self._entries.clear()

    def _take_first(self, name: str, matches: Callable[[object], bool]) -> Any:
        entries = self._entries.get(name, [])
        index = next((index for index, (key, _) in enumerate(entries) if matches(key)), None)
        return None if index is None else entries.pop(index)[1]
