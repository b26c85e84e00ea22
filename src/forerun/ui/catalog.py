"""What the code may render: the default components, the HTML tags and the host's additions."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from forerun.ui import defaults
from forerun.ui.addresses import describe_allowed_images
from forerun.ui.props import Prop, compile_prop, create_array_prop, create_choice_prop
from forerun.ui.tags import COMMON_PROPS, TAGS

_HANDLER_NAME = re.compile(r"on[A-Z]")
_ORIGIN = re.compile(r"https?://(?:[a-z0-9.-]+|\[[0-9a-f:]+\])(?::\d+)?")
# A component is a global in the sandbox, so it must not shadow one of these.
_RESERVED_NAME = re.compile(
    r"Array|Boolean|Date|Error|Fragment|Intl|JSON|Map|Math|Number|Object|Promise|React|Set|String|URL"
)
_RESERVED_PROPS = ("children", "key", "ref", "slots", "dangerouslySetInnerHTML")


class Component:
    """A component that the host renders, with the Python type of each prop. Every prop is optional.

    >>> Component("Stars", "A rating out of five.", value=int, onRate=Callable[[int], None])
    """

    def __init__(self, name: str, description: str = "", /, **props: object) -> None:
        if not re.fullmatch(r"[A-Z][A-Za-z0-9]*", name):
            raise ValueError(f"Component: {name!r} must be letters and digits, starting with a capital.")
        if _RESERVED_NAME.fullmatch(name):
            raise ValueError(f"Component: {name!r} would hide the global of that name. Try {name + 'View'!r}.")
        self.name = name
        self.description = description
        if props.get("className") is str:  # The page compiles any node's classes with Tailwind.
            props["className"] = COMMON_PROPS["className"]
        self.props = compile_props(props)
        for key, prop in self.props.items():
            if key in _RESERVED_PROPS or not re.fullmatch(r"[a-z][A-Za-z0-9_]*", key):
                raise ValueError(f"Component {name}: {key!r} cannot be the name of a prop.")
            if prop.is_handler != bool(_HANDLER_NAME.match(key)):
                raise ValueError(
                    f"Component {name}: {key} must be a Callable if and only if it is named as handlers are (onPick)."
                )

    def format_declaration(self, *, shared_props: Mapping[str, object] = {}) -> str:
        has_shared_props = bool(shared_props) and shared_props.keys() <= self.props.keys()
        own = {key: prop for key, prop in self.props.items() if not (has_shared_props and key in shared_props)}
        comment = f" // {' '.join(self.description.split())}" if self.description else ""
        props_type = ("Field & " if has_shared_props else "") + _format_members(own)
        return f"declare const {self.name}: View<{props_type}>;{comment}"


class UI:
    """The `ui=` option in full. `origins` are those from which images may be loaded, such as "https://example.com"."""

    def __init__(self, *, components: Iterable[Component] = (), origins: Iterable[str] = ()) -> None:
        if isinstance(origins, str):
            raise TypeError(f"UI: origins must be a list, such as [{origins!r}].")
        self.origins = tuple(origins)
        for origin in self.origins:
            if not _ORIGIN.fullmatch(origin):
                raise ValueError(f"UI: {origin!r} is not an origin. Give a scheme and a host in lower case, no path.")
        self.components: dict[str, Component] = {}
        for component in components:
            if not isinstance(component, Component):
                raise TypeError(f"UI: components must be forerun.ui.Component objects, not {component!r}.")
            if component.name in self.components:
                raise ValueError(f"UI: two components are named {component.name}.")
            self.components[component.name] = component

    def get_props(self, name: str) -> Mapping[str, Prop] | None:
        """Return None if there is no such component or tag. A host's component replaces the default of its name."""
        return self.components[name].props if name in self.components else _get_default_props().get(name)

    def get_names(self) -> list[str]:
        return list({**defaults.COMPONENTS, **self.components})

    def get_slots(self) -> dict[str, tuple[str, ...]]:
        return {name: slots for name, slots in defaults.SLOTS.items() if name not in self.components}

    def format_instructions(self) -> str:
        default_components = [
            Component(name, description, **props)
            for name, (description, props) in defaults.COMPONENTS.items()
            if name not in self.components
        ]
        field_props = defaults.LABELLED_FIELD_PROPS
        declarations = [
            f"type Field = {_format_members(compile_props(field_props))};",
            *(component.format_declaration(shared_props=field_props) for component in default_components),
            *(component.format_declaration() for component in self.components.values()),
        ]
        template = Path(__file__).with_name("instructions.md").read_text("utf-8")
        instructions = template.replace("$IMAGES", describe_allowed_images(self.origins))
        return instructions.replace("$CATALOG", "\n".join(declarations))


def compile_props(props: Mapping[str, object]) -> dict[str, Prop]:
    return {key: compile_prop(annotation) for key, annotation in props.items()}


def _format_members(props: Mapping[str, Prop]) -> str:
    members = "; ".join(f"{key}?: {prop.declaration}" for key, prop in props.items())
    return f"{{ {members} }}" if members else "{}"


@cache
def _get_default_props() -> dict[str, dict[str, Prop]]:
    common = compile_props(COMMON_PROPS)
    own = TAGS | defaults.LIBRARY_COMPONENTS | {name: props for name, (_, props) in defaults.COMPONENTS.items()}
    allowed = {
        name: common | compile_props(props | defaults.UNDECLARED_PROPS.get(name, {})) for name, props in own.items()
    }
    for name, slots in defaults.SLOTS.items():
        allowed[name]["slots"] = create_array_prop(create_choice_prop(slots))
    return allowed
