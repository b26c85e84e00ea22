// Completion records, and the requests that the interpreter's generators yield to the driver.

/** @typedef {"normal" | "break" | "continue" | "return" | "throw"} CompletionType */
/** @typedef {{type: CompletionType, value: any}} Completion For `break` and `continue`, `value` is the label or "". */

/**
 * A generator that yields an Activation to run it, an Await, or a SourceWait.
 * @template [T=Completion]
 * @typedef {Generator<unknown, T, any>} Steps
 */

/** @type {Completion} */
export const NORMAL = { type: "normal", value: undefined };

/** @type {(error: unknown) => Completion} */
export const createThrowCompletion = (error) => ({ type: "throw", value: error });

/** Yielded to wait for more source. */
export class SourceWait {
  /**
   * @param {import("./program.js").StatementNode} node
   * @param {number} index The child that is needed, or Infinity to wait until the node is closed.
   */
  constructor(node, index) {
    this.node = node;
    this.index = index;
  }
}

/** Yielded where the specification awaits. */
export class Await {
  /** @param {unknown} [value] */
  constructor(value) {
    this.value = value;
  }
}
