"""The OpenAI Agents SDK: `await ForerunRunner().run(agent, "...")` in place of `await Runner.run(agent, "...")`."""

from forerun.extras import require_extra

with require_extra("openai-agents"):
    from forerun.integrations.openai_agents.runner import ForerunRunner

__all__ = ["ForerunRunner"]
