"""Validation of one node that the worker sent, against the catalog."""

import re
import reprlib
from collections.abc import Mapping
from typing import Any

from forerun.ui.catalog import UI, compile_props
from forerun.ui.css import check_stylesheet
from forerun.ui.defaults import ROOT_PROPS
from forerun.ui.props import Prop, compile_prop
from forerun.ui.tags import COMMON_PROPS, SVG_PAINTS, TAGS

ROOT = "0"

type Node = dict[str, Any]

_FIELD_TYPES = {
    "type": str,
    "props": dict,
    "children": list,
    "view": str,
    "ask": bool,
    "pending": bool,
    "busy": list,
    "edits": int,
    "handled": int,
    "focus": int,
    "scroll": int,
    "settledCount": int,
}
_ROOT_PROPS = compile_props(ROOT_PROPS)
_ARIA_NAME = re.compile(r"aria-[a-z]+")
_ARIA_PROP = compile_prop(str | bool)
# A component drops these, and refuses any other prop that it does not declare.
_IGNORED_PROP = re.compile(
    r"data-.*|target|rel|loading|autoComplete|autoCapitalize|spellCheck|inputMode|noValidate|wrap|method|download"
    r"|enterKeyHint|autoCorrect|suppressHydrationWarning|onScroll|onWheel|onPaste|onLoad|onError|className|style"
)
# A tag drops an unknown attribute. These are refused instead, because the code relies on what they would do.
_REFUSED_ATTRIBUTE = re.compile(r"dangerouslySetInnerHTML|src(?:[sS]et)?|href|ping|(?:formA|a)ction|on(?!line)[a-z]+")
_STRICT_ATTRIBUTES = {"href", "src", "className", "style", *SVG_PAINTS}
_TAG_ALTERNATIVES = {
    "canvas": "Draw with <svg>, or with recharts.",
    "script": "Put the code in a statement, a handler or an effect.",
}


def is_well_formed(node: object) -> bool:
    if type(node) is not dict or "type" not in node or "props" not in node or "children" not in node:
        return False
    for name, value in node.items():
        if type(value) is not _FIELD_TYPES.get(name):
            return False
    for child in node["children"]:
        if type(child) is not str and type(child) is not int:
            return False
    return "busy" not in node or all(type(name) is str for name in node["busy"])


def get_allowed_props(catalog: UI, node_id: str, node_type: str) -> Mapping[str, Prop] | None:
    return _ROOT_PROPS if node_id == ROOT else catalog.get_props(node_type)


def check_node(catalog: UI, generation: int, node_id: str, node: Node) -> None:
    """Convert a well-formed `node` in place into its form for the page, or raise a ValueError for the model."""
    node_type = node["type"] = "Root" if node_id == ROOT else node["type"]
    allowed_props = get_allowed_props(catalog, node_id, node_type)
    if allowed_props is None:
        names = ", ".join(["Table", *catalog.get_names()])
        alternative = _TAG_ALTERNATIVES.get(node_type, f"Use the ordinary HTML tags, or {names}.")
        raise ValueError(f"<{node_type[:40]}> cannot be shown. {alternative}")
    if node_type == "style":
        node["children"] = [_check_style_text(catalog, node["children"])]
    if not node["props"]:
        return
    props: dict[str, object] = {}
    for name, value in node["props"].items():
        prop = allowed_props.get(name) or (_ARIA_PROP if _ARIA_NAME.fullmatch(name) else None)
        if prop is None:
            if not _is_ignored(node_type, name):
                raise ValueError(f"<{node_type}> has no prop {name[:40]}. It takes {_format_props(allowed_props)}.")
        elif prop.is_handler:
            # The worker sends a version, which grows when the element comes to stand for another item.
            props[name] = f"{generation}:{node_id}:{name}:{value if type(value) is int else 0}"
        elif not _is_empty_address(name, value):
            try:
                props[name] = prop.convert(value, catalog.origins)
            except ValueError as error:
                if not _is_invalid_value_ignored(node_type, name, value):
                    raise ValueError(f"<{node_type}>: {name} {error}, but is {reprlib.repr(value)}.") from None
    node["props"] = props


def create_refused_node(node: Node) -> Node:
    """The children stay in the tree, hidden, because the worker continues to refer to them."""
    child_ids = [child for child in node["children"] if type(child) is int]
    markers: Node = {name: node[name] for name in ("view", "ask", "pending") if name in node}
    return {"type": "Refused", "props": {}, "children": child_ids, **markers}


def _check_style_text(catalog: UI, children: list[str | int]) -> str:
    texts = [child for child in children if isinstance(child, str)]
    if len(texts) < len(children):
        raise ValueError("<style> must contain only text.")
    try:
        return check_stylesheet("".join(texts), catalog.origins)
    except ValueError as error:
        raise ValueError(f"<style>: a rule or an address in it {error}.") from None


def _is_ignored(node_type: str, name: str) -> bool:
    if node_type in TAGS or node_type == "LucideIcon":
        return not _REFUSED_ATTRIBUTE.fullmatch(name)
    return bool(_IGNORED_PROP.fullmatch(name))


def _is_invalid_value_ignored(node_type: str, name: str, value: object) -> bool:
    """True for `title={isOpen && "Close"}`, and for a value such as `rows="auto"`, which a browser ignores too."""
    if isinstance(value, bool):
        return not value or node_type in TAGS
    return node_type in TAGS and name not in _STRICT_ATTRIBUTES and (node_type, name) != ("input", "type")


def _is_empty_address(name: str, value: object) -> bool:
    """True for the `href="#"` that accompanies an onClick, and for an address that has not loaded yet."""
    return name in ("href", "src") and isinstance(value, str) and (not value or (name, value[0]) == ("href", "#"))


def _format_props(props: Mapping[str, Prop]) -> str:
    own_names = sorted(props.keys() - COMMON_PROPS.keys() - {"slots", "rewrite"})
    return ", ".join([*own_names, *(name for name in ("className", "style", "onClick") if name in props)]) or "none"
