// Describes what the program threw, and reports it to the host.

import { isError, isObject, slice } from "../platform/primordials.js";
import { inspectValue } from "../runtime/format.js";
import { restoreErrorMessage } from "../runtime/generated_names.js";
import { interrupts, STOP } from "../runtime/interrupts.js";
import { locateSourceOffset } from "../runtime/source_map.js";
import { getErrorLocation, MAX_MESSAGE_LENGTH } from "../runtime/stack_traces.js";
import { runReadOnly } from "./read_only.js";

/** @import { StatementNode } from "../interpreter/program.js" */
/** @import { SourceLocation } from "../runtime/source_map.js" */
/** @import { Run } from "./run.js" */

const MAX_NAME_LENGTH = 200;

export const DEADLOCK_MESSAGE =
  "The program awaits a promise that nothing can settle: no tool call or timer is pending.";
export const STOPPED_PROMISE_MESSAGE =
  "A promise from an earlier run that was stopped cannot settle: make that promise again.";

/**
 * @param {any} error Anything that was thrown.
 * @returns {{name: string, message: string, location: SourceLocation | undefined}}
 */
export function describeError(error) {
  try {
    return runReadOnly(() => {
      const isErrorLike = isError(restoreErrorMessage(error)) || (isObject(error) && typeof error.message === "string");
      const message = isErrorLike ? `${error.message}` : typeof error === "string" ? error : inspectValue(error);
      const name = isErrorLike && error.name ? `${error.name}` : "Error";
      return {
        name: slice(name, 0, MAX_NAME_LENGTH),
        message: slice(message, 0, MAX_MESSAGE_LENGTH),
        location: getErrorLocation(error),
      };
    });
  } catch {
    return { name: "Error", message: "The program threw a value that cannot be described.", location: undefined };
  }
}

/**
 * Reports an error that the program did not catch. A fatal one stops the run.
 * @param {Run} run
 * @param {unknown} error
 * @param {boolean} isFatal
 */
export function reportError(run, error, isFatal) {
  if (interrupts.isStopping) return;
  const description = describeError(error === STOP ? STOPPED_PROMISE_MESSAGE : error);
  if (interrupts.isStopping) return;
  const { name, message, location = locateActivation(run) } = description;
  const isEarlierRun = location !== undefined && location.runId !== run.id;
  const line = location?.line ?? null;
  const column = location?.column ?? null;
  if (!isFatal) return run.send(["UncaughtError", name, message, line, column, isEarlierRun]);
  const node = findTopLevelNode(run);
  const end = node ? node.end || null : 0;
  run.stopWith(["FatalError", name, message, line, column, isEarlierRun, node?.instruction.start ?? 0, end]);
}

/** @param {Run} run */
function locateActivation({ program: { activation } }) {
  if (!activation) return undefined;
  const { instruction } = activation.node;
  return locateSourceOffset(instruction[activation.unitName], instruction.start);
}

/** @param {Run} run */
function findTopLevelNode({ driver, program }) {
  /** @type {StatementNode | null | undefined} */
  let node = driver.isFinished ? null : program.activation?.node;
  while (node && node.parent !== program.root) node = node.parent;
  return node;
}
