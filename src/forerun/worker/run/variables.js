// The host's access to top-level variables: GetVariable, SetVariable and ListVariables.

import { resolvedBindings, Variable } from "../interpreter/bindings.js";
import { isProxy } from "../platform/deno.js";
import {
  getOwnPropertyDescriptor,
  getPrototypeOf,
  isObject,
  List,
  setPrototypeOf,
  slice,
  uncurryThis,
} from "../platform/primordials.js";
import { encode } from "../protocol/values.js";
import { summarizeValue } from "../runtime/format.js";
import { interrupts } from "../runtime/interrupts.js";
import { realm } from "../runtime/realm.js";
import { describeError } from "./errors.js";
import { runReadOnly } from "./read_only.js";

/** @import { Scope } from "../interpreter/bindings.js" */

/** @typedef {{status: "value" | "missing" | "refused", reason: string, payload: string}} VariableResponse */

const MAX_PREVIEW_LENGTH = 80;
const ARRAY = Array.prototype;
const toWellFormed = uncurryThis(String.prototype.toWellFormed);

/**
 * Until a new declaration of a name has run, the name keeps its previous value.
 * @type {(topScope: Scope, name: string) => Variable | undefined}
 */
function findVariable(topScope, name) {
  const variable = topScope.variables.get(name);
  if (variable?.isInitialized !== false) return variable;
  return realm.run?.program.declarations.getPreviousVariable(name) ?? variable;
}

/** @type {(getPayload: () => string) => VariableResponse} */
function createResponse(getPayload) {
  return interrupts.runUnrecorded(() => {
    try {
      return { status: "value", reason: "", payload: runReadOnly(getPayload) };
    } catch (error) {
      return { status: "refused", reason: describeError(error).message, payload: "" };
    }
  });
}

/** @type {(topScope: Scope, name: string) => VariableResponse} */
export function getVariable(topScope, name) {
  const variable = findVariable(topScope, name);
  if (variable ? !variable.isInitialized : !(name in globalThis)) return { status: "missing", reason: "", payload: "" };
  return createResponse(() => encode(variable ? variable.cell.v : /** @type {any} */ (globalThis)[name], name));
}

/** @type {(topScope: Scope, name: string, value: unknown) => void} */
export function setVariable(topScope, name, value) {
  const variable = topScope.variables.get(name) ?? new Variable("let");
  topScope.variables.set(name, variable.initialize(value));
  resolvedBindings.invalidateAll(); // the name may have referred to a global
}

/** @type {(topScope: Scope) => VariableResponse} */
export function listVariables(topScope) {
  const descriptions = new List();
  topScope.variables.forEach((_, name) => {
    const variable = findVariable(topScope, name);
    if (!variable?.isInitialized) return;
    const value = variable.cell.v;
    descriptions.push({ name, kind: variable.kind, type: getTypeName(value), preview: createPreview(value) });
  });
  setPrototypeOf(descriptions, ARRAY);
  return createResponse(() => encode(descriptions));
}

/**
 * Returns `typeof` for a primitive or function, and else the class name. Runs no guest code.
 * @param {any} value
 */
function getTypeName(value) {
  if (value === null) return "null";
  if (typeof value !== "object") return typeof value;
  for (let object = value; object && !isProxy(object); object = getPrototypeOf(object)) {
    const constructor = object === value ? undefined : getOwnPropertyDescriptor(object, "constructor")?.value;
    const name = isObject(constructor) && !isProxy(constructor) && getOwnPropertyDescriptor(constructor, "name")?.value;
    if (typeof name === "string" && name !== "") return name;
  }
  return "Object";
}

/** @param {unknown} value */
function createPreview(value) {
  try {
    const text = interrupts.runWithBudget(0, () => runReadOnly(() => summarizeValue(value, MAX_PREVIEW_LENGTH)));
    return toWellFormed(text.length > MAX_PREVIEW_LENGTH ? `${slice(text, 0, MAX_PREVIEW_LENGTH - 3)}...` : text);
  } catch {
    return ""; // inspecting it would have run guest code
  }
}
