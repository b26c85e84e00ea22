// The rules for loops. An open loop over a collection evaluates its body so far for every element.

import { isObject } from "../platform/primordials.js";
import { evaluateIfPresent } from "./expressions.js";
import { isUnlabeledBreak } from "./flow.js";
import { Frame } from "./frame.js";
import { bindTarget } from "./patterns.js";
import { awaitValue } from "./promises.js";
import { Scope } from "./scope.js";
import { evaluateInBlockScope } from "./statements.js";
import { UNKNOWN } from "./values.js";

/** @import { Evaluator, Rule } from "./evaluator.js" */
/** @import { Jump } from "./flow.js" */
/** @import { NodeState } from "./frame.js" */
/** @import { IrNode } from "./ir.js" */

/** @typedef {{frame: Frame, scope: Scope, condition: unknown}} Iteration */

/**
 * @typedef {object} LoopPlan
 * @property {IrNode | undefined} body
 * @property {boolean} isBounded The header alone determines the number of iterations, barring a jump.
 * @property {(index: number, previousScope: Scope | undefined) => unknown} startIteration
 *   Sets the loop's variables, and returns whether the iteration runs, or UNKNOWN.
 */

const ITERATOR_METHODS = ["entries", "keys", "values"];

/**
 * @param {Evaluator} evaluator
 * @param {IrNode} node
 * @param {NodeState | null} state
 * @param {LoopPlan} plan
 */
function evaluateLoop(evaluator, node, state, { body, isBounded, startIteration }) {
  const { scope, frame, mayBePolling, pass } = evaluator;
  const isResumable = state !== null && (node.isOpen || state.data !== undefined);
  /** @type {{node: IrNode, hasWrites: boolean, iterations: Iteration[]}} */
  const loop = state?.data ?? { node, hasWrites: false, iterations: [] };
  if (isResumable) state.data = loop;
  /** @param {Jump} jump */
  const isContinue = ({ type, label }) => type === "continue" && (!label || node.value.labels.includes(label));
  const evaluateBody = () => evaluator.evaluateJumpTarget(node, isContinue, () => evaluateIfPresent(evaluator, body));

  const evaluateIterations = () => {
    /** @type {Iteration | undefined} */
    let previous;
    for (let index = 0; !evaluator.isStopped; index++) {
      if (index > 0 && node.isOpen && !isBounded) return;
      const isResumed = index < loop.iterations.length;
      const iteration = loop.iterations[index] ??
        { frame: index === 0 ? frame : new Frame(isResumable), scope: new Scope(scope), condition: UNKNOWN };
      evaluator.frame = iteration.frame;
      evaluator.scope = iteration.scope;
      const isUndecided = index > 0 && (pass.isExhausted || (!isBounded && evaluator.flow.possibleJumps.length > 0));
      if (isUndecided && !isResumed) return scanRemainder(() => startIteration(index, previous?.scope));
      if (!isResumed) iteration.condition = startIteration(index, previous?.scope);
      if (!body) return;
      if (isResumable) loop.iterations[index] = iteration;
      if (!iteration.condition) return;
      if (iteration.condition === UNKNOWN) {
        evaluator.scanForEffects(node, state, evaluateBody);
        return node.isOpen || scanRemainder(() => startIteration(index + 1, iteration.scope));
      }
      if (isResumable) evaluator.evaluateRepetition(loop, index, isResumed, evaluateBody);
      else evaluateBody();
      previous = iteration;
    }
  };

  /** @param {() => unknown} start */
  const scanRemainder = (start) => {
    if (pass.isExhausted) evaluator.blockReads();
    if (node.isOpen || pass.stepCount > pass.stepLimit * 2) return evaluator.blockReads();
    evaluator.frame = new Frame();
    evaluator.scanForEffects(node, null, () => (start(), evaluateBody()));
  };

  evaluator.mayBePolling ||= !isBounded;
  evaluator.evaluateJumpTarget(node, isUnlabeledBreak, evaluateIterations);
  Object.assign(evaluator, { scope, frame, mayBePolling });
}

/** @type {Rule} */
function evaluateWhile(evaluator, node, state) {
  const isPostTest = node.kind === "do";
  const [test, body] = isPostTest ? [node.children[1], node.children[0]] : node.children;
  const firstIndex = evaluator.frame.point?.getFirstIndex(node) ?? 0;
  const isInBody = isPostTest ? firstIndex === 0 : firstIndex > 0;
  if (isPostTest && !isInBody) return evaluator.blockReads();
  /** @param {number} index */
  const startIteration = (index) => (index === 0 && isInBody) || evaluateIfPresent(evaluator, test);
  evaluateLoop(evaluator, node, state, { body, isBounded: false, startIteration });
}

/** @type {Rule} */
function evaluateFor(evaluator, node, state) {
  const [init, test, update, body] = node.children;
  const firstIndex = evaluator.frame.point?.getFirstIndex(node) ?? 0;
  if (firstIndex === 2) return evaluator.blockReads();
  const declarators = init?.kind === "variable declaration" && init.value === "let" ? init.children : [];
  const counters = declarators.map((child) => child.children[0] ?? child).filter(({ kind }) => kind === "identifier");
  /** @type {LoopPlan["startIteration"]} */
  const startIteration = (index, previousScope) => {
    if (index === 0 && firstIndex > 2) return true;
    for (const counter of counters) {
      const binding = (previousScope ?? evaluator.scope).findBinding(counter.value, counter);
      evaluator.declareVariable(counter.value, binding ? evaluator.heap.readBinding(binding) : UNKNOWN);
    }
    if (index > 0) evaluator.evaluate(update);
    return test?.kind === "elision" || evaluateIfPresent(evaluator, test);
  };
  // Any other limit, as in `page <= 100`, is often a safety limit on a loop whose `break` is not written yet.
  const limit = test?.kind === "binary" ? test.children[1] : undefined;
  const isBounded = limit !== undefined && (limit.children[1]?.value === "length" || evaluator.reads === null);
  evaluateInBlockScope(evaluator, state, () => {
    evaluateIfPresent(evaluator, init);
    if (init?.isFinal) evaluateLoop(evaluator, node, state, { body, isBounded, startIteration });
  });
}

/**
 * Return the collection of a loop that is running, and the index of its current item.
 * @param {Evaluator} evaluator
 * @param {IrNode} node
 * @returns {{collection: any, index: number}}
 */
function getRunningIteration(evaluator, node) {
  const { items, index } = evaluator.frame.point?.getIterationState(node) ?? { items: UNKNOWN, index: 0 };
  // An iterator cannot be read without changing it, so `list.entries()` is evaluated again.
  const [callee, ...args] = node.children[1].children;
  const isIteratorCall = node.children[1].kind === "call" && args.length === 0 && callee.kind === "member" &&
    ITERATOR_METHODS.includes(callee.children[1].value) && callee.children[0].kind === "identifier";
  if (!isIteratorCall || items === UNKNOWN) return { collection: items, index };
  const { frame } = evaluator;
  evaluator.frame = new Frame();
  const collection = evaluator.evaluate(node.children[1]);
  evaluator.frame = frame;
  return { collection, index };
}

/**
 * @param {Evaluator} evaluator
 * @param {IrNode} node
 * @param {unknown} collection
 */
function getLoopItems(evaluator, node, collection) {
  if (node.kind !== "for in") return evaluator.heap.getItems(collection);
  const contents = evaluator.heap.getContents(collection);
  return isObject(contents) ? Object.keys(contents) : UNKNOWN;
}

/** @type {Rule} */
function evaluateForEach(evaluator, node, state) {
  const [target, iterable, body] = node.children;
  const firstIndex = evaluator.frame.point?.getFirstIndex(node) ?? 1;
  if (firstIndex === 0) return evaluator.blockReads();
  const isRunning = firstIndex > 1;
  if (!iterable?.isFinal) return evaluateIfPresent(evaluator, iterable);
  const { collection, index: offset } = isRunning
    ? getRunningIteration(evaluator, node)
    : { collection: evaluator.evaluate(iterable), index: 0 };
  let items = getLoopItems(evaluator, node, collection);
  // An async iterable may run any code.
  if (items === UNKNOWN && node.kind === "for await") evaluator.blockReads();
  /** @type {LoopPlan["startIteration"]} */
  const startIteration = (index) => {
    if (index === 0 && isRunning) return true;
    if (Array.isArray(collection) && node.kind !== "for in") items = evaluator.heap.getItems(collection);
    if (items !== UNKNOWN && offset + index >= items.length) return false;
    const item = items === UNKNOWN || evaluator.isScanning ? UNKNOWN : items[offset + index];
    const isDeclaration = target.kind === "for binding";
    const scope = !isDeclaration ? null : target.value === "var" ? evaluator.scope.functionScope : evaluator.scope;
    const value = node.kind === "for await" ? awaitValue(evaluator, item) : item;
    bindTarget(evaluator, isDeclaration ? target.children[0] : target, value, scope);
    return items === UNKNOWN || evaluator.isScanning ? UNKNOWN : true;
  };
  evaluateLoop(evaluator, node, state, { body, isBounded: true, startIteration });
}

/** @type {Record<string, Rule>} */
export const LOOP_RULES = {
  "while": evaluateWhile,
  "do": evaluateWhile,
  "for": evaluateFor,
  "for of": evaluateForEach,
  "for in": evaluateForEach,
  "for await": evaluateForEach,
};
