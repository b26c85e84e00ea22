// The functions through which the program calls tools.

import { wrapWithCallSite } from "../platform/deno.js";
import {
  bind,
  defineBuiltin,
  Promise,
  promiseReject,
  setPrototypeOf,
  WeakMap,
  withResolvers,
} from "../platform/primordials.js";
import { decode } from "../protocol/values.js";
import { assertEffectsAllowed, getRecordedRun, interrupts } from "../runtime/interrupts.js";
import { getCurrentRun } from "../runtime/realm.js";
import { createErrorAt, locateCallSite } from "../runtime/stack_traces.js";

/** @import { Run } from "../run/run.js" */
/** @import { SourceLocation } from "../runtime/source_map.js" */
/** @import { Reply, ToolCall } from "./call_table.js" */

/**
 * A manifest entry.
 * @typedef {object} Tool
 * @property {string} name
 * @property {string[]} path
 * @property {boolean} sync
 * @property {boolean} prefetch
 * @property {boolean} speculate
 * @property {boolean} afterComplete
 * @property {boolean} isAvailable False once the context no longer has it.
 */

/** @type {WeakMap<object, Tool>} */
const toolsByFunction = new WeakMap();
/** @type {WeakMap<object, ToolCall>} */
const callsByPromise = new WeakMap();

/** @param {any} fn */
export const getTool = (fn) => toolsByFunction.get(fn);
/** @param {any} promise */
export const getCall = (promise) => callsByPromise.get(promise);

/** @param {Tool} tool */
export function createToolFunction(tool) {
  const callTool = wrapWithCallSite((callSite, args) => {
    assertEffectsAllowed(`call ${tool.name}`);
    const run = getCurrentRun();
    const location = locateCallSite(callSite);
    let call;
    try {
      call = run.calls.makeCall(tool, args, location);
    } catch (callError) {
      if (tool.sync || interrupts.isStopping) throw callError;
      return promiseReject(callError);
    }
    return tool.sync ? waitForResult(run, call, location) : createResultPromise(run, call, location);
  });
  const fn = bind(callTool); // a bound function does not show the runtime's source
  defineBuiltin(fn, "name", tool.path[tool.path.length - 1]);
  toolsByFunction.set(fn, tool);
  return fn;
}

/** @type {(run: Run, call: ToolCall, location: SourceLocation | undefined) => unknown} */
function waitForResult(run, call, location) {
  run.inputs.waitForDecision(() => call.reply ? true : undefined);
  interrupts.throwIfStopping();
  return unwrapReply(run.calls.takeReply(call), location);
}

/** @type {(run: Run, call: ToolCall, location: SourceLocation | undefined) => Promise<unknown>} */
function createResultPromise(run, call, location) {
  const { promise, resolve, reject } = withResolvers();
  call.settlePromise = (reply) => {
    call.settlePromise = null;
    try {
      resolve(unwrapReply(reply, location));
    } catch (toolError) {
      reject(toolError);
    }
  };
  callsByPromise.set(promise, call);
  if (!call.isObserved) watchPromise(promise, () => getRecordedRun() === run && run.eventLoop.observeCall(call));
  return promise;
}

/**
 * Returns the reply's value, or throws its error.
 * @type {(reply: Reply, location: SourceLocation | undefined) => unknown}
 */
function unwrapReply(reply, location) {
  if (reply.text !== undefined) return decode(reply.text);
  throw createErrorAt(reply.name, reply.message, location);
}

/**
 * Calls `onObserved` just before the program first awaits the promise or adds a callback: both read its `constructor`.
 * @param {Promise<unknown>} promise
 * @param {() => void} onObserved
 */
function watchPromise(promise, onObserved) {
  setPrototypeOf(promise, {
    __proto__: Promise.prototype,
    get constructor() {
      if (!interrupts.isRecorded) return Promise;
      setPrototypeOf(promise, Promise.prototype);
      onObserved();
      return Promise;
    },
  });
}
