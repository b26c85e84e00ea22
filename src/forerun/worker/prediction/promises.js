// `await` and the combinators of promises. A prediction has no event loop: a continuation is evaluated at once.

import { getPromiseDetails, isPromise } from "../platform/deno.js";
import { WeakMap } from "../platform/primordials.js";
import { decode } from "../protocol/values.js";
import { getCall } from "../tools/tool_function.js";
import { BLOCKED, HAS_DEFERRED_EFFECT, isThrow } from "./flow.js";
import { Future, UNKNOWN } from "./values.js";

/** @import { Evaluator } from "./evaluator.js" */
/** @import { IrNode } from "./ir.js" */

const FULFILLED = 1;
const REJECTED = 2;

/** The program decodes a copy of its own. @type {WeakMap<object, Future>} */
const futuresByReply = new WeakMap();

/**
 * @param {Evaluator} evaluator
 * @param {{reply: {text?: string} | null}} call
 */
export function getCallFuture(evaluator, call) {
  const { reply } = call;
  if (!reply) {
    evaluator.pass.unansweredCalls.add(call);
    return new Future();
  }
  if (reply.text === undefined) return new Future(UNKNOWN, "certain");
  if (!futuresByReply.has(reply)) futuresByReply.set(reply, new Future(decode(reply.text)));
  return /** @type {Future} */ (futuresByReply.get(reply));
}

/**
 * The equivalent of `Promise.resolve(value)`.
 * @param {Evaluator} evaluator
 * @param {any} value
 * @returns {Future}
 */
export function toFuture(evaluator, value) {
  if (value instanceof Future) return value;
  if (!isPromise(value)) return new Future(value);
  const [status, result] = getPromiseDetails(value);
  if (status === FULFILLED) return new Future(result);
  if (status === REJECTED) return new Future(UNKNOWN, "certain");
  const call = getCall(value);
  return call ? getCallFuture(evaluator, call) : new Future();
}

/**
 * @param {Evaluator} evaluator
 * @param {unknown} value
 */
export function awaitValue(evaluator, value) {
  evaluator.functionFrame.wasBlockedAtFirstAwait ??= evaluator.flow.isBlocked;
  if (evaluator.flow.flags & HAS_DEFERRED_EFFECT) evaluator.addFlags(BLOCKED);
  const future = toFuture(evaluator, value);
  if (future.rejection === "no" || evaluator.flow.exit) return future.value;
  evaluator.jump("throw");
  if (future.rejection === "possible") evaluator.flow = evaluator.flow.withUncertainExit();
  return future.value;
}

/**
 * Return the promise of an async function whose body `evaluateBody` evaluates.
 * @param {Evaluator} evaluator
 * @param {IrNode} node
 * @param {() => unknown} evaluateBody
 */
export function settleAsyncResult(evaluator, node, evaluateBody) {
  /** @type {unknown} */
  let value = UNKNOWN;
  const { exit, hasPossibleJump } = evaluator.evaluateJumpTarget(node, isThrow, () => value = evaluateBody());
  if (exit) return new Future(UNKNOWN, "certain");
  const future = toFuture(evaluator, value);
  return hasPossibleJump && future.rejection === "no" ? new Future(future.value, "possible") : future;
}

/**
 * The functions of `Promise` that combine a list of promises.
 * @type {Record<string, (futures: Future[]) => Future>}
 */
export const COMBINATORS = {
  all(futures) {
    const rejections = futures.map((future) => future.rejection);
    if (rejections.includes("certain")) return new Future(UNKNOWN, "certain");
    return new Future(futures.map((future) => future.value), rejections.includes("possible") ? "possible" : "no");
  },
  allSettled: (futures) =>
    new Future(futures.map(({ value, rejection }) => {
      if (rejection === "certain") return { status: "rejected", reason: UNKNOWN };
      return value === UNKNOWN || rejection === "possible" ? UNKNOWN : { status: "fulfilled", value };
    })),
  any: (futures) => new Future(UNKNOWN, futures.every(({ rejection }) => rejection !== "no") ? "possible" : "no"),
  race: (futures) => new Future(UNKNOWN, futures.some(({ rejection }) => rejection !== "no") ? "possible" : "no"),
};
