// Asynchronous operations of Deno's own, such as a digest. They take no time on the program clock, and settle in the
// order in which they started, so the threads that perform them cannot change what the program does.

import { Queue } from "../platform/collections.js";
import { apply, defineBuiltin, forEach, promiseThen, withResolvers } from "../platform/primordials.js";
import { getRecordedRun } from "./interrupts.js";

/** @typedef {{settle: (() => void) | null}} NativeOperation `settle` is null until the operation has completed. */

export class NativeOperations {
  /** @type {(() => void) | null} */
  onCompletion = null;
  /** @type {Queue<NativeOperation>} */
  #queue = new Queue();

  get hasAny() {
    return !this.#queue.isEmpty;
  }

  get isFirstComplete() {
    return Boolean(this.#queue.peek()?.settle);
  }

  /**
   * Returns a promise that the event loop settles. If the run stops first, it never settles.
   * @param {Promise<unknown>} nativePromise
   * @param {(value: any) => unknown} mapValue
   */
  add(nativePromise, mapValue) {
    const { promise, resolve, reject } = withResolvers();
    /** @type {NativeOperation} */
    const operation = { settle: null };
    /** @type {(settle: (outcome: unknown) => void) => (outcome: unknown) => void} */
    const createHandler = (settle) => (outcome) => {
      operation.settle = () => settle(outcome);
      this.onCompletion?.();
    };
    this.#queue.push(operation);
    promiseThen(nativePromise, createHandler((value) => resolve(mapValue(value))), createHandler(reject));
    return promise;
  }

  settleFirst() {
    this.#queue.shift()?.settle?.();
  }
}

/**
 * @param {Promise<unknown>} nativePromise
 * @param {(value: any) => unknown} mapValue Called when the event loop settles the operation.
 * @returns {Promise<any>}
 */
export function trackNativePromise(nativePromise, mapValue = (value) => value) {
  return getRecordedRun()?.nativeOperations.add(nativePromise, mapValue) ?? withResolvers().promise;
}

/**
 * @param {any} prototype
 * @param {string[]} names Methods that return native promises.
 * @param {(value: any) => unknown} [mapValue]
 */
export function trackNativeMethods(prototype, names, mapValue) {
  forEach(names, (name) => {
    const method = prototype[name];
    const wrapper = {
      [name](/** @type {unknown[]} */ ...args) {
        return trackNativePromise(apply(method, this, args), mapValue);
      },
    };
    defineBuiltin(prototype, name, wrapper[name]);
  });
}

/** @param {typeof Blob} Blob */
export function patchBlob({ prototype }) {
  trackNativeMethods(prototype, ["text", "arrayBuffer", "bytes"]);
  const { bytes } = prototype;
  const { stream } = {
    stream() {
      const pull = async (/** @type {ReadableByteStreamController} */ controller) => {
        const chunk = await apply(bytes, this, []);
        if (chunk.length > 0) controller.enqueue(chunk);
        controller.close();
        controller.byobRequest?.respond(0);
      };
      return new ReadableStream({ type: "bytes", pull });
    },
  };
  defineBuiltin(prototype, "stream", stream);
}
