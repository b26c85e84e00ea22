// Creating and invoking the program's own functions.

import { BLOCKED, HAS_DEFERRED_EFFECT, isReturn } from "./flow.js";
import { Frame } from "./frame.js";
import { findFunctionNode } from "./function_index.js";
import { bindItems } from "./patterns.js";
import { settleAsyncResult } from "./promises.js";
import { Scope } from "./scope.js";
import { Closure, PredictedElement, UNKNOWN } from "./values.js";

/** @import { Evaluator, Rule } from "./evaluator.js" */
/** @import { IrNode } from "./ir.js" */

const MAX_CALL_DEPTH = 48;

/**
 * Return the closure that stands for a function of the running program, or else `callee` itself.
 * @param {Evaluator} evaluator
 * @param {unknown} callee
 */
export function resolveClosure(evaluator, callee) {
  const node = typeof callee === "function" && findFunctionNode(callee);
  return node ? new Closure(node, evaluator.realScope) : callee;
}

/**
 * Return the frame for the nth invocation of a function literal that may be open.
 * @param {Closure} closure
 * @param {number} index
 */
export function getResumableFrame(closure, index) {
  return closure.node.isOpen ? (closure.frames[index] ??= new Frame(true)) : closure.frames[index];
}

/**
 * @param {Evaluator} evaluator
 * @param {Closure} closure
 * @param {unknown} receiver
 * @param {any[] | typeof UNKNOWN} args
 * @param {Frame} [frame] Required for an open function. With a frame that was used before, that invocation continues.
 */
export function invokeClosure(evaluator, closure, receiver, args, frame) {
  const { node } = closure;
  if (evaluator.flow.exit) return UNKNOWN;
  const isRefused = evaluator.callDepth >= MAX_CALL_DEPTH || node.value.isGenerator;
  if (isRefused || (!frame && (node.isOpen || evaluator.pass.isExhausted))) return evaluator.blockReads();
  const { scope, frame: callerFrame, functionFrame } = evaluator;
  evaluator.functionFrame = evaluator.frame = frame ??= new Frame();
  evaluator.callDepth++;
  const evaluateBody = () => evaluateFunctionBody(evaluator, closure, receiver, args);
  const value = node.value.isAsync ? evaluateAsync(evaluator, node, evaluateBody) : evaluateBody();
  evaluator.callDepth--;
  evaluator.scope = scope;
  evaluator.frame = callerFrame;
  evaluator.functionFrame = functionFrame;
  return value;
}

/**
 * @param {Evaluator} evaluator
 * @param {Closure} closure
 * @param {unknown} receiver
 * @param {any[] | typeof UNKNOWN} args
 */
function evaluateFunctionBody(evaluator, closure, receiver, args) {
  const { node } = closure;
  const { frame } = evaluator;
  const { parameterCount, isArrow, name } = node.value;
  const isResumed = frame.scope !== null;
  const scope = evaluator.scope = frame.scope ??= new Scope(closure.scope, true);
  if (!isResumed && !frame.point) {
    if (!isArrow) evaluator.declareVariable("this", receiver);
    if (name && node.parent?.kind !== "property") evaluator.declareVariable(name, closure);
    bindItems(evaluator, node.children.slice(0, parameterCount), args, scope);
  }
  const body = node.children[parameterCount];
  if (!body) return UNKNOWN;
  if (body.kind !== "function body") return evaluator.evaluate(body);
  const { exit, hasPossibleJump } = evaluator.evaluateJumpTarget(node, isReturn, () => evaluator.evaluate(body));
  // A view's early returns are guards, such as `if (!data) return <Spinner />`, so its last element is previewed.
  if (hasPossibleJump) return frame.isViewRoot && exit?.value instanceof PredictedElement ? exit.value : UNKNOWN;
  return exit ? exit.value : node.isOpen || evaluator.isStopped ? UNKNOWN : undefined;
}

/**
 * Evaluate all of an async function at once. What it throws goes into its promise, and an effect after its first
 * `await` does not block the caller until that awaits too.
 * @param {Evaluator} evaluator
 * @param {IrNode} node
 * @param {() => unknown} evaluateBody
 */
export function evaluateAsync(evaluator, node, evaluateBody) {
  const result = settleAsyncResult(evaluator, node, evaluateBody);
  const { flow, functionFrame } = evaluator;
  if (flow.isBlocked && functionFrame.wasBlockedAtFirstAwait === false) {
    evaluator.flow = flow.withFlags(flow.flags & ~BLOCKED | HAS_DEFERRED_EFFECT);
  }
  return result;
}

/** @type {Record<string, Rule>} */
export const FUNCTION_RULES = {
  "function": (evaluator, node, state) => {
    const closure = state?.value ?? new Closure(node, evaluator.scope);
    if (state) state.value = closure;
    return closure;
  },
  "expression body": (evaluator, { children }) => (children.length ? evaluator.evaluate(children[0]) : UNKNOWN),
  "this": (evaluator) => {
    let { scope } = evaluator;
    while (scope.parent && !scope.bindings.has("this")) scope = scope.parent;
    return scope.bindings.has("this") ? scope.bindings.get("this")?.value : UNKNOWN;
  },
};
