// The functions that generated code calls as `$fr$<name>`.

import { restoreErrorMessage } from "../runtime/generated_names.js";
import { addGeneratedHelper } from "../runtime/globals.js";
import { interrupts, STOP } from "../runtime/interrupts.js";

/** @import { Worker } from "./worker.js" */

/** @param {Worker} worker */
export function installGeneratedHelpers(worker) {
  /** @type {(specifier: string, exportName: string | null) => unknown} */
  const importName = (specifier, exportName) => worker.modules.importName(worker.hooks, specifier, exportName);
  addGeneratedHelper("interrupt", () => interrupts.check());
  addGeneratedHelper("enterCatch", enterCatchBlock);
  addGeneratedHelper("defineMember", defineEnumMember);
  addGeneratedHelper("import", importName);
  // deno-lint-ignore require-await
  addGeneratedHelper("importAsync", async (/** @type {unknown} */ specifier) => importName(`${specifier}`, null));
}

/** @param {unknown} error Undefined in a `finally` block. */
function enterCatchBlock(error) {
  interrupts.throwIfStopping();
  if (error === STOP) throw STOP;
  restoreErrorMessage(error);
}

/** @type {(members: any, name: string, value: any) => void} */
function defineEnumMember(members, name, value) {
  members[name] = value;
  if (typeof value !== "string") members[value] = name;
}
