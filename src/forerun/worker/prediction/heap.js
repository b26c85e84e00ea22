// The program's objects and variables as they will be, without changing the real ones: a write goes to a copy.

import { isProxy } from "../platform/deno.js";
import { Date, isObject, Map } from "../platform/primordials.js";
import { Closure, defineField, isCallable, OpaqueValue, PredictedElement, UNKNOWN } from "./values.js";

const { getPrototypeOf } = Object;
const MAX_SNAPSHOT_DEPTH = 64;
const CHARACTERS_PER_STEP = 64;
const READ_ONLY_CLASSES = /^(?:URL|Intl\.\w+|Temporal\.\w+)$/;

/** A variable. Only the heap that it was declared in may change it in place. */
export class Binding {
  /**
   * @param {unknown} value
   * @param {Heap} heap
   */
  constructor(value, heap) {
    this.value = value;
    this.heap = heap;
  }
}

/** How to copy an object, by its prototype. @type {Map<unknown, (object: any) => any>} */
export const copiers = new Map([
  [Object.prototype, (object) => ({ ...object })],
  [null, (object) => ({ __proto__: null, ...object })],
  [Array.prototype, (array) => array.slice()],
  [globalThis.Map.prototype, (map) => new globalThis.Map(map)],
  [Set.prototype, (set) => new Set(set)],
  [Date.prototype, (date) => new Date(date.getTime())],
  [RegExp.prototype, (pattern) => Object.assign(new RegExp(pattern), { lastIndex: pattern.lastIndex })],
]);

/** @param {any} value */
export function isPlainObject(value) {
  return isObject(value) && (getPrototypeOf(value) === Object.prototype || getPrototypeOf(value) === null);
}

/** @param {any} object */
function isLeftUnchanged(object) {
  return ArrayBuffer.isView(object) || Error.isError(object) || READ_ONLY_CLASSES.test(object[Symbol.toStringTag]);
}

export class Heap {
  /** Counts writes, so that a caller can tell whether some code made any. */
  writeCount = 0;
  /** The copy of each object or binding that was written, or UNKNOWN. @type {Map<object, any>} */
  #copies = new Map();
  #parent;

  /** @param {Heap | null} parent Its writes are visible here, but not the reverse. */
  constructor(parent = null) {
    this.#parent = parent;
  }

  /**
   * Return the object that holds the current contents of `value`, or UNKNOWN. The caller must not modify it.
   * @param {any} value
   * @returns {any}
   */
  getContents(value) {
    if (!isObject(value)) return value;
    return this.#findCopy(value) ?? (isProxy(value) ? UNKNOWN : value);
  }

  /**
   * Return this heap's own copy of `object`, or UNKNOWN if it cannot be copied.
   * @param {any} object
   */
  getWritableContents(object) {
    this.writeCount++;
    let copy = this.#copies.get(object);
    if (copy) return copy;
    const contents = this.getContents(object);
    if (contents === UNKNOWN) return UNKNOWN;
    try {
      if (isCallable(contents)) copy = contents instanceof Closure ? {} : { ...contents };
      else copy = copiers.get(getPrototypeOf(contents))?.(contents) ?? UNKNOWN;
    } catch {
      copy = UNKNOWN; // The program's own getter was refused.
    }
    this.#copies.set(object, copy);
    return copy;
  }

  /** @param {Binding} binding */
  readBinding(binding) {
    return binding.heap === this ? binding.value : (this.#findCopy(binding) ?? binding).value;
  }

  /**
   * @param {Binding} binding
   * @param {unknown} value
   */
  writeBinding(binding, value) {
    this.writeCount++;
    if (binding.heap === this) binding.value = value;
    else this.#copies.set(binding, new Binding(value, this));
  }

  /**
   * Make a variable, a property, or without `key` a whole object unknown.
   * @param {object} target
   * @param {PropertyKey} [key]
   */
  invalidate(target, key) {
    if (target instanceof Binding) return this.writeBinding(target, UNKNOWN);
    const copy = key === undefined ? UNKNOWN : this.getWritableContents(target);
    if (isPlainObject(copy)) defineField(copy, /** @type {PropertyKey} */ (key), UNKNOWN);
    else this.#copies.set(target, UNKNOWN);
  }

  /**
   * Return a deep copy of the current contents of `value`, or UNKNOWN if any part of it is unknown.
   * @param {any} value
   * @param {{stepCount: number, isExhausted: boolean}} budget
   * @returns {any}
   */
  takeSnapshot(value, budget, depth = 0) {
    if (typeof value === "string") budget.stepCount += Math.floor(value.length / CHARACTERS_PER_STEP);
    if (depth > MAX_SNAPSHOT_DEPTH || (depth > 0 && budget.isExhausted)) return UNKNOWN;
    if (!isObject(value)) return value;
    const contents = this.getContents(value);
    if (contents === UNKNOWN || isCallable(value) || value instanceof OpaqueValue) return UNKNOWN;
    const prototype = getPrototypeOf(contents);
    const copy = copiers.get(prototype)?.(contents);
    // A built-in could change any other object, as it does an iterator by reading it.
    if (!copy) return isLeftUnchanged(contents) ? contents : UNKNOWN;
    const isCollection = prototype === Set.prototype || prototype === globalThis.Map.prototype;
    if (isCollection) {
      const items = this.takeSnapshot([...contents], budget, depth + 1);
      return items === UNKNOWN ? UNKNOWN : new prototype.constructor(items);
    }
    for (const key of Object.keys(copy)) {
      budget.stepCount++;
      const field = this.takeSnapshot(copy[key], budget, depth + 1);
      if (field === UNKNOWN) return UNKNOWN;
      if (field !== copy[key]) defineField(copy, key, field);
    }
    return copy;
  }

  /**
   * Return what iterating over `value` yields, as an array that the caller must not modify, or UNKNOWN.
   * @param {any} value
   * @returns {any[] | typeof UNKNOWN}
   */
  getItems(value) {
    const contents = this.getContents(value);
    if (typeof contents === "string") return [...contents];
    if (!isObject(contents) || contents instanceof PredictedElement) return UNKNOWN;
    const prototype = getPrototypeOf(contents);
    if (prototype === Array.prototype) return contents;
    // Iterating over anything else, such as an iterator, could change it.
    return prototype === Set.prototype || prototype === globalThis.Map.prototype ? [...contents] : UNKNOWN;
  }

  /** @param {object} original */
  #findCopy(original) {
    for (let heap = /** @type {Heap | null} */ (this); heap; heap = heap.#parent) {
      const copy = heap.#copies.size ? heap.#copies.get(original) : undefined;
      if (copy) return copy;
    }
  }
}
