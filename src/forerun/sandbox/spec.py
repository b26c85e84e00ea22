"""The parameters that are fixed when a worker process starts."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MIN_MEMORY = 32 * 2**20


@dataclass(frozen=True, slots=True)
class WorkerSpec:
    """Workers with equal specs are interchangeable until a session uses them."""

    script: Path
    """The entry module. It sends `["Ready"]` when it accepts frames."""

    max_memory: int | None

    build_warmup: Callable[[], bytes] | None = None
    """Returns frames for a worker that starts ahead of demand, which answers them with a second `["Ready"]`.

    V8 compiles each function on first use, so a warm-up takes that cost out of the session's first run.
    """

    on_spawn: Callable[[], object] | None = None
    """Work for Python to do while Deno starts, such as importing the compiler."""

    def __post_init__(self) -> None:
        check_max_memory(self.max_memory)


def check_max_memory(max_memory: int | None) -> None:
    if max_memory is not None and (type(max_memory) is not int or max_memory < MIN_MEMORY):
        raise ValueError(f"max_memory must be None or a number of bytes from 32 * 2**20 up, not {max_memory!r}")
