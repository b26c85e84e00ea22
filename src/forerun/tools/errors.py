"""Tool failures, and how much of them the code may see."""

from forerun.values import ConversionError


class ToolError(Exception):
    """A failure whose message is meant for the model: the code gets an Error with this message."""


class UnknownOutcomeError(ToolError):
    """The call may have taken effect, as after a request timeout. Its outcome is recorded as `unknown`."""


class CallRefusedError(ToolError):
    """The call was rejected before it had any effect. Its outcome is recorded as `refused`."""


class DeferCall(Exception):
    """Raised by a tool that needs approval and has not acted. The call is invoked again if it is approved."""


def describe_failure(exception: BaseException) -> tuple[str, str]:
    """Return the name and message of the Error that the code gets. Other exceptions' messages can hold secrets."""
    name = "ToolError" if type(exception) is CallRefusedError else type(exception).__name__
    if isinstance(exception, ToolError | ConversionError):
        return name, str(exception)
    return name, f"The tool raised {name}"
