// Runs guest code only to inspect something: it cannot assign variables, call tools, start timers or print.

import { resolvedBindings } from "../interpreter/bindings.js";
import { interrupts } from "../runtime/interrupts.js";

/** @type {<T>(isReadOnly: boolean, action: () => T) => T} */
function runWithMode(isReadOnly, action) {
  const wasReadOnly = interrupts.isReadOnly;
  if (isReadOnly) resolvedBindings.invalidateWrites();
  interrupts.isReadOnly = isReadOnly;
  try {
    return action();
  } finally {
    interrupts.isReadOnly = wasReadOnly;
    if (wasReadOnly) resolvedBindings.invalidateWrites();
  }
}

/** @type {<T>(action: () => T) => T} */
export const runReadOnly = (action) => runWithMode(true, action);

/**
 * Lifts `runReadOnly` for a nested action.
 * @type {<T>(action: () => T) => T}
 */
export const runWritable = (action) => runWithMode(false, action);
