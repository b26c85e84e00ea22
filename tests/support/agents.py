"""Each integration as a function that runs one conversation with a loopback provider and returns the last text."""

import asyncio
import threading

from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

from forerun import StreamingExecutor, run_tool_calls
from forerun.integrations.assistant import Assistant
from forerun.integrations.langchain import ForerunMiddleware
from forerun.integrations.pydantic_ai import Forerun

GO = {"messages": [{"role": "user", "content": "Go"}]}


class Mail:
    def __init__(self):
        self.sent = []
        self.first = threading.Event()

    def send(self, to: str) -> int:
        """Send the letter, and return its number."""
        self.sent.append(to)
        self.first.set()
        return 40 + len(self.sent)


def pydantic_model(provider, api="openai-chat"):
    if api == "anthropic":
        return AnthropicModel("m", provider=AnthropicProvider(anthropic_client=provider.client(api)))
    kind = OpenAIChatModel if api == "openai-chat" else OpenAIResponsesModel
    return kind("m", provider=OpenAIProvider(openai_client=provider.client(api)))


def langchain_model(provider, api="openai-chat", **options):
    options |= {"model": "m", "base_url": provider.url, "api_key": "none", "max_retries": 0}
    if api == "anthropic":
        return ChatAnthropic(**options)
    return ChatOpenAI(use_responses_api=api == "openai-responses", **options)


async def run_sdk(provider, api, mail):
    messages = list(GO["messages"])
    async with StreamingExecutor(context={"send": mail.send}) as executor:
        while True:
            turn = await run_tool_calls(executor, provider.stream(api, messages=messages))
            messages += turn.messages
            if not turn.results:
                return turn.text


async def run_assistant(provider, api, mail):
    fragments = []
    async with StreamingExecutor(context={"send": mail.send}) as executor:
        await Assistant(executor, pydantic_model(provider, api)).ask("Go", on_text=fragments.append)
    return "".join(fragments)


async def run_capability(provider, api, mail):
    return (await Agent(pydantic_model(provider, api), tools=[mail.send], capabilities=[Forerun()]).run("Go")).output


async def run_middleware(provider, api, mail):
    agent = create_agent(langchain_model(provider, api), [mail.send], middleware=[ForerunMiddleware()])
    return (await agent.ainvoke(GO))["messages"][-1].text


async def run_sync_middleware(provider, api, mail):
    agent = create_agent(langchain_model(provider, api), [mail.send], middleware=[ForerunMiddleware()])
    return (await asyncio.to_thread(agent.invoke, GO))["messages"][-1].text


AGENTS = [run_sdk, run_assistant, run_capability, run_middleware, run_sync_middleware]
