// Predicted variables. A chain of scopes ends in a `RealScope`, which reads the variables of the running program.

import { hasOwn, Map, Set } from "../platform/primordials.js";
import { registerGlobal } from "./builtin_table.js";
import { Binding } from "./heap.js";
import { isTopLevelName } from "./ir.js";
import { UNKNOWN } from "./values.js";

/** @import { Heap } from "./heap.js" */
/** @import { IrNode } from "./ir.js" */
/** @import { ResumePoint } from "./resume_point.js" */

/** What a scope accessor returns for a variable that it does not cover. */
export const ABSENT = Symbol("absent");

export class Scope {
  /** @type {Map<string, Binding>} */
  bindings = new Map();

  /**
   * @param {Scope | null} parent
   * @param {boolean} isFunction `var` declarations belong here.
   */
  constructor(parent, isFunction = false) {
    this.parent = parent;
    /** @type {Scope} */
    this.functionScope = isFunction || !parent ? this : parent.functionScope;
  }

  /**
   * @param {string} name
   * @param {IrNode} identifier
   * @returns {Binding | undefined}
   */
  findBinding(name, identifier) {
    return this.bindings.get(name) ?? this.parent?.findBinding(name, identifier);
  }
}

/** The top-level variables and the globals. */
export class TopLevelScope extends Scope {
  /** Names that were looked up and had no value yet. @type {Set<string>} */
  missingNames = new Set();
  #realScope;
  #program;
  #heap;

  /**
   * @param {any} realScope
   * @param {any} program The interpreter's program that is running.
   * @param {Heap} heap
   */
  constructor(realScope, program, heap) {
    super(null);
    this.#realScope = realScope;
    this.#program = program;
    this.#heap = heap;
  }

  /**
   * @param {string} name
   * @param {IrNode} [identifier]
   * @override
   */
  findBinding(name, identifier) {
    if (identifier && !isTopLevelName(identifier)) return undefined;
    let binding = this.bindings.get(name);
    if (binding) return binding;
    const value = this.#readVariable(name);
    if (value === ABSENT) return void this.missingNames.add(name);
    this.bindings.set(name, binding = new Binding(value, this.#heap));
    return binding;
  }

  /** @param {string} name */
  #readVariable(name) {
    const variable = this.#realScope.find(name);
    if (!variable) {
      if (!hasOwn(globalThis, name)) return ABSENT;
      registerGlobal(name);
      return Reflect.get(globalThis, name);
    }
    // The interpreter does not trust such a function from an earlier run either: this run may declare it again.
    const mayBeRedeclared = variable.wasUsedBeforeDeclaration && variable.program !== this.#program;
    return variable.isInitialized && !mayBeRedeclared ? variable.cell.v : ABSENT;
  }
}

/** The variables of the blocks and functions around a point at which the program is suspended. */
export class RealScope extends Scope {
  /** @type {Map<string, Binding>} */
  #bindingsByKey = new Map();
  #point;
  #heap;

  /**
   * @param {TopLevelScope} parent
   * @param {ResumePoint} point
   * @param {Heap} heap
   */
  constructor(parent, point, heap) {
    super(parent);
    // What is declared directly in it is a top-level variable.
    this.bindings = parent.bindings;
    this.#point = point;
    this.#heap = heap;
  }

  /**
   * @param {string} name
   * @param {IrNode} identifier
   * @override
   */
  findBinding(name, identifier) {
    if (isTopLevelName(identifier)) return this.parent?.findBinding(name, identifier);
    let binding = this.#bindingsByKey.get(identifier.variableKey);
    if (!binding) {
      binding = new Binding(
        identifier.program === this.#point.program ? this.#readVariable(identifier) : UNKNOWN,
        this.#heap,
      );
      this.#bindingsByKey.set(identifier.variableKey, binding);
    }
    return binding;
  }

  /** @param {IrNode} identifier */
  #readVariable(identifier) {
    const value = this.#point.readLocal(identifier.variableKey);
    if (value !== ABSENT) return value;
    for (let scope = this.#point.realScope; scope?.parent; scope = scope.parent) {
      const variable = scope.variables.get(identifier.value);
      if (variable) return variable.isInitialized ? variable.cell.v : UNKNOWN;
    }
    return UNKNOWN;
  }
}
