// Every use of Deno's API, public or internal. The internal parts avoid Node's modules, which slow the start by a third.

import { defineProperty, deleteProperty, getOwnPropertyDescriptor, withoutPrototype } from "./primordials.js";

const internals = /** @type {any} */ (Deno)[/** @type {any} */ (Deno).internal];
const { core } = internals;
const { cpuUsage, env } = /** @type {any} */ (Deno);
const { cancelTimer, createSystemTimer, evalContext, readSync, setAsyncContext, writeSync } = core;
const { immediateRefCount, kRefed, queueImmediate } = core;
const { DateTimeFormat } = Intl;

const STDIN = 0;
const STDOUT = 1;
const STDERR = 2;
const DENY_DYNAMIC_IMPORT = [1]; // the host-defined option with which `node:vm` denies a script `import()`

export const { AsyncVariable, destructureError, getAsyncContext, getPromiseDetails, isPromise, isProxy } = core;
export const { Console, inspectArgs } = internals;
export const { exit } = Deno;

/** @type {(bytes: Uint8Array) => string} */
export const decodeUtf8 = core.decode;
/** @type {(text: string) => Uint8Array} */
export const encodeUtf8 = core.encode;
/** @type {() => void} Runs all microtasks, then reports unhandled rejections. Must not be called from a microtask. */
export const drainMicrotasks = core.runNextTicks;

/** @type {(buffer: Uint8Array) => number} Blocks, and returns 0 at the end of the input. */
export const readStdin = (buffer) => readSync(STDIN, buffer);
/** @type {(bytes: Uint8Array) => number} */
export const writeStdout = (bytes) => writeSync(STDOUT, bytes);
/** @type {(bytes: Uint8Array) => number} */
export const writeStderr = (bytes) => writeSync(STDERR, bytes);

// Otherwise `exit` would first dispatch `unload` through globals that have been removed, and throw.
Object.defineProperty(globalThis, Symbol.for("Deno.isUnloadDispatched"), { value: true, writable: true });

/** The processor time of all threads, in milliseconds. */
export function getCpuTime() {
  const { user, system } = cpuUsage();
  return (user + system) / 1000;
}

/** @param {string} name An IANA name. Setting TZ makes Deno reset V8's cached zone. */
export function setTimeZone(name) {
  // ICU takes a short name, such as "CET", for an abbreviation with a fixed offset.
  const isShort = name.length <= 4;
  env.set("TZ", isShort ? new DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone : name);
}

/**
 * Calls `callback` from Deno's own event loop, which also settles native promises. Returns a function that cancels it.
 * @param {number} delayMs
 * @param {() => void} callback
 */
export function scheduleMacrotask(delayMs, callback) {
  if (delayMs > 0) {
    const timer = createSystemTimer(callback, delayMs, true);
    return () => void cancelTimer(timer);
  }
  // A timer would take a millisecond. These are the fields that Deno's queue of immediates reads.
  let isCancelled = false;
  immediateRefCount(true);
  queueImmediate(withoutPrototype({
    _idleNext: null,
    _idlePrev: null,
    _onImmediate: () => isCancelled || callback(),
    _destroyed: false,
    [kRefed]: true,
  }));
  return () => void (isCancelled = true);
}

/**
 * Replaces Deno's handlers, each of which would end the process.
 * @param {object} handlers
 * @param {(promise: Promise<unknown>, reason: unknown) => void} handlers.onUnhandledRejection
 * @param {(promise: Promise<unknown>) => void} handlers.onRejectionHandled
 * @param {(error: unknown) => void} handlers.onException
 */
export function setErrorHandlers({ onUnhandledRejection, onRejectionHandled, onException }) {
  core.setUnhandledPromiseRejectionHandler((/** @type {any} */ promise, /** @type {unknown} */ reason) => {
    onUnhandledRejection(promise, reason);
    return true;
  });
  core.setHandledPromiseRejectionHandler(onRejectionHandled);
  core.setReportExceptionCallback(onException);
}

/**
 * V8 propagates the context through the promises that `action` creates.
 * @template T
 * @param {unknown} context A result of `getAsyncContext`.
 * @param {() => T} action
 */
export function runWithAsyncContext(context, action) {
  const outerContext = getAsyncContext();
  setAsyncContext(context);
  try {
    return action();
  } finally {
    setAsyncContext(outerContext);
  }
}

/**
 * Returns a function that calls an action with the original method in place, whatever the guest has assigned.
 * @param {object} holder
 * @param {PropertyKey} key
 * @returns {<T>(action: () => T) => T}
 */
function createMethodRestorer(holder, key) {
  const original = withoutPrototype({ ...getOwnPropertyDescriptor(holder, key) });
  return (action) => {
    const current = getOwnPropertyDescriptor(holder, key);
    if (current?.value === original.value) return action();
    defineProperty(holder, key, original);
    try {
      return action();
    } finally {
      if (current) defineProperty(holder, key, withoutPrototype(current));
      else deleteProperty(holder, key);
    }
  };
}

const withArrayIterator = createMethodRestorer(Array.prototype, Symbol.iterator);
const withArrayIteratorNext = createMethodRestorer(Object.getPrototypeOf([].values()), "next");

/** @typedef {{fileName: string, lineNumber: number, columnNumber: number}} CallSite */

/**
 * Returns a function that calls `callback` with its caller's position and its arguments. This takes a fifth of the time
 * of a stack trace. Deno skips the frames of scripts whose names do not start with "file:".
 * @type {(callback: (callSite: CallSite, args: unknown[]) => unknown) => (...args: unknown[]) => unknown}
 */
export const wrapWithCallSite = evaluateScript(
  '"use strict"; (getCallSite) => (callback) => (...args) => callback(getCallSite(), args)',
  "forerun:runtime",
)(core.currentUserCallSite);

/**
 * Evaluates a classic script that cannot use `import()`.
 * @param {string} text
 * @param {string} scriptName
 * @returns {any}
 */
export function evaluateScript(text, scriptName) {
  // Deno's wrapper destructures an array.
  const evaluate = () => evalContext(text, scriptName, DENY_DYNAMIC_IMPORT);
  const outcome = withArrayIterator(() => withArrayIteratorNext(evaluate));
  if (outcome[1]) throw outcome[1].thrown;
  return outcome[0];
}
