"""An agent loop on the anthropic SDK, in which each tool call runs while it streams.

pip install ".[anthropic]"
ANTHROPIC_API_KEY=... python examples/anthropic_tool_calls.py
"""

import asyncio

from anthropic import AsyncAnthropic

from forerun import StreamingExecutor, run_tool_calls


def temperature(city: str) -> float:
    """The temperature in a city now, in Celsius."""
    return {"Oslo": 4.0, "Rome": 17.5}.get(city, 12.0)


async def main() -> None:
    async with AsyncAnthropic() as client, StreamingExecutor(context={"temperature": temperature}) as executor:
        tools = [executor.tool_definition("anthropic")]
        messages = [{"role": "user", "content": "How much warmer is Rome than Oslo?"}]
        for _ in range(10):
            stream = await client.messages.create(
                model="claude-sonnet-4-6", max_tokens=4096, messages=messages, tools=tools, stream=True
            )
            turn = await run_tool_calls(executor, stream)
            messages += turn.messages
            if turn.is_final:
                break
        print(turn.text)


if __name__ == "__main__":
    asyncio.run(main())
