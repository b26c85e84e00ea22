"""The handler props of tags and default components, with the type of the value that each action carries."""

from dataclasses import replace
from typing import Literal, TypedDict

from forerun.ui.addresses import Origins
from forerun.ui.props import Prop, compile_prop


class ModifierKeys(TypedDict, total=False):
    shiftKey: bool
    ctrlKey: bool
    metaKey: bool
    altKey: bool


class KeyEvent(ModifierKeys, total=False):
    key: str
    code: str
    repeat: bool
    value: str
    causes: Literal["onChange", "onSubmit"]
    """The action that the browser sends next as the key's default, which `preventDefault()` cancels."""
    view: str
    """For a listener on `window`: the id of the view that has the focus."""


class MouseEvent(ModifierKeys, total=False):
    button: int
    clientX: float
    clientY: float
    offsetX: float
    offsetY: float
    width: float
    height: float
    direct: bool
    """False if the event's target was a descendant of the element."""


def _create_handler(declaration: str, value_type: object) -> Prop:
    return replace(compile_prop(value_type), declaration=declaration, is_handler=True)


def _create_optional_handler(declaration: str, value_type: type, annotation: object) -> Prop:
    """A handler that needs no value, and ignores one that is not a `value_type`."""
    prop = compile_prop(annotation)

    def convert(value: object, origins: Origins) -> object:
        return prop.convert(value, origins) if isinstance(value, value_type) else None

    return Prop(declaration, convert, is_handler=True)


CHANGE_HANDLER = _create_handler("(event: Change) => void", str | bool | list[str])
KEY_HANDLER = _create_handler("(event: Change & { key: string }) => void", KeyEvent)
SUBMIT_HANDLER = _create_handler("(values: Values) => void", dict[str, str | float | bool | list[str] | None])
FOCUS_HANDLER = _create_optional_handler("(event: Change) => void", str, str)
MOUSE_HANDLER = _create_optional_handler("() => void", dict, MouseEvent)

_MOUSE_HANDLER_NAMES = """
    onClick onDoubleClick onContextMenu onMouseEnter onMouseLeave onMouseDown onMouseUp onMouseMove
    onPointerEnter onPointerLeave onPointerDown onPointerUp onPointerMove onTouchStart onTouchEnd
    onDragStart onDragEnter onDragOver onDragLeave onDrop onDragEnd
"""

COMMON_HANDLERS = {
    **dict.fromkeys(_MOUSE_HANDLER_NAMES.split(), MOUSE_HANDLER),
    **dict.fromkeys(["onKeyDown", "onKeyUp"], KEY_HANDLER),
    **dict.fromkeys(["onFocus", "onBlur"], FOCUS_HANDLER),
}
