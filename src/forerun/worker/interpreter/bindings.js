// The variables of the top level, and of blocks that started while they were still open.
//
// A compiled unit reaches such a variable through a LazyBinding. On first use the binding resolves the name and replaces
// itself with the variable's cell, so that each later use costs one property access.

import { hasOwn, List, Map, ReferenceError, Set, TypeError } from "../platform/primordials.js";
import { evaluate } from "../runtime/compile.js";
import { assertEffectsAllowed, getRecordedRun, interrupts } from "../runtime/interrupts.js";
import { MissingExport } from "../runtime/modules.js";
import { realm } from "../runtime/realm.js";

/** @import { Program, StatementNode } from "./program.js" */
/** @import { Resource } from "./disposal.js" */

/** @typedef {{v: any}} Cell */

const { create } = Object;

export class Variable {
  /** Its declaration has run. */
  isInitialized = false;
  /** A statement above its declaration used it, or may have been about to. */
  wasUsedBeforeDeclaration = false;
  /** @type {any} The "declare" instruction. */
  instruction = null;
  /** @type {Program | null} The program that declares it. */
  program = null;
  /** @type {StatementNode | null} The statement that declares it. */
  node = null;
  /** @type {unknown} The function that its declaration created. */
  initialValue = null;
  /** @type {string | null} Why its `import` did not initialize it. */
  importError = null;

  /** @param {string} kind "const", "let", "var", "function" and so on. */
  constructor(kind) {
    this.kind = kind;
    /** @type {Cell} With its own prototype the cell has its own shape, so V8 specializes on this variable's type. */
    this.cell = create(create(null));
  }

  /** @param {unknown} value */
  initialize(value) {
    this.importError = MissingExport.getMessage(value);
    this.isInitialized = this.importError === null;
    if (this.isInitialized) this.cell.v = value;
    return this;
  }
}

export class Scope {
  /** @type {Map<string, Variable>} */
  variables = new Map();
  /** @type {Set<string>} Names that were resolved through this scope. Declaring one now would change what has run. */
  resolvedNames = new Set();
  /** @type {Resource[] | null} What `using` has registered. */
  resources = null;

  /**
   * @param {Scope | null} parent
   * @param {Record<string, string>} [kinds] The kind of each name that a header, such as a loop's, declares.
   */
  constructor(parent, kinds) {
    this.parent = parent;
    for (const name in kinds) if (hasOwn(kinds, name)) this.variables.set(name, new Variable(kinds[name]));
  }

  /**
   * @param {string} name
   * @returns {Variable | undefined}
   */
  find(name) {
    return this.variables.get(name) ?? this.parent?.find(name);
  }
}

/** The bindings that have replaced themselves with cells. */
class ResolvedBindings {
  /** @type {LazyBinding[]} */
  reads = new List();
  /** @type {LazyBinding[]} */
  writes = new List();

  /** Makes every binding resolve its name again, since a new program may declare any name anew. */
  invalidateAll() {
    this.reads.forEach((binding) => binding.replaceWith(binding));
    this.reads.length = 0;
    this.invalidateWrites();
  }

  /** Makes every assignment check again whether it is allowed. */
  invalidateWrites() {
    if (this.writes.length === 0) return;
    this.writes.forEach((binding) => binding.replaceWith(binding));
    this.writes.length = 0;
  }
}

export const resolvedBindings = new ResolvedBindings();

/** @type {Map<string, Cell>} */
const globalCells = new Map();

/** @param {string} name */
function getGlobalCell(name) {
  let cell = globalCells.get(name);
  if (!cell) {
    // A class, since V8 does not inline an object literal's accessors. Its code is strict, and cannot assign `eval`.
    const setter = name === "eval" ? "" : `set v($fr$){${name}=$fr$}`;
    cell = /** @type {Cell} */ (evaluate(`new class{get v(){return ${name}}${setter}}`));
    globalCells.set(name, cell);
  }
  return cell;
}

export class LazyBinding {
  #program;
  #scope;
  #name;
  #mode;
  #isOverridden = false;

  /**
   * @param {Program} program The program that contains the reference.
   * @param {Scope} scope
   * @param {string} name
   * @param {"r" | "t" | "w" | "i"} mode Read, `typeof`, write or initialize.
   * @param {(cell: Cell) => void} replaceWith Assigns the generated variable that holds this binding.
   */
  constructor(program, scope, name, mode, replaceWith) {
    this.#program = program;
    this.#scope = scope;
    this.#name = name;
    this.#mode = mode;
    this.replaceWith = replaceWith;
  }

  get v() {
    const variable = this.#resolve();
    if (!variable && !(this.#name in globalThis)) return this.#mode === "t" ? undefined : this.#throwNotDefined();
    const cell = variable?.cell ?? getGlobalCell(this.#name);
    if (this.#mode !== "w" && (variable || this.#mode !== "t")) this.#cache(cell, resolvedBindings.reads);
    return cell.v;
  }

  set v(value) {
    if (this.#mode === "i") {
      this.#scope.find(this.#name)?.initialize(value);
      return;
    }
    if (!this.#isAllowedWhileReadOnly(value)) assertEffectsAllowed(`assign to '${this.#name}'`);
    const variable = this.#resolve();
    if (!variable && !(this.#name in globalThis)) this.#throwNotDefined();
    if (variable?.kind === "const") throw new TypeError("Assignment to constant variable.");
    const cell = variable?.cell ?? getGlobalCell(this.#name);
    cell.v = value;
    this.#cache(cell, resolvedBindings.writes);
  }

  /** @param {unknown} value */
  #isAllowedWhileReadOnly(value) {
    if (!interrupts.isReadOnly || !interrupts.isRecorded || interrupts.isStopping) return false;
    return realm.run?.hooks.call("allowsAssignment", this.#findVariable()?.cell.v, value) === true;
  }

  #resolve() {
    const variable = this.#findVariable();
    if (variable?.isInitialized !== false) return variable;
    throw new ReferenceError(variable.importError ?? `Cannot access '${this.#name}' before initialization`);
  }

  #findVariable() {
    const name = this.#name;
    const override = realm.run?.hooks.call("findViewVariable", name, this.#program, this.#scope);
    this.#isOverridden = !!override;
    if (override) return override.variable;
    const run = interrupts.isReadOnly ? null : getRecordedRun();
    return run ? run.program.declarations.resolveBinding(name, this.#scope) : this.#scope.find(name);
  }

  /**
   * @param {Cell} cell
   * @param {LazyBinding[]} bindings
   */
  #cache(cell, bindings) {
    if (interrupts.isReadOnly || !interrupts.isRecorded || this.#isOverridden) return;
    if (realm.run?.hooks.call("isVariablePinned", this.#name, this.#program)) return;
    this.replaceWith(cell);
    bindings.push(this);
  }

  #throwNotDefined() {
    throw new ReferenceError(`${this.#name} is not defined`);
  }
}
