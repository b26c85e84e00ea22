"""A stand-in for a model, for tests and demonstrations."""

import asyncio
from collections.abc import AsyncGenerator

__all__ = ["paced"]


def paced(text: str, *, tokens_per_second: float = 80, chars_per_token: int = 4) -> AsyncGenerator[str]:
    """Stream `text` at a model's pace. Like any plain iterator, it ends with no proof that the text is whole."""
    if not isinstance(text, str):
        raise TypeError(f"paced(): text must be a str, got {type(text).__name__}")
    if not tokens_per_second > 0:
        raise ValueError(f"paced(): tokens_per_second must be above 0, got {tokens_per_second!r}")
    if not isinstance(chars_per_token, int) or chars_per_token < 1:
        raise ValueError(f"paced(): chars_per_token must be a whole number above 0, got {chars_per_token!r}")

    async def tokens() -> AsyncGenerator[str]:
        clock = asyncio.get_running_loop().time
        started = clock()
        for count, offset in enumerate(range(0, len(text), chars_per_token), 1):
            # Each token has a fixed time, so a slow reader does not slow the model down.
            await asyncio.sleep(started + count / tokens_per_second - clock())
            yield text[offset : offset + chars_per_token]

    return tokens()
