// The contents of the default catalog's charts. They need no library, and their labels are HTML, so that text keeps
// its size at any width.

import { Fragment } from "react";

const THEME_COLOR_COUNT = 6;
const GOLDEN_ANGLE = 137.508;
const MAX_TICK_COUNT = 7;

// 15 digits keep every digit that was written, and drop the binary rounding error of sums such as 0.1 + 0.2.
const dropRoundingError = (value) => Number.isInteger(value) ? value : Number(value.toPrecision(15));
const formatDecimals = (value, options) => dropRoundingError(value).toLocaleString(undefined, options);

function formatAmount(value, unit = "") {
  const isCurrency = /^[A-Z]{0,3}\p{Sc}$/u.test(unit) && unit !== "¢";
  const magnitude = Math.abs(value);
  const hasCents = isCurrency && !Number.isInteger(value);
  const isRepeating = String(dropRoundingError(magnitude)).length > 14;
  const maximumFractionDigits = isRepeating && magnitude >= 1 ? 2 : isRepeating ? 6 : 15;
  const options = { minimumFractionDigits: hasCents ? 2 : 0, maximumFractionDigits };
  if (isCurrency) return `${value < 0 ? "-" : ""}${unit}${formatDecimals(magnitude, options)}`;
  return `${formatDecimals(value, options)}${/^\p{L}/u.test(unit) ? " " : ""}${unit}`;
}

const formatPercent = (fraction) => `${(fraction * 100).toFixed(2)}%`;

function getColor(index) {
  if (index < THEME_COLOR_COUNT) return `var(--fr-chart-${index + 1})`;
  return `oklch(${index % 2 ? 0.8 : 0.52} 0.14 ${index * GOLDEN_ANGLE % 360})`;
}

// The scale always includes zero, so that lengths can be compared.
function createScale(data) {
  const min = data.reduce((least, { value }) => Math.min(least, value), 0);
  const max = data.reduce((most, { value }) => Math.max(most, value), 0);
  return { min, max, toFraction: (value) => (value - min) / (max - min || 1) };
}

export function BarChart({ data, unit }) {
  const { toFraction } = createScale(data);
  return data.map(({ label, value }, index) => {
    const marginLeft = formatPercent(toFraction(Math.min(0, value)));
    const width = formatPercent(Math.abs(toFraction(value) - toFraction(0)));
    return (
      <Fragment key={index}>
        <span className="fr-muted">{label}</span>
        <span>
          <span className="fr-bar" style={{ marginLeft, width }} />
        </span>
        <span>{formatAmount(value, unit)}</span>
      </Fragment>
    );
  });
}

export function LineChart({ data, unit }) {
  const { min, max, toFraction } = createScale(data);
  const getX = (index) => (data.length > 1 ? index / (data.length - 1) : 0.5) * 100;
  const getY = (value) => 100 - toFraction(value) * 100;
  const points = data.map(({ value }, index) => `${getX(index)},${getY(value)}`);
  const tickStep = Math.ceil(data.length / MAX_TICK_COUNT);
  const description = data.map(({ label, value }) => `${label}: ${formatAmount(value, unit)}`).join(", ");
  const middle = Number(((min + max) / 2).toPrecision(3));
  return (
    <>
      <div className="fr-y">
        {[max, middle, min].map((value, index) => <span key={index}>{formatAmount(value, unit)}</span>)}
      </div>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label={description}>
        <polygon points={[`${getX(0)},${getY(0)}`, ...points, `${getX(data.length - 1)},${getY(0)}`].join(" ")} />
        {/* The last point is repeated, because a line of one point is not drawn. */}
        <polyline points={[...points, ...points.slice(-1)].join(" ")} />
      </svg>
      <div className="fr-x">
        {data.map(({ label }, index) =>
          index % tickStep === 0 && <span key={index} style={{ left: `${getX(index)}%` }}>{label}</span>
        )}
      </div>
    </>
  );
}

export function PieChart({ data, unit }) {
  const total = data.reduce((sum, { value }) => sum + Math.max(0, value), 0) || 1;
  let cumulative = 0;
  const stops = data.map(({ value }, index) => {
    cumulative += Math.max(0, value);
    return `${getColor(index)} 0 ${formatPercent(cumulative / total)}`;
  });
  return (
    <>
      <span
        className="fr-ring"
        style={{ background: `conic-gradient(${[...stops, "var(--fr-line) 0"].join(", ")})` }}
      />
      <div className="fr-legend">
        {data.map(({ label, value }, index) => (
          <Fragment key={index}>
            <span className="fr-swatch" style={{ background: getColor(index) }} />
            <span className="fr-muted">{label}</span>
            <span>{formatAmount(value, unit)}</span>
          </Fragment>
        ))}
      </div>
    </>
  );
}
