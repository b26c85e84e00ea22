// A view renders many times, so `items.reverse()` in one would change what the program computes. While a component
// runs, the methods that mutate a collection or a date are recorded. Before the commit, mutations of the program's
// objects are undone. Objects that the render created stay as they are, because handlers may refer to them.

import { isProxy } from "../../platform/deno.js";
import { getOwnPropertyDescriptor, isObject } from "../../platform/primordials.js";
import { hasIdentity } from "./dependencies.js";

/** @import { Instance } from "./components.js" */

const MAX_VISITED_VALUES = 10_000;

/**
 * @typedef {object} CollectionKind
 * @property {any} prototype
 * @property {string[]} methodNames
 * @property {(object: any) => unknown[]} read
 * @property {(object: any, items: any[]) => void} write
 *
 * @typedef {object} Mutation
 * @property {CollectionKind} kind
 * @property {Instance} instance The component that made it.
 * @property {string} methodName The first method that was called.
 * @property {unknown[]} before
 * @property {unknown[]} [after]
 * @property {boolean} isShared
 */

/** @type {CollectionKind[]} */
const KINDS = [{
  prototype: Array.prototype,
  methodNames: ["sort", "reverse", "push", "pop", "shift", "unshift", "splice", "fill", "copyWithin"],
  read: (array) => Array.prototype.slice.call(array),
  write: (array, items) => Object.assign(Object.assign(array, { length: items.length }), items),
}, {
  prototype: Set.prototype,
  methodNames: ["add", "delete", "clear"],
  read: (set) => [...set],
  write: (set, items) => (set.clear(), items.forEach((item) => set.add(item))),
}, {
  prototype: Map.prototype,
  methodNames: ["set", "delete", "clear"],
  read: (map) => [...map].flat(),
  write: (map, items) => (map.clear(), items.forEach((key, index) => index % 2 || map.set(key, items[index + 1]))),
}, {
  prototype: Date.prototype,
  methodNames: Object.getOwnPropertyNames(Date.prototype).filter((name) => name.startsWith("set")),
  read: (date) => [date.getTime()],
  write: (date, [time]) => date.setTime(time),
}];

const METHODS = KINDS.flatMap((kind) =>
  kind.methodNames.map((name) => {
    const native = kind.prototype[name];
    /** @type {(this: any, ...args: unknown[]) => unknown} */
    const recording = function (...args) {
      if (activeInstance !== null && !mutations.has(this)) recordMutation(activeInstance, this, kind, name);
      return native.apply(this, args);
    };
    return { prototype: kind.prototype, name, native, recording };
  })
);

/** The mutations since the last commit. @type {Map<object, Mutation>} */
const mutations = new Map();
/** Those of earlier commits. An object that two of them mutate was not created by a render. */
const earlierMutations = /** @type {WeakMap<object, Mutation>} */ (new WeakMap());
/** @type {Instance | null} */
let activeInstance = null;
/** @type {() => unknown[]} */
let getProgramValues = () => [];

/**
 * Sets the component whose mutations are recorded, and returns the previous one.
 * @param {Instance | null} instance
 */
export function setRecordedInstance(instance) {
  const previousInstance = activeInstance;
  activeInstance = instance;
  return previousInstance;
}

/**
 * Runs `action` without recording, for the runtime's own state.
 * @template T
 * @param {() => T} action
 */
export function runUntracked(action) {
  const instance = setRecordedInstance(null);
  try {
    return action();
  } finally {
    activeInstance = instance;
  }
}

/**
 * @param {() => unknown[]} getValues Returns the values of the program's top-level variables.
 * @param {() => void} render
 */
export function runWithMutationTracking(getValues, render) {
  getProgramValues = getValues;
  replaceMethods("native", "recording");
  try {
    render();
  } finally {
    replaceMethods("recording", "native");
    restoreSharedMutations();
  }
}

/** @type {(from: "native" | "recording", to: "native" | "recording") => void} */
function replaceMethods(from, to) {
  for (const method of METHODS) {
    if (method.prototype[method.name] === method[from]) Reflect.set(method.prototype, method.name, method[to]);
  }
}

/** @type {(instance: Instance, object: any, kind: CollectionKind, methodName: string) => void} */
function recordMutation(instance, object, kind, methodName) {
  if (Object.isFrozen(object)) return;
  activeInstance = null;
  try {
    const earlier = earlierMutations.get(object);
    // As in React, an array in state stays sorted, so that the indexes which handlers captured are right.
    const isShared = earlier !== undefined && !(methodName === "sort" && hasIdentity(object));
    let before = kind.read(object);
    if (isShared && earlier.after && areItemsEqual(earlier.after, before)) kind.write(object, before = earlier.before);
    mutations.set(object, { kind, instance, methodName, before, isShared });
  } finally {
    activeInstance = instance;
  }
}

/** @type {(a: unknown[], b: unknown[]) => boolean} */
const areItemsEqual = (a, b) => a.length === b.length && a.every((item, index) => Object.is(item, b[index]));

export function restoreSharedMutations() {
  if (mutations.size === 0) return;
  const programObjects = collectObjects(getProgramValues());
  for (const [object, mutation] of mutations) {
    const { kind, instance, methodName, before, isShared } = mutation;
    if (isShared || programObjects.has(object)) {
      kind.write(object, before);
      if (isShared) instance.mutatesClosure = true;
    } else if (!earlierMutations.has(object)) {
      mutation.after = kind.read(object);
      // It may belong to an enclosing function. One more render tells, before the program can read it.
      if (before.length > 1 && methodName !== "fill") instance.requestVerification();
    }
    earlierMutations.set(object, mutation);
  }
  mutations.clear();
}

/**
 * The objects that are reachable from `values`, breadth first and without running getters.
 * @param {unknown[]} values
 */
function collectObjects(values) {
  const objects = new Set(/** @type {object[]} */ (values.filter(isObject)));
  let remainingCount = MAX_VISITED_VALUES;
  for (const object of objects) {
    if (typeof object === "function" || isProxy(object) || ArrayBuffer.isView(object)) continue;
    const children = object instanceof Map || Array.isArray(object)
      ? object.values()
      : Object.keys(object).map((key) => getOwnPropertyDescriptor(object, key)?.value);
    for (const child of children) {
      if (--remainingCount < 0) return objects;
      if (isObject(child)) objects.add(child);
    }
  }
  return objects;
}

/**
 * A value for a hook to keep: `useMemo(() => rows.sort())` must stay sorted when `rows` is restored.
 * @param {any} value
 */
export const copyIfMutated = (value) => (Array.isArray(value) && mutations.has(value) ? [...value] : value);
