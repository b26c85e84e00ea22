// recharts. A chart renders one `RechartsChart` node with a description as data, from which the page draws the real chart.

import { React } from "../guest_react.js";
import { describeChart } from "./description.js";

const CHART_TYPES = "AreaChart BarChart ComposedChart FunnelChart LineChart PieChart RadarChart RadialBarChart " +
  "ScatterChart Treemap";
const PART_TYPES = "Area Bar Brush CartesianGrid Cell ErrorBar Funnel Label LabelList Legend Line Pie PolarAngleAxis " +
  "PolarGrid PolarRadiusAxis Radar RadialBar ReferenceArea ReferenceDot ReferenceLine Scatter Tooltip XAxis YAxis ZAxis";
// Used only inside custom shapes, which are replaced by the default ones.
const SHAPE_TYPES = "Dot Rectangle Sector Text";

const IsResponsiveContext = React.createContext(false);

/** `{ [dataKey]: { label } }`, from shadcn's ChartContainer. */
export const SeriesLabelContext = React.createContext({});

function ResponsiveContainer({ width = "100%", height = "100%", aspect, minWidth, minHeight, maxHeight, ...props }) {
  const size = { width, height: aspect ? undefined : height, aspectRatio: aspect, minWidth, minHeight, maxHeight };
  return (
    <div className={props.className} style={{ display: "grid", ...size, ...props.style }}>
      <IsResponsiveContext value>{props.children}</IsResponsiveContext>
    </div>
  );
}

function createChart(type) {
  return function Chart({ width, height, className, style, ...props }) {
    const isResponsive = React.useContext(IsResponsiveContext);
    const { spec, tooltips, onSelect } = describeChart(type, props, React.useContext(SeriesLabelContext));
    const size = isResponsive ? {} : { width, height: height ?? (style?.aspectRatio ? undefined : 300) };
    return React.createElement(
      "RechartsChart",
      { spec, onSelect, className, style: { ...size, ...style } },
      ...tooltips,
    );
  };
}

const createPart = (type) => Object.assign(() => null, { chartPartType: type });
const createAll = (types, create) => Object.fromEntries(types.split(" ").map((type) => [type, create(type)]));

export const rechartsModule = {
  ResponsiveContainer,
  ...createAll(CHART_TYPES, createChart),
  ...createAll(PART_TYPES, createPart),
  ...createAll(SHAPE_TYPES, () => () => null),
};
