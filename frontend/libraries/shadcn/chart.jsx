// shadcn's wrappers around recharts. The tooltip and the legend are recharts' own, with the labels of `config`.

import { clsx } from "clsx";
import { React } from "../guest_react.js";
import { rechartsModule, SeriesLabelContext } from "../recharts/components.jsx";

export const { Tooltip: ChartTooltip, Legend: ChartLegend } = rechartsModule;
export const ChartTooltipContent = Object.assign(() => null, { isDefaultContent: true });
export const ChartLegendContent = ChartTooltipContent;

export function ChartContainer({ config = {}, className, style, children, ...props }) {
  const colors = Object.entries(config).map(([key, { color, theme }]) => [`--color-${key}`, color ?? theme?.light]);
  const colorStyle = Object.fromEntries(colors.filter(([name, color]) => color && /^[\w-]+$/.test(name)));
  return (
    <div {...props} className={clsx("fr-ui-chart", className)} style={{ ...colorStyle, ...style }}>
      <SeriesLabelContext value={config}>
        <rechartsModule.ResponsiveContainer>{children}</rechartsModule.ResponsiveContainer>
      </SeriesLabelContext>
    </div>
  );
}
