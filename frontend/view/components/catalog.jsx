// Renders the default catalog of ui/defaults.py. Each renderer is a plain function of a node's props and children.

import { cloneElement, createElement, Fragment } from "react";
import { FIELD } from "../styling/traits.js";
import { BarChart, LineChart, PieChart } from "./basic_charts.jsx";
import { Chart, Icon } from "./lazy.jsx";
import { Portal, ScopedStyle } from "./scoped.jsx";
import { TableRows } from "./table_rows.js";
import { renderTag } from "./tag.js";

const toClass = (...names) => names.filter(Boolean).map((name) => `fr-${name}`).join(" ");

function renderBox(tag, names, props, children, style) {
  const styled = style ? { ...props, style: { ...style, ...props.style } } : props;
  return renderTag(tag, { ...styled, ownClass: toClass(...names) }, children);
}

const renderPart = (Tag, name, content) => content ? <Tag className={toClass(name)}>{content}</Tag> : null;
const renderField = (label, control) => (
  <label className="fr-field">{renderPart("span", "label", label)}{control}</label>
);
const getGapStyle = (gap) => gap === undefined ? {} : { gap: `${gap * 4}px` };
const renderBasicChart = (name, Content) => ({ data = [], unit, ...props }) =>
  renderBox("div", [name], props, [<Content key="content" data={data} unit={unit} />]);

const RENDERERS = {
  __proto__: null,
  Refused: () => <span hidden />,
  Stack: ({ gap, ...props }, children) => renderBox("div", ["stack"], props, children, getGapStyle(gap)),
  Row: ({ gap, justify, align, ...props }, children) =>
    renderBox("div", ["row", justify], props, children, { ...getGapStyle(gap), ...align && { alignItems: align } }),
  Grid({ gap = 3, columns = 3, ...props }, children) {
    const style = { "--fr-columns": `${Math.max(1, columns)}`, "--fr-gap": `${gap * 4}px` };
    return renderBox("div", ["grid"], props, children, style);
  },
  Card({ title, subtitle, ...props }, children) {
    const header = <header>{renderPart("h3", "title", title)}{renderPart("div", "muted", subtitle)}</header>;
    return renderBox("section", ["card"], props, [title || subtitle ? header : null, ...children]);
  },
  Heading: ({ level = 2, ...props }, children) => renderBox(`h${level}`, ["heading"], props, children),
  Text: ({ tone, muted, bold, size, ...props }, children) =>
    renderBox("p", ["text", tone, muted && "muted", bold && "bold", size], props, children),
  Badge: ({ tone, ...props }, children) => renderBox("span", ["badge", tone], props, children),
  Alert: ({ tone = "info", title, ...props }, children) =>
    renderBox("div", ["alert", tone], { role: "status", ...props }, [renderPart("div", "bold", title), ...children]),
  Stat({ label, value = "–", detail, tone, ...props }, children) {
    const parts = [["muted", label], ["figure", value], ["muted", detail]].map((part) => renderPart("span", ...part));
    const longestWord = typeof value === "string" ? Math.max(...value.split(" ").map((word) => word.length)) : 1;
    return renderBox("div", ["stat", tone], props, [...parts, ...children], { "--fr-length": `${longestWord || 1}` });
  },
  Link: (props, children) => renderBox("a", ["link"], props, children),
  Image: (props) => renderBox("img", [], props),
  List: (props, children) => renderBox("ul", ["list"], props, children),
  ListItem({ title, detail, meta, ...props }, children) {
    const text = title || detail
      ? <div>{renderPart("div", "bold", title)}{renderPart("div", "muted", detail)}</div>
      : null;
    const layout = text ? "titled" : children.some((child) => typeof child === "string") && "sentence";
    return renderBox("li", ["item", layout], props, [text, renderPart("span", "meta", meta), ...children]);
  },
  Button: ({ variant, ...props }, children) =>
    renderBox("button", ["button", variant ?? (props.onClick ? "secondary" : "primary")], props, children),
  Form: (props, children) => renderBox("form", ["stack"], props, children),
  Input: ({ label, ...props }) => renderField(label, renderBox("input", ["control"], props)),
  Textarea: ({ label, ...props }) => renderField(label, renderBox("textarea", ["control"], { rows: 3, ...props })),
  Select({ label, placeholder, options = [], ...props }, children) {
    const items = options.map((option) => typeof option === "string" ? { value: option } : option)
      .map(({ value, label }, index) => <option key={index} value={value ?? label}>{label ?? value}</option>);
    const prompt = placeholder ? <option value="">{placeholder}</option> : null;
    return renderField(label, renderBox("select", ["control"], props, [prompt, items, ...children]));
  },
  Checkbox({ label, ...props }, children) {
    const input = renderTag("input", { ...props, type: "checkbox" });
    return createElement("label", { className: "fr-check" }, input, label, ...children);
  },
  Progress: ({ label, max = 100, ...props }) => renderField(label, renderTag("progress", { ...props, max })),
  Spinner: ({ label = "Loading…", ...props }) => renderBox("div", ["spinner"], { role: "status", ...props }, [label]),
  BarChart: renderBasicChart("bars", BarChart),
  LineChart: renderBasicChart("lines", LineChart),
  PieChart: renderBasicChart("pie", PieChart),

  LucideIcon: (props) => <Icon {...props} />,
  RechartsChart: ({ spec, onSelect, ...props }, children) =>
    renderBox("div", ["chart"], props, [
      <Chart key="chart" spec={spec} onSelect={onSelect} namespace={props.entry.namespace} tooltips={children} />,
    ]),
  style: (_props, children) => <ScopedStyle css={children.filter((child) => typeof child === "string").join("")} />,
  tbody: (props, rows) =>
    renderTag("tbody", props, [<TableRows key="rows" rows={rows} canDefer={!(props.entry.traits & FIELD)} />]),
  // The wrapper is always there, so that a class which arrives later does not remount the table.
  table: (props, children) => <div className="fr-scroll">{renderTag("table", props, children)}</div>,
};

export function renderBuiltIn(type, props, children, key) {
  if (type in RENDERERS) return cloneElement(RENDERERS[type](props, children), { key });
  // A component of the host's that this page was not given.
  if (/^[A-Z]/.test(type)) return createElement(Fragment, { key }, ...children);
  if (props["data-slot"] === "portal") return <Portal key={key}>{renderTag(type, props, children)}</Portal>;
  return renderTag(type, props, children, key);
}
