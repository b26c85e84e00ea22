"""Errors for values that cannot be converted."""

_MAX_PATH_CHARACTERS = 200


class ConversionError(TypeError):
    """A value cannot cross between Python and the code. The message names the path to the offending part."""


class UnsupportedValue(Exception):
    """Internal to encoding. It collects the path while the stack unwinds, so valid values pay nothing for paths."""

    def __init__(self, problem: str, *, has_path: bool = True) -> None:
        self.problem = problem
        self.has_path = has_path
        self.ancestors: list[tuple[object, str]] = []
        """Each enclosing container with its path segment, innermost first."""

    def format_message(self, path: str) -> str:
        # A cycle surfaces as an exceeded limit.
        seen_ids = set()
        for container, segment in reversed(self.ancestors):
            if id(container) in seen_ids:
                return f"{path} is a circular reference"
            seen_ids.add(id(container))
            path += segment
        if len(path) > _MAX_PATH_CHARACTERS:
            path = f"{path[: _MAX_PATH_CHARACTERS // 2]}...{path[-_MAX_PATH_CHARACTERS // 2 :]}"
        return f"{path} {self.problem}" if self.has_path else self.problem
