"""A pydantic-ai capability: `Agent(model, tools=[...], capabilities=[Forerun()])`."""

from forerun.extras import require_extra

with require_extra("pydantic-ai"):
    from forerun.integrations.pydantic_ai.capability import Forerun

__all__ = ["Forerun"]
