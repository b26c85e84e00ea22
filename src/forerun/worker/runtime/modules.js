// What `import` can name: the context's namespaces, and the modules that extensions provide.

import { Error, forEach, hasOwn, List, Map, ownKeys } from "../platform/primordials.js";

/** @import { HookTable } from "./extensions.js" */

const MAX_LISTED_NAMES = 50;

/** @param {PropertyKey[]} names */
function formatNames(names) {
  let text = "";
  forEach(names, (name, index) => {
    if (index < MAX_LISTED_NAMES && typeof name === "string") text += `${text && ", "}${name}`;
  });
  return names.length > MAX_LISTED_NAMES ? `${text}, ...` : text;
}

/** Stands for an imported name that a library lacks. It may be a type, so only its use as a value is an error. */
export class MissingExport {
  #message;

  /** @param {string} message */
  constructor(message) {
    this.#message = message;
  }

  /**
   * Returns the error message if `value` is a MissingExport, without running a proxy's traps.
   * @param {any} value
   * @returns {string | null}
   */
  static getMessage(value) {
    return typeof value === "object" && value !== null && #message in value ? value.#message : null;
  }
}

export class ModuleRegistry {
  /** @type {Map<string, any>} The context's values by name. */
  contextValues = new Map();
  /** @type {Map<string, object>} */
  extensionModules = new Map();

  /**
   * @param {HookTable} hooks
   * @param {string} specifier
   * @param {string | null} exportName Null for the whole module.
   */
  importName(hooks, specifier, exportName) {
    const contextValue = this.contextValues.get(specifier);
    const isNamespace = typeof contextValue === "function" || (typeof contextValue === "object" && contextValue);
    const module = isNamespace
      ? contextValue
      : this.extensionModules.get(specifier) ?? hooks.call("importModule", specifier);
    if (!module) {
      const hint = `${hooks.importHint}${hooks.importHint && " "}${this.#describeGlobals()}`;
      throw new Error(`Cannot import "${specifier}": there are no packages or files here. ${hint}`);
    }
    if (exportName === null || (exportName === "default" && !hasOwn(module, exportName))) return module;
    if (hasOwn(module, exportName)) return module[exportName];
    const message = `"${specifier}" has no export named "${exportName}". It has: ${formatNames(ownKeys(module))}`;
    if (isNamespace) throw new Error(message);
    return new MissingExport(message);
  }

  #describeGlobals() {
    const names = new List();
    this.contextValues.forEach((_, name) => names.push(name));
    if (names.length === 0) return "Use the built-in globals.";
    return `These globals exist and need no import: ${formatNames(names)}`;
  }
}
