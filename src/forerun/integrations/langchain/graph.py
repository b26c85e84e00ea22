"""The agent that a middleware is running in: its tool node, the middleware that checks its calls, and its lifetime.

LangChain shows a middleware none of this, so it is read from LangGraph's running loop. Code that called the agent's
tools without it would bypass their approvals, so if the loop cannot be found, nothing runs.
"""

from contextlib import AsyncExitStack, ExitStack
from typing import Any

from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    PIIMiddleware,
    TodoListMiddleware,
    ToolCallLimitMiddleware,
    ToolSearchMiddleware,
)
from langchain_core.runnables import RunnableConfig
from langgraph.prebuilt import ToolNode

from forerun.tool_name import TOOL_NAME

# These have an `after_model` hook that does not check tool calls.
_NON_REVIEWING = (ModelCallLimitMiddleware, PIIMiddleware, TodoListMiddleware)
_UNKNOWN_GRAPH = (
    "ForerunMiddleware cannot see the agent that it runs in. It needs an agent from create_agent(), "
    "and a version of LangGraph that it knows: try upgrading forerun."
)


def get_running_loop(config: RunnableConfig) -> Any:
    try:
        return config["configurable"]["__pregel_call"].keywords["schedule_task"].__self__
    except (KeyError, AttributeError) as error:
        raise RuntimeError(_UNKNOWN_GRAPH) from error


class RunningAgent:
    """`stack` is closed when this invocation ends, for whatever reason."""

    def __init__(self, loop: Any) -> None:
        try:
            self.stack: ExitStack | AsyncExitStack = loop.stack
            self.tool_node: ToolNode = loop.nodes["tools"].bound
            reviewers, initializers = _list_middleware(loop, ".after_model"), _list_middleware(loop, ".before_agent")
            before, after = loop.interrupt_before, loop.interrupt_after
        except (KeyError, AttributeError) as error:
            raise RuntimeError(_UNKNOWN_GRAPH) from error
        self.tool_searches = [item for item in initializers if isinstance(item, ToolSearchMiddleware)]
        self.approvers: list[HumanInTheLoopMiddleware[Any, Any, Any]] = []
        self.call_limits: list[ToolCallLimitMiddleware[Any, Any]] = []  # Those that count every tool.
        self.direct_names = {tool.name for search in self.tool_searches for tool in search.tools}
        """Tools that the model must call itself."""
        self.unknown_reviewers: list[str] = []
        for reviewer in reviewers:
            if isinstance(reviewer, HumanInTheLoopMiddleware):
                self.approvers.append(reviewer)
            elif isinstance(reviewer, ToolCallLimitMiddleware) and reviewer.tool_name:
                self.direct_names.add(reviewer.tool_name)
            elif isinstance(reviewer, ToolCallLimitMiddleware):
                self.call_limits.append(reviewer)
            elif not isinstance(reviewer, _NON_REVIEWING):
                self.unknown_reviewers.append(reviewer.name)
        self.approval_names = {name for approver in self.approvers for name in approver.interrupt_on}
        breakpoints = [node for node in before if node != "model"] + [node for node in after if node != "tools"]
        has_breakpoint = any(node in ("*", "tools", "model") or node.endswith(".after_model") for node in breakpoints)
        self.reviews_code = has_breakpoint or TOOL_NAME in self.approval_names | self.direct_names
        """Whether a `run_typescript` call is checked after the model's node, and so cannot run while it streams."""


def _list_middleware(loop: Any, node_suffix: str) -> list[Any]:
    hooks = [node.bound for name, node in loop.nodes.items() if name.endswith(node_suffix)]
    return [(hook.func or hook.afunc).__self__ for hook in hooks]
