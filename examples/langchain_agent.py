"""A LangChain agent that calls its tools from code.

pip install ".[langchain]" langchain-anthropic
ANTHROPIC_API_KEY=... python examples/langchain_agent.py
"""

from langchain.agents import create_agent

from forerun.integrations.langchain import ForerunMiddleware


def temperature(city: str) -> float:
    """The temperature in a city now, in Celsius."""
    return {"Oslo": 4.0, "Rome": 17.5}.get(city, 12.0)


agent = create_agent("anthropic:claude-sonnet-4-6", [temperature], middleware=[ForerunMiddleware()])

if __name__ == "__main__":
    state = agent.invoke({"messages": [{"role": "user", "content": "How much warmer is Rome than Oslo?"}]})
    print(state["messages"][-1].text)
