"""The default components, which the page renders, with the type of each prop."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NotRequired, TypedDict

from forerun.ui.charts import check_chart
from forerun.ui.handlers import KEY_HANDLER, SUBMIT_HANDLER
from forerun.ui.props import LinkURL, Prop, compile_prop
from forerun.ui.tags import (
    BUTTON_PROPS,
    CHECKED_PROPS,
    CHOICE_PROPS,
    FIELD_PROPS,
    IMAGE_PROPS,
    PAINT,
    RANGE_PROPS,
    TEXT_PROPS,
    FormRewrite,
    PropTypes,
    TextInputType,
)


class Point(TypedDict):
    label: str
    value: float


class Option(TypedDict):
    value: str
    label: NotRequired[str]


class HandlerError(TypedDict):
    count: int
    message: str


_TONE = replace(compile_prop(Literal["neutral", "info", "success", "warning", "danger"]), declaration="Tone")
_GAP = Prop("Gap", compile_prop(float).convert)
_CHART_PROPS: PropTypes = {"data": replace(compile_prop(list[Point]), declaration="Point[]"), "unit": str}

# The declarations give these props once, as the type `Field`.
LABELLED_FIELD_PROPS: PropTypes = {"label": str, **FIELD_PROPS}

COMPONENTS: dict[str, tuple[str, PropTypes]] = {
    "Stack": ("", {"gap": _GAP}),
    "Row": ("", {"gap": _GAP, "justify": Literal["start", "center", "end", "between"]}),
    "Grid": ("fewer columns on a narrow screen", {"columns": int, "gap": _GAP}),
    "Card": ("", {"title": str, "subtitle": str}),
    "Heading": ("", {"level": Literal[1, 2, 3, 4]}),
    "Text": ("a paragraph", {"tone": _TONE, "muted": bool, "bold": bool, "size": Literal["sm", "md", "lg"]}),
    "Badge": ("", {"tone": _TONE}),
    "Alert": ("", {"tone": _TONE, "title": str}),
    "Stat": ("a big figure", {"label": str, "value": str, "detail": str, "tone": _TONE}),
    "Link": ("", {"href": LinkURL}),
    "Image": ("", IMAGE_PROPS),
    "List": ("of ListItem", {}),
    "ListItem": ("children go at the end of the row", {"title": str, "detail": str, "meta": str}),
    "Button": ("", {"variant": Literal["primary", "secondary", "danger", "ghost"], **BUTTON_PROPS}),
    "Form": ("a Button without onClick submits it", {"onSubmit": SUBMIT_HANDLER}),
    "Input": ("", {**LABELLED_FIELD_PROPS, "type": TextInputType, **TEXT_PROPS, **RANGE_PROPS}),
    "Textarea": ("", {**LABELLED_FIELD_PROPS, **TEXT_PROPS, "rows": int}),
    "Select": ("", {**LABELLED_FIELD_PROPS, "options": list[str | Option]}),
    "Checkbox": ("", {**LABELLED_FIELD_PROPS, **CHECKED_PROPS}),
    "Progress": ("max is 100 unless given", {"value": float, "max": float, "label": str}),
    "Spinner": ("", {"label": str}),
    "BarChart": ("", _CHART_PROPS),
    "LineChart": ("", _CHART_PROPS),
    "PieChart": ("", _CHART_PROPS),
}

# Props that may hold JSX. It arrives as the node's first children, which the prop `slots` names in order.
SLOTS = {
    "Card": ("title", "subtitle"),
    "Alert": ("title",),
    "Stat": ("label", "value", "detail"),
    "ListItem": ("title", "detail", "meta"),
    **dict.fromkeys(["Input", "Textarea", "Select", "Checkbox", "Progress", "Spinner"], ("label",)),
}

# Props that are allowed but omitted from the declarations.
UNDECLARED_PROPS: dict[str, PropTypes] = {
    "Form": {"rewrite": FormRewrite},
    "Row": {"align": Literal["start", "center", "end", "baseline", "stretch"]},
    "Select": {**CHOICE_PROPS, "placeholder": str},
    "Input": {"pattern": str},
    "Button": {"autoFocus": bool},
}

# Node types that the importable libraries render.
LIBRARY_COMPONENTS: dict[str, PropTypes] = {
    "LucideIcon": {"name": str, "size": str, "strokeWidth": str, "color": PAINT, "fill": PAINT, "stroke": PAINT},
    "RechartsChart": {"spec": Prop("unknown", check_chart), "onSelect": Callable[[dict[str, int]], None]},
}


# `document.title`, the key listeners on `window`, and the last error that no `act` call has returned.
ROOT_PROPS: PropTypes = {
    "title": str,
    "onKeyDown": KEY_HANDLER,
    "onKeyUp": KEY_HANDLER,
    "preventedKeys": list[str],
    "error": HandlerError,
}
