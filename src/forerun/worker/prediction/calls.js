// Calls: of tools, of the program's own functions, of the methods of promises, and of built-in functions.

import { isPromise } from "../platform/deno.js";
import { getTool } from "../tools/tool_function.js";
import { isBuiltinMethodName } from "./builtin_table.js";
import { callBuiltin, scanCallbacks } from "./builtins.js";
import { evaluateIfPresent, evaluateList } from "./expressions.js";
import { AWAITS_USER } from "./flow.js";
import { Frame } from "./frame.js";
import { evaluateAsync, getResumableFrame, invokeClosure, resolveClosure } from "./functions.js";
import { awaitValue, getCallFuture, toFuture } from "./promises.js";
import { Closure, Future, isCallable, isStreamedLiteral, SHORT_CIRCUIT, UNKNOWN } from "./values.js";

/** @import { Evaluator, Rule } from "./evaluator.js" */
/** @import { IrNode } from "./ir.js" */

const PROMISE_METHODS = ["then", "catch", "finally"];

/** One evaluation of a call expression. */
export class CallSite {
  /** How often this evaluation has invoked a function literal among its operands. */
  invocationCount = 0;

  /**
   * @param {Evaluator} evaluator
   * @param {IrNode} node
   */
  constructor(evaluator, node) {
    this.evaluator = evaluator;
    this.node = node;
  }

  /**
   * @param {unknown} callee
   * @param {any[] | typeof UNKNOWN} args
   * @param {unknown} [receiver]
   * @returns {any}
   */
  call(callee, args, receiver) {
    const { evaluator } = this;
    const target = resolveClosure(evaluator, callee);
    if (target instanceof Closure) return this.#invoke(target, args, receiver);
    if (typeof target !== "function") return evaluator.blockReads();
    const tool = getTool(target);
    return tool ? callTool(evaluator, tool, args) : callBuiltin(this, target, receiver, args);
  }

  /**
   * A literal that was invoked while it was open continues those invocations, as the rows of an open `map` do.
   * @param {Closure} closure
   * @param {any[] | typeof UNKNOWN} args
   * @param {unknown} receiver
   */
  #invoke(closure, args, receiver) {
    const { evaluator } = this;
    let operand = closure.node;
    while (operand.parent?.kind === "parenthesized") operand = operand.parent;
    const index = operand.parent === this.node ? this.invocationCount++ : -1;
    const isResumed = index in closure.frames;
    const frame = index < 0 ? undefined : getResumableFrame(closure, index);
    const invoke = () => invokeClosure(evaluator, closure, receiver, args, frame);
    return frame ? evaluator.evaluateRepetition(closure, index, isResumed, invoke) : invoke();
  }
}

/**
 * @param {Evaluator} evaluator
 * @param {any} tool
 * @param {any[] | typeof UNKNOWN} args
 */
function callTool(evaluator, tool, args) {
  if (tool.needsApproval) evaluator.addFlags(AWAITS_USER);
  if (!tool.prefetch) return evaluator.blockReads();
  const { flow, reads } = evaluator;
  const mayStart = !flow.isBlocked && !flow.exit && !evaluator.isScanning && (evaluator.isCertain || tool.speculate);
  const snapshot = reads && mayStart ? evaluator.takeSnapshot(args) : UNKNOWN;
  const call = snapshot === UNKNOWN ? null : evaluator.pass.requestRead(evaluator, tool, snapshot);
  const future = call ? getCallFuture(evaluator, call) : new Future();
  if (!tool.sync) return future;
  return future.rejection === "certain" ? evaluator.jump("throw") : future.value;
}

/**
 * Evaluate `then`, `catch` or `finally` as an async function that awaits the promise.
 * @param {CallSite} site
 * @param {Future} future
 * @param {string} method
 * @param {any[]} args
 */
function chainPromise(site, future, method, [first, second]) {
  const { evaluator, node } = site;
  const onFulfilled = method === "then" ? first : undefined;
  const onRejected = method === "then" ? second : method === "catch" ? first : undefined;
  const evaluateHandlers = () => {
    awaitValue(evaluator, undefined);
    if (method === "finally" && isCallable(first)) site.call(first, []);
    if (!isCallable(onRejected)) {
      const value = awaitValue(evaluator, future);
      return onFulfilled ? site.call(onFulfilled, [value]) : value;
    }
    const fulfill = () => (onFulfilled ? site.call(onFulfilled, [future.value]) : future.value);
    const reject = () => site.call(onRejected, [UNKNOWN]);
    if (future.rejection === "possible") return evaluator.evaluateUndecided(node, null, fulfill, reject);
    return future.rejection === "no" ? fulfill() : reject();
  };
  const { functionFrame } = evaluator;
  evaluator.functionFrame = new Frame();
  const result = evaluateAsync(evaluator, node, evaluateHandlers);
  evaluator.functionFrame = functionFrame;
  return result;
}

/**
 * @param {Evaluator} evaluator
 * @param {IrNode} node
 * @returns {{callee: any, receiver?: any, key?: any}}
 */
function evaluateCallee(evaluator, node) {
  const isOptional = node.kind === "optional chain";
  const member = (isOptional ? node.children[0] : node).stripParentheses();
  if (member.kind !== "member" || evaluator.frame.point?.hasEvaluated(node)) {
    return { callee: evaluator.evaluateChain(node) };
  }
  const receiver = evaluator.evaluateChain(member.children[0]);
  if (receiver === SHORT_CIRCUIT) return { callee: receiver };
  const key = evaluator.evaluate(member.children[1]);
  const callee = evaluator.getProperty(receiver, key);
  return { callee: isOptional ? callee ?? SHORT_CIRCUIT : callee, receiver, key };
}

/** @type {Rule} */
function evaluateCall(evaluator, node, state) {
  if (!node.children[0]?.isFinal) return (evaluateIfPresent(evaluator, node.children[0]), UNKNOWN);
  const { callee, receiver, key } = state?.data ?? evaluateCallee(evaluator, node.children[0]);
  if (state) state.data ??= { callee, receiver, key };
  if (callee === SHORT_CIRCUIT) return callee;
  const { values, isLengthKnown, pendingChild } = evaluateList(evaluator, node, state, 1);
  const args = pendingChild ? [...values, evaluator.evaluate(pendingChild)] : values;
  const site = new CallSite(evaluator, node);
  if ((receiver instanceof Future || isPromise(receiver)) && PROMISE_METHODS.includes(key)) {
    const isReady = !node.isOpen || (key === "then" && isStreamedLiteral(args[0]));
    return isReady ? chainPromise(site, toFuture(evaluator, receiver), key, args) : UNKNOWN;
  }
  // Of an open call, only a function literal that it will probably invoke is followed, and built-ins that want to be.
  if (
    node.isOpen && (typeof callee !== "function" || resolveClosure(evaluator, callee) !== callee || getTool(callee))
  ) {
    return isStreamedLiteral(callee) && args.length === 0 ? site.call(callee, args) : UNKNOWN;
  }
  if (node.kind === "new" && resolveClosure(evaluator, callee) instanceof Closure) return evaluator.blockReads();
  // An unknown receiver is nearly always a tool's result, whose methods are the built-in ones.
  if (callee === UNKNOWN && isBuiltinMethodName(key)) return scanCallbacks(site, args);
  return site.call(callee, isLengthKnown ? args : UNKNOWN, receiver);
}

/** @type {Record<string, Rule>} */
export const CALL_RULES = { "call": evaluateCall, "new": evaluateCall };
