// The modules that code with a UI may import.

import { createLibraries } from "../vendor/libraries.js";
import { React } from "./react/api.js";
import { runUntracked } from "./react/mutations.js";

export const IMPORT_HINT = "These modules can be imported: react, lucide-react, recharts, framer-motion, next/link, " +
  "next/image, clsx, @/lib/utils (cn) and @/components/ui/*.";

const STYLESHEET = /\.s?css$/;
// Projects put the same files at other paths, and some import all components from one index.
const LOCAL_PATH =
  /^(?:[@~]?\/|(?:\.\.?\/)+)(?:src\/|app\/)?(?:components\/)?(ui\/[\w-]+|hooks\/[\w-]+|lib\/utils)(?:\.[jt]sx?)?$/;
const PURE_HELPER_NAME = /^(cn|clsx|cx|twMerge|[a-z]+Variants)$/;
const COMPONENT_INDEX = "@/components/ui";

/** @type {Record<string, object> | undefined} */
let libraries;
/** The functions that the code has read from a library, with their names. @type {WeakMap<object, string>} */
const exportNames = new WeakMap();

export const isLibraryExport = (/** @type {any} */ value) => exportNames.has(value);

/** Whether `value` is a library function that only computes a class name. */
export const isPureHelper = (/** @type {any} */ value) => PURE_HELPER_NAME.test(exportNames.get(value) ?? "");

/**
 * Icons and `motion.div` are created when they are read, so exports are recorded at that point.
 * @param {any} module
 * @returns {object}
 */
function recordExports(module) {
  return new Proxy(module, {
    get(target, name) {
      const value = runUntracked(() => target[name]); // It may fill a cache.
      if (name === "motion" || name === "m") return value && recordExports(value);
      const isExport = typeof value === "function" && typeof name === "string" && !(name in Function.prototype);
      if (isExport) exportNames.set(value, value === target.clsx ? "clsx" : name);
      return value;
    },
    set: () => false,
    defineProperty: () => false,
  });
}

/**
 * @param {string} specifier
 * @returns {object | undefined}
 */
export function importModule(specifier) {
  if (specifier === "react") return React;
  if (STYLESHEET.test(specifier)) return {};
  const modules = libraries ??= /** @type {Record<string, object>} */ (createLibraries(React));
  const componentSpecifiers = Object.keys(modules).filter((name) => name.startsWith(COMPONENT_INDEX));
  if (specifier === COMPONENT_INDEX) {
    return recordExports(Object.assign({}, ...componentSpecifiers.map((name) => modules[name])));
  }
  const path = LOCAL_PATH.exec(specifier)?.[1].toLowerCase();
  const name = path ? `@/${path.replace("ui/", "components/ui/")}` : specifier;
  if (Object.hasOwn(modules, name)) return recordExports(modules[name]);
  if (!name.startsWith(`${COMPONENT_INDEX}/`)) return;
  const names = componentSpecifiers.map((name) => name.slice(COMPONENT_INDEX.length + 1)).sort().join(", ");
  throw new Error(`Cannot import "${specifier}". Build it from HTML tags. ${COMPONENT_INDEX}/ has: ${names}.`);
}
