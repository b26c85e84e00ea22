// Tracks which view, handler or effect started the code that is running, across awaits and timers.

import { AsyncVariable, getAsyncContext, runWithAsyncContext } from "../platform/deno.js";

/** @import { View } from "./view.js" */
/** @import { HostNode } from "./tree/host_node.js" */

/**
 * @typedef {object} Origin
 * @property {View | null} view
 * @property {HostNode} [node] The node whose handler is running.
 * @property {string} [guardedHandler] The handler's name, if it must not run again while it waits for a tool.
 * @property {boolean} [isHandler]
 * @property {boolean} [isSynchronous] The handler has not returned yet.
 * @property {boolean} [isPending] The handler's promise has not settled yet.
 * @property {boolean} [hasTimer]
 * @property {boolean} [hasFailed]
 */

const variable = new AsyncVariable();

/** @returns {Origin | undefined} */
export const getOrigin = () => variable.get();

/**
 * @template T
 * @param {Origin} origin
 * @param {() => T} action
 * @returns {T}
 */
export function runWithOrigin(origin, action) {
  return runWithAsyncContext(getAsyncContext(), () => {
    variable.enter(origin);
    return action();
  });
}
