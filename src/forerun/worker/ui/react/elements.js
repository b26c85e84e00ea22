// Converts what a component returned into the elements that React reconciles.
//
// Components get a ComponentHost, tags get their props serialized, and items of lists get a LIST_ITEM node. An element
// that equals the previous render's is replaced by that one, so React skips its subtree.

import { isPromise } from "../../platform/deno.js";
import { applyFallback } from "../tree/fallbacks.js";
import { LIST_ITEM } from "../tree/host_node.js";
import { formatValue, translateProps } from "../tree/props.js";
import { createElement, invalidatedElements, isValidElement } from "./api.js";
import { ComponentHost, isComponentType } from "./components.js";
import { haveSameSource, preserveIdentities } from "./dependencies.js";
import { hooks } from "./hooks.js";

/** @import { Instance } from "./components.js" */

const ELEMENT = Symbol.for("react.transitional.element");
const MEMO = Symbol.for("react.memo");
const CONTEXT = Symbol.for("react.context");
const CONSUMER = Symbol.for("react.consumer");

/** The whole output is too large, so it is not caught for each child. */
class ElementCountError extends RangeError {}

/** @type {(type: unknown, key: string | null, props: any) => any} */
const buildElement = (type, key, props) => ({ $$typeof: ELEMENT, type, key, ref: props.ref ?? null, props });

const isText = (/** @type {unknown} */ value) => typeof value === "string" || typeof value === "number";

/**
 * @param {any} value
 * @param {any} previous The result for the same position in the previous render.
 * @param {Instance} instance
 * @returns {any}
 */
export function adaptOutput(value, previous, instance) {
  if (value == null || typeof value === "boolean") return null;
  if (typeof value === "string") return value;
  if (typeof value === "number" || typeof value === "bigint") return String(value);
  try {
    if (isValidElement(value)) return adaptElement(value, previous?.key === value.key ? previous : null, instance);
    if (typeof value === "object" && Symbol.iterator in value) return adaptList(value, previous, instance);
    if (value instanceof Date || value instanceof Error) return formatValue(value);
    throw new TypeError(describeInvalidChild(value));
  } catch (error) {
    if (error instanceof ElementCountError || instance.view.isStopping) throw error;
    instance.handleRenderError(error, false);
    return previous ?? null;
  }
}

/** @type {(instance: Instance) => void} */
function countElement({ view }) {
  const { maxNodes } = view.options;
  // An element in a list is counted twice.
  if (++view.elementCount > maxNodes * 4) {
    throw new ElementCountError(`The view has more than ${maxNodes} elements. Show fewer at a time.`);
  }
}

/** @type {(values: Iterable<any>, previous: any, instance: Instance) => unknown[]} */
function adaptList(values, previous, instance) {
  const previousItems = Array.isArray(previous) ? previous : [];
  const isStatic = Array.isArray(values) && Object.isFrozen(values);
  const listLength = Array.isArray(values) ? values.length : 0;
  /** @type {any[]} */
  const items = [];
  /** @type {Set<string> | undefined} */
  let keys;
  let isUnchanged = true;
  for (const value of values) {
    countElement(instance);
    const index = items.length;
    const previousItem = previousItems[index];
    const isElement = isValidElement(value);
    let key = isElement ? value.key : null;
    // React would leave stale copies of elements that share a key.
    if (key !== null && (keys ??= new Set()).has(key)) key = `${key}\0${index}`;
    if (key !== null) keys?.add(key);
    let item;
    if (!isElement || (isStatic && key === value.key)) item = adaptOutput(value, previousItem, instance);
    else {
      const isPositional = key === null || key.endsWith(String(index));
      const previousProps = previousItem?.type === LIST_ITEM && previousItem.key === key ? previousItem.props : null;
      const children = adaptOutput(value, previousProps?.children, instance);
      const props = { children, listLength: isPositional ? listLength : undefined };
      const isSame = previousProps?.children === children && previousProps.listLength === props.listLength;
      item = isSame ? previousItem : buildElement(LIST_ITEM, key, props);
    }
    isUnchanged &&= item === previousItem;
    items[index] = item;
  }
  return isUnchanged && items.length === previousItems.length ? previousItems : items;
}

/** @type {(element: any, previous: any, instance: Instance) => any} */
function adaptElement(element, previous, instance) {
  const { type, key, props } = element;
  if (typeof type === "string") return adaptHostElement(element, previous, instance);
  if (isComponentType(type)) {
    const previousElement = previous?.type === ComponentHost ? previous.props.element : null;
    if (previousElement === element || (previousElement && isMemoized(previousElement, element))) return previous;
    return buildElement(ComponentHost, key, { element, parent: instance });
  }
  if (type.$$typeof === CONSUMER) {
    return adaptElement(createElement(Consumer, { key, context: type._context }, props.children), previous, instance);
  }
  if (typeof type !== "symbol" && type.$$typeof !== CONTEXT) {
    const cause = isValidElement(type) ? "an element. Write {name}, not <Name />" : `${typeof type}, not a component`;
    throw new TypeError(`A JSX tag is ${cause}.`);
  }
  const previousProps = previous?.type === type ? previous.props : {};
  if (!invalidatedElements.has(element)) preserveIdentities(previousProps.value, props.value, 1);
  const children = adaptOutput(props.children, previousProps.children, instance);
  const fallback = adaptOutput(props.fallback, previousProps.fallback, instance);
  return buildElement(type, key, { value: props.value, mode: props.mode, children, fallback });
}

/** @type {(props: {context: unknown, children: Function}) => unknown} */
const Consumer = ({ context, children }) => children(hooks.useContext(context));

/** @type {(previous: any, element: any) => boolean} */
function isMemoized({ type: previousType, props: previousProps }, { type, props }) {
  if (type !== previousType || type.$$typeof !== MEMO) return false;
  if (type.compare) return type.compare(previousProps, props);
  const names = Object.keys(props);
  return names.length === Object.keys(previousProps).length &&
    names.every((name) => Object.is(props[name], previousProps[name]));
}

/** @type {(element: any, previous: any, instance: Instance) => any} */
function adaptHostElement(element, previous, instance) {
  const { view } = instance;
  if (view.isPreview && previous?.props?.source === element) return previous; // Previews are immutable.
  const tag = applyFallback(element, view);
  if (!tag) return null;
  const previousProps = previous?.type === tag.type ? previous.props : undefined;
  if (element.type[0] === "#") throw new TypeError(`<${element.type}> cannot be shown.`);
  countElement(instance);
  const { json, data, handlers, children: content } = translateProps(tag, view);
  const children = Array.isArray(content) && content.every(isText)
    ? content.join("")
    : adaptOutput(content, previousProps?.children, instance);
  const ref = element.props.ref && !view.isPreview ? adaptRef(element.props.ref, previousProps, instance) : null;
  const isSame = previousProps && !view.isPreview && !handlers && !previousProps.handlers &&
    json === previousProps.json &&
    children === previousProps.children && ref === previousProps.ref;
  return isSame
    ? previous
    : buildElement(tag.type, element.key, { json, data, handlers, source: element, ref, children });
}

/**
 * React calls a ref callback again whenever it is a new function.
 * @type {(ref: any, previousProps: any, instance: Instance) => unknown}
 */
function adaptRef(ref, previousProps, instance) {
  if (typeof ref !== "function") return typeof ref === "object" ? ref : null;
  const previousRef = previousProps?.source.props.ref;
  if (ref === previousRef || (!instance.isInvalidated && haveSameSource(previousRef, ref))) return previousProps.ref;
  return (/** @type {unknown} */ domElement) => {
    const cleanUp = instance.runCallback(() => ref(domElement));
    return typeof cleanUp === "function" ? () => void instance.runCallback(cleanUp) : undefined;
  };
}

/** @param {any} value */
function describeInvalidChild(value) {
  if (isPromise(value)) return "A view cannot be async or show a promise. Await the data into a variable.";
  if (typeof value === "function") return `A view cannot show the function ${value.name}. Write <Name />, or call it.`;
  return `A view cannot show an object with keys {${Object.keys(value).slice(0, 8).join(", ")}}. Show its fields.`;
}
