// What the preview evaluator needs to know about React's elements and component types.

import { isLibraryExport, isPureHelper } from "./modules.js";
import { createElement, Fragment, isValidElement, React } from "./react/api.js";
import { Table } from "./table.js";

export { createElement, Fragment, isPureHelper, React };

/**
 * @param {any} value
 * @returns {{type: unknown, key: string | null, props: Record<string, unknown>} | null}
 */
export function readElement(value) {
  return isValidElement(value) ? { type: value.type, key: value.key, props: value.props } : null;
}

/**
 * A "trusted" component is not guest code, so React may render it in a preview. Returns null for a guest's component.
 * @param {any} type
 * @returns {{kind: string, name?: string, render?: unknown, context?: unknown} | null}
 */
export function describeType(type) {
  if (typeof type === "string") return { kind: "host", name: type };
  if (typeof type === "symbol") return { kind: "fragment" };
  if (type === Table || (isLibraryExport(type) && !isPureHelper(type))) return { kind: "trusted" };
  switch (typeof type === "object" && type?.$$typeof?.description) {
    case "react.memo":
      return { kind: "wrapper", render: type.type };
    case "react.forward_ref":
      return { kind: "wrapper", render: type.render };
    case "react.context":
      return { kind: "provider", context: type };
    case "react.consumer":
      return { kind: "consumer", context: type._context };
    default:
      return null;
  }
}

/** Outside a render, a context holds its default value. */
export const getContextDefault = (/** @type {any} */ context) => context._currentValue;
