// The names that one run's source declares. A declaration may arrive after a statement that uses its name, so this
// decides when a use must wait for more source, and when a declaration is too late.

import { List, Map, min } from "../platform/primordials.js";
import { Variable } from "./bindings.js";

/** @import { Run } from "../run/run.js" */
/** @import { Scope } from "./bindings.js" */
/** @import { Program, StatementNode } from "./program.js" */

export class Declarations {
  #run;
  #program;
  /** @type {Map<string, Variable>} What top-level names held before this program declared them again. */
  #previousVariables = new Map();
  /** @type {Variable[]} Declared by the statement whose instruction comes next. */
  #unattachedVariables = new List();
  /** The offset of the first statement that used a function above its declaration. */
  #firstHoistedUseOffset = Infinity;

  /**
   * @param {Run} run
   * @param {Program} program
   */
  constructor(run, program) {
    this.#run = run;
    this.#program = program;
  }

  /**
   * @param {any} instruction
   * @param {Scope} scope
   * @param {(() => {node: StatementNode, value: unknown}) | null} createFunction For a function declaration.
   */
  declare(instruction, scope, createFunction) {
    const { name, kind } = instruction;
    const previous = scope.variables.get(name);
    if (kind === "var" && previous?.program === this.#program) return;
    const variable = new Variable(kind);
    variable.instruction = instruction;
    variable.program = this.#program;
    if (createFunction) {
      const { node, value } = createFunction();
      variable.node = node;
      variable.initialize(variable.initialValue = value);
    } else if (kind === "var") variable.initialize(undefined);
    else this.#unattachedVariables.push(variable);

    // These leave the name's value as it was, so nothing that has run could observe them.
    const keepsValue = previous?.isInitialized && (kind === "var" || isSameFunction(previous, variable));
    const wasResolved = scope.resolvedNames.has(name);
    if (wasResolved && !keepsValue) {
      return this.#run.stopWith(["LateDeclaration", name, instruction.line, instruction.column]);
    }
    if (keepsValue && (kind === "var" || wasResolved)) {
      variable.cell = previous.cell;
      variable.initialValue = previous.initialValue;
      variable.wasUsedBeforeDeclaration = kind !== "var";
    }
    variable.wasUsedBeforeDeclaration ||= kind === "function" && previous?.wasUsedBeforeDeclaration === true;
    if (scope.parent === null && previous && !this.#previousVariables.has(name)) {
      this.#previousVariables.set(name, previous);
    }
    scope.variables.set(name, variable);
  }

  /** @param {StatementNode} node The statement whose "declare" instructions came last. */
  attachVariables(node) {
    const variables = this.#unattachedVariables;
    while (variables.length > 0) /** @type {Variable} */ (variables.pop()).node = node;
  }

  /**
   * Returns the variable that a name refers to, or undefined for a global. Blocks while later source could change that.
   * @param {string} name
   * @param {Scope} scope
   */
  resolveBinding(name, scope) {
    const program = this.#program;
    if (!this.#isResolvable(name, scope)) {
      this.#run.inputs.waitUntil(() => program.sourceStatus !== "streaming" || this.#isResolvable(name, scope));
      if (program.sourceStatus === "failed" && !this.#isResolvable(name, scope)) this.#run.stopAndUnwind();
    }
    for (let /** @type {Scope | null} */ outer = scope; outer; outer = outer.parent) {
      outer.resolvedNames.add(name);
      if (outer.variables.has(name)) break;
    }
    const variable = scope.find(name);
    if (this.#isFunctionDeclaredAfter(variable, program.offset)) {
      this.#firstHoistedUseOffset = min(this.#firstHoistedUseOffset, program.offset);
    }
    return variable;
  }

  /** @param {string} name */
  getPreviousVariable(name) {
    return this.#previousVariables.get(name);
  }

  /**
   * Undoes each top-level declaration that never ran.
   * @param {boolean} wasStopped
   */
  finish(wasStopped) {
    // A corrected version of the source may call any function after this offset before it declares it again.
    const offset = min(this.#firstHoistedUseOffset, wasStopped ? this.#program.offset : Infinity);
    const { variables } = this.#program.root.scope;
    variables.forEach((variable, name) => {
      variable.wasUsedBeforeDeclaration ||= this.#isFunctionDeclaredAfter(variable, offset);
      if (variable.isInitialized) return;
      const previous = this.#previousVariables.get(name);
      if (previous) variables.set(name, previous);
      else variables.delete(name);
    });
    this.#previousVariables.clear();
  }

  /**
   * @param {string} name
   * @param {Scope} scope
   */
  #isResolvable(name, scope) {
    const variable = scope.find(name);
    if (!variable) return name in globalThis;
    // A corrected `await main(); async function main() {...}` must not run the old `main` again.
    return variable.program === this.#program || !variable.wasUsedBeforeDeclaration;
  }

  /**
   * @param {Variable | undefined} variable
   * @param {number} offset
   */
  #isFunctionDeclaredAfter(variable, offset) {
    return variable?.program === this.#program && variable.kind === "function" && offset < variable.instruction.offset;
  }
}

/** @type {(previous: Variable, variable: Variable) => boolean} */
function isSameFunction(previous, { instruction: { fingerprint } }) {
  return previous.initialValue === previous.cell.v && Boolean(fingerprint) &&
    previous.instruction?.fingerprint === fingerprint;
}
