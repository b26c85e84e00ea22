"""Applies a `ToolCallLimitMiddleware` that counts every tool to code and to its calls.

That middleware acts after the model's reply, when streamed code has already run. So its remaining allowance is
computed before the reply, and the calls from code are added to its counters afterwards.
"""

import math
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from langchain.agents.middleware import ToolCallLimitMiddleware

from forerun.tools import CallRefusedError

_COUNTER_KEY = "__all__"
_STATE_KEYS = {"thread_limit": "thread_tool_call_count", "run_limit": "run_tool_call_count"}


class CallBudget:
    """A program counts as one call, or as the number of calls that it makes if that is larger."""

    def __init__(self, limits: Sequence[ToolCallLimitMiddleware[Any, Any]]) -> None:
        self._limits = limits
        self._lock = threading.Lock()  # A sync agent's tools run in threads.
        self._remaining = math.inf
        self._uncounted = 0  # Calls from code that the middleware's counters do not include yet.
        self._charged_programs: set[object] = set()

    def reset(self, state: Mapping[str, Any]) -> None:
        allowances = [
            maximum - state.get(key, {}).get(_COUNTER_KEY, 0)
            for limit in self._limits
            for attribute, key in _STATE_KEYS.items()
            if (maximum := getattr(limit, attribute)) is not None
        ]
        self._remaining = min(allowances, default=math.inf) - self._uncounted

    def admit_model_call(self) -> bool:
        """Count a tool call in the model's reply, and return whether the middleware will allow it."""
        with self._lock:
            self._remaining -= 1
            return self._remaining >= 0

    def charge_code_call(self, program: object) -> None:
        with self._lock:
            if program not in self._charged_programs:
                self._charged_programs.add(program)
            elif self._remaining < 1:
                raise CallRefusedError("The agent's tool call limit is reached. Do not make additional tool calls.")
            else:
                self._remaining -= 1
                self._uncounted += 1

    def refund_code_call(self, program: object) -> None:
        """A deferred call is charged when it runs."""
        with self._lock:
            if self._uncounted:
                self._remaining += 1
                self._uncounted -= 1
            else:
                self._charged_programs.discard(program)

    def build_state_update(self, state: Mapping[str, Any]) -> dict[str, Any]:
        count, self._uncounted = self._uncounted, 0
        if not (count and self._limits):
            return {}
        counters = {key: state.get(key, {}) for key in _STATE_KEYS.values()}
        return {key: counts | {_COUNTER_KEY: counts.get(_COUNTER_KEY, 0) + count} for key, counts in counters.items()}
