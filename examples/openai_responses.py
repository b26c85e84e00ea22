"""An agent loop on OpenAI's Responses API, with a free-form tool: the code needs no JSON escapes.

pip install ".[openai]"
OPENAI_API_KEY=... python examples/openai_responses.py
"""

import asyncio

from openai import AsyncOpenAI

from forerun import StreamingExecutor, run_tool_calls


def temperature(city: str) -> float:
    """The temperature in a city now, in Celsius."""
    return {"Oslo": 4.0, "Rome": 17.5}.get(city, 12.0)


async def main() -> None:
    async with AsyncOpenAI() as client, StreamingExecutor(context={"temperature": temperature}) as executor:
        tools = [executor.tool_definition("openai-responses", freeform=True)]
        items = [{"role": "user", "content": "How much warmer is Rome than Oslo?"}]
        for _ in range(10):
            stream = await client.responses.create(model="gpt-5", input=items, tools=tools, stream=True)
            turn = await run_tool_calls(executor, stream)
            items += turn.messages
            if turn.is_final:
                break
        print(turn.text)


if __name__ == "__main__":
    asyncio.run(main())
