"""Finding tools from inside the code, when there are too many to put in the prompt."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from forerun.tools.context import Path
from forerun.tools.definition import Tool
from forerun.tools.errors import ToolError

_NAME_WEIGHT = 3
_MAX_OUTLINE_NAMES = 15


class Catalog:
    def __init__(self, tools: Mapping[Path, Tool[..., Any]]) -> None:
        self._tools = dict(tools)

    def build_tools(self) -> dict[Path, Tool[..., Any]]:
        return {
            ("searchTools",): Tool(self.search, prefetch=True),
            ("describeTools",): Tool(self.describe, prefetch=True),
        }

    def search(self, query: str, limit: int = 5) -> str:
        """The declarations of the tools that best match a few keywords."""
        scores: dict[Path, float] = defaultdict(float)
        for word in _extract_terms(query):
            weights = self._index.get(word, Counter())
            for path, weight in weights.items():
                scores[path] += weight * math.log(1 + len(self._tools) / len(weights))  # Inverse document frequency.
        best = sorted(scores, key=lambda path: -scores[path])[: max(limit, 1)]
        return (
            self._build_declarations(best)
            or f"No tool matches. Try other words, or describeTools:\n{self.build_outline()}"
        )

    def describe(self, *names: str | list[str]) -> str:
        """The declarations of tools or whole namespaces, by dotted name."""
        try:
            return self._build_declarations(
                self.select(n for name in names for n in ([name] if isinstance(name, str) else name))
            )
        except ValueError as error:
            raise ToolError(f"{error}; use searchTools to find one") from None

    def select(self, names: Iterable[str]) -> list[Path]:
        """Return the tools that have these dotted names, or are in namespaces that do."""
        selected = []
        for name in names:
            found = [path for path in self._tools if f"{'.'.join(path)}.".startswith(f"{name}.")]
            if not found:
                raise ValueError(f"There is no tool or namespace named {name!r}")
            selected += found
        return selected

    def build_outline(self) -> str:
        """Return a line for each top-level namespace, with its size and its first few names."""
        groups = defaultdict(list)
        for first, *rest in self._tools:
            groups[first if rest else "top level"].append(".".join(rest) or first)
        lines = []
        for group, names in groups.items():
            listed = names[:_MAX_OUTLINE_NAMES] + ["..."] * (len(names) > _MAX_OUTLINE_NAMES)
            lines.append(f"- {group} ({len(names)}): {', '.join(listed)}")
        return "\n".join(lines)

    @cached_property
    def _index(self) -> dict[str, Counter[Path]]:
        index: dict[str, Counter[Path]] = defaultdict(Counter)
        for path, tool in self._tools.items():
            for text, weight in ((" ".join(path), _NAME_WEIGHT), (tool.description, 1)):
                for word in _extract_terms(text):
                    index[word][path] += weight
        return index

    def _build_declarations(self, paths: list[Path]) -> str:
        from forerun.tools.prompt.declarations import build_declarations

        return build_declarations({path: self._tools[path] for path in paths})


def _extract_terms(text: str) -> list[str]:
    """Return the distinct words, split at camelCase and snake_case, without common English suffixes."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", text).lower())
    return sorted({re.sub(r"(?<=...)(ies|ing|ed|es|e|y|(?<!s)s)$", "", word) for word in words})
