"""What the subcommands share about reporting to the user."""

import logging
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from forerun.printable import escape_control_characters

_LIBRARY_DIRECTORIES = (Path(__file__).parents[1], *map(Path, map(sysconfig.get_path, ("stdlib", "purelib"))))


class UsageError(Exception):
    """The command cannot be carried out as given. `main` prints the message and exits with status 2."""


@contextmanager
def redirect_log(write: Callable[[str], object]) -> Iterator[None]:
    """Pass each record of the `forerun` logger to `write`, as text that is safe for a terminal."""
    logger, handler = logging.getLogger("forerun"), _TerminalHandler(write)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


class _TerminalHandler(logging.Handler):
    """A traceback has only the frames of the user's own code, and is not repeated."""

    def __init__(self, write: Callable[[str], object]) -> None:
        super().__init__(logging.WARNING)
        self._write = write
        self._last_traceback: tuple[object, ...] = ()

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.exc_info and (error := record.exc_info[1]):
            report = traceback.TracebackException.from_exception(error)
            report.stack[:] = [frame for frame in report.stack if not _is_library_file(frame.filename)]
            if report.stack and self._last_traceback == (text, *report.stack):
                return
            self._last_traceback = (text, *report.stack)
            text += "\n" + "".join(report.format(chain=bool(report.stack))).rstrip()
        self._write(escape_control_characters(text))


def _is_library_file(file_name: str) -> bool:
    return any(Path(file_name).is_relative_to(directory) for directory in _LIBRARY_DIRECTORIES)
