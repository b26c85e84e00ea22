"""Run the TypeScript in a reply's Markdown while it streams. Set OPENAI_BASE_URL for another server with this API.

pip install ".[openai]"
OPENAI_API_KEY=... python examples/openai_fences.py
"""

import asyncio

from openai import AsyncOpenAI

from forerun import StreamingExecutor


def temperature(city: str) -> float:
    """The temperature in a city now, in Celsius."""
    return {"Oslo": 4.0, "Rome": 17.5}.get(city, 12.0)


async def main() -> None:
    async with AsyncOpenAI() as client, StreamingExecutor(context={"temperature": temperature}) as executor:
        messages = [
            {"role": "system", "content": executor.instructions()},
            {"role": "user", "content": "How much warmer is Rome than Oslo?"},
        ]
        stream = await client.chat.completions.create(model="gpt-5", messages=messages, stream=True)
        print(await executor.run(stream).result)


if __name__ == "__main__":
    asyncio.run(main())
