"""An agent of the OpenAI Agents SDK that calls its tools from code, while the code streams.

pip install ".[openai-agents]"
OPENAI_API_KEY=... python examples/openai_agents_runner.py
"""

from agents import Agent, function_tool

from forerun.integrations.openai_agents import ForerunRunner


@function_tool
def temperature(city: str) -> float:
    """The temperature in a city now, in Celsius."""
    return {"Oslo": 4.0, "Rome": 17.5}.get(city, 12.0)


def main() -> None:
    agent = Agent(name="Weather", model="gpt-5", tools=[temperature])
    result = ForerunRunner(prefetch=["temperature"]).run_sync(agent, "How much warmer is Rome than Oslo?")
    print(result.final_output)


if __name__ == "__main__":
    main()
