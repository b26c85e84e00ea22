"""An executor's options, validated once."""

import math
import re
from dataclasses import dataclass, field, fields
from typing import Any

from forerun.journal.entries import Configured
from forerun.protocol.framing import to_json

_DOTTED_NAME = re.compile(r"(?!\d)[\w$]+(\.(?!\d)[\w$]+)*")


def _limit_field(*, is_seconds: bool, allows_zero: bool = False, allows_none: bool = True) -> Any:
    return field(metadata={"is_seconds": is_seconds, "allows_zero": allows_zero, "allows_none": allows_none})


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """See `StreamingExecutor` for the meaning and the default of each field."""

    jsx: bool | str
    jsx_fragment: str | None
    ui: bool
    previews: bool
    continue_on_error: bool
    require_os_isolation: bool
    timezone: str
    max_memory: int | None
    timeout: float | None = _limit_field(is_seconds=True)
    tool_timeout: float | None = _limit_field(is_seconds=True)
    max_sleep: float | None = _limit_field(is_seconds=True, allows_zero=True)
    prefetch_max_age: float | None = _limit_field(is_seconds=True)
    idle_timeout: float | None = _limit_field(is_seconds=True, allows_zero=True)
    lock_timeout: float = _limit_field(is_seconds=True, allows_zero=True, allows_none=False)
    max_calls: int | None = _limit_field(is_seconds=False, allows_zero=True)
    max_concurrency: int | None = _limit_field(is_seconds=False)
    max_output: int | None = _limit_field(is_seconds=False, allows_zero=True)
    max_source: int | None = _limit_field(is_seconds=False)
    max_prefetch: int | None = _limit_field(is_seconds=False, allows_zero=True)
    max_unclaimed_prefetches: int | None = _limit_field(is_seconds=False, allows_zero=True)

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if option.metadata:
                _validate_limit(option.name, value, **option.metadata)
            elif option.type is bool and not isinstance(value, bool):
                raise TypeError(f"StreamingExecutor: {option.name} must be True or False, not {value!r}")
        if not isinstance(self.jsx, bool):
            _validate_dotted_name("jsx", self.jsx, "True, False or the factory's name, such as 'h'")
        if self.jsx_fragment is not None:
            _validate_dotted_name("jsx_fragment", self.jsx_fragment, "a name, such as 'Fragment'")
            if not self.jsx:
                raise ValueError("StreamingExecutor: jsx_fragment has no effect without jsx")
        if self.ui and (isinstance(self.jsx, str) or self.jsx_fragment):
            raise ValueError("StreamingExecutor: ui has its own JSX factory, so omit jsx and jsx_fragment")

    def build_configuration(self, ui_config: dict[str, object] | None, *, has_prefetch_tools: bool) -> Configured:
        """Return the options that the compiler and the worker depend on, in the form that the journal stores."""
        setup = {
            "ui": ui_config,
            "previews": self.ui and self.previews,
            "plainJsx": self.jsx is True,
            "continueOnError": self.continue_on_error,
            "timezone": self.timezone,
            "maxOutput": self.max_output,
            "maxCalls": self.max_calls,
            "maxPrefetch": self.max_prefetch,
            "maxUnclaimedPrefetches": self.max_unclaimed_prefetches,
            "prefetchMaxAgeMs": self.prefetch_max_age and self.prefetch_max_age * 1000,
        }
        default_factory = "React.createElement" if self.jsx or self.ui else ""
        return Configured(
            jsx_factory=self.jsx if isinstance(self.jsx, str) else default_factory,
            jsx_fragment=self.jsx_fragment or "React.Fragment",
            has_prefetch=has_prefetch_tools and self.max_prefetch != 0,
            has_ui=self.ui,
            timeout=self.timeout and float(self.timeout),
            payload=to_json(setup).encode(),
        )


def _validate_limit(name: str, value: object, *, is_seconds: bool, allows_zero: bool, allows_none: bool) -> None:
    if value is None and allows_none:
        return
    is_number = isinstance(value, (int, float) if is_seconds else int) and not isinstance(value, bool)
    if is_number and isinstance(value, int | float) and 0 <= value < math.inf and (value or allows_zero):
        return
    expected = f"{'a number of seconds' if is_seconds else 'an integer'} {'from 0 up' if allows_zero else 'above 0'}"
    error_class = ValueError if is_number else TypeError
    raise error_class(f"StreamingExecutor: {name} must be {expected}{', or None' * allows_none}, not {value!r}")


def _validate_dotted_name(option: str, value: object, expected: str) -> None:
    if not (isinstance(value, str) and _DOTTED_NAME.fullmatch(value)):
        error_class = ValueError if isinstance(value, str) else TypeError
        raise error_class(f"StreamingExecutor: {option} must be {expected}, not {value!r}")
