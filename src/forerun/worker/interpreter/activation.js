// One execution of a compiled unit. Generated code knows it as `$fr$` (see compiler/units.py).

import { interrupts, STOP } from "../runtime/interrupts.js";
import { realm } from "../runtime/realm.js";
import { LazyBinding } from "./bindings.js";
import { registerResource } from "./disposal.js";

/** @import { Cell, Scope } from "./bindings.js" */
/** @import { CompletionType } from "./completion.js" */
/** @import { StatementNode, UnitName } from "./program.js" */

export class Activation {
  /** @type {Promise<unknown> | null} The promise of the unit's async function, once that has returned. */
  promise = null;
  /** @type {(type: CompletionType, value: unknown) => void} The unit calls this when it ends. */
  complete = () => {};

  /**
   * @param {StatementNode} node
   * @param {UnitName} unitName
   * @param {Scope} scope
   * @param {unknown} [argument] A loop's item or iterator, or a caught error.
   */
  constructor(node, unitName, scope, argument) {
    this.node = node;
    this.unitName = unitName;
    this.scope = scope;
    this.argument = argument;
  }

  /** @param {Activation["complete"]} onCompletion Called when the unit ends, which may be before this returns. */
  start(onCompletion) {
    this.complete = onCompletion;
    try {
      this.promise = this.node.functions[this.unitName](this)();
    } catch (error) {
      onCompletion("throw", error); // V8 compiles a function on its first call, and may run out of stack
    }
  }

  /** @type {(name: string, mode: "r" | "t" | "w" | "i", replaceWith: (cell: Cell) => void) => LazyBinding} */
  createBinding(name, mode, replaceWith) {
    return new LazyBinding(this.node.program, this.scope, name, mode, replaceWith);
  }

  /**
   * Keeps a later run that settles a promise from resuming this statement.
   * @param {unknown} value
   */
  assertLive(value) {
    if (interrupts.isStopping || this.node.program.isFinished) throw STOP;
    return value;
  }

  /** @type {(value: unknown, isAsync: boolean) => unknown} */
  addResource(value, isAsync) {
    return registerResource(this.scope, value, isAsync);
  }

  /**
   * Returns a template tag that returns its arguments, with the strings object that this offset produced first.
   * @param {number} offset
   */
  getTemplateTag(offset) {
    const { templateStrings } = this.node.program;
    return (/** @type {unknown[]} */ ...args) => {
      if (!templateStrings.has(offset)) templateStrings.set(offset, args[0]);
      args[0] = templateStrings.get(offset);
      return args;
    };
  }

  /** @type {(offset: number, accessor: unknown, value: unknown) => unknown} */
  watch(offset, accessor, value) {
    realm.run?.hooks.call("onAwait", this, offset, accessor, value);
    return value;
  }
}
