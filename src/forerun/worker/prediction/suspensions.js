// The `await` expressions at which the program is suspended. Guest code calls this, so it uses primordials.

import { getPromiseDetails } from "../platform/deno.js";
import { forEach, List } from "../platform/primordials.js";

/** @import { Activation } from "../interpreter/activation.js" */

/**
 * @typedef {object} Suspension
 * @property {Activation} activation
 * @property {number} offset The `await`'s offset in the source.
 * @property {(key: string) => unknown} accessor Reads the variables around it.
 * @property {Promise<unknown>} promise
 */

const PENDING = 0;
const MIN_PRUNE_LENGTH = 64;

/** @param {Suspension} suspension */
const isPending = ({ promise }) => getPromiseDetails(promise)[0] === PENDING;

/** It attaches no callbacks to the promises, since those would cost time on every `await`. */
export class SuspensionList {
  /** @type {Suspension[]} */
  #suspensions = new List();
  #pruneLength = MIN_PRUNE_LENGTH;

  /** @param {Suspension} suspension */
  add(suspension) {
    if (this.#suspensions.push(suspension) > this.#pruneLength) this.#removeSettled();
  }

  getPending() {
    this.#removeSettled();
    return Array.from(this.#suspensions);
  }

  #removeSettled() {
    const pending = new List();
    forEach(this.#suspensions, (suspension) => isPending(suspension) && pending.push(suspension));
    this.#suspensions = pending;
    this.#pruneLength = MIN_PRUNE_LENGTH + pending.length * 2;
  }
}
