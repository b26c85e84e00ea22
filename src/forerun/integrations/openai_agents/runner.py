"""Adapts an agent and its `RunConfig`, and gives each run of the agent a session of its own."""

import asyncio
import contextvars
import threading
import weakref
from collections.abc import Callable, Collection
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from agents import Agent, FunctionTool, InputGuardrail, Model, RunConfig, Runner, RunResult, RunResultStreaming

from forerun import Run
from forerun.integrations.agent_code import CodeSession
from forerun.integrations.agent_options import CodeOptions
from forerun.integrations.openai_agents.approvals import create_approval_tools
from forerun.integrations.openai_agents.model import CodeModelProvider, wrap_model
from forerun.integrations.openai_agents.session import CODE_TOOL, CURRENT_SESSION, AgentSession

_thread_state = threading.local()
_closing_tasks: set[asyncio.Task[None]] = set()  # The event loop references tasks only weakly.


class ForerunRunner:
    """Runs an agent like `agents.Runner`, with a `run_typescript` tool whose code runs while it streams.

    Args:
        tools: The names of the function tools to move into the code. By default all that can run there.
        prefetch: The names of tools that may start before the program reaches them.
        speculate: The names of tools that may also start inside an undecided branch.
        after_complete: The names of tools that wait until the whole reply has arrived.
        on_run: Gets each `Run` as it starts.
        options: For the `StreamingExecutor`, such as `context` and the limits.
    """

    def __init__(
        self,
        *,
        tools: Collection[str] | None = None,
        prefetch: Collection[str] = (),
        speculate: Collection[str] = (),
        after_complete: Collection[str] = (),
        on_run: Callable[[Run], object] | None = None,
        **options: Any,
    ) -> None:
        self._options = CodeOptions(tools, prefetch, after_complete, on_run, options, speculate)
        self._approval_tools = create_approval_tools(options.get("context"))

    async def run(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        """Takes the arguments of `Runner.run`, and `session_id`: runs with the same one share their variables."""
        async with aclosing(self._create_session(options)) as session:
            with CURRENT_SESSION.set(session):
                return await Runner.run(self.adapt_agent(starting_agent), input, **options)

    def run_sync(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        """Takes the arguments of `run`."""
        # As in the SDK, the thread keeps its event loop, since a client's connections belong to one loop.
        if not hasattr(_thread_state, "runner"):
            _thread_state.runner = asyncio.Runner()
            weakref.finalize(_thread_state.runner, _thread_state.runner.get_loop().close)
        runner: asyncio.Runner = _thread_state.runner
        return runner.run(self.run(starting_agent, input, **options), context=contextvars.copy_context())

    def run_streamed(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResultStreaming:
        """Takes the arguments of `Runner.run_streamed`, and `session_id`."""
        session = self._create_session(options)
        with CURRENT_SESSION.set(session):
            result = Runner.run_streamed(self.adapt_agent(starting_agent), input, **options)

        def close_session(_: object) -> None:
            _closing_tasks.add(task := asyncio.create_task(session.aclose()))
            task.add_done_callback(_closing_tasks.discard)

        assert result.run_loop_task is not None
        result.run_loop_task.add_done_callback(close_session)
        return result

    def adapt_agent(self, agent: Agent[Any]) -> Agent[Any]:
        """Return the copy of `agent` that `run` uses, for `RunState.from_json`."""
        return _adapt_agent(agent, self._approval_tools, {})

    def _create_session(self, options: dict[str, Any]) -> AgentSession:
        """Also changes `options` into those for the SDK."""
        options["run_config"] = _adapt_config(options.get("run_config"))
        code_session = CodeSession(self._options, options.pop("session_id", None))
        return AgentSession(code_session, options["run_config"], options.get("hooks"))


def _adapt_agent(
    agent: Agent[Any], approval_tools: list[FunctionTool], adapted_by_id: dict[int, Agent[Any]]
) -> Agent[Any]:
    if any(tool is CODE_TOOL for tool in agent.tools):
        return agent
    if id(agent) not in adapted_by_id:
        names = {tool.name for tool in agent.tools}
        adapted = adapted_by_id[id(agent)] = agent.clone(
            tools=[*agent.tools, CODE_TOOL, *(tool for tool in approval_tools if tool.name not in names)],
            model=wrap_model(agent.model) if isinstance(agent.model, Model) else agent.model,
            input_guardrails=_run_before_model(agent.input_guardrails),
        )
        adapted.handoffs = [
            _adapt_agent(target, approval_tools, adapted_by_id) if isinstance(target, Agent) else target
            for target in agent.handoffs
        ]
    return adapted_by_id[id(agent)]


def _adapt_config(config: RunConfig | dict[str, Any] | None) -> RunConfig:
    config = config if isinstance(config, RunConfig) else RunConfig(**config or {})
    return replace(
        config,
        model=wrap_model(config.model) if isinstance(config.model, Model) else config.model,
        model_provider=CodeModelProvider(config.model_provider),
        input_guardrails=_run_before_model(config.input_guardrails or []),
    )


def _run_before_model(guardrails: list[InputGuardrail[Any]]) -> list[InputGuardrail[Any]]:
    """A guardrail that ran beside the model's first reply could not stop that reply's code."""
    return [replace(guardrail, run_in_parallel=False) for guardrail in guardrails]
