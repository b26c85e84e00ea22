// Translates the props that code written for React DOM gives a tag into those of the catalog.

import { isPromise } from "../../platform/deno.js";
import { createElement, isValidElement } from "../react/api.js";
import { removeCssUrls } from "./fallbacks.js";

/** @import { View } from "../view.js" */

/** @type {Record<string, string | undefined>} */
const ALIASES = Object.assign(Object.create(null), {
  class: "className",
  for: "htmlFor",
  onInput: "onChange",
  onKeyPress: "onKeyDown",
  onMouseOver: "onMouseEnter",
  onMouseOut: "onMouseLeave",
});

const HANDLER_NAME = /^on[A-Z]/;
const HYPHENATED_ATTRIBUTE = /^(?!data-|aria-)[a-z]+-/;
const BOOLEAN_ATTRIBUTE = /^(disabled|checked|defaultChecked|required|readOnly|hidden|open)$/;
const TEXT_ATTRIBUTE = /^(title|value|defaultValue|placeholder|alt|label|className|style|href|src)$/;
const NO_DATA = Object.freeze({});

/**
 * @param {{type: string, props: Record<string, any>}} element
 * @param {View} view
 */
export function translateProps({ type, props }, view) {
  /** @type {Record<string, any>} */
  let data = NO_DATA;
  /** @type {Record<string, Function> | null} */
  let handlers = null;
  let { children } = props;
  for (const writtenName in props) {
    const value = props[writtenName];
    if (writtenName === "children" || writtenName === "ref" || value == null) continue;
    const name = ALIASES[writtenName] ??
      (HYPHENATED_ATTRIBUTE.test(writtenName) ? toCamelCase(writtenName) : writtenName);
    if (HANDLER_NAME.test(name) || (name === "action" && typeof value === "function")) {
      if (!value) continue;
      if (typeof value !== "function") throw new TypeError(`<${type}>: ${name} must be a function: () => ...`);
      const other = (handlers ??= {})[name];
      handlers[name] = other ? (/** @type {unknown} */ event) => Promise.all([other(event), value(event)]) : value;
    } else if (name !== "__proto__" && !isStrayProp(type, name, value)) {
      if (data === NO_DATA) data = {};
      data[name] = translateValue(type, name, value, view);
    }
  }
  const tag = view.options.customNames.includes(type) ? "" : type.toLowerCase();
  if (tag === "style" && data.dangerouslySetInnerHTML) {
    [children, data] = [data.dangerouslySetInnerHTML.__html, NO_DATA];
  }
  if (tag === "style" && Array.isArray(children)) children = children.map((child) => translateCss(child, view));
  else if (tag === "style") children = translateCss(children, view);
  if (typeof data.value === "boolean" && isTag(type)) data.value = String(data.value);
  if (tag === "textarea" && typeof children === "string") data = { defaultValue: children, ...data };
  if (tag === "select" && data.value === undefined) data = { ...getSelectedDefault(children, data.multiple), ...data };
  if (view.isPreview) {
    if (type === "Button" && handlers?.onClick) data = { variant: "secondary", ...data };
    handlers = null;
  }
  if (Object.hasOwn(view.options.slots, type)) children = moveSlots(data, view.options.slots[type], children);
  return { json: serializeProps(data, type), data, handlers, children };
}

/** @type {(type: string, name: string, value: any, view: View) => unknown} */
function translateValue(type, name, value, view) {
  if (name === "className") return translateCss(typeof value === "object" ? String(value) : value, view);
  if (name === "style" && !value) return undefined;
  if (typeof value !== "object") return value;
  if (name === "style" && Object.values(value).some(hasCssUrl)) {
    return Object.fromEntries(Object.entries(value).map(([property, css]) => [property, translateCss(css, view)]));
  }
  return BOOLEAN_ATTRIBUTE.test(name) && isTag(type) ? true : value;
}

const hasCssUrl = (/** @type {unknown} */ value) => typeof value === "string" && value.includes("url(");

/** @type {(value: any, view: View) => unknown} */
const translateCss = (value, view) => hasCssUrl(value) ? removeCssUrls(value, view) : value;

const isTag = (/** @type {string} */ type) => type[0] >= "a";

/**
 * A component's own prop, such as `icon={<Plus />}`, that a spread has passed on to a tag.
 * @type {(type: string, name: string, value: unknown) => boolean}
 */
function isStrayProp(type, name, value) {
  return (typeof value === "function" || isValidElement(value)) && isTag(type) && !TEXT_ATTRIBUTE.test(name);
}

const toCamelCase = (/** @type {string} */ name) => name.replace(/-(.)/g, (_, letter) => letter.toUpperCase());

/** @type {(children: unknown, isMultiple: unknown) => object} */
function getSelectedDefault(children, isMultiple) {
  const options = /** @type {any[]} */ ([children]).flat(Infinity).filter((child) => child?.props?.selected);
  const values = options.map(({ props }) => props.value ?? props.children);
  return values.length > 0 ? { defaultValue: isMultiple ? values : values[0] } : {};
}

/**
 * JSX in a prop is sent as one of the first children, and the prop `slots` says which prop each of those is.
 * @param {Record<string, any>} data
 * @param {string[]} slotNames
 * @param {unknown} children
 */
function moveSlots(data, slotNames, children) {
  const slots = [];
  for (const name of slotNames) {
    const value = data[name];
    if (value instanceof Date || value instanceof Error) data[name] = formatValue(value);
    if (!isValidElement(value) && !Array.isArray(value)) continue;
    delete data[name];
    slots.push(createElement("span", { key: name }, value));
  }
  if (slots.length > 0) data.slots = slots.map(({ key }) => key);
  return Object.freeze([slots.length > 0 ? Object.freeze(slots) : null, children]);
}

/**
 * Returns the members of a JSON object, each with a leading comma.
 * @param {Record<string, any>} data
 * @param {string} type
 */
export function serializeProps(data, type) {
  let json = "";
  for (const name in data) {
    const valueJson = serializeValue(data[name], type, name);
    if (valueJson !== undefined && valueJson !== "null") json += `,${quoteText(name)}:${valueJson}`;
  }
  return json;
}

export const quoteText = (/** @type {string} */ text) => JSON.stringify(text.toWellFormed());

/** @type {(propValue: any, type: string, name: string) => string | undefined} */
function serializeValue(propValue, type, name) {
  if (typeof propValue === "string") return quoteText(propValue);
  if (typeof propValue === "boolean" || typeof propValue === "number") return JSON.stringify(propValue);
  return JSON.stringify(propValue, (_key, value) => {
    if (typeof value === "string" || typeof value === "bigint") return String(value).toWellFormed();
    if (typeof value === "function" || isValidElement(value) || isPromise(value) || value?.nativeEvent) {
      const advice = value.nativeEvent ? "Use event.target.value" : "JSX goes in the children";
      throw new TypeError(`<${type}>: ${name} takes data, not JSX, an event, a function or a promise. ${advice}.`);
    }
    return value instanceof Set ? [...value] : value instanceof Map ? Object.fromEntries(value) : value;
  });
}

/**
 * The text for an error or a date. A date at midnight is a calendar date, and shows no time.
 * @param {Date | Error} value
 */
export function formatValue(value) {
  if (value instanceof Error) return String(value.message);
  const time = value.getTime();
  if (Number.isNaN(time)) return "Invalid Date";
  const localTime = time - value.getTimezoneOffset() * 60_000;
  const calendarTime = [localTime, time].find((candidate) => candidate % 86_400_000 === 0);
  const text = new Date(calendarTime ?? localTime).toISOString().replace("T", " ");
  if (calendarTime !== undefined) return text.slice(0, -14);
  const zoneName = localTime === time
    ? "UTC"
    : value.toLocaleString("en-US", { timeZoneName: "short" }).split(" ").at(-1);
  return `${text.slice(0, -8)} ${zoneName}`;
}
