// Installs the host's context, its data and tools, as globals.

import {
  defineBuiltin,
  defineProperty,
  deleteProperty,
  forEach,
  getOwnPropertyDescriptor,
  Map,
  ownKeys,
  withoutPrototype,
} from "../platform/primordials.js";
import { createToolFunction } from "./tool_function.js";

/** @import { ModuleRegistry } from "../runtime/modules.js" */
/** @import { Tool } from "./tool_function.js" */

export class Context {
  #modules;
  /** @type {Map<string, Tool>} By name, so that a function that the program has kept follows a new context. */
  #tools = new Map();
  /** @type {Map<string, PropertyDescriptor | undefined>} The globals that the context's names replaced. */
  #shadowedGlobals = new Map();

  /** @param {ModuleRegistry} modules */
  constructor(modules) {
    this.#modules = modules;
  }

  get hasPrefetchTool() {
    let hasTool = false;
    this.#tools.forEach((tool) => hasTool ||= tool.prefetch);
    return hasTool;
  }

  /**
   * Replaces the context.
   * @param {any} data Its values and namespaces.
   * @param {Tool[]} manifestEntries Each has a path into `data`.
   */
  replace(data, manifestEntries) {
    this.#tools.forEach((tool) => tool.isAvailable = tool.prefetch = tool.speculate = false);
    forEach(manifestEntries, (entry) => this.#addTool(data, entry));
    this.#shadowedGlobals.forEach((descriptor, name) => {
      if (descriptor) defineProperty(globalThis, name, withoutPrototype(descriptor));
      else deleteProperty(globalThis, name);
    });
    this.#shadowedGlobals.clear();
    this.#modules.contextValues.clear();
    forEach(/** @type {string[]} */ (ownKeys(data)), (name) => {
      this.#shadowedGlobals.set(name, getOwnPropertyDescriptor(globalThis, name));
      this.#modules.contextValues.set(name, data[name]);
      defineBuiltin(globalThis, name, data[name]);
    });
  }

  /**
   * @param {any} data
   * @param {any} entry
   */
  #addTool(data, entry) {
    const { name, path } = entry;
    /** @type {any} */
    const tool = this.#tools.get(name) ?? withoutPrototype({});
    forEach(ownKeys(entry), (key) => tool[key] = entry[key]);
    tool.isAvailable = true;
    this.#tools.set(name, tool);
    let namespace = data;
    for (let index = 0; index < path.length - 1; index++) namespace = namespace[path[index]];
    const descriptor = { value: createToolFunction(tool), writable: true, enumerable: true, configurable: true };
    defineProperty(namespace, path[path.length - 1], withoutPrototype(descriptor));
  }
}
