// Structural comparison of hook dependencies.
//
// React calls a component when state changes. forerun also calls it after each statement and reply, which recreates
// every literal and arrow function in it. If that counted as a change, an effect that calls a tool would never stop.
// A render is "invalidated" if React alone would have done it too.

import { getFunctionSource, isObject } from "../../platform/primordials.js";

/** Maps a value to the first value that it is considered identical to. @type {WeakMap<object, unknown>} */
const identities = new WeakMap();
/** Components that have outlived a render. @type {WeakSet<object>} */
const persistentTypes = new WeakSet();

const getIdentity = (/** @type {object} */ value) => identities.get(value) ?? value;

/** @type {(a: unknown, b: unknown) => boolean} */
export const haveSameSource = (a, b) =>
  typeof a === "function" && typeof b === "function" && getFunctionSource(a) === getFunctionSource(b);

/** Whether `value` is held by `useState` or `useMemo`. */
export const hasIdentity = (/** @type {object} */ value) => identities.has(value);

/**
 * From now on `value` equals only itself and `previousValue`, whatever its content.
 * @template T
 * @param {T} value
 * @param {any} [previousValue]
 */
export function assignIdentity(value, previousValue = value) {
  const key = /** @type {object} */ (value);
  if (isObject(key) && !identities.has(key)) identities.set(key, getIdentity(previousValue));
  return value;
}

/**
 * Makes the functions in `props` identical to those in `previousProps`, for a render that is not invalidated.
 * @param {any} previousProps
 * @param {any} props
 */
export function preserveIdentities(previousProps, props, depth = 2) {
  if (previousProps === props || !isObject(previousProps) || !isObject(props)) return;
  if (haveSameSource(previousProps, props)) assignIdentity(props, previousProps);
  else if (depth > 0 && Object.getPrototypeOf(props) === Object.prototype) {
    for (const name in props) preserveIdentities(previousProps[name], props[name], depth - 1);
  }
}

/**
 * Compares data by content, and functions by source text unless the render `isInvalidated`.
 * @param {any} a
 * @param {any} b
 * @param {boolean} isInvalidated
 * @param {Map<object, object>} [visited]
 * @returns {boolean}
 */
export function areEquivalent(a, b, isInvalidated, visited) {
  if (Object.is(a, b)) return true;
  if (!isObject(a) || !isObject(b) || Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false;
  if (identities.has(a) || identities.has(b)) return getIdentity(a) === getIdentity(b);
  if (typeof a === "function") return !isInvalidated && haveSameSource(a, b);
  if (visited?.get(a) === b) return true;
  visited = (visited ?? new Map()).set(a, b);
  const [contentA, contentB] = [getContent(a), getContent(b)];
  if (!contentA || !contentB) return false;
  const keys = Object.keys(contentB);
  return keys.length === Object.keys(contentA).length &&
    keys.every((key) => areEquivalent(contentA[key], contentB[key], isInvalidated, visited));
}

/**
 * Returns null for an object whose content is hidden, such as a promise.
 * @param {any} value
 */
function getContent(value) {
  if (value instanceof Date) return [value.getTime()];
  if (value instanceof Map || value instanceof Set) return [...value];
  const isPlain = Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value));
  if (isPlain) return value;
  if (value instanceof RegExp || value instanceof URL || value instanceof URLSearchParams) return [String(value)];
  return Object.keys(value).length > 0 ? value : null;
}

/**
 * A component that is declared inside another is a new function in each render, but has the same source text. Two
 * components from one factory have the same text too, but they outlive a render.
 * @param {Function} previousType
 * @param {Function} type
 */
export function isSameComponent(previousType, type) {
  if (previousType === type) persistentTypes.add(type);
  return previousType === type ||
    (!persistentTypes.has(previousType) && !persistentTypes.has(type) && haveSameSource(previousType, type));
}
