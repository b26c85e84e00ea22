// Stack traces that list only the program's own frames, at their positions in the source as written.

import {
  defineBuiltin,
  Error,
  includes,
  isObject,
  Map,
  slice,
  uncurryThis,
  WeakMap,
  WeakRef,
} from "../platform/primordials.js";
import { PREFIX, removeGeneratedNames } from "./generated_names.js";
import { locateGeneratedPosition } from "./source_map.js";

/** @import { CompiledUnit, SourceLocation } from "./source_map.js" */

export const MAX_MESSAGE_LENGTH = 10_000;
const MIN_SWEEP_SIZE = 256;

const { set: trySet } = Reflect;
const formatError = uncurryThis(Error.prototype.toString);

/** The compiled units by script name. A function that outlives its run keeps its unit alive, through its activation. */
class ScriptRegistry {
  /** @type {Map<string, WeakRef<CompiledUnit>>} */
  #units = new Map();
  #scriptCount = 0;
  #sweepSize = MIN_SWEEP_SIZE;

  /** @param {CompiledUnit} unit */
  register(unit) {
    const units = this.#units;
    const scriptName = `file:///forerun/unit${++this.#scriptCount}`; // `wrapWithCallSite` needs this scheme
    units.set(scriptName, new WeakRef(unit));
    if (units.size >= this.#sweepSize) {
      units.forEach((reference, name) => reference.deref() ?? units.delete(name));
      this.#sweepSize = MIN_SWEEP_SIZE + units.size * 2;
    }
    return scriptName;
  }

  /** @param {string} scriptName */
  getUnit(scriptName) {
    return this.#units.get(scriptName)?.deref();
  }
}

export const scripts = new ScriptRegistry();

/** @type {WeakMap<object, SourceLocation>} */
const errorLocations = new WeakMap();

/**
 * Errors that `action` creates capture at most `frameCount` frames.
 * @template T
 * @param {number} frameCount
 * @param {() => T} action
 */
export function runWithStackTraceLimit(frameCount, action) {
  const limit = /** @type {any} */ (Error).stackTraceLimit;
  trySet(Error, "stackTraceLimit", frameCount);
  try {
    return action();
  } finally {
    trySet(Error, "stackTraceLimit", limit);
  }
}

/**
 * The innermost location in guest code on the stack that an error captured, if there is one.
 * @param {any} error
 */
export function getErrorLocation(error) {
  if (!isObject(error)) return undefined;
  error.stack; // V8 calls `prepareStackTrace` on the first read
  return errorLocations.get(error);
}

/**
 * The location of a call site, if it is in guest code.
 * @param {import("../platform/deno.js").CallSite} callSite
 */
export function locateCallSite({ fileName, lineNumber, columnNumber }) {
  const unit = scripts.getUnit(fileName);
  return unit && locateGeneratedPosition(unit, lineNumber, columnNumber);
}

/**
 * Creates an error whose stack trace is the given location, not the current one.
 * @param {string} name
 * @param {string} message
 * @param {SourceLocation | undefined} location
 */
export function createErrorAt(name, message, location) {
  const error = new Error(message);
  defineBuiltin(error, "name", name);
  const frame = location ? `\n    at code:${location.line}:${location.column}` : "";
  defineBuiltin(error, "stack", `${name}: ${message}${frame}`);
  if (location) errorLocations.set(error, location);
  return error;
}

/**
 * @param {Error} error
 * @param {any[]} callSites
 */
function prepareStackTrace(error, callSites) {
  const { name, message } = error;
  const shortMessage = typeof message === "string" ? slice(message, 0, MAX_MESSAGE_LENGTH) : message;
  let stack = removeGeneratedNames(formatError({ name, message: shortMessage }));
  for (let index = 0; index < callSites.length; index++) {
    const callSite = callSites[index];
    const unit = scripts.getUnit(callSite.getScriptNameOrSourceURL());
    if (!unit) continue;
    const location = locateGeneratedPosition(unit, callSite.getLineNumber(), callSite.getColumnNumber());
    if (!errorLocations.has(error)) errorLocations.set(error, location);
    const functionName = callSite.getFunctionName();
    const position = `code:${location.line}:${location.column}`;
    stack += `\n    at ${functionName && !includes(functionName, PREFIX) ? `${functionName} (${position})` : position}`;
  }
  return stack;
}

// A guest's own hook would receive the runtime's frames, and with them the host's paths.
Object.defineProperty(Error, "prepareStackTrace", { get: () => prepareStackTrace, set() {}, configurable: false });
