"""Tools for the terminal assistant. It asks before each call of send_mail.

pip install ".[chat]"
ANTHROPIC_API_KEY=... forerun chat --model anthropic:claude-sonnet-4-6 --tools examples/chat_tools.py
"""

from forerun import tool


@tool(prefetch=True)
def temperature(city: str) -> float:
    """The temperature in a city now, in Celsius."""
    return {"Oslo": 4.0, "Rome": 17.5}.get(city, 12.0)


@tool(approve=lambda request: request.arguments["to"].endswith("@example.com"))
def send_mail(to: str, text: str) -> str:
    """Send a message to a colleague at example.com."""
    return f"Sent {len(text)} characters to {to}"
