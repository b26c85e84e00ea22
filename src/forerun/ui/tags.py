"""The HTML and SVG tags that a view may contain, with the type of each attribute."""

from typing import Literal, NotRequired, TypedDict

from forerun.ui.addresses import ID_PREFIX, Origins
from forerun.ui.css import check_class_names, check_paint, check_style
from forerun.ui.handlers import CHANGE_HANDLER, COMMON_HANDLERS, FOCUS_HANDLER, KEY_HANDLER, SUBMIT_HANDLER
from forerun.ui.props import ImageURL, LinkURL, Prop, convert_text

type PropTypes = dict[str, object]


class FormRewrite(TypedDict):
    """What a handler did to its form's fields. The page does the same when `count` grows."""

    count: int
    reset: NotRequired[bool]
    values: dict[str, str]


def _convert_ids(value: object, _origins: Origins) -> str:
    return " ".join(ID_PREFIX + name for name in convert_text(value).split())


ID = Prop("string", lambda value, _origins: ID_PREFIX + convert_text(value))
PAINT = Prop("string", lambda value, _origins: check_paint(convert_text(value)))

# A script in the host's page might act on any other data- attribute, so those are dropped.
_DATA_ATTRIBUTES = "state side align orientation disabled variant size slot active selected placeholder inset"
_ID_LIST_ATTRIBUTES = "labelledby describedby controls owns activedescendant errormessage details flowto"

COMMON_PROPS: PropTypes = {
    "className": Prop("string", lambda value, origins: check_class_names(convert_text(value), origins)),
    "style": Prop("Record<string, string | number>", check_style),
    "id": ID,
    "title": str,
    "role": str,
    "hidden": bool,
    "lang": str,
    "dir": Literal["ltr", "rtl", "auto"],
    "tabIndex": int,
    "draggable": str | bool,
    **{f"data-{name}": str | bool for name in _DATA_ATTRIBUTES.split()},
    **{f"aria-{name}": Prop("string", _convert_ids) for name in _ID_LIST_ATTRIBUTES.split()},
    **COMMON_HANDLERS,
}

FIELD_PROPS: PropTypes = {
    "name": str,
    "value": str,
    "defaultValue": str,
    "disabled": bool,
    "required": bool,
    "autoFocus": bool,
    "onChange": CHANGE_HANDLER,
    "onBlur": FOCUS_HANDLER,
    "onKeyDown": KEY_HANDLER,
}
TEXT_PROPS: PropTypes = {"placeholder": str, "readOnly": bool, "minLength": int, "maxLength": int}
RANGE_PROPS: PropTypes = {"min": str, "max": str, "step": str}
CHOICE_PROPS: PropTypes = {"multiple": bool, "value": str | list[str], "defaultValue": str | list[str]}
CHECKED_PROPS: PropTypes = {"checked": bool, "defaultChecked": bool}
BUTTON_PROPS: PropTypes = {"type": Literal["button", "submit", "reset"], "name": str, "value": str, "disabled": bool}
IMAGE_PROPS: PropTypes = {"src": ImageURL, "alt": str, "width": str, "height": str}
TextInputType = Literal["text", "number", "email", "tel", "url", "search", "date", "time", "datetime-local", "range"]

_CELL_PROPS: PropTypes = {
    "colSpan": int,
    "rowSpan": int,
    "scope": Literal["row", "col", "rowgroup", "colgroup"],
    "align": Literal["left", "center", "right", "justify"],
    "width": str,
}

# No SVG element that links, loads, embeds HTML or animates an attribute. No <title>, which React moves to <head>.
_SVG_TAGS = """
    svg g path circle ellipse rect line polyline polygon text tspan
    defs linearGradient radialGradient stop clipPath mask pattern marker
    filter feGaussianBlur feDropShadow feOffset feMerge feMergeNode feBlend feColorMatrix feFlood feComposite
    feTurbulence feDisplacementMap feMorphology feComponentTransfer feFuncR feFuncG feFuncB feFuncA
    feSpecularLighting feDiffuseLighting fePointLight feDistantLight
"""
_SVG_ATTRIBUTES = """
    viewBox preserveAspectRatio width height d points x y dx dy x1 y1 x2 y2 cx cy r rx ry fx fy pathLength transform
    opacity fillOpacity fillRule clipRule strokeWidth strokeOpacity strokeLinecap strokeLinejoin strokeDasharray
    strokeDashoffset strokeMiterlimit vectorEffect textAnchor dominantBaseline alignmentBaseline fontSize fontWeight
    fontFamily fontStyle letterSpacing pointerEvents visibility offset stopOpacity gradientUnits gradientTransform
    patternUnits patternTransform clipPathUnits maskUnits markerWidth markerHeight markerUnits refX refY orient
    filterUnits stdDeviation in in2 result mode type values operator floodOpacity baseFrequency numOctaves scale radius
    slope intercept tableValues paintOrder shapeRendering textDecoration z azimuth elevation surfaceScale
    specularConstant specularExponent diffuseConstant
"""
_SVG_PAINTS = (
    "fill stroke color stopColor floodColor lightingColor clipPath mask filter markerStart markerMid markerEnd"
)
SVG_PAINTS = _SVG_PAINTS.split()
_SVG_PROPS: PropTypes = dict.fromkeys(_SVG_ATTRIBUTES.split(), str) | dict.fromkeys(SVG_PAINTS, PAINT)

_PLAIN_TAGS = """
    div span p h1 h2 h3 h4 h5 h6 section article aside header footer main nav address figure figcaption blockquote
    hr br wbr pre code kbd samp strong em b i u s small sub sup mark del ins abbr cite q ul li dl dt dd summary
    caption colgroup thead tbody tfoot tr legend output datalist menu hgroup var dfn bdi ruby rt rp search style
"""

TAGS: dict[str, PropTypes] = {
    **{tag: {} for tag in _PLAIN_TAGS.split()},
    **dict.fromkeys(_SVG_TAGS.split(), _SVG_PROPS),
    "table": {"width": str},
    "col": {"span": int, "width": str},
    "a": {"href": LinkURL},
    "img": IMAGE_PROPS,
    "ol": {"start": int, "reversed": bool},
    "time": {"dateTime": str},
    "details": {"open": bool},
    "dialog": {"open": bool},
    "th": _CELL_PROPS,
    "td": _CELL_PROPS,
    "form": {"onSubmit": SUBMIT_HANDLER, "rewrite": FormRewrite, "noValidate": bool},
    "fieldset": {"disabled": bool},
    "label": {"htmlFor": ID},
    "button": BUTTON_PROPS | {"autoFocus": bool, "form": ID},
    "input": {
        **FIELD_PROPS,
        **TEXT_PROPS,
        **RANGE_PROPS,
        **CHECKED_PROPS,
        "pattern": str,
        "size": int,
        "list": ID,
        "inputMode": str,
        "type": Literal[
            TextInputType, "checkbox", "radio", "color", "month", "week", "hidden", "submit", "reset", "button"
        ],
    },
    "textarea": {**FIELD_PROPS, **TEXT_PROPS, "rows": int, "cols": int},
    "select": {**FIELD_PROPS, **CHOICE_PROPS, "size": int},
    "optgroup": {"label": str},
    "option": {"value": str, "label": str, "disabled": bool},
    "progress": {"value": float, "max": float},
    "meter": {"value": float, "min": float, "max": float},
}
