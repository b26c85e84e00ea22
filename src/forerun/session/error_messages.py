"""The errors and notes for a run that ends for a reason that its own code does not explain."""

from forerun.journal import JournalError
from forerun.journal.store import StoreError
from forerun.sandbox import Exit, SandboxError
from forerun.session.records import Call, RunError

CANCELLED = RunError("cancelled", "The run was cancelled.")
PREEMPTED = RunError("cancelled", "A new program started before the user answered.")
ABANDONED = RunError("cancelled", "A new program started before this one was resumed.")
LEFT_UNFINISHED = RunError("cancelled", "The executor was closed while the program was waiting.")
SOURCE_INTERRUPTED = RunError("truncated", "The host process ended before all of the program's text had arrived.")

PARTIAL_REPLY = "The reply did not end successfully."
UNTERMINATED = (
    "The text ended in a statement that may be cut off. End the statement with ';', pass the SDK's own stream, or use "
    "run(stream, assume_complete=True)."
)
NO_CODE = "The reply had no code to run."
NOT_MOUNTED = "The view is empty. JSX is shown only once it is given to mount, as in mount(() => <App />)."
ABORTED = "The program was stopped there. What it had left did not run, nor did any pending catch or finally block."
VARIABLES_LOST = "The worker was replaced, so all variables were lost: declare again what you need."
ROLLED_BACK = "The worker was replaced, so variables have the values that they had before this program."


def build_late_declaration_error(name: str, line: int, column: int) -> RunError:
    message = (
        f"'{name}' is declared here, but a statement that has already run used another '{name}'. "
        "Move the declaration up, above its first use, or give it another name."
    )
    return RunError("late_declaration", message, None, line, column)


def build_memory_error(max_memory: int | None, line: int | None = None) -> RunError:
    limit = "is available" if max_memory is None else f"max_memory={max_memory / 2**20:g} MiB"
    return RunError("limit", f"The program needed more memory than {limit}.", line=line)


def build_exit_error(exit_: Exit, max_memory: int | None) -> RunError:
    if exit_.reason == "memory":
        return build_memory_error(max_memory)
    cause = "broke the protocol" if exit_.reason == "protocol" else "ended unexpectedly"
    summary = exit_.detail.partition("\n")[0]  # The other lines are Deno's output, which contains host paths.
    return RunError("crash", f"The worker {cause} ({summary}).", exception=SandboxError(exit_.detail))


def build_startup_error(exception: BaseException) -> RunError:
    if isinstance(exception, StoreError | JournalError):
        return build_store_error(exception)
    return RunError("crash", f"No worker could be started: {exception}", exception=exception)


def build_store_error(exception: BaseException) -> RunError:
    """The exception's message can name a database host, so the model gets only its class."""
    return RunError("store", f"The session store failed with {type(exception).__name__}.", exception=exception)


def build_interrupted_call_error(call: Call) -> RunError:
    return RunError("crash", f"The host process ended while {call.name} was running.", line=call.line)


def build_truncated_call_error(call: Call, reason: str) -> RunError:
    return RunError("truncated", f"The call to {call.name} was refused. {reason}", line=call.line)
