// A point at which the real program is suspended. A prediction starts there, with the real values.

import { Map } from "../platform/primordials.js";
import { getCall } from "../tools/tool_function.js";
import { Frame } from "./frame.js";
import { awaitValue } from "./promises.js";
import { ABSENT } from "./scope.js";
import { UNKNOWN } from "./values.js";

/** @import { Evaluator } from "./evaluator.js" */
/** @import { IrNode } from "./ir.js" */

const REPEATABLE_KINDS = [
  "identifier",
  "literal",
  "number",
  "property name",
  "member",
  "optional chain",
  "jsx tag name",
];

/** @type {(node: IrNode) => boolean} */
const isRepeatable = (node) => REPEATABLE_KINDS.includes(node.kind) && node.children.every(isRepeatable);

export class ResumePoint {
  /** The function that is suspended, or the program. @type {IrNode} */
  root;
  /** For each node from `root` down, the index of its running or next child. @type {Map<IrNode, number>} */
  #indexes = new Map();
  #accessor;

  /**
   * @param {IrNode} node An `await`, or the statement whose child `childIndex` runs next.
   * @param {number} childIndex
   * @param {any} realScope The interpreter's scope at this point.
   * @param {{accessor: (key: string) => unknown, promise: Promise<unknown>}} [suspension] For an `await`.
   */
  constructor(node, childIndex, realScope, suspension) {
    this.node = node;
    this.program = node.program;
    this.realScope = realScope;
    this.promise = suspension?.promise;
    this.#accessor = suspension?.accessor;
    this.#indexes.set(node, childIndex);
    for (; node.parent && node.kind !== "function"; node = node.parent) this.#indexes.set(node.parent, node.index);
    this.root = node;
  }

  /** Any other promise may stand for code that has yet to run. */
  get isAwaitingTool() {
    return this.promise !== undefined && getCall(this.promise) !== undefined;
  }

  /** @param {IrNode} node */
  getFirstIndex(node) {
    return this.#indexes.get(node);
  }

  /** @param {IrNode} node */
  getChild(node) {
    return node.children[this.#indexes.get(node) ?? -1];
  }

  /**
   * Whether the program is past `node`, and evaluating it again could repeat an effect.
   * @param {IrNode} node
   */
  hasEvaluated(node) {
    return node.parent !== null && node.index < (this.#indexes.get(node.parent) ?? 0) && !isRepeatable(node);
  }

  /** @param {string} key */
  readLocal(key) {
    try {
      return this.#accessor ? this.#accessor(key) : ABSENT;
    } catch {
      return UNKNOWN; // It is not initialized yet.
    }
  }

  /**
   * @param {IrNode} loop A `for...of` loop that is running.
   * @returns {{items: unknown, index: number} | undefined}
   */
  getIterationState(loop) {
    const state = this.readLocal(`${loop.value.start}`);
    return /** @type {any} */ (state === ABSENT || state === UNKNOWN ? loop.statement?.iterationState : state) ??
      undefined;
  }

  /**
   * Return the value of the `await` at this point.
   * @param {Evaluator} evaluator
   */
  resumeAwait(evaluator) {
    if (!this.isAwaitingTool && !evaluator.flow.isBlocked) {
      // The operand may have attached callbacks, as in `await read().then(() => write())`.
      const { frame } = evaluator;
      evaluator.frame = new Frame();
      evaluator.scanForEffects(this.node, null, () => evaluator.evaluate(this.node.children[0]));
      evaluator.frame = frame;
    }
    return awaitValue(evaluator, this.promise);
  }
}
