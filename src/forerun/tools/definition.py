"""A function that the code may call, with the options for how and when it runs."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypedDict, Unpack, overload

from forerun.threads import is_async
from forerun.tools.approval import Approver
from forerun.tools.signatures.json_schema import SchemaSignature
from forerun.tools.signatures.python import PythonSignature


class ToolOptions(TypedDict, total=False):
    prefetch: bool
    speculate: bool
    idempotent: bool
    max_concurrency: int | None
    after_complete: bool
    approve: Approver | None
    sync: bool
    thread: bool
    description: str | None


class Tool[**P, R]:
    """A function with options. Calling it from Python calls the function, whatever the options say."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        prefetch: bool = False,
        speculate: bool = False,
        idempotent: bool = False,
        max_concurrency: int | None = None,
        after_complete: bool = False,
        approve: Approver | None = None,
        sync: bool = False,
        thread: bool = True,
        description: str | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"tool() takes a function, not {type(function).__name__}")
        if approve is not None and not callable(approve):
            raise TypeError(f"tool(approve=...) takes a function that gets an ApprovalRequest, not {approve!r}")
        flags = {
            "prefetch": prefetch,
            "speculate": speculate,
            "idempotent": idempotent,
            "after_complete": after_complete,
            "sync": sync,
            "thread": thread,
        }
        for name, flag in flags.items():
            if not isinstance(flag, bool):
                raise TypeError(f"tool({name}=...) takes True or False, not {flag!r}")
        if not isinstance(description, str | None):
            raise TypeError(f"tool(description=...) takes a str, not {description!r}")
        if max_concurrency is not None and (type(max_concurrency) is not int or max_concurrency < 1):
            raise ValueError(f"tool(max_concurrency=...) takes a positive int or None, not {max_concurrency!r}")
        if (prefetch or speculate) and (after_complete or approve is not None):
            option = "speculate" if speculate else "prefetch"
            raise ValueError(f"tool({option}=True) starts a call early, so it excludes after_complete and approve")
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.prefetch = prefetch or speculate
        self.speculate = speculate
        self.idempotent = idempotent
        self.max_concurrency = max_concurrency
        self.after_complete = after_complete
        self.approve = approve
        self.sync = sync
        self.thread = thread
        self.in_thread = thread and not is_async(function)
        self.signature: PythonSignature | SchemaSignature = PythonSignature(function)
        self._description = description

    @staticmethod
    def from_schema[T](
        function: Callable[[dict[str, Any]], T],
        schema: Mapping[str, Any],
        *,
        output_schema: Mapping[str, Any] | None = None,
        **options: Unpack[ToolOptions],
    ) -> Tool[[dict[str, Any]], T]:
        """A tool that takes one object, described by a JSON schema.

        The function gets a dict of JSON values with every required key and no unknown one. It checks the rest itself.
        """
        schema_tool = Tool(function, **options)
        schema_tool.signature = SchemaSignature(schema, output_schema)
        return schema_tool

    @property
    def description(self) -> str:
        return self.signature.docstring if self._description is None else self._description

    @property
    def options(self) -> ToolOptions:
        return ToolOptions(
            prefetch=self.prefetch,
            speculate=self.speculate,
            idempotent=self.idempotent,
            max_concurrency=self.max_concurrency,
            after_complete=self.after_complete,
            approve=self.approve,
            sync=self.sync,
            thread=self.thread,
            description=self._description,
        )

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Tool[..., R]:
        """Bind as a method does."""
        if instance is None or isinstance(self.signature, SchemaSignature) or inspect.ismethod(self.function):
            return self
        bind = getattr(self.function, "__get__", None)
        return Tool(bind(instance, owner), **self.options) if bind else self

    def __repr__(self) -> str:
        return f"tool({self.function!r})"


@overload
def tool[**P, R](function: Callable[P, R], /, **options: Unpack[ToolOptions]) -> Tool[P, R]: ...
@overload
def tool[**P, R](**options: Unpack[ToolOptions]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Any = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Give a function options, directly or as a decorator. Given a Tool, it makes a copy with these options added.

    Args:
        prefetch: The call has no side effects, so it may start before the program reaches it.
        speculate: Like `prefetch`, and the call may also start inside a branch whose condition is not known yet.
        idempotent: A call that a crash interrupted may be retried, with the same idempotency key.
        max_concurrency: The maximum number of concurrent calls of this tool in one executor.
        after_complete: Hold the call until the whole program has arrived and compiled.
        approve: Gets an ApprovalRequest before each call. Anything but True refuses the call.
        sync: The code gets the value itself, not a promise.
        thread: False runs a plain `def` on the event loop, which suits one that never blocks.
        description: What the model is told, in place of the docstring.
    """
    if function is None:
        return functools.partial(tool, **options)
    if not isinstance(function, Tool):
        return Tool(function, **(_get_wrapped_options(function) | options))
    if options.get("prefetch") is False:
        options.setdefault("speculate", False)
    copy = Tool(function.function, **(function.options | options))
    copy.signature = function.signature
    return copy


def _get_wrapped_options(function: object) -> ToolOptions:
    """Return the options of a Tool inside a partial or a decorator, so that wrapping cannot bypass its approval."""
    while function is not None and not isinstance(function, Tool):
        if isinstance(function, functools.partial):
            function = function.func
        else:
            function = function.__func__ if inspect.ismethod(function) else getattr(function, "__wrapped__", None)
    return function.options if function else {}
