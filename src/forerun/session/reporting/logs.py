"""A run's console output, limited to `max_output` characters."""


class OutputBuffer:
    """Keeps the first and the last half of the limit. The head can be streamed; the tail is known only at the end."""

    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self._head: list[str] = []
        self._head_length = 0
        self._tail = ""
        self._dropped_count = 0

    def append(self, text: str) -> str:
        """Return the part of `text` that belongs to the head."""
        if self._limit is not None:
            head_capacity = self._limit // 2 - self._head_length
            text, tail = text[:head_capacity], self._tail + text[head_capacity:]
            excess_count = max(0, len(tail) - (self._limit - self._limit // 2))
            self._tail = tail[excess_count:]
            self._dropped_count += excess_count
        if text:
            self._head.append(text)
            self._head_length += len(text)
        return text

    def count_dropped(self, character_count: int) -> None:
        self._dropped_count += character_count

    @property
    def head(self) -> str:
        return "".join(self._head)

    @property
    def tail(self) -> str:
        if not self._dropped_count or self._limit is None:
            return self._tail
        return f"\n[{self._dropped_count:,} characters dropped: over max_output={self._limit:,}]\n{self._tail}"
