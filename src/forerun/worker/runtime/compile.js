// Has V8 compile the compiler's JavaScript.

import { destructureError, evaluateScript } from "../platform/deno.js";
import { removeGeneratedNames } from "./generated_names.js";
import { locateGeneratedPosition, locateSourceOffset } from "./source_map.js";
import { runWithStackTraceLimit, scripts } from "./stack_traces.js";

/** @import { CompiledUnit, SourceLocation } from "./source_map.js" */

/** V8 refused a unit. */
export class CompileError {
  /**
   * @param {string} message
   * @param {SourceLocation} location
   * @param {boolean} isTooDeep The unit has valid syntax, but V8's recursive compiler ran out of stack.
   */
  constructor(message, location, isTooDeep) {
    this.message = message;
    this.location = location;
    this.isTooDeep = isTooDeep;
  }
}

/** @param {string} text JavaScript of the runtime's own. */
export const evaluate = (text) => evaluateScript(text, "forerun:runtime");

/**
 * Returns the value of the unit's text, or throws a CompileError.
 * @param {CompiledUnit} unit
 * @param {number} runId
 */
export function compileUnit(unit, runId) {
  unit.runId = runId;
  unit.textIndex = null;
  const scriptName = scripts.register(unit);
  try {
    return evaluateScript(unit.text, scriptName);
  } catch {
    throw diagnoseCompileError(unit, scriptName);
  }
}

/**
 * Compiles the unit again. For an error with no stack trace, Deno reports its position in the script.
 * @param {CompiledUnit} unit
 * @param {string} scriptName
 */
function diagnoseCompileError(unit, scriptName) {
  const start = locateSourceOffset(unit, unit.spans[1]);
  try {
    runWithStackTraceLimit(0, () => evaluateScript(unit.text, scriptName));
  } catch (/** @type {any} */ error) {
    if (error.name !== "RangeError") {
      const frame = destructureError(error).frames[0];
      const location = frame ? locateGeneratedPosition(unit, frame.lineNumber, frame.columnNumber) : start;
      return new CompileError(removeGeneratedNames(error.message), location, false);
    }
  }
  const message = "The statement chains or nests too many operations to be compiled. Split it, or use a loop.";
  return new CompileError(message, start, true);
}
