"""Changes a request's tools at the last moment, when they are bound to the model.

Inner middleware may still withhold tools or swap the model, and LangChain has no hook after those.
"""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

from langchain.agents.middleware import ModelRequest

_ToolTransform = Callable[[Sequence[Any]], Sequence[Any]]


class _ModelProxy:
    """A proxy for a model, also under `isinstance`. A copy is not enough, because a model can have state."""

    def __init__(self, model: Any, transform: _ToolTransform) -> None:
        self._model: Any = model._model if type(model) is _ModelProxy else model
        self._transform = transform

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._model)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_model"), name)

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Any:
        return self._model.bind_tools(self._transform(tools), **kwargs)


def hook_tool_binding(request: ModelRequest[Any], transform: _ToolTransform) -> ModelRequest[Any]:
    class Request(ModelRequest[Any]):
        def override(self, **overrides: Any) -> ModelRequest[Any]:
            overrides["model"] = _ModelProxy(overrides.get("model", self.model), transform)
            return super().override(**overrides)

    return Request(**{field.name: getattr(request, field.name) for field in fields(request)}).override()
