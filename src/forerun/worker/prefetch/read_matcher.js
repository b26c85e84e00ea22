// Pairs the calls of one predicted execution with prefetches, so that a call which occurs twice gets two.

import { Set } from "../platform/primordials.js";
import { getKey, getPriority } from "./cache.js";

/** @import { Candidate } from "../prediction/candidates.js" */
/** @import { Prefetch, PrefetchCache } from "./cache.js" */

export class ReadMatcher {
  /** @type {Set<Prefetch>} */
  #matched = new Set();
  #cache;
  #owner;

  /**
   * @param {PrefetchCache} cache
   * @param {Candidate | null} owner The uncalled function, if it is one.
   */
  constructor(cache, owner) {
    this.#cache = cache;
    this.#owner = owner;
  }

  /**
   * Return the prefetched call, or null if there is none and none may start.
   * @param {any} tool
   * @param {string} payload
   * @param {boolean} isSpeculative
   * @param {boolean} mayShare An equal read of this execution will do, since the arguments may prove to differ.
   */
  findOrStart(tool, payload, isSpeculative, mayShare) {
    const owner = this.#owner;
    const priority = getPriority(owner, isSpeculative);
    const waiting = this.#cache.getWaiting(getKey(tool, payload));
    // At most one of two undecided branches runs.
    const existing = waiting.find((prefetch) => !this.#matched.has(prefetch)) ??
      (mayShare || isSpeculative ? waiting[0] : undefined);
    const prefetch = existing ?? (owner?.isAbandoned ? null : this.#cache.start(tool, payload, priority));
    if (!prefetch) return null;
    if (!existing || priority > prefetch.priority) Object.assign(prefetch, { owner, isSpeculative });
    Object.assign(prefetch, { isMatched: true, isStale: false });
    if (!isSpeculative) this.#matched.add(prefetch);
    return prefetch.call;
  }
}
