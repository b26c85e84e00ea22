// What the guest finds on `globalThis`: an allow-list of Deno's globals, changed so that a run is reproducible.

import {
  apply,
  defineBuiltin,
  defineProperty,
  deleteProperty,
  forEach,
  getFunctionSource,
  getOwnPropertyDescriptor,
  Map,
  ownKeys,
  promiseThen,
  Set,
  withoutPrototype,
} from "../platform/primordials.js";
import { installJsonHints } from "../protocol/json_hints.js";
import { evaluate } from "./compile.js";
import { console } from "./console.js";
import { patchCrypto } from "./crypto.js";
import { PREFIX, removeGeneratedNames, restoreErrorMessage } from "./generated_names.js";
import { getRecordedRun } from "./interrupts.js";
import { patchBlob } from "./native_operations.js";
import { random } from "./random.js";
import { createDateConstructor, patchIntl, patchPerformance, patchTemporal } from "./time_globals.js";
import { startTimer, timerGlobals } from "./timers.js";

// `eval` and `Function` stay for `instanceof` and the like; V8's flags make them refuse to compile. `WeakRef` and
// `FinalizationRegistry` are absent because they reveal when garbage is collected.
const ALLOWED_GLOBALS = `
  globalThis undefined NaN Infinity eval isFinite isNaN parseFloat parseInt decodeURI decodeURIComponent encodeURI
  encodeURIComponent escape unescape Object Function Array Number Boolean String Symbol BigInt Date RegExp Promise Proxy
  Reflect JSON Math Intl Temporal Map Set WeakMap WeakSet Iterator DisposableStack
  AsyncDisposableStack Error AggregateError EvalError RangeError ReferenceError SuppressedError SyntaxError TypeError
  URIError ArrayBuffer DataView Int8Array Uint8Array Uint8ClampedArray Int16Array Uint16Array Int32Array Uint32Array
  Float16Array Float32Array Float64Array BigInt64Array BigUint64Array
  queueMicrotask structuredClone atob btoa URL URLSearchParams URLPattern TextEncoder TextDecoder crypto CryptoKey
  performance AbortController AbortSignal Event EventTarget CustomEvent DOMException Blob Headers ReadableStream
  WritableStream TransformStream`;

const UNAWAITED_PROMISE_NOTE = "A promise was serialized as {} by JSON.stringify: an await is missing.";

/** @type {Set<unknown>} */
const sideEffectFreeFunctions = new Set();

/**
 * Whether a global that is not implemented by V8 has no effect outside the program, other than printing.
 * @param {unknown} fn
 */
export const isSideEffectFree = (fn) => sideEffectFreeFunctions.has(fn);

/** Call this once, before any guest code runs. */
export function installGlobals() {
  const allowedNames = new Set(ALLOWED_GLOBALS.trim().split(/\s+/));
  // Deno needs its symbol-keyed properties.
  for (const name of Object.getOwnPropertyNames(globalThis)) {
    if (!allowedNames.has(name) && !deleteProperty(globalThis, name)) throw new Error(`Cannot remove global ${name}`);
  }
  Object.setPrototypeOf(globalThis, Object.prototype);
  addGlobals({ ...timerGlobals, console, Date: createDateConstructor() });
  defineBuiltin(Math, "random", random);
  patchPerformance(performance);
  patchAbortSignal(AbortController, DOMException);
  patchOnFirstUse("Blob", patchBlob);
  patchOnFirstUse("Intl", patchIntl);
  patchOnFirstUse("Temporal", patchTemporal);
  patchOnFirstUse("crypto", (crypto) => {
    patchCrypto(crypto);
    sideEffectFreeFunctions.add(crypto.randomUUID);
  });
  hideGeneratedNames();
  installJsonHints(() => getRecordedRun()?.addNote(UNAWAITED_PROMISE_NOTE));
  const functions = [URL, URLSearchParams, atob, btoa, structuredClone, Promise.prototype.then, JSON.stringify];
  for (const fn of [...functions, ...Object.values(console), globalThis.Date, Date.now, performance.now, random]) {
    sideEffectFreeFunctions.add(fn);
  }
}

/** @param {Record<PropertyKey, unknown>} globals */
export function addGlobals(globals) {
  forEach(ownKeys(globals), (name) => defineBuiltin(globalThis, name, globals[name]));
}

/** @type {Map<string, (helper: unknown) => void>} */
const helperSetters = new Map();

/**
 * Gives generated code a function as `$fr$<name>`. It is a global lexical variable, which the guest cannot enumerate.
 * @param {string} name
 * @param {unknown} helper
 */
export function addGeneratedHelper(name, helper) {
  if (!helperSetters.has(name)) {
    helperSetters.set(name, evaluate(`let ${PREFIX}${name}; (helper) => { ${PREFIX}${name} = helper; }`));
  }
  helperSetters.get(name)?.(helper);
}

/**
 * @param {typeof globalThis.AbortController} AbortController
 * @param {typeof globalThis.DOMException} DOMException
 */
function patchAbortSignal(AbortController, DOMException) {
  AbortSignal.timeout = (delayMs) => {
    const controller = new AbortController();
    startTimer("signal", () => controller.abort(new DOMException("Signal timed out.", "TimeoutError")), delayMs, []);
    return controller.signal;
  };
}

/**
 * Deno and V8 load these APIs on first use, which saves each worker time and memory.
 * @param {string} name
 * @param {(value: any) => void} patch
 */
function patchOnFirstUse(name, patch) {
  const original = withoutPrototype({ ...getOwnPropertyDescriptor(globalThis, name) });
  const set = (/** @type {unknown} */ value) => void defineBuiltin(globalThis, name, value);
  let isPatched = false;
  const get = () => {
    const value = original.get ? apply(original.get, globalThis, []) : original.value;
    if (!isPatched) patch(value);
    isPatched = true;
    set(value);
    return value;
  };
  defineProperty(globalThis, name, withoutPrototype({ get, set, configurable: true }));
}

/** Generated names could otherwise be seen in a rejection's message, and in a function's source. */
function hideGeneratedNames() {
  /** @type {Map<Function, string>} */
  const nativeSources = new Map();
  const replacements = {
    /** @type {(onValue: unknown, onError: unknown) => Promise<unknown>} */
    then(onValue, onError) {
      if (typeof onError !== "function") return promiseThen(this, onValue, onError);
      return promiseThen(this, onValue, (/** @type {unknown} */ error) => onError(restoreErrorMessage(error)));
    },
    /** @this {Function} */
    toString() {
      return nativeSources.get(this) ?? removeGeneratedNames(getFunctionSource(this));
    },
  };
  nativeSources.set(replacements.then, getFunctionSource(Promise.prototype.then));
  nativeSources.set(replacements.toString, getFunctionSource(Function.prototype.toString));
  for (const fn of [globalThis.Date, Date.now, random]) {
    nativeSources.set(fn, `function ${fn.name}() { [native code] }`);
  }
  defineBuiltin(Promise.prototype, "then", replacements.then);
  defineBuiltin(Function.prototype, "toString", replacements.toString);
}
