// Describes a recharts element tree as data: `{ type, props, children }`.
//
// - `data` becomes rows of `[rowId, ...columns]`, and each `dataKey` the index of its column. Only plotted values leave.
// - A formatter cannot leave the sandbox, so it becomes `{ lookup }`: its results by value or by row id.
// - A custom tooltip is rendered for each row, as the children of the node, in order of row id.

import { React } from "../guest_react.js";
import { getText } from "../text.js";
import { getRowValue } from "./rows.js";
import { getAxisTicks } from "./ticks.js";

const MAX_CUSTOM_TOOLTIP_COUNT = 400;
const SERIES_TYPE = /^(Area|Bar|Funnel|Line|Pie|Radar|RadialBar|Scatter)$/;
const SVG_TYPE = /^(defs|linearGradient|radialGradient|stop|text|tspan)$/;
const NAMED_TYPE = /^(Pie|Funnel|RadialBarChart|Treemap)$/;

export function describeChart(type, { children, ...props }, seriesLabels) {
  const root = { type, props, children: expandChildren(children) };
  const parts = flattenParts(root);
  for (const part of parts) applyDefaults(part, seriesLabels);
  const keys = [...new Set(parts.flatMap(({ props }) => [props.dataKey, props.nameKey]).filter((key) => key != null))];
  const rows = []; // by row id: { row, index, owner }
  for (const owner of parts.filter(({ props }) => Array.isArray(props.data))) {
    owner.rows = owner.props.data.map((row, index) => ({ row, index, owner, id: rows.length + index }));
    rows.push(...owner.rows);
  }
  const chart = { root, parts, keys, rows, series: parts.filter((part) => SERIES_TYPE.test(part.type)) };
  const hasClickHandler = parts.some(({ props }) => props.onClick);
  const onSelect = hasClickHandler ? (selection) => callClickHandler(chart, selection) : undefined;
  return { spec: describePart(root, chart), tooltips: renderTooltips(chart), onSelect };
}

function expandChildren(children) {
  return React.Children.toArray(children).flatMap((child) => {
    if (child.type === React.Fragment) return expandChildren(child.props.children);
    const type = child.type?.chartPartType ??
      (typeof child.type === "string" && SVG_TYPE.test(child.type) && child.type);
    if (!type) return [];
    const { children: nested, ...props } = child.props;
    const isText = type === "text" || type === "tspan" || type === "Label";
    return {
      type,
      props: isText && nested ? { ...props, value: getText(nested) } : props,
      children: isText ? [] : expandChildren(nested),
    };
  });
}

const flattenParts = (part) => [part, ...part.children.flatMap(flattenParts)];

function applyDefaults({ type, props }, seriesLabels) {
  if (NAMED_TYPE.test(type)) props.nameKey ??= "name";
  if (type === "Pie" || type === "Treemap") props.dataKey ??= "value";
  if (typeof props.dataKey === "string") props.name ??= getText(seriesLabels[props.dataKey]?.label) || props.dataKey;
}

function describePart(part, chart) {
  const { data: _, dataKey, nameKey, ...rest } = part.props;
  const props = { ...toData(rest), ...describeFormatters(part, chart) };
  if (dataKey != null) props.dataKey = chart.keys.indexOf(dataKey);
  if (nameKey != null) props.nameKey = chart.keys.indexOf(nameKey);
  if (rest.onClick) props.partIndex = chart.parts.indexOf(part);
  if (part.rows) {
    props.data = part.rows.map(({ row, id }) => [id, ...chart.keys.map((key) => toCell(getRowValue(row, key)))]);
    if (part.rows.some(({ row }) => row?.fill)) props.fills = part.rows.map(({ row }) => row?.fill ?? null);
  }
  return { type: part.type, props, children: part.children.map((child) => describePart(child, chart)) };
}

function toCell(value) {
  if (Array.isArray(value)) return value.slice(0, 2).map(Number);
  if (value instanceof Date) return value.getTime();
  return typeof value === "string" || Number.isFinite(value) ? value : null;
}

/** Drops functions and elements, so that a custom shape falls back to the default one. */
function toData(value) {
  if (typeof value === "function" || React.isValidElement(value)) return undefined;
  if (Array.isArray(value)) return value.map((item) => toData(item) ?? "auto");
  if (typeof value !== "object" || value === null) return value ?? undefined;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, toData(item)]).filter(([, item]) => item !== undefined),
  );
}

// recharts would call a formatter only for what is shown, so a failure for one input must not fail the view.
function createLookup(inputs, getKey, format) {
  const entries = inputs.flatMap((input, index) => {
    try {
      return [[getKey(input), format(input, index)]];
    } catch {
      return [];
    }
  });
  return { lookup: Object.fromEntries(entries) };
}

const getRows = (part, chart) => part.rows ?? chart.root.rows ?? [];
const getRowId = ({ id }) => id;

function describeFormatters(part, chart) {
  const { type, props: { tickFormatter, formatter, labelFormatter, label, content } } = part;
  const described = {};
  const formatValues = (values, format) =>
    createLookup(values, (value) => toCell(value), (...args) => getText(format(...args)));
  if (typeof tickFormatter === "function") {
    const { values, axisProps } = getAxisTicks(part, chart);
    Object.assign(described, axisProps, { tickFormatter: formatValues(values, tickFormatter) });
  }
  if (type === "Tooltip") {
    const options = content?.type?.isDefaultContent ? { formatter, labelFormatter, ...content.props } : part.props;
    if (options.formatter) described.formatter = describeTooltipItems(options.formatter, chart);
    if (options.labelFormatter) {
      const formatLabel = (entry) => getText(options.labelFormatter(getLabel(entry, chart), getPayload(entry, chart)));
      described.labelFormatter = createLookup(chart.rows, getRowId, formatLabel);
    }
    if (hasCustomTooltip(part, chart)) described.content = true;
  } else if (type === "Legend" && formatter) {
    const items = chart.rows.flatMap((entry) => getPayload(entry, chart));
    described.formatter = createLookup(
      items,
      ({ name }) => name,
      (item, index) => getText(formatter(item.name, item, index)),
    );
  } else if (type === "LabelList" && formatter) described.formatter = formatValues(getPlottedValues(chart), formatter);
  if (label?.formatter) {
    described.label = { ...toData(label), formatter: formatValues(getPlottedValues(chart), label.formatter) };
  }
  if (type === "Pie" && typeof label === "function") described.label = describePieLabels(part, chart);
  return described;
}

function getPlottedValues({ rows, keys }) {
  return [...new Set(rows.flatMap(({ row }) => keys.map((key) => getRowValue(row, key))))];
}

function describePieLabels(part, chart) {
  const { dataKey, nameKey, label } = part.props;
  const total = getRows(part, chart).reduce((sum, { row }) => sum + Number(getRowValue(row, dataKey)), 0);
  const geometry = { cx: 0, cy: 0, x: 0, y: 0, midAngle: 0, innerRadius: 0, outerRadius: 0 };
  return createLookup(getRows(part, chart), getRowId, ({ row, index }) => {
    const [name, value] = [getRowValue(row, nameKey), getRowValue(row, dataKey)];
    return getText(label({ ...geometry, ...row, name, value, percent: value / total, index, payload: row }));
  });
}

/** What recharts passes to a tooltip for one row: an item for each series. */
function getPayload({ row, owner }, { series, parts, root }) {
  const isScatter = owner.type === "Scatter" || root.type === "ScatterChart";
  const sources = isScatter
    ? parts.filter(({ type }) => /^[XYZ]Axis$/.test(type))
    : series.filter((part) => (part.rows ? part : root) === owner);
  return sources.filter(({ props }) => props.dataKey != null && !props.hide).map(({ props }) => {
    const { dataKey, nameKey, unit, stroke, fill } = props;
    const name = nameKey ? getRowValue(row, nameKey) : props.name;
    return { name, value: getRowValue(row, dataKey), dataKey, unit, stroke, fill, color: stroke ?? fill, payload: row };
  });
}

function getLabel({ row, index }, { parts, root }) {
  const axisType = root.props.layout === "vertical" ? "YAxis" : "XAxis";
  const key = parts.find(({ type }) => type === axisType || type === "PolarAngleAxis")?.props.dataKey;
  return key == null ? index : getRowValue(row, key);
}

function describeTooltipItems(formatter, chart) {
  const items = chart.rows.flatMap((entry) => getPayload(entry, chart).map((item, index) => ({ entry, item, index })));
  return createLookup(
    items,
    ({ entry, item }) => `${entry.id}:${chart.keys.indexOf(item.dataKey)}`,
    ({ item, index }) => {
      const result = formatter(item.value, item.name, item, index, item.payload);
      const [value, name = item.name] = Array.isArray(result) ? result : [result];
      return [getText(value), getText(name)];
    },
  );
}

function hasCustomTooltip({ type, props: { content } }, { rows }) {
  return type === "Tooltip" && content && !content.type?.isDefaultContent && rows.length <= MAX_CUSTOM_TOOLTIP_COUNT;
}

function renderTooltips(chart) {
  const content = chart.parts.find((part) => hasCustomTooltip(part, chart))?.props.content;
  if (!content) return [];
  return chart.rows.map((entry) => {
    const props = { active: true, label: getLabel(entry, chart), payload: getPayload(entry, chart) };
    const isElement = React.isValidElement(content);
    const tooltip = isElement
      ? React.cloneElement(content, props)
      : React.createElement(TooltipFunction, { content, props });
    return React.createElement("div", null, React.createElement(TooltipBoundary, null, tooltip));
  });
}

// recharts would render a tooltip only for the hovered row, so a failure for one row must not fail the view.
class TooltipBoundary extends React.Component {
  static getDerivedStateFromError = () => ({ hasFailed: true });
  state = { hasFailed: false };

  render() {
    return this.state.hasFailed ? null : this.props.children;
  }
}

// An inline function is a new one in each render, so as a component it would remount every tooltip.
const TooltipFunction = ({ content, props }) => content(props);

function callClickHandler(chart, { element: partIndex, row: rowIndex }) {
  const part = chart.parts[partIndex];
  const parent = chart.parts.find(({ children }) => children.includes(part));
  const entry = part && getRows(part.type === "Cell" ? parent : part, chart)[rowIndex];
  if (!entry) return;
  const { row, index } = entry;
  const state = { activeLabel: getLabel(entry, chart), activePayload: getPayload(entry, chart), activeIndex: index };
  const datum = { value: getRowValue(row, part.props.dataKey), ...row, payload: row };
  return part.props.onClick?.(part === chart.root ? { ...state, activeTooltipIndex: index } : datum, index);
}
