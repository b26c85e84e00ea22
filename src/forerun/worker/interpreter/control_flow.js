// Control flow through compound statements that may still be open. Each function is a generator that returns a
// completion. Only a loop's first iteration runs here; V8 runs the others as an ordinary loop.

import { forEach, withoutPrototype } from "../platform/primordials.js";
import { restoreErrorMessage } from "../runtime/generated_names.js";
import { Activation } from "./activation.js";
import { Scope, Variable } from "./bindings.js";
import { createThrowCompletion, NORMAL, SourceWait } from "./completion.js";
import { disposeResources } from "./disposal.js";
import { Iteration } from "./iteration.js";

/** @import { Completion, Steps } from "./completion.js" */
/** @import { StatementNode, UnitName } from "./program.js" */

/**
 * Returns the child at an index, or undefined if the node closes without one.
 * @type {(node: StatementNode, index: number) => Steps<any>}
 */
export function* waitForChild(node, index) {
  while (index >= node.children.length && node.isOpen) yield new SourceWait(node, index);
  return index < node.children.length ? node.children[index] : undefined;
}

/** @type {(node: StatementNode) => Steps<void>} */
export function* waitForClose(node) {
  while (node.isOpen) yield new SourceWait(node, Infinity);
}

/** @type {(node: StatementNode) => Steps} */
export function* executeStatement(node) {
  if (node.kind === "statement" || node.kind === "value") return yield new Activation(node, "unit", node.scope);
  if (!(node.kind in COMPOUND_STATEMENTS)) return NORMAL;
  try {
    return yield* COMPOUND_STATEMENTS[node.kind](node);
  } catch (error) {
    return createThrowCompletion(error);
  }
}

/**
 * Returns the value of a header's unit, or throws its error.
 * @type {(node: StatementNode, unitName: UnitName, scope?: Scope, argument?: unknown) => Steps<any>}
 */
function* evaluateUnit(node, unitName, scope = node.scope, argument = undefined) {
  const { type, value } = yield new Activation(node, unitName, scope, argument);
  if (type === "throw") throw value;
  return value;
}

/** @type {(node: StatementNode, index: number) => Steps} */
function* executeChild(node, index) {
  return yield* executeStatement(yield* waitForChild(node, index));
}

/**
 * Executes the children from an index on, until one completes abruptly. Clauses between them do nothing.
 * @type {(node: StatementNode, index: number) => Steps}
 */
function* executeChildren(node, index) {
  for (let child; (child = yield* waitForChild(node, index)); index++) {
    const completion = yield* executeStatement(child);
    if (completion.type !== "normal") return completion;
  }
  return NORMAL;
}

/** @type {(scope: Scope, steps: Steps) => Steps} */
function* executeInScope(scope, steps) {
  let completion;
  try {
    completion = yield* steps;
  } catch (error) {
    completion = createThrowCompletion(error);
  }
  return scope.resources ? yield* disposeResources(scope, completion) : completion;
}

/** @type {(completion: Completion, label?: string) => Completion} */
const consumeBreak = (completion, label = "") =>
  completion.type === "break" && completion.value === label ? NORMAL : completion;

/** @type {(loop: StatementNode, completion: Completion) => boolean} */
function shouldContinue(loop, { type, value }) {
  let targetsLoop = value === "";
  forEach(loop.instruction.labels ?? [], (label) => targetsLoop ||= label === value);
  return type === "normal" || (type === "continue" && targetsLoop);
}

/** @type {(loop: StatementNode, scope: Scope, argument?: unknown) => Steps} */
function* executeRemainingIterations(loop, scope, argument) {
  yield* waitForClose(loop);
  return yield new Activation(/** @type {StatementNode} */ (loop.remainder), "remainingIterations", scope, argument);
}

/**
 * `while`, `do...while`, and `for` after its initializer.
 * @type {(loop: StatementNode) => Steps}
 */
function* executeLoop(loop) {
  if (loop.instruction.test && !(yield* evaluateUnit(loop, "test"))) return NORMAL;
  const completion = yield* executeChild(loop, 0);
  if (!shouldContinue(loop, completion)) return consumeBreak(completion);
  return yield* executeRemainingIterations(loop, loop.scope);
}

/** @type {(loop: StatementNode) => Steps} */
function* executeFor(loop) {
  // Closures in the initializer capture variables that no iteration shares.
  const initScope = new Scope(loop.outerScope, loop.instruction.names);
  function* executeIterations() {
    if (loop.instruction.init) yield* evaluateUnit(loop, "init", initScope);
    initScope.variables.forEach(({ kind, cell }, name) => {
      loop.scope.variables.set(name, new Variable(kind).initialize(cell.v));
    });
    return yield* executeLoop(loop);
  }
  return yield* executeInScope(initScope, executeIterations());
}

/**
 * `for...of`, `for...in` and `for await`.
 * @type {(loop: StatementNode) => Steps}
 */
function* executeForEach(loop) {
  const items = yield* evaluateUnit(loop, "iterable", new Scope(loop.outerScope, loop.instruction.names));
  const iteration = new Iteration(loop.kind, items, loop.instruction.iterableText);
  const firstItem = yield* iteration.getNextItem();
  if (!firstItem) return NORMAL;
  loop.iterationState = { items, index: 0, remainingItems: iteration.createRemainder() };
  function* executeFirstIteration(/** @type {unknown} */ value) {
    yield* evaluateUnit(loop, "bind", loop.scope, value);
    return yield* executeChild(loop, 0);
  }
  const completion = yield* executeInScope(loop.scope, executeFirstIteration(firstItem.value));
  if (!shouldContinue(loop, completion)) return consumeBreak(yield* iteration.close(completion));
  return yield* executeRemainingIterations(loop, loop.outerScope, loop.iterationState);
}

/** @type {(node: StatementNode) => Steps} */
function* executeIf(node) {
  for (let index = 0, clause; (clause = yield* waitForChild(node, index)); index += 2) {
    if (clause.kind === "else" || (yield* evaluateUnit(clause, "unit"))) return yield* executeChild(node, index + 1);
  }
  return NORMAL;
}

/** @type {(node: StatementNode) => Steps} */
function* executeSwitch(node) {
  const discriminant = yield* evaluateUnit(yield* waitForChild(node, 0), "unit");
  function* executeCases() {
    let defaultIndex;
    for (let index = 2, child; (child = yield* waitForChild(node, index)); index++) {
      if (child.kind === "default") defaultIndex = index;
      if (child.kind === "case" && discriminant === (yield* evaluateUnit(child, "unit"))) {
        return yield* executeChildren(node, index);
      }
    }
    // `default` cannot start before the closing brace, since any later `case` may match.
    return defaultIndex === undefined ? NORMAL : yield* executeChildren(node, defaultIndex);
  }
  return consumeBreak(yield* executeInScope((yield* waitForChild(node, 1)).scope, executeCases()));
}

/** @type {(node: StatementNode) => Steps} */
function* executeTry(node) {
  let completion = yield* executeChild(node, 0);
  for (let index = 1, clause; (clause = yield* waitForChild(node, index)); index += 2) {
    if (clause.kind === "finally") {
      const finalCompletion = yield* executeChild(node, index + 1);
      return finalCompletion.type === "normal" ? completion : finalCompletion;
    }
    if (completion.type !== "throw") continue;
    const error = restoreErrorMessage(completion.value);
    completion = clause.instruction.bind ? yield new Activation(clause, "bind", clause.scope, error) : NORMAL;
    if (completion.type === "normal") completion = yield* executeChild(node, index + 1);
  }
  return completion;
}

/** @type {(node: StatementNode) => Steps} */
function* executeLabeled(node) {
  return consumeBreak(yield* executeChild(node, 0), node.instruction.label);
}

/** @type {Record<string, (node: StatementNode) => Steps>} */
const COMPOUND_STATEMENTS = withoutPrototype({
  "block": (node) => executeInScope(node.scope, executeChildren(node, 0)),
  "label": executeLabeled,
  "if": executeIf,
  "switch": executeSwitch,
  "try": executeTry,
  "while": executeLoop,
  "do": executeLoop,
  "for": executeFor,
  "for of": executeForEach,
  "for in": executeForEach,
  "for await": executeForEach,
});
