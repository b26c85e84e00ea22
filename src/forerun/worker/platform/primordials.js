// The original built-ins. The runtime shares a realm with the guest, which may replace any global or prototype method.
// For the same reason the runtime uses no array iterators: no `for...of`, spread or array destructuring.

/**
 * `uncurryThis(Map.prototype.get)(map, key)` is `map.get(key)`.
 * @type {(method: any) => (receiver: any, ...args: any[]) => any}
 */
export const uncurryThis = (method) => /** @type {any} */ (Function.prototype.call).bind(method);

/**
 * Returns a subclass that has its own copy of every method.
 * @template {new (...args: any[]) => any} T
 * @param {T} Base
 * @returns {T}
 */
function createSafeClass(Base) {
  const SafeClass = class extends Base {
  };
  const { constructor: _, ...methods } = Object.getOwnPropertyDescriptors(Base.prototype);
  Object.defineProperties(SafeClass.prototype, methods);
  return SafeClass;
}

export const Map = createSafeClass(globalThis.Map);
export const Set = createSafeClass(globalThis.Set);
export const WeakMap = createSafeClass(globalThis.WeakMap);
export const WeakSet = createSafeClass(globalThis.WeakSet);
export const WeakRef = createSafeClass(globalThis.WeakRef);

/** An array that neither inherits from `Array.prototype` nor sees setters that were defined there. */
export const List = createSafeClass(Array);
Object.setPrototypeOf(List.prototype, null);
// V8's own `push` leaves its fast path for an array with another prototype.
List.prototype.push = function (/** @type {unknown[]} */ ...items) {
  for (let index = 0; index < items.length; index++) this[this.length] = items[index];
  return this.length;
};

export const { Date, Error, Promise, ReferenceError, SuppressedError, Symbol, TypeError, Uint8Array } = globalThis;
export const { apply, construct, defineProperty, deleteProperty, getOwnPropertyDescriptor } = Reflect;
export const { getPrototypeOf, ownKeys, setPrototypeOf } = Reflect;
export const { parse, stringify } = JSON;
export const { ceil, floor, max, min, round } = Math;
export const { isArray } = Array;
export const { isError } = Error;
export const { hasOwn } = Object;

/** Real monotonic time in milliseconds. The guest sees the program clock instead. */
export const now = performance.now.bind(performance);

export const promiseThen = uncurryThis(Promise.prototype.then);
export const promiseResolve = Promise.resolve.bind(Promise);
export const promiseReject = Promise.reject.bind(Promise);
export const withResolvers = Promise.withResolvers.bind(Promise);
export const bind = uncurryThis(Function.prototype.bind);
export const getFunctionSource = uncurryThis(Function.prototype.toString);
/** @type {<T>(items: ArrayLike<T>, callback: (item: T, index: number) => unknown) => void} */
export const forEach = uncurryThis(Array.prototype.forEach);
/** @type {(pattern: RegExp, text: string) => RegExpExecArray | null} */
export const exec = uncurryThis(RegExp.prototype.exec);
/** @type {(text: string, part: string) => boolean} */
export const includes = uncurryThis(String.prototype.includes);
/** @type {(text: string, part: string, start?: number) => number} */
export const indexOf = uncurryThis(String.prototype.indexOf);
/** @type {(text: string, start: number, end?: number) => string} */
export const slice = uncurryThis(String.prototype.slice);

/** @type {(value: unknown) => boolean} */
export const isObject = (value) => (typeof value === "object" && value !== null) || typeof value === "function";

/**
 * Defines a property with the attributes of a built-in: writable, configurable and not enumerable.
 * @param {object} object
 * @param {PropertyKey} key
 * @param {unknown} value
 */
export function defineBuiltin(object, key, value) {
  return defineProperty(object, key, withoutPrototype({ value, writable: true, configurable: true }));
}

/**
 * Detaches an object from `Object.prototype`, so that an absent property cannot be one that the guest defined there.
 * @template {object} T
 * @param {T} object
 */
export function withoutPrototype(object) {
  setPrototypeOf(object, null);
  return object;
}
