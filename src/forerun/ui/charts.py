"""Checks the description of a recharts chart, whose props the page passes on to SVG elements and inline styles."""

import re
from collections.abc import Collection

from forerun.ui.css import check_paint

MAX_DEPTH = 8

_TYPES = frozenset(
    "Area AreaChart Bar BarChart Brush CartesianGrid Cell ComposedChart ErrorBar Funnel FunnelChart Label LabelList "
    "Legend Line LineChart Pie PieChart PolarAngleAxis PolarGrid PolarRadiusAxis Radar RadarChart RadialBar "
    "RadialBarChart ReferenceArea ReferenceDot ReferenceLine Scatter ScatterChart Tooltip Treemap XAxis YAxis ZAxis "
    "defs linearGradient radialGradient stop text tspan".split()
)
# Shown as text, or compared with the data. No browser reads them as CSS.
_TEXT_PROPS = frozenset("label name separator ticks unit value x x1 x2 y y1 y2".split())
_FORMATTER_PROPS = frozenset("formatter label labelFormatter tickFormatter".split())
# Every other prop is dropped, like the many options of recharts that make no visible difference here.
_STYLE_PROPS = frozenset(
    "activeBar activeDot align allowDataOverflow allowDecimals allowDuplicatedCategory angle angleAxisId aspectRatio "
    "axisLine background backgroundColor barCategoryGap barGap barSize baseValue border borderColor borderRadius "
    "bottom boxShadow clockWise color connectNulls content contentStyle cornerRadius cursor cx cy dataKey direction "
    "domain dominantBaseline dot dx dy endAngle endIndex fill fillOpacity fontFamily fontSize fontWeight gridType "
    "height hide horizontal iconSize iconType ifOverflow innerRadius interval itemStyle labelLine labelStyle layout "
    "left legendType line lineHeight margin marginBottom marginTop maxBarSize minAngle minPointSize minTickGap mirror "
    "nameKey offset opacity orientation outerRadius padding paddingAngle paddingBottom paddingLeft paddingRight "
    "paddingTop partIndex position r radialLines radius radiusAxisId range reversed right scale segment shape stackId "
    "stackOffset startAngle startIndex stopColor stopOpacity stroke strokeDasharray strokeLinecap strokeOpacity "
    "strokeWidth style textAnchor tick tickCount tickLine tickMargin tickSize top type vertical verticalAlign width "
    "wrapperStyle xAxisId yAxisId zAxisId".split()
)
_ID = re.compile(r"[\w-]+")
_ID_REFERENCE = re.compile(r"url\(#([\w-]+)\)")


def check_chart(spec: object, _origins: Collection[str]) -> dict[str, object]:
    """Return the part of `spec` that the page may use, or raise a ValueError that reads "must ..."."""
    return _check_part(spec, 0)


def _check_part(part: object, depth: int) -> dict[str, object]:
    match part:
        case {"type": str(part_type), "props": dict(props), "children": list(children)} if part_type in _TYPES:
            checked_children = [_check_part(child, _descend(depth)) for child in children]
            return {"type": part_type, "props": _check_props(props, depth), "children": checked_children}
    raise ValueError("must be a tree of recharts elements")


def _check_props(props: dict[str, object], depth: int) -> dict[str, object]:
    checked: dict[str, object] = {}
    for name, value in props.items():
        match name, value:
            case "data", list(rows) if all(isinstance(row, list) and all(map(_is_cell, row)) for row in rows):
                checked[name] = rows
            case "id", str(element_id) if _ID.fullmatch(element_id):
                checked[name] = f"view-{element_id}"
            case _, {"lookup": dict(results)} if name in _FORMATTER_PROPS and all(map(_is_cell, results.values())):
                checked[name] = {"lookup": results}
            case _ if name in _TEXT_PROPS and _is_cell(value):
                checked[name] = value
            case _ if name in _STYLE_PROPS or name in ("label", "fills"):
                checked[name] = _check_style_value(value, depth)
    return checked


def _check_style_value(value: object, depth: int) -> object:
    match value:
        case dict():
            return _check_props(value, _descend(depth))
        case list():
            return [_check_style_value(item, _descend(depth)) for item in value]
        case str():
            reference = _ID_REFERENCE.fullmatch(value)
            return f"url(#view-{reference[1]})" if reference else check_paint(value)
    return value


def _is_cell(value: object) -> bool:
    """Whether `value` is a scalar or a list of scalars."""
    return not any(isinstance(item, dict | list) for item in (value if isinstance(value, list) else [value]))


def _descend(depth: int) -> int:
    if depth >= MAX_DEPTH:
        raise ValueError(f"must be nested at most {MAX_DEPTH} deep")
    return depth + 1
