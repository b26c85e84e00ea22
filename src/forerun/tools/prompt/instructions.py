"""What the model is told: how to write code that streams well, and the tool that takes the code."""

from typing import Any

from forerun.tool_name import TOOL_NAME as TOOL_NAME

PROVIDERS = ("openai-chat", "openai-responses", "anthropic", "google", "bedrock", "ollama")

_IN_FENCES = """\
You can run TypeScript. Put it in a fenced block that opens with ```{tag}; every such block runs, so use one only for \
code that you want to run. You see the result in the next message."""
_IN_A_TOOL = "Run TypeScript. Pass the bare code, with no Markdown fence."

_RULES = """\
The code runs while you write it, a statement at a time.
- End every statement with a semicolon.
- Write top-level statements, not a wrapping main(). Top-level await works.
- Declare each function and variable before its first use.
- Await every call that returns a promise. A call that fails throws an Error.
- You see what console.log prints and the value of the last expression. Print only what you need.
- To see an image, make its bytes the last expression.
- Variables and functions last from one run to the next. After an error, the statements before it have already run: \
do not repeat their calls.
- The time zone is {timezone}. An integer above 2**53 is a bigint: write it with an n after the digits.
- There are no imports, network or files: only standard JavaScript and what is declared here."""

_SEARCH = """\
There are more tools than are declared above:
{outline}
Before you use one, print its declaration, as in `console.log(await searchTools("a few keywords"));`, and call it in \
a later run."""


def build_instructions(declarations: str, *, fence: str | None, outline: str, timezone: str, extra: str) -> str:
    parts = [
        _IN_FENCES.format(tag=fence) if fence else _IN_A_TOOL,
        _RULES.format(timezone=timezone),
        declarations and _wrap_in_fence(declarations),
        outline and _SEARCH.format(outline=outline),
        extra,
    ]
    return "\n\n".join(part for part in parts if part)


def _wrap_in_fence(code: str) -> str:
    fence = "```"
    while fence in code:  # A docstring may hold a fence of its own.
        fence += "`"
    return f"{fence}ts\n{code}\n{fence}"


def build_tool_definition(provider: str, name: str, description: str, *, freeform: bool) -> dict[str, Any]:
    schema = {
        "type": "object",
        "properties": {"code": {"type": "string", "description": "The TypeScript to run."}},
        "required": ["code"],
        "additionalProperties": False,
    }
    tool = {"name": name, "description": description}
    match provider, freeform:
        case "openai-chat" | "ollama", False:
            return {"type": "function", "function": {**tool, "parameters": schema}}
        case "openai-responses", False:
            return {"type": "function", **tool, "parameters": schema, "strict": True}
        case "openai-responses", True:
            return {"type": "custom", **tool}
        case "anthropic", False:
            # Without eager streaming the server buffers the code until it is complete.
            return {**tool, "input_schema": schema, "eager_input_streaming": True}
        case "google", False:
            return {"function_declarations": [{**tool, "parameters_json_schema": schema}]}
        case "bedrock", False:
            return {"toolSpec": {**tool, "inputSchema": {"json": schema}}}
        case _, True if provider in PROVIDERS:
            raise ValueError('freeform=True works only with the provider "openai-responses"')
    raise ValueError(f"provider must be one of {', '.join(map(repr, PROVIDERS))}, not {provider!r}")
