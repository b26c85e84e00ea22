"""One model turn: its code runs while it streams, and becomes events and the messages of the next request."""

from forerun.agent.conversation import stream_turn
from forerun.agent.suspension import resume_tool_calls
from forerun.agent.turn import Turn, run_tool_calls, stream_tool_calls
from forerun.agent.turn_stream import TurnStream
from forerun.sources.adapter import ToolCall, Usage

__all__ = [
    "ToolCall",
    "Turn",
    "TurnStream",
    "Usage",
    "resume_tool_calls",
    "run_tool_calls",
    "stream_tool_calls",
    "stream_turn",
]
