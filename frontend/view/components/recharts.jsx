// Draws a chart with recharts, from the description that libraries/recharts/description.js defines.

import { Component, createElement } from "react";
// deno-fmt-ignore
import {
  Area, AreaChart, Bar, BarChart, Brush, CartesianGrid, Cell, ComposedChart, ErrorBar, Funnel, FunnelChart, Label,
  LabelList, Legend, Line, LineChart, Pie, PieChart, PolarAngleAxis, PolarGrid, PolarRadiusAxis, Radar, RadarChart,
  RadialBar, RadialBarChart, ReferenceArea, ReferenceDot, ReferenceLine, ResponsiveContainer, Scatter, ScatterChart,
  Tooltip, Treemap, XAxis, YAxis, ZAxis,
} from "recharts";
import { localizeValue } from "../styling/stylesheet.js";
import { scopeIds, scopeReferences } from "./ids.js";

// deno-fmt-ignore
const COMPONENTS = {
  Area, AreaChart, Bar, BarChart, Brush, CartesianGrid, Cell, ComposedChart, ErrorBar, Funnel, FunnelChart, Label,
  LabelList, Legend, Line, LineChart, Pie, PieChart, PolarAngleAxis, PolarGrid, PolarRadiusAxis, Radar, RadarChart,
  RadialBar, RadialBarChart, ReferenceArea, ReferenceDot, ReferenceLine, Scatter, ScatterChart, Tooltip, Treemap, XAxis,
  YAxis, ZAxis,
};
const TOOLTIP_STYLE = { backgroundColor: "var(--fr-surface)", border: "1px solid var(--fr-line)", borderRadius: 6 };

const toColumnName = (index) => `column${index}`;

export class Chart extends Component {
  state = { hasFailed: false };

  // recharts throws for some combinations of props, and the rest of the view must stay.
  static getDerivedStateFromError() {
    return { hasFailed: true };
  }

  componentDidUpdate({ spec }) {
    if (this.state.hasFailed && spec !== this.props.spec) this.setState({ hasFailed: false });
  }

  render() {
    if (this.state.hasFailed) return <p className="fr-muted">This chart could not be drawn.</p>;
    return (
      <div className="fr-chart-canvas">
        <ResponsiveContainer>{renderPart(this.props.spec, 0, this.props)}</ResponsiveContainer>
      </div>
    );
  }
}

function renderPart({ type, props: { data, fills, partIndex, ...given }, children }, index, chart) {
  const props = scopeIds(localizeColors(given), chart.namespace);
  if (data) props.data = getRows(data, fills, chart.namespace);
  for (const name of ["dataKey", "nameKey"]) if (name in props) props[name] = toColumnName(props[name]);
  // A series would restart its animation with each update of a streamed view.
  if (type !== "Tooltip" && type in COMPONENTS) props.isAnimationActive = false;
  if (partIndex !== undefined) {
    props.onClick = (state, rowIndex) => {
      const row = type === "Cell" ? index : type.endsWith("Chart") ? Number(state.activeIndex ?? NaN) : rowIndex;
      if (Number.isInteger(row)) chart.onSelect?.({ element: partIndex, row });
    };
  }
  restoreFormatters(type, props, chart);
  if (type === "text" || type === "tspan") return createElement(type, { ...props, value: undefined }, props.value);
  return createElement(
    COMPONENTS[type] ?? type,
    props,
    ...children.map((child, index) => renderPart(child, index, chart)),
  );
}

const rowsByData = new WeakMap(); // recharts resets its state, such as a brush's range, for each new array

function getRows(data, fills, namespace) {
  const cached = rowsByData.get(data);
  if (cached?.namespace !== namespace || cached.fills !== fills) {
    const rows = data.map(([rowId, ...cells], index) => {
      const row = Object.fromEntries(cells.map((cell, column) => [toColumnName(column), cell]));
      return fills?.[index]
        ? { ...row, rowId, fill: scopeReferences(localizeValue("", String(fills[index])), namespace) }
        : { ...row, rowId };
    });
    rowsByData.set(data, { rows, fills, namespace });
  }
  return rowsByData.get(data).rows;
}

function localizeColors(props) {
  const entries = Object.entries(props).map(([name, value]) => {
    if (typeof value === "string") return [name, value.includes("var(") ? localizeValue(name, value) : value];
    return [name, value?.constructor === Object && !value.lookup ? localizeColors(value) : value];
  });
  return Object.fromEntries(entries);
}

function restoreFormatters(type, props, { tooltips }) {
  const lookUp = ({ lookup }, key, fallback) => Object.hasOwn(lookup, key) ? lookup[key] : fallback;
  const formatByValue = (table) => (value) => lookUp(table, value, value);
  const { tickFormatter, formatter, labelFormatter, label, content } = props;
  if (tickFormatter) props.tickFormatter = formatByValue(tickFormatter);
  if (formatter) props.formatter = formatByValue(formatter);
  if (label?.formatter) label.formatter = formatByValue(label.formatter);
  if (label?.lookup) props.label = ({ rowId, value }) => lookUp(label, rowId, value);
  if (type === "RadialBarChart") props.data?.forEach((row) => row.name = row[props.nameKey]);
  if (type !== "Tooltip") return;
  const getRowId = (items) => items[0]?.payload?.rowId;
  props.contentStyle = { ...TOOLTIP_STYLE, ...props.contentStyle };
  if (formatter) {
    props.formatter = (value, _name, { payload, dataKey }) =>
      lookUp(formatter, `${payload.rowId}:${dataKey.slice("column".length)}`, value);
  }
  if (labelFormatter) props.labelFormatter = (text, items) => lookUp(labelFormatter, getRowId(items), text);
  if (content) props.content = ({ active, payload }) => active && tooltips[getRowId(payload)] || null;
}
