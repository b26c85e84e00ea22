"""A pydantic-ai agent that calls its tools from code.

pip install ".[pydantic-ai]" "pydantic-ai-slim[anthropic]"
ANTHROPIC_API_KEY=... python examples/pydantic_ai_agent.py
"""

from pydantic_ai import Agent

from forerun.integrations.pydantic_ai import Forerun


def temperature(city: str) -> float:
    """The temperature in a city now, in Celsius."""
    return {"Oslo": 4.0, "Rome": 17.5}.get(city, 12.0)


agent = Agent("anthropic:claude-sonnet-4-6", tools=[temperature], capabilities=[Forerun()])

if __name__ == "__main__":
    print(agent.run_sync("How much warmer is Rome than Oslo?").output)
