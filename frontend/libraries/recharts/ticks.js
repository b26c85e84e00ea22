// Chooses an axis's ticks in the sandbox, so that its `tickFormatter` can be called before the page draws it.

import { getNiceTickValues } from "recharts/es6/util/scale/getNiceTickValues.js";
import { getRowValue } from "./rows.js";

/** Returns the values to format, and the props that make the page use exactly those as ticks. */
export function getAxisTicks(axis, chart) {
  const { type: axisType, props } = axis;
  const { type = /^(YAxis|PolarRadiusAxis)$/.test(axisType) ? "number" : "category", tickCount = 5 } = props;
  if (props.ticks) return { values: props.ticks };
  const values = getAxisValues(axis, chart);
  if (type !== "number") return { values };
  const numbers = values.flat().map(Number).filter(Number.isFinite);
  if (numbers.length === 0) return { values: [] };
  const dataMin = numbers.reduce((least, number) => Math.min(least, number));
  const dataMax = numbers.reduce((most, number) => Math.max(most, number));
  const { domain = [0, "auto"] } = props;
  const bounds = typeof domain === "function" ? domain([dataMin, dataMax]) : domain;
  let [min, max] = [resolveBound(bounds[0], dataMin), resolveBound(bounds[1], dataMax)];
  if (!props.allowDataOverflow) [min, max] = [Math.min(min, dataMin), Math.max(max, dataMax)];
  if (chart.root.props.stackOffset === "expand") [min, max] = [0, 1];
  const niceTicks = getNiceTickValues([min, max], tickCount, props.allowDecimals ?? true);
  if (bounds.includes("auto")) [min, max] = [Math.min(min, niceTicks[0]), Math.max(max, niceTicks.at(-1))];
  const ticks = [...new Set([min, ...niceTicks.filter((tick) => tick > min && tick < max), max])];
  return { values: ticks, axisProps: { ticks, domain: [min, max] } };
}

/** `bound` is a number, a function, "auto", or text such as "dataMax + 10". */
function resolveBound(bound, extreme) {
  if (typeof bound === "function") return bound(extreme);
  if (typeof bound === "number") return bound;
  const [, sign, offset = 0] = /([+-])\s*([\d.]+)/.exec(bound) ?? [];
  return extreme + (sign === "-" ? -1 : 1) * offset;
}

function getAxisValues({ type, props }, { rows, series, root }) {
  if (props.dataKey != null) return rows.map(({ row }) => getRowValue(row, props.dataKey));
  const idProp = type === "XAxis" ? "xAxisId" : "yAxisId";
  const plotted = series.filter((part) => (part.props[idProp] ?? 0) === (props[idProp] ?? 0) && !part.props.hide);
  if (type === "XAxis" && props.type !== "number") return (root.rows ?? []).map(({ index }) => index);
  const stacks = Map.groupBy(plotted, (part) => part.props.stackId ?? part);
  return [...stacks.values()].flatMap((stack) =>
    (stack[0].rows ?? root.rows ?? []).flatMap(({ row }) => {
      const values = stack.map((part) => getRowValue(row, part.props.dataKey)).filter((value) => value != null);
      let total = 0;
      return stack.length === 1 ? values : values.map((value) => total += Number(value));
    })
  );
}
