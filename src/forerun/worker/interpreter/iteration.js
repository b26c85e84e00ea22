// The iteration protocol, for a loop that starts before its end is known.

import {
  apply,
  isObject,
  promiseReject,
  promiseResolve,
  promiseThen,
  Symbol,
  TypeError,
} from "../platform/primordials.js";
import { Await, createThrowCompletion } from "./completion.js";

/** @import { Completion, Steps } from "./completion.js" */

/**
 * @param {any} value
 * @param {string | symbol} key
 * @returns {Function | undefined}
 */
export function getMethod(value, key) {
  const method = value[key] ?? undefined;
  if (method === undefined || typeof method === "function") return method;
  throw new TypeError(`${typeof key === "symbol" ? key.description : key} is not a function`);
}

/** @param {any} result */
function checkIteratorResult(result) {
  if (isObject(result)) return result;
  throw new TypeError(`Iterator result ${typeof result === "symbol" ? result.description : result} is not an object`);
}

/** @param {any} object */
function* enumerateKeys(object) {
  for (const key in object) yield key;
}

export class Iteration {
  #iterator;
  #nextMethod;
  #isForAwait;
  #isAsyncIterator;

  /**
   * @param {string} loopKind
   * @param {any} iterable
   * @param {string} iterableText The expression's source, for the error message.
   */
  constructor(loopKind, iterable, iterableText) {
    if (loopKind === "for in") iterable = enumerateKeys(iterable);
    this.#isForAwait = loopKind === "for await";
    const asyncMethod = this.#isForAwait ? getMethod(iterable ?? {}, Symbol.asyncIterator) : undefined;
    const method = asyncMethod ?? iterable?.[Symbol.iterator];
    if (typeof method !== "function") {
      throw new TypeError(`${iterableText} is not ${this.#isForAwait ? "async " : ""}iterable`);
    }
    this.#isAsyncIterator = asyncMethod !== undefined;
    this.#iterator = apply(method, iterable, []);
    if (!isObject(this.#iterator)) throw new TypeError("Result of the Symbol.iterator method is not an object");
    this.#nextMethod = this.#iterator.next;
  }

  /** @returns {Steps<{value: unknown} | null>} Null at the end. */
  *getNextItem() {
    const callNext = () => apply(this.#nextMethod, this.#iterator, []);
    const result = checkIteratorResult(
      this.#isForAwait ? yield new Await(this.#isAsyncIterator ? callNext() : this.#adaptSyncCall("next")) : callNext(),
    );
    return result.done ? null : { value: result.value };
  }

  /**
   * Leaves the loop early, and returns its completion after that.
   * @param {Completion} completion
   * @returns {Steps}
   */
  *close(completion) {
    try {
      if (this.#isForAwait && !this.#isAsyncIterator) {
        yield new Await(this.#adaptSyncCall("return"));
      } else {
        const method = getMethod(this.#iterator, "return");
        const result = method && apply(method, this.#iterator, []);
        if (method) checkIteratorResult(this.#isForAwait ? yield new Await(result) : result);
      }
    } catch (error) {
      if (completion.type !== "throw") return createThrowCompletion(error);
    }
    return completion;
  }

  /** Returns an iterable of the remaining items, for an ordinary loop. */
  createRemainder() {
    const iterator = this.#iterator;
    const nextMethod = this.#nextMethod;
    const remainder = {
      __proto__: null,
      next: () => apply(nextMethod, iterator, []),
      get return() {
        const method = getMethod(iterator, "return");
        return method && (() => apply(method, iterator, []));
      },
    };
    return { __proto__: null, [this.#isAsyncIterator ? Symbol.asyncIterator : Symbol.iterator]: () => remainder };
  }

  /**
   * Calls a synchronous iterator's method as the specification's Async-from-Sync Iterator does.
   * @param {"next" | "return"} methodName
   */
  #adaptSyncCall(methodName) {
    const iterator = this.#iterator;
    try {
      const method = methodName === "next" ? this.#nextMethod : getMethod(iterator, methodName);
      if (methodName === "return" && method === undefined) return promiseResolve();
      const result = checkIteratorResult(apply(method, iterator, []));
      const { done } = result;
      const closeAndThrow = (/** @type {unknown} */ error) => {
        try {
          if (methodName === "next" && !done) apply(iterator.return, iterator, []);
        } catch {
          // The loop reports the rejection instead.
        }
        throw error;
      };
      const createResult = (/** @type {unknown} */ value) => ({ __proto__: null, value, done });
      return promiseThen(promiseResolve(result.value), createResult, closeAndThrow);
    } catch (error) {
      return promiseReject(error);
    }
  }
}
